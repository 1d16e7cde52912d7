/* Support vector classification on a kernel that is given as a matrix. Any thread may call. */
#ifndef LATHE_LEARN_SVM_H
#define LATHE_LEARN_SVM_H

#include "learn/split.h"

#include <stdatomic.h>

typedef struct {
    const double *kernel; /* [size, size], symmetric */
    int64_t size;
    const int64_t *labels; /* [size] from 0; only those of training rows are read */
    int64_t classes;
    double shift;              /* added to the diagonal in training */
    const atomic_bool *cancel; /* may be NULL; once it is raised, answers mean nothing */
} lathe_kernel_problem;

/* Trains a C-SVM for each two classes of `split->train` by sequential minimal optimisation, and
 * lets them vote on `split->test`. A tie goes to the first class. Fills `predicted` [test rows]. */
void lathe_svm_classify(const lathe_kernel_problem *problem, const lathe_split_rows *split,
                        double cost, int64_t *predicted);

/* The shift that makes the kernel of `rows` positive semidefinite: the size of its least eigenvalue
 * if that is negative, else 0. It comes from Lanczos's iteration, so it costs O(rows^2). */
double lathe_kernel_shift(const lathe_kernel_problem *problem, lathe_rows rows);

#endif
