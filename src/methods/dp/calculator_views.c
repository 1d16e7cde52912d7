/* The calculator's views. Each takes the answered question and varies one or two of its numbers. */
#include "base/number.h"
#include "methods/dp/question.h"
#include "methods/dp/statement.h"
#include "methods/dp/tasks.h"

#include <math.h>

enum { CURVE_POINTS = 24 };

typedef struct {
    const lathe_inspection *request;
    lathe_dp_question question;
    lathe_dp_meter meter; /* the accountant that the user chose, where it can draw a curve */
} scene;

static double result(const scene *at, const char *name) {
    return lathe_json_get_number(at->request->results, name, NAN);
}

static lathe_view *draw(const lathe_inspection *request, lathe_view *(*paint)(const scene *at),
                        lathe_error *error) {
    lathe_error failure = {0};
    scene at = {.request = request,
                .meter = {.renyi = lathe_config_is(request->config, "accountant", "rdp"),
                          .effort.cancel = request->cancel,
                          .error = &failure}};
    const char *unknown = lathe_config_text(request->config, "solve");
    const char *field = lathe_same(unknown, "epochs") ? "steps" : unknown;
    lathe_view *view = NULL;
    if (isnan(result(&at, field)))
        lathe_fail(&failure, LATHE_FAILED, "there is no answer to show yet");
    else if (lathe_dp_question_read(&at.question, request->config, &failure)) {
        if (!lathe_same(unknown, "epsilon"))
            lathe_dp_question_set(&at.question, field, result(&at, field));
        view = paint(&at);
    }
    lathe_dp_question_free(&at.question);
    if (!failure.code)
        return view;
    lathe_view_free(view);
    lathe_fail_from(error, &failure);
    return NULL;
}

/* Epsilon as one field goes from `low` to `high`, with the present point marked. */
static lathe_view *sweep(const scene *at, const char *field, double low, double high, bool log_x) {
    char *title = lathe_format("epsilon against %s", field);
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, title);
    free(title);
    lathe_view_label(view, field, "epsilon");
    view->x.log = log_x;
    view->y.min = 0;
    lathe_series *curve = lathe_view_add_series(view,
                                                at->meter.renyi        ? "Renyi bound"
                                                : at->question.shuffle ? "Gaussian bound"
                                                                       : "PLD bound",
                                                LATHE_STYLE_LINE);
    lathe_dp_meter meter = at->meter;
    meter.effort.rough = true;
    for (int i = 0; i <= CURVE_POINTS && !meter.error->code; i++) {
        double x = low * pow(high / low, (double)i / CURVE_POINTS);
        if (lathe_same(field, "epochs")) /* evenly, but closer where the curve bends */
            x = low + (high - low) * pow((double)i / CURVE_POINTS, 1.5);
        lathe_dp_question changed = at->question;
        lathe_dp_question_set(&changed, field, x);
        changed.q = fmin(changed.q, 1);
        lathe_series_add(curve, x, lathe_dp_question_epsilon(&changed, meter));
    }
    double x = result(at, field), y = result(at, meter.renyi ? "epsilon_rdp" : "epsilon");
    char *label = lathe_format("%s %s, epsilon %s", field, lathe_format_up(x, 4).text,
                               lathe_format_up(y, 4).text);
    lathe_view_mark(view, LATHE_MARK_POINT, x, y, label);
    free(label);
    return view;
}

static lathe_view *paint_tradeoff(const scene *at) {
    double batch = result(at, "batch"), sigma = at->question.sigma;
    if (lathe_config_is(at->request->config, "solve", "batch"))
        return sweep(at, "batch", fmax(batch / 4, 1), fmin(batch * 3, at->question.n), false);
    return sweep(at, "sigma", sigma * 0.7, sigma * 1.8, false);
}

static lathe_view *paint_curve(const scene *at) {
    double epochs = result(at, "epochs"), longest = at->question.schedule.count ? 1 : 2;
    double first = fmin(fmax(at->question.q, epochs / 200), epochs);
    return sweep(at, "epochs", first, epochs * longest, false);
}

static lathe_view *paint_by_delta(const scene *at) {
    double delta = at->question.delta;
    return sweep(at, "delta", fmax(delta * 1e-4, fmin(delta, 1e-300)),
                 fmax(fmin(delta * 1e3, 0.1), delta), true);
}

static lathe_view *paint_what_if(const scene *at) {
    static const double noises[] = {0.8, 1, 1.25, 1.5}, lengths[] = {0.5, 1, 2};
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, "what if: epsilon at other settings");
    double epochs = result(at, "epochs");
    lathe_strings_add(&view->columns, "sigma");
    for (size_t j = 0; j < LATHE_COUNT(lengths); j++)
        lathe_strings_take(
            &view->columns,
            lathe_format("%s epochs", lathe_format_short(epochs * lengths[j], 4).text));
    for (size_t i = 0; i < LATHE_COUNT(noises); i++) {
        /* Cells are text, so that no one rounds an epsilon down in showing it. */
        lathe_label sigma = lathe_format_up(at->question.sigma * noises[i], noises[i] == 1 ? 4 : 2);
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(sigma.text));
        for (size_t j = 0; j < LATHE_COUNT(lengths); j++) {
            lathe_dp_question changed = at->question;
            changed.sigma = lathe_strtod(sigma.text, NULL);
            lathe_dp_question_set(&changed, "epochs", epochs * lengths[j]);
            double epsilon = lathe_dp_question_epsilon(&changed, at->meter);
            lathe_json_push(row, lathe_json_string(lathe_format_up(epsilon, 4).text));
        }
    }
    return view;
}

/* "epsilon <= 0.5 fails, delta <= 1/n holds, ..." */
static void add_conditions(lathe_buffer *out, const lathe_dp_paper *paper) {
    for (int i = 0; i < LATHE_DP_CONDITIONS; i++) {
        char *needs = lathe_dp_paper_needs(paper, i);
        lathe_buffer_format(out, "%s%s %s", i ? ", " : "", needs,
                            paper->holds[i] ? "holds" : "FAILS");
        free(needs);
    }
}

/* The bar's length is rounded up as well, since its figure is printed beside it. */
static void add_epsilon_bar(lathe_view *view, const char *name, double epsilon, const char *note) {
    lathe_view_add_bar(view, name, lathe_strtod(lathe_format_up(epsilon, 3).text, NULL), note);
}

static lathe_view *paint_accountants(const scene *at) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "epsilon by four accountants");
    lathe_dp_paper paper = lathe_dp_question_paper(&at->question);
    lathe_view_label(view, NULL, "epsilon");
    add_epsilon_bar(view, "PLD", result(at, "epsilon_pld"), "bound, tight");
    add_epsilon_bar(view, "Renyi", result(at, "epsilon_rdp"), "bound, looser");
    add_epsilon_bar(view, "Gaussian DP", result(at, "epsilon_gdp"),
                    "approximate, may under-report");
    add_epsilon_bar(view, "closed form", paper.epsilon,
                    paper.valid            ? "bound, valid"
                    : isnan(paper.epsilon) ? "undefined"
                                           : "no guarantee");
    if (at->question.shuffle)
        add_epsilon_bar(view, "if Poisson", result(at, "epsilon_if_poisson"), "does not apply");
    lathe_buffer caption = {0};
    lathe_buffer_add(&caption, "Quote the least bound; Gaussian DP may under-report. "
                               "The closed form's conditions: ");
    add_conditions(&caption, &paper);
    lathe_buffer_add(&caption, at->question.shuffle ? ", Poisson sampling FAILS." : ".");
    view->caption = lathe_buffer_take(&caption);
    return view;
}

/* How many times under the rounds bound the true epsilon meets `claim`; NaN if it never does. */
static double crossing(const lathe_series *truth, double claim, double bound) {
    for (size_t i = 1; i < truth->count; i++)
        if (truth->y[i - 1] > claim && truth->y[i] <= claim) {
            double share = log(claim / truth->y[i - 1]) / log(truth->y[i] / truth->y[i - 1]);
            return bound / (truth->x[i - 1] * pow(truth->x[i] / truth->x[i - 1], share));
        }
    return NAN;
}

static char *tightness_caption(const lathe_dp_question *question, const lathe_dp_phase *at_bound,
                               double claim, double factor) {
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "The closed form for epsilon %s: sigma %s, %s epochs, delta %s. ",
                        lathe_format_short(claim, 3).text, lathe_format_up(at_bound->sigma, 4).text,
                        lathe_format_short(at_bound->q * at_bound->steps, 4).text,
                        lathe_format_up(question->delta, 3).text);
    if (isnan(factor))
        lathe_buffer_add(&text, "It holds for all the rounds that are shown");
    else
        lathe_buffer_format(&text, "It fails once the rounds are %s times under its bound",
                            lathe_format_short(factor, 2).text);
    lathe_buffer_add(&text, "; the paper says about 4.");
    return lathe_buffer_take(&text);
}

/* The paper claims that its bound on the rounds is tight to within a small factor. So keep sigma
 * and the epochs, and take fewer and larger batches. A setting outside the form's other conditions
 * gives way to the nearest one inside them. */
static lathe_view *paint_tightness(const scene *at) {
    const lathe_dp_question *question = &at->question;
    lathe_dp_paper paper = lathe_dp_question_paper(question);
    double claim = fmin(paper.epsilon, 0.5), sigma = lathe_dp_paper_sigma(claim, question->delta);
    double epochs = fmax(lathe_dp_question_epochs(question), ceil(paper.least_epochs));
    double bound = fmin(ceil(2 * epochs * epochs / claim), LATHE_DP_MAX_STEPS / 2);
    double fewest = ceil(fmax(epochs, bound / 32)), most = fmax(2 * bound, fewest);
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "the paper's bound on the rounds");
    lathe_view_label(view, "rounds", "epsilon");
    view->x.log = view->y.round_up = true;
    view->y.min = 0;
    lathe_series *truth = lathe_view_add_series(view, "true epsilon (PLD)", LATHE_STYLE_LINE);
    lathe_series *claimed = lathe_view_add_series(view, "closed form", LATHE_STYLE_DASHED);
    lathe_dp_meter meter = at->meter;
    meter.delta = question->delta;
    meter.renyi = false;
    meter.effort.rough = true;
    for (int i = 0; i <= CURVE_POINTS && !meter.error->code; i++) {
        double rounds = round(fewest * pow(most / fewest, (double)i / CURVE_POINTS));
        lathe_dp_phase phase = {sigma, fmin(epochs / rounds, 1), rounds};
        lathe_series_add(truth, rounds, lathe_dp_measure(&meter, &(lathe_dp_course){&phase, 1}));
        lathe_series_add(claimed, rounds, claim);
    }
    double factor = crossing(truth, claim, bound);
    lathe_view_mark(view, LATHE_MARK_X_RULE, bound, 0, "the paper's bound");
    if (!isnan(factor))
        lathe_view_mark(view, LATHE_MARK_POINT, bound / factor, claim, "the claim fails");
    view->caption =
        tightness_caption(question, &(lathe_dp_phase){sigma, epochs / bound, bound}, claim, factor);
    return view;
}

static lathe_view *paint_statement(const scene *at) {
    lathe_dp_course course = lathe_dp_question_trained(&at->question);
    lathe_buffer text = {0};
    lathe_dp_statement(&text, &(lathe_dp_guarantee){.subject = "Training as described below",
                                                    .n = at->question.n,
                                                    .delta = at->question.delta,
                                                    .epsilon = result(at, "epsilon"),
                                                    .lower = result(at, "epsilon_lower"),
                                                    .rdp = result(at, "epsilon_rdp"),
                                                    .shuffle = at->question.shuffle,
                                                    .course = &course});
    free(course.phases);
    lathe_buffer_add(&text, "- Statistics of the data that are used outside DP-SGD, such as means "
                            "for scaling, a vocabulary or training curves.\n"
                            "- The training code. This is a calculation from the settings above; "
                            "it has not seen a run.\n\n## The closed form of Proactive DP\n\n");
    lathe_dp_paper paper = lathe_dp_question_paper(&at->question);
    if (paper.valid)
        lathe_buffer_format(&text, "It gives the looser guarantee epsilon = %s: ",
                            lathe_format_up(paper.epsilon, 4).text);
    else
        lathe_buffer_format(&text, "It gives no guarantee %s: ",
                            at->question.shuffle ? "for shuffled batches" : "here");
    add_conditions(&text, &paper);
    lathe_buffer_add(&text, ".\n");
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "privacy statement");
    view->text = lathe_buffer_take(&text);
    return view;
}

static lathe_view *tradeoff(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_tradeoff, error);
}

static lathe_view *what_if(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_what_if, error);
}

static lathe_view *accountants(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_accountants, error);
}

static lathe_view *by_epochs(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_curve, error);
}

static lathe_view *by_delta(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_by_delta, error);
}

static lathe_view *tightness(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_tightness, error);
}

static lathe_view *statement(const lathe_inspection *request, lathe_error *error) {
    return draw(request, paint_statement, error);
}

const lathe_view_spec lathe_dp_calculator_views[] = {
    {"tradeoff", "epsilon against sigma", .overview = true, .compute = tradeoff},
    {"what_if", "what if", .overview = true, .compute = what_if},
    {"accountants", "epsilon by four accountants", .compute = accountants},
    {"curve", "epsilon against epochs", .compute = by_epochs},
    {"by_delta", "epsilon against delta", .compute = by_delta},
    {"tightness", "the paper's bound on the rounds", .compute = tightness},
    {"statement", "privacy statement", .compute = statement},
    {0},
};
