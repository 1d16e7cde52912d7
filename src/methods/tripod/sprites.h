/* The built-in data: a disc on black in every combination of x (8), y (8), size (4) and hue (6). */
#ifndef LATHE_METHODS_TRIPOD_SPRITES_H
#define LATHE_METHODS_TRIPOD_SPRITES_H

#include "learn/image_set.h"
#include "methods/tripod/sources.h"

/* RGB squares of `side` pixels. Free both results whatever the outcome. */
bool lathe_tripod_sprites(lathe_image_set *images, lathe_tripod_sources *sources, int side,
                          lathe_error *error);

#endif
