/* What the cross-checks and the benchmark need of the picture reader and the ViT.
 *
 *     vit_sample picture FILE OUT.npy [WIDTH HEIGHT FILTER]   its pixels, resized if asked
 *     vit_sample pixels MODEL IMAGES OUT.npz                  the model's input
 *     vit_sample model MODEL IMAGES OUT.npz                   also its outputs and a gradient
 *     vit_sample time MODEL BATCH OUT.npz                     seconds an image, as a JSON list */
#include "base/clock.h"
#include "io/npy_writer.h"
#include "learn/image_set.h"
#include "nn/vit.h"
#include "tensor/op.h"

static int whole(const char *text) {
    return (int)strtol(text, NULL, 10);
}

static void picture(char **arguments, lathe_error *error) {
    lathe_fit fit = {0};
    if (arguments[2])
        fit = (lathe_fit){whole(arguments[2]), whole(arguments[3]),
                          .filter = (lathe_filter)whole(arguments[4])};
    lathe_bitmap read, out = {0};
    if (lathe_bitmap_read(&read, arguments[0], LATHE_ALPHA_DROPPED, error) &&
        lathe_bitmap_fit(&out, &read, &fit, error))
        lathe_npy_save(
            arguments[1],
            (lathe_array){LATHE_U8, 3, {out.height, out.width, out.channels}, out.pixels}, error);
    lathe_bitmap_free(&read);
    lathe_bitmap_free(&out);
}

/* The gradient is in the input, and is that of the first image's first CLS number. */
static void sample(lathe_context *context, char **arguments, bool model) {
    lathe_vit vit = {0};
    lathe_image_set set = {0};
    if ((model ? lathe_vit_open(context, &vit, arguments[0], 0)
               : lathe_preprocess_read(&vit.preprocess, arguments[0], 0, &context->error)) &&
        lathe_image_set_load(
            &set, &(lathe_image_request){.source = arguments[1], .fit = vit.preprocess.fit},
            &context->error)) {
        lathe_npy_writer *out = lathe_npy_open(arguments[2], &context->error);
        lathe_tensor *x = lathe_preprocess_apply(
            context, &vit.preprocess, lathe_image_set_batch(context, &set, NULL, 0, set.count));
        lathe_npy_put(out, "pixels", lathe_tensor_array(x));
        if (model) {
            lathe_tensor *tokens = lathe_vit_forward(context, &vit, x);
            lathe_npy_put(out, "tokens", lathe_tensor_array(tokens));
            if (vit.design.labels)
                lathe_npy_put(out, "logits",
                              lathe_tensor_array(lathe_vit_logits(context, &vit, tokens)));
            x = lathe_tensor_watch(context, lathe_op_slice(context, x, 0, 0, 1));
            tokens =
                lathe_op_reshape(context, lathe_vit_forward(context, &vit, x), LATHE_SHAPE(-1));
            lathe_npy_put(out, "gradient",
                          lathe_tensor_array(lathe_grad_of(
                              context, lathe_op_slice(context, tokens, 0, 0, 1), x, false)));
        }
        lathe_npy_commit(out, &context->error);
    }
    lathe_image_set_free(&set);
    lathe_vit_free(&vit);
}

static void time_model(lathe_context *context, const char *folder, int64_t batch,
                       const char *path) {
    lathe_vit vit;
    lathe_vit_open(context, &vit, folder, 224);
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_tensor *x =
        lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(batch, 3, 224, 224), &rng, 1);
    for (int repeat = 0; repeat < 6 && lathe_ok(context); repeat++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        double start = lathe_clock();
        lathe_vit_forward(context, &vit, x);
        if (repeat)
            printf("%s%g", repeat > 1 ? "," : "[", (lathe_clock() - start) / (double)batch);
        lathe_scope_close(context, scope);
    }
    puts("]");
    lathe_npy_writer *out = lathe_npy_open(path, &context->error);
    lathe_npy_put(out, "pixels", lathe_tensor_array(x));
    lathe_npy_put(out, "tokens", lathe_tensor_array(lathe_vit_forward(context, &vit, x)));
    lathe_npy_commit(out, &context->error);
    lathe_vit_free(&vit);
}

int main(int count, char **arguments) {
    lathe_context context = {0};
    if ((count == 4 || count == 7) && lathe_same(arguments[1], "picture"))
        picture(arguments + 2, &context.error);
    else if (count == 5 && lathe_same(arguments[1], "time"))
        time_model(&context, arguments[2], whole(arguments[3]), arguments[4]);
    else if (count == 5)
        sample(&context, arguments + 2, lathe_same(arguments[1], "model"));
    else
        return 2;
    bool ok = lathe_ok(&context);
    fputs(context.error.message, stderr);
    lathe_context_free(&context);
    return !ok;
}
