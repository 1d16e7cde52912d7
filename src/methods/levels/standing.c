#include "methods/levels/standing.h"

#include <math.h>
#include <stdio.h>

static const double slack = 1e-9; /* so that three sixths are not "above a half" by rounding */

static void add_shares(lathe_levels_shares *sum, const lathe_levels_shares *part) {
    for (int level = 0; level < LATHE_LEVELS_COUNT; level++)
        sum->at_least[level] += part->at_least[level];
}

static lathe_levels_shares mean_of(lathe_levels_shares sum, double count) {
    for (int level = 0; level < LATHE_LEVELS_COUNT && count > 0; level++)
        sum.at_least[level] /= count;
    return sum;
}

/* All zero if no task of the domain counts. Otherwise the share at level 0 or above is 1. */
static lathe_levels_shares domain_shares(const lathe_levels_benchmark *b, size_t system,
                                         size_t domain, int bound, bool meta_only) {
    lathe_levels_shares counts = {0};
    for (size_t i = b->starts[domain]; i < b->starts[domain + 1]; i++) {
        if (meta_only && !lathe_levels_is_metacognitive(&b->tasks[b->scored[i]]))
            continue;
        for (int level = lathe_levels_grade_at(b, system, b->scored[i]).level[bound]; level >= 0;
             level--)
            counts.at_least[level]++;
    }
    return mean_of(counts, counts.at_least[0]);
}

static lathe_levels_shares system_shares(const lathe_levels_benchmark *b, size_t system, int bound,
                                         bool meta_only) {
    lathe_levels_shares sum = {0};
    for (size_t domain = 0; domain < b->domain_count; domain++) {
        lathe_levels_shares part = domain_shares(b, system, domain, bound, meta_only);
        add_shares(&sum, &part);
    }
    return mean_of(sum, sum.at_least[0]);
}

int lathe_levels_reached(const lathe_levels_shares *shares, double most) {
    int level = LATHE_LEVELS_TOP;
    while (level > 0 && shares->at_least[level] <= most + slack &&
           shares->at_least[level] < 1 - slack)
        level--;
    return level;
}

static void count_measured(const lathe_levels_benchmark *b, size_t system,
                           lathe_levels_standing *standing) {
    for (size_t domain = 0; domain < b->domain_count; domain++) {
        bool cognitive = false;
        for (size_t i = b->starts[domain]; i < b->starts[domain + 1]; i++) {
            lathe_levels_grade grade = lathe_levels_grade_at(b, system, b->scored[i]);
            bool measured = lathe_levels_is_measured(&grade);
            bool meta = lathe_levels_is_metacognitive(&b->tasks[b->scored[i]]);
            cognitive |= measured && !meta;
            standing->meta_measured += measured && meta;
            standing->unmeasured += !measured;
        }
        standing->domains += cognitive;
    }
}

lathe_levels_standing lathe_levels_standing_of(const lathe_levels_benchmark *benchmark,
                                               size_t system, lathe_levels_criteria criteria) {
    lathe_levels_standing s = {0};
    count_measured(benchmark, system, &s);
    for (int bound = 0; bound < LATHE_LEVELS_BOUNDS; bound++) {
        lathe_levels_shares all = system_shares(benchmark, system, bound, false);
        lathe_levels_shares meta = system_shares(benchmark, system, bound, true);
        for (int level = 0; level < LATHE_LEVELS_COUNT && all.at_least[level] > 0; level++)
            s.narrow[bound] = level;
        s.breadth[bound] = lathe_levels_reached(&all, criteria.most);
        s.meta[bound] = lathe_levels_reached(&meta, criteria.most);
        if (s.domains >= criteria.min_domains)
            s.general[bound] = s.meta[bound] < s.breadth[bound] ? s.meta[bound] : s.breadth[bound];
        if (bound == LATHE_LEVELS_POINT) {
            s.shares = all;
            s.meta_shares = meta;
        }
    }
    return s;
}

lathe_label lathe_levels_label(int narrow, int general) {
    lathe_label label = {"ASI"};
    const char *suffix = general ? " AGI" : narrow ? " Narrow AI" : "";
    if (general < LATHE_LEVELS_TOP)
        snprintf(label.text, sizeof label.text, "%s%s",
                 lathe_levels_names[general ? general : narrow], suffix);
    return label;
}

lathe_levels_shares *lathe_levels_resample(const lathe_levels_benchmark *benchmark, size_t system,
                                           size_t count, lathe_rng rng, const atomic_bool *cancel,
                                           lathe_error *error) {
    size_t domains = benchmark->domain_count;
    lathe_levels_shares *resamples = lathe_alloc_data(count, sizeof *resamples, error);
    lathe_levels_shares *parts = lathe_alloc(domains, sizeof *parts);
    for (size_t domain = 0; domain < domains; domain++)
        parts[domain] = domain_shares(benchmark, system, domain, LATHE_LEVELS_POINT, false);
    for (size_t i = 0; resamples && i < count; i++) {
        lathe_levels_shares sum = {0};
        for (size_t draw = 0; draw < domains; draw++)
            add_shares(&sum, &parts[lathe_rng_below(&rng, domains)]);
        resamples[i] = mean_of(sum, (double)domains);
        if (!lathe_still_wanted(cancel, error)) {
            free(resamples);
            resamples = NULL;
        }
    }
    free(parts);
    return resamples;
}

double lathe_levels_confidence(const lathe_levels_shares *resamples, size_t count, int level,
                               double most) {
    size_t reached = 0;
    for (size_t i = 0; i < count; i++)
        reached += lathe_levels_reached(&resamples[i], most) >= level;
    return (double)reached / (double)count;
}
