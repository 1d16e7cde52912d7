/* What stands between a system and its next level, in words. */
#include "methods/levels/standing.h"

#include <math.h>

enum { NEAREST = 4, LISTED = 8 };

typedef struct {
    const lathe_levels_benchmark *benchmark;
    size_t system;
    lathe_levels_criteria criteria;
    lathe_levels_standing standing;
    lathe_strings sentences;
} inquiry;

typedef struct {
    const char *name;
    int level;
    double percentile;
} candidate;

static int nearest_first(const void *a, const void *b) {
    const candidate *first = a, *second = b;
    double one = fmax(first->percentile, -1), other = fmax(second->percentile, -1);
    if (first->level != second->level)
        return second->level - first->level;
    return one != other ? (other > one) - (other < one) : strcmp(first->name, second->name);
}

/* Adds " Nearest: ..." for the measured tasks that are closest to `level` from below. */
static void add_nearest(lathe_buffer *text, const inquiry *q, int level, bool meta_only) {
    const lathe_levels_benchmark *b = q->benchmark;
    candidate *short_of = lathe_alloc(b->scored_count, sizeof *short_of);
    size_t count = 0;
    for (size_t i = 0; i < b->scored_count; i++) {
        const lathe_levels_task *task = &b->tasks[b->scored[i]];
        lathe_levels_grade grade = lathe_levels_grade_at(b, q->system, b->scored[i]);
        if (lathe_levels_is_measured(&grade) && grade.level[LATHE_LEVELS_POINT] < level &&
            (!meta_only || lathe_levels_is_metacognitive(task)))
            short_of[count++] = (candidate){task->name, grade.level[LATHE_LEVELS_POINT],
                                            grade.percentile[LATHE_LEVELS_POINT]};
    }
    qsort(short_of, count, sizeof *short_of, nearest_first);
    for (size_t i = 0; i < count && i < NEAREST; i++) {
        lathe_buffer_format(text, "%s %s", i ? "," : " Nearest:", short_of[i].name);
        if (!isnan(short_of[i].percentile))
            lathe_buffer_format(text, " (%s)", lathe_levels_format(short_of[i].percentile).text);
    }
    lathe_buffer_add(text, count ? "." : "");
    free(short_of);
}

static void say_shortfall(inquiry *q, int reached, bool meta_only) {
    if (reached == LATHE_LEVELS_TOP)
        return;
    const lathe_levels_shares *shares = meta_only ? &q->standing.meta_shares : &q->standing.shares;
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "%s %s needs %s%s%% of the %s at that level, and has %s%%.",
                        lathe_levels_names[reached + 1], meta_only ? "metacognition" : "breadth",
                        q->criteria.most < 1 ? "over " : "",
                        lathe_format_short(100 * q->criteria.most, 4).text,
                        meta_only ? "metacognitive tasks" : "tasks, weighted by domain,",
                        lathe_format_short(100 * shares->at_least[reached + 1], 3).text);
    add_nearest(&text, q, reached + 1, meta_only);
    lathe_strings_take(&q->sentences, lathe_buffer_take(&text));
}

/* Frees `names`. */
static void say_list(inquiry *q, const char *lead, lathe_strings *names) {
    char *list = lathe_levels_list(names, LISTED);
    if (names->count)
        lathe_strings_take(&q->sentences, lathe_format("%s: %s.", lead, list));
    free(list);
    lathe_strings_free(names);
}

static void say_missing(inquiry *q) {
    const lathe_levels_benchmark *b = q->benchmark;
    lathe_strings unmeasured = {0}, unstated = {0}, kinds = {0};
    bool tested[LATHE_KIND_COUNT] = {false};
    for (size_t i = 0; i < b->scored_count; i++) {
        const lathe_levels_task *task = &b->tasks[b->scored[i]];
        lathe_levels_grade grade = lathe_levels_grade_at(b, q->system, b->scored[i]);
        tested[task->kind] |= lathe_levels_is_measured(&grade);
        if (!lathe_levels_is_measured(&grade))
            lathe_strings_take(&unmeasured, lathe_format("%s (%s)", task->name,
                                                         lathe_levels_rule_names[grade.rule]));
        else if (!task->skilled && !task->population)
            lathe_strings_add(&unstated, task->name);
    }
    for (int kind = LATHE_KIND_LEARNING; kind < LATHE_KIND_PHYSICAL; kind++)
        if (!tested[kind])
            lathe_strings_add(&kinds, lathe_levels_kind_names[kind]);
    say_list(q, "Metacognitive kinds without a measured task", &kinds);
    say_list(q, "Unmeasured, and so counted at level 0", &unmeasured);
    say_list(q, "No reference group is stated for", &unstated);
}

char *lathe_levels_population_warning(const lathe_levels_benchmark *benchmark) {
    lathe_dictionary groups = {0};
    size_t count = 0;
    for (size_t i = 0; i < benchmark->scored_count; i++) {
        const char *population = benchmark->tasks[benchmark->scored[i]].population;
        count += population != NULL;
        if (population)
            lathe_dictionary_add(&groups, population);
    }
    char *names = lathe_levels_list(&groups.words, NEAREST);
    char *warning = count ? lathe_format("The reference group is not skilled adults on %zu of %zu "
                                         "tasks (%s), so their levels may be too high.",
                                         count, benchmark->scored_count, names)
                          : NULL;
    free(names);
    lathe_dictionary_free(&groups);
    return warning;
}

lathe_strings lathe_levels_gaps(const lathe_levels_benchmark *benchmark, size_t system,
                                lathe_levels_criteria criteria) {
    inquiry q = {benchmark, system, criteria,
                 .standing = lathe_levels_standing_of(benchmark, system, criteria)};
    int breadth = q.standing.breadth[LATHE_LEVELS_POINT],
        meta = q.standing.meta[LATHE_LEVELS_POINT];
    if (q.standing.domains < criteria.min_domains)
        lathe_strings_take(&q.sentences,
                           lathe_format("Generality is not shown: it needs measured cognitive "
                                        "tasks in %zu domains, and has %zu.",
                                        criteria.min_domains, q.standing.domains));
    if (!q.standing.meta_measured)
        lathe_strings_add(&q.sentences,
                          "Generality is not shown: no measured task tests metacognition.");
    else if (meta <= breadth)
        say_shortfall(&q, meta, true);
    say_shortfall(&q, breadth, false);
    say_missing(&q);
    char *warning = lathe_levels_population_warning(benchmark);
    if (warning)
        lathe_strings_take(&q.sentences, warning);
    return q.sentences;
}
