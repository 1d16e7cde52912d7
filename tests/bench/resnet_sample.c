/* For the cross-check: resnet_sample MODEL PIXELS.npy OUT.npz writes the `logits` of preprocessed
 * float32 NCHW pixels, and the `gradient` in them of the first class's logits. */
#include "io/arrays.h"
#include "io/npy_writer.h"
#include "methods/purify/classifier.h"
#include "tensor/op.h"

int main(int argc, char **argv) {
    lathe_context context = {0};
    lathe_purify_classifier classifier = {0};
    lathe_arrays arrays = {0};
    if (argc == 4 && lathe_purify_classifier_load(&context, &classifier, argv[1]) &&
        lathe_arrays_read(&arrays, argv[2], NULL, &context.error)) {
        lathe_tensor *x =
            lathe_tensor_watch(&context, lathe_tensor_view(&context, arrays.items[0].array));
        lathe_tensor *logits = lathe_resnet_forward(&context, &classifier.resnet, x, false);
        lathe_tensor *first = lathe_op_sum(&context, lathe_op_slice(&context, logits, 1, 0, 1),
                                           LATHE_ALL_AXES, false);
        lathe_tensor *gradient = lathe_grad_of(&context, first, x, false);
        lathe_npy_writer *writer = lathe_npy_open(argv[3], &context.error);
        lathe_npy_put(writer, "logits", lathe_tensor_array(logits));
        lathe_npy_put(writer, "gradient", lathe_tensor_array(gradient));
        lathe_npy_commit(writer, &context.error);
    }
    fputs(context.error.message, stderr);
    int status = argc != 4 || context.error.code;
    lathe_arrays_free(&arrays);
    lathe_purify_classifier_free(&classifier);
    lathe_context_free(&context);
    return status;
}
