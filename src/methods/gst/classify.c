/* gst.classify: held-out accuracy with GST beside its rivals, and labels for the unlabelled.
 *
 * The work is a list of rounds, one for each distance and trial root. A round fills a matrix, a row
 * each step, and then searches each fit's bandwidths. For a distance and a fit, the predictions
 * that stand are those of the best cross-validation score over all its rounds. */
#include "methods/gst/tasks.h"

#include "methods/gst/classifier.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

static const lathe_param params[] = {
    {"repeats", LATHE_INTEGER, "3", "random splits over which accuracy is averaged",
     LATHE_FRESH | LATHE_ESSENTIAL, .range = "[1,1000]", .smoke = "1", .paper = "10"},
    {"test_fraction", LATHE_NUMBER, "0.3", "the share of each class that a split holds out",
     LATHE_FRESH, .range = "(0,1)"},
    {"split_seed", LATHE_INTEGER, "0", "picks the splits", LATHE_FRESH, .range = "[0,9e15]"},
    {"group_column", LATHE_COLUMN,
     .help = "a column of labels or data; items that share a value stay on one side"},
    {"baselines", LATHE_CHOICE, "none", "ot also classifies with exact transport, which is slow",
     LATHE_FRESH, .choices = "none,ot"},
    {"grid", LATHE_CHOICE, "quick", "the SVM's search: 9 bandwidths and 3 costs, or 27 and 4",
     LATHE_FRESH, .choices = "quick,full", .paper = "full"},
    {"root_trials", LATHE_INTEGER, "1",
     "cross-validation chooses among so many roots: root, and random others", LATHE_FRESH,
     .range = "[1,1000]", .paper = "10"},
    {0},
};

enum { GST, ST, OT, DISTANCES };
static const char *const result_names[] = {"accuracy", "accuracy_st", "accuracy_ot"};

typedef struct {
    lathe_gst_passage passage;
    lathe_gst_classifier classifier;
    int64_t trials, rounds;
    lathe_gst_matrix first, later; /* of round 0, which is saved, and of the present later one */
    lathe_gst_metric metric;       /* of that later round */
    int64_t metric_round;          /* 0 while it is not open */
    double *scores;                /* [DISTANCES, fits] */
    int64_t *predicted;            /* [DISTANCES, fits, items] */
    int64_t finished[DISTANCES];   /* fits whose search is over */
} study;

static int distance_of(const study *s, int64_t round) {
    return (int)(round / s->trials);
}

/* Only GST labels the unlabelled. */
static int64_t round_length(const study *s, int64_t round) {
    const lathe_gst_classifier *classifier = &s->classifier;
    int64_t fits = distance_of(s, round) == GST ? classifier->fit_count : classifier->repeats;
    return s->first.count - 1 + fits * lathe_gst_bandwidths(classifier);
}

static int64_t *predictions_of(const study *s, int distance, int64_t fit) {
    return s->predicted + (distance * s->classifier.fit_count + fit) * s->classifier.count;
}

static double accuracy_of(const study *s, int distance, int64_t fit) {
    lathe_rows test = s->classifier.fits[fit].outer.test;
    double right = 0;
    for (int64_t i = 0; i < test.count; i++)
        right += predictions_of(s, distance, fit)[i] == s->classifier.labels[test.items[i]];
    return right / (double)test.count;
}

static int64_t repeats_done(const study *s, int distance) {
    return s->finished[distance] < s->classifier.repeats ? s->finished[distance]
                                                         : s->classifier.repeats;
}

static void show_accuracy(const study *s) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "accuracy by repeat");
    lathe_view_label(view, NULL, "held-out accuracy");
    view->y.max = 1;
    for (int64_t fit = 0; fit < s->classifier.repeats; fit++)
        lathe_strings_take(&view->rows, lathe_format("split %" PRId64, fit + 1));
    char *own = lathe_gst_phi_label(s->passage.settings);
    const char *names[] = {own, "Sobolev, order 1", "exact transport"};
    for (int distance = 0; distance < (s->rounds > 2 * s->trials ? DISTANCES : OT); distance++) {
        lathe_series *bars = lathe_view_add_series(view, names[distance], LATHE_STYLE_USUAL);
        for (int64_t fit = 0; fit < repeats_done(s, distance); fit++)
            lathe_series_add(bars, (double)fit, accuracy_of(s, distance, fit));
    }
    free(own);
    lathe_show(s->passage.run, "accuracy", view);
}

static const lathe_gst_metric *metric_of(study *s, int64_t round) {
    if (!round || distance_of(s, round) == OT)
        return &s->passage.metric;
    if (s->metric_round != round) {
        lathe_json *settings = lathe_json_copy(s->passage.settings);
        if (distance_of(s, round) == ST)
            lathe_json_set_text(settings, "phi", "linear");
        lathe_gst_metric_free(&s->metric);
        lathe_gst_metric_open(
            lathe_run_context(s->passage.run), &s->metric, &s->passage.corpus,
            (lathe_gst_metric_options){settings, s->passage.run, NULL, round % s->trials});
        lathe_json_free(settings);
        s->metric_round = round;
    }
    return &s->metric;
}

static void do_row(study *s, int64_t round, int64_t row) {
    lathe_run *run = s->passage.run;
    lathe_context *context = lathe_run_context(run);
    const lathe_gst_metric *metric = metric_of(s, round);
    if (!lathe_ok(context))
        return;
    if (distance_of(s, round) == OT)
        lathe_gst_fill_row_exactly(context, &s->later, metric, row);
    else
        lathe_gst_fill_row(context, round ? &s->later : &s->first, metric, row);
    lathe_log_series(run, "pairs_done",
                     (double)(round * s->first.pairs + lathe_gst_pairs_before(&s->first, row + 1)));
    if (!round && (lathe_show_due(run) || row == s->first.count - 2))
        lathe_gst_show_matrix(run, &s->first, row + 1, s->passage.settings);
}

static void do_bandwidth(study *s, int64_t round, int64_t index) {
    int64_t bandwidths = lathe_gst_bandwidths(&s->classifier), fit = index / bandwidths;
    int distance = distance_of(s, round);
    lathe_gst_try_bandwidth(lathe_run_context(s->passage.run), &s->classifier,
                            round ? &s->later : &s->first, fit, index % bandwidths,
                            &s->scores[distance * s->classifier.fit_count + fit],
                            predictions_of(s, distance, fit));
    bool last_round = round + 1 == s->rounds || distance_of(s, round + 1) != distance;
    if (!last_round || (index + 1) % bandwidths)
        return;
    s->finished[distance] = fit + 1;
    if (fit < s->classifier.repeats)
        lathe_log_series(s->passage.run, result_names[distance], accuracy_of(s, distance, fit));
    show_accuracy(s);
}

static void start_over(study *s) {
    for (int64_t i = 0; i < DISTANCES * s->classifier.fit_count; i++)
        s->scores[i] = -1;
    memset(s->finished, 0, sizeof s->finished);
    s->metric_round = 0;
    show_accuracy(s);
}

static void do_piece(study *s, int64_t piece) {
    if (!piece)
        start_over(s);
    int64_t round = 0, rows = s->first.count - 1;
    for (; piece >= round_length(s, round); round++)
        piece -= round_length(s, round);
    if (piece < rows)
        do_row(s, round, piece);
    else
        do_bandwidth(s, round, piece - rows);
}

static void compute(study *s) {
    lathe_run *run = s->passage.run;
    const lathe_config *config = lathe_run_config(run);
    s->trials = lathe_config_int(config, "root_trials");
    s->rounds = 2 * s->trials + lathe_config_is(config, "baselines", "ot");
    int64_t fits = DISTANCES * s->classifier.fit_count, pieces = 0;
    for (int64_t round = 0; round < s->rounds; round++)
        pieces += round_length(s, round);
    s->scores = lathe_alloc((size_t)fits, sizeof(double));
    s->predicted =
        lathe_alloc_data((size_t)(fits * s->first.count), sizeof(int64_t), lathe_run_error(run));
    lathe_stage_open(run, "classify");
    if (lathe_stage_enter(run) && lathe_gst_passage_begin(&s->passage)) {
        lathe_keep(run, "first", lathe_vector(LATHE_F64, s->first.upper, s->first.pairs));
        lathe_keep(run, "later", lathe_vector(LATHE_F64, s->later.upper, s->later.pairs));
        lathe_keep(run, "scores", lathe_vector(LATHE_F64, s->scores, fits));
        lathe_keep(run, "predicted", lathe_vector(LATHE_I64, s->predicted, fits * s->first.count));
        lathe_keep(run, "finished", lathe_vector(LATHE_I64, s->finished, DISTANCES));
        for (int64_t piece; lathe_gst_passage_step(&s->passage, pieces, &piece);)
            do_piece(s, piece);
    }
    lathe_stage_close(run);
}

static void report_accuracy(const study *s, int distance) {
    int64_t repeats = repeats_done(s, distance);
    double mean = 0, squares = 0;
    for (int64_t fit = 0; fit < repeats; fit++)
        mean += accuracy_of(s, distance, fit);
    mean /= (double)repeats;
    for (int64_t fit = 0; fit < repeats; fit++)
        squares += pow(accuracy_of(s, distance, fit) - mean, 2);
    lathe_result(s->passage.run, result_names[distance], mean);
    if (distance == GST)
        lathe_result(s->passage.run, "accuracy_sd",
                     repeats > 1 ? sqrt(squares / (double)(repeats - 1)) : 0);
}

static void report_confusion(const study *s) {
    const lathe_gst_classifier *classifier = &s->classifier;
    size_t classes = classifier->classes.count;
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "confusion");
    lathe_view_label(view, "predicted", "label");
    lathe_replace(&view->value.label, "items");
    view->caption = lathe_copy("Held-out items, added up over the splits.");
    for (size_t c = 0; c < classes; c++) {
        lathe_strings_add(&view->rows, classifier->classes.items[c]);
        lathe_strings_add(&view->columns, classifier->classes.items[c]);
    }
    double *counts = memset(lathe_view_grid(view), 0, classes * classes * sizeof(double));
    for (int64_t fit = 0; fit < repeats_done(s, GST); fit++) {
        lathe_rows test = classifier->fits[fit].outer.test;
        for (int64_t i = 0; i < test.count; i++)
            counts[classifier->labels[test.items[i]] * (int64_t)classes +
                   predictions_of(s, GST, fit)[i]]++;
    }
    lathe_run *run = s->passage.run;
    lathe_view_save_csv(view, lathe_artifact(run, "confusion", "confusion.csv"),
                        lathe_run_error(run));
    lathe_show(run, "confusion", view);
}

static void report_predictions(const study *s) {
    const lathe_gst_classifier *classifier = &s->classifier;
    int64_t fit = classifier->repeats;
    lathe_rows rows =
        fit < classifier->fit_count ? classifier->fits[fit].outer.test : (lathe_rows){0};
    lathe_view *view = lathe_table_view("labels for the unlabelled", "id,predicted");
    for (int64_t i = 0; i < rows.count; i++) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(s->passage.corpus.ids.words.items[rows.items[i]]));
        lathe_json_push(
            row, lathe_json_string(classifier->classes.items[predictions_of(s, GST, fit)[i]]));
    }
    lathe_run *run = s->passage.run;
    lathe_result(run, "n_predicted", (double)rows.count);
    lathe_view_save_csv(view, lathe_artifact(run, "predictions", "predictions.csv"),
                        lathe_run_error(run));
    if (rows.count)
        lathe_show(run, "predictions", view);
    else
        lathe_view_free(view);
}

static void report(const study *s) {
    lathe_run *run = s->passage.run;
    lathe_result(run, "n_classes", (double)s->classifier.classes.count);
    for (int distance = 0; distance < DISTANCES; distance++)
        if (s->finished[distance])
            report_accuracy(s, distance);
    if (lathe_stopping(run))
        lathe_warn(run, "stopped after %" PRId64 " splits with GST and %" PRId64 " with phi=linear",
                   repeats_done(s, GST), repeats_done(s, ST));
    if (s->finished[GST])
        report_confusion(s);
    if (s->finished[GST] == s->classifier.fit_count)
        report_predictions(s);
    if (s->passage.done >= s->first.count - 1)
        lathe_gst_save_matrix_csv(run, &s->first);
}

static void run_classify(lathe_run *run) {
    study s = {.passage.run = run};
    const lathe_gst_corpus *corpus = &s.passage.corpus;
    lathe_error *error = lathe_run_error(run);
    if (lathe_gst_load_for_run(run, &s.passage.corpus) &&
        lathe_gst_matrices_fit(run, corpus, 4) && /* two matrices, and the SVM's whole kernel */
        lathe_gst_classifier_make(&s.classifier, corpus, lathe_run_config(run), error) &&
        lathe_gst_matrix_make(&s.first, corpus, error) &&
        lathe_gst_matrix_make(&s.later, corpus, error))
        compute(&s);
    if (lathe_ok(lathe_run_context(run)))
        report(&s);
    free(s.scores);
    free(s.predicted);
    lathe_gst_metric_free(&s.metric);
    lathe_gst_matrix_free(&s.first);
    lathe_gst_matrix_free(&s.later);
    lathe_gst_classifier_free(&s.classifier);
    lathe_gst_passage_free(&s.passage);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_gst_prepare(config, error) &&
           (!lathe_config_has(config, "graph") || lathe_config_has(config, "labels") ||
            lathe_refuse(error, "labels: is needed with graph and measures (a table of id,label)"));
}

static const lathe_view_spec views[] = {
    {"matrix", "distances", .overview = true},
    {"accuracy", "accuracy by repeat", .overview = true},
    {"confusion", .title = "confusion"},
    {"predictions", .title = "labels for the unlabelled"},
    {"history", "accuracy of each split", "accuracy,accuracy_st,accuracy_ot",
     .y_label = "held-out accuracy"},
    {"progress", "pairs done", .series = "pairs_done"},
    {0},
};

const lathe_task lathe_gst_classify_task = {
    .name = "gst.classify",
    .summary = "an SVM on the distances: its accuracy, and labels for unlabelled items",
    .params = (const lathe_param *const[]){lathe_gst_data_params, lathe_gst_file_params,
                                           lathe_gst_label_params, lathe_gst_metric_params, params,
                                           lathe_gst_out_params, NULL},
    .views = views,
    .headline = "accuracy",
    .higher_is_better = true,
    .prepare = prepare,
    .allow_edit = lathe_gst_allow_edit,
    .run = run_classify,
};
