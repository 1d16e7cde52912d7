#include "nn/lm_source.h"

#include "base/assets.h"
#include "base/hash.h"
#include "io/hub.h"
#include "io/model_folder.h"

#include <sys/stat.h>
#include <unistd.h>

static const char assets[] = "assets/tiny-llama/";

static bool is_intact(const char *folder) {
    bool intact = true;
    for (const lathe_asset *asset = lathe_assets; asset->path && intact; asset++) {
        if (!lathe_starts_with(asset->path, assets))
            continue;
        char *path = lathe_path_join(folder, lathe_path_name(asset->path));
        size_t size = 0;
        char *bytes = lathe_file_read(path, &size, NULL);
        intact = bytes && size == asset->size && memcmp(bytes, asset->bytes, size) == 0;
        free(bytes);
        free(path);
    }
    return intact;
}

/* Each file is replaced whole, so runs that start together can all do this. */
static bool unpack(const char *folder, lathe_error *error) {
    if (is_intact(folder))
        return true;
    bool ok = lathe_folder_make(folder, error);
    for (const lathe_asset *asset = lathe_assets; asset->path && ok; asset++) {
        if (!lathe_starts_with(asset->path, assets))
            continue;
        char *path = lathe_path_join(folder, lathe_path_name(asset->path));
        ok = lathe_file_write(path, asset->bytes, asset->size, LATHE_WRITE_QUICK, error);
        free(path);
    }
    return ok;
}

/* For a user whose home cannot be written. NULL unless the folder is this user's alone. */
static char *temporary_cache(void) {
    const char *base = getenv("TMPDIR");
    char *folder =
        lathe_format("%s/lathe-%ld", base && *base == '/' ? base : "/tmp", (long)geteuid());
    struct stat info;
    mkdir(folder, 0700);
    if (lstat(folder, &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid() ||
        info.st_mode & 077)
        lathe_replace(&folder, NULL);
    return folder;
}

/* Takes `cache`. */
static char *unpack_in(char *cache, const lathe_asset *weights, lathe_error *error) {
    char *folder = cache ? lathe_format("%s/tiny-llama-%.8s", cache,
                                        lathe_hash(weights->bytes, weights->size).hex)
                         : NULL;
    free(cache);
    if (folder && !unpack(folder, error))
        lathe_replace(&folder, NULL);
    return folder;
}

/* The built-in model is a folder like any other, in a cache under a name of its version. */
static char *builtin_folder(lathe_error *error) {
    const lathe_asset *weights = lathe_asset_find("assets/tiny-llama/" LATHE_MODEL_WEIGHTS);
    if (!weights) {
        lathe_fail(error, LATHE_FAILED, "this build lacks the built-in model; run make tiny-llama");
        return NULL;
    }
    lathe_error cause = {0};
    char *folder = unpack_in(lathe_path_user("XDG_CACHE_HOME", ".cache"), weights, &cause);
    if (folder || (folder = unpack_in(temporary_cache(), weights, &(lathe_error){0})))
        return folder;
    lathe_fail_from(error, &cause);
    lathe_error_at(error, "the built-in model needs a cache folder, which XDG_CACHE_HOME can name");
    return NULL;
}

typedef struct {
    lathe_context *context;
    const lathe_lm_request *request;
} download;

static bool report(void *given, const char *file, int64_t done, int64_t total) {
    const download *job = given;
    if (job->request->progress)
        job->request->progress(job->request->user, file, done, total);
    return lathe_ok(job->context);
}

bool lathe_lm_source_open(lathe_context *context, lathe_lm_source *source,
                          const lathe_lm_request *request) {
    const char *model = request->model;
    *source =
        (lathe_lm_source){.builtin = !model || !*model || lathe_same(model, LATHE_LM_BUILTIN)};
    if (!lathe_ok(context))
        return false;
    lathe_hub_request hub = {request->no_weights ? LATHE_HUB_TOKENIZER : LATHE_HUB_MODEL, report,
                             .context = &(download){context, request}};
    if (source->builtin)
        source->folder = builtin_folder(&context->error);
    else if (lathe_path_exists(model))
        source->folder = lathe_path_absolute(model);
    else
        source->folder = lathe_hub_folder(model, &hub, &context->error);
    if (source->folder && !request->no_tokenizer)
        source->tokenizer = lathe_tokenizer_load(source->folder, &context->error);
    return lathe_ok(context);
}

void lathe_lm_source_close(lathe_lm_source *source) {
    free(source->folder);
    if (source->tokenizer)
        lathe_tokenizer_free(source->tokenizer);
    *source = (lathe_lm_source){0};
}
