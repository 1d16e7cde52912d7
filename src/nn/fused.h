/* The fused ops of transformers. They take F32 only and have first derivatives only. */
#ifndef LATHE_NN_FUSED_H
#define LATHE_NN_FUSED_H

#include "tensor/tensor.h"

/* Over the last axis. RMS: x / sqrt(mean(x^2) + epsilon) * weight. */
lathe_tensor *lathe_rms_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                             double epsilon);
lathe_tensor *lathe_layer_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                               lathe_tensor *bias, double epsilon);

lathe_tensor *lathe_swiglu(lathe_context *context, lathe_tensor *gate,
                           lathe_tensor *up); /* silu(gate) up */
/* By erf, to within 1e-6 of it, if `exact`; else by tanh, as GPT-2's. */
lathe_tensor *lathe_gelu(lathe_context *context, lathe_tensor *x, bool exact);

/* Cosines and sines, [length, 2, pairs], of (first + t) frequencies[i]. */
lathe_tensor *lathe_rope_table(lathe_context *context, const float *frequencies, int64_t pairs,
                               int64_t first, int64_t length);
/* Turns elements i and i + pairs of every head of x [batch, length, heads * 2 pairs]. */
lathe_tensor *lathe_rope(lathe_context *context, lathe_tensor *x, lathe_tensor *table);

/* softmax(q k^T / sqrt(size)) v in each head, with the heads side by side in the last axis:
 * q and the result are [batch, queries, heads * size], and k and v [batch, keys, kv_heads * size],
 * where consecutive heads share a KV head. If `causal`, the queries are the last of the keys'
 * positions, and see none after their own. No [queries, keys] matrix is kept. */
lathe_tensor *lathe_attention(lathe_context *context, lathe_tensor *q, lathe_tensor *k,
                              lathe_tensor *v, int heads, bool causal);

/* x [..., in] times a constant matrix, transposed, in any dtype that stores floats. It is [out,
 * in], or [in, out] if `transposed`, is widened a piece at a time, and must outlive the graph. */
lathe_tensor *lathe_stored_linear(lathe_context *context, lathe_tensor *x,
                                  const lathe_array *matrix, bool transposed);

/* The same kernel for a weight [out, in] that is trained. */
lathe_tensor *lathe_trained_linear(lathe_context *context, lathe_tensor *x, lathe_tensor *weight);
/* The untracked gradient [out, in] in a linear map's weight, from its input x [..., in] and the
 * gradient at its output, [..., out]. */
lathe_tensor *lathe_weight_gradient(lathe_context *context, lathe_tensor *x, lathe_tensor *in_y);

/* The sum over rows of the cross-entropy of softmax(x head^T), for x [rows, width] and a head
 * [vocab, width], without ever holding [rows, vocab] logits. The head is `trained`, or if that is
 * NULL the constant `stored`. `each`, unless NULL, gets every row's loss. */
lathe_tensor *lathe_head_cross_entropy(lathe_context *context, lathe_tensor *x,
                                       lathe_tensor *trained, const lathe_array *stored,
                                       const int32_t *targets, double *each);

/* For writing such ops: false once the context has failed, and else fails it unless x is F32 and
 * has at least `rank` axes. */
bool lathe_check_f32(lathe_context *context, const char *name, const lathe_tensor *x, int rank);

#endif
