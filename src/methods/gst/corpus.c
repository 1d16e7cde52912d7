#include "methods/gst/corpus.h"

#include <math.h>

void lathe_gst_add_edge(lathe_gst_corpus *corpus, const char *u, const char *v, double weight) {
    int32_t from = (int32_t)lathe_dictionary_add(&corpus->nodes, u);
    int32_t to = (int32_t)lathe_dictionary_add(&corpus->nodes, v);
    *LATHE_PUSH(corpus->links, corpus->link_count) = (lathe_weighted_link){from, to, weight};
}

int32_t lathe_gst_add_item(lathe_gst_corpus *corpus, const char *id) {
    int64_t item = lathe_dictionary_add(&corpus->ids, id);
    if ((size_t)item == corpus->labels.count) {
        lathe_strings_add(&corpus->labels, "");
        lathe_strings_add(&corpus->groups, "");
    }
    return (int32_t)item;
}

void lathe_gst_add_atom(lathe_gst_corpus *corpus, int32_t item, int32_t place, double mass) {
    if (mass > 0)
        *LATHE_PUSH(corpus->atoms, corpus->atom_count) = (lathe_gst_atom){item, place, mass};
}

static int compare_atoms(const void *left, const void *right) {
    const lathe_gst_atom *a = left, *b = right;
    return a->item != b->item     ? a->item - b->item
           : a->place != b->place ? a->place - b->place
                                  : (a->mass > b->mass) - (a->mass < b->mass);
}

static void merge_atoms(lathe_gst_corpus *corpus) {
    lathe_gst_atom *atoms = corpus->atoms;
    size_t kept = 0;
    if (atoms)
        qsort(atoms, corpus->atom_count, sizeof *atoms, compare_atoms);
    for (size_t i = 0; atoms && i < corpus->atom_count; i++)
        if (kept && atoms[kept - 1].item == atoms[i].item &&
            atoms[kept - 1].place == atoms[i].place)
            atoms[kept - 1].mass += atoms[i].mass;
        else
            atoms[kept++] = atoms[i];
    corpus->atom_count = kept;
}

bool lathe_gst_corpus_finish(lathe_gst_corpus *corpus, lathe_error *error) {
    corpus->network = lathe_links_of((int32_t)corpus->nodes.words.count, corpus->links,
                                     (int64_t)corpus->link_count);
    merge_atoms(corpus);
    corpus->count = (int64_t)corpus->ids.words.count;
    corpus->measures = lathe_alloc((size_t)corpus->count, sizeof *corpus->measures);
    size_t end = 0;
    for (int64_t item = 0; item < corpus->count; item++) {
        size_t first = end;
        double total = 0;
        for (; end < corpus->atom_count && corpus->atoms[end].item == item; end++)
            total += corpus->atoms[end].mass;
        if (total == 0 || isinf(total))
            return lathe_refuse(error, "the measure '%.200s' has %s", corpus->ids.words.items[item],
                                total == 0 ? "no mass" : "more mass than a number can hold");
        for (size_t i = first; i < end; i++)
            corpus->atoms[i].mass /= total;
        corpus->measures[item] = (lathe_gst_measure){corpus->atoms + first, (int64_t)(end - first)};
    }
    return true;
}

void lathe_gst_corpus_free(lathe_gst_corpus *corpus) {
    lathe_dictionary_free(&corpus->nodes);
    lathe_dictionary_free(&corpus->ids);
    lathe_links_free(&corpus->network);
    lathe_strings *lists[] = {&corpus->labels, &corpus->groups, &corpus->axes, &corpus->notes};
    for (size_t i = 0; i < LATHE_COUNT(lists); i++)
        lathe_strings_free(lists[i]);
    free(corpus->links);
    free(corpus->atoms);
    free(corpus->measures);
    free(corpus->positions);
    free(corpus->radii);
    *corpus = (lathe_gst_corpus){0};
}

int32_t lathe_gst_find(const lathe_dictionary *names, const char *what, const char *name,
                       lathe_error *error) {
    int64_t found = lathe_dictionary_find(names, name);
    if (found >= 0)
        return (int32_t)found;
    const char *near = lathe_nearest(name, &names->words);
    if (near)
        lathe_refuse(error, "unknown %s '%.200s'; did you mean '%.200s'?", what, name, near);
    else
        lathe_refuse(error, "unknown %s '%.200s'; the first of the %zu is '%.200s'", what, name,
                     names->words.count, names->words.count ? names->words.items[0] : "");
    return -1;
}

lathe_strings lathe_gst_classes(const lathe_strings *labels, int64_t *codes) {
    lathe_dictionary seen = {0};
    lathe_strings classes = {0};
    for (size_t i = 0; i < labels->count; i++)
        if (*labels->items[i] &&
            (size_t)lathe_dictionary_add(&seen, labels->items[i]) == classes.count)
            lathe_strings_add(&classes, labels->items[i]);
    lathe_dictionary_free(&seen);
    lathe_strings_sort(&classes);
    lathe_dictionary sorted = lathe_dictionary_of(&classes);
    for (size_t i = 0; i < labels->count; i++)
        codes[i] = lathe_dictionary_find(&sorted, labels->items[i]);
    lathe_dictionary_free(&sorted);
    return classes;
}
