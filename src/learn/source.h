/* Inside learn/: where a data set's raw values come from. A source fills `table`, `files` and, for
 * arrays, `array`, `range` and `image_shape`; one with a test set of its own also fills `split`. */
#ifndef LATHE_LEARN_SOURCE_H
#define LATHE_LEARN_SOURCE_H

#include "io/arrays.h"
#include "learn/dataset.h"

#define LATHE_FASHION_CLASSES                                                                      \
    "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"

bool lathe_load_builtin(lathe_dataset *data, const lathe_dataset_options *options,
                        lathe_error *error);
/* NULL, with no error, for fashion-mnist. */
lathe_table *lathe_builtin_table(const char *name, const lathe_table_options *options,
                                 lathe_error *error);

bool lathe_load_array_folder(lathe_dataset *data, const char *folder,
                             const lathe_dataset_options *options, lathe_error *error);
bool lathe_load_array_file(lathe_dataset *data, const lathe_contents *contents,
                           const lathe_dataset_options *options, lathe_error *error);
/* From the file or, without `contents`, the folder `data->name`, with labels if there are any and
 * they are wanted. A folder without arrays leaves `table` NULL. */
bool lathe_load_image_arrays(lathe_dataset *data, const lathe_contents *contents, bool labels,
                             const atomic_bool *cancel, lathe_error *error);

/* Finds the target, the groups and the features, and marks in `taken` what is no feature. */
bool lathe_assign_columns(lathe_dataset *data, const lathe_dataset_options *options, bool *taken,
                          lathe_error *error);
/* The last of that alone. `taken` may be NULL for an array. */
bool lathe_find_features(lathe_dataset *data, const bool *taken, lathe_error *error);
/* Reads the schema, and finds the target and the features among the columns not yet `taken`. */
bool lathe_assign_by_schema(lathe_dataset *data, const lathe_dataset_options *options, bool *taken,
                            lathe_error *error);

static inline bool lathe_column_names_rows(const lathe_column *column) {
    return column->is_index || lathe_same(column->key, "id");
}

static inline bool lathe_key_given(const char *value) {
    return value && *value;
}

#endif
