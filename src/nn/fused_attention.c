/* Attention, a head and a band of queries at a time. The backward pass makes each band's
 * probabilities again. */
#include "nn/fused.h"

#include "base/pool.h"
#include "nn/fused_kernels.h"
#include "tensor/op.h"
#include "tensor/stored_product.h"

#include <math.h>
#include <string.h>

enum { BAND = 96, LINE = 16 };

/* A matrix with gaps between its rows. */
typedef struct {
    float *data;
    int64_t stride;
} rows_at;

typedef struct {
    int64_t batch, queries, keys, heads, kv_heads, size;
    bool causal;
    const lathe_tensor *q, *k, *v, *out;
    const lathe_tensor *in_out, *in_q, *in_k, *in_v; /* gradients; NULL going forward */
    int64_t bands, tasks, room;
    float *scratch; /* `room` floats for each thread */
    float factor;   /* of the scores */
    const lathe_fused_kernels *kernels;
    const atomic_bool *cancel;
} attention;

static rows_at head_of(const attention *job, const lathe_tensor *x, int64_t sequence, int64_t head,
                       int64_t position) {
    int64_t stride = x->shape[2];
    return (rows_at){
        (float *)x->data + (sequence * x->shape[1] + position) * stride + head * job->size, stride};
}

typedef enum { PLAIN, AVERAGE, TURN_B, TURN_A_AND_ADD } form;

static void product(form how, int64_t m, int64_t n, int64_t k, rows_at a, rows_at b, rows_at c) {
    lathe_stored_gemm(&(lathe_stored_product){m, n, k, a.data, b.data, c.data, a.stride, b.stride,
                                              c.stride, LATHE_F32, how == TURN_A_AND_ADD,
                                              how == TURN_B, how == TURN_A_AND_ADD,
                                              .short_sums = how == AVERAGE, .alone = true});
}

/* Scores [rows, seen] become probabilities. */
static void normalise(const attention *job, rows_at scores, int64_t rows, int64_t seen) {
    for (int64_t i = 0; i < rows; i++) {
        float *row = scores.data + i * scores.stride;
        int64_t visible = job->causal ? seen - (rows - 1 - i) : seen;
        job->kernels->softmax(visible, job->factor, row);
        memset(row + visible, 0, (size_t)(seen - visible) * sizeof *row);
    }
}

static int64_t whole_lines(int64_t count) {
    return (count + LINE - 1) / LINE * LINE;
}

static void attend(const attention *job, int64_t sequence, int64_t head, int64_t band) {
    if (job->cancel && atomic_load_explicit(job->cancel, memory_order_relaxed))
        return;
    int64_t shared = head / (job->heads / job->kv_heads), size = job->size, first = band * BAND;
    int64_t rows = job->queries - first < BAND ? job->queries - first : BAND;
    int64_t seen = job->causal ? job->keys - job->queries + first + rows : job->keys;
    rows_at q = head_of(job, job->q, sequence, head, first);
    rows_at k = head_of(job, job->k, sequence, shared, 0);
    rows_at v = head_of(job, job->v, sequence, shared, 0);
    rows_at p = {job->scratch + lathe_seat() * job->room, whole_lines(seen)};
    product(TURN_B, rows, seen, size, q, k, p);
    normalise(job, p, rows, seen);
    if (!job->in_out) {
        product(AVERAGE, rows, size, seen, p, v, head_of(job, job->out, sequence, head, first));
        return;
    }
    rows_at in_out = head_of(job, job->in_out, sequence, head, first);
    rows_at d = {p.data + rows * p.stride, p.stride};
    product(TURN_A_AND_ADD, seen, size, rows, p, in_out,
            head_of(job, job->in_v, sequence, head, 0));
    product(TURN_B, rows, seen, size, in_out, v, d);
    for (int64_t i = 0; i < rows; i++)
        job->kernels->softmax_back(seen, job->factor, p.data + i * p.stride, d.data + i * d.stride);
    product(PLAIN, rows, size, seen, d, k, head_of(job, job->in_q, sequence, head, first));
    product(TURN_A_AND_ADD, seen, size, rows, d, q, head_of(job, job->in_k, sequence, head, 0));
}

/* A task is one band going forward. Going back it is a head, whose bands add to the same sums. */
static void work(void *given, int64_t task) {
    const attention *job = given;
    int64_t together = job->in_out ? job->bands : 1;
    for (int64_t key = 0; job->in_out && key < job->keys; key++)
        for (int i = 0; i < 2; i++)
            memset(
                head_of(job, i ? job->in_k : job->in_v, task / job->heads, task % job->heads, key)
                    .data,
                0, (size_t)job->size * sizeof(float));
    for (int64_t at = task * together; at < (task + 1) * together; at++)
        attend(job, at / job->bands / job->heads, at / job->bands % job->heads, at % job->bands);
}

static void work_alone(void *given, int64_t unused) {
    (void)unused;
    const attention *job = given;
    for (int64_t task = 0; task < job->tasks; task++)
        work(given, task);
}

static void run(lathe_context *context, attention *job) {
    job->bands = (job->queries + BAND - 1) / BAND;
    job->tasks = job->batch * job->heads * (job->in_out ? 1 : job->bands);
    bool small = (double)job->q->count * (double)job->keys < 0x1p15;
    int64_t seats = small                               ? 1
                    : job->tasks < lathe_thread_count() ? job->tasks
                                                        : lathe_thread_count();
    job->room = (job->in_out ? 2 : 1) * (job->queries < BAND ? job->queries : BAND) *
                whole_lines(job->keys);
    job->factor = (float)(1 / sqrt((double)job->size));
    job->kernels = lathe_fused_kernels_in_use();
    job->cancel = context->cancel;
    lathe_arena_mark scope = lathe_scope_open(context);
    job->scratch = lathe_scratch(context, seats * job->room, sizeof(float));
    if (job->scratch && job->tasks)
        lathe_parallel(small ? 1 : job->tasks, small ? work_alone : work, job);
    lathe_scope_close(context, scope);
}

/* A KV head's gradient is the sum of those that the heads which use it have made. */
static lathe_tensor *gathered(lathe_context *context, const attention *job, lathe_tensor *each) {
    if (job->heads == job->kv_heads)
        return each;
    each = lathe_op_reshape(
        context, each,
        LATHE_SHAPE(job->batch * job->keys * job->kv_heads, job->heads / job->kv_heads, job->size));
    return lathe_op_reshape(context, lathe_op_sum(context, each, 1, false), 3, job->k->shape);
}

static void attention_backward(lathe_context *context, const lathe_backward *at) {
    attention job = *(const attention *)at->saved;
    job.in_out = at->gradient;
    job.in_q = at->gradients[0] = lathe_tensor_empty(context, LATHE_F32, 3, job.q->shape);
    const int64_t shape[] = {job.batch, job.keys, job.heads * job.size};
    lathe_tensor *in_k = lathe_tensor_empty(context, LATHE_F32, 3, shape);
    lathe_tensor *in_v = lathe_tensor_empty(context, LATHE_F32, 3, shape);
    job.in_k = in_k;
    job.in_v = in_v;
    run(context, &job);
    at->gradients[1] = gathered(context, &job, in_k);
    at->gradients[2] = gathered(context, &job, in_v);
}

static bool fits(const lathe_tensor *q, const lathe_tensor *k, int heads, bool causal) {
    if (q->rank != 3 || k->rank != 3 || heads < 1 || q->shape[2] < heads || q->shape[2] % heads)
        return false;
    int64_t size = q->shape[2] / heads;
    return k->shape[0] == q->shape[0] && k->shape[2] >= size && k->shape[2] % size == 0 &&
           heads % (k->shape[2] / size) == 0 && k->shape[1] >= (causal ? q->shape[1] : 1);
}

lathe_tensor *lathe_attention(lathe_context *context, lathe_tensor *q, lathe_tensor *k,
                              lathe_tensor *v, int heads, bool causal) {
    static const lathe_op op = {"attention", attention_backward, .first_order = true};
    if (!lathe_check_f32(context, op.name, q, 3) || !lathe_check_f32(context, op.name, k, 3) ||
        !lathe_check_alike(context, op.name, k, v))
        return lathe_poison();
    if (!fits(q, k, heads, causal))
        return lathe_misuse(context, op.name, "queries %s and keys %s do not fit %d heads",
                            lathe_tensor_describe(q).text, lathe_tensor_describe(k).text, heads);
    int64_t size = q->shape[2] / heads;
    lathe_tensor *out = lathe_tensor_empty(context, LATHE_F32, 3, q->shape);
    attention job = {q->shape[0], q->shape[1], k->shape[1], heads, k->shape[2] / size, size,
                     causal,      q,           k,           v,     .out = out};
    run(context, &job);
    return lathe_record_op(context, &op, out, LATHE_TENSORS(q, k, v), &job, sizeof job);
}
