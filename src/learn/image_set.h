/* The one way that a task loads pictures. The source may be
 *
 *   - a folder with a folder for each class, perhaps under `train` and `test`; a flat or nested
 *     folder; or one picture
 *   - NPZ, NPY or IDX (a file or a folder), as NHW, NHWC, NCHW or rows of a square's pixels
 *   - CIFAR-10 or CIFAR-100 binaries (a file or a folder), or a table of pixels and a label
 *   - `digits` or `fashion-mnist`
 *
 * Loading decodes every picture, so whatever is wrong is refused then, by name. */
#ifndef LATHE_LEARN_IMAGE_SET_H
#define LATHE_LEARN_IMAGE_SET_H

#include "io/resample.h"
#include "learn/split.h"
#include "tensor/tensor.h"

#define LATHE_BUILTIN_IMAGES "digits,fashion-mnist"

typedef enum { LATHE_LABELS_OPTIONAL, LATHE_LABELS_NEEDED, LATHE_LABELS_IGNORED } lathe_labelling;

typedef struct {
    const char *key, *source; /* errors start with the key */
    lathe_labelling labels;
    lathe_fit fit;  /* without a size, all must be of one; without channels, 3 if any has colour */
    int files_size; /* above 0: the square that picture files get where `fit` has no size */
    const atomic_bool *cancel; /* may be NULL */
} lathe_image_request;

/* End with lathe_image_set_free, also after a failure. Threads may share one. */
typedef struct {
    int64_t count;
    int height, width, channels; /* of every image, after the fit */
    lathe_strings classes; /* folders and text by bytes, numbers by value; none if unlabelled */
    int64_t *labels;       /* [count] positions in `classes`, -1 where missing; or NULL */
    int64_t train_count;   /* images from here on are the source's own test set */
    lathe_strings names;   /* of picture files, relative to the source; none for arrays */
    lathe_strings files;   /* all of the user's files that were read, for input hashes */
    lathe_strings notes;   /* for the task to pass on as warnings */

    lathe_fit fit;
    /* [count, height, width, channels] of its own, perhaps before the fit: U8, or F32 from 0 to 1.
     * Its data is NULL for picture files too many to keep, which are then read again. */
    lathe_array stored;
} lathe_image_set;

bool lathe_image_set_load(lathe_image_set *set, const lathe_image_request *request,
                          lathe_error *error);
void lathe_image_set_free(lathe_image_set *set);

/* F32 [count, channels, height, width] from 0 to 1. NULL `rows` means first, first + 1, ...
 * Images that were stored as floats are never rounded. */
lathe_tensor *lathe_image_set_batch(lathe_context *context, const lathe_image_set *set,
                                    const int64_t *rows, int64_t first, int64_t count);
/* The fit of such a batch, differentiably and without rounding. */
lathe_tensor *lathe_images_fit(lathe_context *context, lathe_tensor *images, const lathe_fit *fit);
/* One image as a new bitmap. */
bool lathe_image_set_bitmap(lathe_bitmap *bitmap, const lathe_image_set *set, int64_t row,
                            lathe_error *error);
/* A file's relative path, or else the row's number from 0. The caller frees it. */
char *lathe_image_set_name(const lathe_image_set *set, int64_t row);

/* Image `index` of F32 [count, channels, height, width] from 0 to 1, as a new bitmap. */
bool lathe_bitmap_of_tensor(lathe_bitmap *bitmap, const lathe_tensor *images, int64_t index,
                            lathe_error *error);

#endif
