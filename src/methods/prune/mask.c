#include "methods/prune/mask.h"

#include "base/pool.h"

#include <ctype.h>
#include <math.h>

enum { WIDEST_GROUP = 4096 };

bool lathe_prune_pattern_parse(lathe_prune_rule *rule, const char *text, lathe_error *error) {
    rule->keep = rule->of = 0;
    if (!text || lathe_same(text, "none"))
        return true;
    char *end;
    long keep = strtol(text, &end, 10);
    long of = *end == ':' && isdigit((unsigned char)end[1]) ? strtol(end + 1, &end, 10) : 0;
    if (*end || keep < 1 || keep > of || of > WIDEST_GROUP)
        return lathe_refuse(error,
                            "pattern: '%s' is neither none nor N:M, which keeps N of every M "
                            "inputs (1 <= N <= M <= %d), such as 2:4",
                            text, WIDEST_GROUP);
    rule->keep = (int)keep;
    rule->of = (int)of;
    return true;
}

bool lathe_prune_rule_read(lathe_prune_rule *rule, const lathe_config *config, const char *metric,
                           lathe_error *error) {
    rule->sparsity = lathe_config_number(config, "sparsity");
    rule->whole_matrix = lathe_config_has(config, "group")
                             ? lathe_config_is(config, "group", "matrix")
                             : lathe_same(metric, "magnitude");
    return lathe_prune_pattern_parse(rule, lathe_config_text(config, "pattern"), error);
}

bool lathe_prune_rule_fits(const lathe_prune_rule *rule, const char *matrix, int64_t columns,
                           lathe_error *error) {
    return !rule->of || columns % rule->of == 0 ||
           lathe_refuse(error, "pattern: %s has %lld inputs, which is not divisible by %d", matrix,
                        (long long)columns, rule->of);
}

int64_t lathe_prune_share(int64_t count, double sparsity) {
    return (int64_t)floor((double)count * sparsity + 1e-9);
}

bool lathe_prune_all_finite(const float *scores, int64_t count) {
    enum { LANES = 16 };
    float lanes[LANES] = {0}, total = 0; /* 0 x is 0, unless x is NaN or infinite */
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += 0 * scores[at + lane];
    for (; at < count; at++)
        total += 0 * scores[at];
    for (int lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total == 0;
}

/* An integer that sorts as the float does. Adding 0 makes -0 and 0 a tie. */
static uint32_t key_of(float score) {
    uint32_t bits;
    score += 0.0f;
    memcpy(&bits, &score, sizeof bits);
    return bits ^ ((uint32_t)((int32_t)bits >> 31) | 0x80000000u);
}

/* Radix selection of the key of rank `*rank` (from 0), a byte at a time. `*rank` becomes its rank
 * among equal keys. The keys that are still in question are gathered once they are few. */
static uint32_t select_key(const float *scores, int64_t count, int64_t *rank) {
    enum { ROOM = 4096 };
    float few[ROOM + 1];
    uint32_t prefix = 0, known = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        uint32_t counts[256] = {0}, byte = 0;
        for (int64_t i = 0; i < count; i++) {
            uint32_t key = key_of(scores[i]);
            counts[key >> shift & 255] += (key & known) == prefix;
        }
        for (; *rank >= counts[byte]; byte++)
            *rank -= counts[byte];
        prefix |= byte << shift;
        known |= 255u << shift;
        if (counts[byte] > ROOM)
            continue;
        int64_t left = 0;
        for (int64_t i = 0; i < count; i++) {
            few[left] = scores[i];
            left += (key_of(few[left]) & known) == prefix;
        }
        if (left == 1)
            return key_of(few[0]);
        scores = few;
        count = left;
    }
    return prefix;
}

/* For a short group, counting the scores that go before each one is quicker. */
static void lowest_of_few(const float *scores, int count, int wanted, uint8_t *removed) {
    for (int i = 0; i < count; i++) {
        int before = 0;
        for (int j = 0; j < count; j++)
            before += (scores[j] < scores[i]) | ((scores[j] == scores[i]) & (j < i));
        removed[i] = before < wanted;
    }
}

void lathe_prune_lowest(const float *scores, int64_t count, int64_t wanted, uint8_t *removed) {
    if (wanted <= 0 || wanted >= count) {
        memset(removed, wanted > 0, (size_t)count);
        return;
    }
    if (count <= 16) {
        lowest_of_few(scores, (int)count, (int)wanted, removed);
        return;
    }
    int64_t ties = wanted - 1;
    uint32_t last = select_key(scores, count, &ties);
    for (int64_t i = 0; i < count; i++) {
        uint32_t key = key_of(scores[i]);
        removed[i] = key < last;
        if (key == last)
            removed[i] = ties-- >= 0;
    }
}

typedef struct {
    const float *scores;
    uint8_t *removed;
    int64_t groups, size, wanted, groups_per_part;
} choice;

static void choose_part(void *context, int64_t part) {
    const choice *c = context;
    int64_t first = part * c->groups_per_part, end = first + c->groups_per_part;
    for (int64_t at = first * c->size; first < end && first < c->groups; first++, at += c->size)
        if (c->size == 4) /* a constant length unrolls */
            lowest_of_few(c->scores + at, 4, (int)c->wanted, c->removed + at);
        else
            lathe_prune_lowest(c->scores + at, c->size, c->wanted, c->removed + at);
}

void lathe_prune_choose(const lathe_prune_rule *rule, const float *scores, int64_t rows,
                        int64_t columns, uint8_t *removed) {
    int64_t size = rule->of ? rule->of : rule->whole_matrix ? rows * columns : columns;
    int64_t wanted = rule->of ? rule->of - rule->keep : lathe_prune_share(size, rule->sparsity);
    choice c = {scores, removed, rows * columns / size, size, wanted, 1 + 65536 / size};
    lathe_parallel((c.groups + c.groups_per_part - 1) / c.groups_per_part, choose_part, &c);
}
