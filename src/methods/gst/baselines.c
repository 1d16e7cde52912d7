#include "methods/gst/baselines.h"

#include "base/pool.h"
#include "base/room.h"
#include "io/decode.h"

#include <math.h>

static const double most_cost = 5e8;

typedef struct {
    lathe_gst_reach reach;
    double unit;
} survey;

static void survey_from(void *context, int64_t index) {
    const survey *s = context;
    const lathe_links *network = &s->reach.corpus->network;
    double *lengths = s->reach.lengths + index * network->nodes;
    if (!lathe_still_wanted(s->reach.cancel, NULL))
        return;
    int32_t source = s->reach.corpus->measures[s->reach.item].atoms[index].place;
    lathe_shortest_paths(network, source, lengths, NULL, NULL);
    for (int32_t v = 0; v < network->nodes; v++)
        lengths[v] /= s->unit;
}

lathe_gst_reach lathe_gst_reach_from(lathe_context *context, const lathe_gst_metric *metric,
                                     int64_t item) {
    const lathe_gst_corpus *corpus = metric->corpus;
    int64_t support = corpus->measures[item].count;
    survey s = {{corpus, context->cancel, item,
                 lathe_alloc_data((size_t)(support * corpus->network.nodes), sizeof(double),
                                  &context->error)},
                metric->trees[0].unit};
    /* The costs of a problem with a measure of like size, and its plan. */
    if (s.reach.lengths &&
        !lathe_room_claim(2 * sizeof(double) * (double)(support * support), &context->error)) {
        free(s.reach.lengths);
        s.reach.lengths = NULL;
    }
    if (s.reach.lengths)
        lathe_parallel(support, survey_from, &s);
    return s.reach;
}

lathe_transport lathe_gst_problem(const lathe_gst_reach *reach, int64_t other) {
    lathe_gst_measure a = reach->corpus->measures[reach->item], b = reach->corpus->measures[other];
    double *from = lathe_alloc((size_t)(a.count + b.count + a.count * b.count), sizeof *from);
    double *to = from + a.count, *cost = to + b.count;
    for (int64_t j = 0; j < b.count; j++)
        to[j] = b.atoms[j].mass;
    for (int64_t i = 0; i < a.count; i++) {
        from[i] = a.atoms[i].mass;
        for (int64_t j = 0; j < b.count; j++)
            cost[i * b.count + j] =
                reach->lengths[i * reach->corpus->network.nodes + b.atoms[j].place];
    }
    return (lathe_transport){a.count, b.count, from, to, cost, reach->cancel};
}

void lathe_gst_problem_free(lathe_transport *problem) {
    free((void *)problem->from);
    *problem = (lathe_transport){0};
}

typedef struct {
    lathe_transport problem; /* with the costs Phi(d / t) */
    const double *lengths;
    double *cost, *plan;
    const lathe_gst_phi *phi;
    double epsilon;
} inner;

static bool is_feasible(const inner *in, double t) {
    int64_t cells = in->problem.sources * in->problem.targets;
    for (int64_t i = 0; i < cells; i++)
        in->cost[i] = in->lengths[i] / t;
    lathe_gst_phi_apply(in->phi, cells, in->cost);
    for (int64_t i = 0; i < cells; i++)
        in->cost[i] = in->cost[i] < most_cost ? in->cost[i] : most_cost;
    double total = in->epsilon > 0
                       ? lathe_transport_sinkhorn(&in->problem, in->epsilon, 10000, 1e-9, in->plan)
                       : lathe_transport_exact(&in->problem, NULL);
    return total <= 1 + 1e-12;
}

double lathe_gst_orlicz_wasserstein(lathe_context *context, const lathe_transport *problem,
                                    const lathe_gst_phi *phi, double epsilon) {
    int64_t cells = problem->sources * problem->targets;
    double *cost = lathe_alloc_data(2 * (size_t)cells, sizeof *cost, &context->error);
    if (!cost)
        return NAN;
    inner in = {*problem, problem->cost, cost, cost + cells, phi, epsilon};
    in.problem.cost = cost;
    /* Jensen's inequality gives the lower end, and at the upper end no cost is above 1. */
    double unit = lathe_gst_phi_unit(phi), low = lathe_transport_exact(problem, NULL) / unit;
    double high = 0;
    for (int64_t i = 0; i < cells; i++)
        high = fmax(high, problem->cost[i] / unit);
    if (!(low > 1e-14 * high) || is_feasible(&in, low))
        high = low;
    while (high - low > 1e-7 * high && lathe_ok(context)) {
        double middle = (low + high) / 2;
        *(is_feasible(&in, middle) ? &high : &low) = middle;
    }
    free(cost);
    return lathe_ok(context) ? high : NAN;
}
