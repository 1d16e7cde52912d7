#include "methods/unlearn/objective.h"

#include "learn/farthest.h"
#include "nn/loss.h"
#include "tensor/grad.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

enum { ACTIVATIONS_AT_ONCE = 1 << 20 };

static void *zeros(lathe_context *context, lathe_dtype dtype, int64_t count) {
    lathe_tensor *tensor = lathe_tensor_full(context, dtype, LATHE_SHAPE(count ? count : 1), 0);
    return lathe_ok(context) ? tensor->data : NULL;
}

double *lathe_unlearn_vector(lathe_context *context, int64_t count) {
    return zeros(context, LATHE_F64, count);
}

int64_t *lathe_unlearn_indices(lathe_context *context, int64_t count) {
    return zeros(context, LATHE_I64, count);
}

double lathe_unlearn_dot(int64_t size, const double *a, const double *b) {
    return lathe_kernels_of(LATHE_F64)->dot(size, a, b);
}

double lathe_unlearn_norm(int64_t size, const double *a) {
    return sqrt(lathe_unlearn_dot(size, a, a));
}

double lathe_unlearn_distance(int64_t size, const double *a, const double *b) {
    return sqrt(lathe_squared_gap(a, b, size));
}

void lathe_unlearn_add(int64_t size, double factor, const double *from, double *to) {
    lathe_kernels_of(LATHE_F64)->axpy(size, factor, from, to);
}

void lathe_unlearn_get(const lathe_network *network, double *w) {
    for (size_t i = 0; i < network->parameters.count; i++) {
        const lathe_tensor *part = network->parameters.items[i];
        memcpy(w, part->data, (size_t)part->count * sizeof *w);
        w += part->count;
    }
}

void lathe_unlearn_put(lathe_network *network, const double *w) {
    for (size_t i = 0; i < network->parameters.count; i++) {
        lathe_tensor *part = network->parameters.items[i];
        memcpy(part->data, w, (size_t)part->count * sizeof *w);
        w += part->count;
    }
}

double lathe_unlearn_project(lathe_network *network, double max_norm) {
    const lathe_kernels *kernels = lathe_kernels_of(LATHE_F64);
    lathe_tensor **parts = network->parameters.items;
    double squares = 0;
    for (size_t i = 0; i < network->parameters.count; i++)
        squares += kernels->sum_squares(parts[i]->count, parts[i]->data);
    double norm = sqrt(squares), inside = max_norm * (1 - 1e-14); /* whatever the rounding */
    if (!(norm > max_norm))
        return norm;
    for (size_t i = 0; i < network->parameters.count; i++)
        kernels->scale(parts[i]->count, inside / norm, parts[i]->data, parts[i]->data);
    return inside;
}

lathe_unlearn_rows lathe_unlearn_pick(lathe_context *context, lathe_unlearn_rows rows,
                                      const int64_t *places, int64_t count) {
    if (!count || !lathe_ok(context))
        return (lathe_unlearn_rows){0};
    lathe_tensor *at = lathe_tensor_view(context, lathe_vector(LATHE_I64, (void *)places, count));
    return (lathe_unlearn_rows){lathe_op_index_select(context, rows.x, at, 0),
                                lathe_op_index_select(context, rows.y, at, 0), count};
}

lathe_unlearn_rows lathe_unlearn_draw(lathe_context *context, lathe_unlearn_rows rows,
                                      int64_t count, lathe_rng *rng) {
    int64_t *places = lathe_unlearn_indices(context, count);
    for (int64_t i = 0; places && i < count; i++)
        places[i] = (int64_t)lathe_rng_below(rng, (uint64_t)rows.count);
    return lathe_unlearn_pick(context, rows, places, count);
}

/* How many of `rows` go through the network together: memory does not grow with the data. Rows
 * that cannot all go at once go in chunks that fit the processor's cache, if those are not tiny. */
static int64_t chunk_size(const lathe_network *network, int64_t rows) {
    enum { FEWEST_ROWS = 512, CHUNKS_IN_MOST = 32 };
    int64_t activations = 1;
    for (int i = 0; i < network->count; i++)
        activations += lathe_extent_size(network->modules[i].output);
    int64_t most = ACTIVATIONS_AT_ONCE / activations + 1;
    if (rows <= most || most <= FEWEST_ROWS)
        return most;
    return most / CHUNKS_IN_MOST > FEWEST_ROWS ? most / CHUNKS_IN_MOST : FEWEST_ROWS;
}

static lathe_unlearn_rows chunk_at(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                                   int64_t start) {
    int64_t stop = start + chunk_size(f->network, rows.count);
    stop = stop < rows.count ? stop : rows.count;
    return (lathe_unlearn_rows){lathe_op_slice(f->context, rows.x, 0, start, stop),
                                lathe_op_slice(f->context, rows.y, 0, start, stop), stop - start};
}

int64_t lathe_unlearn_classes(const lathe_network *network) {
    return network->outputs > 1 ? network->outputs : 2;
}

static lathe_tensor *logits(const lathe_unlearn_objective *f, lathe_tensor *x, lathe_rng *rng) {
    lathe_tensor *outputs =
        lathe_network_forward(f->context, f->network, x, &(lathe_network_pass){.rng = rng});
    return f->network->outputs > 1 ? outputs : lathe_op_pad(f->context, outputs, 1, 1, 0);
}

double *lathe_unlearn_predict(const lathe_unlearn_objective *f, lathe_unlearn_rows rows) {
    lathe_context *context = f->context;
    int64_t classes = lathe_unlearn_classes(f->network);
    double *all = lathe_unlearn_vector(context, rows.count * classes);
    bool was = lathe_no_grad(context, true);
    for (int64_t at = 0; all && at < rows.count; at += chunk_size(f->network, rows.count)) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *part =
            lathe_op_log_softmax(context, logits(f, chunk_at(f, rows, at).x, NULL), 1);
        if (lathe_ok(context))
            memcpy(all + at * classes, part->data, (size_t)part->count * sizeof *all);
        lathe_scope_close(context, scope);
    }
    lathe_no_grad(context, was);
    return lathe_ok(context) ? all : NULL;
}

lathe_tensor *lathe_unlearn_loss(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                                 lathe_rng *rng) {
    if (!rows.count)
        return lathe_tensor_scalar(f->context, LATHE_F64, NAN);
    return lathe_loss_cross_entropy(f->context, logits(f, rows.x, rng), rows.y);
}

/* to = factor from, or that added to it. */
typedef struct {
    double factor;
    const double *from;
    double *to;
} vector_job;

static void add_range(void *given, int64_t first, int64_t count) {
    const vector_job *job = given;
    lathe_unlearn_add(count, job->factor, job->from + first, job->to + first);
}

static void scale_range(void *given, int64_t first, int64_t count) {
    const vector_job *job = given;
    lathe_kernels_of(LATHE_F64)->scale(count, job->factor, job->from + first, job->to + first);
}

/* Adds a tensor for each parameter to a vector. */
static void gather(const lathe_unlearn_objective *f, double share, lathe_tensor **parts,
                   double *to) {
    for (size_t i = 0; parts && i < f->network->parameters.count; i++) {
        lathe_in_ranges(f->context, parts[i]->count, 2, add_range,
                        &(vector_job){share, parts[i]->data, to});
        to += parts[i]->count;
    }
}

double lathe_unlearn_gradient(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                              double *gradient) {
    lathe_context *context = f->context;
    if (!gradient || !lathe_ok(context))
        return NAN;
    double mean = 0;
    memset(gradient, 0, (size_t)f->size * sizeof *gradient);
    gather(f, f->decay, f->network->parameters.items, gradient);
    for (int64_t at = 0; at < rows.count && lathe_ok(context);
         at += chunk_size(f->network, rows.count)) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_unlearn_rows chunk = chunk_at(f, rows, at);
        double share = (double)chunk.count / (double)rows.count;
        lathe_tensor *loss = lathe_unlearn_loss(f, chunk, NULL);
        gather(f, share, lathe_parameters_grad(context, &f->network->parameters, loss, false),
               gradient);
        mean += share * lathe_tensor_item(context, loss);
        lathe_scope_close(context, scope);
    }
    return mean;
}

static lathe_tensor **gradient_graph(const lathe_unlearn_objective *f, lathe_unlearn_rows rows) {
    return lathe_parameters_grad(f->context, &f->network->parameters,
                                 lathe_unlearn_loss(f, rows, NULL), true);
}

lathe_unlearn_hessian lathe_unlearn_hessian_at(const lathe_unlearn_objective *f,
                                               lathe_unlearn_rows rows) {
    bool few = rows.count <= chunk_size(f->network, rows.count);
    return (lathe_unlearn_hessian){f, rows, few ? gradient_graph(f, rows) : NULL};
}

/* Adds share x the gradient of (graph . v). */
static void add_product(const lathe_unlearn_objective *f, lathe_tensor **graph, double share,
                        const double *v, double *out) {
    const lathe_parameters *parameters = &f->network->parameters;
    lathe_tensor **seeds = lathe_alloc(2 * parameters->count, sizeof(lathe_tensor *));
    lathe_tensor **parts = seeds + parameters->count;
    for (size_t i = 0; i < parameters->count; i++) {
        lathe_array like = lathe_tensor_array(parameters->items[i]);
        like.data = (void *)v;
        seeds[i] = lathe_tensor_view(f->context, like);
        v += parameters->items[i]->count;
    }
    int count = (int)parameters->count;
    if (graph &&
        lathe_grad(f->context, count, graph, count, parameters->items, seeds, false, parts))
        gather(f, share, parts, out);
    free(seeds);
}

bool lathe_unlearn_product(const lathe_unlearn_hessian *h, double damping, const double *v,
                           double *out) {
    const lathe_unlearn_objective *f = h->f;
    if (!lathe_ok(f->context))
        return false;
    lathe_in_ranges(f->context, f->size, 2, scale_range, &(vector_job){f->decay + damping, v, out});
    for (int64_t at = 0; at < h->rows.count && lathe_ok(f->context);
         at += chunk_size(f->network, h->rows.count)) {
        lathe_arena_mark scope = lathe_scope_open(f->context);
        lathe_unlearn_rows chunk = h->graph ? h->rows : chunk_at(f, h->rows, at);
        add_product(f, h->graph ? h->graph : gradient_graph(f, chunk),
                    (double)chunk.count / (double)h->rows.count, v, out);
        lathe_scope_close(f->context, scope);
    }
    return lathe_ok(f->context);
}
