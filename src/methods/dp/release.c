/* dp.release: the three files of a model that may be published, and nothing else. They are written
 * afresh from what was parsed, so whatever else the model's file holds stays behind. */
#include "methods/dp/classifier.h"
#include "methods/dp/tasks.h"

static const lathe_param params[] = {
    {"model", LATHE_INPUT, NULL, "a dp.train run (id, name or folder), or its model file",
     LATHE_ESSENTIAL | LATHE_OR_RUN, .automatic = "a generated one"},
    {"out", LATHE_OUTPUT, NULL, "a new or empty folder for the release", .flags = LATHE_ESSENTIAL},
    {0},
};

static const lathe_view_spec views[] = {
    {"statement", "privacy statement", .overview = true},
    {0},
};

static bool is_releasable(const lathe_dp_classifier *classifier, lathe_error *error) {
    char *obstacle = lathe_dp_release_obstacle(&classifier->encoding, &classifier->promise);
    bool ok = !obstacle || lathe_refuse(error, "model: not for release: %s", obstacle);
    free(obstacle);
    return ok;
}

/* Whatever lay there would be shipped with the release, or overwritten by it. */
static bool is_free(const char *out, lathe_error *error) {
    lathe_strings names = lathe_folder_list(out, true);
    bool taken = names.count || (lathe_path_exists(out) && !lathe_is_folder(out));
    lathe_strings_free(&names);
    return !taken ||
           lathe_refuse(error, "out: %s is in use; a release needs a new or empty folder", out);
}

/* Fills a folder beside `out` and renames it, so that `out` is whole or not there. */
static void deliver(lathe_run *run, const char *out) {
    static const char *const files[] = {"model.safetensors", "encoding.json", "statement.md"};
    lathe_error *error = lathe_run_error(run);
    char *real = realpath(out, NULL), *parent = lathe_path_parent(real ? real : out);
    char *draft = lathe_format("%s/.release-%s", parent, lathe_run_id(run));
    bool ok = lathe_folder_make(draft, error);
    for (size_t i = 0; ok && i < LATHE_COUNT(files); i++) {
        char *from = lathe_format("%s/artifacts/%s", lathe_run_dir(run), files[i]);
        char *to = lathe_path_join(draft, files[i]);
        ok = lathe_file_copy(from, to, -1, error);
        free(to);
        free(from);
    }
    if (ok && rename(draft, real ? real : out) != 0)
        ok = lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", out);
    if (!ok) {
        lathe_error_at(error, "out");
        lathe_remove(draft, NULL);
    }
    free(draft);
    free(parent);
    free(real);
}

static void write_release(lathe_run *run, const lathe_dp_classifier *classifier, const char *out) {
    const lathe_dp_promise *promise = &classifier->promise;
    lathe_dp_classifier_save(run, &classifier->model, &classifier->encoding, promise);
    lathe_dp_show_statement(run, promise->statement);
    if (out && lathe_ok(lathe_run_context(run)))
        deliver(run, out);
    if (promise->classes_from_rows)
        lathe_warn(run, "the names of the classes were read from the rows and are taken as public; "
                        "check them in encoding.json, or list them in a schema");
    lathe_result(run, "epsilon", promise->epsilon);
    lathe_result(run, "delta", promise->delta);
    lathe_result(run, "weights", (double)classifier->model.count);
    lathe_result_bool(run, "generated", promise->generated);
}

static void release(lathe_run *run) {
    const char *model = lathe_config_text(lathe_run_config(run), "model");
    const char *out = lathe_config_text(lathe_run_config(run), "out");
    lathe_error *error = lathe_run_error(run);
    lathe_dp_classifier classifier = {0};
    lathe_dataset points = {0};
    bool ready = model ? lathe_dp_classifier_load(&classifier, model, lathe_run_context(run)) &&
                             is_releasable(&classifier, error)
                       : lathe_dp_classifier_generate(&classifier, run, &points);
    if (ready && (!out || is_free(out, error)))
        write_release(run, &classifier, out);
    lathe_dataset_free(&points);
    lathe_dp_classifier_free(&classifier);
}

const lathe_task lathe_dp_release_task = {
    .name = "dp.release",
    .summary = "write the weights, encoding and statement of a model that is fit to publish",
    .params = (const lathe_param *const[]){params, NULL},
    .views = views,
    .headline = "epsilon",
    .round_up = "epsilon,delta",
    .run = release,
    .handoffs =
        (const lathe_handoff[]){{"dp.predict", "label new rows", lathe_dp_model_settings}, {0}},
};
