#include "cli/print.h"

#include "base/escape.h"
#include "base/number.h"

#include <inttypes.h>
#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool lathe_stderr_redraws(void) {
    return isatty(STDERR_FILENO) && !lathe_same(getenv("TERM"), "dumb");
}

void lathe_stderr_size(int *columns, int *rows) {
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    *columns = size.ws_col ? size.ws_col : 80;
    *rows = size.ws_row ? size.ws_row : 24;
}

bool lathe_locale_is_utf8(void) {
    return lathe_same(nl_langinfo(CODESET), "UTF-8");
}

void lathe_print(FILE *stream, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args), *shown = lathe_printable(text);
    va_end(args);
    fprintf(stream, "%s\n", shown);
    free(shown);
    free(text);
}

void lathe_print_error(const lathe_error *error) {
    /* A Lua traceback has lines of its own. */
    bool has_traceback = strstr(error->message, "\nstack traceback:");
    char *copy = lathe_copy(error->message), *rest = copy;
    lathe_print(stderr, "lathe: %s", strsep(&rest, has_traceback ? "\n" : ""));
    while (rest)
        lathe_print(stderr, "  %s", lathe_trim(strsep(&rest, "\n")));
    free(copy);
}

void lathe_print_json(lathe_json *value) {
    char *text = lathe_json_text(value, true);
    puts(text);
    free(text);
    lathe_json_free(value);
}

lathe_strings *lathe_listing_add(lathe_listing *listing, ...) {
    lathe_strings *row = LATHE_PUSH(listing->rows, listing->count);
    va_list cells;
    va_start(cells, listing);
    for (const char *cell; (cell = va_arg(cells, const char *));)
        lathe_strings_add(row, cell);
    va_end(cells);
    return row;
}

void lathe_listing_print(lathe_listing *listing, const char *indent) {
    enum { WIDEST_PADDED = 40 }; /* one long cell does not push a whole column aside */
    int *widths = NULL;
    size_t columns = 0;
    for (lathe_strings *row = listing->rows; row && row < listing->rows + listing->count; row++)
        for (size_t column = 0; column < row->count; column++) {
            char *shown = lathe_printable(row->items[column]);
            free(row->items[column]);
            row->items[column] = shown;
            int *widest = column < columns ? &widths[column] : LATHE_PUSH(widths, columns);
            int width = lathe_text_width(shown);
            if (width > *widest && width <= WIDEST_PADDED)
                *widest = width;
        }
    for (lathe_strings *row = listing->rows; row && row < listing->rows + listing->count; row++) {
        lathe_buffer line = {0};
        lathe_buffer_add(&line, indent);
        for (size_t column = 0; column < row->count && widths; column++) {
            int gap = widths[column] - lathe_text_width(row->items[column]);
            lathe_buffer_format(&line, "%s%*s", row->items[column],
                                gap > 0          ? gap + 2
                                : widths[column] ? 2
                                                 : 0,
                                "");
        }
        while (line.length && line.data[line.length - 1] == ' ')
            lathe_buffer_truncate(&line, line.length - 1);
        puts(lathe_buffer_text(&line));
        lathe_buffer_free(&line);
        lathe_strings_free(row);
    }
    free(widths);
    free(listing->rows);
    *listing = (lathe_listing){0};
}

void lathe_print_table(const lathe_view *table) {
    lathe_listing rows = {0};
    lathe_strings *row = lathe_listing_add(&rows, NULL);
    for (size_t i = 0; i < table->columns.count; i++)
        lathe_strings_add(row, table->columns.items[i]);
    LATHE_JSON_EACH (cells, table->cells) {
        row = lathe_listing_add(&rows, NULL);
        LATHE_JSON_EACH (cell, cells)
            lathe_strings_take(row, lathe_json_plain(cell, 6));
    }
    lathe_listing_print(&rows, "");
}

char *lathe_progress_text(const lathe_progress *progress) {
    return progress->steps > 0
               ? lathe_format("%" PRId64 "/%" PRId64, progress->step, progress->steps)
               : lathe_format("%" PRId64, progress->step);
}

static void print_section(const char *title, lathe_listing *rows) {
    if (!rows->count)
        return;
    printf("\n%s\n", title);
    lathe_listing_print(rows, "  ");
}

static void print_values(const char *title, const lathe_task *task, const lathe_json *values,
                         int digits) {
    lathe_listing rows = {0};
    LATHE_JSON_EACH (value, values)
        lathe_strings_take(lathe_listing_add(&rows, value->key, NULL),
                           lathe_task_format(task, value->key, value, digits));
    print_section(title, &rows);
}

static void print_heading(const lathe_record *record) {
    char *steps = lathe_progress_text(&record->progress);
    lathe_buffer line = {0};
    lathe_buffer_format(&line, "%s  run %s", record->task_name, record->id);
    if (record->name)
        lathe_buffer_format(&line, " (%s)", record->name);
    lathe_buffer_format(&line, "  %s", lathe_status_name(record->status));
    if (record->status != LATHE_DONE && record->progress.step)
        lathe_buffer_format(&line, " at step %s", steps);
    else if (record->status == LATHE_DONE)
        lathe_buffer_format(&line, " in %s", lathe_format_duration(record->progress.seconds).text);
    if (record->parent && record->is_replay)
        lathe_buffer_format(&line, "  replay of %s", record->parent);
    else if (record->parent)
        lathe_buffer_format(&line, "  fork of %s at step %" PRId64, record->parent,
                            record->forked_at);
    lathe_print(stdout, "%s", line.data);
    lathe_buffer_free(&line);
    free(steps);
    if (record->note)
        lathe_print(stdout, "note: %s", record->note);
    char *tags = lathe_json_plain(lathe_json_get(record->labels, "tags"), 0);
    if (*tags)
        lathe_print(stdout, "tags: %s", tags);
    free(tags);
}

static void print_verdict(const lathe_json *report) {
    if (!lathe_json_get(report, "identical"))
        return;
    putchar('\n');
    if (lathe_json_get_bool(report, "identical", false))
        lathe_print(stdout, "identical, bit for bit");
    else
        lathe_print(stdout, "differs first at step %" PRId64 ": %s",
                    lathe_json_get_int(report, "first_difference", 0),
                    lathe_json_get_text(report, "difference", ""));
    LATHE_JSON_EACH (change, lathe_json_get(report, "changed"))
        lathe_print(stdout, "  %s", lathe_json_to_text(change, ""));
}

static void print_history(const lathe_record *record) {
    enum { MOST_EDITS = 20 };
    print_values("settings", NULL, record->config, 0);
    lathe_listing rows = {0};
    size_t edits = 0;
    LATHE_JSON_EACH (entry, record->journal) {
        if (!lathe_listed("edit,command", lathe_json_get_text(entry, "kind", "")) ||
            ++edits > MOST_EDITS)
            continue;
        char *old = lathe_json_plain(lathe_json_get(entry, "old"), 6),
             *new = lathe_json_plain(lathe_json_get(entry, "new"), 6);
        lathe_strings *row = lathe_listing_add(&rows, NULL);
        lathe_strings_take(row, lathe_format("@%" PRId64, lathe_json_get_int(entry, "step", 0)));
        lathe_strings_take(row, lathe_format("%s %s%s-> %s", lathe_json_get_text(entry, "key", ""),
                                             old, *old ? " " : "", new));
        lathe_strings_add(row, lathe_json_get_text(entry, "origin", ""));
        free(old);
        free(new);
    }
    if (edits > MOST_EDITS)
        lathe_strings_take(lathe_listing_add(&rows, "...", NULL),
                           lathe_format("%zu more in journal.jsonl", edits - MOST_EDITS));
    print_section("edits", &rows);
    lathe_json *views = lathe_record_views(record);
    LATHE_JSON_EACH (view, views)
        lathe_listing_add(&rows, lathe_json_get_text(view, "name", ""),
                          lathe_json_get_text(view, "title", ""), NULL);
    lathe_json_free(views);
    print_section("views", &rows);
    size_t count;
    int64_t *steps = lathe_checkpoint_steps(record->dir, &count);
    for (size_t i = 0; i < count; i++)
        printf("%s%" PRId64 "%s", i ? " " : "\ncheckpoints\n  ", steps[i],
               i + 1 < count ? "" : "\n");
    free(steps);
}

static void print_summary(const lathe_record *record, const lathe_json *report, bool whole) {
    print_heading(record);
    if (record->message && whole)
        lathe_print(stdout, "%s", record->message);
    lathe_listing rows = {0};
    LATHE_JSON_EACH (line, lathe_json_get(record->document, "summary"))
        lathe_listing_add(&rows, lathe_json_to_text(line, ""), NULL);
    print_section("answer", &rows);
    print_values("results", record->task, record->results, 6);
    if (record->status != LATHE_DONE)
        print_values("last logged", record->task, record->last, 6);
    if (whole)
        print_history(record);
    LATHE_JSON_EACH (file, lathe_json_get(report, "artifacts"))
        lathe_strings_take(lathe_listing_add(&rows, file->key, NULL), lathe_path_short(file->text));
    const char *out = lathe_json_get_text(record->config, "out", NULL);
    if (out && record->status == LATHE_DONE && lathe_is_folder(out))
        lathe_strings_take(lathe_listing_add(&rows, "copied to", NULL), lathe_path_short(out));
    print_section("files", &rows);
    LATHE_JSON_EACH (warning, record->warnings)
        lathe_listing_add(&rows, lathe_json_to_text(warning, ""), NULL);
    print_section("warnings", &rows);
    print_verdict(report);
    if (record->status == LATHE_STOPPED || record->status == LATHE_CRASHED) {
        putchar('\n');
        lathe_print(stdout, "`lathe resume %s` goes on from here", record->id);
    }
}

void lathe_print_run(const lathe_arguments *arguments, const char *dir, bool whole) {
    bool json = lathe_has_option(arguments, "json");
    lathe_record *record = lathe_record_open(dir, whole && !json ? LATHE_READ_LOGS : 0);
    lathe_json *report = lathe_record_report(record);
    if (json)
        lathe_print_json(lathe_json_copy(report));
    else if (record->damage)
        lathe_print(stdout, "run %s is damaged: %s", record->id, record->damage);
    else
        print_summary(record, report, whole);
    lathe_json_free(report);
    lathe_record_free(record);
}
