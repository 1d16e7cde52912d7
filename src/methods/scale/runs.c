#include "methods/scale/runs.h"

#include "base/random.h"
#include "io/table_cell.h"
#include "methods/scale/law.h"

#include <ctype.h>
#include <math.h>

enum { LINES_NAMED = 5 }; /* of those skipped */

/* A column that is needed. */
typedef struct {
    const char *key;
    const char *usual; /* its names as lathe_name_key gives them, the likeliest first */
    const char *stem;  /* a part of other names that it may have */
} role;

static const role params_role = {
    "params_col", "params,parameters,modelsize,n,nparams,numparams,numparameters,size", "param"};
static const role tokens_role = {"tokens_col",
                                 "tokens,trainingtokens,d,traintokens,ntokens,numtokens", "token"};
static const role flops_role = {
    "flops_col", "flops,trainingflop,trainingflops,flop,trainflops,compute,c", "flop"};
static const role loss_role = {
    "loss_col", "loss,smoothedloss,valloss,validationloss,evalloss,finalloss,testloss", "loss"};

/* What "B" or "billions" multiplies by; 0 for another word. */
static double magnitude(const char *word) {
    static const char *const words[] = {"k,thousand,thousands", "m,million,millions",
                                        "b,bn,g,billion,billions", "t,trillion,trillions"};
    char *key = lathe_name_key(word);
    double factor = 0;
    for (size_t i = 0; i < LATHE_COUNT(words); i++)
        if (lathe_listed(words[i], key))
            factor = pow(1000, (double)i + 1);
    free(key);
    return factor;
}

/* From a name such as "Params (B)", or from a row of units. */
static double column_magnitude(const lathe_column *column) {
    const char *open = strpbrk(column->name, "(["), *unit = open ? open : column->unit;
    if (!unit)
        return 1;
    unit += strspn(unit, "([");
    char *word = lathe_copy_bytes(unit, strcspn(unit, ")]"));
    double factor = magnitude(word);
    free(word);
    return fmax(factor, 1);
}

/* A unit in brackets may follow, but no other remark: "params (active)" is a choice to make. */
static bool is_called(const lathe_column *column, const char *usual) {
    size_t length = strlen(usual);
    const char *rest = column->key + length;
    return strncmp(column->key, usual, length) == 0 &&
           (!*rest || lathe_listed("(nats),[nats]", rest) ||
            (strchr("([", *rest) && column_magnitude(column) > 1));
}

static const lathe_column *find_usual(const lathe_table *table, const role *wanted) {
    lathe_strings names = lathe_split(wanted->usual, ',');
    const lathe_column *found = NULL;
    for (size_t i = 0; i < names.count && !found; i++)
        for (int64_t c = 0; c < table->width && !found; c++)
            if (is_called(&table->columns[c], names.items[i]))
                found = &table->columns[c];
    lathe_strings_free(&names);
    return found;
}

static void refuse_missing(const lathe_table *table, const role *wanted, lathe_error *error) {
    lathe_strings all = {0}, likely = {0};
    for (int64_t c = 0; c < table->width; c++) {
        lathe_strings_add(&all, table->columns[c].name);
        if (strstr(table->columns[c].key, wanted->stem))
            lathe_strings_add(&likely, table->columns[c].name);
    }
    char *names =
        likely.count ? lathe_strings_join(&likely, "' or '") : lathe_strings_join(&all, "', '");
    lathe_refuse(error, "%s: %s has no column called %.*s%s; name it with %s (%s '%.300s')",
                 wanted->key, table->path, (int)strcspn(wanted->usual, ","), wanted->usual,
                 wanted == &tokens_role ? " or flops" : "", wanted->key,
                 likely.count ? "perhaps" : "there are", names);
    free(names);
    lathe_strings_free(&all);
    lathe_strings_free(&likely);
}

static const lathe_column *find_column(const lathe_table *table, const role *wanted,
                                       const char *name, lathe_error *error) {
    const lathe_column *found =
        name ? lathe_table_column(table, name, error) : find_usual(table, wanted);
    if (!found && name)
        lathe_error_at(error, "%s", wanted->key);
    else if (!found)
        refuse_missing(table, wanted, error);
    return found;
}

/* "7B", "1,5 M", "300 billion"; NaN for anything else. */
static double read_count(const char *text, char decimal) {
    size_t length = strlen(text);
    while (length && isalpha((unsigned char)text[length - 1]))
        length--;
    char *digits = lathe_copy_bytes(text, length);
    lathe_table_cell cell = lathe_cell_read(lathe_trim(digits));
    double value = decimal == ',' ? cell.with_comma : cell.with_point;
    if (isnan(value) && !lathe_number_parse(digits, &value))
        value = NAN;
    free(digits);
    double factor = text[length] ? magnitude(text + length) : 1;
    return factor > 0 ? value * factor : NAN;
}

/* A gap, or a word such as "diverged", reads as NaN. A garbled number is refused. */
static bool read_cell(const lathe_table *table, const lathe_column *column, int64_t row,
                      double *value, lathe_error *error) {
    lathe_label scratch;
    const char *text = lathe_column_text(column, row, &scratch);
    lathe_table_cell cell = lathe_cell_read(text);
    if (cell.kind == LATHE_CELL_AMBIGUOUS && column->problem && strstr(column->problem, "can mean"))
        return lathe_refuse(error, "%s", column->problem);
    if (cell.kind != LATHE_CELL_WORD) {
        *value = column->kind == LATHE_COLUMN_NUMBER ? column->numbers[row]
                 : table->decimal == ','             ? cell.with_comma
                                                     : cell.with_point;
        *value *= column_magnitude(column);
        return true;
    }
    *value = read_count(text, table->decimal);
    if (isnan(*value) && strpbrk(text, "0123456789"))
        return lathe_table_refuse(table, column, row, error,
                                  "'%.60s' is not a number such as 2.31, 7e9 or 7B", text);
    return true;
}

static bool is_usable(double value) {
    return value > 0 && isfinite(value);
}

/* A spreadsheet's last row of sums or means is not a run. */
static bool is_summary(const lathe_table *table, int64_t row) {
    lathe_label scratch;
    char *key = lathe_name_key(lathe_column_text(&table->columns[0], row, &scratch));
    bool summary = lathe_listed("total,totals,grandtotal,sum,mean,average", key);
    free(key);
    return summary;
}

static bool read_rows(lathe_scale_runs *runs, const lathe_table *table,
                      const lathe_column *const columns[3], bool flops, lathe_error *error) {
    lathe_buffer lines = {0};
    for (int64_t row = 0; row < table->rows; row++) {
        lathe_scale_run run = {.line = table->lines[row]};
        if (!read_cell(table, columns[0], row, &run.params, error) ||
            !read_cell(table, columns[1], row, &run.tokens, error) ||
            !read_cell(table, columns[2], row, &run.loss, error)) {
            lathe_buffer_free(&lines);
            return false;
        }
        if (flops)
            run.tokens /= 6 * run.params;
        if (!is_summary(table, row) && is_usable(run.params) && is_usable(run.tokens) &&
            is_usable(run.loss))
            *LATHE_PUSH(runs->items, runs->count) = run;
        else if (++runs->skipped <= LINES_NAMED)
            lathe_buffer_format(&lines, "%s%lld", lines.length ? ", " : "", (long long)run.line);
    }
    const char *plural = runs->skipped > 1 ? "s" : "";
    if (runs->skipped)
        lathe_strings_take(&runs->notes,
                           lathe_format("skipped %zu row%s with no run of a positive, finite size, "
                                        "token count and loss (line%s %s%s)",
                                        runs->skipped, plural, plural, lines.data,
                                        runs->skipped > LINES_NAMED ? ", ..." : ""));
    lathe_buffer_free(&lines);
    return true;
}

static void note_small_counts(lathe_scale_runs *runs) {
    double params = 0, tokens = 0;
    for (size_t i = 0; i < runs->count; i++) {
        params = fmax(params, runs->items[i].params);
        tokens = fmax(tokens, runs->items[i].tokens);
    }
    if (runs->count && fmin(params, tokens) < 1000)
        lathe_strings_add(&runs->notes,
                          "every size or every token count is under 1000; if they are in millions "
                          "or billions, write 7B, or head the column like 'params (B)'");
}

static bool read_table(lathe_scale_runs *runs, const lathe_table *table, lathe_scale_columns names,
                       lathe_error *error) {
    bool flops =
        !names.tokens &&
        (names.flops || (!find_usual(table, &tokens_role) && find_usual(table, &flops_role)));
    const role *roles[] = {&params_role, flops ? &flops_role : &tokens_role, &loss_role};
    const char *given[] = {names.params, flops ? names.flops : names.tokens, names.loss};
    const lathe_column *columns[3];
    for (size_t i = 0; i < table->notes.count; i++)
        lathe_strings_add(&runs->notes, table->notes.items[i]);
    for (int i = 0; i < 3; i++) {
        columns[i] = find_column(table, roles[i], given[i], error);
        if (!columns[i])
            return false;
        if (columns[i]->note && columns[i]->kind == LATHE_COLUMN_NUMBER)
            lathe_strings_add(&runs->notes, columns[i]->note);
    }
    if (!read_rows(runs, table, columns, flops, error))
        return false;
    note_small_counts(runs);
    return true;
}

static void generate(lathe_scale_runs *runs) {
    static const double ratios[] = {10, 20, 50, 100, 250, 500, 1000};
    lathe_scale_evidence truth = {0};
    lathe_scale_evidence_named(&truth, "epoch");
    lathe_rng rng = lathe_rng_seeded(0, "synthetic runs");
    for (int size = 0; size < 6; size++)
        for (size_t i = 0; i < LATHE_COUNT(ratios); i++) {
            double params = 1e8 * pow(10, 0.4 * size), tokens = params * ratios[i];
            double noise = exp(0.005 * lathe_rng_normal(&rng));
            lathe_scale_run run = {params, tokens,
                                   noise * lathe_scale_loss(&truth.law, params, tokens),
                                   (int64_t)runs->count + 1};
            *LATHE_PUSH(runs->items, runs->count) = run;
        }
    runs->name = lathe_copy("synthetic runs of the epoch law");
    lathe_strings_add(&runs->notes, "these runs are synthetic: they obey the epoch law at every "
                                    "ratio, so they cannot show the bias of short training");
    lathe_scale_evidence_free(&truth);
}

bool lathe_scale_runs_read(lathe_scale_runs *runs, const char *path, lathe_scale_columns columns,
                           lathe_error *error) {
    if (lathe_same(path, "synthetic")) {
        generate(runs);
        return true;
    }
    runs->name = lathe_copy(lathe_path_name(path));
    lathe_contents text;
    char *shown = lathe_path_short(path);
    lathe_table *table =
        lathe_read_text(&text, path, NULL, error)
            ? lathe_table_parse(&text, shown, &(lathe_table_options){.keep_text = true}, error)
            : NULL;
    lathe_contents_free(&text);
    free(shown);
    bool ok = table && read_table(runs, table, columns, error);
    lathe_table_free(table);
    return ok;
}

void lathe_scale_runs_free(lathe_scale_runs *runs) {
    free(runs->items);
    free(runs->name);
    lathe_strings_free(&runs->notes);
    *runs = (lathe_scale_runs){0};
}
