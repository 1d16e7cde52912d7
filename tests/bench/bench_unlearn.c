/* Usage: bench_unlearn ARCH INPUTS ROWS PRODUCTS. Prints the seconds of one Hessian-vector product,
 * with its forward and first backward pass as LiSSA needs them, for each repeat as a list. */
#include "base/clock.h"
#include "methods/unlearn/objective.h"

enum { REPEATS = 7 };

static lathe_json *time_products(lathe_context *context, lathe_network *network, int64_t count,
                                 int64_t products, lathe_rng *rng) {
    lathe_unlearn_objective f = {context, network, 5e-4,
                                 lathe_parameters_size(&network->parameters)};
    lathe_unlearn_rows rows = {
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(count, network->inputs), rng, 1),
        lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(count), 0), count};
    lathe_tensor *v = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(f.size), rng, 1);
    double *product = lathe_unlearn_vector(context, f.size);
    lathe_json *times = lathe_json_array();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = lathe_clock();
        for (int64_t i = 0; i < products; i++) {
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&f, rows);
            lathe_unlearn_product(&h, 0, v->data, product);
            lathe_scope_close(context, scope);
        }
        lathe_json_push(times, lathe_json_number((lathe_clock() - start) / (double)products));
    }
    return times;
}

int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    lathe_context context = {0};
    lathe_network network = {0};
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_json *keys = lathe_json_object(), *times = NULL;
    lathe_json_set_text(keys, "arch", arguments[1]);
    lathe_extent row = {.channels = strtol(arguments[2], NULL, 10)};
    if (lathe_network_read(&context, &network, keys, LATHE_F64) &&
        lathe_network_build(&context, &network, row, &rng))
        times = time_products(&context, &network, strtol(arguments[3], NULL, 10),
                              strtol(arguments[4], NULL, 10), &rng);
    bool ok = lathe_ok(&context);
    char *text = ok ? lathe_json_text(times, false) : lathe_copy(context.error.message);
    fputs(text, ok ? stdout : stderr);
    free(text);
    lathe_json_free(times);
    lathe_json_free(keys);
    lathe_network_free(&network);
    lathe_context_free(&context);
    return !ok;
}
