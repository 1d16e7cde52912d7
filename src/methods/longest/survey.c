#include "methods/longest/survey.h"

enum { MOST_STRATA = 1000 };

typedef struct {
    uint64_t prompt;
    int64_t place; /* the index plus one; 0 in an empty slot */
    int32_t length, stratum;
} slot;

struct lathe_longest_survey {
    const char *field;
    bool dedupe;
    lathe_strings strata;
    int64_t sizes[MOST_STRATA];
    slot *slots; /* open addressing */
    size_t capacity, used;
};

lathe_longest_survey *lathe_longest_survey_new(const char *field, bool dedupe) {
    lathe_longest_survey *self = LATHE_NEW(lathe_longest_survey);
    self->field = field;
    self->dedupe = dedupe;
    return self;
}

void lathe_longest_survey_free(lathe_longest_survey *self) {
    if (!self)
        return;
    lathe_strings_free(&self->strata);
    free(self->slots);
    free(self);
}

static slot *slot_of(slot *slots, size_t capacity, uint64_t prompt) {
    size_t at = prompt % capacity;
    while (slots[at].place && slots[at].prompt != prompt)
        at = (at + 1) % capacity;
    return &slots[at];
}

static bool make_room(lathe_longest_survey *self, lathe_error *error) {
    if (4 * self->used < 3 * self->capacity)
        return true;
    size_t capacity = 2 * self->capacity + 64;
    slot *slots = lathe_alloc_data(capacity, sizeof *slots, error);
    if (!slots)
        return false;
    for (size_t i = 0; i < self->capacity; i++)
        if (self->slots[i].place)
            *slot_of(slots, capacity, self->slots[i].prompt) = self->slots[i];
    free(self->slots);
    self->slots = slots;
    self->capacity = capacity;
    return true;
}

void lathe_longest_survey_add(lathe_longest_survey *self, const lathe_longest_pick *pick,
                              const char *stratum, lathe_error *error) {
    long which = stratum ? lathe_strings_find(&self->strata, stratum) : 0;
    if (which < 0 && self->strata.count == MOST_STRATA) {
        lathe_refuse(error, "stratify: '%s' has over %d values; name a field of categories",
                     self->field, MOST_STRATA);
        return;
    }
    if (which < 0) {
        which = (long)self->strata.count;
        lathe_strings_add(&self->strata, stratum);
    }
    if (self->dedupe) {
        slot *best =
            make_room(self, error) ? slot_of(self->slots, self->capacity, pick->prompt) : NULL;
        if (!best || (best->place && best->length >= pick->length))
            return;
        self->used += !best->place;
        self->sizes[best->stratum] -= best->place != 0;
        *best = (slot){pick->prompt, pick->index + 1, (int32_t)pick->length, (int32_t)which};
    }
    self->sizes[which]++;
}

size_t *lathe_longest_quotas(const lathe_longest_survey *self, int64_t k, size_t *count,
                             lathe_error *error) {
    if (self->strata.count == 1 && !*self->strata.items[0])
        lathe_refuse(error, "stratify: no record has a value for '%s'", self->field);
    *count = self->strata.count ? self->strata.count : 1;
    size_t *quotas = lathe_alloc(*count, sizeof *quotas);
    int64_t all = 0, remainders[MOST_STRATA] = {0};
    for (size_t i = 0; i < *count; i++)
        all += self->sizes[i];
    int64_t wanted = k < all ? k : all, left = wanted;
    for (size_t i = 0; all && i < *count; i++) {
        quotas[i] = (size_t)(wanted * self->sizes[i] / all);
        remainders[i] = wanted * self->sizes[i] % all;
        left -= (int64_t)quotas[i];
    }
    for (; left > 0; left--) {
        size_t next = 0;
        for (size_t i = 1; i < *count; i++)
            next = remainders[i] > remainders[next] ? i : next;
        quotas[next]++;
        remainders[next] = -1;
    }
    return quotas;
}

size_t lathe_longest_stratum(const lathe_longest_survey *self, const char *name) {
    long which = lathe_strings_find(&self->strata, name);
    return which < 0 ? 0 : (size_t)which;
}

bool lathe_longest_survey_keeps(const lathe_longest_survey *self, const lathe_longest_pick *pick) {
    return self->capacity &&
           slot_of(self->slots, self->capacity, pick->prompt)->place == pick->index + 1;
}
