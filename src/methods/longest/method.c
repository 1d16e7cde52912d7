#include "methods/longest/tasks.h"

#include "run/download.h"
#include "run/endpoint.h"

#include <inttypes.h>

enum { MOST_WARNINGS = 8 };

const lathe_param lathe_longest_record_params[] = {
    {"unit", LATHE_CHOICE, NULL, "what a response's length is counted in", LATHE_FRESH,
     .choices = "tokens,chars,words", .automatic = "tokens with a model, else chars"},
    {"prompt_field", LATHE_TEXT, NULL, "the key of the prompt, in a layout of your own",
     LATHE_FRESH, .automatic = "detected"},
    {"response_field", LATHE_TEXT, NULL, "the key of the response, in a layout of your own",
     LATHE_FRESH, .automatic = "detected"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files",
     .flags = LATHE_ESSENTIAL},
    {0},
};

const lathe_param lathe_longest_selection_params[] = {
    {"turns", LATHE_CHOICE, "all", "the assistant turns that count towards a record's length",
     LATHE_FRESH, .choices = "all,first"},
    {"dedupe", LATHE_BOOLEAN, "false", "of records with the same prompt, keep only the longest",
     .flags = LATHE_FRESH},
    {"stratify", LATHE_TEXT, NULL, "a field whose values share k in proportion to their records",
     .flags = LATHE_FRESH},
    {"score_field", LATHE_TEXT, "score",
     "with by=score, the field to rank by; the endpoint grades records without it",
     .flags = LATHE_FRESH},
    LATHE_MAX_TOKENS_PARAM("1024"),
    {0},
};

const lathe_param lathe_longest_template_params[] = {
    {"template", LATHE_CHOICE, "auto",
     "how turns are marked; auto is chatml if the tokenizer has its tokens", LATHE_FRESH,
     .choices = "auto,plain,chatml"},
    {"bos", LATHE_BOOLEAN, "false", "start each sequence with the model's BOS token",
     .flags = LATHE_FRESH},
    {0},
};

bool lathe_longest_open_model(lathe_run *run, const char *key, bool tokenizer_only,
                              lathe_lm_source *source) {
    const char *name = lathe_config_text(lathe_run_config(run), key);
    char *folder =
        name && !lathe_same(name, LATHE_LM_BUILTIN)
            ? lathe_model_folder(run, key, tokenizer_only ? LATHE_HUB_TOKENIZER : LATHE_HUB_MODEL)
            : NULL;
    *source = (lathe_lm_source){0};
    bool ok = lathe_ok(lathe_run_context(run)) &&
              lathe_lm_source_open(lathe_run_context(run), source,
                                   &(lathe_lm_request){folder, .no_weights = tokenizer_only});
    if (ok && source->builtin && !tokenizer_only) {
        lathe_result_text(run, "source", "generated");
        lathe_warn(run, "the built-in model knows only generated text; give %s= to use a real one",
                   key);
    }
    free(folder);
    return ok;
}

bool lathe_longest_check_unit(lathe_config *config, lathe_error *error) {
    return !lathe_config_is(config, "unit", "tokens") || lathe_config_has(config, "model") ||
           lathe_refuse(error, "model: is needed for unit=tokens (only its tokenizer is read)");
}

const char *lathe_longest_unit_name(const lathe_config *config) {
    const char *unit = lathe_config_text(config, "unit");
    return unit ? unit : lathe_config_has(config, "model") ? "tokens" : "chars";
}

lathe_lm_source lathe_longest_open_tokenizer(lathe_run *run) {
    lathe_lm_source source = {0};
    if (lathe_same(lathe_longest_unit_name(lathe_run_config(run)), "tokens"))
        lathe_longest_open_model(run, "model", true, &source);
    return source;
}

lathe_longest_ruler lathe_longest_ruler_of(const lathe_config *config,
                                           const lathe_tokenizer *tokenizer) {
    const char *unit = lathe_longest_unit_name(config);
    return (lathe_longest_ruler){lathe_same(unit, "tokens")  ? LATHE_LONGEST_TOKENS
                                 : lathe_same(unit, "words") ? LATHE_LONGEST_WORDS
                                                             : LATHE_LONGEST_CHARS,
                                 tokenizer, lathe_config_is(config, "turns", "first")};
}

lathe_longest_fields lathe_longest_fields_of(const lathe_config *config) {
    return (lathe_longest_fields){lathe_config_text(config, "prompt_field"),
                                  lathe_config_text(config, "response_field")};
}

lathe_longest_criteria lathe_longest_criteria_of(lathe_run *run, const char *path, const char *by,
                                                 const lathe_tokenizer *tokenizer) {
    const lathe_config *config = lathe_run_config(run);
    lathe_strings orders = lathe_split(LATHE_LONGEST_ORDERS, ',');
    long order = lathe_strings_find(&orders, by);
    lathe_strings_free(&orders);
    return (lathe_longest_criteria){.path = path,
                                    .fields = lathe_longest_fields_of(config),
                                    .ruler = lathe_longest_ruler_of(config, tokenizer),
                                    .by = order < 0 ? LATHE_LONGEST_BY_LONGEST
                                                    : (lathe_longest_order)order,
                                    .k = lathe_config_int(config, "k"),
                                    .dedupe = lathe_config_bool(config, "dedupe"),
                                    .stratify = lathe_config_text(config, "stratify"),
                                    .score_field = lathe_config_text(config, "score_field"),
                                    .rng = lathe_random_of(run, "", "selection", 0),
                                    .cancel = lathe_run_context(run)->cancel};
}

static void list_skipped(lathe_run *run, const char *key, const lathe_longest_census *census) {
    char *lines = lathe_strings_join(&census->problems, "\n"), *text = lathe_format("%s\n", lines);
    char *name = lathe_format("skipped_%s", key), *file = lathe_format("skipped-%s.txt", key);
    lathe_artifact_text(run, name, file, text);
    lathe_warn(run, "%s: skipped %" PRId64 " records in all; %s lists %s", key, census->skipped,
               file,
               census->skipped > (int64_t)census->problems.count ? "the first thousand" : "them");
    free(file);
    free(name);
    free(text);
    free(lines);
}

void lathe_longest_warn_of(lathe_run *run, const char *key, const lathe_longest_census *census) {
    const lathe_config *config = lathe_run_config(run);
    const char *path = lathe_config_text(config, key), *name = path ? lathe_path_name(path) : key;
    for (size_t i = 0; i < census->problems.count && i < MOST_WARNINGS; i++)
        lathe_warn(run, "%s: skipped %s", name, census->problems.items[i]);
    if (census->skipped > MOST_WARNINGS)
        list_skipped(run, key, census);
    if (census->cut)
        lathe_warn(run, "%s ends before its array does, so records may be missing", name);
    if (!census->named && lathe_same(key, "data"))
        lathe_warn(run, "%s: no record has the keys that prompt_field and response_field name",
                   name);
}

void lathe_longest_warn_unscored(lathe_run *run, int64_t unscored) {
    if (unscored)
        lathe_warn(run, "%" PRId64 " of the records got no grade, and were ranked last", unscored);
}

lathe_json *lathe_longest_pass_on(const lathe_config *config, const lathe_json *artifacts,
                                  const char *artifact) {
    static const char *const keys[] = {"prompt_field", "response_field"};
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "data", lathe_json_get_text(artifacts, artifact, NULL));
    for (size_t i = 0; i < LATHE_COUNT(keys); i++)
        lathe_json_set_text(settings, keys[i], lathe_config_text(config, keys[i]));
    return settings;
}

const lathe_method lathe_method_longest = {
    .name = "longest",
    .summary = "pick tuning data",
    .paper = "Long Is More for Alignment, ICML 2024",
    .bring = "an instruction data set as JSON or JSON Lines, of any size",
    .get = "its longest records, a model fine-tuned on them, and a judge's verdict on that model",
    .demo = "longest.finetune",
    .tasks =
        (const lathe_task *const[]){&lathe_longest_select_task, &lathe_longest_refine_task,
                                    &lathe_longest_finetune_task, &lathe_longest_judge_task, NULL},
};
