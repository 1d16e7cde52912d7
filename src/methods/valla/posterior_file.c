#include "methods/valla/posterior_file.h"

#include "base/hash.h"
#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

/* Of the values as float64, so that a prefix on the names or a wider dtype does not change it. */
static lathe_digest hash_weights(const lathe_network *network) {
    lathe_digest both[2] = {0};
    for (int i = 0; i < network->count; i++) {
        const lathe_module *module = &network->modules[i];
        const lathe_tensor *own[] = {module->weight, module->bias, module->mean, module->variance};
        for (size_t j = 0; j < LATHE_COUNT(own); j++)
            if (own[j]) {
                both[1] = lathe_hash(own[j]->data, (size_t)own[j]->count * sizeof(double));
                both[0] = lathe_hash(both, sizeof both);
            }
    }
    return both[0];
}

static lathe_json *metadata_of(const lathe_valla_model *model) {
    const lathe_network *network = model->network;
    lathe_json *metadata = lathe_json_object();
    lathe_strings likelihoods = lathe_split(LATHE_VALLA_LIKELIHOODS, ',');
    lathe_json_set_text(metadata, "format", "1");
    lathe_json_set_text(metadata, "likelihood", likelihoods.items[model->likelihood]);
    lathe_json_set_text(metadata, "weights_hash", hash_weights(network).hex);
    lathe_json_set_text(metadata, "arch", network->arch);
    lathe_json_set_text(metadata, "x_scale", lathe_format_exact(network->scaling.x_scale).text);
    if (network->input.height) {
        char *shape = lathe_format("%" PRId64 "x%" PRId64 "x%" PRId64, network->input.channels,
                                   network->input.height, network->input.width);
        lathe_json_set_text(metadata, "input_shape", shape);
        free(shape);
    }
    LATHE_JSON_EACH (item, network->metadata)
        if (lathe_listed("encoding,targets,classes", item->key))
            lathe_json_set(metadata, item->key, lathe_json_copy(item));
    lathe_strings_free(&likelihoods);
    return metadata;
}

bool lathe_valla_posterior_save(lathe_context *context, const lathe_valla_posterior *posterior,
                                const lathe_valla_model *model, const char *path) {
    if (!lathe_ok(context))
        return false;
    const lathe_network *network = model->network;
    double prior_std = exp(lathe_tensor_at(posterior->log_prior_std, 0));
    double noise_var = exp(lathe_tensor_at(posterior->log_noise_var, 0));
    const struct {
        const char *name;
        double *values;
        int64_t count;
    } vectors[] = {{"prior_std", &prior_std, 1},
                   {"noise_var", model->likelihood == LATHE_VALLA_GAUSSIAN ? &noise_var : NULL, 1},
                   {"x_mean", network->scaling.x_mean, network->inputs},
                   {"x_std", network->scaling.x_std, network->inputs},
                   {"y_mean", network->scaling.y_mean, network->outputs},
                   {"y_std", network->scaling.y_std, network->outputs}};
    lathe_state state = {0};
    lathe_state_add(&state, "z", lathe_tensor_array(posterior->z));
    lathe_state_add(&state, "z_class", lathe_tensor_array(posterior->z_class));
    lathe_state_add(&state, "l", lathe_tensor_array(posterior->l));
    for (size_t i = 0; i < LATHE_COUNT(vectors); i++)
        if (vectors[i].values)
            lathe_state_add(&state, vectors[i].name,
                            lathe_vector(LATHE_F64, vectors[i].values, vectors[i].count));
    lathe_json *metadata = metadata_of(model);
    bool ok = lathe_safetensors_save(path, &state, metadata, &context->error);
    lathe_json_free(metadata);
    lathe_state_free(&state);
    return ok;
}

enum { OPTIONAL = 1, POSITIVE = 2 };

/* A copy as float64, with `count` numbers unless that is 0. NULL if it is optional and absent. */
static lathe_tensor *stored(lathe_context *context, const lathe_state *state, const char *name,
                            int64_t count, unsigned rules) {
    const lathe_array *array = lathe_state_find(state, name);
    if (!array)
        return rules & OPTIONAL
                   ? NULL
                   : lathe_misuse(context, "posterior",
                                  "there is no tensor '%s'; valla.fit writes such files", name);
    int64_t found = lathe_array_count(array);
    if (array->dtype >= LATHE_F16 || !found || (count && found != count))
        return lathe_misuse(context, "posterior", "tensor '%s' cannot be %s%s", name,
                            lathe_dtype_name(array->dtype),
                            lathe_shape_describe(array->rank, array->shape).text);
    lathe_tensor *wide = lathe_op_cast(context, lathe_tensor_view(context, *array), LATHE_F64);
    for (int64_t i = 0; i < wide->count; i++) {
        double value = lathe_tensor_at(wide, i);
        if (!isfinite(value) || ((rules & POSITIVE) && value <= 0))
            return lathe_misuse(context, "posterior", "tensor '%s' holds the value %s", name,
                                lathe_format_short(value, 4).text);
    }
    return lathe_tensor_from(context, LATHE_F64, wide->rank, wide->shape, wide->data);
}

/* Returns their length. */
static int64_t read_statistics(lathe_context *context, const lathe_state *state,
                               const char *mean_name, const char *std_name, double **mean,
                               double **std) {
    if (!lathe_state_find(state, mean_name) && !lathe_state_find(state, std_name))
        return 0;
    lathe_tensor *centre = stored(context, state, mean_name, 0, 0);
    *mean = centre->data;
    *std = stored(context, state, std_name, centre->count, POSITIVE)->data;
    return centre->count;
}

static void read_posterior(lathe_context *context, const lathe_state *state,
                           lathe_valla_posterior *posterior, lathe_valla_saved *saved) {
    lathe_tensor *z = stored(context, state, "z", 0, 0);
    if (z->rank < 2)
        lathe_misuse(context, "posterior", "tensor 'z' must be [points, inputs]");
    int64_t m = lathe_ok(context) && z->shape[0] < INT32_MAX ? z->shape[0] : 1;
    lathe_tensor *tied = stored(context, state, "z_class", m, 0);
    lathe_tensor *l = stored(context, state, "l", m * m, 0);
    lathe_tensor *prior_std = stored(context, state, "prior_std", 1, POSITIVE);
    lathe_tensor *noise_var = stored(context, state, "noise_var", 1, POSITIVE | OPTIONAL);
    lathe_scaling *s = &saved->scaling;
    saved->inputs = read_statistics(context, state, "x_mean", "x_std", &s->x_mean, &s->x_std);
    saved->outputs = read_statistics(context, state, "y_mean", "y_std", &s->y_mean, &s->y_std);
    saved->has_noise = noise_var != NULL;
    for (int64_t i = 0; i < tied->count; i++) {
        double output = lathe_tensor_at(tied, i);
        if (output < 0 || output > INT32_MAX || output != floor(output))
            lathe_misuse(context, "posterior", "tensor 'z_class' must count outputs from 0");
    }
    lathe_valla_posterior_make(
        context, posterior, lathe_op_reshape(context, z, LATHE_SHAPE(m, -1)),
        lathe_op_cast(context, lathe_op_reshape(context, tied, LATHE_SHAPE(m)), LATHE_I64),
        lathe_op_reshape(context, l, LATHE_SHAPE(m, m)), lathe_tensor_at(prior_std, 0),
        noise_var ? lathe_tensor_at(noise_var, 0) : 0);
}

bool lathe_valla_posterior_load(lathe_context *context, const char *path,
                                lathe_valla_posterior *posterior, lathe_valla_saved *saved) {
    lathe_safetensors file = {0};
    *saved = (lathe_valla_saved){0};
    if (!lathe_ok(context))
        return false;
    if (!lathe_safetensors_open(&file, path, &context->error))
        return lathe_error_at(&context->error, "posterior");
    saved->metadata = lathe_json_copy(file.metadata);
    const char *format = lathe_json_get_text(file.metadata, "format", "1");
    if (isdigit((unsigned char)*format) && !lathe_same(format, "1"))
        lathe_refuse(&context->error, "posterior: %s is from a newer Lathe", path);
    else
        read_posterior(context, &file.state, posterior, saved);
    lathe_safetensors_close(&file);
    return lathe_ok(context);
}

bool lathe_valla_posterior_fits(lathe_context *context, const lathe_valla_posterior *posterior,
                                const lathe_valla_saved *saved, const lathe_network *network) {
    lathe_error *error = &context->error;
    const char *hash = lathe_json_get_text(saved->metadata, "weights_hash", NULL);
    const char *arch = lathe_json_get_text(saved->metadata, "arch", network->arch);
    const char *scale = lathe_json_get_text(saved->metadata, "x_scale", "");
    double x_scale;
    if (hash && !lathe_same(hash, hash_weights(network).hex))
        return lathe_refuse(error, "weights: the posterior was fitted to other weights; run "
                                   "valla.fit on these");
    if (hash && !lathe_same(arch, network->arch))
        return lathe_refuse(error, "arch: the posterior was fitted to %.300s", arch);
    if (lathe_number_parse(scale, &x_scale) &&
        fabs(x_scale - network->scaling.x_scale) > 1e-6 * x_scale)
        return lathe_refuse(error, "x_scale: the posterior was fitted with %.40s", scale);
    if (posterior->z->shape[1] != network->inputs)
        return lathe_refuse(error,
                            "posterior: tensor 'z' has %" PRId64 " inputs, and arch takes %" PRId64,
                            posterior->z->shape[1], network->inputs);
    for (int64_t i = 0; i < posterior->z_class->count; i++)
        if (lathe_tensor_at(posterior->z_class, i) >= (double)network->outputs)
            return lathe_refuse(
                error, "posterior: tensor 'z_class' names output %.0f, and arch has %" PRId64,
                lathe_tensor_at(posterior->z_class, i), network->outputs);
    return true;
}
