/* From what the user wrote to a list of checked points. */
#include "run/sweep.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "run/engine.h"
#include "run/slurm.h"

#include <ctype.h>
#include <math.h>

const lathe_param lathe_sweep_options[] = {
    {"random", LATHE_INTEGER, NULL, "draw this many settings, in place of the whole grid",
     .flags = LATHE_ESSENTIAL, .range = "[1,10000]"},
    {"sweep_seed", LATHE_INTEGER, NULL, "the seed of those draws", .range = "[0,inf)"},
    {"seeds", LATHE_INTEGER, NULL, "run each setting with seeds 1 to this",
     .flags = LATHE_ESSENTIAL, .range = "[1,10000]"},
    {"metric", LATHE_TEXT, NULL, "the result or series to rank by", .flags = LATHE_ESSENTIAL},
    {"maximize", LATHE_BOOLEAN, NULL, "higher is better", .flags = 0},
    {"minimize", LATHE_BOOLEAN, NULL, "lower is better", .flags = 0},
    {"name", LATHE_TEXT, NULL, "a name that selects the sweep", .flags = LATHE_ESSENTIAL},
    {"jobs", LATHE_INTEGER, NULL, "points at a time", .range = "[1,10000]"},
    {"backend", LATHE_CHOICE, NULL, "where the points run", .flags = LATHE_ESSENTIAL,
     .choices = "local,slurm"},
    {"partition", LATHE_TEXT, NULL, "Slurm's partition", .flags = 0},
    {"account", LATHE_TEXT, NULL, "Slurm's account", .flags = 0},
    {"time", LATHE_TEXT, NULL, "Slurm's time limit for a point", .flags = 0},
    {"mem", LATHE_TEXT, NULL, "Slurm's memory for a point", .flags = 0},
    {"cpus", LATHE_INTEGER, NULL, "Slurm's CPUs for a point", .range = "[1,4096]"},
    {0},
};

static bool read_option(lathe_json *options, const lathe_json *option, lathe_error *error) {
    lathe_strings known = {0};
    const lathe_param *param = lathe_sweep_options;
    for (; param->name && !lathe_same(param->name, option->key); param++)
        lathe_strings_add(&known, param->name);
    if (!param->name)
        lathe_refuse_unknown(error, "sweep option", option->key ? option->key : "", &known);
    lathe_strings_free(&known);
    lathe_json *value = param->name ? lathe_param_read(param, option, error) : NULL;
    if (!value)
        return false;
    if (value->kind == LATHE_JSON_NULL)
        lathe_json_replace(&value, NULL);
    lathe_json_set(options, param->name, value);
    return true;
}

static bool read_options(lathe_json *options, const lathe_json *given, lathe_error *error) {
    if (lathe_json_get(given, "metric") || lathe_json_get(given, "maximize") ||
        lathe_json_get(given, "minimize")) {
        lathe_json_set(options, "maximize", NULL);
        lathe_json_set(options, "minimize", NULL);
    }
    LATHE_JSON_EACH (option, given)
        if (!read_option(options, option, error))
            return false;
    if (lathe_json_get_bool(options, "maximize", false) &&
        lathe_json_get_bool(options, "minimize", false))
        return lathe_refuse(error, "maximize: does not go with minimize");
    if (lathe_same(lathe_json_get_text(options, "name", NULL), "last"))
        return lathe_refuse(error, "name: 'last' always means the newest run; choose another");
    return lathe_slurm_check(options, given, error);
}

bool lathe_sweep_choose(lathe_sweep *sweep, const lathe_json *options, lathe_error *error) {
    return read_options(sweep->options, options, error);
}

/* ---- Axes. An axis is an array of a key's alternatives: stored values, or {low, high}. ---- */

static bool is_numeric(const lathe_param *param) {
    return param->type == LATHE_NUMBER || param->type == LATHE_INTEGER;
}

static bool add_value(lathe_json *axis, const lathe_param *param, const lathe_json *value,
                      lathe_error *error) {
    const char *dots = is_numeric(param) && value->text ? strstr(value->text, "..") : NULL;
    if (!dots) {
        lathe_json *stored = lathe_param_read(param, value, error);
        return stored && lathe_json_push(axis, stored);
    }
    lathe_json *range = lathe_json_push(axis, lathe_json_object());
    char *low = lathe_copy_bytes(value->text, (size_t)(dots - value->text));
    lathe_json_set_text(range, "low", low);
    lathe_json_set_text(range, "high", dots + 2);
    free(low);
    static const char *const ends[] = {"low", "high"};
    for (size_t i = 0; i < LATHE_COUNT(ends); i++)
        if (!lathe_json_set(range, ends[i],
                            lathe_param_read(param, lathe_json_get(range, ends[i]), error)))
            return false;
    return (dots[2] != '.' && lathe_json_get_number(range, "low", NAN) <=
                                  lathe_json_get_number(range, "high", NAN)) ||
           lathe_refuse(error, "%s: a range is written LOW..HIGH, not '%.200s'", param->name,
                        value->text);
}

static bool commas_separate(const lathe_param *param, const char *text) {
    if (!text || !strchr(text, ',') || lathe_param_is_list(param) || param->type == LATHE_TEXT ||
        param->type == LATHE_OUTPUT)
        return false;
    return param->type != LATHE_INPUT || !lathe_path_exists(text);
}

/* For a list key, [64, 64] is one value, and [[64], [64, 64]] or ["64", "64,64"] is two. */
static bool holds_alternatives(const lathe_param *param, const lathe_json *value) {
    if (value->kind != LATHE_JSON_ARRAY || !value->count)
        return false;
    LATHE_JSON_EACH (item, value)
        if (item->kind == LATHE_JSON_ARRAY ||
            (param->type != LATHE_COLUMNS && item->text && strchr(item->text, ',')))
            return true;
    return !lathe_param_is_list(param);
}

static bool add_alternatives(lathe_json *axes, const lathe_task *task, const lathe_json *value,
                             lathe_error *error) {
    static const lathe_param names = {.name = "", .type = LATHE_COLUMNS};
    const lathe_param *param = lathe_task_param(task, value->key, error);
    if (!param)
        return false;
    lathe_json *axis = lathe_json_get(axes, param->name);
    axis = axis ? axis : lathe_json_set(axes, param->name, lathe_json_array());
    lathe_json *split =
        commas_separate(param, value->text) ? lathe_param_read(&names, value, NULL) : NULL;
    bool ok = true;
    if (split || holds_alternatives(param, value)) {
        LATHE_JSON_EACH (item, split ? split : value)
            ok = ok &&
                 (!split || *lathe_json_to_text(item, "") ||
                  lathe_refuse(error, "%s: '%.200s' has a comma too many", param->name,
                               value->text)) &&
                 add_value(axis, param, item, error);
    } else {
        ok = add_value(axis, param, value, error);
    }
    lathe_json_free(split);
    return ok;
}

/* Puts the whole numbers of each range in its place. */
static bool spell_out(lathe_json *axes, const lathe_param *param, lathe_error *error) {
    lathe_json *values = lathe_json_array();
    LATHE_JSON_EACH (item, lathe_json_get(axes, param->name)) {
        int64_t low = lathe_json_get_int(item, "low", 0),
                high = lathe_json_get_int(item, "high", 0);
        if (item->kind != LATHE_JSON_OBJECT)
            lathe_json_push(values, lathe_json_copy(item));
        else if (param->type != LATHE_INTEGER || high - low >= LATHE_MOST_POINTS)
            lathe_refuse(error, "%s: list the values of this range, or draw some with --random N",
                         param->name);
        else
            for (int64_t value = low; value <= high; value++)
                lathe_json_push(values, lathe_json_number((double)value));
    }
    lathe_json_set(axes, param->name, values);
    return !error->code;
}

static void add_seeds(lathe_json *axes, int64_t count, lathe_error *error) {
    if (lathe_json_get(axes, "seed"))
        lathe_refuse(error, "seed: give it or --seeds, not both");
    lathe_json *seeds = lathe_json_set(axes, "seed", lathe_json_array());
    for (int64_t seed = 1; seed <= count; seed++)
        lathe_json_push(seeds, lathe_json_number((double)seed));
}

/* In the order of the task's table, so that the order of writing makes no other sweep. */
static lathe_json *read_axes(const lathe_task *task, const lathe_json *space,
                             const lathe_strings *pairs, const lathe_json *options,
                             lathe_error *error) {
    lathe_json *found = lathe_json_object(), *axes = lathe_json_object();
    for (size_t i = 0; pairs && i < pairs->count; i++) {
        lathe_json *pair = lathe_json_object();
        if (lathe_settings_add(pair, pairs->items[i], error))
            add_alternatives(found, task, pair->items[0], error);
        lathe_json_free(pair);
    }
    LATHE_JSON_EACH (value, space)
        if (!value->key)
            lathe_refuse(error, "settings must be key = value pairs, not a list");
        else if (!lathe_json_get(found, value->key))
            add_alternatives(found, task, value, error);
    if (lathe_json_get(options, "seeds"))
        add_seeds(found, lathe_json_get_int(options, "seeds", 0), error);
    const lathe_param *param;
    for (size_t i = 0; !error->code && (param = lathe_task_param_at(task, i)); i++)
        if (lathe_json_set(axes, param->name, lathe_json_take(found, param->name)) &&
            (!lathe_json_get(options, "random") || lathe_same(param->name, "seed")))
            spell_out(axes, param, error);
    lathe_json_free(found);
    return axes;
}

/* ---- Points ---- */

typedef struct {
    const lathe_task *task;
    lathe_json *axes, *seeds; /* `seeds` is out of `axes`, and NULL unless the user gave some */
    lathe_json *keys, *points;
    lathe_json *source; /* {inputs: the Lua file of the task} */
    lathe_json *files;  /* path: {path, sha256}, so that each is read once */
    lathe_strings ids;
    bool secure;
    lathe_error *error;
} planner;

static lathe_json *describe_inputs(planner *plan, const lathe_config *config) {
    lathe_json *known = lathe_json_object();
    lathe_json_merge(known, lathe_json_get(plan->source, "inputs"));
    LATHE_JSON_EACH (value, config->values)
        if (value->text && lathe_task_param(plan->task, value->key, NULL)->type == LATHE_INPUT)
            lathe_json_set(known, value->key,
                           lathe_json_copy(lathe_json_get(plan->files, value->text)));
    lathe_json *inputs = lathe_inputs_describe(config, known, plan->error);
    LATHE_JSON_EACH (input, inputs) {
        if (!*lathe_json_get_text(input, "sha256", ""))
            lathe_refuse(plan->error, "%s: a pipe can be read only once; give a sweep a file",
                         input->key);
        lathe_json_set(plan->files, lathe_json_get_text(input, "path", ""), lathe_json_copy(input));
    }
    lathe_json_free(known);
    return inputs;
}

/* Hashes all that decides a point's results and where they go. Keys are sorted, so that a later
 * version may reorder a task's table. */
static lathe_digest identify(const lathe_config *config, const lathe_json *inputs) {
    lathe_strings lines = {0};
    LATHE_JSON_EACH (value, config->values) {
        if (lathe_task_param(config->task, value->key, NULL)->flags &
            (LATHE_ENGINE | LATHE_VIEW_ONLY))
            continue;
        char *text = lathe_json_text(value, false);
        lathe_strings_take(&lines, lathe_format("%s=%s", value->key, text));
        free(text);
    }
    LATHE_JSON_EACH (input, inputs)
        lathe_strings_take(
            &lines, lathe_format("%s#%s", input->key, lathe_json_get_text(input, "sha256", "")));
    lathe_strings_sort(&lines);
    lathe_strings_add(&lines, config->task->name);
    char *text = lathe_strings_join(&lines, "\n");
    lathe_digest digest = lathe_hash(text, strlen(text));
    digest.hex[16] = '\0';
    free(text);
    lathe_strings_free(&lines);
    return digest;
}

/* "lr=0.1 width=4" */
static char *describe_point(const lathe_json *varied) {
    lathe_buffer words = {0};
    LATHE_JSON_EACH (value, varied) {
        char *text = lathe_json_plain(value, 0);
        lathe_buffer_format(&words, "%s%s=%s", words.length ? " " : "", value->key,
                            lathe_path_name(text));
        free(text);
    }
    return lathe_buffer_take(&words);
}

/* Points must not write over each other. What a run acts on, such as a ledger, stays shared. */
static void separate_outputs(const lathe_config *config, const lathe_json *varied, const char *id,
                             lathe_json *settings) {
    char *words = describe_point(varied);
    char *folder = lathe_format("%.80s%s%.6s", words, *words ? "_" : "", id);
    for (char *at = folder; *at; at++)
        if ((unsigned char)*at > 127 || (!isalnum((unsigned char)*at) && !strchr("=.,-", *at)))
            *at = '_';
    LATHE_JSON_EACH (value, config->values) {
        const lathe_param *param = lathe_task_param(config->task, value->key, NULL);
        if (param->type != LATHE_OUTPUT || (param->flags & LATHE_EFFECT) || !value->text)
            continue;
        char *parent = lathe_path_parent(value->text);
        lathe_place place = lathe_same(param->name, "out")
                                ? lathe_in(value->text, "%s", folder)
                                : lathe_in(parent, "%s/%s", folder, lathe_path_name(value->text));
        lathe_json_set_text(settings, param->name, place.text);
        free(parent);
    }
    free(folder);
    free(words);
}

/* Passes over a point that is there already. */
static void add_point(planner *plan, const lathe_json *settings) {
    lathe_json *varied = lathe_json_object();
    LATHE_JSON_EACH (key, plan->keys)
        lathe_json_set(varied, key->text, lathe_json_copy(lathe_json_get(settings, key->text)));
    lathe_config *config = lathe_config_make(plan->task, settings, plan->error);
    if (!config && varied->count) {
        char *words = describe_point(varied);
        size_t used = strlen(plan->error->message);
        snprintf(plan->error->message + used, sizeof plan->error->message - used,
                 " (at the point %s)", words);
        free(words);
    }
    lathe_json *inputs = config ? describe_inputs(plan, config) : NULL;
    lathe_digest id = config ? identify(config, inputs) : (lathe_digest){0};
    if (config && lathe_strings_find(&plan->ids, id.hex) < 0) {
        lathe_strings_add(&plan->ids, id.hex);
        plan->secure = plan->secure || lathe_config_bool(config, "secure");
        lathe_json *point = lathe_json_push(plan->points, lathe_json_object());
        lathe_json_set_text(point, "point", id.hex);
        lathe_json_set(point, "varied", lathe_json_copy(varied));
        lathe_json_set(point, "inputs", lathe_json_copy(inputs));
        separate_outputs(config, varied, id.hex,
                         lathe_json_set(point, "settings", lathe_json_copy(config->given)));
    }
    lathe_json_free(inputs);
    lathe_json_free(varied);
    lathe_config_free(config);
}

/* Takes `settings`. Returns whether they were new. */
static bool add_setting(planner *plan, lathe_json *settings) {
    size_t before = plan->points->count;
    for (size_t i = 0; i < (plan->seeds ? plan->seeds->count : 1) && !plan->error->code; i++) {
        lathe_json_set(settings, "seed", lathe_json_copy(lathe_json_at(plan->seeds, i)));
        add_point(plan, settings);
    }
    lathe_json_free(settings);
    return plan->points->count > before;
}

static void add_grid(planner *plan, size_t size) {
    for (size_t index = 0; index < size && !plan->error->code; index++) {
        lathe_json *settings = lathe_json_object();
        size_t stride = size;
        LATHE_JSON_EACH (axis, plan->axes) {
            stride /= axis->count;
            lathe_json_set(settings, axis->key,
                           lathe_json_copy(axis->items[index / stride % axis->count]));
        }
        add_setting(plan, settings);
    }
}

static lathe_json *draw_value(const lathe_param *param, const lathe_json *axis, lathe_rng *rng) {
    const lathe_json *item = axis->items[lathe_rng_below(rng, axis->count)];
    if (item->kind != LATHE_JSON_OBJECT)
        return lathe_json_copy(item);
    bool whole = param->type == LATHE_INTEGER;
    double low = lathe_json_get_number(item, "low", 0),
           high = lathe_json_get_number(item, "high", 0);
    double end = high + whole, share = lathe_rng_uniform(rng);
    double value = (param->flags & LATHE_LOG) && low > 0 ? low * pow(end / low, share)
                                                         : low + (end - low) * share;
    /* Few digits keep a point easy to type, and the same whatever the machine's pow rounds to. */
    double narrowness = high > low ? log10(fmax(fabs(low), fabs(high)) / (high - low)) : 0;
    int digits = 4 + (int)fmin(fmax(narrowness, 0), 12);
    value = whole ? floor(value) : lathe_strtod(lathe_format_short(value, digits).text, NULL);
    return lathe_json_number(fmin(fmax(value, low), high));
}

/* A draw depends on its key and its number alone, so asking for more keeps the first ones. */
static void add_draws(planner *plan, size_t wanted, uint64_t seed) {
    enum { MOST_REPEATS = 1000 }; /* in a row, after which the space counts as used up */
    lathe_key key = lathe_key_from_seed(seed);
    size_t drawn = 0, repeats = 0;
    for (uint64_t draw = 0; drawn < wanted && repeats < MOST_REPEATS && !plan->error->code;
         draw++) {
        lathe_json *settings = lathe_json_object();
        LATHE_JSON_EACH (axis, plan->axes) {
            lathe_rng rng = lathe_rng_keyed(&key, axis->key, draw);
            lathe_json_set(settings, axis->key,
                           draw_value(lathe_task_param(plan->task, axis->key, NULL), axis, &rng));
        }
        repeats = add_setting(plan, settings) ? 0 : repeats + 1;
        drawn += !repeats;
    }
}

static void add_points(planner *plan, const lathe_json *options) {
    LATHE_JSON_EACH (axis, plan->axes)
        if (axis->count > 1 || axis->items[0]->kind == LATHE_JSON_OBJECT)
            lathe_json_push(plan->keys, lathe_json_string(axis->key));
    plan->seeds = lathe_json_take(plan->axes, "seed");
    double grid = 1;
    LATHE_JSON_EACH (axis, plan->axes)
        grid *= (double)axis->count;
    double size = lathe_json_get_number(options, "random", grid);
    double total = size * (double)(plan->seeds ? plan->seeds->count : 1);
    if (total > LATHE_MOST_POINTS)
        lathe_refuse(plan->error, "that is %.0f points, and a sweep has at most %d; try --random N",
                     total, LATHE_MOST_POINTS);
    else if (lathe_json_get(options, "random"))
        add_draws(plan, (size_t)size, (uint64_t)lathe_json_get_int(options, "sweep_seed", 0));
    else
        add_grid(plan, (size_t)size);
}

static lathe_json *write_document(planner *plan, const lathe_json *options) {
    lathe_strings_sort(&plan->ids);
    char *ids = lathe_strings_join(&plan->ids, " ");
    char *id = lathe_format("sweep-%.8s", lathe_hash(ids, strlen(ids)).hex);
    lathe_json *document = lathe_json_object();
    lathe_json_set_number(document, "format", LATHE_SWEEP_FORMAT);
    lathe_json_set_text(document, "sweep", id);
    lathe_json_set_text(document, "task", plan->task->name);
    lathe_json_set_number(document, "created", lathe_wall_time());
    lathe_json_set_text(document, "headline", plan->task->headline);
    lathe_json_set_bool(document, "higher_is_better", plan->task->higher_is_better);
    lathe_json_set_bool(document, "secure", plan->secure);
    lathe_json_set(document, "options", lathe_json_copy(options));
    lathe_json_set(document, "keys", lathe_json_copy(plan->keys));
    lathe_json_set(document, "points", lathe_json_copy(plan->points));
    free(id);
    free(ids);
    return document;
}

lathe_sweep *lathe_sweep_plan(const char *runs, const lathe_task *task, const lathe_json *space,
                              const lathe_strings *pairs, const lathe_json *options,
                              lathe_error *error) {
    lathe_error cause = {0};
    lathe_json *chosen = lathe_json_object();
    planner plan = {.task = task,
                    .keys = lathe_json_array(),
                    .points = lathe_json_array(),
                    .source = lathe_json_object(),
                    .files = lathe_json_object(),
                    .error = &cause};
    if (read_options(chosen, options, &cause) && lathe_inputs_add_source(plan.source, task, &cause))
        plan.axes = read_axes(task, space, pairs, chosen, &cause);
    if (!cause.code)
        add_points(&plan, chosen);
    lathe_sweep *sweep =
        cause.code ? NULL : lathe_sweep_from(runs, write_document(&plan, chosen), &cause);
    if (sweep)
        sweep->task = task;
    else
        lathe_fail_from(error, &cause);
    lathe_json *values[] = {chosen,      plan.axes,   plan.seeds, plan.keys,
                            plan.points, plan.source, plan.files};
    for (size_t i = 0; i < LATHE_COUNT(values); i++)
        lathe_json_free(values[i]);
    lathe_strings_free(&plan.ids);
    return sweep;
}
