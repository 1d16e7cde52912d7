/* The commands that look after stored runs: runs, show, label, rm, restore and gc. */
#include "base/clock.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "run/store.h"

#include <inttypes.h>

static char *headline_of(const lathe_record *record) {
    const lathe_json *value = lathe_record_headline(record);
    if (record->damage || record->message || !value)
        return lathe_copy(record->damage ? record->damage : record->message ? record->message : "");
    char *shown = lathe_task_format(record->task, record->headline, value, 4);
    char *headline = lathe_format("%s %s", record->headline, shown);
    free(shown);
    return headline;
}

static void add_run_row(lathe_listing *rows, const lathe_record *record) {
    lathe_strings *row =
        lathe_listing_add(rows, record->id, record->name ? record->name : "", record->task_name,
                          record->damage ? "damaged" : lathe_status_name(record->status), NULL);
    lathe_strings_take(row, record->progress.step ? lathe_progress_text(&record->progress)
                                                  : lathe_copy(""));
    lathe_strings_add(
        row, record->damage ? "" : lathe_format_duration(lathe_wall_time() - record->created).text);
    lathe_strings_take(row, !record->parent ? lathe_copy("")
                            : record->is_replay
                                ? lathe_format("%s replayed", record->parent)
                                : lathe_format("%s@%" PRId64, record->parent, record->forked_at));
    lathe_strings_take(row, headline_of(record));
}

int lathe_cli_runs(lathe_arguments *arguments) {
    lathe_run_list list = {0};
    lathe_run_list_refresh(&list, arguments->runs);
    if (lathe_has_option(arguments, "json")) {
        lathe_json *reports = lathe_json_array();
        for (size_t i = 0; i < list.count; i++)
            lathe_json_push(reports, lathe_record_report(list.records[i]));
        lathe_print_json(reports);
    } else if (list.count) {
        lathe_listing rows = {0};
        lathe_listing_add(&rows, "run", "name", "task", "status", "step", "age", "from", "headline",
                          NULL);
        for (size_t i = 0; i < list.count; i++)
            add_run_row(&rows, list.records[i]);
        lathe_listing_print(&rows, "");
    } else {
        lathe_print(stdout, "There are no runs in %s. `lathe list` shows what can be run.",
                    arguments->runs);
    }
    lathe_run_list_free(&list);
    return 0;
}

int lathe_cli_show(lathe_arguments *arguments) {
    char *dir = lathe_cli_select(arguments, 0);
    if (!lathe_has_option(arguments, "json")) /* which lists no views */
        lathe_cli_load_task_of(dir);
    if (dir)
        lathe_print_run(arguments, dir, true);
    free(dir);
    return 0;
}

int lathe_cli_label(lathe_arguments *arguments) {
    lathe_json *labels = lathe_arguments_labels(arguments),
               *settings = lathe_arguments_settings(arguments);
    lathe_strings known = lathe_split("name,tags,note", ',');
    LATHE_JSON_EACH (setting, settings)
        if (lathe_strings_find(&known, setting->key) < 0)
            lathe_refuse_unknown(&arguments->error, "label", setting->key, &known);
    lathe_json_merge(labels, settings);
    if (!labels->count)
        lathe_refuse(&arguments->error, "give --name, --tag or --note; an empty value removes one");
    char *dir = arguments->error.code ? NULL : lathe_cli_select(arguments, 0);
    if (dir && lathe_label_run(dir, labels, &arguments->error) &&
        lathe_has_option(arguments, "json"))
        lathe_print_run(arguments, dir, false);
    free(dir);
    lathe_strings_free(&known);
    lathe_json_free(labels);
    lathe_json_free(settings);
    return 0;
}

int lathe_cli_rm(lathe_arguments *arguments) {
    /* All are selected first, so that a misspelt word removes nothing. */
    lathe_strings dirs = {0};
    for (size_t i = 0; i < arguments->words.count; i++) {
        char *dir = lathe_cli_select(arguments, i);
        if (dir && lathe_strings_find(&dirs, dir) < 0)
            lathe_strings_add(&dirs, dir);
        free(dir);
    }
    bool json = lathe_has_option(arguments, "json");
    lathe_json *outcome = lathe_json_object(),
               *removed = lathe_json_set(outcome, "removed", lathe_json_array());
    for (size_t i = 0; i < dirs.count && !arguments->error.code &&
                       lathe_run_trash(dirs.items[i], &arguments->error);
         i++) {
        const char *id =
            lathe_json_push(removed, lathe_json_string(lathe_path_name(dirs.items[i])))->text;
        if (!json)
            lathe_print(
                stdout,
                "moved %s to the trash; `lathe restore %s` undoes that, and `lathe gc` deletes it",
                id, id);
    }
    if (json)
        lathe_print_json(outcome);
    else
        lathe_json_free(outcome);
    lathe_strings_free(&dirs);
    return 0;
}

int lathe_cli_restore(lathe_arguments *arguments) {
    if (lathe_run_untrash(arguments->runs, arguments->words.items[0], &arguments->error))
        lathe_print(stdout, "restored %s", arguments->words.items[0]);
    return 0;
}

int lathe_cli_gc(lathe_arguments *arguments) {
    bool dry = lathe_has_option(arguments, "dry-run");
    lathe_collected collected;
    if (!lathe_runs_collect(arguments->runs, dry, &collected, &arguments->error))
        return 1;
    if (!lathe_has_option(arguments, "json")) {
        lathe_print(stdout, "%s %s: runs in the trash %zu, leftover files %zu",
                    dry ? "would free" : "freed", lathe_format_bytes(collected.bytes).text,
                    collected.runs, collected.files);
        return 0;
    }
    lathe_json *outcome = lathe_json_object();
    lathe_json_set_number(outcome, "runs", (double)collected.runs);
    lathe_json_set_number(outcome, "files", (double)collected.files);
    lathe_json_set_number(outcome, "bytes", collected.bytes);
    lathe_print_json(outcome);
    return 0;
}
