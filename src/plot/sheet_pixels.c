/* Tables and text in pixels, in the largest type that shows them whole. What is too long even for
 * small type is shown from the row and column of the options on, and a footnote says so. */
#include "plot/figure.h"
#include "plot/sheet.h"

enum { LARGEST_TYPE = 30, SMALLEST_TYPE = 14, FOOTNOTE = 44 };            /* units */
static const double row_pitch = 1.7, line_pitch = 1.45, column_gap = 1.4; /* ems */

/* The part of `total` that is shown. */
typedef struct {
    size_t first, count, total;
} window;

static window window_at(int first, double room, size_t total) {
    window w = {0, (size_t)fmin(fmax(room, 1), (double)total), total};
    w.first = (size_t)fmin(fmax(first, 0), (double)(total - w.count));
    return w;
}

static void describe(lathe_buffer *note, const char *unit, window w) {
    if (w.count < w.total)
        lathe_buffer_format(note, "%s %zu to %zu of %zu. ", unit, w.first + 1, w.first + w.count,
                            w.total);
}

static void footnote(lathe_figure *figure, const char *unit, window down, window across) {
    lathe_buffer note = {0};
    describe(&note, unit, down);
    describe(&note, "Columns", across);
    lathe_figure_footnote(figure, note.data, LATHE_HUE_WARNING);
    lathe_buffer_free(&note);
}

static void draw_column(lathe_figure *figure, const lathe_sheet_column *column, lathe_point corner,
                        double pitch, lathe_lettering type) {
    type.anchor = column->numeric;
    type.room = column->width + 1;
    for (size_t r = 0; r < column->texts.count; r++) {
        type.bold = r == 0;
        lathe_draw_text(&figure->canvas,
                        (lathe_point){corner.x + type.anchor * column->width,
                                      corner.y + ((double)r + 0.5) * pitch},
                        column->texts.items[r], type);
    }
}

static void draw_sheet(lathe_figure *figure, const lathe_sheet *sheet, window down, window across,
                       lathe_lettering type) {
    const lathe_rect area = figure->area;
    double pitch = fmin(area.height / (double)(down.count + 1), 2.2 * type.size),
           spare = area.width;
    for (size_t c = 0; c < across.count; c++)
        spare -= sheet->columns[across.first + c].width;
    double gap = fmin(spare / (double)across.count, 5 * type.size);
    double width = area.width - spare + gap * (double)across.count;
    for (size_t r = 2; r <= down.count; r += 2)
        lathe_draw_rect(&figure->canvas,
                        (lathe_rect){area.x, area.y + (double)r * pitch, width, pitch},
                        lathe_rgb(LATHE_HUE_PANEL));
    const double rules[] = {1, (double)down.count + 1};
    for (int i = 0; i < 2; i++)
        lathe_draw_rect(
            &figure->canvas,
            (lathe_rect){area.x, area.y + rules[i] * pitch, width, fmax(2 * figure->unit, 1)},
            lathe_rgb(i ? LATHE_HUE_GRID : LATHE_HUE_QUIET));
    lathe_point corner = {area.x + fmin(gap / 2, type.size), area.y};
    for (size_t c = across.first; c < across.first + across.count; c++) {
        draw_column(figure, &sheet->columns[c], corner, pitch, type);
        corner.x += sheet->columns[c].width + gap;
    }
}

/* Measures the columns in the largest type, up to the given one, at which they fit. */
static double fit_columns(lathe_sheet *sheet, const lathe_figure *figure, lathe_lettering type) {
    type.bold = true; /* as the names are */
    double gaps = column_gap * (double)sheet->count;
    double ems = lathe_sheet_measure(sheet, lathe_lettering_measure, &type) / type.size + gaps;
    type.size = fmin(type.size, fmax(figure->area.width / ems, 17 * figure->unit));
    double width = lathe_sheet_measure(sheet, lathe_lettering_measure, &type) + gaps * type.size;
    lathe_sheet_narrow(sheet, width - figure->area.width - 1, 10 * type.size);
    return type.size;
}

void lathe_table_pixels(lathe_figure *figure, const lathe_view *view,
                        const lathe_plot_options *options) {
    size_t rows = lathe_json_count(view->cells), columns = lathe_view_table_width(view);
    if (!rows || !columns) {
        lathe_figure_message(figure, "no rows");
        return;
    }
    double height = figure->area.height - FOOTNOTE * figure->unit;
    window down =
        window_at(options->row, height / (row_pitch * SMALLEST_TYPE * figure->unit) - 1, rows);
    lathe_lettering type = lathe_figure_type(figure, LARGEST_TYPE, LATHE_HUE_TEXT);
    type.size = fmin(type.size, fmax(height, 1) / (row_pitch * (double)(down.count + 1)));
    lathe_sheet sheet =
        lathe_sheet_new(view, down.first, down.count, (const char *const[]){"\u2007", "\u2008"});
    type.size = fit_columns(&sheet, figure, type);
    window across = {0, 0, columns};
    for (;; across.first++) {
        double room = figure->area.width + 2;
        for (across.count = 0; across.first + across.count < columns; across.count++) {
            room -= sheet.columns[across.first + across.count].width + column_gap * type.size;
            if (room < 0 && across.count)
                break;
        }
        if ((int)across.first >= options->column || across.first + across.count == columns)
            break;
    }
    footnote(figure, "Rows", down, across);
    draw_sheet(figure, &sheet, down, across, type);
    lathe_sheet_free(&sheet);
}

void lathe_text_pixels(lathe_figure *figure, const lathe_view *view,
                       const lathe_plot_options *options) {
    lathe_lettering type = {0};
    lathe_strings lines = {0};
    window down = {0};
    for (int size = LARGEST_TYPE; size >= SMALLEST_TYPE; size -= 4) {
        type = lathe_figure_type(figure, size, LATHE_HUE_TEXT);
        type.room = figure->area.width;
        lathe_strings_free(&lines);
        lines = lathe_lettering_wrap(type, view->text, 0);
        double height = figure->area.height - FOOTNOTE * figure->unit;
        down = window_at(options->row, height / (line_pitch * type.size), lines.count);
        if (down.count == lines.count)
            break;
    }
    footnote(figure, "Lines", down, (window){0});
    for (size_t i = 0; i < down.count; i++)
        lathe_draw_text(&figure->canvas,
                        (lathe_point){figure->area.x,
                                      figure->area.y + ((double)i + 0.5) * line_pitch * type.size},
                        lines.items[down.first + i], type);
    lathe_strings_free(&lines);
}
