#include "methods/levels/grade.h"

#include "base/text.h"
#include "numeric/beta.h"
#include "numeric/special.h"

#include <ctype.h>
#include <math.h>
#include <stdatomic.h>
#include <strings.h>

const char *const lathe_levels_names[] = {"Below Emerging", "Emerging", "Competent",
                                          "Expert",         "Virtuoso", "Superhuman"};
const double lathe_levels_thresholds[] = {NAN, NAN, 50, 90, 99, NAN};
const char *const lathe_levels_rule_names[] = {
    "contaminated", "beats best human", "stated percentile", "human sample", "mean and sd",
    "mean alone",   "unskilled alone",  "no evidence",       "absent"};

lathe_levels_evidence lathe_levels_no_evidence(void) {
    return (lathe_levels_evidence){NAN, NAN, NAN, NAN, NAN, .percentile = {NAN, NAN, NAN}};
}

lathe_levels_grade lathe_levels_unmeasured(lathe_levels_rule why) {
    return (lathe_levels_grade){why, {NAN, NAN, NAN}, {0, 0, LATHE_LEVELS_TOP}};
}

bool lathe_levels_is_measured(const lathe_levels_grade *grade) {
    return grade->rule >= LATHE_LEVELS_BEYOND_BEST && grade->rule <= LATHE_LEVELS_UNSKILLED;
}

/* How much better the score is than a reference; NaN without either. */
static double lead(const lathe_levels_evidence *evidence, double reference) {
    return evidence->lower_is_better ? reference - evidence->score : evidence->score - reference;
}

static size_t count_below(const lathe_levels_sample *people, double score, bool or_equal) {
    size_t low = 0, high = people->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (people->scores[middle] < score || (or_equal && people->scores[middle] == score))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Clopper and Pearson's lower bound, in percent, at 95% for both sides together. */
static double low_bound(const lathe_levels_sample *people, size_t beaten) {
    double bound = people->bounds ? atomic_load(&people->bounds[beaten]) : 0;
    if (bound > 0 || !beaten)
        return bound;
    bound = 100 * lathe_beta_quantile(0.025, (double)beaten, (double)(people->count - beaten + 1));
    if (people->bounds)
        atomic_store(&people->bounds[beaten], bound);
    return bound;
}

/* Ties count half for the point, as losses for the low bound and as wins for the high one. */
static lathe_levels_grade among_people(const lathe_levels_evidence *evidence) {
    const lathe_levels_sample *people = evidence->people;
    size_t below = count_below(people, evidence->score, false);
    size_t above = people->count - count_below(people, evidence->score, true);
    size_t worse = evidence->lower_is_better ? above : below, better = above + below - worse;
    double point = 100 * (double)(worse + people->count - better) / (2 * (double)people->count);
    return (lathe_levels_grade){
        LATHE_LEVELS_SAMPLE,
        .percentile = {low_bound(people, worse), point, 100 - low_bound(people, better)}};
}

/* The rule and the percentiles, without the levels. */
static lathe_levels_grade find_percentile(const lathe_levels_evidence *evidence) {
    const double *stated = evidence->percentile;
    double over_mean = lead(evidence, evidence->human_mean);
    if (!isnan(stated[LATHE_LEVELS_POINT]))
        return (lathe_levels_grade){LATHE_LEVELS_STATED,
                                    .percentile = {stated[0], stated[1], stated[2]}};
    if (evidence->people && evidence->people->count && !isnan(evidence->score))
        return among_people(evidence);
    if (isnan(over_mean))
        return lathe_levels_unmeasured(LATHE_LEVELS_NO_EVIDENCE);
    if (evidence->human_sd > 0) {
        double point = 100 * lathe_normal_cdf(over_mean / evidence->human_sd);
        return (lathe_levels_grade){LATHE_LEVELS_NORMAL, .percentile = {point, point, point}};
    }
    /* Beating an average never shows more than Competent. */
    return over_mean >= 0 ? (lathe_levels_grade){LATHE_LEVELS_MEAN, .percentile = {50, 50, 100}}
                          : (lathe_levels_grade){LATHE_LEVELS_MEAN, .percentile = {0, 25, 49}};
}

bool lathe_levels_is_graded(const lathe_levels_evidence *evidence) {
    lathe_levels_rule rule = find_percentile(evidence).rule;
    return !evidence->contaminated && rule >= LATHE_LEVELS_STATED && rule <= LATHE_LEVELS_NORMAL;
}

lathe_levels_grade lathe_levels_grade_of(const lathe_levels_evidence *evidence) {
    if (evidence->contaminated)
        return lathe_levels_unmeasured(LATHE_LEVELS_CONTAMINATED);
    /* Nothing else gives level 5: no sample shows that every human is beaten. */
    if (lead(evidence, evidence->best_human) > 0)
        return (lathe_levels_grade){LATHE_LEVELS_BEYOND_BEST, {100, 100, 100}, {5, 5, 5}};
    lathe_levels_grade grade = find_percentile(evidence);
    double over_unskilled = lead(evidence, evidence->unskilled);
    int emerging = over_unskilled >= 0;
    if (!lathe_levels_is_measured(&grade) && isnan(over_unskilled))
        return grade;
    if (!lathe_levels_is_measured(&grade))
        return (lathe_levels_grade){LATHE_LEVELS_UNSKILLED,
                                    {NAN, NAN, NAN},
                                    {emerging, emerging, emerging * LATHE_LEVELS_TOP}};
    for (int bound = 0; bound < LATHE_LEVELS_BOUNDS; bound++) {
        grade.level[bound] = isnan(over_unskilled) ? bound != LATHE_LEVELS_LOW : emerging;
        for (int level = 0; level < LATHE_LEVELS_COUNT; level++)
            if (grade.percentile[bound] >= lathe_levels_thresholds[level])
                grade.level[bound] = level;
    }
    return grade;
}

/* Moves past spaces and the first of some words, which `|` separates, if one is there. */
static bool skip_one_of(const char **at, const char *words) {
    while (**at == ' ' || lathe_starts_with(*at, "\u00a0"))
        *at += **at == ' ' ? 1 : 2;
    while (*words) {
        size_t length = strcspn(words, "|");
        if (strncasecmp(*at, words, length) == 0) {
            *at += length;
            return true;
        }
        words += length + (words[length] == '|');
    }
    return false;
}

/* A number with its trimmings: "~90th", "89,5", "12th percentile". */
static bool read_rank(const char **at, double *rank) {
    skip_one_of(at, "~|∼|≈|about|approx.|approximately|ca.|c.");
    bool negative = skip_one_of(at, "-|−");
    char digits[48], *end;
    size_t length = strspn(*at, "0123456789.,");
    if (length && tolower((unsigned char)(*at)[length]) == 'e')
        length += 1 + strspn(*at + length + 1, "+-0123456789");
    if (!length || length >= sizeof digits)
        return false;
    for (size_t i = 0; i < length; i++)
        digits[i] = (*at)[i] == ',' ? '.' : (*at)[i];
    digits[length] = '\0';
    *rank = lathe_strtod(digits, &end) * (negative ? -1 : 1);
    *at += length;
    skip_one_of(at, "st|nd|rd|th");
    skip_one_of(at, "percentile|pctl|%ile|%");
    skip_one_of(at, "");
    return !*end;
}

bool lathe_levels_parse_percentile(const char *text, double percentile[LATHE_LEVELS_BOUNDS]) {
    bool below = skip_one_of(&text, "below|under|bottom|<=|<|≤");
    bool above = !below && skip_one_of(&text, "above|over|>=|>|≥");
    bool top = !below && !above && skip_one_of(&text, "top");
    double low, high;
    if (!read_rank(&text, &low))
        return false;
    high = low;
    if (below)
        low = 0;
    else if (above || top || skip_one_of(&text, "+"))
        low = top ? 100 - low : low, high = 100;
    else if (skip_one_of(&text, "--|-|–|—|−|to") && !read_rank(&text, &high))
        return false;
    percentile[LATHE_LEVELS_LOW] = low;
    percentile[LATHE_LEVELS_POINT] = (low + high) / 2;
    percentile[LATHE_LEVELS_HIGH] = high;
    return !*text;
}

double lathe_levels_round(double percentile) {
    return floor(percentile * 10 + 1e-11) / 10;
}

lathe_label lathe_levels_format(double percentile) {
    return isnan(percentile) ? (lathe_label){""}
                             : lathe_format_short(lathe_levels_round(percentile), 4);
}
