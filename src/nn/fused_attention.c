/* Attention, a head and a band of queries at a time. The backward pass makes each band's
 * probabilities again. */
#include "nn/fused.h"

#include "base/pool.h"
#include "tensor/kernels.h"
#include "tensor/op.h"
#include "tensor/stored_product.h"

#include <math.h>
#include <string.h>

enum { BAND = 96, MOST_TASKS = 16 };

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
    /* An item is a head going forward, and going back a KV head with all the heads that use it. */
    int64_t items, tasks, room;
    float *scratch; /* `room` floats for each task */
    const atomic_bool *cancel;
} attention;

static rows_at head_of(const attention *job, const lathe_tensor *x, int64_t sequence, int64_t head,
                       int64_t position) {
    int64_t stride = x->shape[2];
    return (rows_at){
        (float *)x->data + (sequence * x->shape[1] + position) * stride + head * job->size, stride};
}

typedef enum { PLAIN, TURN_B, TURN_A_AND_ADD } form;

static void product(form how, int64_t m, int64_t n, int64_t k, rows_at a, rows_at b, rows_at c) {
    lathe_stored_gemm(&(lathe_stored_product){m, n, k, a.data, b.data, c.data, a.stride, b.stride,
                                              c.stride, LATHE_F32, how == TURN_A_AND_ADD,
                                              how == TURN_B, how == TURN_A_AND_ADD, NULL});
}

/* Scores [rows, seen] become probabilities. */
static void normalise(const attention *job, rows_at scores, int64_t rows, int64_t seen) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    f32->scale(rows * seen, 1 / sqrt((double)job->size), scores.data, scores.data);
    for (int64_t i = 0; i < rows; i++) {
        float *row = scores.data + i * seen;
        int64_t visible = job->causal ? seen - (rows - 1 - i) : seen;
        f32->softmax(1, visible, row, row, NULL);
        memset(row + visible, 0, (size_t)(seen - visible) * sizeof *row);
    }
}

/* With P the probabilities and D = dO V^T, the scores' gradient is P (D - rowsum(P D)). */
static void slope(const attention *job, rows_at p, rows_at d, int64_t rows, int64_t seen) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    for (int64_t i = 0; i < rows; i++) {
        float *row = d.data + i * seen, mean = (float)f32->dot(seen, p.data + i * seen, row);
        f32->sub(seen, row, 1, &mean, 0, row);
    }
    f32->mul(rows * seen, d.data, 1, p.data, 1, d.data);
    f32->scale(rows * seen, 1 / sqrt((double)job->size), d.data, d.data);
}

static void attend(const attention *job, int64_t sequence, int64_t head, float *scratch) {
    int64_t shared = head / (job->heads / job->kv_heads), size = job->size;
    rows_at k = head_of(job, job->k, sequence, shared, 0);
    rows_at v = head_of(job, job->v, sequence, shared, 0);
    for (int64_t first = 0; first < job->queries; first += BAND) {
        int64_t rows = job->queries - first < BAND ? job->queries - first : BAND;
        int64_t seen = job->causal ? job->keys - job->queries + first + rows : job->keys;
        rows_at q = head_of(job, job->q, sequence, head, first), p = {scratch, seen};
        product(TURN_B, rows, seen, size, q, k, p);
        normalise(job, p, rows, seen);
        if (!job->in_out) {
            product(PLAIN, rows, size, seen, p, v, head_of(job, job->out, sequence, head, first));
            continue;
        }
        rows_at in_out = head_of(job, job->in_out, sequence, head, first);
        rows_at d = {scratch + rows * seen, seen};
        product(TURN_A_AND_ADD, seen, size, rows, p, in_out,
                head_of(job, job->in_v, sequence, shared, 0));
        product(TURN_B, rows, seen, size, in_out, v, d);
        slope(job, p, d, rows, seen);
        product(PLAIN, rows, size, seen, d, k, head_of(job, job->in_q, sequence, head, first));
        product(TURN_A_AND_ADD, seen, size, rows, d, q,
                head_of(job, job->in_k, sequence, shared, 0));
    }
}

static void work(void *given, int64_t task) {
    const attention *job = given;
    int64_t together = job->batch * job->heads / job->items;
    int64_t stop = (task + 1) * job->items / job->tasks * together;
    for (int64_t at = task * job->items / job->tasks * together; at < stop; at++)
        if (!job->cancel || !atomic_load_explicit(job->cancel, memory_order_relaxed))
            attend(job, at / job->heads, at % job->heads, job->scratch + task * job->room);
}

static void run(lathe_context *context, attention *job) {
    job->items = job->batch * (job->in_out ? job->kv_heads : job->heads);
    int64_t most = lathe_thread_count() > MOST_TASKS ? lathe_thread_count() : MOST_TASKS;
    bool small = (double)job->q->count * (double)job->keys < 0x1p18;
    job->tasks = small ? 1 : job->items < most ? job->items : most; /* no bit depends on it */
    job->room = (job->in_out ? 2 : 1) * (job->queries < BAND ? job->queries : BAND) * job->keys;
    job->cancel = context->cancel;
    lathe_arena_mark scope = lathe_scope_open(context);
    job->scratch = lathe_scratch(context, job->tasks * job->room, sizeof(float));
    if (job->scratch && job->q->count)
        lathe_parallel(job->tasks, work, job);
    lathe_scope_close(context, scope);
}

static void attention_backward(lathe_context *context, const lathe_backward *at) {
    attention job = *(const attention *)at->saved;
    job.in_out = at->gradient;
    job.in_q = at->gradients[0] = lathe_tensor_empty(context, LATHE_F32, 3, job.q->shape);
    job.in_k = at->gradients[1] = lathe_tensor_full(context, LATHE_F32, 3, job.k->shape, 0);
    job.in_v = at->gradients[2] = lathe_tensor_full(context, LATHE_F32, 3, job.k->shape, 0);
    run(context, &job);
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
