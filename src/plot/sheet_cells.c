/* Tables and text in cells. */
#include "plot/kinds.h"
#include "plot/pane.h"
#include "plot/sheet.h"

enum {
    GAP = 2,
    PAGE = 256, /* rows that are measured together, so that columns hold still while scrolling */
};

static double text_cells(const void *pane, const char *text) {
    return lathe_cells_measure(pane, text);
}

/* Three words or more: a name or a label is not worth taller rows. */
static bool is_prose(const char *text) {
    const char *space = strchr(text, ' ');
    return space && strchr(space + 1, ' ');
}

/* The lines that every row takes: those of the longest prose before column `end`, up to `most`. */
static int row_height(const lathe_cells *pane, const lathe_sheet *sheet, int end, int most) {
    int height = 1;
    for (int c = 0; c < end && height < most; c++) {
        const lathe_sheet_column *column = &sheet->columns[c];
        for (size_t r = 1; r < column->texts.count && !column->numeric; r++) {
            if (!is_prose(column->texts.items[r]))
                continue;
            lathe_strings lines =
                lathe_cells_wrap(pane, column->texts.items[r], (int)column->width);
            height = lathe_clamp((int)lines.count, height, most);
            lathe_strings_free(&lines);
        }
    }
    return height;
}

/* The last line, or one that would break a word, takes all that is left and ends in an ellipsis. */
static void draw_prose(lathe_cells *pane, lathe_box box, const char *text) {
    lathe_strings lines = lathe_cells_wrap(pane, text, box.width);
    int y = 0;
    for (; y + 1 < box.height && y + 1 < (int)lines.count; y++) {
        size_t length = strlen(lines.items[y]);
        if (!lathe_starts_with(text, lines.items[y]) || text[length] != ' ')
            break;
        lathe_cells_text(pane, box.x, box.y + y, box.width, lines.items[y], LATHE_INK_PLAIN, 0);
        text += length + strspn(text + length, " ");
    }
    lathe_cells_text(pane, box.x, box.y + y, box.width, text, LATHE_INK_PLAIN, 0);
    lathe_strings_free(&lines);
}

/* `box` holds the rows, of `height` lines each. The name goes above it, if there is a line. */
static void draw_column(lathe_cells *pane, const lathe_sheet_column *column, lathe_box box,
                        size_t skipped, int height) {
    for (int y = 0; y < box.y + box.height; y += y < box.y ? 1 : height) {
        bool name = y < box.y;
        const char *text =
            column->texts.items[name ? 0 : 1 + skipped + (size_t)((y - box.y) / height)];
        int spare = column->numeric ? box.width - lathe_cells_measure(pane, text) : 0;
        if (!name && height > 1 && !column->numeric)
            draw_prose(pane, (lathe_box){box.x, y, box.width, height}, text);
        else
            lathe_cells_text(pane, box.x + (spare > 0 ? spare : 0), y, box.width, text,
                             LATHE_INK_PLAIN, name ? LATHE_BOLD | LATHE_UNDERLINE : 0);
    }
}

/* How many columns from `first` on have room; one at least. */
static int columns_with_room(const lathe_sheet *sheet, int first, int width) {
    int count = 0;
    for (; first + count < (int)sheet->count; count++) {
        width -= (int)sheet->columns[first + count].width + (count ? GAP : 0);
        if (width < 0)
            break;
    }
    return count ? count : 1;
}

/* The cells that the first columns take while they stay in place; 0 if they leave too few. */
static int names_width(const lathe_sheet *sheet, int names, int room) {
    int width = 0;
    for (int c = 0; c < names && names < (int)sheet->count; c++)
        width += (int)sheet->columns[c].width + GAP;
    return width + 10 > room ? 0 : width;
}

/* Where the next column has no room, those on show get back what narrowing took from them.
 * Returns the cells that are still spare. */
static int widen(lathe_sheet *sheet, const lathe_cells *pane, int first, int count, int room) {
    int spare = room - GAP * (count - 1);
    for (int c = first; c < first + count; c++)
        spare -= (int)sheet->columns[c].width;
    for (int c = first; c < first + count && spare > 0; c++) {
        lathe_sheet alone = {&sheet->columns[c], 1};
        int narrowed = (int)alone.columns->width;
        int whole = (int)lathe_sheet_measure(&alone, text_cells, pane);
        int gained = lathe_clamp(whole - narrowed, 0, spare);
        alone.columns->width = narrowed + gained;
        spare -= gained;
    }
    return spare;
}

lathe_plot_layout lathe_table_cells(lathe_cells *pane, const lathe_view *view,
                                    const lathe_plot_options *options) {
    int rows = (int)lathe_json_count(view->cells), columns = (int)lathe_view_table_width(view);
    if (!rows || !columns)
        return lathe_pane_message(pane, "no rows yet");
    int top = view->columns.count && pane->height > 1, room = pane->height - top;
    int page = lathe_clamp(options->row, 0, rows - room) / PAGE * PAGE;
    lathe_sheet sheet =
        lathe_sheet_new(view, (size_t)page, (size_t)lathe_clamp(rows - page, 0, PAGE + room + 1),
                        (const char *const[]){" ", " "});
    double width = lathe_sheet_measure(&sheet, text_cells, pane) + GAP * (columns - 1);
    lathe_sheet_narrow(&sheet, width - pane->width, lathe_clamp(pane->width / 4, 10, 24));
    int held = names_width(&sheet, options->name_columns, pane->width), rest = pane->width - held;
    int names = held ? options->name_columns : 0, left = names;
    int wanted =
        options->name_columns ? lathe_clamp(options->selected_column + 1, 0, columns) : columns;
    while ((options->name_columns || left < options->column) &&
           left + columns_with_room(&sheet, left, rest) < wanted)
        left++;
    int across = columns_with_room(&sheet, left, rest);
    int spare = widen(&sheet, pane, left, across, rest);
    widen(&sheet, pane, 0, names, held - GAP + spare);
    bool footer = (rows > room || names + across < columns) && room > 2;
    int shown = lathe_clamp(rows, 1, room - footer);
    int first = lathe_clamp(options->row, 0, rows - shown);
    int height = row_height(pane, &sheet, left + across, (room - footer) / rows);
    lathe_box lit = {0, 0, pane->width, 1};
    for (int c = names ? 0 : left, x = 0; c < left + across; c = c + 1 == names ? left : c + 1) {
        int cells = lathe_clamp((int)sheet.columns[c].width, 0, pane->width - x);
        draw_column(pane, &sheet.columns[c], (lathe_box){x, top, cells, shown * height},
                    (size_t)(first - page), height);
        if (options->name_columns && c == options->selected_column)
            lit = (lathe_box){x, 0, cells, 1};
        x += cells + GAP;
    }
    int selected = options->has_row ? options->selected_row - first : -1;
    if (selected >= 0 && selected < shown)
        lathe_pane_highlight(pane, (lathe_box){lit.x, top + selected * height, lit.width, height});
    if (footer && shown < rows)
        lathe_pane_position(pane, "rows", first, shown, rows);
    if (footer && names + across < columns)
        lathe_pane_position(pane, "columns", left, across, columns);
    lathe_sheet_free(&sheet);
    return (lathe_plot_layout){
        {0, top, pane->width, shown * height}, 0, 1, false, rows, shown, columns, across};
}

lathe_plot_layout lathe_text_cells(lathe_cells *pane, const lathe_view *view,
                                   const lathe_plot_options *options) {
    lathe_strings lines = lathe_cells_wrap(pane, view->text, pane->width);
    int count = (int)lines.count;
    bool footer = count > pane->height && pane->height > 2;
    int shown = lathe_clamp(count, 0, pane->height - footer);
    int first = lathe_clamp(options->row, 0, count - shown);
    for (int y = 0; y < shown; y++)
        lathe_cells_text(pane, 0, y, pane->width, lines.items[first + y], LATHE_INK_PLAIN, 0);
    if (footer)
        lathe_pane_position(pane, "lines", first, shown, count);
    lathe_strings_free(&lines);
    return (lathe_plot_layout){
        {0, 0, pane->width, shown}, 0, 1, .rows = count, .rows_shown = shown};
}
