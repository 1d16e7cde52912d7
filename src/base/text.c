#include "base/text.h"

#include "base/number.h"

#include <stdio.h>

static void reserve(lathe_buffer *buffer, size_t extra) {
    if (buffer->data && buffer->length + extra < buffer->capacity)
        return;
    buffer->capacity = 2 * buffer->length + extra + 64;
    buffer->data = lathe_realloc(buffer->data, buffer->capacity, 1);
}

void lathe_buffer_bytes(lathe_buffer *buffer, const void *bytes, size_t length) {
    reserve(buffer, length);
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void lathe_buffer_add(lathe_buffer *buffer, const char *text) {
    lathe_buffer_bytes(buffer, text, strlen(text));
}

void lathe_buffer_char(lathe_buffer *buffer, char c) {
    lathe_buffer_bytes(buffer, &c, 1);
}

void lathe_buffer_vformat(lathe_buffer *buffer, const char *format, va_list args) {
    locale_t callers = uselocale(lathe_c_locale());
    for (size_t wanted = 63;;) {
        reserve(buffer, wanted);
        size_t room = buffer->capacity - buffer->length;
        va_list copy;
        va_copy(copy, args);
        int length = vsnprintf(buffer->data + buffer->length, room, format, copy);
        va_end(copy);
        wanted = length < 0 ? 0 : (size_t)length;
        if (wanted < room) {
            buffer->length += wanted;
            break;
        }
    }
    buffer->data[buffer->length] = '\0';
    uselocale(callers);
}

void lathe_buffer_format(lathe_buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    lathe_buffer_vformat(buffer, format, args);
    va_end(args);
}

void lathe_buffer_truncate(lathe_buffer *buffer, size_t length) {
    if (length < buffer->length)
        buffer->data[buffer->length = length] = '\0';
}

const char *lathe_buffer_text(const lathe_buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

char *lathe_buffer_take(lathe_buffer *buffer) {
    char *text = buffer->data ? buffer->data : lathe_alloc(1, 1);
    *buffer = (lathe_buffer){0};
    return text;
}

void lathe_buffer_free(lathe_buffer *buffer) {
    free(buffer->data);
    *buffer = (lathe_buffer){0};
}

char *lathe_copy(const char *text) {
    return text ? lathe_copy_bytes(text, strlen(text)) : NULL;
}

char *lathe_copy_bytes(const char *text, size_t length) {
    char *copy = lathe_realloc(NULL, length + 1, 1); /* calloc would pass by the thread's cache */
    copy[length] = '\0';
    return length ? memcpy(copy, text, length) : copy;
}

char *lathe_vformat(const char *format, va_list args) {
    lathe_buffer buffer = {0};
    lathe_buffer_vformat(&buffer, format, args);
    return lathe_buffer_take(&buffer);
}

char *lathe_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    return text;
}

void lathe_replace(char **slot, const char *text) {
    char *copy = lathe_copy(text);
    free(*slot);
    *slot = copy;
}

bool lathe_same(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool lathe_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool lathe_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

char *lathe_trim(char *text) {
    static const char blanks[] = " \t\r\n\v\f";
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length && strchr(blanks, text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool lathe_listed(const char *list, const char *word) {
    size_t wanted = strlen(word);
    while (list && *list) {
        size_t length = strcspn(list, ",");
        if (length == wanted && memcmp(list, word, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

void lathe_strings_take(lathe_strings *list, char *text) {
    *LATHE_PUSH(list->items, list->count) = text;
}

void lathe_strings_add(lathe_strings *list, const char *text) {
    lathe_strings_take(list, lathe_copy(text));
}

long lathe_strings_find(const lathe_strings *list, const char *text) {
    for (size_t i = 0; i < list->count; i++)
        if (lathe_same(list->items[i], text))
            return (long)i;
    return -1;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void lathe_strings_sort(lathe_strings *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

char *lathe_strings_join(const lathe_strings *list, const char *separator) {
    lathe_buffer joined = {0};
    for (size_t i = 0; i < list->count; i++)
        lathe_buffer_format(&joined, "%s%s", i ? separator : "", list->items[i]);
    return lathe_buffer_take(&joined);
}

void lathe_strings_free(lathe_strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (lathe_strings){0};
}

lathe_strings lathe_split(const char *text, char separator) {
    lathe_strings list = {0};
    if (!text || !*text)
        return list;
    char *copy = lathe_copy(text), *rest = copy;
    while (rest)
        lathe_strings_add(&list, lathe_trim(strsep(&rest, (char[]){separator, '\0'})));
    free(copy);
    return list;
}
