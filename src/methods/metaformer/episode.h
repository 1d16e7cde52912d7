/* Episodes: a few labelled images and some to label, given by the user or drawn from classes. */
#ifndef LATHE_METAFORMER_EPISODE_H
#define LATHE_METAFORMER_EPISODE_H

#include "methods/metaformer/session.h"
#include "methods/metaformer/tokens.h"

typedef struct {
    const lathe_image_set *support_set, *query_set;
    lathe_metaformer_support support;
    int64_t *classes; /* [support.classes] among the support set's */
    int64_t *support_rows, *query_rows;
    int64_t queries;
    int64_t *truth; /* [queries], -1 where unknown. It is for scoring, and reaches no model. */
} lathe_metaformer_episode;

/* Some of a set's classes, each with its images. */
typedef struct {
    const lathe_image_set *set;
    int64_t count;
    int64_t *ids;
    lathe_rows *members;
} lathe_metaformer_classes;

/* `chosen` has a flag for each class of the set; NULL takes all. */
lathe_metaformer_classes lathe_metaformer_classes_of(const lathe_image_set *set,
                                                     const bool *chosen);
void lathe_metaformer_classes_free(lathe_metaformer_classes *classes);
/* How many have an image to spare after `shot`. */
int64_t lathe_metaformer_usable(const lathe_metaformer_classes *classes, int64_t shot);

/* `way` usable classes, with up to `queries` shuffled queries each. */
lathe_metaformer_episode lathe_metaformer_draw(const lathe_metaformer_classes *classes, int64_t way,
                                               int64_t shot, int64_t queries, lathe_rng *rng);
/* All of both sets. A query's class is known if the support has one of that name. */
lathe_metaformer_episode lathe_metaformer_episode_of(const lathe_image_set *support,
                                                     const lathe_image_set *query);
void lathe_metaformer_episode_free(lathe_metaformer_episode *episode);

typedef struct {
    int64_t scored;
    double accuracy, nll;
} lathe_metaformer_score;

/* Of log probabilities [queries, classes]. */
lathe_metaformer_score lathe_metaformer_score_of(const lathe_metaformer_episode *episode,
                                                 const float *answers);
int64_t lathe_metaformer_pick(const float *answer, int64_t classes);

/* Generated characters of 2 to 4 curved strokes, 28 x 28 and always the same: drawings
 * first .. first + count - 1 of each of `classes` classes from `first_class`. */
typedef struct {
    int64_t first_class, classes, first, count;
} lathe_metaformer_glyph_range;

bool lathe_metaformer_glyphs(lathe_image_set *set, lathe_metaformer_glyph_range range,
                             const lathe_fit *fit, lathe_error *error);

#endif
