/* A network together with rows that suit it: tables, or arrays of images put channels first.
 *
 *     lathe_network_data data = {0};
 *     lathe_network_options options = {.dtype = LATHE_F64, .split_seed = seed, .rng = &rng};
 *     if (lathe_network_open(context, &network, &data, config->values, &options)) ...
 *
 * The keys that it reads, where the task has them, are those of LATHE_NETWORK_KEYS and `data`,
 * `test`, `test_fraction`, `target`, `drop`, `group_column` and `standardize`. The network
 * remembers its columns and classes, and saves them with its weights. A failure goes into the
 * context. */
#ifndef LATHE_NN_NETWORK_DATA_H
#define LATHE_NN_NETWORK_DATA_H

#include "learn/encoding.h"
#include "nn/network.h"

/* Rows for a task's table of keys. The arguments end the row of `data`: .demo = "digits". */
// clang-format off
#define LATHE_NETWORK_DATA_KEYS(...)                                                               \
    {"data", LATHE_INPUT, NULL, "the training rows: a table, arrays x and y, or images",           \
     LATHE_ESSENTIAL, .choices = LATHE_BUILTIN_DATA, __VA_ARGS__},                                 \
    {"target", LATHE_COLUMN, NULL, "the column to predict", .automatic = "the last"},              \
    {"drop", LATHE_COLUMNS, .help = "columns that are no inputs"},                                 \
    {"test", LATHE_INPUT, .help = "rows to evaluate on, in place of test_fraction"},               \
    {"test_fraction", LATHE_NUMBER, "0.2", "the share of data held out, without test",             \
     LATHE_FRESH, .range = "[0,1)"},                                                               \
    {"standardize", LATHE_CHOICE, NULL, "by the mean and deviation of data", LATHE_FRESH,          \
     .choices = "none,x,xy", .automatic = "none with weights"}
// clang-format on

typedef enum {
    LATHE_PREDICTS_AUTO,    /* one output is a number, and more are classes */
    LATHE_PREDICTS_CLASSES, /* one output is then the logit of the second of two classes */
    LATHE_PREDICTS_NUMBERS, /* several outputs need as many columns in `target`, or at the end */
} lathe_predicts;

typedef struct {
    lathe_dtype dtype;
    lathe_predicts predicts;
    bool keep_all; /* hold no rows out, whatever `test_fraction` says */
    uint64_t split_seed;
    lathe_rng *rng; /* for first values, without `weights` */
    /* Metadata that was saved apart from the weights, or NULL. Its `encoding`, `targets` and
     * `classes` name the columns and classes, where the weights do not. */
    const lathe_json *columns;
} lathe_network_options;

/* The tensors are owned. End with lathe_network_rows_free, also after a failure. */
typedef struct {
    int64_t count;
    lathe_tensor *x; /* [count, inputs], scaled as the network takes them; NULL if count is 0 */
    /* I64 [count] classes, or [count, outputs] numbers in the network's units; NULL if absent. */
    lathe_tensor *y;
    int64_t *rows; /* [count] row numbers in the file, from 0, rising */
} lathe_network_rows;

/* Starts as {0}. End with lathe_network_data_free, also after a failure. */
typedef struct {
    lathe_network_rows train, test; /* `test` may have no rows */
    int64_t source_rows;            /* all rows of `data`, also those in neither list */
    int64_t *groups;                /* [train.count] by `group_column`, from 0; else NULL */
    bool classifies;
    lathe_strings classes;   /* the name of each output's class; two for a single logit */
    lathe_strings targets;   /* the names of a table's columns that are predicted */
    lathe_encoding encoding; /* the columns that are inputs, before scaling */
    lathe_strings files;     /* the user's files that were read, for input hashes */
    lathe_strings notes;     /* for the task to pass on as warnings */
} lathe_network_data;

bool lathe_network_open(lathe_context *context, lathe_network *network, lathe_network_data *data,
                        const lathe_json *keys, const lathe_network_options *options);
/* For prediction: reads and builds a network that has `weights`, and puts every row of `data`, with
 * or without targets, in data->test. `scaling` may be NULL; its statistics, such as a posterior
 * keeps, are copied in place of the network's own. They must have the sizes `inputs` and `outputs`
 * (0 where there are none), which are checked against the network. */
bool lathe_network_open_to_predict(lathe_context *context, lathe_network *network,
                                   lathe_network_data *data, const lathe_json *keys,
                                   const lathe_network_options *options,
                                   const lathe_scaling *scaling, int64_t inputs, int64_t outputs);
/* The inputs of every row of one more file, after either of those; `y` stays NULL. `key`, such as
 * "ood", is for messages. Notes and files are added to `data`. */
bool lathe_network_read_inputs(lathe_context *context, const lathe_network *network,
                               lathe_network_data *data, const char *key, const char *path,
                               lathe_network_rows *rows);

/* Pieces of the above, for a task that loads and encodes its data itself. */

/* The columns and the classes that the weights were saved with. Either list may be empty. */
bool lathe_network_saved_encoding(const lathe_network *network, lathe_encoding *encoding,
                                  lathe_error *error);
/* What to build for: the data's images, channels first, or else vectors of this width. */
lathe_extent lathe_network_row_extent(const lathe_dataset *data, int64_t width);
/* Puts the channels first in rows x [count, inputs] of `data`, if it has them last. */
void lathe_network_arrange(const lathe_network *network, const lathe_dataset *data, lathe_array x);
double lathe_network_usual_scale(const lathe_dataset *data); /* 1/255 for bytes, else 1 */
/* Adds the class of each output to `classes`. Labels that count from 0 stand for their own outputs,
 * and some may be absent; any others must be as many as the outputs, and keep their order. */
bool lathe_network_name_classes(const lathe_network *network, const lathe_strings *labels,
                                lathe_strings *classes, lathe_error *error);

void lathe_network_rows_free(lathe_network_rows *rows);
void lathe_network_data_free(lathe_network_data *data);

#endif
