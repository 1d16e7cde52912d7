#include "methods/pivot/search.h"

#include <math.h>

enum { MOST_TRIES = 100 };

size_t lathe_pivot_search_bytes(int instances) {
    return sizeof(lathe_pivot_search) + (size_t)instances * sizeof(lathe_pivot_instance);
}

int lathe_pivot_most_markers(const lathe_pivot_space *space) {
    int fit = LATHE_PIVOT_MOST_NUMBERS / lathe_pivot_size(space);
    return fit < LATHE_PIVOT_MOST_MARKERS ? fit : LATHE_PIVOT_MOST_MARKERS;
}

void lathe_pivot_search_begin(lathe_pivot_search *search, int instances) {
    search->count = instances;
    search->voting = false;
    for (int i = 0; i < instances; i++)
        search->instances[i].turns = 0;
}

int lathe_pivot_find(const lathe_pivot_round *round, int label) {
    for (int place = 0; place < round->count; place++)
        if (round->labels[place] == label)
            return place;
    return -1;
}

lathe_rng lathe_pivot_round_rng(const lathe_rng *rng, const lathe_pivot_round *round) {
    return lathe_rng_split(rng, (uint64_t)round->instance << 16 | (uint64_t)round->turn);
}

static const lathe_pivot_round *latest(const lathe_pivot_instance *instance, bool sampled) {
    for (int turn = instance->turns; turn-- > 0;) {
        const lathe_pivot_round *round = &instance->rounds[turn];
        if (round->fitted && (!sampled || round->kind == LATHE_PIVOT_SAMPLED))
            return round;
    }
    return NULL;
}

const lathe_pivot_round *lathe_pivot_last_fit(const lathe_pivot_instance *instance) {
    return latest(instance, true);
}

static void open_round(lathe_pivot_round *round, lathe_pivot_round_kind kind, int instance,
                       int turn) {
    memset(round, 0, offsetof(lathe_pivot_round, actions));
    round->kind = kind;
    round->instance = instance;
    round->turn = turn;
    round->wanted = 1;
}

static void add_marker(lathe_pivot_round *round, int size, const double *action, int label) {
    memcpy(round->actions + (ptrdiff_t)round->count * size, action, (size_t)size * sizeof *action);
    round->labels[round->count++] = (int16_t)label;
}

/* The first of `centres` that a disc there would crowd, or `count`. */
static int first_near(const lathe_pivot_space *space, const lathe_point *centres, int count,
                      lathe_point centre) {
    double least = pow(LATHE_PIVOT_SPACING * space->radius, 2);
    int i = 0;
    while (i < count && pow(centres[i].x - centre.x, 2) + pow(centres[i].y - centre.y, 2) >= least)
        i++;
    return i;
}

/* From `fit`, or uniformly if that is NULL. A candidate that finds no room is left out. */
static void sample(lathe_pivot_round *round, const lathe_pivot_rules *rules,
                   const lathe_pivot_round *fit) {
    const lathe_pivot_space *space = rules->space;
    int size = lathe_pivot_size(space), wanted = fit ? rules->refine_samples : rules->samples;
    lathe_rng rng = lathe_pivot_round_rng(&rules->rng, round);
    lathe_point centres[LATHE_PIVOT_MOST_MARKERS] = {0};
    for (int n = 0; n < wanted && round->count < lathe_pivot_most_markers(space); n++) {
        double action[LATHE_PIVOT_MOST_SIZE] = {0}, widening = 1;
        for (int tries = 0; tries < MOST_TRIES; tries++) {
            for (int i = 0; i < size; i++) {
                double low = space->low[i % space->axes], high = space->high[i % space->axes];
                action[i] = fit ? fit->mean[i] + widening * fit->std[i] * lathe_rng_normal(&rng)
                                : low + (high - low) * lathe_rng_uniform(&rng);
            }
            if (!lathe_pivot_in_box(space, action) || !lathe_pivot_in_sight(space, action))
                continue;
            lathe_point centre = lathe_pivot_disc_of(space, action).centre;
            if (first_near(space, centres, round->count, centre) == round->count) {
                centres[round->count] = centre;
                add_marker(round, size, action, round->count + 1);
                break;
            }
            widening *= 1.1;
        }
    }
}

/* Rounding must not take the mean of actions on the box's edge outside it. */
static double held(const lathe_pivot_space *space, int i, double value) {
    return fmax(space->low[i % space->axes], fmin(space->high[i % space->axes], value));
}

/* To the picks, or with none to all the markers. */
static void refit(lathe_pivot_round *round, const lathe_pivot_rules *rules) {
    const lathe_pivot_space *space = rules->space;
    int count = round->picked ? round->picked : round->count;
    for (int i = 0; i < lathe_pivot_size(space); i++) {
        double sum = 0, squares = 0;
        for (int n = 0; n < count; n++)
            sum += lathe_pivot_action(round, space, round->picked ? round->picks[n] : n)[i];
        for (int n = 0; n < count; n++)
            squares +=
                pow(lathe_pivot_action(round, space, round->picked ? round->picks[n] : n)[i] -
                        sum / count,
                    2);
        double side = space->high[i % space->axes] - space->low[i % space->axes];
        round->mean[i] = held(space, i, sum / count);
        round->std[i] = side > 0 ? fmax(sqrt(squares / count), rules->min_std * side) : 0;
    }
    round->fitted = true;
}

void lathe_pivot_answer(lathe_pivot_round *round, const lathe_pivot_rules *rules, const int *labels,
                        int count) {
    round->tries++;
    round->closed = count > 0 || round->tries > rules->reask;
    round->picked = count;
    for (int n = 0; n < count; n++)
        round->picks[n] = (int16_t)lathe_pivot_find(round, labels[n]);
    if (count || (round->closed && round->kind != LATHE_PIVOT_SAMPLED))
        refit(round, rules);
}

static int instance_left(const lathe_pivot_instance *instance, const lathe_pivot_rules *rules) {
    const lathe_pivot_round *last = instance->turns ? &instance->rounds[instance->turns - 1] : NULL;
    int open = last && !last->closed;
    if (last && last->kind == LATHE_PIVOT_FINAL)
        return open;
    int rounds =
        open + (rules->iterations > instance->turns ? rules->iterations - instance->turns : 0);
    const lathe_pivot_round *fit = lathe_pivot_last_fit(instance);
    return rounds + (rules->final_pick && (rounds || (fit && fit->picked > 1)));
}

static lathe_pivot_round *instance_question(lathe_pivot_instance *instance, int number,
                                            const lathe_pivot_rules *rules) {
    const lathe_pivot_space *space = rules->space;
    int size = lathe_pivot_size(space);
    while (instance_left(instance, rules)) {
        if (instance->turns && !instance->rounds[instance->turns - 1].closed)
            return &instance->rounds[instance->turns - 1];
        const lathe_pivot_round *fit = lathe_pivot_last_fit(instance);
        bool final = instance->turns >= rules->iterations;
        lathe_pivot_round *round = &instance->rounds[instance->turns];
        open_round(round, final ? LATHE_PIVOT_FINAL : LATHE_PIVOT_SAMPLED, number,
                   instance->turns++);
        if (final && fit) { /* in the order of their labels, which hides how they were ranked */
            for (int place = 0; place < fit->count; place++)
                for (int n = 0; n < fit->picked; n++)
                    if (fit->picks[n] == place)
                        add_marker(round, size, lathe_pivot_action(fit, space, place),
                                   fit->labels[place]);
            continue;
        }
        if (fit || !rules->candidates)
            sample(round, rules, fit);
        else
            for (int n = 0; n < rules->candidate_count; n++)
                add_marker(round, size, rules->candidates + (ptrdiff_t)n * size, n + 1);
        round->wanted = rules->top_k < round->count ? rules->top_k : round->count;
        round->closed = !round->count;
    }
    return NULL;
}

/* Makes a marker of the mean of each group of the instances' answers. */
static void group_answers(const lathe_pivot_search *search, const lathe_pivot_rules *rules,
                          lathe_pivot_round *vote) {
    const lathe_pivot_space *space = rules->space;
    int size = lathe_pivot_size(space), members[LATHE_PIVOT_MOST_INSTANCES] = {0};
    lathe_point firsts[LATHE_PIVOT_MOST_INSTANCES] = {0};
    open_round(vote, LATHE_PIVOT_VOTE, LATHE_PIVOT_MOST_INSTANCES, 0);
    for (int n = 0; n < search->count; n++) {
        const lathe_pivot_round *end = latest(&search->instances[n], false);
        if (!end)
            continue;
        lathe_point centre = lathe_pivot_disc_of(space, end->mean).centre;
        int group = rules->vote ? first_near(space, firsts, vote->count, centre) : 0;
        if (!members[group]++) {
            firsts[group] = centre;
            add_marker(vote, size, end->mean, group + 1);
        } else {
            for (int i = 0; i < size; i++)
                vote->actions[group * size + i] += end->mean[i];
        }
    }
    for (int group = 0; group < vote->count; group++)
        for (int i = group * size; i < (group + 1) * size; i++)
            vote->actions[i] = held(space, i, vote->actions[i] / members[group]);
}

int lathe_pivot_questions_left(const lathe_pivot_search *search, const lathe_pivot_rules *rules) {
    if (search->voting)
        return !search->vote.closed;
    int left = 0;
    for (int n = 0; n < search->count; n++)
        left += instance_left(&search->instances[n], rules);
    if (left)
        return left + (rules->vote && search->count > 1);
    lathe_pivot_round vote;
    group_answers(search, rules, &vote);
    return vote.count > 1;
}

size_t lathe_pivot_questions(lathe_pivot_search *search, const lathe_pivot_rules *rules,
                             lathe_pivot_round **open, size_t most) {
    size_t count = 0;
    for (int n = 0; !search->voting && n < search->count && count < most; n++)
        count += (open[count] = instance_question(&search->instances[n], n, rules)) != NULL;
    if (count)
        return count;
    if (!search->voting) {
        group_answers(search, rules, &search->vote);
        search->voting = search->vote.count > 1;
    }
    open[0] = &search->vote;
    return search->voting && !search->vote.closed;
}

lathe_pivot_round *lathe_pivot_undo(lathe_pivot_search *search) {
    for (int n = search->count; n-- > 0;) {
        lathe_pivot_instance *instance = &search->instances[n];
        for (int turn = instance->turns; turn-- > 0;) {
            lathe_pivot_round *round = &instance->rounds[turn];
            if (!round->closed || !round->count)
                continue;
            round->closed = round->fitted = search->voting = false;
            round->tries = round->cut_offs = round->picked = 0;
            instance->turns = turn + 1;
            return round;
        }
    }
    return NULL;
}

bool lathe_pivot_conclusion(const lathe_pivot_search *search, const lathe_pivot_rules *rules,
                            double *action) {
    lathe_pivot_round groups;
    const lathe_pivot_round *end = &search->vote;
    if (!search->voting || !end->fitted) {
        group_answers(search, rules, &groups);
        if (!groups.count)
            return false;
        refit(&groups, rules);
        end = &groups;
    }
    memcpy(action, end->mean, (size_t)lathe_pivot_size(rules->space) * sizeof *action);
    return true;
}
