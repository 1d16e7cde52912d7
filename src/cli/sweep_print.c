#include "cli/sweep_print.h"

#include "base/clock.h"
#include "cli/print.h"
#include "plot/cells.h"
#include "run/slurm.h"

#include <math.h>

enum { DIGITS = 4 };

static char *heading_of(const lathe_json *report) {
    const char *name = lathe_json_get_text(report, "name", NULL);
    char *tally = lathe_sweep_tally(lathe_json_get(report, "counts"));
    char *heading = lathe_format("%s%s%s: %s", lathe_json_get_text(report, "sweep", ""),
                                 name ? " " : "", name ? name : "", tally);
    free(tally);
    return heading;
}

static void print_advice(const lathe_sweep *sweep, const lathe_json *report) {
    bool first = true;
    LATHE_JSON_EACH (row, lathe_json_get(report, "leaderboard")) {
        if (!lathe_json_get(row, "error"))
            continue;
        lathe_buffer words = {0};
        LATHE_JSON_EACH (value, lathe_json_get(row, "settings")) {
            char *text = lathe_json_plain(value, 0);
            lathe_buffer_format(&words, " %s=%s", value->key, text);
            free(text);
        }
        fputs(first ? "\n" : "", stdout);
        first = false;
        lathe_print(stdout, "failed%s: %s", lathe_buffer_text(&words),
                    lathe_json_get_text(row, "error", ""));
        lathe_buffer_free(&words);
    }
    LATHE_JSON_EACH (warning, lathe_json_get(report, "warnings"))
        lathe_print(stdout, "warning: %s", warning->text);
    if (lathe_status_is_live(sweep->status))
        lathe_print(stdout, "`lathe show %s --wait` watches it, and `lathe stop` ends it.",
                    sweep->id);
    else if (sweep->status == LATHE_STOPPED || sweep->status == LATHE_CRASHED)
        lathe_print(stdout, "`lathe resume %s` goes on.", sweep->id);
}

void lathe_print_sweep(const lathe_arguments *arguments, const lathe_sweep *sweep,
                       lathe_json *more) {
    lathe_json *report = lathe_sweep_report(sweep);
    lathe_json_merge(report, more);
    lathe_json_free(more);
    if (lathe_has_option(arguments, "json")) {
        lathe_print_json(report);
        return;
    }
    lathe_view *table = lathe_sweep_table(report, DIGITS);
    char *heading = heading_of(report);
    lathe_print(stdout, "%s", heading);
    lathe_print(stdout, "%s", table->title);
    putchar('\n');
    lathe_print_table(table);
    print_advice(sweep, report);
    free(heading);
    lathe_view_free(table);
    lathe_json_free(report);
}

static void print_points(const lathe_sweep *sweep) {
    lathe_listing rows = {0};
    lathe_strings *row = lathe_listing_add(&rows, "would", NULL);
    LATHE_JSON_EACH (key, sweep->keys)
        lathe_strings_add(row, key->text);
    for (const lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count;
         point++) {
        const char *verb = point->status == LATHE_DONE           ? "skip"
                           : lathe_status_is_live(point->status) ? "wait for"
                           : point->record                       ? "resume"
                                                                 : "run";
        row = lathe_listing_add(&rows, verb, NULL);
        LATHE_JSON_EACH (value, point->varied)
            lathe_strings_take(row, lathe_json_plain(value, 0));
    }
    lathe_print(stdout, "%s: %zu point%s of %s", sweep->id, sweep->count,
                sweep->count == 1 ? "" : "s", sweep->task_name);
    lathe_listing_print(&rows, "");
}

void lathe_print_sweep_plan(const lathe_arguments *arguments, const lathe_sweep *sweep) {
    char *program = lathe_own_program();
    char *script =
        lathe_slurm_is_chosen(sweep->options) ? lathe_slurm_script(sweep, program) : NULL;
    if (lathe_has_option(arguments, "json")) {
        lathe_json *more = lathe_json_object();
        lathe_json_set_bool(more, "dry_run", true);
        lathe_json_set_text(more, "script", script);
        lathe_print_sweep(arguments, sweep, more);
    } else if (script && *script) {
        for (char *rest = script; rest && *rest;)
            lathe_print(stdout, "%s", strsep(&rest, "\n"));
    } else {
        print_points(sweep);
    }
    free(script);
    free(program);
}

lathe_live_board lathe_live_board_for(const lathe_arguments *arguments) {
    return (lathe_live_board){.quiet = lathe_has_option(arguments, "quiet"),
                              .on_terminal = lathe_stderr_redraws(),
                              .due = lathe_clock() + 0.2};
}

static void erase(lathe_live_board *board) {
    if (board->lines)
        fprintf(stderr, "\r\033[%dA\033[J", board->lines);
    board->lines = 0;
}

static void draw_board(lathe_live_board *board, const lathe_json *report, const char *heading) {
    int columns, rows;
    lathe_stderr_size(&columns, &rows);
    lathe_view *table = lathe_sweep_table(report, DIGITS);
    int width = columns - 1, height = (int)fmin((double)table->cells->count + 3, rows - 2);
    if (width > 0 && height > 1) {
        lathe_cells cells = lathe_cells_new(width, height, LATHE_GLYPHS_ASCII, false);
        lathe_cells_text(&cells, 0, 0, width, heading, LATHE_INK_PLAIN, 0);
        lathe_plot_cells(&cells, (lathe_box){0, 1, width, height - 1}, table,
                         &(lathe_plot_options){0});
        char *text = lathe_cells_dump(&cells);
        erase(board);
        fputs(text, stderr);
        for (const char *at = text; *at; at++)
            board->lines += *at == '\n';
        free(text);
        lathe_cells_free(&cells);
    }
    lathe_view_free(table);
}

void lathe_live_board_show(lathe_live_board *board, lathe_sweep *sweep) {
    double start = lathe_clock();
    if (board->quiet || start < board->due)
        return;
    lathe_sweep_refresh(sweep);
    lathe_json *report = lathe_sweep_report(sweep);
    char *heading = heading_of(report);
    if (board->on_terminal)
        draw_board(board, report, heading);
    else if (!lathe_same(heading, board->heading))
        lathe_print(stderr, "%s", heading);
    free(board->heading);
    board->heading = heading;
    lathe_json_free(report);
    /* A large sweep is read less often, so that showing it stays cheap. */
    board->due = start + fmax(board->on_terminal ? 0.25 : 2, 20 * (lathe_clock() - start));
}

void lathe_live_board_end(lathe_live_board *board) {
    erase(board);
    free(board->heading);
}
