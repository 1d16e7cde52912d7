#include "methods/moe/rule.h"

#include <math.h>

static const char *const names[LATHE_MOE_SCORE_COUNT] = {
    "norm_change",   "random",  "router_norm", "router_shift",
    "weight_change", "reverse", "usage",       "gate"};

const char *lathe_moe_score_name(lathe_moe_score score) {
    return names[score];
}

lathe_moe_score lathe_moe_score_named(const char *name) {
    for (lathe_moe_score score = 0; score < LATHE_MOE_SCORE_COUNT; score++)
        if (lathe_same(name, names[score]))
            return score;
    return LATHE_MOE_NORM_CHANGE;
}

lathe_moe_scores lathe_moe_scores_new(lathe_moe_shape shape) {
    size_t count = LATHE_MOE_SCORE_COUNT * lathe_moe_size(shape);
    lathe_moe_scores scores = {shape, lathe_alloc(count, sizeof(double))};
    for (size_t i = 0; i < count; i++)
        scores.values[i] = NAN;
    return scores;
}

double *lathe_moe_scores_of(const lathe_moe_scores *scores, lathe_moe_score score) {
    return scores->values + score * lathe_moe_size(scores->shape);
}

bool lathe_moe_scores_have(const lathe_moe_scores *scores, lathe_moe_score score) {
    return !isnan(*lathe_moe_scores_of(scores, score));
}

double lathe_moe_squares(const float *a, const float *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double difference = (double)a[i] - (b ? (double)b[i] : 0);
        sum += difference * difference;
    }
    return sum;
}

void lathe_moe_score_router(lathe_moe_scores *scores, size_t place, const float *before,
                            const float *after, int64_t width) {
    double norm = sqrt(lathe_moe_squares(after, NULL, width));
    double delta = norm - sqrt(lathe_moe_squares(before, NULL, width));
    lathe_moe_scores_of(scores, LATHE_MOE_NORM_CHANGE)[place] = delta;
    lathe_moe_scores_of(scores, LATHE_MOE_REVERSE)[place] = 0 - delta;
    lathe_moe_scores_of(scores, LATHE_MOE_ROUTER_NORM)[place] = norm;
    lathe_moe_scores_of(scores, LATHE_MOE_ROUTER_SHIFT)[place] =
        sqrt(lathe_moe_squares(after, before, width));
}

void lathe_moe_score_randomly(lathe_moe_shape shape, lathe_rng rng, double *values) {
    for (size_t i = 0; i < lathe_moe_size(shape); i++)
        values[i] = lathe_rng_uniform(&rng);
}

/* Below 0 if `keep` is above the experts. */
static int64_t asked_to_remove(const lathe_json *values, lathe_moe_shape shape) {
    int64_t each = shape.experts / shape.groups, keep = lathe_json_get_int(values, "keep", 0);
    if (keep)
        return each - keep / shape.groups;
    return (int64_t)floor(lathe_json_get_number(values, "ratio", 0) * (double)each + 1e-9);
}

lathe_moe_depth lathe_moe_depth_of(const lathe_json *values, lathe_moe_shape shape) {
    int64_t removed = asked_to_remove(values, shape), most = shape.experts / shape.groups - 1;
    return (lathe_moe_depth){(int)(removed < 0      ? 0
                                   : removed > most ? most
                                                    : removed),
                             lathe_json_get_text(values, "layers", NULL)};
}

/* The digits at `text` as an index, or -1. Sets `*end` past them. */
static int read_index(const char *text, const char **end) {
    size_t digits = strspn(text, "0123456789");
    *end = text + digits;
    return digits && digits < 9 ? (int)strtol(text, NULL, 10) : -1;
}

static int layer_named(const char *item) {
    const char *end;
    int layer = read_index(item, &end);
    return *end ? -1 : layer;
}

static bool means_all(const char *layers) {
    return !layers || lathe_same(layers, "all");
}

static bool is_chosen(const char *layers, int layer) {
    lathe_strings items = lathe_split(layers, ',');
    bool chosen = means_all(layers);
    for (size_t i = 0; i < items.count; i++)
        chosen = chosen || layer_named(items.items[i]) == layer;
    lathe_strings_free(&items);
    return chosen;
}

/* NaN ranks last, so that the order is total. */
static bool outranks(const double *values, int a, int b) {
    double first = isnan(values[a]) ? -INFINITY : values[a];
    double second = isnan(values[b]) ? -INFINITY : values[b];
    return first > second || (first == second && a < b);
}

void lathe_moe_cut(lathe_moe_shape shape, const double *values, lathe_moe_depth depth, bool *kept) {
    int each = shape.experts / shape.groups;
    for (int layer = 0; layer < shape.layers; layer++) {
        int keep = each - (is_chosen(depth.layers, layer) ? depth.removed : 0);
        for (int group = 0; group < shape.groups; group++, values += each)
            for (int expert = 0; expert < each; expert++) {
                int ahead = 0;
                for (int other = 0; other < each; other++)
                    ahead += outranks(values, other, expert);
                *kept++ = ahead < keep;
            }
    }
}

/* The place in [layers, experts] of "LAYER:EXPERT", or -1. */
static int64_t place_named(lathe_moe_shape shape, const char *item) {
    const char *end;
    int layer = read_index(item, &end), expert = *end == ':' ? read_index(end + 1, &end) : -1;
    bool fits =
        !*end && layer >= 0 && layer < shape.layers && expert >= 0 && expert < shape.experts;
    return fits ? (int64_t)layer * shape.experts + expert : -1;
}

void lathe_moe_flip(lathe_moe_shape shape, const char *list, bool *kept) {
    lathe_strings items = lathe_split(list, ',');
    for (size_t i = 0; i < items.count; i++) {
        int64_t place = place_named(shape, items.items[i]);
        if (place >= 0)
            kept[place] = !kept[place];
    }
    lathe_strings_free(&items);
}

char *lathe_moe_flips_join(const char *a, const char *b) {
    lathe_strings lists[] = {lathe_split(a, ','), lathe_split(b, ',')}, joined = {0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < lists[side].count; i++)
            if (lathe_strings_find(&lists[!side], lists[side].items[i]) < 0)
                lathe_strings_add(&joined, lists[side].items[i]);
    char *text = lathe_strings_join(&joined, ",");
    lathe_strings_free(&lists[0]);
    lathe_strings_free(&lists[1]);
    lathe_strings_free(&joined);
    return text;
}

void lathe_moe_cut_by_keys(const lathe_moe_scores *scores, const lathe_json *values, bool *kept) {
    lathe_moe_score score = lathe_moe_score_named(lathe_json_get_text(values, "score", NULL));
    lathe_moe_cut(scores->shape, lathe_moe_scores_of(scores, score),
                  lathe_moe_depth_of(values, scores->shape), kept);
    lathe_moe_flip(scores->shape, lathe_json_get_text(values, "flip", NULL), kept);
}

static bool check_lists(const lathe_json *values, lathe_moe_shape shape, lathe_error *error) {
    const char *chosen = lathe_json_get_text(values, "layers", NULL);
    lathe_strings layers = lathe_split(means_all(chosen) ? NULL : chosen, ',');
    lathe_strings flips = lathe_split(lathe_json_get_text(values, "flip", NULL), ',');
    bool ok = true;
    for (size_t i = 0; ok && i < layers.count; i++) {
        int layer = layer_named(layers.items[i]);
        if (layer < 0 || layer >= shape.layers)
            ok = lathe_refuse(error,
                              "layers: '%s' is not a layer of experts; give all, or a list of "
                              "numbers from 0 to %d",
                              layers.items[i], shape.layers - 1);
    }
    for (size_t i = 0; ok && i < flips.count; i++)
        if (place_named(shape, flips.items[i]) < 0)
            ok = lathe_refuse(error, "flip: '%s' is not LAYER:EXPERT, from 0:0 to %d:%d",
                              flips.items[i], shape.layers - 1, shape.experts - 1);
    lathe_strings_free(&layers);
    lathe_strings_free(&flips);
    return ok;
}

bool lathe_moe_check_keys(const lathe_json *values, lathe_moe_shape shape, lathe_error *error) {
    int keep = (int)lathe_json_get_int(values, "keep", 0);
    if (keep > shape.experts)
        return lathe_refuse(error, "keep: is %d, but a layer has only %d experts", keep,
                            shape.experts);
    if (keep && keep < shape.groups)
        return lathe_refuse(error, "keep: must be at least %d, an expert for each group",
                            shape.groups);
    if (asked_to_remove(values, shape) >= shape.experts / shape.groups)
        return lathe_refuse(error, "ratio: would leave no expert");
    return check_lists(values, shape, error);
}

int lathe_moe_count_kept(const bool *kept, size_t count) {
    int total = 0;
    for (size_t i = 0; i < count; i++)
        total += kept[i];
    return total;
}

char *lathe_moe_kept_text(lathe_moe_shape shape, const bool *kept) {
    lathe_buffer text = {0};
    for (int layer = 0; layer < shape.layers; layer++) {
        lathe_buffer_add(&text, layer ? ";" : "");
        for (int expert = 0, listed = 0; expert < shape.experts; expert++)
            if (*kept++)
                lathe_buffer_format(&text, "%s%d", listed++ ? "," : "", expert);
    }
    return lathe_buffer_take(&text);
}
