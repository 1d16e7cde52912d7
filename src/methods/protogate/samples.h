/* Samples as ProtoGate needs them, wherever they came from: named rows of named numbers, in their
 * own units. A model keeps its training rows in this form too. */
#ifndef LATHE_METHODS_PROTOGATE_SAMPLES_H
#define LATHE_METHODS_PROTOGATE_SAMPLES_H

#include "learn/dataset.h"

#define LATHE_PROTOGATE_GENERATED "planted,syn1,syn2,syn3"

/* Starts as {0}; end with lathe_protogate_samples_free, also after a failure. */
typedef struct {
    int64_t count, width;
    lathe_strings ids, features, classes;
    char *target;        /* the name of the column of labels, or NULL if there is none */
    double *values;      /* [count, width] NaN where a cell is missing; the rest fit a float */
    int64_t *labels;     /* [count] positions in `classes`; -1 where there is none */
    int64_t *groups;     /* [count], or NULL */
    bool *informative;   /* [count, width] the features that truly matter, or NULL if not known */
    lathe_strings notes; /* for the task to pass on as warnings */
} lathe_protogate_samples;

/* The fields are the keys of the same names; NULL means "not given". */
typedef struct {
    const char *data, *target, *id_column, *group_column, *labels, *informative;
    lathe_strings drop;
    bool transpose;
    /* To read rows for a model: its training rows. The samples then get exactly those features, by
     * name, and their classes start with those classes. Labels may be absent. */
    const lathe_protogate_samples *like;
    const atomic_bool *cancel;
} lathe_protogate_source;

bool lathe_protogate_samples_load(lathe_protogate_samples *samples,
                                  const lathe_protogate_source *source, lathe_error *error);
/* A copy of some rows, without the notes. */
bool lathe_protogate_samples_take(lathe_protogate_samples *part, const lathe_protogate_samples *all,
                                  lathe_rows rows, lathe_error *error);
void lathe_protogate_samples_free(lathe_protogate_samples *samples);

/* For the readers. */

/* Sizes `values` and `labels` for the ids and features named so far. No row has a label yet. */
bool lathe_protogate_samples_allocate(lathe_protogate_samples *samples, lathe_error *error);
/* The position of a class, which is added if it is new. */
int64_t lathe_protogate_class_of(lathe_protogate_samples *samples, const char *name);
/* Gives sample i the label in row rows[i] of a column. */
bool lathe_protogate_read_labels(lathe_protogate_samples *samples, const lathe_column *column,
                                 const int64_t *rows, lathe_error *error);
/* Refuses a table's cell, by line and column, if a float cannot hold it. */
bool lathe_protogate_check_cell(const lathe_table *table, const lathe_column *column, int64_t row,
                                lathe_error *error);
/* Refuses a table whose header gives one of `names` twice. */
bool lathe_protogate_check_header(const lathe_table *table, const lathe_strings *names,
                                  const lathe_strings *dropped, lathe_error *error);
/* One of LATHE_PROTOGATE_GENERATED. It is the same in every run. */
bool lathe_protogate_generate(lathe_protogate_samples *samples, const char *name,
                              lathe_error *error);
/* A table with a feature in each row and a sample in each column, and its file of labels. */
bool lathe_protogate_read_transposed(lathe_protogate_samples *samples,
                                     const lathe_protogate_source *source, lathe_error *error);

#endif
