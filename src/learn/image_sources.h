/* Inside learn/: image sets that are not picture files. */
#ifndef LATHE_LEARN_IMAGE_SOURCES_H
#define LATHE_LEARN_IMAGE_SOURCES_H

#include "io/decode.h"
#include "learn/image_set.h"

/* These fill `stored`, `train_count`, the labels, `files` and `notes`. NULL `contents` means that
 * the source is a folder or a built-in name. One of another kind leaves `stored.data` NULL. */
bool lathe_images_from_cifar(lathe_image_set *set, const lathe_image_request *request,
                             const lathe_contents *contents, lathe_error *error);
bool lathe_images_from_numbers(lathe_image_set *set, const lathe_image_request *request,
                               lathe_contents *contents, lathe_error *error);

#endif
