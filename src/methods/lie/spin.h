/* A free rigid body's angular velocity w(t): records of it, and models of dw/dt. */
#ifndef LATHE_LIE_SPIN_H
#define LATHE_LIE_SPIN_H

#include "base/text.h"
#include "methods/lie/network.h"
#include "nn/layers.h"

/* Trajectories, end to end. The arrays last as long as the scope; free the names. */
typedef struct {
    lathe_strings names;
    int64_t *starts; /* [names.count + 1] */
    double *t, *w;   /* [rows], [rows, 3] */
} lathe_lie_tracks;

/* Refuses an inertia that is not symmetric and positive definite. */
bool lathe_lie_tracks_simulate(lathe_context *context, lathe_lie_tracks *tracks,
                               const double inertia[9], int count, lathe_rng *rng);
/* A table with the columns trajectory, t, wx, wy and wz. */
bool lathe_lie_tracks_read(lathe_context *context, lathe_lie_tracks *tracks, const char *path);

typedef enum { LATHE_LIE_SPIN_MIX, LATHE_LIE_SPIN_NOMIX, LATHE_LIE_SPIN_MLP } lathe_lie_spin_kind;

typedef struct {
    lathe_lie_spin_kind kind;
    const lathe_lie_algebra *so3;
    lathe_tensor *m; /* [20, 3] vectors that are fixed in the body */
    lathe_lie_layer mixers[2];
    lathe_tensor *w, *u, *v, *head;
    lathe_mlp mlp;
} lathe_lie_spin_model;

lathe_lie_spin_model lathe_lie_spin_new(lathe_context *context, lathe_lie_spin_kind kind,
                                        const lathe_lie_algebra *so3, lathe_parameters *parameters,
                                        lathe_rng *rng);

/* A model in one frame. With one channel going in, the weights between channels multiply out to
 * two numbers: dw/dt = linear w + quadratic (M1 w x M2 w). */
typedef struct {
    const lathe_lie_spin_model *model;
    lathe_tensor *linear, *quadratic, *mixing[2];
} lathe_lie_spin_field;

/* `rotation` is [3, 3], or NULL for the data's own frame. */
lathe_lie_spin_field lathe_lie_spin_in_frame(lathe_context *context,
                                             const lathe_lie_spin_model *model,
                                             lathe_tensor *rotation);
/* One step of RK4 for w [3, n], each column by its own dt [n]. */
lathe_tensor *lathe_lie_spin_step(lathe_context *context, const lathe_lie_spin_field *field,
                                  lathe_tensor *w, lathe_tensor *dt);

#endif
