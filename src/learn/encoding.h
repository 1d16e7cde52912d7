/* How raw columns become a model's inputs. An encoding holds no rows: it is saved beside a model,
 * and applies to any later table by column name.
 *
 * A text column is one input for each category, and one more for gaps if it had any. A number is
 * one input: mapped from a public range to [-1, 1] and clamped, or else standardised. A gap among
 * numbers becomes 0, which is the middle of the range or the mean. */
#ifndef LATHE_LEARN_ENCODING_H
#define LATHE_LEARN_ENCODING_H

#include "io/json.h"
#include "learn/dataset.h"

typedef enum {
    LATHE_ENCODE_RANGE,
    LATHE_ENCODE_STANDARD,
    LATHE_ENCODE_ONE_HOT,
    LATHE_ENCODE_RAW, /* the number as it is: for a network that comes with a scaling of its own */
} lathe_encode_kind;

typedef struct {
    char *name;
    lathe_encode_kind kind;
    lathe_range range;        /* RANGE */
    double mean, deviation;   /* STANDARD: the population SD, or 1 for a constant column */
    lathe_strings categories; /* ONE_HOT: the schema's, or sorted by bytes; "" stands for a gap */
} lathe_column_encoding;

/* End with lathe_encoding_free, also after a failure. */
typedef struct {
    lathe_column_encoding *columns;
    int64_t count;
    char *target; /* NULL if there is none */
    lathe_target_kind target_kind;
    lathe_strings classes;
    bool declared; /* its columns come from a schema, and nothing of them from the rows */
} lathe_encoding;

/* Numbers map from `range`; if that is NULL, from the data set's own; and if it has none they are
 * standardised on `rows`. Names and categories count as public, and come from all usable rows.
 * A data set with a schema gets that in place of all this. */
bool lathe_encoding_fit(lathe_encoding *encoding, const lathe_dataset *data, lathe_rows rows,
                        const lathe_range *range, lathe_error *error);
void lathe_encoding_free(lathe_encoding *encoding);

int64_t lathe_encoding_width(const lathe_encoding *encoding); /* inputs of the model */
/* Whether it holds statistics of the data, which no privacy guarantee covers. */
bool lathe_encoding_from_data(const lathe_encoding *encoding);
/* Whether any column has statistics or categories that were read from the rows. */
bool lathe_encoding_quotes_rows(const lathe_encoding *encoding);
/* A name for each input: "age", "colour=red". */
lathe_strings lathe_encoding_input_names(const lathe_encoding *encoding);

lathe_json *lathe_encoding_to_json(const lathe_encoding *encoding);
bool lathe_encoding_from_json(lathe_encoding *encoding, const lathe_json *json, lathe_error *error);

/* Encoded rows. End with lathe_examples_free, also after a failure. */
typedef struct {
    int64_t count, width;
    lathe_array x;   /* [count, width], F32 or F64 */
    int64_t *labels; /* [count] classes, -1 where missing or unknown; NULL without such a target */
    double *values;  /* [count] a number target, unscaled; NULL without one */
    int64_t *rows;   /* [count] row numbers in the source */
    lathe_strings notes; /* warnings: values that were clamped, categories that are new */
} lathe_examples;

bool lathe_encode(lathe_examples *examples, const lathe_encoding *encoding,
                  const lathe_dataset *data, lathe_rows rows, lathe_dtype dtype,
                  lathe_error *error);
/* Every row of another table. Extra columns are ignored, the target may be absent, and a feature
 * that is absent is refused by name. A new category sets none of its column's inputs. */
bool lathe_encode_table(lathe_examples *examples, const lathe_encoding *encoding,
                        const lathe_table *table, lathe_dtype dtype, lathe_error *error);
void lathe_examples_free(lathe_examples *examples);

#endif
