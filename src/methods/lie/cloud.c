#include "methods/lie/cloud.h"

#include "methods/lie/group.h"
#include "numeric/linalg.h"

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
    double size = lathe_lie_norm(centred->count, centred->data) / sqrt((double)cloud->shape[0]);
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

static double squared_distance(const double *a, const double *b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
           (a[2] - b[2]) * (a[2] - b[2]);
}

/* Points are sorted along a slanted line, on which no grid or flat scan piles up. A search goes
 * outward from its own place, until the distance along the line alone is too great. */
typedef struct {
    double place, p[3];
    int64_t row;
} placed_point;

typedef struct {
    const placed_point *points;
    int64_t count;
    double *features;
} neighbourhoods;

static int by_place(const void *left, const void *right) {
    const placed_point *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->row > b->row) - (a->row < b->row);
}

/* The squared distance of the 16th neighbour, or of the last if there are fewer. */
static double reach_of(const neighbourhoods *job, int64_t i) {
    const placed_point *points = job->points;
    int last = (int)(job->count <= NEIGHBOURS ? job->count - 1 : NEIGHBOURS) - 1;
    double nearest[NEIGHBOURS];
    for (int n = 0; n < NEIGHBOURS; n++)
        nearest[n] = INFINITY;
    bool going = last >= 0;
    for (int64_t away = 1; going; away++) {
        going = false;
        for (int64_t j = i - away; j <= i + away; j += 2 * away) {
            double along = j >= 0 && j < job->count ? points[j].place - points[i].place : INFINITY;
            if (!(along * along < nearest[last]))
                continue;
            going = true;
            double distance = squared_distance(points[i].p, points[j].p);
            int n = last;
            if (distance >= nearest[n])
                continue;
            for (; n > 0 && nearest[n - 1] > distance; n--)
                nearest[n] = nearest[n - 1];
            nearest[n] = distance;
        }
    }
    return last >= 0 ? nearest[last] : 0;
}

/* Meshes and grids are full of equal distances, and a tie broken by order or rounding would make
 * the answer depend on the pose. So weights fade out over the 0.1% past the 16th neighbour. */
static void describe_points(void *context, int64_t first, int64_t count) {
    const neighbourhoods *job = context;
    for (int64_t i = first; i < first + count; i++) {
        const placed_point *self = &job->points[i];
        double reach = reach_of(job, i), fade = 0.002 * reach, total = 0, e[3] = {0};
        double limit = sqrt(reach + fade);
        for (int way = -1; way <= 1 && reach > 0; way += 2)
            for (int64_t j = i + way;
                 j >= 0 && j < job->count && fabs(job->points[j].place - self->place) < limit;
                 j += way) {
                double inside = reach + fade - squared_distance(self->p, job->points[j].p);
                if (inside <= 0)
                    continue;
                double weight = inside < fade ? inside / fade : 1;
                total += weight;
                for (int axis = 0; axis < 3; axis++)
                    e[axis] += weight * (job->points[j].p[axis] - self->p[axis]);
            }
        double *out = job->features + 9 * self->row;
        for (int axis = 0; axis < 3; axis++) {
            out[axis] = self->p[axis];
            out[3 + axis] = total > 0 ? e[axis] / total : 0;
        }
        for (int axis = 0; axis < 3; axis++)
            out[6 + axis] = out[(axis + 1) % 3] * out[3 + (axis + 2) % 3] -
                            out[(axis + 2) % 3] * out[3 + (axis + 1) % 3];
    }
}

lathe_tensor *lathe_lie_cloud_features(lathe_context *context, lathe_tensor *cloud) {
    static const double line[] = {2.0 / 7, 3.0 / 7, 6.0 / 7};
    int64_t count = cloud->shape[0];
    const double *p = lathe_lie_cloud_normalise(context, cloud, NULL, NULL)->data;
    placed_point *points = lathe_scratch(context, count, sizeof *points);
    lathe_tensor *features = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(1, count, 3, 3));
    if (!lathe_ok(context))
        return features;
    for (int64_t i = 0; i < count; i++, p += 3)
        points[i] = (placed_point){lathe_lie_dot(3, line, p), {p[0], p[1], p[2]}, i};
    qsort(points, (size_t)count, sizeof *points, by_place);
    lathe_in_ranges(context, count, 100, describe_points,
                    &(neighbourhoods){points, count, features->data});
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
                                            1e-10 * fmax(lathe_lie_norm(9, m->data), 1e-2);
    lathe_scope_close(context, scope);
    return settled;
}

static const double *closest(const double *p, const lathe_tensor *cloud) {
    const double *best = cloud->data, *end = best + cloud->count;
    double least = INFINITY;
    for (const double *q = best; q < end; q += 3) {
        double distance = squared_distance(p, q);
        if (distance < least) {
            least = distance;
            best = q;
        }
    }
    return best;
}

/* Both clouds are centred first, so only the rotation is sought. */
void lathe_lie_icp(lathe_context *context, lathe_tensor *source, lathe_tensor *moved, double r[9]) {
    lathe_arena_mark scope = lathe_scope_open(context);
    source = lathe_lie_cloud_normalise(context, source, NULL, NULL);
    moved = lathe_lie_cloud_normalise(context, moved, NULL, NULL);
    lathe_set_identity(3, r);
    for (int round = 0; round < ICP_ROUNDS && lathe_ok(context); round++) {
        double m[9] = {0};
        for (const double *p = source->data; p < (double *)source->data + source->count; p += 3) {
            const double *q = closest((double[]){lathe_lie_dot(3, r, p), lathe_lie_dot(3, r + 3, p),
                                                 lathe_lie_dot(3, r + 6, p)},
                                      moved);
            for (int at = 0; at < 9; at++)
                m[at] += q[at / 3] * p[at % 3];
        }
        lathe_lie_nearest_rotation(m, r);
    }
    lathe_scope_close(context, scope);
}

double lathe_lie_cloud_distance(const lathe_tensor *from, const lathe_tensor *to) {
    double sum = 0, count = 0;
    for (int64_t i = 0; i < from->count / 3 && to->count; i += from->shape[0] / 501 + 1) {
        const double *p = (double *)from->data + 3 * i;
        sum += squared_distance(p, closest(p, to));
        count++;
    }
    return sqrt(sum / count);
}
