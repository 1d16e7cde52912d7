/* The files that a run leaves for its user. */
#include "run/engine.h"

#include "run/out_folder.h"

const char *lathe_artifact(lathe_run *run, const char *name, const char *file) {
    if (!lathe_is_inner_path(file)) {
        lathe_fail(lathe_run_error(run), LATHE_FAILED, "'%s' cannot be an artefact's file name",
                   file);
        file = "unnamed";
    }
    char *relative = lathe_path_join("artifacts", file),
         *path = lathe_path_join(run->dir, relative);
    char *folder = lathe_path_parent(path);
    lathe_folder_make(folder, lathe_run_error(run));
    lathe_part_set(run, "artifacts", name, lathe_json_string(relative));
    lathe_strings_take(&run->artifact_paths, path);
    free(folder);
    free(relative);
    return path;
}

void lathe_artifact_text(lathe_run *run, const char *name, const char *file, const char *text) {
    if (!run->context.error.code)
        lathe_file_write(lathe_artifact(run, name, file), text, strlen(text), LATHE_WRITE_DURABLE,
                         lathe_run_error(run));
}

void lathe_artifact_view(lathe_run *run, const char *name, const char *file, const char *view) {
    lathe_artifact(run, name, file);
    lathe_json_set_text(run->view_artifacts, name, view);
}

static bool save_view(const lathe_view *view, const char *path, lathe_write_mode mode,
                      lathe_error *error) {
    if (lathe_ends_with(path, ".csv"))
        return lathe_view_save_csv(view, path, error);
    if (lathe_ends_with(path, ".png"))
        return !lathe_engine_services.save_png || lathe_engine_services.save_png(view, path, error);
    const char *text = view->text ? view->text : "";
    return lathe_file_write(path, text, strlen(text), mode, error);
}

static void draw_views(lathe_run *run, const lathe_json *files) {
    /* A stored view or a chart is read back as any screen would read it. */
    lathe_record *record = NULL;
    lathe_json *report = lathe_run_report(run);
    LATHE_JSON_EACH (wanted, run->view_artifacts) {
        const lathe_view_spec *spec = lathe_task_view(run->task, wanted->text);
        lathe_error error = {0};
        lathe_view *view = NULL;
        if (spec && spec->compute) {
            lathe_inspection request = {spec->name, run->config, lathe_json_get(report, "results"),
                                        run->dir, .cancel = &run->cancel};
            view = spec->compute(&request, &error);
        } else if (record || lathe_keeper_publish(run, lathe_run_error(run))) {
            record = record ? record : lathe_record_open(run->dir, LATHE_READ_LOGS);
            view = lathe_record_view(record, wanted->text, NULL, &error);
        }
        if (view)
            save_view(view,
                      lathe_in(run->dir, "%s", lathe_json_get_text(files, wanted->key, "")).text,
                      lathe_run_write_mode(run), lathe_run_error(run));
        else if (!lathe_stopping(run)) /* a stopped run may not have got that far */
            lathe_fail(lathe_run_error(run), LATHE_FAILED, "artefact '%s': %s", wanted->key,
                       error.message);
        lathe_view_free(view);
    }
    lathe_json_free(report);
    lathe_record_free(record);
}

bool lathe_artifact_copy(const char *from, const char *to, const lathe_json *inputs,
                         lathe_error *error) {
    LATHE_JSON_EACH (input, inputs)
        if (lathe_same_file(to, lathe_json_get_text(input, "path", "")))
            return lathe_refuse(error, "out: %s would overwrite the input '%s'", to, input->key);
    if (!lathe_is_folder(from)) {
        char *folder = lathe_path_parent(to);
        bool ok = lathe_folder_make(folder, error) && lathe_file_copy(from, to, -1, error);
        free(folder);
        return ok;
    }
    lathe_strings names = lathe_folder_list(from, false);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = lathe_artifact_copy(lathe_in(from, "%s", names.items[i]).text,
                                 lathe_in(to, "%s", names.items[i]).text, inputs, error);
    lathe_strings_free(&names);
    return ok;
}

void lathe_artifacts_finish(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_json *files = lathe_json_copy(lathe_part(run, "artifacts"));
    lathe_json *inputs = lathe_json_copy(lathe_json_get(run->document, "inputs"));
    pthread_mutex_unlock(&run->mutex);
    if (!run->context.error.code && run->view_artifacts->count)
        draw_views(run, files);
    LATHE_JSON_EACH (file, files)
        if (!lathe_path_exists(lathe_in(run->dir, "%s", lathe_json_to_text(file, "?")).text))
            lathe_part_set(run, "artifacts", file->key, NULL);
    const char *out = lathe_config_text(run->config, "out");
    lathe_place folder = lathe_in(run->dir, "artifacts");
    if (out && !run->context.error.code && lathe_is_folder(folder.text))
        lathe_out_deliver(run, folder.text, run->out_is_model, inputs);
    lathe_json_free(files);
    lathe_json_free(inputs);
}
