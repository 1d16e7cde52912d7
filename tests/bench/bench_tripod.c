/* Usage: bench_tripod SAMPLE. Saves a new model, a batch and the penalty's draws there, and prints
 * the three terms of the loss on them. */
#include "bench/sample_file.h"
#include "methods/tripod/model.h"

enum { SIDE = 16, LATENTS = 8, BATCH = 64, DIRECTIONS = 2 };

int main(int count, char **arguments) {
    if (count != 2)
        return 2;
    lathe_context whole = {0}, *context = &whole;
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_tripod_model model;
    lathe_tripod_design design = {.hidden = 64,
                                  .latents = LATENTS,
                                  .levels = 12,
                                  .channels = 3,
                                  .height = SIDE,
                                  .width = SIDE};
    lathe_tripod_model_new(context, &model, design, &rng);
    lathe_tensor *x =
        lathe_tensor_uniform(context, LATHE_F32, LATHE_SHAPE(BATCH, 3, SIDE, SIDE), &rng, 0, 1);
    lathe_rng same = rng;
    lathe_tensor *draws = lathe_tensor_normal(context, LATHE_F32,
                                              LATHE_SHAPE(2, DIRECTIONS, BATCH, LATENTS), &same, 1);
    save_sample(context, arguments[1], &model.parameters.state,
                (sample_item[]){{"x", x}, {"draws", draws}, {0}});

    lathe_tensor *c = lathe_tripod_encode(context, &model, x);
    lathe_tensor *z = lathe_tripod_code(context, &model, c, NULL);
    lathe_tensor *s = lathe_tripod_deviations(context, c);
    lathe_tripod_probe probe = lathe_tripod_probe_of(&model, DIRECTIONS, &rng);
    lathe_tensor *terms[] = {
        lathe_tripod_pixel_loss(context, lathe_tripod_decode(context, &model, z), x),
        lathe_tripod_klm(context, z, s), lathe_tripod_nhp(context, &probe, z, s)};
    lathe_json *report = lathe_json_array();
    for (size_t i = 0; i < LATHE_COUNT(terms); i++)
        lathe_json_push(report, lathe_json_number(lathe_tensor_item(context, terms[i])));
    lathe_tripod_model_free(&model);
    return finish(context, report);
}
