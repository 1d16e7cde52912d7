/* `lathe lesson`: listing, taking, playing, preparing and drafting lessons. */
#include "cli/commands.h"
#include "cli/print.h"
#include "run/store.h"
#include "script/script.h"

static void list_lessons(lathe_arguments *arguments) {
    LATHE_JSON_EACH (option, arguments->options)
        if (!lathe_listed("json,runs", option->key))
            lathe_refuse(&arguments->error, "name a lesson for --%s; `lathe lesson` lists them",
                         option->key);
    if (arguments->pairs.count)
        lathe_refuse(&arguments->error,
                     "name a lesson for these settings; `lathe lesson` lists them");
    if (arguments->error.code)
        return;
    lathe_json *lessons = lathe_script_lessons();
    if (lathe_has_option(arguments, "json")) {
        lathe_print_json(lessons);
        return;
    }
    lathe_listing rows = {0};
    LATHE_JSON_EACH (lesson, lessons)
        lathe_listing_add(&rows, lathe_json_get_text(lesson, "name", ""),
                          lathe_json_get_text(lesson, "title", ""), NULL);
    lathe_listing_print(&rows, "");
    lathe_json_free(lessons);
}

static void draft(lathe_arguments *arguments) {
    lathe_error *error = &arguments->error;
    if (arguments->words.count || arguments->pairs.count) {
        lathe_refuse(error, "usage: lathe lesson --draft RUN [--out FILE.lua]");
        return;
    }
    char *dir = lathe_run_select(arguments->runs, lathe_option_text(arguments, "draft"), error);
    lathe_cli_load_task_of(dir);
    char *path =
        dir ? lathe_script_draft_lesson(dir, lathe_option_text(arguments, "out"), error) : NULL;
    if (path)
        lathe_print(stdout, "%s", path);
    free(path);
    free(dir);
}

static bool check_source(const char *source, lathe_error *error) {
    if (lathe_script_has_lesson(source) || strpbrk(source, "./"))
        return true;
    char *file = lathe_format("%s.lua", source);
    if (lathe_path_exists(file))
        lathe_refuse(error, "no lesson '%s' is built in; for your own file, give %s", source, file);
    free(file);
    lathe_strings names = {0};
    lathe_json *lessons = lathe_script_lessons();
    LATHE_JSON_EACH (lesson, lessons)
        lathe_strings_add(&names, lathe_json_get_text(lesson, "name", ""));
    lathe_refuse_unknown(error, "lesson", source, &names);
    lathe_json_free(lessons);
    lathe_strings_free(&names);
    return false;
}

static lathe_json *make_request(lathe_arguments *arguments) {
    bool play = lathe_has_option(arguments, "play"),
         prepare = lathe_has_option(arguments, "prepare");
    int64_t step = 1;
    lathe_option_int(arguments, "step", 1, INT64_MAX, &step);
    if (play && prepare)
        lathe_refuse(&arguments->error, "give --play or --prepare, not both");
    if (!play && lathe_has_option(arguments, "out"))
        lathe_refuse(&arguments->error, "--out goes with --play or --draft");
    if (lathe_has_option(arguments, "json"))
        lathe_refuse(&arguments->error, "--json lists the lessons, and takes no name");
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "source", arguments->words.items[0]);
    lathe_json_set_text(request, "mode", play ? "play" : prepare ? "prepare" : NULL);
    lathe_json_set_text(request, "out", lathe_option_text(arguments, "out"));
    lathe_json_set_number(request, "step", (double)step);
    lathe_json_set(request, "given", lathe_arguments_settings(arguments));
    return request;
}

static int take(lathe_arguments *arguments) {
    lathe_error *error = &arguments->error;
    lathe_json *request = make_request(arguments);
    const char *out = lathe_option_text(arguments, "out");
    int status = 2;
    lathe_cli_load_init();
    if (!error->code && check_source(arguments->words.items[0], error) &&
        lathe_workbench_check_lesson(request, error) && (!out || lathe_folder_make(out, error)))
        status = lathe_cli_open_workbench(
            arguments,
            (lathe_workbench_options){.lesson = request,
                                      .presenting = lathe_has_option(arguments, "present"),
                                      .unseen = lathe_json_get(request, "mode") ? error : NULL});
    lathe_json_free(request);
    return status;
}

int lathe_cli_lesson(lathe_arguments *arguments) {
    if (lathe_has_option(arguments, "draft"))
        draft(arguments);
    else if (!arguments->words.count)
        list_lessons(arguments);
    else
        return take(arguments);
    return 0;
}
