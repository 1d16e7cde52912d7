#include "run/model_artifact.h"

#include "run/engine.h"

const char *lathe_model_artifact(lathe_run *run) {
    run->out_is_model = true;
    return lathe_artifact(run, "model", "model");
}

static bool is_record(const char *name) {
    return lathe_starts_with(name, "lathe-") && lathe_ends_with(name, ".json");
}

/* What a loader would take for a part of the model, were it left beside it. */
static bool is_loaded(const char *name) {
    if (lathe_starts_with(name, "model"))
        return lathe_ends_with(name, ".safetensors") ||
               lathe_ends_with(name, ".safetensors.index.json");
    return lathe_listed("config.json,generation_config.json,tokenizer.json,tokenizer_config.json,"
                        "tokenizer.model,vocab.json,merges.txt,added_tokens.json,"
                        "special_tokens_map.json,chat_template.jinja",
                        name);
}

static bool is_file(const char *folder, const char *name) {
    lathe_place place = lathe_in(folder, "%s", name);
    return lathe_path_exists(place.text) && !lathe_is_folder(place.text);
}

static bool in_hub_cache(const char *path) {
    char *real = realpath(path, NULL);
    const char *model = strstr(real ? real : path, "/models--");
    bool inside = model && strstr(model, "/snapshots/");
    free(real);
    return inside;
}

static bool refuse_loss(const char *folder, const char *name, lathe_error *error) {
    return lathe_refuse(error,
                        "out: %s holds %s, which the new model would replace; name a new folder, "
                        "or move that away",
                        folder, name);
}

bool lathe_model_out_check(const char *out, const char *like, const char *record,
                           lathe_error *error) {
    if (lathe_same_file(out, like))
        return lathe_refuse(error, "out: would overwrite the input 'model'");
    if (in_hub_cache(out))
        return lathe_refuse(error, "out: lies in the Hugging Face cache, whose models must stay as "
                                   "the hub has them; name a new folder");
    bool ours = record && is_file(out, record), ok = true;
    lathe_strings there = lathe_folder_list(out, false);
    char *shown = lathe_path_short(out);
    for (size_t i = 0; ok && i < there.count; i++) {
        const char *name = there.items[i];
        bool lost = is_loaded(name) || is_file(like, name);
        if (lathe_same(name, "adapter_config.json")) /* a loader would apply it to the new model */
            ok = lathe_refuse(error, "out: %s holds an adapter; name a new folder", shown);
        else if (lost && !(ours && is_file(out, name)))
            ok = refuse_loss(shown, name, error);
    }
    free(shown);
    lathe_strings_free(&there);
    return ok;
}

static bool remove_earlier(const char *out, const lathe_json *inputs, lathe_error *error) {
    lathe_strings there = lathe_folder_list(out, false);
    bool ok = true;
    LATHE_JSON_EACH (input, inputs) {
        const char *path = lathe_json_get_text(input, "path", ""), *name = lathe_path_name(path);
        if (lathe_same_file(out, path) ||
            (is_loaded(name) && lathe_same_file(lathe_in(out, "%s", name).text, path)))
            ok = lathe_refuse(error, "out: would overwrite the input '%s'", input->key);
    }
    if (ok && is_file(out, "config.json"))
        ok = lathe_remove(lathe_in(out, "config.json").text, error);
    for (size_t i = 0; ok && i < there.count; i++)
        if (is_loaded(there.items[i]) && is_file(out, there.items[i]))
            ok = lathe_remove(lathe_in(out, "%s", there.items[i]).text, error);
    lathe_strings_free(&there);
    return ok;
}

/* The record comes first, so that a copy that is cut short can be replaced. config.json goes first
 * and comes last, so that such a copy does not load. */
static int turn_of(const char *name) {
    return is_record(name) ? 0 : lathe_same(name, "config.json") ? 2 : 1;
}

bool lathe_model_out_copy(const char *model, const char *out, const lathe_json *inputs,
                          lathe_error *error) {
    lathe_strings names = lathe_folder_list(model, false);
    const char *record = NULL;
    for (size_t i = 0; i < names.count; i++)
        if (is_record(names.items[i]) && is_file(out, names.items[i]))
            record = names.items[i];
    bool ok =
        lathe_model_out_check(out, model, record, error) && remove_earlier(out, inputs, error);
    for (int turn = 0; turn < 3; turn++)
        for (size_t i = 0; ok && i < names.count; i++)
            if (turn_of(names.items[i]) == turn)
                ok = lathe_artifact_copy(lathe_in(model, "%s", names.items[i]).text,
                                         lathe_in(out, "%s", names.items[i]).text, inputs, error);
    lathe_strings_free(&names);
    return ok;
}
