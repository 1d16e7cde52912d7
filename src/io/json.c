#include "io/json.h"

#include <assert.h>
#include <math.h>

static lathe_json *make(lathe_json value) {
    return lathe_duplicate(&value, 1, sizeof value);
}

lathe_json *lathe_json_null(void) {
    return make((lathe_json){.kind = LATHE_JSON_NULL});
}

lathe_json *lathe_json_bool(bool truth) {
    return make((lathe_json){.kind = LATHE_JSON_BOOL, .truth = truth});
}

lathe_json *lathe_json_number(double number) {
    return make((lathe_json){.kind = LATHE_JSON_NUMBER, .number = number});
}

lathe_json *lathe_json_string(const char *text) {
    return text ? make((lathe_json){.kind = LATHE_JSON_STRING, .text = lathe_copy(text)})
                : lathe_json_null();
}

lathe_json *lathe_json_array(void) {
    return make((lathe_json){.kind = LATHE_JSON_ARRAY});
}

lathe_json *lathe_json_object(void) {
    return make((lathe_json){.kind = LATHE_JSON_OBJECT});
}

lathe_json *lathe_json_numbers(const double *numbers, size_t count) {
    lathe_json *array = lathe_json_array();
    for (size_t i = 0; i < count; i++)
        lathe_json_push(array, lathe_json_number(numbers[i]));
    return array;
}

lathe_json *lathe_json_strings(const lathe_strings *list) {
    lathe_json *array = lathe_json_array();
    for (size_t i = 0; i < list->count; i++)
        lathe_json_push(array, lathe_json_string(list->items[i]));
    return array;
}

lathe_json *lathe_json_copy(const lathe_json *value) {
    if (!value)
        return NULL;
    lathe_json *copy = make((lathe_json){.kind = value->kind,
                                         .truth = value->truth,
                                         .number = value->number,
                                         .text = lathe_copy(value->text)});
    LATHE_JSON_EACH (item, value)
        lathe_json_push(copy, lathe_json_copy(item))->key = lathe_copy(item->key);
    return copy;
}

void lathe_json_free(lathe_json *value) {
    if (!value)
        return;
    for (size_t i = 0; i < value->count; i++)
        lathe_json_free(value->items[i]);
    free(value->items);
    free(value->text);
    free(value->key);
    free(value);
}

void lathe_json_replace(lathe_json **slot, lathe_json *value) {
    lathe_json_free(*slot);
    *slot = value;
}

lathe_json *lathe_json_push(lathe_json *array, lathe_json *value) {
    assert(value);
    *LATHE_PUSH(array->items, array->count) = value;
    return value;
}

/* Searches from the end, so that the last of a file's repeated keys counts. */
static size_t index_of(const lathe_json *object, const char *key) {
    if (lathe_json_is(object, LATHE_JSON_OBJECT) && key)
        for (size_t i = object->count; i-- > 0;)
            if (strcmp(object->items[i]->key, key) == 0)
                return i;
    return SIZE_MAX;
}

lathe_json *lathe_json_set(lathe_json *object, const char *key, lathe_json *value) {
    assert(object->kind == LATHE_JSON_OBJECT);
    if (!value) {
        lathe_json_free(lathe_json_take(object, key));
        return NULL;
    }
    size_t index = index_of(object, key);
    lathe_replace(&value->key, key);
    if (index == SIZE_MAX)
        return lathe_json_push(object, value);
    lathe_json_replace(&object->items[index], value);
    return value;
}

void lathe_json_set_number(lathe_json *object, const char *key, double number) {
    lathe_json_set(object, key, lathe_json_number(number));
}

void lathe_json_set_bool(lathe_json *object, const char *key, bool truth) {
    lathe_json_set(object, key, lathe_json_bool(truth));
}

void lathe_json_set_text(lathe_json *object, const char *key, const char *text) {
    lathe_json_set(object, key, text ? lathe_json_string(text) : NULL);
}

void lathe_json_merge(lathe_json *object, const lathe_json *from) {
    if (lathe_json_is(from, LATHE_JSON_OBJECT))
        LATHE_JSON_EACH (member, from)
            lathe_json_set(object, member->key, lathe_json_copy(member));
}

lathe_json *lathe_json_take_at(lathe_json *container, size_t index) {
    lathe_json *item = lathe_json_at(container, index);
    if (!item)
        return NULL;
    container->count--;
    memmove(container->items + index, container->items + index + 1,
            (container->count - index) * sizeof *container->items);
    lathe_replace(&item->key, NULL);
    return item;
}

lathe_json *lathe_json_take(lathe_json *object, const char *key) {
    return lathe_json_take_at(object, index_of(object, key));
}

bool lathe_json_is(const lathe_json *value, lathe_json_kind kind) {
    return value && value->kind == kind;
}

size_t lathe_json_count(const lathe_json *container) {
    return container ? container->count : 0;
}

lathe_json *const *lathe_json_begin(const lathe_json *container) {
    static lathe_json *const none[1];
    return container && container->count ? container->items : none;
}

lathe_json *lathe_json_at(const lathe_json *container, size_t index) {
    return container && index < container->count ? container->items[index] : NULL;
}

lathe_json *lathe_json_get(const lathe_json *object, const char *key) {
    return lathe_json_at(object, index_of(object, key));
}

static bool is_numeric(const lathe_json *value) {
    return lathe_json_is(value, LATHE_JSON_NUMBER) ||
           (lathe_json_is(value, LATHE_JSON_STRING) && lathe_listed("nan,inf,-inf", value->text));
}

double lathe_json_to_number(const lathe_json *value, double fallback) {
    if (!is_numeric(value))
        return fallback;
    if (value->kind == LATHE_JSON_NUMBER)
        return value->number;
    return value->text[0] == 'n' ? NAN : value->text[0] == 'i' ? INFINITY : -INFINITY;
}

const char *lathe_json_to_text(const lathe_json *value, const char *fallback) {
    return lathe_json_is(value, LATHE_JSON_STRING) ? value->text : fallback;
}

double lathe_json_get_number(const lathe_json *object, const char *key, double fallback) {
    return lathe_json_to_number(lathe_json_get(object, key), fallback);
}

int64_t lathe_json_get_int(const lathe_json *object, const char *key, int64_t fallback) {
    double number = lathe_json_get_number(object, key, NAN);
    return fabs(number) < 9e18 ? (int64_t)number : fallback;
}

bool lathe_json_get_bool(const lathe_json *object, const char *key, bool fallback) {
    const lathe_json *value = lathe_json_get(object, key);
    return lathe_json_is(value, LATHE_JSON_BOOL) ? value->truth : fallback;
}

const char *lathe_json_get_text(const lathe_json *object, const char *key, const char *fallback) {
    return lathe_json_to_text(lathe_json_get(object, key), fallback);
}

bool lathe_json_equal(const lathe_json *a, const lathe_json *b) {
    if (!a || !b)
        return a == b;
    if (is_numeric(a) && is_numeric(b)) {
        double x = lathe_json_to_number(a, 0), y = lathe_json_to_number(b, 0);
        return x == y || (isnan(x) && isnan(y));
    }
    if (a->kind != b->kind || a->count != b->count || a->truth != b->truth ||
        !lathe_same(a->text, b->text))
        return false;
    for (size_t i = 0; i < a->count; i++) {
        const char *key = a->items[i]->key;
        if (!(key ? lathe_json_equal(lathe_json_get(a, key), lathe_json_get(b, key))
                  : lathe_json_equal(a->items[i], b->items[i])))
            return false;
    }
    return true;
}
