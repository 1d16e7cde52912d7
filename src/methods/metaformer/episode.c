#include "methods/metaformer/episode.h"

#include <math.h>

lathe_metaformer_classes lathe_metaformer_classes_of(const lathe_image_set *set,
                                                     const bool *chosen) {
    size_t all = set->classes.count;
    lathe_metaformer_classes classes = {set, 0, lathe_alloc(all, sizeof(int64_t)),
                                        lathe_alloc(all, sizeof(lathe_rows))};
    for (int64_t row = 0; row < set->count; row++) {
        lathe_rows *members = &classes.members[set->labels[row]];
        if (!chosen || chosen[set->labels[row]]) {
            members->items = lathe_grow(members->items, (size_t)members->count, sizeof row);
            members->items[members->count++] = row;
        }
    }
    for (size_t id = 0; id < all; id++)
        if (classes.members[id].count) {
            classes.ids[classes.count] = (int64_t)id;
            classes.members[classes.count++] = classes.members[id];
        }
    return classes;
}

void lathe_metaformer_classes_free(lathe_metaformer_classes *classes) {
    for (int64_t i = 0; i < classes->count; i++)
        free(classes->members[i].items);
    free(classes->members);
    free(classes->ids);
    *classes = (lathe_metaformer_classes){0};
}

int64_t lathe_metaformer_usable(const lathe_metaformer_classes *classes, int64_t shot) {
    int64_t usable = 0;
    for (int64_t i = 0; i < classes->count; i++)
        usable += classes->members[i].count > shot;
    return usable;
}

static lathe_metaformer_episode with_room(int64_t classes, int64_t support, int64_t queries) {
    return (lathe_metaformer_episode){.support.labels =
                                          lathe_alloc((size_t)support, sizeof(int64_t)),
                                      .classes = lathe_alloc((size_t)classes, sizeof(int64_t)),
                                      .support_rows = lathe_alloc((size_t)support, sizeof(int64_t)),
                                      .query_rows = lathe_alloc((size_t)queries, sizeof(int64_t)),
                                      .truth = lathe_alloc((size_t)queries, sizeof(int64_t))};
}

static void add_class(lathe_metaformer_episode *episode, lathe_rows members, int64_t shot,
                      int64_t queries, lathe_rng *rng) {
    int64_t *left = lathe_duplicate(members.items, (size_t)members.count, sizeof *left);
    int64_t label = episode->support.classes++;
    for (int64_t i = 0; i < members.count && i < shot + queries; i++) {
        int64_t place = i + (int64_t)lathe_rng_below(rng, (uint64_t)(members.count - i)),
                row = left[place];
        left[place] = left[i];
        if (i < shot) {
            episode->support_rows[episode->support.count] = row;
            episode->support.labels[episode->support.count++] = label;
            continue;
        }
        /* Each query takes a random place, and sends whoever had it to the end. */
        place = (int64_t)lathe_rng_below(rng, (uint64_t)episode->queries + 1);
        episode->query_rows[episode->queries] = episode->query_rows[place];
        episode->truth[episode->queries++] = episode->truth[place];
        episode->query_rows[place] = row;
        episode->truth[place] = label;
    }
    free(left);
}

lathe_metaformer_episode lathe_metaformer_draw(const lathe_metaformer_classes *classes, int64_t way,
                                               int64_t shot, int64_t queries, lathe_rng *rng) {
    int64_t all = classes->set->count, *order = lathe_alloc((size_t)classes->count, sizeof *order);
    lathe_metaformer_episode episode =
        with_room(way, way * shot, way * queries < all ? way * queries : all);
    episode.support_set = episode.query_set = classes->set;
    lathe_rng_permutation(rng, order, classes->count);
    for (int64_t i = 0; i < classes->count && episode.support.classes < way; i++)
        if (classes->members[order[i]].count > shot) {
            episode.classes[episode.support.classes] = classes->ids[order[i]];
            add_class(&episode, classes->members[order[i]], shot, queries, rng);
        }
    free(order);
    return episode;
}

lathe_metaformer_episode lathe_metaformer_episode_of(const lathe_image_set *support,
                                                     const lathe_image_set *query) {
    lathe_metaformer_classes classes = lathe_metaformer_classes_of(support, NULL);
    lathe_metaformer_episode episode = with_room(classes.count, support->count, query->count);
    int64_t *known = lathe_alloc(query->classes.count + 1, sizeof *known); /* 1 + a label */
    episode.support_set = support;
    episode.query_set = query;
    for (int64_t label = 0; label < classes.count; label++) {
        episode.classes[episode.support.classes++] = classes.ids[label];
        known[1 + lathe_strings_find(&query->classes, support->classes.items[classes.ids[label]])] =
            1 + label;
        for (int64_t i = 0; i < classes.members[label].count; i++) {
            episode.support_rows[episode.support.count] = classes.members[label].items[i];
            episode.support.labels[episode.support.count++] = label;
        }
    }
    known[0] = 0;
    for (; episode.queries < query->count; episode.queries++) {
        episode.query_rows[episode.queries] = episode.queries;
        episode.truth[episode.queries] =
            query->labels ? known[1 + query->labels[episode.queries]] - 1 : -1;
    }
    free(known);
    lathe_metaformer_classes_free(&classes);
    return episode;
}

void lathe_metaformer_episode_free(lathe_metaformer_episode *episode) {
    free(episode->support.labels);
    free(episode->support.label_rows);
    free(episode->classes);
    free(episode->support_rows);
    free(episode->query_rows);
    free(episode->truth);
    *episode = (lathe_metaformer_episode){0};
}

int64_t lathe_metaformer_pick(const float *answer, int64_t classes) {
    int64_t best = 0;
    for (int64_t k = 1; k < classes; k++)
        best = answer[k] > answer[best] ? k : best;
    return best;
}

lathe_metaformer_score lathe_metaformer_score_of(const lathe_metaformer_episode *episode,
                                                 const float *answers) {
    lathe_metaformer_score score = {0};
    int64_t classes = episode->support.classes;
    for (int64_t i = 0; answers && i < episode->queries; i++) {
        const float *answer = answers + i * classes;
        if (episode->truth[i] < 0 || isnan(*answer))
            continue;
        score.scored++;
        score.accuracy += lathe_metaformer_pick(answer, classes) == episode->truth[i];
        score.nll -= answer[episode->truth[i]];
    }
    score.accuracy = score.scored ? score.accuracy / (double)score.scored : NAN;
    score.nll = score.scored ? score.nll / (double)score.scored : NAN;
    return score;
}
