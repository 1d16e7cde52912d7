/* Changes to a JSON tree. Changes to its bytes seldom get past the parser, to the code that trusts
 * a value's kind, size or range. */
#include "fuzz/fuzz.h"

#include "base/random.h"

#include <math.h>

typedef struct {
    lathe_json *parent;
    size_t index;
} place;

static const double numbers[] = {0,      1,       2,    3,       -1,       0.5,       -0.5,
                                 7,      64,      255,  256,     1000,     65536,     1e-12,
                                 5e-324, 1e6,     1e15, 1.7e308, -1e308,   0x1p31,    0x1p32,
                                 0x1p62, -0x1p62, 1e30, NAN,     INFINITY, -INFINITY, 0x1p31 - 1};
static const char *const words[] = {
    "",       " ",      ",",           "\n",           "0",   "-1",    "1e308",
    "-1e308", "1e-320", "99999999999", "nan",          "inf", "\x1b[", "\xff",
    "%s%n",   "\"",     ":",           "\u4e16\u0301", "#",   "=",     "2147483647"};

#define PICK(list, rng) (list)[lathe_rng_below(rng, LATHE_COUNT(list))]

/* Walks down at random, so that a long list of numbers is no likelier than a lone key. */
static place somewhere(lathe_json *root, lathe_rng *rng) {
    place at = {root, lathe_rng_below(rng, root->count)};
    while (at.parent->items[at.index]->count && lathe_rng_below(rng, 8)) {
        lathe_json *inner = at.parent->items[at.index];
        at = (place){inner, lathe_rng_below(rng, inner->count)};
    }
    return at;
}

static lathe_json *value_at(place at) {
    return at.parent->items[at.index];
}

/* Replaces a word or a few bytes, repeats or drops a line, or cuts the end off. */
static char *edited(const char *text, lathe_rng *rng) {
    static const char *const borders[] = {"", " ,;:=\t\n\"", " ,;:=\t\n\"", "\n"};
    size_t length = strlen(text), start = lathe_rng_below(rng, length + 1);
    const char *border = PICK(borders, rng);
    while (*border && start && !strchr(border, text[start - 1]))
        start--;
    size_t end = start + (*border ? strcspn(text + start, border) : start < length);
    const char *other = text + lathe_rng_below(rng, length + 1);
    int head = (int)start, through = (int)(end + (end < length));
    switch (lathe_rng_below(rng, 8)) {
    case 0:
        return lathe_format("%.*s%s", through, text, text + start);
    case 1:
        return lathe_format("%.*s%s", head, text, text + through);
    case 2:
        return lathe_copy_bytes(text, start);
    case 3:
        return lathe_format("%.*s%.*s%s", head, text, (int)strcspn(other, borders[1]), other,
                            text + end);
    case 4:
        return lathe_format("%.*s%.17g%s", head, text, PICK(numbers, rng), text + end);
    default:
        return lathe_format("%.*s%s%s", head, text, PICK(words, rng), text + end);
    }
}

static lathe_json *any_value(lathe_json *root, lathe_rng *rng) {
    lathe_json *(*const empty[])(void) = {lathe_json_null, lathe_json_array, lathe_json_object};
    switch (lathe_rng_below(rng, 6)) {
    case 0:
        return PICK(empty, rng)();
    case 1:
        return lathe_json_bool(lathe_rng_below(rng, 2));
    case 2:
        return lathe_json_number(PICK(numbers, rng));
    case 3:
        return lathe_json_string(PICK(words, rng));
    default:
        return lathe_json_copy(value_at(somewhere(root, rng)));
    }
}

/* Of the same kind, or NULL. */
static lathe_json *near_value(const lathe_json *old, lathe_rng *rng) {
    if (old->kind == LATHE_JSON_BOOL)
        return lathe_json_bool(!old->truth);
    if (old->kind == LATHE_JSON_NUMBER) {
        double near[] = {old->number + 1, old->number - 1, old->number * 2, -old->number};
        return lathe_json_number(lathe_rng_below(rng, 3) ? PICK(numbers, rng) : PICK(near, rng));
    }
    if (old->kind == LATHE_JSON_STRING) {
        lathe_json *text = lathe_json_string("");
        free(text->text);
        text->text = edited(old->text, rng);
        return text;
    }
    if (!old->count)
        return NULL;
    /* A list becomes an object and the reverse: loops over members meet items with no key. */
    lathe_json *other = lathe_json_copy(old);
    other->kind = old->kind == LATHE_JSON_ARRAY ? LATHE_JSON_OBJECT : LATHE_JSON_ARRAY;
    LATHE_JSON_EACH (item, other)
        lathe_replace(&item->key, other->kind == LATHE_JSON_OBJECT ? "k" : NULL);
    return other;
}

static void change(lathe_json *root, lathe_rng *rng) {
    place at = somewhere(root, rng);
    lathe_json *old = value_at(at);
    uint64_t way = lathe_rng_below(rng, 10);
    if (way == 0) {
        lathe_json_free(lathe_json_take_at(at.parent, at.index));
    } else if (way == 1) { /* a twin, or a member from elsewhere */
        const lathe_json *from = old->key ? value_at(somewhere(root, rng)) : old;
        char *key = old->key ? lathe_copy(from->key ? from->key : "k") : NULL;
        lathe_json_push(at.parent, lathe_json_copy(from))->key = key;
    } else {
        lathe_json *value = way < 8 ? near_value(old, rng) : NULL;
        value = value ? value : any_value(root, rng);
        value->key = lathe_copy(old->key);
        lathe_json_replace(&at.parent->items[at.index], value);
    }
}

char *fuzz_mutate_json(const char *text, size_t size, uint64_t seed) {
    lathe_rng stream = lathe_rng_seeded(seed, "mutation"), *rng = &stream;
    lathe_json *root = lathe_json_parse(text, size, NULL);
    bool has_items = lathe_json_count(root);
    for (uint64_t left = 1 + lathe_rng_below(rng, 2); left && lathe_json_count(root); left--)
        change(root, rng);
    char *changed = has_items ? lathe_json_text(root, false) : NULL;
    lathe_json_free(root);
    return changed;
}
