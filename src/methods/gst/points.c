#include "methods/gst/points.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DIGITS = 300, SIDE = 8, PIXELS = SIDE * SIDE, NAMES_SHOWN = 8 };

static lathe_label pixel_name(int pixel) {
    lathe_label name;
    snprintf(name.text, sizeof name.text, "r%dc%d", pixel / SIDE, pixel % SIDE);
    return name;
}

static void lay_grid(lathe_gst_corpus *corpus, int32_t node_of[static PIXELS]) {
    corpus->axes = lathe_split("x,y", ',');
    corpus->positions = lathe_alloc(2 * (size_t)PIXELS, sizeof(double));
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        int row = pixel / SIDE, column = pixel % SIDE;
        if (column + 1 < SIDE)
            lathe_gst_add_edge(corpus, pixel_name(pixel).text, pixel_name(pixel + 1).text, 1);
        if (row + 1 < SIDE)
            lathe_gst_add_edge(corpus, pixel_name(pixel).text, pixel_name(pixel + SIDE).text, 1);
        int64_t node = lathe_dictionary_find(&corpus->nodes, pixel_name(pixel).text);
        node_of[pixel] = (int32_t)node;
        corpus->positions[2 * node] = column;
        corpus->positions[2 * node + 1] = SIDE - 1 - row;
    }
}

void lathe_gst_load_digits(lathe_context *context, lathe_gst_corpus *corpus) {
    lathe_table_options options = {.preview_rows = DIGITS};
    lathe_table *table =
        lathe_table_read("builtin:assets/data/digits.csv.gz", &options, &context->error);
    if (!table)
        return;
    int32_t node_of[PIXELS];
    lay_grid(corpus, node_of);
    for (int64_t row = 0; row < table->rows; row++) {
        lathe_label id, scratch;
        snprintf(id.text, sizeof id.text, "image%" PRId64, row + 1);
        int32_t item = lathe_gst_add_item(corpus, id.text);
        lathe_replace(&corpus->labels.items[item],
                      lathe_column_label(&table->columns[PIXELS], row, &scratch));
        for (int pixel = 0; pixel < PIXELS; pixel++)
            lathe_gst_add_atom(corpus, item, node_of[pixel], table->columns[pixel].numbers[row]);
    }
    lathe_table_free(table);
    lathe_gst_corpus_finish(corpus, &context->error);
}

/* The roles of `data`'s columns. Only `ids` is always there. */
typedef struct {
    const lathe_column *ids, *labels, *groups, *text, *masses;
    const lathe_column **axes;
    size_t width;
} roles;

static void add_axis(lathe_gst_sheet *sheet, roles *found, const lathe_column *column) {
    sheet->taken[column - sheet->table->columns] = true;
    found->axes[found->width++] = column;
    lathe_strings_add(&sheet->corpus->axes, column->name);
}

static void find_axes(lathe_gst_sheet *sheet, roles *found) {
    const lathe_table *table = sheet->table;
    found->masses = lathe_gst_take(sheet, LATHE_GST_MASS_NAMES);
    if (lathe_table_column(table, "birth", NULL) && lathe_table_column(table, "death", NULL)) {
        add_axis(sheet, found, lathe_table_column(table, "birth", NULL));
        add_axis(sheet, found, lathe_table_column(table, "death", NULL));
        return;
    }
    if (lathe_table_column(table, "birth", NULL))
        lathe_refuse(sheet->error, "%s has a column 'birth', but no 'death'", table->path);
    for (int64_t i = 0; i < table->width; i++)
        if (!sheet->taken[i] && !table->columns[i].is_index &&
            table->columns[i].kind != LATHE_COLUMN_EMPTY)
            add_axis(sheet, found, &table->columns[i]);
    if (!found->width)
        lathe_refuse(sheet->error,
                     "%s has no coordinates; after id,label it needs text, or birth,death, or "
                     "columns of numbers",
                     table->path);
}

static void find_roles(lathe_gst_sheet *sheet, const lathe_gst_sources *sources, roles *found) {
    const char *path = sheet->table->path;
    found->axes = lathe_alloc((size_t)sheet->table->width + 2, sizeof(const lathe_column *));
    lathe_strings dropped = lathe_split(sources->drop, ',');
    for (size_t i = 0; i < dropped.count; i++)
        lathe_gst_take_named(sheet, "drop", dropped.items[i]);
    lathe_strings_free(&dropped);
    found->text = lathe_gst_take(sheet, "text");
    found->labels = lathe_gst_take(sheet, LATHE_GST_LABEL_NAMES);
    found->ids = lathe_gst_take(sheet, LATHE_GST_ID_NAMES);
    if (!sources->labels)
        found->groups = lathe_gst_take_named(sheet, "group_column", sources->group_column);
    if (!found->ids)
        lathe_refuse(sheet->error,
                     "%s has no column 'id'; its header should be id,label and then text, or "
                     "birth,death, or coordinates",
                     path);
    if (found->text && !sources->vectors && !sources->model)
        lathe_refuse(sheet->error,
                     "vectors: is needed, as %s holds documents; give a GloVe or word2vec text "
                     "file, or a language model as model",
                     path);
    if (!found->text && (sources->vectors || sources->model))
        lathe_refuse(sheet->error, "%s: is for documents, and %s has no column 'text'",
                     sources->model ? "model" : "vectors", path);
    if (!found->text)
        find_axes(sheet, found);
    lathe_gst_note_unused(sheet);
}

static void read_point(const lathe_gst_sheet *sheet, const roles *found, int64_t row, int32_t item,
                       lathe_gst_points *points) {
    bool blank = true, finite = true;
    for (size_t axis = 0; axis < found->width; axis++)
        blank = blank && !*found->axes[axis]->cells[row];
    if (blank) /* how a file lists an empty diagram */
        return;
    double *point = points->coordinates + (size_t)points->count * found->width;
    for (size_t axis = 0; axis < found->width; axis++) {
        point[axis] = lathe_gst_number_at(sheet, found->axes[axis], row);
        finite = finite && isfinite(point[axis]);
        if (isfinite(point[axis]) && fabs(point[axis]) > 1e90)
            lathe_table_refuse(sheet->table, found->axes[axis], row, sheet->error,
                               "%.60s is too large; write inf if it stands for infinity",
                               found->axes[axis]->cells[row]);
    }
    double mass = lathe_gst_mass_at(sheet, found->masses, row, found->ids->cells[row]);
    sheet->corpus->infinite += !finite;
    if (finite && mass > 0)
        lathe_gst_add_atom(sheet->corpus, item, (int32_t)points->count++, mass);
}

static void read_rows(lathe_gst_sheet *sheet, const roles *found, const lathe_gst_sources *sources,
                      lathe_gst_points *points) {
    lathe_gst_corpus *corpus = sheet->corpus;
    lathe_dictionary words = {0};
    lathe_gst_model model = {0};
    if (sources->model && !lathe_gst_model_open(&model, sources->model, sheet->error))
        lathe_error_at(sheet->error, "model");
    if (!found->text)
        points->coordinates = lathe_alloc_data((size_t)sheet->table->rows * found->width,
                                               sizeof(double), sheet->error);
    for (int64_t row = 0; row < sheet->table->rows && lathe_ok(sheet->context); row++) {
        int32_t item = lathe_gst_add_item(corpus, lathe_gst_name_at(sheet, found->ids, row));
        lathe_gst_tag(sheet, found->labels, row, &corpus->labels, item);
        lathe_gst_tag(sheet, found->groups, row, &corpus->groups, item);
        if (found->text && sources->model)
            lathe_gst_add_tokens(corpus, &model, item, found->text->cells[row], sheet->error);
        else if (found->text)
            lathe_gst_add_words(corpus, &words, item, found->text->cells[row]);
        else
            read_point(sheet, found, row, item, points);
    }
    if (sources->model && lathe_ok(sheet->context))
        lathe_gst_embed_tokens(corpus, &model, points, sheet->error);
    else if (found->text && lathe_ok(sheet->context))
        lathe_gst_embed_words(sheet->context, corpus, &words, sources->vectors, points);
    lathe_gst_model_close(&model);
    lathe_dictionary_free(&words);
}

static void drop_empty_items(lathe_gst_corpus *corpus, const char *lack) {
    lathe_gst_corpus old = {.ids = corpus->ids, .labels = corpus->labels, .groups = corpus->groups};
    corpus->ids = (lathe_dictionary){0};
    corpus->labels = corpus->groups = (lathe_strings){0};
    int32_t *item_of = lathe_alloc(old.labels.count, sizeof *item_of);
    for (size_t i = 0; i < corpus->atom_count; i++)
        item_of[corpus->atoms[i].item] = 1;
    lathe_buffer names = {0};
    for (size_t i = 0; i < old.labels.count; i++) {
        if (item_of[i]) {
            item_of[i] = lathe_gst_add_item(corpus, old.ids.words.items[i]);
            lathe_replace(&corpus->labels.items[item_of[i]], old.labels.items[i]);
            lathe_replace(&corpus->groups.items[item_of[i]], old.groups.items[i]);
        } else if (corpus->dropped++ < NAMES_SHOWN) {
            lathe_buffer_format(&names, "%s'%s'", names.length ? ", " : "", old.ids.words.items[i]);
        }
    }
    for (size_t i = 0; i < corpus->atom_count; i++)
        corpus->atoms[i].item = item_of[corpus->atoms[i].item];
    if (corpus->dropped > NAMES_SHOWN)
        lathe_buffer_format(&names, " and %" PRId64 " more", corpus->dropped - NAMES_SHOWN);
    if (corpus->dropped)
        lathe_strings_take(&corpus->notes,
                           lathe_format("dropped for having no %s: %s", lack, names.data));
    lathe_buffer_free(&names);
    lathe_gst_corpus_free(&old);
    free(item_of);
}

void lathe_gst_load_points(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_gst_sources *sources) {
    lathe_gst_sheet sheet;
    roles found = {0};
    lathe_gst_points points = {0};
    if (lathe_gst_sheet_open(&sheet, context, corpus, sources->data))
        find_roles(&sheet, sources, &found);
    if (found.ids && lathe_ok(context))
        read_rows(&sheet, &found, sources, &points);
    const char *lack = sources->model ? "token"
                       : found.text   ? "word that `vectors` knows"
                                      : "finite point with mass";
    if (lathe_ok(context) && !points.count)
        lathe_refuse(&context->error, "%s has no %s", sheet.table->path, lack);
    lathe_table_free(sheet.table);
    free(found.axes);
    if (lathe_ok(context)) {
        drop_empty_items(corpus, lack);
        if (corpus->infinite)
            lathe_strings_take(&corpus->notes,
                               lathe_format("points dropped for an infinite coordinate: %" PRId64,
                                            corpus->infinite));
        lathe_gst_build_graph(context, corpus, &points, sources);
    }
    free(points.coordinates);
}
