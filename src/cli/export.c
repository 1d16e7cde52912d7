/* `lathe export`: a run's views as files. */
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/view_files.h"
#include "run/tensorboard.h"

typedef struct {
    lathe_record *record;
    lathe_view_request request;
} run_views;

static lathe_view *make_view(void *context, const char *name, lathe_error *error) {
    const run_views *run = context;
    return lathe_record_view(run->record, name, &run->request, error);
}

void lathe_cli_export_events(lathe_arguments *arguments, const lathe_strings *dirs, bool several) {
    LATHE_JSON_EACH (option, arguments->options)
        if (!lathe_listed("tensorboard,out,json,runs", option->key))
            lathe_refuse(&arguments->error, "--tensorboard does not go with --%s", option->key);
    if (arguments->words.count > 1 || arguments->pairs.count)
        lathe_refuse(&arguments->error,
                     "--tensorboard writes all series, and takes no view or key");
    const char *out = lathe_option_text(arguments, "out");
    lathe_strings written = {0};
    for (size_t i = 0; i < dirs->count && !arguments->error.code; i++) {
        lathe_record *record = lathe_record_open(dirs->items[i], LATHE_READ_LOGS);
        char *folder = out && !several ? lathe_copy(out)
                                       : lathe_path_join(out ? out : "tensorboard", record->id);
        if (record->damage)
            lathe_refuse(&arguments->error, "%s", record->damage);
        char *path =
            record->damage ? NULL : lathe_tensorboard_export(record, folder, &arguments->error);
        if (path)
            lathe_strings_take(&written, path);
        free(folder);
        lathe_record_free(record);
    }
    lathe_print_written(arguments, &written);
    lathe_strings_free(&written);
}

static int export_events(lathe_arguments *arguments) {
    char *dir = lathe_cli_select(arguments, 0);
    if (dir)
        lathe_cli_export_events(arguments, &(lathe_strings){&dir, 1}, false);
    free(dir);
    return 0;
}

int lathe_cli_export(lathe_arguments *arguments) {
    if (lathe_has_option(arguments, "tensorboard"))
        return export_events(arguments);
    lathe_json *view_keys = lathe_arguments_settings(arguments);
    char *dir = view_keys ? lathe_cli_select(arguments, 0) : NULL;
    lathe_cli_load_task_of(dir);
    run_views run = {dir ? lathe_record_open(dir, LATHE_READ_LOGS) : NULL,
                     {.x = lathe_option_text(arguments, "x"), .view_keys = view_keys}};
    if (run.record && run.record->damage) {
        lathe_refuse(&arguments->error, "%s", run.record->damage);
    } else if (run.record) {
        lathe_json *views = lathe_record_views(run.record);
        lathe_view_source source = {run.record->id, views, run.record->inputs, make_view, &run};
        lathe_write_view_files(arguments, &source,
                               arguments->words.count > 1 ? arguments->words.items[1] : NULL);
        lathe_json_free(views);
    }
    lathe_record_free(run.record);
    lathe_json_free(view_keys);
    free(dir);
    return 0;
}
