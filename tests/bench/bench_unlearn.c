/* Usage: bench_unlearn ARCH INPUTS ROWS PRODUCTS [SAMPLE]. Prints the seconds of one Hessian-vector
 * product, with its forward and first backward pass as LiSSA needs them, for each repeat. SAMPLE
 * gets the inputs and the product. */
#include "base/clock.h"
#include "bench/network_main.h"
#include "methods/unlearn/objective.h"

enum { REPEATS = 5 };

static lathe_json *time_products(lathe_context *context, lathe_network *network, int64_t count,
                                 int64_t products, const char *sample, lathe_rng *rng) {
    lathe_unlearn_objective f = {context, network, 5e-4,
                                 lathe_parameters_size(&network->parameters)};
    lathe_unlearn_rows rows = {
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(count, network->inputs), rng, 1),
        lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(count), 0), count};
    lathe_tensor *v = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(f.size), rng, 1);
    lathe_tensor *product = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(f.size));
    lathe_json *report = lathe_json_object();
    lathe_json *times = lathe_json_set(report, "seconds", lathe_json_array());
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = lathe_clock();
        for (int64_t i = 0; i < products; i++) {
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&f, rows);
            lathe_unlearn_product(&h, 0, v->data, product->data);
            lathe_scope_close(context, scope);
        }
        lathe_json_push(times, lathe_json_number((lathe_clock() - start) / (double)products));
    }
    if (sample)
        save_sample(
            context, sample, &network->state,
            (sample_item[]){{"x", rows.x}, {"y", rows.y}, {"v", v}, {"product", product}, {0}});
    return report;
}

int main(int count, char **arguments) {
    return bench_network(count, arguments, time_products);
}
