#include "methods/otm/plug_in.h"

#include "run/control.h"

#include <inttypes.h>
#include <math.h>

static bool read_weights(const lathe_json *answer, int64_t d, double *weights) {
    bool ok = lathe_json_count(answer) == (size_t)d;
    for (int64_t i = 0; ok && i < d; i++) {
        const lathe_json *row = lathe_json_at(answer, (size_t)i);
        ok = lathe_json_count(row) == (size_t)d;
        for (int64_t j = 0; ok && j < d; j++) {
            weights[i * d + j] = lathe_json_to_number(lathe_json_at(row, (size_t)j), NAN);
            ok = isfinite(weights[i * d + j]);
        }
    }
    return ok;
}

bool lathe_otm_call_plug_in(void *run, int64_t rows, int64_t d, const double *table,
                            double *weights, lathe_error *error) {
    char *path = lathe_inputs_use_lua(run, "learner",
                                      lathe_config_text(lathe_run_config(run), "learner"), error);
    if (!path)
        return false;
    lathe_json *argument = lathe_json_array();
    for (int64_t i = 0; i < rows; i++)
        lathe_json_push(argument, lathe_json_numbers(table + i * d, (size_t)d));
    lathe_function_source source = {"learner", path, "X", lathe_run_context(run)->cancel, run};
    lathe_json *answer = lathe_engine_services.call_function(&source, argument, error);
    bool ok = answer &&
              (read_weights(answer, d, weights) ||
               lathe_refuse(error, "%s must give %" PRId64 " rows of %" PRId64 " finite weights",
                            lathe_path_name(path), d, d));
    lathe_json_free(answer);
    free(path);
    return ok || lathe_error_at(error, "learner");
}
