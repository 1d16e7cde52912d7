/* lie.algebra: checks a basis, and shows its structure. */
#include "base/number.h"
#include "io/npy_writer.h"
#include "methods/lie/group.h"
#include "methods/lie/network.h"
#include "methods/lie/training.h"
#include "run/reporting.h"

#include <math.h>

static double worst_layer(lathe_run *run, const lathe_lie_algebra *algebra) {
    static const char *const layers[] = {"linear:4", "relu:4",  "leaky:4", "bracket:4",
                                         "mix:4",    "maxpool", "meanpool"};
    lathe_context *context = lathe_run_context(run);
    lathe_rng rng = lathe_random(run, "check");
    lathe_tensor *x =
        lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(8, 5, 3, algebra->k), &rng, -0.5, 0.5);
    lathe_tensor *frames = lathe_lie_random_frames(context, algebra, false, 8, &rng);
    lathe_view *view =
        lathe_table_view("Equivariance of each layer", "layer,equivariant head,invariant head");
    lathe_replace(&view->caption, "|f(Ad x) - Ad f(x)| / |f(x)| with random weights and frames. "
                                  "Rounding alone gives about 1e-15.");
    double worst = 0;
    for (size_t i = 0; i < LATHE_COUNT(layers); i++) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(layers[i]));
        for (lathe_lie_head head = LATHE_LIE_EQUIVARIANT; head <= LATHE_LIE_INVARIANT; head++) {
            lathe_parameters parameters = {0};
            lathe_lie_network network = {.algebra = algebra, .head = head};
            lathe_lie_network_parse(&network, layers[i], &context->error);
            lathe_lie_network_build(context, &network, &parameters, 3, 2, &rng);
            double error = lathe_lie_equivariance_error(context, &network, x, frames);
            worst = error > worst || isnan(error) ? error : worst;
            lathe_json_push(row, lathe_json_number(error));
            lathe_parameters_free(&parameters);
        }
    }
    lathe_show(run, "layers", view);
    return worst;
}

static void show_killing(lathe_run *run, const lathe_lie_algebra *algebra) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "Killing form");
    for (int i = 1; i <= algebra->k; i++) {
        lathe_strings_take(&view->rows, lathe_format("E%d", i));
        lathe_strings_take(&view->columns, lathe_format("E%d", i));
    }
    memcpy(lathe_view_grid(view), algebra->killing->data,
           (size_t)algebra->killing->count * sizeof(double));
    view->value.diverging = true;
    lathe_replace(&view->value.label, "K");
    view->caption = lathe_format("B(x, y) = x'Ky is the same in every frame. It is negative along "
                                 "%d directions, which turn, and positive along %d, which stretch.",
                                 (int)(algebra->k - algebra->positive), (int)algebra->positive);
    lathe_show(run, "killing", view);
}

static void show_brackets(lathe_run *run, const lathe_lie_algebra *algebra) {
    lathe_view *view = lathe_table_view("Brackets that are not zero", "bracket,equals");
    int64_t k = algebra->k;
    for (int64_t pair = 0; pair < k * k; pair++) {
        lathe_buffer sum = {0};
        for (int64_t l = 0; l < k && pair / k < pair % k; l++) {
            double c = lathe_tensor_at(algebra->structure, pair * k + l);
            if (c != 0)
                lathe_buffer_format(&sum, "%s%s%sE%d",
                                    sum.length ? (c < 0 ? " - " : " + ") : (c < 0 ? "-" : ""),
                                    fabs(c) == 1 ? "" : lathe_format_short(fabs(c), 4).text,
                                    fabs(c) == 1 ? "" : " ", (int)l + 1);
        }
        if (sum.length) {
            char name[40];
            snprintf(name, sizeof name, "[E%d, E%d]", (int)(pair / k) + 1, (int)(pair % k) + 1);
            lathe_json *row = lathe_view_add_row(view);
            lathe_json_push(row, lathe_json_string(name));
            lathe_json_push(row, lathe_json_string(sum.data));
        }
        lathe_buffer_free(&sum);
    }
    lathe_show(run, "brackets", view);
}

static void examine(lathe_run *run) {
    lathe_context *context = lathe_run_context(run);
    lathe_lie_algebra algebra = {0};
    if (!lathe_lie_algebra_open(context, &algebra,
                                lathe_config_text(lathe_run_config(run), "algebra")))
        return;
    int64_t k = algebra.k;
    double *killing = memcpy(algebra.work, algebra.killing->data, (size_t)(k * k) * sizeof(double));
    double trace = 0;
    for (int64_t i = 0; i < k; i++)
        trace += killing[i * k + i];
    lathe_result(run, "dim", (double)k);
    lathe_result(run, "killing_pos", (double)algebra.positive);
    lathe_result(run, "killing_neg", (double)(k - algebra.positive));
    lathe_result(run, "killing_trace", trace);
    lathe_result(run, "killing_det", lathe_lie_determinant(k, killing));
    lathe_result_bool(run, "compact", algebra.positive == 0);
    lathe_result(run, "equiv_error", worst_layer(run, &algebra));
    show_killing(run, &algebra);
    show_brackets(run, &algebra);
    lathe_npy_writer *writer =
        lathe_npy_open(lathe_artifact(run, "structure", "structure.npz"), &context->error);
    lathe_npy_put(writer, "c", lathe_tensor_array(algebra.structure));
    lathe_npy_put(writer, "K", lathe_tensor_array(algebra.killing));
    lathe_npy_put(writer, "basis", lathe_tensor_array(algebra.basis));
    lathe_npy_commit(writer, &context->error);
}

static lathe_json *settings_to_fit(const lathe_config *config, const lathe_json *results,
                                   const lathe_json *artifacts) {
    (void)results;
    (void)artifacts;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "algebra", lathe_config_text(config, "algebra"));
    return settings;
}

static const lathe_param params[] = {
    {"algebra", LATHE_INPUT, "sl3", "a name, or an NPY [k,m,m] of basis matrices", LATHE_ESSENTIAL,
     .choices = LATHE_LIE_NAMES},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

const lathe_task lathe_lie_algebra_task = {
    .name = "lie.algebra",
    .summary = "check a basis, and see its Killing form",
    .params = (const lathe_param *const[]){params, NULL},
    .views = (const lathe_view_spec[]){{"killing", "Killing form", .overview = true},
                                       {"brackets", "Brackets", .overview = true},
                                       {"layers", .title = "Equivariance of each layer"},
                                       {0}},
    .headline = "equiv_error",
    .run = examine,
    .handoffs = (const lathe_handoff[]){{"lie.fit", "learn on this algebra", settings_to_fit}, {0}},
};
