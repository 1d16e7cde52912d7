/* Folders of pictures, laid out as torchvision's ImageFolder takes them: FOLDER/CLASS/a.png at any
 * depth, perhaps under `train` and `test`; or FOLDER/a.png, with no class. */
#ifndef LATHE_IO_PICTURES_H
#define LATHE_IO_PICTURES_H

#include "io/arrays.h"
#include "io/resample.h"

/* Classes, and then files, are in the order of their bytes. */
typedef struct {
    lathe_strings names;   /* relative to the folder */
    lathe_strings labels;  /* for each name its class, or "" */
    size_t train_count;    /* the names from here on are the test set's */
    lathe_strings skipped; /* other files, apart from hidden ones */
    lathe_strings empty;   /* class folders without a picture */
    lathe_strings beside;  /* folders and pictures left out since they lie beside `train` */
} lathe_album;

lathe_album lathe_album_list(const char *folder);
void lathe_album_free(lathe_album *album);

/* Adds x_train, and y_train, x_test and y_test where there are such; nothing if the folder has no
 * pictures. An x is U8 [count, height, width], with a last axis of 3 if any picture has colour, in
 * the order of the paths, which are added to `files`. All must be of one size. */
bool lathe_pictures_read(lathe_arrays *arrays, lathe_strings *files, const char *folder,
                         const atomic_bool *cancel, lathe_error *error);

/* Decodes every file, on the pool, and fits it. `stack` becomes U8 [count, height, width,
 * channels], where the channels are the fit's or else the most that a file has. Its data is NULL
 * if it would take more than `most_bytes`. */
bool lathe_pictures_stack(lathe_array *stack, const lathe_strings *paths, const lathe_fit *fit,
                          double most_bytes, const atomic_bool *cancel, lathe_error *error);
/* One file, with its alpha dropped, as a new bitmap. */
bool lathe_picture_read_fitted(lathe_bitmap *bitmap, const char *path, const lathe_fit *fit,
                               lathe_error *error);

#endif
