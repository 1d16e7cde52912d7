/* A model's name, the files that it needs, and their place in the cache. */
#include "io/hub_cache.h"

#include "io/model_folder.h"
#include "io/url.h"

#include <strings.h>
#include <unistd.h>

static const char CONFIG[] = "config.json", TOKENIZER[] = "tokenizer.json";
static const char WEIGHTS[] = LATHE_MODEL_WEIGHTS, INDEX[] = LATHE_MODEL_INDEX;
static const char *const SIDE_FILES[] = {
    "generation_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "vocab.json",
    "merges.txt",
    "vocab.txt",
    "tokenizer.model",
};

/* One to `most` words with slashes between, none of which can lead out of a folder. */
static bool is_plain_path(const char *text, size_t length, int most) {
    const char *end = text + length;
    for (; most > 0 && length < 200 && *text != '.' && *text != '-'; most--) {
        size_t word =
            strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
        text += word;
        if (!word || text == end || *text++ != '/')
            return word && text == end && end[-1] != '/';
    }
    return false;
}

static bool has_form_of_name(const char *model) {
    size_t length = strcspn(model, "@");
    const char *revision = model[length] ? model + length + 1 : "main";
    return is_plain_path(model, length, 2) && !memmem(model, length, "--", 2) &&
           is_plain_path(revision, strlen(revision), 4);
}

/* Whether a folder here has nearly the name `model`, or nearly its first word and then the rest. */
static bool is_near_a_folder(const char *model) {
    char *first = lathe_copy_bytes(model, strcspn(model, "/"));
    lathe_strings here = lathe_folder_list(".", false);
    const char *near = lathe_nearest(first, &here);
    /* pruned-gpt2 or gpt2-ft beside the name gpt2 is no slip of the finger */
    bool slip = near && labs((long)strlen(near) - (long)strlen(first)) <= 1;
    char *meant = slip ? lathe_format("%s%s", near, model + strlen(first)) : NULL;
    bool found = lathe_is_folder(first) || (meant && lathe_model_has_file(meant, CONFIG));
    free(meant);
    lathe_strings_free(&here);
    free(first);
    return found;
}

bool lathe_hub_is_name(const char *model) {
    if (!has_form_of_name(model) || lathe_path_exists(model))
        return false;
    const char *ending = strrchr(model, '.');
    return strchr(model, '@') ||
           (!(ending && lathe_listed(".json,.safetensors,.bin,.gguf,.pt,.txt,.npz", ending)) &&
            !is_near_a_folder(model));
}

/* $VARIABLE, else `name` in the folder of Hugging Face's own clients. */
static char *home_path(const char *variable, const char *name) {
    const char *given = lathe_http_setting(variable), *home = lathe_http_setting("HF_HOME");
    const char *caches = lathe_http_setting("XDG_CACHE_HOME");
    char *path = given  ? lathe_copy(given)
                 : home ? lathe_path_join(home, name)
                        : lathe_format("%s/huggingface/%s", caches ? caches : "~/.cache", name);
    char *absolute = lathe_path_absolute(path);
    free(path);
    return absolute;
}

static bool is_switched_on(const char *variable) {
    const char *value = lathe_http_setting(variable);
    return value && (lathe_same(value, "1") || !strcasecmp(value, "true") ||
                     !strcasecmp(value, "yes") || !strcasecmp(value, "on"));
}

static void locate(lathe_hub *hub, const char *model) {
    size_t length = strcspn(model, "@");
    hub->name = lathe_copy_bytes(model, length);
    hub->revision = lathe_copy(model[length] ? model + length + 1 : "main");
    lathe_strings words = lathe_split(hub->name, '/');
    char *flat = lathe_strings_join(&words, "--");
    char *cache = home_path(
        lathe_http_setting("HF_HUB_CACHE") ? "HF_HUB_CACHE" : "HUGGINGFACE_HUB_CACHE", "hub");
    hub->folder = lathe_format("%s/models--%s", cache, flat);
    hub->locks = lathe_format("%s/.locks/models--%s", cache, flat);
    free(cache);
    free(flat);
    lathe_strings_free(&words);
}

static bool connect_to_hub(lathe_hub *hub, lathe_error *error) {
    if (is_switched_on("HF_HUB_OFFLINE") || is_switched_on("TRANSFORMERS_OFFLINE"))
        return lathe_refuse(error, "no such folder, the cache has no whole copy of such a model, "
                                   "and HF_HUB_OFFLINE forbids fetching one");
    const char *endpoint = lathe_http_setting("HF_ENDPOINT");
    hub->endpoint = lathe_copy(endpoint ? endpoint : "https://huggingface.co");
    while (lathe_ends_with(hub->endpoint, "/"))
        hub->endpoint[strlen(hub->endpoint) - 1] = '\0';
    if (!lathe_url_parse(hub->endpoint, &(lathe_url){0}, error))
        return lathe_error_at(error, "HF_ENDPOINT");
    hub->token = lathe_http_token(getenv("HF_TOKEN"), "HF_TOKEN", error);
    if (!hub->token && !is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
        char *path = home_path("HF_TOKEN_PATH", "token"), *text = lathe_file_read(path, NULL, NULL);
        hub->token = lathe_http_token(text, path, error);
        free(text);
        free(path);
    }
    return !error->code && (hub->http = lathe_http_open(error));
}

/* The files that an index names. */
static lathe_strings read_shards(const char *path, lathe_error *error) {
    lathe_strings shards = {0};
    lathe_json *index = lathe_json_load(path, error);
    LATHE_JSON_EACH (entry, lathe_json_get(index, "weight_map")) {
        const char *name = lathe_json_to_text(entry, "");
        if (!is_plain_path(name, strlen(name), 1) || !lathe_ends_with(name, ".safetensors"))
            lathe_refuse(error, "%s names '%.200s', which is not a safetensors file beside it",
                         INDEX, name);
        else if (lathe_strings_find(&shards, name) < 0)
            lathe_strings_add(&shards, name);
    }
    if (!shards.count)
        lathe_refuse(error, "%s names no shard", INDEX);
    lathe_json_free(index);
    return shards;
}

static bool is_whole(const char *snapshot, lathe_hub_part part) {
    if (part == LATHE_HUB_TOKENIZER)
        return lathe_model_has_file(snapshot, TOKENIZER);
    if (!lathe_model_has_file(snapshot, CONFIG) || lathe_model_has_file(snapshot, WEIGHTS))
        return lathe_model_has_file(snapshot, CONFIG);
    lathe_error error = {0};
    char *index = lathe_path_join(snapshot, INDEX);
    lathe_strings shards = read_shards(index, &error);
    bool whole = !error.code;
    for (size_t i = 0; i < shards.count; i++)
        whole = whole && lathe_model_has_file(snapshot, shards.items[i]);
    lathe_strings_free(&shards);
    free(index);
    return whole;
}

static char *cached_snapshot(const lathe_hub *hub) {
    char *ref = lathe_format("%s/refs/%s", hub->folder, hub->revision);
    char *text = lathe_file_read(ref, NULL, NULL);
    const char *commit = text ? lathe_trim(text) : hub->revision;
    char *snapshot = lathe_format("%s/snapshots/%s", hub->folder, commit);
    if (!lathe_hub_is_commit(commit) || !is_whole(snapshot, hub->request->part))
        lathe_replace(&snapshot, NULL);
    free(text);
    free(ref);
    return snapshot;
}

static char *path_in(const lathe_hub *hub, const char *section, const char *name) {
    return lathe_format("%s/%s/%s/%s", hub->folder, section, hub->commit, name);
}

static bool is_in(const lathe_hub *hub, const char *section, const char *name) {
    char *path = path_in(hub, section, name);
    bool found = *hub->commit && lathe_file_size(path) >= 0;
    free(path);
    return found;
}

static bool make_parent(const char *path, lathe_error *error) {
    char *parent = lathe_path_parent(path);
    bool ok = lathe_folder_make(parent, error);
    free(parent);
    return ok;
}

typedef struct {
    lathe_hub_file *files; /* those that the snapshot lacks */
    size_t count;
} wish_list;

/* Whether the model has this file. It joins the list unless the snapshot has it. */
static bool want(lathe_hub *hub, wish_list *list, const char *name, lathe_error *error) {
    if (error->code || is_in(hub, "snapshots", name) || is_in(hub, ".no_exist", name))
        return !error->code && is_in(hub, "snapshots", name);
    lathe_hub_file file = {.name = lathe_copy(name)};
    bool certain, found = lathe_hub_describe(hub, &file, &certain, error);
    if (found && !is_in(hub, "snapshots", name)) {
        *LATHE_PUSH(list->files, list->count) = file;
        return true;
    }
    char *marker = path_in(hub, ".no_exist", name);
    if (certain && *hub->commit && make_parent(marker, NULL))
        lathe_file_write(marker, "", 0, LATHE_WRITE_QUICK, NULL);
    free(marker);
    free(file.name);
    return found;
}

static bool want_weights(lathe_hub *hub, wish_list *list, lathe_error *error) {
    if (want(hub, list, WEIGHTS, error))
        return true;
    size_t at = list->count;
    if (!want(hub, list, INDEX, error))
        return lathe_refuse(error, "the model has no %s, and weights are read in no other format",
                            WEIGHTS);
    bool is_new = list->count > at;
    if (is_new && !lathe_hub_download(hub, &list->files[at], error))
        return false;
    char *index =
        is_new ? lathe_hub_blob_path(hub, &list->files[at]) : path_in(hub, "snapshots", INDEX);
    lathe_strings shards = read_shards(index, error);
    for (size_t i = 0; i < shards.count; i++)
        if (!want(hub, list, shards.items[i], error))
            lathe_refuse(error, "the hub lacks the shard %s", shards.items[i]);
    lathe_strings_free(&shards);
    free(index);
    return !error->code;
}

static bool make_list(lathe_hub *hub, wish_list *list, lathe_error *error) {
    bool has_config = want(hub, list, CONFIG, error);
    bool has_tokenizer = want(hub, list, TOKENIZER, error);
    bool whole = hub->request->part == LATHE_HUB_MODEL;
    if (!has_config && !has_tokenizer)
        return lathe_refuse(error, "no such folder, and %s has no such model with a %s",
                            hub->endpoint, CONFIG);
    if (!(whole ? has_config : has_tokenizer))
        return lathe_refuse(error, "the model has no %s", whole ? CONFIG : TOKENIZER);
    bool only_sees = want(hub, list, "preprocessor_config.json", error) && !has_tokenizer;
    for (size_t i = 0; !only_sees && i < LATHE_COUNT(SIDE_FILES); i++)
        want(hub, list, SIDE_FILES[i], error);
    return whole ? want_weights(hub, list, error) : !error->code;
}

static bool link_file(const lathe_hub *hub, const lathe_hub_file *file, lathe_error *error) {
    char *path = path_in(hub, "snapshots", file->name), *blob = lathe_hub_blob_path(hub, file);
    char *target = lathe_format("../../blobs/%s", file->etag);
    if (make_parent(path, error) && lathe_file_size(path) < 0) {
        unlink(path); /* a link whose blob was removed */
        if (symlink(target, path) != 0 && lathe_file_size(path) < 0)
            lathe_file_copy(blob, path, -1, error); /* a file system without links */
    }
    free(target);
    free(blob);
    free(path);
    return !error->code;
}

/* The revision moves last, so the copy that it stood for serves until the new one is whole. A cache
 * that cannot be written to still serves. */
static void move_ref(const lathe_hub *hub) {
    char *ref = lathe_format("%s/refs/%s", hub->folder, hub->revision);
    char *old = lathe_file_read(ref, NULL, NULL);
    if (!lathe_same(hub->revision, hub->commit) && !lathe_same(old, hub->commit) &&
        make_parent(ref, NULL))
        lathe_file_write(ref, hub->commit, strlen(hub->commit), LATHE_WRITE_DURABLE, NULL);
    free(old);
    free(ref);
}

/* Nothing is linked until every blob is there, and the config, which heads the list, comes last. */
static char *fetch_list(lathe_hub *hub, const wish_list *list, lathe_error *error) {
    hub->done = 0;
    for (size_t i = 0; i < list->count; i++)
        hub->total += list->files[i].size;
    for (size_t i = 0; i < list->count; i++)
        if (!lathe_hub_download(hub, &list->files[i], error))
            return NULL;
    for (size_t i = list->count; i-- > 0;)
        if (!link_file(hub, &list->files[i], error))
            return NULL;
    move_ref(hub);
    return lathe_format("%s/snapshots/%s", hub->folder, hub->commit);
}

static char *fall_back(const lathe_hub *hub, const lathe_error *cause) {
    char *snapshot = cause->code == LATHE_CANCELLED ? NULL : cached_snapshot(hub);
    if (snapshot && hub->endpoint && hub->request->warn) {
        char *text = lathe_format("using the cached copy of %s (%s)", hub->name, cause->message);
        hub->request->warn(hub->request->context, text);
        free(text);
    }
    return snapshot;
}

char *lathe_hub_fetch(const char *name, const lathe_hub_request *request, lathe_error *error) {
    if (!has_form_of_name(name)) {
        lathe_refuse(error, "'%s' is not a model's name, such as OWNER/NAME", name);
        return NULL;
    }
    lathe_hub hub = {.request = request ? request : &(lathe_hub_request){0}};
    lathe_error cause = {0};
    wish_list list = {0};
    locate(&hub, name);
    char *snapshot = hub.request->cache_first ? cached_snapshot(&hub) : NULL;
    if (snapshot && !lathe_model_has_file(snapshot, TOKENIZER))
        lathe_replace(&snapshot, NULL);
    if (!snapshot)
        snapshot = connect_to_hub(&hub, &cause) && make_list(&hub, &list, &cause)
                       ? fetch_list(&hub, &list, &cause)
                       : fall_back(&hub, &cause);
    if (!snapshot)
        lathe_fail(error, cause.code, "%s: %s", name, cause.message);
    for (size_t i = 0; i < list.count; i++)
        free(list.files[i].name);
    lathe_http_close(hub.http);
    void *owned[] = {list.files, hub.name,     hub.revision, hub.folder,
                     hub.locks,  hub.endpoint, hub.token};
    for (size_t i = 0; i < LATHE_COUNT(owned); i++)
        free(owned[i]);
    return snapshot;
}

char *lathe_hub_folder(const char *model, const lathe_hub_request *request, lathe_error *error) {
    if (lathe_hub_is_name(model))
        return lathe_hub_fetch(model, request, error);
    char *path = lathe_path_absolute(model);
    if (*model && lathe_is_folder(path))
        return path;
    if (*model && lathe_path_exists(path))
        lathe_refuse(error, "%s is a file; name the model's folder", model);
    else if (has_form_of_name(model))
        lathe_refuse(error, "there is no folder %s (for the hub's model, write %s@main)", model,
                     model);
    else
        lathe_refuse(error, "there is no folder %s", model);
    free(path);
    return NULL;
}
