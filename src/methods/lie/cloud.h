/* Point clouds, as F64 [points, 3], and their registration without correspondences. */
#ifndef LATHE_LIE_CLOUD_H
#define LATHE_LIE_CLOUD_H

#include "methods/lie/network.h"

#define LATHE_LIE_ENCODER "leaky:16,mix:16,leaky:16,meanpool"

/* XYZ text, CSV, NPY, or the vertices of an OBJ or an ASCII PLY file. */
lathe_tensor *lathe_lie_cloud_read(lathe_context *context, const char *path);
/* A chair with one arm, which has no symmetry. */
lathe_tensor *lathe_lie_cloud_generate(lathe_context *context, int64_t points, lathe_rng *rng);

/* Centred, and of unit RMS radius. `centre` and `radius` may be NULL. */
lathe_tensor *lathe_lie_cloud_normalise(lathe_context *context, lathe_tensor *cloud,
                                        double centre[3], double *radius);
lathe_tensor *lathe_lie_cloud_turn(lathe_context *context, lathe_tensor *cloud, const double r[9]);
/* The encoder's input [1, points, 3, 3]: each point p of the normalised cloud, its way e to the
 * mean of its 16 nearest neighbours, and p x e. */
lathe_tensor *lathe_lie_cloud_features(lathe_context *context, lathe_tensor *cloud);

bool lathe_lie_encoder_build(lathe_context *context, lathe_lie_network *encoder,
                             const lathe_lie_algebra *so3, lathe_parameters *parameters,
                             lathe_rng *rng);
/* Finds R with moved = R source + t. False if the shape leaves R open, as a symmetric one does. */
bool lathe_lie_register(lathe_context *context, const lathe_lie_network *encoder,
                        lathe_tensor *source, lathe_tensor *moved, double r[9]);
/* The same by 30 rounds of iterative closest points, from the identity. */
void lathe_lie_icp(lathe_context *context, lathe_tensor *source, lathe_tensor *moved, double r[9]);
/* The RMS distance from up to 500 points of one cloud to the nearest points of another. */
double lathe_lie_cloud_distance(lathe_context *context, const lathe_tensor *from,
                                const lathe_tensor *to);

#endif
