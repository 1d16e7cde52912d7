#include "cli/question.h"

#include "base/escape.h"
#include "cli/print.h"
#include "plot/cells.h"
#include "run/activity.h"

#include <poll.h>
#include <unistd.h>

static void add_cell(lathe_buffer *out, lathe_cell cell, bool styled) {
    uint32_t glyph, ground;
    if (styled)
        lathe_buffer_format(out, "\033[0%s%sm", cell.attributes & LATHE_BOLD ? ";1" : "",
                            cell.attributes & LATHE_REVERSE ? ";7" : "");
    if (lathe_ink_paints(cell.ink, &glyph, &ground))
        lathe_buffer_format(out, "\033[38;5;%d;48;5;%dm", lathe_palette_nearest(glyph),
                            lathe_palette_nearest(ground));
    if (cell.glyph)
        lathe_utf8_add(out, cell.glyph);
}

static void print_view(const lathe_view *view, bool styled) {
    int columns, rows;
    lathe_stderr_size(&columns, &rows);
    int width = columns > 20 ? columns - 1 : 79, height = rows > 12 ? rows - 5 : 19;
    const char *term = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    bool rich = styled && !(no_colour && *no_colour) && term &&
                (strstr(term, "256") || strstr(term, "direct") || getenv("COLORTERM"));
    lathe_glyphs glyphs = lathe_locale_is_utf8() ? LATHE_GLYPHS_BLOCK : LATHE_GLYPHS_ASCII;
    lathe_cells cells = lathe_cells_new(width, height, glyphs, rich);
    cells.rich = rich;
    lathe_cells_text(&cells, 0, 0, width, view->title ? view->title : "", LATHE_INK_PLAIN, 0);
    lathe_plot_cells(&cells, (lathe_box){0, 1, width, height - 1}, view, NULL);
    lathe_buffer out = {0};
    for (int i = 0; i < width * height; i++) {
        add_cell(&out, cells.cells[i], styled);
        if ((i + 1) % width == 0)
            lathe_buffer_add(&out, styled ? "\033[0m\n" : "\n");
    }
    fputs(lathe_buffer_text(&out), stderr);
    lathe_buffer_free(&out);
    lathe_cells_free(&cells);
}

/* Over the line of progress, if there may be one. */
static void print_lines(const char *text, bool styled) {
    lathe_strings lines = lathe_split(text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *shown = lathe_printable(lines.items[i]);
        fprintf(stderr, "%s%s\n", styled ? "\r\033[K" : "", shown);
        free(shown);
    }
    lathe_strings_free(&lines);
}

static void print_question(const lathe_json *question, bool styled) {
    lathe_view *view = lathe_view_from_json(lathe_json_get(question, "view"), &(lathe_error){0});
    fputs(styled ? "\r\033[K" : "", stderr);
    if (view)
        print_view(view, styled);
    lathe_view_free(view);
    print_lines(lathe_json_get_text(question, "text", ""), styled);
    fputs("> ", stderr);
}

/* True once an order has gone to the run. The end of input stops it. */
static bool read_answer(lathe_run *run, const char *key, bool styled) {
    char line[1024] = "";
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0)
        return false;
    if (read(STDIN_FILENO, line, sizeof line - 1) <= 0)
        return lathe_run_order(run, (lathe_order){LATHE_DO_STOP, NULL, "keyboard"}, NULL);
    lathe_error error = {0};
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, key, lathe_trim(line));
    bool sent = lathe_run_order(run, (lathe_order){LATHE_DO_SET, settings, "keyboard"}, &error);
    lathe_json_free(settings);
    if (!sent) {
        print_lines(error.message, styled);
        fputs("> ", stderr);
    }
    return sent;
}

bool lathe_questioner_serve(lathe_questioner *questioner, lathe_run *run) {
    lathe_json *appeal = lathe_run_appeal(run);
    const lathe_json *question = lathe_json_get(appeal, "question");
    const char *notice = lathe_json_get_text(appeal, "notice", NULL);
    bool styled = appeal && lathe_stderr_redraws();
    if (notice && !questioner->noticed && !questioner->quiet)
        print_lines(notice, styled);
    questioner->noticed = notice != NULL;
    /* A job in the background must not read the terminal. */
    bool asking = question && tcgetpgrp(STDIN_FILENO) == getpgrp();
    int64_t serial = lathe_json_get_int(question, "step", 0) + 1;
    if (asking && questioner->shown != serial) {
        print_question(question, styled);
        questioner->shown = serial;
    }
    if (asking && questioner->answered != serial &&
        read_answer(run, lathe_json_get_text(question, "key", ""), styled))
        questioner->answered = serial;
    lathe_json_free(appeal);
    return asking;
}
