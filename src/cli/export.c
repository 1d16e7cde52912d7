/* `lathe export`: a run's views as files. */
#include "cli/commands.h"
#include "cli/view_files.h"
#include "run/record.h"

typedef struct {
    lathe_record *record;
    lathe_view_request request;
} run_views;

static lathe_view *make_view(void *context, const char *name, lathe_error *error) {
    const run_views *run = context;
    return lathe_record_view(run->record, name, &run->request, error);
}

int lathe_cli_export(lathe_arguments *arguments) {
    lathe_json *view_keys = lathe_arguments_settings(arguments);
    char *dir = view_keys ? lathe_cli_select(arguments, 0) : NULL;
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
