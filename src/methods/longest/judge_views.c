/* What longest.judge shows. */
#include "methods/longest/listing.h"
#include "methods/longest/pairs.h"

#include "base/number.h"

enum { CURVE_POINTS = 60 };

static lathe_view *tally(const lathe_longest_verdict *verdict) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "a against b");
    lathe_view_label(view, NULL, "pairs");
    const int64_t counts[] = {verdict->wins, verdict->ties, verdict->losses};
    const char *const names[] = {"a wins", "tie", "a loses"};
    double judged = fmax((double)(counts[0] + counts[1] + counts[2]), 1);
    for (size_t i = 0; i < LATHE_COUNT(counts); i++) {
        char *share = lathe_format("%.0f%%", 100 * (double)counts[i] / judged);
        lathe_view_add_bar(view, names[i], (double)counts[i], share);
        free(share);
    }
    if (verdict->unparsed)
        lathe_view_add_bar(view, "unparsed", (double)verdict->unparsed, "left out");
    view->caption =
        lathe_format("With a tie as half a win, the win rate is %s, or %s at equal lengths.",
                     lathe_format_short(verdict->win_rate, 3).text,
                     lathe_format_short(verdict->lc_win_rate, 3).text);
    return view;
}

/* The fitted chance p that a wins is drawn as the mean size of a margin times 2p - 1, which is the
 * margin to expect, and crosses zero where the two are even. */
static lathe_view *length_bias(const lathe_longest_pairs *pairs,
                               const lathe_longest_verdict *verdict) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "Grades against length");
    lathe_view_label(view, "characters, a - b", "grade, a - b");
    lathe_series *points = lathe_view_add_series(view, "pairs", LATHE_STYLE_POINTS);
    double least = 0, most = 0, margins = 0, decisive = 0;
    for (const lathe_longest_outcome *at = pairs->outcomes;
         at < pairs->outcomes + pairs->decided_count; at++) {
        if (!at->parsed)
            continue;
        lathe_series_add(points, at->excess, at->margin);
        least = fmin(least, at->excess);
        most = fmax(most, at->excess);
        margins += at->sign ? fabs(at->margin) : 0;
        decisive += at->sign != 0;
    }
    lathe_series *curve = lathe_view_add_series(view, "fit", LATHE_STYLE_LINE);
    for (int i = 0; points->count && i <= CURVE_POINTS; i++) {
        double excess = least + (most - least) * i / CURVE_POINTS;
        lathe_series_add(curve, excess,
                         margins / fmax(decisive, 1) *
                             (2 * lathe_longest_fitted(verdict, excess) - 1));
    }
    lathe_replace(&view->caption,
                  "The fit is a's chance to win, scaled to grades: 0 is even. If it "
                  "rises, longer answers are favoured.");
    return view;
}

static void list_pair(lathe_longest_listing *listing, const lathe_longest_pairs *pairs,
                      size_t place) {
    const lathe_longest_outcome *outcome = &pairs->outcomes[place];
    size_t index = pairs->decided[place];
    const lathe_longest_pair *pair = &pairs->items[index];
    lathe_json *row = lathe_longest_listing_row(listing, lathe_json_number((double)index));
    lathe_json_push(
        row, lathe_json_string(outcome->flip ? "tie (flip)" : lathe_longest_outcome_name(outcome)));
    lathe_json_push(row, outcome->parsed ? lathe_json_number(outcome->margin) : lathe_json_null());
    lathe_longest_listing_text(listing, "PROMPT", pair->prompt ? pair->prompt : "", true);
    lathe_longest_listing_text(listing, "ANSWER A", pair->answers[0], false);
    lathe_longest_listing_text(listing, "ANSWER B", pair->answers[1], false);
    for (size_t order = 0; order < pairs->orders; order++)
        lathe_longest_listing_text(listing, order ? "REVIEW, B FIRST" : "REVIEW, A FIRST",
                                   pairs->reviews[index * pairs->orders + order], false);
}

void lathe_longest_show_verdict(const lathe_longest_pairs *pairs,
                                const lathe_longest_verdict *verdict) {
    lathe_show(pairs->run, "verdict", tally(verdict));
    lathe_show(pairs->run, "length_bias", length_bias(pairs, verdict));
    lathe_longest_listing listing =
        lathe_longest_listing_new("Pairs", "index,verdict,margin,prompt");
    for (size_t i = 0; i < pairs->decided_count && i < LATHE_LONGEST_MOST_ROWS; i++)
        list_pair(&listing, pairs, i);
    lathe_longest_listing_show(pairs->run, "pairs", &listing, pairs->decided_count);
}

const lathe_view_spec lathe_longest_judge_views[] = {
    {"verdict", "a against b", .overview = true},
    {"length_bias", "Grades against length", .overview = true},
    {"pairs", "Pairs", .detail = "record"},
    {"win_rate", "Win rate so far", .series = "win_rate"},
    {"record", "The selected pair", .compute = lathe_longest_page},
    {0},
};
