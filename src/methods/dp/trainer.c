#include "methods/dp/trainer.h"

#include "methods/dp/network.h"
#include "methods/dp/statement.h"
#include "methods/dp/tasks.h"
#include "run/need.h"
#include "run/reporting.h"

#include <math.h>

const lathe_param lathe_dp_data_params[] = {
    {"data", LATHE_INPUT, "digits", "a labelled table or array file, or a built-in name",
     LATHE_ESSENTIAL, .choices = LATHE_BUILTIN_DATA},
    {"target", LATHE_COLUMN, NULL, "the column of class labels", LATHE_ESSENTIAL,
     .automatic = "guessed"},
    {"schema", LATHE_INPUT, NULL, "a table or JSON of each column's public range or categories",
     .flags = LATHE_ESSENTIAL},
    {"feature_range", LATHE_NUMBERS, NULL,
     "public bounds lo,hi of all numbers; without them scaling is not private",
     LATHE_ESSENTIAL | LATHE_FRESH, .automatic = "standardise"},
    {"hidden", LATHE_INTEGERS, "0", "widths of the tanh layers; 0 is softmax regression",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[0,1e6]", .yields_to = "plan,arch,weights"},
    {"test_fraction", LATHE_NUMBER, "0.2", "the share of rows held out to measure accuracy",
     LATHE_FRESH, .range = "[0,1)"},
    {"drop", LATHE_COLUMNS, .help = "columns that are not features"},
    {"privacy_unit", LATHE_COLUMN, NULL,
     "a column that names the person, whose rows are sampled and clipped as one",
     .automatic = "each row"},
    {"group_column", LATHE_COLUMN,
     .help = "rows that share its value stay on one side of the split; privacy is still per row"},
    {"split_seed", LATHE_INTEGER, "0", "picks the held-out rows", LATHE_FRESH, .range = "[0,9e15]"},
    {0},
};

/* Puts each person's training rows together, and counts the people. */
static void gather_people(lathe_dp_trainer *trainer) {
    lathe_rows train = trainer->data.split.train;
    const int64_t *person = trainer->data.groups;
    int64_t *rows = lathe_duplicate(train.items, (size_t)train.count, sizeof *rows), people = 0;
    int64_t *next = lathe_alloc((size_t)trainer->data.table->rows, sizeof *next);
    trainer->first = lathe_alloc((size_t)train.count + 1, sizeof *trainer->first);
    for (int64_t i = 0; i < train.count; i++)
        next[person[rows[i]]]++;
    for (int64_t p = 0; p < trainer->data.table->rows; p++) {
        int64_t size = next[p];
        next[p] = trainer->first[people];
        if (size)
            trainer->first[++people] = next[p] + size;
    }
    for (int64_t i = 0; i < train.count; i++)
        train.items[next[person[rows[i]]]++] = rows[i];
    trainer->n = (double)people;
    free(next);
    free(rows);
}

const char *lathe_dp_trainer_units(const lathe_dp_trainer *trainer) {
    return trainer->first ? "people" : "rows";
}

/* Whether some class is that of fewer than LATHE_DP_COMMON_CLASS rows, or people. */
static bool has_rare_class(const lathe_dataset *data) {
    typedef struct {
        int64_t count, who[LATHE_DP_COMMON_CLASS];
    } members;
    members *of = lathe_alloc(data->classes.count, sizeof *of);
    size_t common = 0;
    for (int64_t i = 0; i < data->usable.count; i++) {
        int64_t row = data->usable.items[i], who = data->privacy_unit ? data->groups[row] : row;
        members *those = &of[data->labels[row]];
        bool counted = those->count == LATHE_DP_COMMON_CLASS;
        for (int64_t j = 0; !counted && j < those->count; j++)
            counted = those->who[j] == who;
        if (counted)
            continue;
        those->who[those->count++] = who;
        common += those->count == LATHE_DP_COMMON_CLASS;
    }
    free(of);
    return common < data->classes.count;
}

bool lathe_dp_trainer_names_few(const lathe_dp_trainer *trainer) {
    return !trainer->data.classes_declared && has_rare_class(&trainer->data);
}

static lathe_range range_of(const lathe_json *bounds) {
    return (lathe_range){lathe_json_to_number(lathe_json_at(bounds, 0), NAN),
                         lathe_json_to_number(lathe_json_at(bounds, 1), NAN)};
}

static bool load(lathe_dp_trainer *trainer, lathe_error *error) {
    const lathe_config *config = lathe_run_config(trainer->run);
    const lathe_json *dropped = lathe_config_list(config, "drop");
    char *drop = lathe_json_count(dropped) ? lathe_json_plain(dropped, 0) : NULL;
    lathe_dataset_options options = {.data = lathe_config_text(config, "data"),
                                     .target = lathe_config_text(config, "target"),
                                     .drop = drop,
                                     .group_column = lathe_config_text(config, "group_column"),
                                     .privacy_unit = lathe_config_text(config, "privacy_unit"),
                                     .schema = lathe_config_text(config, "schema"),
                                     .unnamed =
                                         range_of(lathe_json_get(config->given, "feature_range")),
                                     .target_kind = LATHE_TARGET_CLASSES,
                                     .test_fraction = lathe_config_number(config, "test_fraction"),
                                     .split_seed = (uint64_t)lathe_config_int(config, "split_seed"),
                                     .cancel = lathe_run_context(trainer->run)->cancel};
    bool ok = lathe_dataset_load(&trainer->data, &options, error);
    free(drop);
    trainer->n = (double)trainer->data.split.train.count;
    if (ok && trainer->data.privacy_unit)
        gather_people(trainer);
    if (ok && trainer->n < 2)
        return lathe_refuse(error, "data: training needs at least two %s",
                            lathe_dp_trainer_units(trainer));
    return ok;
}

/* Given weights bring their scaling, and x_scale with no public ranges is one too. */
static bool fit_network(lathe_dp_trainer *trainer, bool ranged) {
    const lathe_config *config = lathe_run_config(trainer->run);
    bool loaded = lathe_config_has(config, "weights");
    if (loaded && ranged && !trainer->encoding.declared)
        lathe_warn(trainer->run,
                   "feature_range is passed over: with weights, x_scale scales the inputs");
    bool raw =
        loaded || (lathe_config_has(config, "x_scale") && !ranged && !trainer->encoding.declared);
    return lathe_dp_network_fit(&trainer->model, &trainer->encoding, &trainer->data, raw);
}

static bool encode_rows(lathe_dp_trainer *trainer, lathe_examples *examples, lathe_rows rows,
                        lathe_error *error) {
    if (!lathe_encode(examples, &trainer->encoding, &trainer->data, rows, LATHE_F32, error))
        return false;
    lathe_dp_network_scale(&trainer->model, &trainer->data, examples);
    return true;
}

static bool encode(lathe_dp_trainer *trainer, const lathe_json *bounds, lathe_error *error) {
    const lathe_dataset *data = &trainer->data;
    lathe_range range = range_of(bounds);
    size_t given = lathe_json_count(bounds);
    if (given && (given != 2 || !(range.low < range.high)))
        return lathe_refuse(error, "feature_range: give two numbers lo,hi with lo below hi");
    lathe_encoding *encoding = &trainer->encoding;
    return lathe_encoding_fit(encoding, data, data->split.train, given ? &range : NULL, error) &&
           (!trainer->model.net || fit_network(trainer, given)) &&
           encode_rows(trainer, &trainer->train, data->split.train, error) &&
           encode_rows(trainer, &trainer->test, data->split.test, error);
}

/* Weights, their gradient, one person's, and a finished stage's copy; and a chunk's activations. */
static double bytes_needed(const int64_t *widths, int64_t depth) {
    double floats = 0;
    for (int64_t i = 0; i < depth; i++)
        floats += (double)widths[i] * (4.0 * (double)widths[i + 1] + (i ? 2 : 1) * LATHE_DP_CHUNK);
    return floats * sizeof(float);
}

static bool make_model(lathe_dp_trainer *trainer, const lathe_json *hidden, lathe_error *error) {
    int64_t *widths = lathe_alloc(lathe_json_count(hidden) + 2, sizeof *widths), depth = 0;
    widths[0] = trainer->train.width;
    bool ok = true;
    LATHE_JSON_EACH (item, hidden) {
        int64_t width = (int64_t)lathe_json_to_number(item, 0);
        if (width > 0)
            widths[++depth] = width;
        else if (lathe_json_count(hidden) > 1)
            ok = lathe_refuse(error, "hidden: give 0 alone, or widths that are all above 0");
    }
    widths[++depth] = (int64_t)trainer->encoding.classes.count;
    ok = ok && lathe_need(trainer->run, bytes_needed(widths, depth), "hidden,data") &&
         lathe_dp_model_make(&trainer->model, widths, depth, error);
    free(widths);
    return ok;
}

bool lathe_dp_trainer_open(lathe_dp_trainer *trainer, lathe_run *run, const lathe_json *hidden,
                           const lathe_json *feature_range) {
    lathe_error *error = lathe_run_error(run);
    *trainer = (lathe_dp_trainer){.run = run};
    const lathe_config *config = lathe_run_config(run);
    bool described = lathe_config_has(config, "arch") || lathe_config_has(config, "weights");
    if (described &&
        !(lathe_dp_network_read(&trainer->model, lathe_run_context(run), config->values) &&
          lathe_dp_network_check(&trainer->model, error)))
        return false;
    if (!load(trainer, error) || !encode(trainer, feature_range, error) ||
        (!described && !make_model(trainer, hidden, error)))
        return false;
    lathe_warn_each(run, &trainer->data.notes);
    lathe_warn_each(run, &trainer->train.notes);
    trainer->rows = lathe_alloc_data((size_t)trainer->train.count, sizeof(int64_t), error);
    trainer->predicted = lathe_alloc_data((size_t)trainer->test.count + 1, sizeof(int64_t), error);
    return trainer->rows && trainer->predicted;
}

void lathe_dp_trainer_free(lathe_dp_trainer *trainer) {
    free(trainer->first);
    free(trainer->rows);
    free(trainer->predicted);
    lathe_dp_model_free(&trainer->model);
    lathe_examples_free(&trainer->train);
    lathe_examples_free(&trainer->test);
    lathe_encoding_free(&trainer->encoding);
    lathe_dataset_free(&trainer->data);
}

double lathe_dp_trainer_delta(const lathe_dp_trainer *trainer, double given) {
    double delta = isnan(given) ? 1 / trainer->n : given;
    char *warning = lathe_dp_delta_warning(delta, trainer->n);
    if (warning)
        lathe_warn(trainer->run, "%s", warning);
    free(warning);
    lathe_settled(trainer->run, "delta", delta);
    return delta;
}

static lathe_rng draws_of(const lathe_dp_trainer *trainer, const char *stream, int64_t step) {
    return trainer->own_draws ? lathe_random_at(trainer->run, stream, step)
                              : lathe_random_of(trainer->run, LATHE_DP_PRIVATE_STAGE, stream, step);
}

void lathe_dp_trainer_reset(lathe_dp_trainer *trainer) {
    lathe_rng rng = draws_of(trainer, "weights", 0);
    lathe_dp_model_reset(&trainer->model, &rng);
}

lathe_array lathe_dp_trainer_weights(const lathe_dp_trainer *trainer) {
    return lathe_vector(LATHE_F32, trainer->model.weights, trainer->model.count);
}

lathe_dp_batch lathe_dp_trainer_step(lathe_dp_trainer *trainer, lathe_dp_setting setting,
                                     int64_t step) {
    lathe_rng draws = draws_of(trainer, "batch", step);
    lathe_rng noise = draws_of(trainer, "noise", step);
    int64_t count =
        lathe_dp_sample(&draws, (int64_t)trainer->n, setting.batch / trainer->n, trainer->rows);
    if (trainer->first)
        return lathe_dp_sgd_step_by_person(&trainer->model, &trainer->train, trainer->first,
                                           trainer->rows, count, setting, &noise);
    return lathe_dp_sgd_step(&trainer->model, &trainer->train, trainer->rows, count, setting,
                             &noise);
}

double lathe_dp_trainer_accuracy(lathe_dp_trainer *trainer) {
    lathe_dp_predict(&trainer->model, &trainer->test, trainer->predicted, NULL);
    return lathe_dp_accuracy(&trainer->test, trainer->predicted);
}

lathe_dp_setting lathe_dp_stretch_setting(const lathe_json *stretch) {
    return (lathe_dp_setting){.sigma = lathe_json_get_number(stretch, "sigma", NAN),
                              .batch = lathe_json_get_number(stretch, "batch", NAN),
                              .clip = lathe_json_get_number(stretch, "clip", NAN),
                              .lr = lathe_json_get_number(stretch, "lr", NAN)};
}

void lathe_dp_history_add(lathe_json *history, lathe_dp_setting setting, double steps) {
    lathe_json *stretch = history->count ? history->items[history->count - 1] : NULL;
    lathe_dp_setting last = lathe_dp_stretch_setting(stretch);
    if (last.sigma != setting.sigma || last.batch != setting.batch || last.clip != setting.clip ||
        last.lr != setting.lr) {
        stretch = lathe_json_push(history, lathe_json_object());
        lathe_json_set_number(stretch, "sigma", setting.sigma);
        lathe_json_set_number(stretch, "batch", setting.batch);
        lathe_json_set_number(stretch, "clip", setting.clip);
        lathe_json_set_number(stretch, "lr", setting.lr);
    }
    lathe_json_set_number(stretch, "steps", lathe_json_get_number(stretch, "steps", 0) + steps);
}

/* Steps of SGD that come to about a billion operations: some tens of milliseconds. */
static int64_t stride_length(const lathe_dp_trainer *trainer, double batch) {
    double per_record = 6 * trainer->model.work + 4e3;
    double rows = batch * ((double)trainer->train.count / trainer->n);
    return (int64_t)ceil(1e9 / (per_record * (rows + 16)));
}

int64_t lathe_dp_trainer_strides(const lathe_dp_trainer *trainer, double batch, double steps) {
    return (int64_t)ceil(steps / (double)stride_length(trainer, batch));
}

static void follow_part(lathe_dp_trainer *trainer, const lathe_json *history, int64_t first,
                        int64_t end) {
    int64_t reached = 0;
    LATHE_JSON_EACH (stretch, history) {
        reached += lathe_json_get_int(stretch, "steps", 0);
        for (; first < reached && first < end; first++)
            lathe_dp_trainer_step(trainer, lathe_dp_stretch_setting(stretch), first);
    }
}

void lathe_dp_trainer_follow(lathe_dp_trainer *trainer, const lathe_json *history,
                             double *accuracy) {
    double steps = 0, batch = 1;
    LATHE_JSON_EACH (stretch, history) {
        steps += lathe_json_get_number(stretch, "steps", 0);
        batch = fmax(batch, lathe_dp_stretch_setting(stretch).batch);
    }
    int64_t length = stride_length(trainer, batch);
    int64_t strides = lathe_dp_trainer_strides(trainer, batch, steps);
    lathe_dp_trainer_reset(trainer);
    lathe_keep(trainer->run, "weights", lathe_dp_trainer_weights(trainer));
    for (int64_t stride; lathe_step(trainer->run, strides, &stride);) {
        follow_part(trainer, history, stride * length, (stride + 1) * length);
        if (stride + 1 == strides)
            *accuracy = lathe_dp_trainer_accuracy(trainer);
    }
}
