/* A benchmark against the paper's six principles. The test of each is Lathe's. */
#ifndef LATHE_METHODS_LEVELS_AUDIT_H
#define LATHE_METHODS_LEVELS_AUDIT_H

#include "methods/levels/benchmark.h"

enum { LATHE_LEVELS_PRINCIPLES = 6 };

typedef enum { LATHE_VERDICT_PASS, LATHE_VERDICT_FAIL, LATHE_VERDICT_UNKNOWN } lathe_levels_verdict;

extern const char *const lathe_levels_verdict_names[];

typedef struct {
    const char *name, *principle, *remedy;
    lathe_levels_verdict verdict;
    char *found;
    size_t *offenders; /* rows of the sheet; a task is given by its `row` */
    size_t offender_count;
} lathe_levels_finding;

typedef struct {
    lathe_levels_finding findings[LATHE_LEVELS_PRINCIPLES];
    int passed, failed;
} lathe_levels_audit;

lathe_levels_audit lathe_levels_audit_of(const lathe_levels_benchmark *benchmark,
                                         size_t min_domains);
void lathe_levels_audit_free(lathe_levels_audit *audit);

#endif
