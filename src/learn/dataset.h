/* The one way that a task loads its `data` key: a built-in name, a table, an array file, or a
 * folder of array files. A data set holds raw values, the target and a split; learn/encoding.h
 * turns its rows into matrices:
 *
 *     lathe_dataset_load(&data, &options, error) &&
 *     lathe_encoding_fit(&encoding, &data, data.split.train, range, error) &&
 *     lathe_encode(&train, &encoding, &data, data.split.train, LATHE_F32, error)
 *
 * Row numbers are always the source's own, from 0, so they can go into prediction files. Rows that
 * were left out are simply in no list. */
#ifndef LATHE_LEARN_DATASET_H
#define LATHE_LEARN_DATASET_H

#include "learn/schema.h"
#include "tensor/array.h"

#define LATHE_BUILTIN_DATA "digits,wine,breast-cancer,diabetes,moons,fashion-mnist"

typedef enum {
    LATHE_TARGET_CLASSES,
    LATHE_TARGET_NUMBER,
    LATHE_TARGET_NONE, /* nothing is predicted; a `target` that is named is still no feature */
} lathe_target_kind;

/* The fields are the keys of the same names, and errors name them. NULL and "" mean "not given". */
typedef struct {
    const char *data;
    const char *target; /* a column; for arrays, a member or a file of labels */
    const char *drop;   /* comma-separated columns */
    const char *group_column;
    const char *privacy_unit; /* groups rows too, and the split then counts groups, not rows */
    const char *schema;       /* a file that alone decides the features and the classes */
    lathe_range unnamed;      /* for a schema without the row `*`, if low < high */
    lathe_target_kind target_kind;
    double test_fraction; /* in [0, 1); data that comes with a test set keeps that instead */
    uint64_t split_seed;
    const atomic_bool *cancel; /* may be NULL */
} lathe_dataset_options;

typedef struct {
    char *name;
    const lathe_column *column;     /* in `table`; NULL for a feature of `array` */
    int64_t position;               /* among the table's columns, or within a row of `array` */
    const lathe_declared *declared; /* in the schema, if there is one */
} lathe_feature;

/* End with lathe_dataset_free, also after a failure. */
typedef struct {
    char *name; /* the `data` key */
    bool builtin;
    lathe_strings files; /* the user's files that were read, for input hashes */
    lathe_strings notes; /* for the task to pass on as warnings */

    lathe_schema schema;

    lathe_table *table; /* its `rows` counts all rows; beside an array it holds only the target */
    lathe_array array;  /* [rows, ...] if the features came as an array, else its data is NULL */
    lathe_feature *features;
    int64_t feature_count;
    lathe_range range;       /* the format's own, as for pixels; low == high if it has none */
    int64_t image_shape[3];  /* height, width and channels if rows are images, else zeros */
    const lathe_column *ids; /* the column that names the rows, or NULL */

    char *target; /* the name of the one in use; NULL if there is none */
    lathe_target_kind target_kind;
    lathe_strings classes;    /* the schema's, or sorted: numbers by value, text by bytes */
    bool classes_declared;    /* by the schema, and not read from the rows */
    int64_t *labels;          /* [rows] positions in `classes`, -1 where missing; or NULL */
    const double *values;     /* [rows] a number target; or NULL */
    int64_t *groups;          /* [rows] from `group_column` or `privacy_unit`; or NULL */
    const char *privacy_unit; /* that column's own name, or NULL */

    lathe_rows usable; /* both sides of the split together */
    lathe_split_rows split;
    bool own_test_set;
} lathe_dataset;

bool lathe_dataset_load(lathe_dataset *data, const lathe_dataset_options *options,
                        lathe_error *error);
/* For labelling with a saved encoding: all rows as they are, with no target and no split. A table's
 * columns get no parts, so none of them is refused. */
bool lathe_dataset_read(lathe_dataset *data, const char *name, const atomic_bool *cancel,
                        lathe_error *error);
void lathe_dataset_free(lathe_dataset *data);

bool lathe_dataset_is_builtin(const char *name);
/* For a form: the first `rows` rows of whatever `data` names, as a table with cell text, from a
 * bounded read. Arrays and fashion-mnist have no such preview: NULL, and no error. */
lathe_table *lathe_dataset_preview(const char *data, int64_t rows, const atomic_bool *cancel,
                                   lathe_error *error);
/* The column that is predicted when `target` is not given; NULL if there is none to choose. */
const lathe_column *lathe_default_target(const lathe_table *table, lathe_target_kind kind);

#endif
