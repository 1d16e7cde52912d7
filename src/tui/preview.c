#include "tui/preview.h"

#include "learn/dataset.h"
#include "tui/survey.h"

#include <sys/stat.h>

enum { ROWS_READ = 2000, ROWS_SHOWN = 40, COLUMNS_SHOWN = 40, VALUES_SHOWN = 12 };

static char *summary_of(const lathe_table *table, bool built_in) {
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "%s%lld rows, %lld columns", table->partial ? "the first " : "",
                        (long long)table->rows, (long long)table->width);
    if (built_in) {
        lathe_buffer_add(&text, "; built in");
        return lathe_buffer_take(&text);
    }
    if (table->delimiter)
        lathe_buffer_format(&text, "; %s-separated", lathe_delimiter_name(table->delimiter));
    lathe_buffer_format(&text, "%s, %s", table->decimal == ',' ? ", decimal comma" : "",
                        table->encoding ? table->encoding : "text");
    return lathe_buffer_take(&text);
}

static lathe_json *describe_column(const lathe_table *table, const lathe_column *column) {
    lathe_json *item = lathe_json_object();
    lathe_buffer first = {0};
    lathe_label scratch;
    for (int64_t row = 0; row < table->rows && row < VALUES_SHOWN; row++) {
        const char *text = lathe_column_text(column, row, &scratch);
        lathe_buffer_format(&first, "%s%s", row ? "  " : "", *text ? text : "-");
    }
    lathe_json_set_text(item, "name", column->name);
    lathe_json_set_text(item, "type",
                        column->is_index ? "index" : lathe_column_kind_name(column->kind));
    lathe_json_set_number(item, "missing", (double)column->missing);
    lathe_json_set_text(item, "first", lathe_buffer_text(&first));
    lathe_json_set_text(item, "problem", column->problem);
    lathe_buffer_free(&first);
    return item;
}

static lathe_view *first_rows(const lathe_table *table) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, "first rows");
    lathe_label scratch;
    for (int64_t c = 0; c < table->width && c < COLUMNS_SHOWN; c++)
        lathe_strings_add(&view->columns, table->columns[c].name);
    for (int64_t row = 0; row < table->rows && row < ROWS_SHOWN; row++) {
        lathe_json *cells = lathe_view_add_row(view);
        for (size_t c = 0; c < view->columns.count; c++)
            lathe_json_push(
                cells, lathe_json_string(lathe_column_text(&table->columns[c], row, &scratch)));
    }
    return view;
}

void lathe_preview_read(lathe_ui_job *job) {
    const char *data = job->in->text;
    bool built_in = lathe_dataset_is_builtin(data);
    char *path = built_in ? lathe_copy(data) : lathe_path_absolute(data);
    /* Reading a pipe would wait for its writer, and use up what the run is to read. */
    struct stat file;
    bool readable =
        !built_in && stat(path, &file) == 0 && (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
    const lathe_param *param = job->task ? lathe_task_param(job->task, "data", NULL) : NULL;
    bool prose = param && lathe_same(param->unit, "text");
    if (prose && readable)
        lathe_survey_prose(job->out, path, &job->cancel);
    bool tabular =
        !prose && (built_in || (readable && !lathe_survey(job->out, path, &job->cancel)));
    lathe_table *table =
        tabular ? lathe_dataset_preview(path, ROWS_READ, &job->cancel, &job->error) : NULL;
    free(path);
    if (!table)
        return;
    char *summary = summary_of(table, built_in);
    lathe_json_set_text(job->out, "summary", summary);
    lathe_json_set(job->out, "notes", lathe_json_strings(&table->notes));
    lathe_json *columns = lathe_json_set(job->out, "columns", lathe_json_array());
    for (int64_t c = 0; c < table->width; c++)
        lathe_json_push(columns, describe_column(table, &table->columns[c]));
    const lathe_column *guess = lathe_default_target(table, LATHE_TARGET_CLASSES);
    if (guess)
        lathe_json_set_text(job->out, "guess", guess->name);
    job->view = first_rows(table);
    free(summary);
    lathe_table_free(table);
}

static void draw_column(lathe_pen pen, int names, const lathe_json *column, const char *role) {
    int64_t missing = lathe_json_get_int(column, "missing", 0);
    bool problem = lathe_json_get(column, "problem");
    lathe_pen_column(&pen, names - 1, role ? LATHE_INK_ACCENT | LATHE_STRONG : LATHE_INK_PLAIN,
                     lathe_json_get_text(column, "name", ""));
    pen.x++;
    lathe_pen_column(&pen, 7, problem ? LATHE_INK_BAD : LATHE_INK_PLAIN,
                     problem ? "faulty" : lathe_json_get_text(column, "type", ""));
    lathe_pen_column(&pen, 5, LATHE_INK_WARNING,
                     missing ? lathe_format_count((double)missing).text : "");
    if (role)
        lathe_pen_write(&pen, LATHE_INK_ACCENT, "%s: ", role);
    lathe_pen_write(&pen, LATHE_INK_FAINT, "%s", lathe_json_get_text(column, "first", ""));
}

/* Where not all columns fit, those with a role or a fault are the ones that stay. */
static void draw_columns(lathe_cells *cells, lathe_box *box, const lathe_json *columns,
                         const lathe_json *roles, int room) {
    int count = (int)lathe_json_count(columns), names = 7, notable = 0, drawn = 0;
    LATHE_JSON_EACH (column, columns) {
        const char *name = lathe_json_get_text(column, "name", "");
        names = lathe_most(names, lathe_cells_measure(cells, name) + 2);
        notable += lathe_json_get(roles, name) || lathe_json_get(column, "problem");
    }
    names = lathe_least(names, box->width / 3);
    lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(box, 1), 0);
    lathe_pen_write(&pen, LATHE_INK_FAINT, "%-*s%-7s%-5s%s", names, "column", "type", "gaps",
                    "first values");
    room -= 1 + (count > room - 1);
    int plain = room - notable;
    LATHE_JSON_EACH (column, columns) {
        const char *role =
            lathe_json_get_text(roles, lathe_json_get_text(column, "name", ""), NULL);
        if (drawn < room && (role || lathe_json_get(column, "problem") || plain-- > 0)) {
            draw_column(lathe_pen_at(cells, lathe_box_cut_top(box, 1), 0), names, column, role);
            drawn++;
        }
    }
    pen = lathe_pen_at(cells, lathe_box_cut_top(box, 1), 0);
    if (drawn < count)
        lathe_pen_write(&pen, LATHE_INK_FAINT, "and %d more columns", count - drawn);
}

static void draw_parts(lathe_cells *cells, lathe_box box, const lathe_json *parts) {
    int left = (int)lathe_json_count(parts), names = 0;
    LATHE_JSON_EACH (part, parts)
        names = lathe_most(names, lathe_cells_measure(cells, lathe_json_at(part, 0)->text));
    LATHE_JSON_EACH (part, parts) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(&box, 1), 0);
        if (box.height < 1 && left > 1) {
            lathe_pen_write(&pen, LATHE_INK_FAINT, "and %d more", left);
            return;
        }
        lathe_pen_column(&pen, lathe_least(names + 1, box.width / 2), LATHE_INK_PLAIN,
                         lathe_json_at(part, 0)->text);
        lathe_pen_write(&pen, LATHE_INK_FAINT, " %s", lathe_json_at(part, 1)->text);
        left--;
    }
}

void lathe_preview_draw(lathe_cells *cells, lathe_box box, const lathe_json *preview,
                        const lathe_view *rows, const lathe_json *roles) {
    const lathe_json *columns = lathe_json_get(preview, "columns");
    lathe_paint_text(cells, &box, LATHE_STRONG, lathe_json_get_text(preview, "summary", NULL));
    if (!columns) {
        draw_parts(cells, box, lathe_json_get(preview, "parts"));
        return;
    }
    LATHE_JSON_EACH (note, lathe_json_get(preview, "notes"))
        lathe_paint_text(cells, &box, LATHE_INK_WARNING, note->text);
    LATHE_JSON_EACH (column, columns)
        if (lathe_json_get(column, "problem")) {
            lathe_paint_text(cells, &box, LATHE_INK_BAD,
                             lathe_json_get_text(column, "problem", ""));
            break;
        }
    draw_columns(cells, &box, columns, roles, box.height >= 30 ? box.height - 12 : box.height);
    lathe_box_cut_top(&box, 1);
    if (!rows || !rows->cells || box.height < 5)
        return;
    /* Only those that fit, or the table would count the sample as if it were the file. */
    lathe_view sample = *rows;
    lathe_json fitting = *rows->cells;
    fitting.count = (size_t)lathe_least((int)fitting.count, box.height - 2);
    sample.cells = &fitting;
    lathe_plot_cells(cells, box, &sample, &(lathe_plot_options){.compact = true});
}
