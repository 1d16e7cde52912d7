/* Folders of pictures (PNG, JPEG, BMP, PGM, PPM), laid out as torchvision's ImageFolder takes them:
 * FOLDER/CLASS/a.png, perhaps under `train` and `test`; or FOLDER/a.png, with no labels. */
#ifndef LATHE_IO_PICTURES_H
#define LATHE_IO_PICTURES_H

#include "io/arrays.h"

/* Adds x_train, and y_train, x_test and y_test where there are such; nothing if the folder has no
 * pictures. An x is U8 [count, height, width], with a last axis of 3 if any picture has colour, in
 * the order of the paths, which are added to `files`. All must be of one size. */
bool lathe_pictures_read(lathe_arrays *arrays, lathe_strings *files, const char *folder,
                         const atomic_bool *cancel, lathe_error *error);

#endif
