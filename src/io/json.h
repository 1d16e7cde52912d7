/* JSON values. They are also Lathe's general value: configs, results and journal entries.
 *
 * Readers accept NULL and the wrong kind, and give the fallback, so look-ups can be chained over a
 * damaged file. A number that is not finite is written as the string "nan", "inf" or "-inf", and
 * lathe_json_to_number reads those back. A container owns what is put into it. */
#ifndef LATHE_IO_JSON_H
#define LATHE_IO_JSON_H

#include "base/files.h"

typedef enum {
    LATHE_JSON_NULL,
    LATHE_JSON_BOOL,
    LATHE_JSON_NUMBER,
    LATHE_JSON_STRING,
    LATHE_JSON_ARRAY,
    LATHE_JSON_OBJECT,
} lathe_json_kind;

typedef struct lathe_json {
    lathe_json_kind kind;
    bool truth;
    double number;
    char *text;
    char *key;                 /* set while it is a member of an object */
    struct lathe_json **items; /* an array's items, or an object's members in order */
    size_t count;
} lathe_json;

lathe_json *lathe_json_null(void);
lathe_json *lathe_json_bool(bool truth);
lathe_json *lathe_json_number(double number);
lathe_json *lathe_json_string(const char *text); /* copies; NULL gives null */
lathe_json *lathe_json_array(void);
lathe_json *lathe_json_object(void);
lathe_json *lathe_json_numbers(const double *numbers, size_t count);
lathe_json *lathe_json_strings(const lathe_strings *list);
lathe_json *lathe_json_copy(const lathe_json *value); /* NULL for NULL */
void lathe_json_free(lathe_json *value);
/* Frees `*slot` and puts `value` there. */
void lathe_json_replace(lathe_json **slot, lathe_json *value);

/* Both return `value`. Setting replaces a member of that key in its place; NULL removes it. */
lathe_json *lathe_json_push(lathe_json *array, lathe_json *value);
lathe_json *lathe_json_set(lathe_json *object, const char *key, lathe_json *value);
void lathe_json_set_number(lathe_json *object, const char *key, double number);
void lathe_json_set_bool(lathe_json *object, const char *key, bool truth);
void lathe_json_set_text(lathe_json *object, const char *key, const char *text); /* NULL removes */
/* Sets a copy of each member of `from`. */
void lathe_json_merge(lathe_json *object, const lathe_json *from);
/* Takes a member or an item out, and hands it to the caller; NULL if there is none. */
lathe_json *lathe_json_take(lathe_json *object, const char *key);
lathe_json *lathe_json_take_at(lathe_json *container, size_t index);

bool lathe_json_is(const lathe_json *value, lathe_json_kind kind);
size_t lathe_json_count(const lathe_json *container);
lathe_json *lathe_json_at(const lathe_json *container, size_t index);
lathe_json *lathe_json_get(const lathe_json *object, const char *key);
double lathe_json_to_number(const lathe_json *value, double fallback);
const char *lathe_json_to_text(const lathe_json *value, const char *fallback);
double lathe_json_get_number(const lathe_json *object, const char *key, double fallback);
int64_t lathe_json_get_int(const lathe_json *object, const char *key, int64_t fallback);
bool lathe_json_get_bool(const lathe_json *object, const char *key, bool fallback);
const char *lathe_json_get_text(const lathe_json *object, const char *key, const char *fallback);
/* Equal as stored: NaN equals NaN and "nan", and the order of members does not count. */
bool lathe_json_equal(const lathe_json *a, const lathe_json *b);

/* Loops over the items or members of `container`, which may be NULL and must not change. */
#define LATHE_JSON_EACH(item, container)                                                           \
    for (lathe_json *const *item##_at = lathe_json_begin(container),                               \
                           *const *item##_end = item##_at + lathe_json_count(container), *(item);  \
         item##_at < item##_end && ((item) = *item##_at, true); item##_at++)
lathe_json *const *lathe_json_begin(const lathe_json *container);

/* Errors give the line and column. NaN, Infinity and a byte-order mark are accepted. */
lathe_json *lathe_json_parse(const char *text, size_t size, lathe_error *error);
lathe_json *lathe_json_load(const char *path, lathe_error *error);

/* `indented` spreads objects over lines. The text is safe to show in a terminal. A byte that is
 * not UTF-8, as in an old file name, is written as \udcXX and read back as that byte. */
void lathe_json_write(lathe_buffer *out, const lathe_json *value, bool indented);
void lathe_json_write_number(lathe_buffer *out, double number);
void lathe_json_write_string(lathe_buffer *out, const char *text);
char *lathe_json_text(const lathe_json *value, bool indented);
bool lathe_json_save(const lathe_json *value, const char *path, lathe_write_mode mode,
                     lathe_error *error);
/* As a person would type it: bare text, lists with commas, numbers to `digits` (0: exact). */
char *lathe_json_plain(const lathe_json *value, int digits);

#endif
