/* The group over an algebra: changes of frame, logarithms, and rotations of space. A change of
 * frame g is held as Ad(g), the k x k matrix that takes x to vee(g hat(x) g^-1). */
#ifndef LATHE_LIE_GROUP_H
#define LATHE_LIE_GROUP_H

#include "methods/lie/algebra.h"

/* Whether the span holds every skew matrix, as so(n) and sl(n) do. */
bool lathe_lie_holds_all_rotations(const lathe_lie_algebra *algebra);
/* Whether its skew part is a subalgebra that lathe_lie_random_frames can draw from. */
bool lathe_lie_holds_rotations(const lathe_lie_algebra *algebra);

void lathe_lie_adjoint_exp(const lathe_lie_algebra *algebra, const double *h, double *ad);
/* [count, k, k]: uniform rotations, or exp(hat(h)) for h uniform in [-0.5, 0.5]^k. */
lathe_tensor *lathe_lie_random_frames(lathe_context *context, const lathe_lie_algebra *algebra,
                                      bool rotations, int64_t count, lathe_rng *rng);
/* [1, k, k]: a turn in one fixed plane. With `stretch` it is followed by a fixed move of the size
 * of the random ones, times sin(angle / 2), so that 0 and 360 degrees are still the first frame. */
lathe_tensor *lathe_lie_turned_frame(lathe_context *context, const lathe_lie_algebra *algebra,
                                     double degrees, bool stretch);
/* x [n, ..., k] with each sample in its own frame, or all in the only one. */
lathe_tensor *lathe_lie_move(lathe_context *context, lathe_tensor *frames, lathe_tensor *x);

/* The principal logarithm of an n x n matrix. False if it is singular or has an eigenvalue on the
 * negative axis. `work` holds 5 n^2 numbers. */
bool lathe_lie_matrix_log(int64_t n, const double *g, double *out, double *work);

/* 3 x 3 rotations, and rotation vectors. The logarithm is sound at 0 and at 180 degrees. */
void lathe_lie_rotation_exp(const double w[3], double r[9]);
void lathe_lie_rotation_log(const double r[9], double w[3]);
void lathe_lie_rotation_random(lathe_rng *rng, double r[9]);
bool lathe_lie_is_rotation(const double r[9], double tolerance);
double lathe_lie_degrees_between(const double a[9], const double b[9]);
/* The rotation that maximises tr(R^T M). With M's singular values s1 >= s2 >= |s3|, and s3 of the
 * sign of det M, it returns s2 + s3: 0 when another rotation does as well. */
double lathe_lie_nearest_rotation(const double m[9], double r[9]);
/* The same as an op, on [count, 3, 3]. */
lathe_tensor *lathe_lie_op_nearest_rotation(lathe_context *context, lathe_tensor *m);

#endif
