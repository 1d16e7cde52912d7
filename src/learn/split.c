/* Hold-outs and folds deal out units: whole groups, or else single rows. */
#include "learn/split.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    int64_t count;
    int64_t *first;   /* [count + 1] where each unit's members start */
    int64_t *members; /* positions in the list of rows, unit by unit */
    int64_t *order;   /* [count] the units, shuffled */
} units;

static int64_t *new_integers(int64_t count) {
    return lathe_alloc((size_t)count, sizeof(int64_t));
}

lathe_rows lathe_rows_range(int64_t first, int64_t count) {
    lathe_rows rows = {new_integers(count), count};
    for (int64_t i = 0; i < count; i++)
        rows.items[i] = first + i;
    return rows;
}

int64_t lathe_spread_row(int64_t i, int64_t count, int64_t most) {
    return count <= most ? i : i * count / most + i % (count / most);
}

/* One more than the largest of the rows' values; 1 if there are none. */
static int64_t value_bound(lathe_rows rows, const int64_t *values) {
    int64_t bound = 1;
    for (int64_t i = 0; values && i < rows.count; i++)
        bound = values[rows.items[i]] >= bound ? values[rows.items[i]] + 1 : bound;
    return bound;
}

static units find_units(lathe_rows rows, const int64_t *groups, uint64_t seed) {
    int64_t bound = groups ? value_bound(rows, groups) : rows.count;
    units u = {.first = new_integers(bound + 1), .members = new_integers(rows.count)};
    int64_t *next = new_integers(bound);
    for (int64_t i = 0; i < rows.count; i++)
        next[groups ? groups[rows.items[i]] : i]++;
    for (int64_t group = 0; group < bound; group++) {
        int64_t size = next[group];
        next[group] = u.first[u.count];
        if (size)
            u.first[++u.count] = next[group] + size;
    }
    for (int64_t i = 0; i < rows.count; i++)
        u.members[next[groups ? groups[rows.items[i]] : i]++] = i;
    free(next);
    u.order = new_integers(u.count);
    lathe_rng rng = lathe_rng_seeded(seed, "split");
    lathe_rng_permutation(&rng, u.order, u.count);
    return u;
}

static int64_t unit_size(const units *u, int64_t unit) {
    return u->first[unit + 1] - u->first[unit];
}

static void free_units(units *u) {
    free(u->first);
    free(u->members);
    free(u->order);
}

/* `tested` says of each position in `rows` whether it is for testing. */
static void part(lathe_split_rows *split, lathe_rows rows, const bool *tested) {
    *split = (lathe_split_rows){{new_integers(rows.count), 0}, {new_integers(rows.count), 0}};
    for (int64_t i = 0; i < rows.count; i++) {
        lathe_rows *side = tested[i] ? &split->test : &split->train;
        side->items[side->count++] = rows.items[i];
    }
}

/* `held` says so of each unit. */
static void gather(lathe_split_rows *split, lathe_rows rows, const units *u, const bool *held) {
    bool *tested = lathe_alloc((size_t)rows.count, sizeof(bool));
    for (int64_t unit = 0; unit < u->count; unit++)
        for (int64_t at = u->first[unit]; at < u->first[unit + 1]; at++)
            tested[u->members[at]] = held[unit];
    part(split, rows, tested);
    free(tested);
}

bool lathe_split_holdout(lathe_split_rows *split, lathe_rows rows, const int64_t *groups,
                         double fraction, uint64_t seed, lathe_error *error) {
    *split = (lathe_split_rows){0};
    if (!(fraction >= 0 && fraction < 1))
        return lathe_refuse(error, "test_fraction must be at least 0 and under 1");
    /* The nudge lets 0.29 of 100 rows be 29, though the product of the doubles is just under it. */
    int64_t wanted = (int64_t)floor(fraction * (double)rows.count * (1 + 1e-15)), taken = 0;
    units u = find_units(rows, groups, seed);
    bool *held = lathe_alloc((size_t)u.count, sizeof(bool));
    int64_t smallest = 0;
    for (int64_t i = 0; i < u.count; i++) {
        int64_t unit = u.order[i], size = unit_size(&u, unit);
        held[unit] =
            llabs(taken + size - wanted) < llabs(taken - wanted) && taken + size < rows.count;
        taken += held[unit] ? size : 0;
        smallest = i == 0 || size < unit_size(&u, smallest) ? unit : smallest;
    }
    bool ok =
        !wanted || !groups || u.count > 1 ||
        lathe_refuse(error, "group_column: all rows are of one group, so none can be held out");
    held[smallest] |= wanted && !taken && groups;
    if (ok)
        gather(split, rows, &u, held);
    free(held);
    free_units(&u);
    return ok;
}

void lathe_split_by_class(lathe_split_rows *split, lathe_rows rows, const int64_t *labels,
                          double fraction, lathe_rng rng) {
    int64_t *order = new_integers(rows.count), classes = value_bound(rows, labels);
    bool *tested = lathe_alloc((size_t)rows.count, sizeof(bool));
    lathe_rng_permutation(&rng, order, rows.count);
    double owed = 0.5;
    for (int64_t c = 0; c < classes; c++) {
        int64_t left = 0;
        for (int64_t i = 0; i < rows.count; i++)
            left += labels[rows.items[i]] == c;
        owed += fraction * (double)left;
        for (int64_t i = 0; i < rows.count && owed >= 1 && left > 1; i++)
            if (labels[rows.items[order[i]]] == c) {
                tested[order[i]] = true;
                owed--;
                left--;
            }
    }
    part(split, rows, tested);
    free(tested);
    free(order);
}

/* Larger units go first, while there is room to even out; rows go class by class. */
typedef struct {
    int64_t unit, size, label, turn;
} card;

static int compare_cards(const void *left, const void *right) {
    const card *a = left, *b = right;
    int64_t difference = a->size != b->size     ? b->size - a->size
                         : a->label != b->label ? a->label - b->label
                                                : a->turn - b->turn;
    return (difference > 0) - (difference < 0);
}

static int64_t label_of(lathe_rows rows, const int64_t *labels, int64_t position) {
    return labels && labels[rows.items[position]] > 0 ? labels[rows.items[position]] : 0;
}

/* Each unit joins the fold that has least of its classes so far; of equals, the smallest. */
static void deal(const units *u, const card *cards, lathe_rows rows, const int64_t *labels,
                 int folds, int fold, bool *held) {
    int64_t *counts = new_integers(value_bound(rows, labels) * folds), *sizes = new_integers(folds);
    for (const card *c = cards; c < cards + u->count; c++) {
        const int64_t *members = u->members + u->first[c->unit];
        int64_t best = 0, least = INT64_MAX;
        for (int f = 0; f < folds; f++) {
            int64_t overlap = 0;
            for (int64_t i = 0; i < c->size; i++)
                overlap += counts[label_of(rows, labels, members[i]) * folds + f];
            if (overlap < least || (overlap == least && sizes[f] < sizes[best])) {
                least = overlap;
                best = f;
            }
        }
        for (int64_t i = 0; i < c->size; i++)
            counts[label_of(rows, labels, members[i]) * folds + best]++;
        sizes[best] += c->size;
        held[c->unit] = best == fold;
    }
    free(counts);
    free(sizes);
}

bool lathe_split_fold(lathe_split_rows *split, lathe_rows rows, const int64_t *labels,
                      const int64_t *groups, int folds, int fold, uint64_t seed,
                      lathe_error *error) {
    *split = (lathe_split_rows){0};
    units u = find_units(rows, groups, seed);
    bool ok = (folds >= 2 && folds <= u.count) ||
              lathe_refuse(error, "folds must be from 2 to the number of %s, which is %" PRId64,
                           groups ? "groups" : "rows", u.count);
    if (ok) {
        card *cards = lathe_alloc((size_t)u.count, sizeof(card));
        for (int64_t turn = 0; turn < u.count; turn++) {
            int64_t unit = u.order[turn], label = label_of(rows, labels, u.members[u.first[unit]]);
            cards[turn] = (card){unit, unit_size(&u, unit), label, turn};
        }
        qsort(cards, (size_t)u.count, sizeof(card), compare_cards);
        bool *held = lathe_alloc((size_t)u.count, sizeof(bool));
        deal(&u, cards, rows, labels, folds, fold, held);
        gather(split, rows, &u, held);
        free(held);
        free(cards);
    }
    free_units(&u);
    return ok;
}

void lathe_split_free(lathe_split_rows *split) {
    free(split->train.items);
    free(split->test.items);
    *split = (lathe_split_rows){0};
}
