/* Point clouds from files. What a file is follows from its contents. */
#include "io/arrays.h"
#include "io/line_reader.h"
#include "io/table.h"
#include "methods/lie/cloud.h"
#include "numeric/vector.h"

#include <math.h>

enum { FEWEST_POINTS = 4, MOST_PROPERTIES = 64 };

/* Appends the numbers at three places among a line's words. */
static bool add_point(lathe_buffer *points, char *words, const int places[3], const char *path,
                      long long line, lathe_error *error) {
    double p[] = {NAN, NAN, NAN};
    for (int place = 0; *words; place++) {
        char *end;
        double value = lathe_strtod(words, &end);
        if (end == words || (*end && *end != ' ' && *end != '\t'))
            break;
        for (int axis = 0; axis < 3; axis++)
            p[axis] = places[axis] == place ? value : p[axis];
        words = end;
    }
    lathe_buffer_bytes(points, p, sizeof p);
    return isfinite(p[0] + p[1] + p[2]) ||
           lathe_refuse(error, "%s, line %lld: a vertex needs three finite numbers", path, line);
}

static bool is_obj_vertex(const char *line) {
    return line[0] == 'v' && (line[1] == ' ' || line[1] == '\t');
}

static bool holds_obj(const lathe_contents *text) {
    lathe_line_reader reader = {.rest = text->bytes};
    const char *line;
    while ((line = lathe_line_next(&reader)) && !is_obj_vertex(line) &&
           !(*line >= '0' && *line <= '9'))
        continue;
    bool found = line && is_obj_vertex(line);
    lathe_buffer_free(&reader.line);
    return found;
}

static bool read_obj(lathe_line_reader *reader, lathe_buffer *points, const char *path,
                     lathe_error *error) {
    for (char *line; (line = lathe_line_next(reader));)
        if (is_obj_vertex(line) &&
            !add_point(points, line + 1, (int[]){0, 1, 2}, path, reader->number, error))
            return false;
    return true;
}

static bool read_ply(lathe_line_reader *reader, lathe_buffer *points, const char *path,
                     lathe_error *error) {
    double before = 0, vertices = -1; /* lines of the body */
    int places[] = {-1, -1, -1}, properties = 0;
    bool in_vertex = false;
    char *line, name[32], size[32];
    while ((line = lathe_line_next(reader)) && !lathe_same(line, "end_header")) {
        if (sscanf(line, "element %31s %31s", name, size) == 2) {
            in_vertex = lathe_same(name, "vertex");
            if (in_vertex)
                vertices = lathe_strtod(size, NULL);
            else if (vertices < 0)
                before += lathe_strtod(size, NULL);
        } else if (in_vertex && properties < MOST_PROPERTIES &&
                   sscanf(line, "property %*s %31s", name) == 1) {
            if (lathe_listed("x,y,z", name))
                places[name[0] - 'x'] = properties;
            properties++;
        }
    }
    if (!line || !(vertices >= 0 && before >= 0) || places[0] < 0 || places[1] < 0 || places[2] < 0)
        return lathe_refuse(error, "%s: the PLY header lacks its end, or vertices with x, y and z",
                            path);
    for (int64_t row = 0; (double)row < before + vertices; row++) {
        if (!(line = lathe_line_next(reader)))
            return lathe_refuse(error, "%s: the file ends before its %.0f vertices do", path,
                                vertices);
        if ((double)row >= before && !add_point(points, line, places, path, reader->number, error))
            return false;
    }
    return true;
}

/* The columns x, y and z if there are such, and else the first three. */
static bool read_table(const lathe_table *table, lathe_buffer *points, lathe_error *error) {
    const lathe_column *named[] = {lathe_table_column(table, "x", NULL),
                                   lathe_table_column(table, "y", NULL),
                                   lathe_table_column(table, "z", NULL)};
    bool by_name = named[0] && named[1] && named[2];
    int64_t first = table->width > 3 && table->columns[0].is_index;
    if (table->width < 3)
        return lathe_refuse(error, "%s: a point needs three columns, and it has %d", table->path,
                            (int)table->width);
    if (!by_name && table->header_line && table->width - first > 3)
        return lathe_refuse(error, "%s: name the columns of the coordinates x, y and z",
                            table->path);
    const double *numbers[3];
    for (int axis = 0; axis < 3; axis++)
        if (!(numbers[axis] = lathe_table_numbers(
                  table, by_name ? named[axis] : &table->columns[first + axis], false, error)))
            return false;
    for (int64_t at = 0; at < 3 * table->rows; at++)
        lathe_buffer_bytes(points, &numbers[at % 3][at / 3], sizeof(double));
    return true;
}

static lathe_tensor *read_text(lathe_context *context, lathe_contents *text, const char *path) {
    lathe_error *error = &context->error;
    if (lathe_starts_with(text->bytes, "ply") && strstr(text->bytes, "format binary"))
        return lathe_misuse(context, path, "is a binary PLY file; save it as ASCII, or as XYZ");
    if (!lathe_decode_text(text, path, error))
        return lathe_poison();
    lathe_buffer points = {0};
    lathe_line_reader reader = {.rest = text->bytes};
    if (lathe_starts_with(text->bytes, "ply")) {
        read_ply(&reader, &points, path, error);
    } else if (holds_obj(text)) {
        read_obj(&reader, &points, path, error);
    } else {
        lathe_table *table = lathe_table_parse(text, path, NULL, error);
        if (table)
            read_table(table, &points, error);
        lathe_table_free(table);
    }
    lathe_tensor *cloud = lathe_tensor_empty(
        context, LATHE_F64, LATHE_SHAPE((int64_t)(points.length / sizeof(double) / 3), 3));
    if (cloud->count && points.data)
        memcpy(cloud->data, points.data, points.length);
    lathe_buffer_free(&points);
    lathe_buffer_free(&reader.line);
    return cloud;
}

lathe_tensor *lathe_lie_cloud_read(lathe_context *context, const char *path) {
    lathe_contents contents = {0};
    lathe_tensor *cloud = lathe_poison();
    if (lathe_read_bytes(&contents, path, &(lathe_read_options){.cancel = context->cancel},
                         &context->error))
        cloud = lathe_holds_arrays(&contents) ? lathe_lie_read_array(context, path, NULL, NULL)
                                              : read_text(context, &contents, path);
    lathe_contents_free(&contents);
    if (!lathe_ok(context))
        return lathe_poison();
    if (cloud->rank != 2 || cloud->shape[1] != 3 || cloud->shape[0] < FEWEST_POINTS)
        return lathe_misuse(context, path, "a cloud is [points, 3] with at least %d points, not %s",
                            FEWEST_POINTS, lathe_shape_describe(cloud->rank, cloud->shape).text);
    double centre[3], radius;
    lathe_lie_cloud_normalise(context, cloud, centre, &radius);
    if (!isfinite(radius) || radius <= 1e-14 * lathe_norm(3, centre))
        return lathe_misuse(context, path, "its points %s",
                            isfinite(radius) ? "are all the same" : "are too large to work with");
    return cloud;
}
