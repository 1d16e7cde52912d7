#include "methods/longest/select_views.h"

#include "methods/longest/listing.h"
#include "methods/longest/tasks.h"
#include "run/reporting.h"

#include <inttypes.h>

typedef struct {
    int64_t from, to, records, selected; /* lengths from .. to, both included */
} bar;

/* From the shortest record's bin to the longest's, without the bins that hold no whole number. */
static size_t make_bars(const lathe_longest_tally *tally, const lathe_longest_pick *picks,
                        size_t count, bar bars[LATHE_LONGEST_BINS]) {
    int64_t selected[LATHE_LONGEST_BINS] = {0};
    for (size_t i = 0; i < count; i++)
        selected[lathe_longest_bin(picks[i].length)]++;
    size_t made = 0, used = 0;
    for (int bin = 0; bin < LATHE_LONGEST_BINS; bin++) {
        bar next = {lathe_longest_bin_start(bin), lathe_longest_bin_start(bin + 1) - 1,
                    tally->bins[bin], selected[bin]};
        if (next.records || (made && next.from <= next.to))
            bars[made++] = next;
        used = next.records ? made : used;
    }
    return used;
}

void lathe_longest_write_histogram(lathe_run *run, const lathe_longest_tally *tally,
                                   const lathe_longest_pick *picks, size_t count) {
    bar bars[LATHE_LONGEST_BINS];
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "histogram", "min_len,max_len,records,selected"))
        return;
    for (const bar *at = bars, *end = at + make_bars(tally, picks, count, bars); at < end; at++) {
        const int64_t cells[] = {at->from, at->to, at->records, at->selected};
        for (size_t i = 0; i < LATHE_COUNT(cells); i++)
            lathe_csv_number(&csv, (double)cells[i]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void add_bar(lathe_series *outline, const bar *at, int64_t height) {
    lathe_series_add_band(outline, fmax((double)at->from, 0.5), (double)height, 0, (double)height);
    lathe_series_add_band(outline, (double)at->to + 1, (double)height, 0, (double)height);
}

static lathe_view *histogram(const lathe_config *config, const lathe_longest_tally *tally,
                             const lathe_longest_pick *picks, size_t count) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Response lengths");
    lathe_view_label(view, lathe_longest_unit_name(config), "records");
    view->x.log = true;
    view->y.min = 0;
    lathe_series *all = lathe_view_add_series(view, "all", LATHE_STYLE_LINE);
    lathe_series *chosen = lathe_view_add_series(view, "chosen", LATHE_STYLE_LINE);
    bar bars[LATHE_LONGEST_BINS];
    for (const bar *at = bars, *end = at + make_bars(tally, picks, count, bars); at < end; at++) {
        add_bar(all, at, at->records);
        add_bar(chosen, at, at->selected);
    }
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += (double)picks[i].length;
    if (total > 0)
        lathe_view_mark(view, LATHE_MARK_POINT, total / (double)count, 0, "their mean");
    if (count && lathe_listed("longest,shortest", lathe_config_text(config, "by")) &&
        !lathe_config_has(config, "stratify")) {
        int64_t cut = picks[count - 1].length;
        char *label = lathe_format("cut at %" PRId64, cut);
        lathe_view_mark(view, LATHE_MARK_X_RULE, fmax((double)cut, 0.5), 0, label);
        free(label);
    }
    return view;
}

void lathe_longest_show_selection(lathe_run *run, const lathe_longest_tally *tally,
                                  const lathe_longest_pick *picks, size_t count) {
    const lathe_config *config = lathe_run_config(run);
    lathe_show(run, "lengths", histogram(config, tally, picks, count));
    lathe_longest_fields fields = lathe_longest_fields_of(config);
    lathe_longest_listing listing =
        lathe_longest_listing_new("Chosen records", "index,length,prompt,response");
    for (size_t i = 0; i < count && i < LATHE_LONGEST_MOST_ROWS; i++) {
        lathe_longest_record record = {.text = lathe_copy(picks[i].text)};
        lathe_longest_parse(&record, &fields);
        lathe_json_push(
            lathe_longest_listing_row(&listing, lathe_json_number((double)picks[i].index)),
            lathe_json_number((double)picks[i].length));
        for (int answers = 0; answers < 2; answers++) {
            char *text = lathe_longest_joined(&record, answers);
            lathe_longest_listing_text(&listing, answers ? "RESPONSE" : "PROMPT", text, true);
            free(text);
        }
        lathe_longest_record_free(&record);
    }
    lathe_longest_listing_show(run, "chosen", &listing, count);
}

static lathe_json *with_struck(lathe_json *list) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set(settings, "exclude", list);
    return settings;
}

static lathe_json *strike(const lathe_action_request *request) {
    const lathe_json *index = lathe_json_at(lathe_json_get(request->cursor, "cells"), 0);
    const lathe_json *struck = lathe_json_get(request->values, "exclude");
    if (!lathe_json_is(index, LATHE_JSON_NUMBER))
        return NULL;
    LATHE_JSON_EACH (other, struck)
        if (lathe_json_equal(other, index))
            return NULL;
    lathe_json *list = lathe_json_count(struck) ? lathe_json_copy(struck) : lathe_json_array();
    lathe_json_push(list, lathe_json_number(index->number));
    return with_struck(list);
}

static lathe_json *put_back(const lathe_action_request *request) {
    const lathe_json *struck = lathe_json_get(request->values, "exclude");
    if (!lathe_json_count(struck))
        return NULL;
    lathe_json *list = lathe_json_copy(struck);
    lathe_json_free(lathe_json_take_at(list, list->count - 1));
    if (!list->count)
        lathe_json_replace(&list, lathe_json_string(""));
    return with_struck(list);
}

static const lathe_view_action actions[] = {
    {"strike", "Strike this record out, so that the next best takes its place", strike},
    {"put back", "Put back the record that was struck out last", put_back},
    {0},
};

const lathe_view_spec lathe_longest_select_views[] = {
    {"lengths", "Response lengths", .overview = true},
    {"chosen", "Chosen records", .overview = true, .detail = "record", .actions = actions},
    {"record", "The selected record", .compute = lathe_longest_page},
    {0},
};
