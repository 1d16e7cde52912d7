/* What the tasks make of the keys that they share. */
#include "methods/longest/tasks.h"

#include "run/download.h"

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

lathe_json *lathe_longest_pass_on(const lathe_config *config, const lathe_json *artifacts,
                                  const char *artifact) {
    static const char *const keys[] = {"prompt_field", "response_field"};
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "data", lathe_json_get_text(artifacts, artifact, NULL));
    for (size_t i = 0; i < LATHE_COUNT(keys); i++)
        lathe_json_set_text(settings, keys[i], lathe_config_text(config, keys[i]));
    return settings;
}
