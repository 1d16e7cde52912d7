#include "tui/survey.h"

#include "base/escape.h"
#include "base/files.h"
#include "base/number.h"
#include "io/arrays.h"
#include "io/bitmap.h"
#include "io/prose.h"

#include <inttypes.h>

/* A form is to answer at once, so larger sources are only sampled, or weighed. */
enum { MOST_ENTRIES = 20000, MOST_DEPTH = 6, MOST_BYTES = 16 << 20, PROSE_LINES = 8 };

typedef struct {
    int64_t pictures, others;
} census;

typedef struct {
    const atomic_bool *cancel;
    int64_t entries;
    char *first_picture;
} walk;

static void count_in(walk *w, const char *path, int depth, census *found) {
    w->entries++;
    if (!lathe_is_folder(path)) {
        bool picture = lathe_is_picture_name(path);
        ++*(picture ? &found->pictures : &found->others);
        if (picture && !w->first_picture)
            w->first_picture = lathe_copy(path);
        return;
    }
    lathe_strings names = depth < MOST_DEPTH ? lathe_folder_list(path, false) : (lathe_strings){0};
    for (size_t i = 0; i < names.count && w->entries < MOST_ENTRIES && !*w->cancel; i++) {
        char *inner = lathe_path_join(path, names.items[i]);
        count_in(w, inner, depth + 1, found);
        free(inner);
    }
    lathe_strings_free(&names);
}

static void add_count(lathe_buffer *text, const char *before, int64_t count, const char *noun) {
    lathe_buffer_format(text, "%s%" PRId64 " %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void add_census(lathe_buffer *text, census found) {
    if (found.pictures)
        add_count(text, "", found.pictures, "picture");
    if (found.others || !found.pictures)
        add_count(text, found.pictures ? " and " : "", found.others,
                  found.pictures ? "other file" : "file");
}

/* Takes the text. */
static void add_part(lathe_json *parts, const char *name, lathe_buffer *text) {
    lathe_json *part = lathe_json_push(parts, lathe_json_array());
    lathe_json_push(part, lathe_json_string(name));
    lathe_json_push(part, lathe_json_string(lathe_buffer_text(text)));
    lathe_buffer_free(text);
}

/* Only a regular file has a size, so no pipe is opened. */
static bool is_small(const char *path) {
    int64_t size = lathe_file_size(path);
    return size > 0 && size <= MOST_BYTES;
}

static void add_picture_size(lathe_buffer *text, const char *before, const char *path) {
    lathe_bitmap picture = {0};
    if (path && is_small(path) &&
        lathe_bitmap_read(&picture, path, LATHE_ALPHA_DROPPED, &(lathe_error){0}))
        lathe_buffer_format(text, "%s%dx%d, %s", before, picture.width, picture.height,
                            picture.channels == 1 ? "grey" : "in colour");
    lathe_bitmap_free(&picture);
}

/* The parts are its folders, and its own files that are not pictures. */
static void survey_folder(const char *path, const atomic_bool *cancel, lathe_buffer *summary,
                          lathe_json *parts) {
    lathe_strings names = lathe_folder_list(path, false);
    walk w = {.cancel = cancel};
    census all = {0};
    int64_t folders = 0;
    for (size_t i = 0; i < names.count && w.entries < MOST_ENTRIES && !*cancel; i++) {
        char *inner = lathe_path_join(path, names.items[i]),
             *shown = lathe_format("%s/", names.items[i]);
        census found = {0};
        lathe_buffer text = {0};
        count_in(&w, inner, 0, &found);
        if (lathe_is_folder(inner)) {
            folders++;
            add_census(&text, found);
            add_part(parts, shown, &text);
        } else if (found.others) {
            lathe_buffer_add(&text, lathe_format_bytes((double)lathe_file_size(inner)).text);
            add_part(parts, names.items[i], &text);
        }
        all = (census){all.pictures + found.pictures, all.others + found.others};
        free(inner);
        free(shown);
    }
    lathe_buffer_add(summary, w.entries < MOST_ENTRIES ? "" : "at least ");
    add_census(summary, all);
    if (folders)
        add_count(summary, ", with ", folders, "folder");
    add_picture_size(summary, "; the first is ", w.first_picture);
    free(w.first_picture);
    lathe_strings_free(&names);
}

static void survey_arrays(const char *path, const atomic_bool *cancel, lathe_buffer *summary,
                          lathe_json *parts) {
    lathe_arrays arrays = {0};
    bool read = is_small(path) && lathe_arrays_read(&arrays, path, cancel, &(lathe_error){0});
    if (read)
        add_count(summary, "", (int64_t)arrays.count, "array");
    else
        lathe_buffer_format(summary, "%s of arrays",
                            lathe_format_bytes((double)lathe_file_size(path)).text);
    for (const lathe_stored_array *at = arrays.items; read && at < arrays.items + arrays.count;
         at++) {
        lathe_buffer text = {0};
        for (int axis = 0; axis < at->array.rank; axis++)
            lathe_buffer_format(&text, "%s%" PRId64, axis ? " x " : "", at->array.shape[axis]);
        lathe_dtype type = at->array.dtype;
        lathe_buffer_format(&text, "%s %s", at->array.rank ? "" : "1",
                            at->texts.count                          ? "texts"
                            : type == LATHE_U8                       ? "bytes"
                            : type == LATHE_F32 || type == LATHE_F64 ? "floats"
                                                                     : "integers");
        add_part(parts, at->name, &text);
    }
    lathe_arrays_free(&arrays);
}

bool lathe_survey(lathe_json *out, const char *path, const atomic_bool *cancel) {
    lathe_buffer summary = {0};
    lathe_json *parts = lathe_json_array();
    lathe_contents start = {0};
    if (lathe_is_folder(path)) {
        survey_folder(path, cancel, &summary, parts);
    } else if (lathe_is_picture_name(path)) {
        lathe_buffer_add(&summary, "one picture");
        add_picture_size(&summary, ": ", path);
    } else if (lathe_ends_with(path, ".bin")) {
        lathe_buffer_format(&summary, "%s of binary records",
                            lathe_format_bytes((double)lathe_file_size(path)).text);
    } else if (lathe_read_bytes(&start, path, &(lathe_read_options){1024, cancel},
                                &(lathe_error){0}) &&
               lathe_holds_arrays(&start)) {
        survey_arrays(path, cancel, &summary, parts);
    }
    bool known = summary.data;
    if (known) {
        lathe_json_set_text(out, "summary", summary.data);
        lathe_json_set(out, "parts", parts);
    } else {
        lathe_json_free(parts);
    }
    lathe_contents_free(&start);
    lathe_buffer_free(&summary);
    return known;
}

void lathe_survey_prose(lathe_json *out, const char *path, const atomic_bool *cancel) {
    if (lathe_is_folder(path))
        return;
    lathe_buffer summary = {0};
    lathe_buffer_format(&summary, "%s of text",
                        lathe_format_bytes((double)lathe_file_size(path)).text);
    lathe_json *parts = lathe_json_set(out, "parts", lathe_json_array());
    char *text = is_small(path) ? lathe_read_prose(path, cancel, &(lathe_error){0}) : NULL;
    int64_t lines = 0;
    for (const char *at = text; at && *at; at += *at == '\n') {
        size_t length = strcspn(at, "\n"), blanks = strspn(at, " \t");
        lines++;
        if (blanks < length && parts->count < PROSE_LINES) {
            lathe_buffer line = {0};
            const char *end = at + blanks;
            for (int letters = 0; end < at + length && letters < 200; letters++)
                lathe_utf8_next(&end);
            lathe_buffer_bytes(&line, at + blanks, (size_t)(end - at) - blanks);
            add_part(parts, lathe_format_count((double)lines).text, &line);
        }
        at += length;
    }
    if (text)
        add_count(&summary, ", in ", lines, "line");
    lathe_json_set_text(out, "summary", summary.data);
    lathe_buffer_free(&summary);
    free(text);
}
