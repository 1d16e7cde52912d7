#include "run/download.h"

#include "base/number.h"
#include "run/activity.h"
#include "run/engine.h"

static bool show_progress(void *run, const char *file, int64_t done, int64_t total) {
    char text[sizeof((lathe_progress *)0)->activity];
    if (total > 0)
        snprintf(text, sizeof text, "%s of %s  %s", lathe_format_bytes((double)done).text,
                 lathe_format_bytes((double)total).text, file);
    else
        snprintf(text, sizeof text, "asking the hub for %s", file);
    return lathe_activity(run, text, total > 0 ? (double)done / (double)total : -1);
}

static void warn(void *run, const char *text) {
    lathe_warn(run, "%s", text);
}

/* The name, at the commit that it meant earlier in this run or in its parent. */
static char *pinned_name(lathe_run *run, const char *name) {
    pthread_mutex_lock(&run->mutex);
    const char *commit = lathe_json_get_text(lathe_json_get(run->document, "models"), name, NULL);
    char *pinned =
        commit ? lathe_format("%.*s@%s", (int)strcspn(name, "@"), name, commit) : lathe_copy(name);
    pthread_mutex_unlock(&run->mutex);
    return pinned;
}

char *lathe_model_folder(lathe_run *run, const char *key, lathe_hub_part part) {
    const char *model = lathe_config_text(run->config, key);
    if (!lathe_ok(&run->context))
        return NULL;
    if (!model) {
        lathe_refuse(lathe_run_error(run), "%s: is needed (a folder, or a name on the hub)", key);
        return NULL;
    }
    lathe_hub_request request = {part, show_progress, warn, .context = run};
    lathe_error error = {0};
    bool is_name = *model != '/';
    char *name = pinned_name(run, model);
    char *folder = (is_name ? lathe_hub_fetch : lathe_hub_folder)(name, &request, &error);
    free(name);
    lathe_activity(run, "", -1);
    if (!folder)
        lathe_fail(lathe_run_error(run), error.code, "%s: %s", key, error.message);
    else if (is_name)
        lathe_part_set(run, "models", model, lathe_json_string(lathe_path_name(folder)));
    return folder;
}
