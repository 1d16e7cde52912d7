#include "methods/lie/cloud.h"

#include "methods/lie/group.h"
#include "methods/lie/nearby.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"

#include <math.h>

enum { NEIGHBOURS = 16, ICP_ROUNDS = 30, CODE_CHANNELS = 16 };

lathe_tensor *lathe_lie_cloud_generate(lathe_context *context, int64_t points, lathe_rng *rng) {
    /* Boxes, as a corner and sides. One that is listed twice gets twice the points. */
    static const double boxes[][6] = {
        {0, 0, 0.45, 0.55, 0.5, 0.04},     {0, 0, 0.45, 0.55, 0.5, 0.04},
        {0, 0, 0.5, 0.04, 0.5, 0.5},       {0, 0, 0.5, 0.04, 0.5, 0.5},
        {0, 0, 0.8, 0.04, 0.5, 0.2},       {0, 0, 0, 0.04, 0.04, 0.45},
        {0.51, 0, 0, 0.04, 0.04, 0.45},    {0, 0.46, 0, 0.04, 0.04, 0.45},
        {0.51, 0.46, 0, 0.04, 0.04, 0.45}, {0, 0.5, 0.68, 0.5, 0.05, 0.04},
        {0.4, 0.3, 0.68, 0.3, 0.3, 0.03},
    };
    lathe_tensor *cloud = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(points, 3));
    for (int64_t at = 0; at < cloud->count; at++) {
        const double *box = boxes[(size_t)at / 3 % LATHE_COUNT(boxes)];
        ((double *)cloud->data)[at] = box[at % 3] + box[3 + at % 3] * lathe_rng_uniform(rng);
    }
    return cloud;
}

lathe_tensor *lathe_lie_cloud_normalise(lathe_context *context, lathe_tensor *cloud,
                                        double centre[3], double *radius) {
    lathe_tensor *mean = lathe_op_mean(context, cloud, 0, false);
    lathe_tensor *centred = lathe_op_sub(context, cloud, mean);
    double size = lathe_norm(centred->count, centred->data) / sqrt((double)cloud->shape[0]);
    for (int i = 0; centre && i < 3; i++)
        centre[i] = lathe_tensor_at(mean, i);
    if (radius)
        *radius = size;
    return lathe_op_scale(context, centred, size > 0 ? 1 / size : 1);
}

lathe_tensor *lathe_lie_cloud_turn(lathe_context *context, lathe_tensor *cloud, const double r[9]) {
    return lathe_op_linear(context, cloud,
                           lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(3, 3), r), NULL);
}

typedef struct {
    lathe_lie_nearby tree;
    double *features;
} neighbourhoods;

/* What one point finds around it. */
typedef struct {
    const lathe_lie_point *self;
    double nearest[NEIGHBOURS]; /* squared distances, rising */
    int last;
    double outer, fade, total, e[3];
} outlook;

static void rank_neighbour(void *user, const lathe_lie_point *point, double distance) {
    outlook *o = user;
    if (point == o->self)
        return;
    int n = o->last;
    for (; n > 0 && o->nearest[n - 1] > distance; n--)
        o->nearest[n] = o->nearest[n - 1];
    o->nearest[n] = distance;
}

/* Meshes and grids are full of equal distances, and a tie broken by order or rounding would make
 * the answer depend on the pose. So weights fade out over the 0.1% past the 16th neighbour. */
static void weigh_neighbour(void *user, const lathe_lie_point *point, double distance) {
    outlook *o = user;
    double inside = o->outer - distance, weight = inside < o->fade ? inside / o->fade : 1;
    if (point == o->self)
        return;
    o->total += weight;
    for (int axis = 0; axis < 3; axis++)
        o->e[axis] += weight * (point->p[axis] - o->self->p[axis]);
}

static void describe_points(void *context, int64_t first, int64_t count) {
    const neighbourhoods *job = context;
    int last = (int)(job->tree.count <= NEIGHBOURS ? job->tree.count - 1 : NEIGHBOURS) - 1;
    for (int64_t i = first; i < first + count; i++) {
        outlook o = {&job->tree.points[i], .last = last};
        const double *p = o.self->p;
        for (int n = 0; n < NEIGHBOURS; n++)
            o.nearest[n] = INFINITY;
        if (last >= 0) {
            lathe_lie_nearby_search(job->tree,
                                    &(lathe_lie_search){p, &o.nearest[last], rank_neighbour, &o});
            o.fade = 0.002 * o.nearest[last];
            o.outer = o.nearest[last] + o.fade;
        }
        if (o.outer > 0)
            lathe_lie_nearby_search(job->tree,
                                    &(lathe_lie_search){p, &o.outer, weigh_neighbour, &o});
        double *out = job->features + 9 * o.self->row;
        for (int axis = 0; axis < 3; axis++) {
            out[axis] = p[axis];
            out[3 + axis] = o.total > 0 ? o.e[axis] / o.total : 0;
        }
        for (int axis = 0; axis < 3; axis++)
            out[6 + axis] = out[(axis + 1) % 3] * out[3 + (axis + 2) % 3] -
                            out[(axis + 2) % 3] * out[3 + (axis + 1) % 3];
    }
}

lathe_tensor *lathe_lie_cloud_features(lathe_context *context, lathe_tensor *cloud) {
    int64_t count = cloud->shape[0];
    lathe_tensor *features = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(1, count, 3, 3));
    lathe_arena_mark scope = lathe_scope_open(context);
    const double *p = lathe_lie_cloud_normalise(context, cloud, NULL, NULL)->data;
    neighbourhoods job = {lathe_lie_nearby_of(context, p, count), features->data};
    if (lathe_ok(context))
        lathe_in_ranges(context, count, 100, describe_points, &job);
    lathe_scope_close(context, scope);
    return features;
}

bool lathe_lie_encoder_build(lathe_context *context, lathe_lie_network *encoder,
                             const lathe_lie_algebra *so3, lathe_parameters *parameters,
                             lathe_rng *rng) {
    *encoder = (lathe_lie_network){.algebra = so3, .head = LATHE_LIE_EQUIVARIANT};
    return lathe_lie_network_parse(encoder, LATHE_LIE_ENCODER, &context->error) &&
           lathe_lie_network_build(context, encoder, parameters, 3, CODE_CHANNELS, rng);
}

bool lathe_lie_register(lathe_context *context, const lathe_lie_network *encoder,
                        lathe_tensor *source, lathe_tensor *moved, double r[9]) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *s =
        lathe_lie_predict(context, encoder, lathe_lie_cloud_features(context, source));
    lathe_tensor *t = lathe_lie_predict(context, encoder, lathe_lie_cloud_features(context, moved));
    lathe_tensor *m = lathe_op_matmul_transposed(context, t, s, true, false);
    lathe_set_identity(3, r);
    /* The floor catches a code that is rounding alone, as a cube's is. */
    bool settled = lathe_ok(context) && lathe_lie_nearest_rotation(m->data, r) >
                                            1e-10 * fmax(lathe_norm(9, m->data), 1e-2);
    lathe_scope_close(context, scope);
    return settled;
}

typedef struct {
    const double *p;
    double distance; /* squared */
} match;

static void keep_closer(void *user, const lathe_lie_point *point, double distance) {
    *(match *)user = (match){point->p, distance};
}

static match closest(const double *p, lathe_lie_nearby cloud) {
    match best = {p, INFINITY};
    lathe_lie_nearby_search(cloud, &(lathe_lie_search){p, &best.distance, keep_closer, &best});
    return best;
}

/* Both clouds are centred first, so only the rotation is sought. */
void lathe_lie_icp(lathe_context *context, lathe_tensor *source, lathe_tensor *moved, double r[9]) {
    lathe_arena_mark scope = lathe_scope_open(context);
    source = lathe_lie_cloud_normalise(context, source, NULL, NULL);
    moved = lathe_lie_cloud_normalise(context, moved, NULL, NULL);
    lathe_lie_nearby targets = lathe_lie_nearby_of(context, moved->data, moved->count / 3);
    lathe_set_identity(3, r);
    for (int round = 0; round < ICP_ROUNDS && lathe_ok(context); round++) {
        double m[9] = {0};
        for (const double *p = source->data; p < (double *)source->data + source->count; p += 3) {
            double turned[] = {lathe_dot(3, r, p), lathe_dot(3, r + 3, p), lathe_dot(3, r + 6, p)};
            const double *q = closest(turned, targets).p;
            for (int at = 0; at < 9; at++)
                m[at] += q[at / 3] * p[at % 3];
        }
        lathe_lie_nearest_rotation(m, r);
    }
    lathe_scope_close(context, scope);
}

double lathe_lie_cloud_distance(lathe_context *context, const lathe_tensor *from,
                                const lathe_tensor *to) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_lie_nearby targets = lathe_lie_nearby_of(context, to->data, to->count / 3);
    double sum = 0, count = 0;
    for (int64_t i = 0; i < from->count / 3 && to->count; i += from->shape[0] / 501 + 1) {
        sum += closest((double *)from->data + 3 * i, targets).distance;
        count++;
    }
    lathe_scope_close(context, scope);
    return sqrt(sum / count);
}
