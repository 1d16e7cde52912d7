#include "io/dictionary.h"

static const char *word_at(const lathe_dictionary *dictionary, int64_t position) {
    return dictionary->words.items ? dictionary->words.items[position] : NULL;
}

/* The slot that holds the word, or else the free one where it belongs. FNV-1a, linear probing. */
static int64_t *slot_of(const lathe_dictionary *dictionary, const char *word) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (const char *at = word; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3u;
    for (hash ^= hash >> 32;; hash++) {
        int64_t *slot = &dictionary->slots[hash & (dictionary->capacity - 1)];
        if (!*slot || lathe_same(word_at(dictionary, *slot - 1), word))
            return slot;
    }
}

int64_t lathe_dictionary_add(lathe_dictionary *dictionary, const char *word) {
    if (2 * dictionary->words.count >= dictionary->capacity) {
        free(dictionary->slots);
        dictionary->capacity = dictionary->capacity ? 2 * dictionary->capacity : 16;
        dictionary->slots = lathe_alloc(dictionary->capacity, sizeof(int64_t));
        for (size_t i = 0; i < dictionary->words.count; i++)
            *slot_of(dictionary, dictionary->words.items[i]) = (int64_t)i + 1;
    }
    int64_t *slot = slot_of(dictionary, word);
    if (!*slot) {
        lathe_strings_add(&dictionary->words, word);
        *slot = (int64_t)dictionary->words.count;
    }
    return *slot - 1;
}

int64_t lathe_dictionary_find(const lathe_dictionary *dictionary, const char *word) {
    return dictionary->capacity ? *slot_of(dictionary, word) - 1 : -1;
}

lathe_dictionary lathe_dictionary_of(const lathe_strings *words) {
    lathe_dictionary dictionary = {0};
    for (size_t i = 0; i < words->count; i++)
        lathe_dictionary_add(&dictionary, words->items[i]);
    return dictionary;
}

void lathe_dictionary_free(lathe_dictionary *dictionary) {
    lathe_strings_free(&dictionary->words);
    free(dictionary->slots);
    *dictionary = (lathe_dictionary){0};
}
