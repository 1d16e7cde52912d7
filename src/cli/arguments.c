#include "cli/arguments.h"

#include "base/number.h"
#include "io/json_reader.h"
#include "run/store.h"
#include "script/script.h"

#include <inttypes.h>
#include <math.h>

const lathe_option lathe_options[] = {
    {"help", NULL, "explain the command or the task"},
    {"version", NULL, "print the version"},
    {"runs", "DIR", "the folder of runs (else $LATHE_RUNS, else $XDG_DATA_HOME/lathe/runs)"},
    {"json", NULL, "print JSON and nothing else"},
    {"quiet", NULL, "show no progress"},
    {"config", "FILE", "take settings from a .json or .lua file; key=value overrides them"},
    {"name", "NAME", "a name that selects the run"},
    {"tag", "A,B", "tags for the run"},
    {"note", "TEXT", "a note on the run"},
    {"at", "STEP", "the step to fork at"},
    {"lua", "FILE", "use this Lua file, though the run's own has moved or changed"},
    {"png", NULL, "write pictures"},
    {"csv", NULL, "write the numbers"},
    {"dot", NULL, "write a graph for Graphviz"},
    {"graphml", NULL, "write a graph for Cytoscape, Gephi or NetworkX"},
    {"text", NULL, "draw on standard output"},
    {"view", "NAME", "only this view or series (`lathe show` lists them)"},
    {"out", "PATH", "the file to write for one view, or the folder for all"},
    {"x", "AXIS", "a chart's x axis: step, time or a series"},
    {"size", "WxH", "a picture's size in pixels (1600x1000), or with --text in cells (100x24)"},
    {"log", NULL, "use the other scale, linear or logarithmic, for y"},
    {"smooth", "SHARE", "smooth curves, from 0 to below 1"},
    {"apart", NULL, "keep runs that differ only in their seed apart"},
    {"tensorboard", NULL, "write an event file for TensorBoard into the folder --out"},
    {"random", "N", "draw N settings from the lists and LOW..HIGH ranges, in place of the grid"},
    {"sweep-seed", "N", "the seed of those draws (0)"},
    {"seeds", "N", "run each setting with seeds 1 to N"},
    {"metric", "NAME", "rank a sweep by this result or series (the task's headline)"},
    {"maximize", NULL, "rank a sweep's highest values first"},
    {"minimize", NULL, "rank a sweep's lowest values first"},
    {"jobs", "N", "a sweep's points at a time (here: the cores; on Slurm: no limit)"},
    {"backend", "WHERE", "where a sweep runs: local or slurm"},
    {"partition", "NAME", "Slurm's partition"},
    {"account", "NAME", "Slurm's account"},
    {"time", "LIMIT", "Slurm's time limit for a point, such as 30 or 2:00:00"},
    {"mem", "SIZE", "Slurm's memory for a point, such as 4G"},
    {"cpus", "N", "Slurm's CPUs for a point"},
    {"wait", NULL, "watch a sweep that runs elsewhere until it ends"},
    {"point", "ID", "run only this point of a sweep, as a Slurm job does"},
    {"dry-run", NULL, "say what would happen, and do nothing"},
    {"glyphs", "SET", "draw plots with braille, block or ascii characters"},
    {"present", NULL, "for a projector: one pane, thick lines, and keys shown as they are pressed"},
    {"step", "N", "start the lesson at this step"},
    {"prepare", NULL, "do the lesson's runs now, so that it finds them ready"},
    {"play", NULL,
     "play the lesson unattended; print its screens, or save them in the folder --out"},
    {"draft", "RUN", "write a lesson that repeats this run and its edits, to --out or a new file"},
    {0},
};

const lathe_option *lathe_option_named(const char *name) {
    for (const lathe_option *option = lathe_options; option->name; option++)
        if (lathe_same(option->name, name))
            return option;
    return NULL;
}

static bool refuse_option(const char *name, lathe_error *error) {
    lathe_strings known = {0};
    for (const lathe_option *option = lathe_options; option->name; option++)
        lathe_strings_take(&known, lathe_format("--%s", option->name));
    char *word = lathe_format("--%s", name);
    if (lathe_nearest(word, &known))
        lathe_refuse_unknown(error, "option", word, &known);
    else
        lathe_refuse(error, "unknown option '%s'; a task's keys are written %s=VALUE", word, name);
    free(word);
    lathe_strings_free(&known);
    return false;
}

/* Reads --name, --name=VALUE or --name VALUE at argv[*at], and moves past what it took. */
static void read_option(lathe_arguments *arguments, int argc, char **argv, int *at) {
    const char *text = lathe_same(argv[*at], "-h") ? "help" : argv[*at] + strspn(argv[*at], "-");
    char *name = lathe_copy_bytes(text, strcspn(text, "="));
    const char *value = strchr(text, '=') ? strchr(text, '=') + 1 : NULL;
    const lathe_option *option = lathe_option_named(name);
    if (option && option->value && !value && *at + 1 < argc &&
        !lathe_starts_with(argv[*at + 1], "--"))
        value = argv[++*at];
    const char *earlier = lathe_option_text(arguments, name);
    if (!option) {
        refuse_option(name, &arguments->error);
    } else if (!option->value != !value) {
        lathe_refuse(&arguments->error, "--%s %s%s", name,
                     value ? "takes no value" : "needs a value: ", value ? "" : option->value);
    } else if (lathe_same(name, "glyphs") && !lathe_listed(LATHE_GLYPH_SETS, value)) {
        lathe_refuse(&arguments->error, "--glyphs is braille, block or ascii, not '%s'", value);
    } else if (earlier && lathe_same(name, "tag")) {
        char *both = lathe_format("%s,%s", earlier, value);
        lathe_json_set_text(arguments->options, name, both);
        free(both);
    } else {
        lathe_json_set(arguments->options, name,
                       value ? lathe_json_string(value) : lathe_json_bool(true));
    }
    free(name);
}

bool lathe_arguments_parse(lathe_arguments *arguments, int argc, char **argv) {
    *arguments = (lathe_arguments){.options = lathe_json_object()};
    bool only_words = false;
    for (int at = 1; at < argc; at++) {
        const char *text = argv[at];
        bool in_script = arguments->words.count && lathe_same(arguments->words.items[0], "script");
        bool scripts_own = in_script && arguments->words.count > 1 && !lathe_same(text, "--runs") &&
                           !lathe_starts_with(text, "--runs=");
        if (!only_words && lathe_same(text, "--"))
            only_words = true;
        else if (!only_words && !scripts_own && text[0] == '-' && text[1])
            read_option(arguments, argc, argv, &at);
        else if (!only_words && !in_script && text[strcspn(text, "=/")] == '=')
            lathe_strings_add(&arguments->pairs, text);
        else
            lathe_strings_add(&arguments->words, text);
    }
    arguments->runs = lathe_runs_folder(lathe_option_text(arguments, "runs"));
    return !arguments->error.code;
}

void lathe_arguments_free(lathe_arguments *arguments) {
    lathe_strings_free(&arguments->words);
    lathe_strings_free(&arguments->pairs);
    lathe_json_free(arguments->options);
    free(arguments->runs);
}

bool lathe_has_option(const lathe_arguments *arguments, const char *name) {
    return lathe_json_get(arguments->options, name);
}

const char *lathe_option_text(const lathe_arguments *arguments, const char *name) {
    return lathe_json_get_text(arguments->options, name, NULL);
}

bool lathe_option_int(lathe_arguments *arguments, const char *name, int64_t least, int64_t most,
                      int64_t *value) {
    const char *text = lathe_option_text(arguments, name);
    double number;
    if (!text)
        return true;
    if (!lathe_number_parse(text, &number) || number != floor(number) || number < (double)least ||
        number > fmin((double)most, 0x1p53))
        return lathe_refuse(&arguments->error,
                            "--%s needs a whole number of at least %" PRId64 "%s%s, not '%s'", name,
                            least, most < INT64_MAX ? " and at most " : "",
                            most < INT64_MAX ? lathe_format_exact((double)most).text : "", text);
    *value = (int64_t)number;
    return true;
}

static lathe_json *read_config_file(const char *path, lathe_error *error) {
    lathe_json *file = lathe_ends_with(path, ".lua") ? lathe_script_config(path, error)
                                                     : lathe_json_load_users(path, error);
    /* What --json printed, or a run.json, gives that run's settings. */
    if (lathe_json_get(file, "task") &&
        lathe_json_is(lathe_json_get(file, "config"), LATHE_JSON_OBJECT))
        lathe_json_replace(&file, lathe_json_take(file, "config"));
    enum { MOST_KEYS = 1000 };
    if (file && (file->kind != LATHE_JSON_OBJECT || file->count > MOST_KEYS)) {
        lathe_refuse(error, "%s: must hold keys and their values, at most %d", path, MOST_KEYS);
        lathe_json_replace(&file, NULL);
    }
    return file;
}

lathe_json *lathe_arguments_settings(lathe_arguments *arguments) {
    const char *path = lathe_option_text(arguments, "config");
    lathe_json *settings = path ? read_config_file(path, &arguments->error) : lathe_json_object();
    for (size_t i = 0; settings && i < arguments->pairs.count; i++)
        if (!lathe_settings_add(settings, arguments->pairs.items[i], &arguments->error))
            lathe_json_replace(&settings, NULL);
    return settings;
}

lathe_json *lathe_arguments_labels(const lathe_arguments *arguments) {
    lathe_json *labels = lathe_json_object();
    lathe_json_set_text(labels, "name", lathe_option_text(arguments, "name"));
    lathe_json_set_text(labels, "tags", lathe_option_text(arguments, "tag"));
    lathe_json_set_text(labels, "note", lathe_option_text(arguments, "note"));
    return labels;
}
