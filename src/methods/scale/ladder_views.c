#include "methods/scale/ladder.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

static void mark_baselines(lathe_view *view, const lathe_scale_ladder *ladder) {
    lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, ladder->bigram_loss, "bigram");
    if (!isnan(ladder->text.entropy))
        lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, ladder->text.entropy, "entropy");
}

/* A width has one colour in every chart: its place among the widths. */
static lathe_series *add_series(lathe_view *view, const lathe_scale_ladder *ladder, size_t rung,
                                lathe_style style) {
    char *name = lathe_format("width %" PRId64, ladder->rungs[rung].width);
    lathe_series *series = lathe_view_add_series(view, name, style);
    series->colour = 1;
    for (size_t i = 1; i <= rung; i++)
        series->colour += ladder->rungs[i].width != ladder->rungs[i - 1].width;
    free(name);
    return series;
}

static lathe_view *curves(const lathe_scale_ladder *ladder) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "training loss of each rung");
    lathe_view_label(view, "tokens", "loss");
    view->x.log = true;
    view->caption = lathe_format("%s: each rung starts from scratch, with a schedule of its own.",
                                 ladder->text.name);
    /* Every rung falls from ln(vocab) at first. Finished ones leave that out, to show their ends.
     */
    double settled = ladder->bigram_loss + (log(ladder->text.vocab) - ladder->bigram_loss) / 6;
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        const lathe_scale_record *record = &rung->record;
        if (record->steps == 0)
            continue;
        lathe_series *series = add_series(view, ladder, i, LATHE_STYLE_LINE);
        double steps = 0;
        for (int part = 0; part < LATHE_SCALE_CURVE_POINTS; steps += record->terms[part++])
            if (record->terms[part] > 0 &&
                (!rung->finished || series->count || 2 * part >= LATHE_SCALE_CURVE_POINTS ||
                 record->sums[part] < settled * record->terms[part]))
                lathe_series_add(series,
                                 (steps + (record->terms[part] + 1) / 2) * rung->tokens /
                                     (double)rung->steps,
                                 record->sums[part] / record->terms[part]);
    }
    mark_baselines(view, ladder);
    return view;
}

static lathe_view *losses(const lathe_scale_ladder *ladder) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "validation loss by tokens");
    lathe_view_label(view, "tokens", "loss");
    view->x.log = true;
    view->caption = lathe_format("%s: one point for each finished rung.", ladder->text.name);
    lathe_series *series = NULL;
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        if (i && rung->width != rung[-1].width)
            series = NULL;
        if (rung->finished && !series)
            series = add_series(view, ladder, i, LATHE_STYLE_LINE);
        if (rung->finished)
            lathe_series_add(series, rung->tokens, rung->record.loss);
    }
    mark_baselines(view, ladder);
    return view;
}

static double passes(const lathe_scale_ladder *ladder, const lathe_scale_rung *rung) {
    int64_t batch = lathe_config_int(lathe_run_config(ladder->run), "batch");
    return (double)(rung->steps * batch) / (double)ladder->windows;
}

static lathe_view *table(const lathe_scale_ladder *ladder, const lathe_scale_rung *training) {
    lathe_view *view = lathe_table_view("rungs", "width,tokens,loss,params,passes,state");
    view->caption = lathe_format("%s: edit widths or token_grid to add rungs; finished ones stay.",
                                 ladder->text.name);
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        double cells[] = {(double)rung->width, rung->tokens,
                          rung->finished ? rung->record.loss : NAN, rung->params,
                          passes(ladder, rung)};
        lathe_json *row = lathe_view_add_row(view);
        lathe_scale_cells(row, cells, LATHE_COUNT(cells));
        char *progress =
            lathe_format("%.0f%%", floor(100 * rung->record.steps / (double)rung->steps));
        lathe_json_push(row, lathe_json_string(rung->finished                ? "done"
                                               : rung == training            ? progress
                                               : lathe_stopping(ladder->run) ? "stopped"
                                                                             : "waiting"));
        free(progress);
    }
    return view;
}

void lathe_scale_ladder_show(const lathe_scale_ladder *ladder, const lathe_scale_rung *training) {
    lathe_show(ladder->run, "curves", curves(ladder));
    lathe_show(ladder->run, "losses", losses(ladder));
    lathe_show(ladder->run, "rungs", table(ladder, training));
}

bool lathe_scale_ladder_save(const lathe_scale_ladder *ladder, const char *path,
                             lathe_error *error) {
    lathe_view *view = lathe_table_view("runs", "params,tokens,loss,width,depth,lr,passes,data");
    double depth = lathe_config_number(lathe_run_config(ladder->run), "depth");
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        if (!rung->finished)
            continue;
        double cells[] = {rung->params, rung->tokens,    rung->record.loss,   (double)rung->width,
                          depth,        rung->record.lr, passes(ladder, rung)};
        lathe_json *row = lathe_view_add_row(view);
        lathe_scale_cells(row, cells, LATHE_COUNT(cells));
        lathe_json_push(row, lathe_json_string(ladder->text.name));
    }
    bool ok = lathe_view_save_csv(view, path, error);
    lathe_view_free(view);
    return ok;
}
