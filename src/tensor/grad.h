/* Reverse-mode differentiation, as a function: nothing is stored in a tensor, nothing needs
 * zeroing, and one graph can be differentiated any number of times. With `create_graph` the
 * gradients are tracked like any result, so a Hessian-vector product is
 *
 *     lathe_tensor *gradient = lathe_grad_of(context, loss, w, true);
 *     lathe_tensor *product = lathe_grad_of(context, lathe_op_dot(context, gradient, v), w, false);
 */
#ifndef LATHE_TENSOR_GRAD_H
#define LATHE_TENSOR_GRAD_H

#include "tensor/tensor.h"

/* Stands for the two arguments `count, tensors`. */
#define LATHE_TENSORS(...)                                                                         \
    (int)LATHE_COUNT(((lathe_tensor *[]){__VA_ARGS__})), ((lathe_tensor *[]){__VA_ARGS__})

/* Sets gradients[j] to the sum over i of seeds[i] . d outputs[i] / d inputs[j].
 *
 * A seed is shaped like its output. It, or the whole list, may be NULL for an output of one
 * element, and then means 1. Inputs must be tracked, and may be intermediate results; one that the
 * outputs do not depend on gets zeros. The gradients are temporaries that may share memory with
 * each other or a seed. After a failure they are all the poison. */
bool lathe_grad(lathe_context *context, int output_count, lathe_tensor *const *outputs,
                int input_count, lathe_tensor *const *inputs, lathe_tensor *const *seeds,
                bool create_graph, lathe_tensor **gradients);

/* For one output of one element, and one input. */
lathe_tensor *lathe_grad_of(lathe_context *context, lathe_tensor *output, lathe_tensor *input,
                            bool create_graph);

/* The Jacobian of `output` in `input`, times `direction`, which is shaped like the input. */
lathe_tensor *lathe_jacobian_product(lathe_context *context, lathe_tensor *output,
                                     lathe_tensor *input, lathe_tensor *direction,
                                     bool create_graph);

/* Sets context->no_grad, and returns what it was so that the caller can put it back. */
bool lathe_no_grad(lathe_context *context, bool no_grad);

#endif
