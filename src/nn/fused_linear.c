/* Products with stored matrices, and the cross-entropy of a large vocabulary. */
#include "nn/fused.h"

#include "nn/fused_kernels.h"
#include "tensor/half.h"
#include "tensor/op.h"
#include "tensor/stored_product.h"

#include <math.h>
#include <string.h>

bool lathe_check_f32(lathe_context *context, const char *name, const lathe_tensor *x, int rank) {
    if (lathe_check_tensor(context, name, x) && (x->dtype != LATHE_F32 || x->rank < rank))
        lathe_misuse(context, name, "needs F32 with at least %d axes, not %s", rank,
                     lathe_tensor_describe(x).text);
    return !context->error.code;
}

static bool check_matrix(lathe_context *context, const char *name, const lathe_tensor *x,
                         const lathe_array *matrix, int axis) {
    if (lathe_check_f32(context, name, x, 1) &&
        (matrix->rank != 2 || !lathe_stores_floats(matrix->dtype) || !lathe_array_count(matrix) ||
         matrix->shape[axis] != x->shape[x->rank - 1]))
        lathe_misuse(context, name, "the input %s does not fit the matrix %s%s",
                     lathe_tensor_describe(x).text, lathe_dtype_name(matrix->dtype),
                     lathe_shape_describe(matrix->rank, matrix->shape).text);
    return !context->error.code;
}

/* c (+)= a matrix, or a matrix^T if `turned`; a and c have no gaps. */
static void times(lathe_context *context, int64_t rows, const float *a, const lathe_array *matrix,
                  bool turned, float *c, bool add) {
    int64_t k = matrix->shape[turned], n = matrix->shape[!turned];
    if (lathe_ok(context))
        lathe_stored_gemm(&(lathe_stored_product){rows, n, k, a, matrix->data, c, k,
                                                  matrix->shape[1], n, matrix->dtype, false, turned,
                                                  add, .cancel = context->cancel});
}

typedef struct {
    lathe_array matrix;
    bool transposed;
} stored_matrix;

static void linear_backward(lathe_context *context, const lathe_backward *at) {
    const stored_matrix *saved = at->saved;
    at->gradients[0] =
        lathe_stored_linear(context, at->gradient, &saved->matrix, !saved->transposed);
}

lathe_tensor *lathe_stored_linear(lathe_context *context, lathe_tensor *x,
                                  const lathe_array *matrix, bool transposed) {
    static const lathe_op op = {.name = "stored_linear", .backward = linear_backward};
    if (!check_matrix(context, op.name, x, matrix, !transposed))
        return lathe_poison();
    int64_t shape[LATHE_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    shape[x->rank - 1] = matrix->shape[transposed];
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, x->rank, shape);
    times(context, x->count / x->shape[x->rank - 1], x->data, matrix, !transposed, y->data, false);
    stored_matrix saved = {*matrix, transposed};
    return lathe_record_op(context, &op, y, LATHE_TENSORS(x), &saved, sizeof saved);
}

lathe_tensor *lathe_weight_gradient(lathe_context *context, lathe_tensor *x, lathe_tensor *in_y) {
    const char *name = "weight_gradient";
    if (!lathe_check_f32(context, name, x, 1) || !lathe_check_f32(context, name, in_y, 1))
        return lathe_poison();
    int64_t in = x->shape[x->rank - 1], out = in_y->shape[in_y->rank - 1];
    if (x->count * out != in_y->count * in)
        return lathe_misuse(context, name, "%s and %s differ in their rows",
                            lathe_tensor_describe(x).text, lathe_tensor_describe(in_y).text);
    if (!x->count)
        return lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(out, in), 0);
    lathe_tensor *gradient = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(out, in));
    if (lathe_ok(context))
        lathe_stored_gemm(&(lathe_stored_product){out, in, x->count / in, in_y->data, x->data,
                                                  gradient->data, out, in, in, LATHE_F32,
                                                  .transpose_a = true, .cancel = context->cancel});
    return lathe_ok(context) ? gradient : lathe_poison();
}

static void trained_backward(lathe_context *context, const lathe_backward *at) {
    lathe_array matrix = lathe_tensor_array(at->inputs[1]);
    if (at->wanted[0])
        at->gradients[0] = lathe_stored_linear(context, at->gradient, &matrix, true);
    if (at->wanted[1])
        at->gradients[1] = lathe_weight_gradient(context, at->inputs[0], at->gradient);
}

lathe_tensor *lathe_trained_linear(lathe_context *context, lathe_tensor *x, lathe_tensor *weight) {
    static const lathe_op op = {"trained_linear", trained_backward, .first_order = true};
    if (!lathe_check_f32(context, op.name, weight, 2))
        return lathe_poison();
    lathe_array matrix = lathe_tensor_array(weight);
    lathe_tensor *y = lathe_stored_linear(context, lathe_tensor_detach(context, x), &matrix, false);
    return lathe_record_op(context, &op, y, LATHE_TENSORS(x, weight), NULL, 0);
}

/* Logits are made for this many rows and words at a time. */
enum { TILE_ROWS = 512, TILE_WORDS = 1536 };

typedef struct {
    lathe_array head;
    int32_t *targets;
    double *log_sums; /* of each row, over the words so far */
    double *picked;   /* each row's logit of its target */
    /* The tile in hand. */
    float *logits;
    int64_t row, rows, word;
    lathe_array words;
    double seed;
} head_job;

static bool next_tile(lathe_context *context, head_job *job, const lathe_tensor *x) {
    int64_t width = x->shape[1], vocab = job->head.shape[0];
    job->word += job->words.shape[0];
    if (job->word == vocab) {
        job->word = 0;
        job->row += job->rows;
    }
    job->rows = x->shape[0] - job->row < TILE_ROWS ? x->shape[0] - job->row : TILE_ROWS;
    if (job->rows < 1 || !job->logits)
        return false;
    job->words = job->head;
    job->words.shape[0] = vocab - job->word < TILE_WORDS ? vocab - job->word : TILE_WORDS;
    job->words.data =
        (char *)job->head.data + (size_t)(job->word * width) * lathe_dtype_size(job->head.dtype);
    times(context, job->rows, (float *)x->data + job->row * width, &job->words, true, job->logits,
          false);
    return lathe_ok(context);
}

static float *tile_memory(lathe_context *context, const lathe_tensor *x) {
    return lathe_scratch(context, x->shape[0] < TILE_ROWS ? x->shape[0] : TILE_ROWS,
                         TILE_WORDS * sizeof(float));
}

static void fold_logits(void *given, int64_t first, int64_t count) {
    const head_job *job = given;
    int64_t words = job->words.shape[0];
    for (int64_t i = first; i < first + count; i++) {
        float *logits = job->logits + i * words;
        int64_t target = job->targets[job->row + i] - job->word;
        if (target >= 0 && target < words)
            job->picked[job->row + i] = logits[target];
        double part = lathe_fused_kernels_in_use()->log_sum_exp(words, logits);
        double *sum = &job->log_sums[job->row + i];
        *sum = job->word ? fmax(*sum, part) + log1p(exp(-fabs(*sum - part))) : part;
    }
}

/* Logits become the gradient in them: seed (softmax - one-hot). */
static void slope_logits(void *given, int64_t first, int64_t count) {
    const head_job *job = given;
    int64_t words = job->words.shape[0];
    for (int64_t i = first; i < first + count; i++) {
        float *logits = job->logits + i * words, log_sum = (float)job->log_sums[job->row + i];
        lathe_fused_kernels_in_use()->scaled_exp(words, log_sum, (float)job->seed, logits);
        int64_t target = job->targets[job->row + i] - job->word;
        if (target >= 0 && target < words)
            logits[target] -= (float)job->seed;
    }
}

static void head_backward(lathe_context *context, const lathe_backward *at) {
    head_job job = *(const head_job *)at->saved;
    const lathe_tensor *x = at->inputs[0];
    int64_t width = x->shape[1];
    lathe_tensor *in_x = at->gradients[0] = lathe_tensor_empty(context, LATHE_F32, 2, x->shape);
    lathe_tensor *in_head = NULL;
    if (at->count > 1 && at->wanted[1])
        in_head = at->gradients[1] = lathe_tensor_full(context, LATHE_F32, 2, job.head.shape, 0);
    job.seed = lathe_tensor_item(context, at->gradient);
    lathe_arena_mark scope = lathe_scope_open(context);
    job.logits = tile_memory(context, x);
    while (next_tile(context, &job, x)) {
        int64_t words = job.words.shape[0];
        lathe_in_ranges(context, job.rows, words, slope_logits, &job);
        times(context, job.rows, job.logits, &job.words, false,
              (float *)in_x->data + job.row * width, job.word > 0);
        if (in_head && lathe_ok(context))
            lathe_stored_gemm(&(lathe_stored_product){
                words, width, job.rows, job.logits, (float *)x->data + job.row * width,
                (float *)in_head->data + job.word * width, words, width, width, LATHE_F32,
                .transpose_a = true, .add = true});
    }
    lathe_scope_close(context, scope);
}

lathe_tensor *lathe_head_cross_entropy(lathe_context *context, lathe_tensor *x,
                                       lathe_tensor *trained, const lathe_array *stored,
                                       const int32_t *targets, double *each) {
    static const lathe_op op = {"head_cross_entropy", head_backward, .first_order = true};
    head_job saved = {.head = trained ? lathe_tensor_array(trained) : *stored};
    if (!check_matrix(context, op.name, x, &saved.head, 1))
        return lathe_poison();
    if (x->rank != 2)
        return lathe_misuse(context, op.name, "%s is not a matrix", lathe_tensor_describe(x).text);
    int64_t rows = x->shape[0];
    saved.targets = lathe_scratch(context, rows, sizeof *saved.targets);
    saved.log_sums = lathe_scratch(context, rows, sizeof *saved.log_sums);
    saved.picked = lathe_scratch(context, rows, sizeof *saved.picked);
    for (int64_t i = 0; i < rows && !context->error.code; i++)
        if ((saved.targets[i] = targets[i]) < 0 || targets[i] >= saved.head.shape[0])
            return lathe_misuse(context, op.name, "target %d is outside the head", targets[i]);

    lathe_arena_mark scope = lathe_scope_open(context);
    head_job job = saved;
    job.logits = tile_memory(context, x);
    while (next_tile(context, &job, x))
        lathe_in_ranges(context, job.rows, job.words.shape[0], fold_logits, &job);
    lathe_scope_close(context, scope);
    double total = 0;
    for (int64_t i = 0; i < rows && !context->error.code; i++) {
        total += job.log_sums[i] - job.picked[i];
        if (each)
            each[i] = job.log_sums[i] - job.picked[i];
    }
    return lathe_record_op(context, &op, lathe_tensor_scalar(context, LATHE_F32, total),
                           trained ? 2 : 1, (lathe_tensor *[]){x, trained}, &saved, sizeof saved);
}
