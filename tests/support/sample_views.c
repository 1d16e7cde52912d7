#include "support/sample_views.h"

#include "base/random.h"
#include "run/view_images.h"
#include "run/view_mask.h"
#include "support/sample_graphs.h"

#include <float.h>
#include <math.h>

static lathe_view *training(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Private training on digits");
    lathe_view_label(view, "step", "loss");
    lathe_replace(&view->caption, "The training loss comes from training records: not private.");
    lathe_series *train = lathe_view_add_series(view, "train", LATHE_STYLE_USUAL);
    lathe_series *valid = lathe_view_add_series(view, "valid", LATHE_STYLE_USUAL);
    lathe_rng rng = lathe_rng_seeded(1, "sample");
    for (int step = 0; step <= 2000; step++) {
        double loss = 0.2 + 2 * exp(-step / 300.0), noise = 0.04 * lathe_rng_normal(&rng);
        lathe_series_add(train, step, step == 1300 ? 1.9 : step == 1700 ? NAN : loss + noise);
        if (step % 50 == 0)
            lathe_series_add_band(valid, step, loss + 0.4, loss + 0.25, loss + 0.55);
    }
    lathe_view_mark(view, LATHE_MARK_EDIT, 800, NAN, "lr 0.1 → 0.05");
    lathe_view_mark(view, LATHE_MARK_EDIT, 860, NAN, "clip 1 → 2");
    lathe_view_mark(view, LATHE_MARK_CHECKPOINT, 500, NAN, NULL);
    return view;
}

static lathe_view *cost_curve(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Lifetime cost at equal loss");
    lathe_view_label(view, "parameters", "FLOPs");
    view->x.log = view->y.log = true;
    lathe_series *total = lathe_view_add_series(view, "total", LATHE_STYLE_USUAL);
    lathe_series *train = lathe_view_add_series(view, "training", LATHE_STYLE_DASHED);
    for (int i = 100; i >= 0; i--) {
        double n = 2e9 * pow(100, i / 100.0), training = 1e22 * (1 + 4e19 / (n * n) + n / 9e10);
        lathe_series_add(total, n, training + 2e12 * n);
        lathe_series_add(train, n, training);
    }
    lathe_view_mark(view, LATHE_MARK_POINT, 7e9, 3.29e22, "optimum 7B");
    lathe_view_mark(view, LATHE_MARK_X_RULE, 3e10, NAN, "baseline");
    lathe_view_mark(view, LATHE_MARK_Y_RULE, NAN, 2e23, "budget");
    return view;
}

static lathe_view *clusters(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "Кластеры, σ ≤ 2, 数据");
    lathe_view_label(view, "ε", "accuracy");
    lathe_rng rng = lathe_rng_seeded(2, "sample");
    for (int s = 0; s < 3; s++) {
        const char *names[] = {"größer", "a name far too long for any legend to hold it all",
                               "\x1b[2J"};
        lathe_series *series = lathe_view_add_series(view, names[s], LATHE_STYLE_USUAL);
        for (int i = 0; i < 40; i++)
            lathe_series_add(series, 3 * s + lathe_rng_normal(&rng),
                             0.6 + 0.1 * s + 0.03 * lathe_rng_normal(&rng));
    }
    lathe_series_add_band(view->series[0], 9, 0.6, 0.52, 0.68);
    return view;
}

static lathe_view *epsilons(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Four accountants");
    lathe_view_label(view, NULL, "epsilon");
    lathe_view_add_bar(view, "PLD", 1.822, "tightest");
    lathe_view_add_bar(view, "Renyi", 2.001, NULL);
    lathe_view_add_bar(view, "moments", 2.43, NULL);
    lathe_view_add_bar(view, "closed form", NAN, "needs epsilon <= 0.5");
    lathe_view_mark(view, LATHE_MARK_Y_RULE, NAN, 2, "target");
    return view;
}

static lathe_view *grouped_bars(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Change against the baseline");
    lathe_view_label(view, NULL, "points");
    lathe_series *measured = lathe_view_add_series(view, "measured", LATHE_STYLE_USUAL);
    lathe_series *estimated = lathe_view_add_series(view, "estimated", LATHE_STYLE_DASHED);
    const char *names[] = {"wine", "digits", "a data set with a name that goes on and on and on"};
    for (int i = 0; i < 3; i++) {
        lathe_strings_add(&view->rows, names[i]);
        lathe_series_add_band(measured, i, 8 - 6 * i, 6 - 6 * i, 10.5 - 6 * i);
        lathe_series_add(estimated, i, 7 - 4.5 * i);
    }
    return view;
}

static lathe_view *grid(int rows, int columns, const char *prefix) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "Utility");
    lathe_view_label(view, "sigma", "clip");
    lathe_replace(&view->value.label, "accuracy");
    for (int r = 0; r < rows; r++)
        lathe_strings_take(&view->rows, lathe_format("%s%d", prefix, r + 1));
    for (int c = 0; c < columns; c++)
        lathe_strings_take(&view->columns, lathe_format("%s%d", prefix, 2 * c));
    double *values = lathe_view_grid(view);
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++)
            values[r * columns + c] = 0.95 - 0.5 * pow((r - 1.0) / rows, 2) - 0.4 * c / columns;
    values[columns - 1] = NAN;
    values[rows * columns - 1] = INFINITY;
    lathe_view_mark(view, LATHE_MARK_POINT, 1, 1, "chosen");
    return view;
}

static lathe_view *table(int rows) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, "Candidates");
    view->columns = lathe_split("model,epsilon,steps,remark", ',');
    for (int r = 0; r < rows; r++) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(r % 2 ? "mlp 数据" : "logistic"));
        lathe_json_push(row, lathe_json_number(0.125 * r * r * r));
        lathe_json_push(row, r == 2 ? lathe_json_null() : lathe_json_number(600 * r));
        lathe_json_push(row, lathe_json_string(r == 1 ? "=1+1, stopped early at the budget" : ""));
    }
    return view;
}

static lathe_view *statement(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "Privacy statement");
    lathe_replace(&view->text, "The model was trained with (2, 1e-5) differential privacy, with "
                               "Poisson sampling and one row added or removed.\n\n  - noise σ = "
                               "1.216\n  - a bad byte \xff, and שלום");
    return view;
}

static lathe_view *heights(lathe_view_kind kind, const double *y, size_t count) {
    lathe_view *view = lathe_view_new(kind, NULL);
    lathe_series *series = lathe_view_add_series(view, "y", LATHE_STYLE_USUAL);
    for (size_t i = 0; i < count; i++) {
        lathe_series_add_band(series, kind == LATHE_VIEW_BARS ? (double)i : y[count - 1 - i], y[i],
                              y[i / 2], y[i]);
        lathe_strings_add(&view->rows, "row");
    }
    lathe_view_mark(view, LATHE_MARK_POINT, INFINITY, NAN, "nowhere");
    return view;
}

static lathe_view *crowd(lathe_view_kind kind, int series_count, int points) {
    lathe_view *view = lathe_view_new(kind, "Many");
    for (int s = 0; s < series_count; s++) {
        char *name = lathe_format("seed %d", s);
        lathe_series *series = lathe_view_add_series(view, name, LATHE_STYLE_USUAL);
        for (int i = 0; i < points; i++)
            lathe_series_add(series, i, s + sin(i / 8.0 + s));
        free(name);
    }
    for (int i = 0; i < points; i++)
        lathe_strings_take(&view->rows, lathe_format("row %d", i));
    return view;
}

static lathe_view *ladder(int count) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LADDER, "Grades");
    view->rows = lathe_split("fail,pass,merit,distinction", ',');
    view->notes = lathe_split("under 40,40,60", ',');
    view->columns = lathe_split("written,oral", ',');
    for (int s = 0; s < count; s++) {
        char *name = lathe_format("pupil 数据 %d", s);
        lathe_series *series =
            lathe_view_add_series(view, name, s == count - 1 ? LATHE_STYLE_LINE : 0);
        lathe_series_add_band(series, 0, s % 4, s % 4 - 1, INFINITY);
        lathe_series_add(series, s == 1 ? 1e300 : 1, s == 2 ? NAN : s % 3);
        free(name);
    }
    lathe_view_mark(view, LATHE_MARK_POINT, 1, 3, "last year's best");
    return view;
}

static lathe_view *mask(int64_t rows, int64_t columns, bool second, bool shaded) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_MASK, "A mask");
    size_t count = (size_t)(rows * columns);
    uint8_t *kept = lathe_alloc(count, 2);
    float *values = lathe_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        kept[i] = i * i % 7 < 2;
        kept[count + i] = i % 4 < 2;
        values[i] = i == 3 ? INFINITY : (float)(i % 11) - 2;
    }
    lathe_mask_source source = {rows, columns, kept, second ? kept + count : NULL, values};
    lathe_view_mask *made =
        lathe_view_pool_mask(view, &source, lathe_mask_fit(rows, columns, 12, 24));
    made->group = 4;
    made->name = lathe_copy("W*数据");
    made->other = lathe_copy(second ? "wanda" : NULL);
    made->problem = lathe_copy(shaded ? "column 3: unknown name" : NULL);
    made->problem_column = 3 * shaded;
    view->value.label = lathe_copy(shaded ? "score" : NULL);
    free(values);
    free(kept);
    return view;
}

static lathe_view *pictures(int rows, int columns, int side) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, "Pictures");
    view->rows = lathe_split("clean,attacked 数据", ',');
    view->columns = lathe_split("first", ',');
    lathe_view_add_series(view, "expert 0", LATHE_STYLE_USUAL);
    for (int i = 1; i < rows * columns; i++) {
        lathe_picture *picture =
            lathe_view_add_picture(view, i / columns, i % columns, NULL, 1, side, side + i % 2);
        lathe_picture_tint(picture, -1, i % 3, side / 2, side, lathe_picture_hue((size_t)i), 0.8);
        lathe_picture_add_label(picture, i % 2 ? 0 : NAN, side, "12", i % 3);
        picture->caption = lathe_copy(i % 2 ? "ankle boot" : NULL);
        picture->frame = (lathe_frame)(i % 5);
    }
    return view;
}

lathe_view *sample_view(size_t index) {
    static lathe_view *(*const plain[])(void) = {training, cost_curve,   clusters,
                                                 epsilons, grouped_bars, statement};
    static const double extreme[] = {-DBL_MAX, DBL_MAX, 0, DBL_TRUE_MIN, NAN, -INFINITY, 1};
    static const double tiny[] = {DBL_TRUE_MIN, 3 * DBL_TRUE_MIN}, close[] = {1, 1 + 1e-12};
    if (index < LATHE_COUNT(plain))
        return plain[index]();
    // clang-format off
    switch (index -= LATHE_COUNT(plain)) {
    case 0: return grid(4, 5, "");
    case 1: return table(6);
    case 2: return grid(14, 14, "a long feature name ");
    case 3: return grid(90, 200, "");
    case 4: return table(300);
    case 5: return crowd(LATHE_VIEW_LINES, 12, 60);
    case 6: return crowd(LATHE_VIEW_BARS, 1, 90);
    case 7: return heights(LATHE_VIEW_LINES, extreme, LATHE_COUNT(extreme));
    case 8: return heights(LATHE_VIEW_SCATTER, extreme, LATHE_COUNT(extreme));
    case 9: return heights(LATHE_VIEW_BARS, extreme, LATHE_COUNT(extreme));
    case 10: return heights(LATHE_VIEW_LINES, tiny, 2);
    case 11: return heights(LATHE_VIEW_LINES, close, 2);
    case 12: return heights(LATHE_VIEW_LINES, extreme + 1, 1);
    case 13: return heights(LATHE_VIEW_LINES, extreme + 4, 2);
    case 14: return heights(LATHE_VIEW_BARS, extreme + 4, 2);
    case 15: return ladder(4);
    case 16: return ladder(60);
    case 17: return sample_signalling(true);
    case 18: return sample_awkward_graph();
    case 19: return sample_random_graph(130, 200, 1);
    case 20: return mask(6, 16, true, false);
    case 21: return mask(90, 200, false, true);
    case 22: return pictures(2, 3, 8);
    case 23: return pictures(9, 14, 1);
    case 24: return crowd(LATHE_VIEW_SCENE, 3, 20);
    case 25: return heights(LATHE_VIEW_SCENE, extreme, LATHE_COUNT(extreme));
    default: index -= 26;
    }
    // clang-format on
    return index <= LATHE_VIEW_TEXT ? lathe_view_new((lathe_view_kind)index, NULL) : NULL;
}
