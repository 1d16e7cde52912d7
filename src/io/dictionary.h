/* Distinct strings, numbered in the order of their arrival and found by hash. */
#ifndef LATHE_IO_DICTIONARY_H
#define LATHE_IO_DICTIONARY_H

#include "base/text.h"

/* Starts as {0}. */
typedef struct {
    lathe_strings words;
    int64_t *slots; /* a word's position plus one; 0 is free */
    size_t capacity;
} lathe_dictionary;

/* The word's position, after copying it in if it is new. */
int64_t lathe_dictionary_add(lathe_dictionary *dictionary, const char *word);
int64_t lathe_dictionary_find(const lathe_dictionary *dictionary, const char *word); /* or -1 */
lathe_dictionary lathe_dictionary_of(const lathe_strings *words);
void lathe_dictionary_free(lathe_dictionary *dictionary);

#endif
