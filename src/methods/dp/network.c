#include "methods/dp/network.h"

#include "tensor/op.h"

#include <math.h>

/* Numbers that a chunk's activations and formed gradients come to: they should stay in a cache. */
static const double chunk_size = 0x1p21;

bool lathe_dp_network_read(lathe_dp_model *model, lathe_context *context, const lathe_json *keys) {
    *model = (lathe_dp_model){.net = LATHE_NEW(lathe_dp_network)};
    model->net->context = context;
    return lathe_network_read(context, &model->net->network, keys, LATHE_F32);
}

bool lathe_dp_network_check(const lathe_dp_model *model, lathe_error *error) {
    const lathe_network *network = &model->net->network;
    for (int i = network->count - 1; i >= 0; i--)
        if (network->modules[i].kind == LATHE_MODULE_BATCHNORM &&
            (!network->loaded || i >= network->frozen))
            return lathe_refuse(error,
                                "arch: item %d is a batchnorm, which mixes the records of a batch, "
                                "so clipping would not bound what one of them adds; leave it out, "
                                "or load it from weights and hold it fixed with freeze=%d",
                                i, i + 1);
    return true;
}

/* A convolution's gradient is formed for each record, and then is like the bias of a layer that
 * has no inputs. */
static lathe_dp_layer layer_of(const lathe_module *module) {
    if (module->kernel)
        return (lathe_dp_layer){
            .outputs = lathe_module_size(module), .offset = module->offset, .biased = true};
    return (lathe_dp_layer){module->input.channels, module->out, module->offset,
                            .biased = module->bias};
}

static void list_layers(lathe_dp_model *model) {
    const lathe_network *network = &model->net->network;
    model->layers = lathe_alloc((size_t)network->count, sizeof *model->layers);
    double row_size = (double)network->inputs;
    for (int i = 0; i < network->count; i++) {
        const lathe_module *module = &network->modules[i];
        double outputs = (double)lathe_extent_size(module->output);
        row_size +=
            outputs + (module->trained && module->kernel ? (double)lathe_module_size(module) : 0);
        if (module->out)
            model->work += outputs / (double)module->out * (double)lathe_module_size(module);
        if (module->trained)
            model->layers[model->depth++] = layer_of(module);
    }
    model->chunk = (int64_t)fmax(4, fmin(LATHE_DP_CHUNK, chunk_size / row_size));
}

bool lathe_dp_network_build(lathe_dp_model *model, lathe_extent row) {
    lathe_dp_network *net = model->net;
    lathe_context *context = net->context;
    lathe_network *network = &net->network;
    lathe_rng rng = lathe_rng_seeded(0, "frozen"); /* public: trained weights are drawn again */
    if (!lathe_network_build(context, network, row, &rng))
        return false;
    net->trace = lathe_alloc((size_t)network->count, sizeof *net->trace);
    model->count = lathe_parameters_size(&network->parameters);
    model->inputs = network->inputs;
    model->classes = network->outputs > 1 ? network->outputs : 2;
    list_layers(model);
    if (!lathe_dp_model_allocate(model, &context->error))
        return lathe_error_at(&context->error, "arch");
    float *to = model->weights;
    for (size_t i = 0; i < network->parameters.count; i++) {
        const lathe_tensor *tensor = network->parameters.items[i];
        to = mempcpy(to, tensor->data, (size_t)tensor->count * sizeof *to);
    }
    if (network->loaded)
        net->given = lathe_duplicate(model->weights, (size_t)model->count, sizeof(float));
    return true;
}

void lathe_dp_network_free(lathe_dp_network *net) {
    if (!net)
        return;
    lathe_network_free(&net->network);
    free(net->given);
    free(net->trace);
    free(net);
}

/* The columns that the weights were saved with take the place of those that were fitted. */
static void take_columns(lathe_encoding *encoding, lathe_encoding *saved) {
    lathe_encoding fitted = *encoding;
    encoding->columns = saved->columns;
    encoding->count = saved->count;
    saved->columns = fitted.columns;
    saved->count = fitted.count;
}

/* A column that `drop`, a schema or another key has set aside must not come back as an input. */
static bool check_columns(const lathe_encoding *saved, const lathe_dataset *data,
                          lathe_error *error) {
    for (int64_t i = 0; !data->array.data && i < saved->count; i++) {
        const lathe_column *column = lathe_table_column(data->table, saved->columns[i].name, NULL);
        int64_t feature = 0;
        while (feature < data->feature_count && data->features[feature].column != column)
            feature++;
        if (feature == data->feature_count)
            return lathe_refuse(error,
                                "weights: the network takes a column '%.200s', which is not among "
                                "the features of data",
                                saved->columns[i].name);
    }
    return true;
}

static bool fit_classes(const lathe_dp_model *model, lathe_encoding *encoding, lathe_strings *saved,
                        lathe_error *error) {
    bool known = saved->count == (size_t)model->classes;
    for (size_t i = 0; known && i < encoding->classes.count; i++)
        known = lathe_strings_find(saved, encoding->classes.items[i]) >= 0;
    if (!known)
        lathe_strings_free(saved);
    if (!known &&
        !lathe_network_name_classes(&model->net->network, &encoding->classes, saved, error))
        return false;
    lathe_strings_free(&encoding->classes);
    encoding->classes = *saved;
    *saved = (lathe_strings){0};
    return true;
}

bool lathe_dp_network_fit(lathe_dp_model *model, lathe_encoding *encoding,
                          const lathe_dataset *data, bool raw) {
    lathe_network *network = &model->net->network;
    lathe_error *error = &model->net->context->error;
    for (int64_t i = 0; raw && i < encoding->count; i++)
        if (encoding->columns[i].kind != LATHE_ENCODE_ONE_HOT)
            encoding->columns[i].kind = LATHE_ENCODE_RAW;
    if (!network->scaling.x_scale)
        network->scaling.x_scale = raw ? lathe_network_usual_scale(data) : 1;
    lathe_encoding saved = {0};
    bool ok =
        lathe_network_saved_encoding(network, &saved, error) && check_columns(&saved, data, error);
    if (saved.count)
        take_columns(encoding, &saved);
    ok = ok &&
         lathe_dp_network_build(model,
                                lathe_network_row_extent(data, lathe_encoding_width(encoding))) &&
         fit_classes(model, encoding, &saved.classes, error);
    lathe_encoding_free(&saved);
    return ok;
}

void lathe_dp_network_scale(const lathe_dp_model *model, const lathe_dataset *data,
                            lathe_examples *examples) {
    if (!model->net)
        return;
    const lathe_network *network = &model->net->network;
    const lathe_scaling *s = &network->scaling;
    lathe_network_arrange(network, data, examples->x);
    float *x = examples->x.data;
    for (int64_t row = 0; row < examples->count; row++)
        for (int64_t i = 0; i < examples->width; i++, x++)
            *x = (float)(s->x_mean ? (*x * s->x_scale - s->x_mean[i]) / s->x_std[i]
                                   : *x * s->x_scale);
}

void lathe_dp_network_reset(lathe_dp_model *model, lathe_rng *rng) {
    const lathe_network *network = &model->net->network;
    if (model->net->given) {
        memcpy(model->weights, model->net->given, (size_t)model->count * sizeof(float));
        return;
    }
    for (const lathe_module *m = network->modules; m < network->modules + network->count; m++) {
        double bound = m->trained ? sqrt((double)m->out / (double)m->weight->count) : 0;
        for (int64_t i = 0; m->trained && i < lathe_module_size(m); i++)
            model->weights[m->offset + i] = (float)(bound * (2 * lathe_rng_uniform(rng) - 1));
    }
}

static lathe_tensor *matrix(lathe_context *context, const float *values, int64_t rows,
                            int64_t columns) {
    return lathe_tensor_view(context, (lathe_array){LATHE_F32, 2, {rows, columns}, (void *)values});
}

static lathe_tensor *flat_weights(const lathe_dp_model *model) {
    return lathe_tensor_view(model->net->context,
                             lathe_vector(LATHE_F32, model->weights, model->count));
}

const float *lathe_dp_network_forward(lathe_dp_model *model, const float *input, int64_t rows,
                                      lathe_rng *dropout) {
    lathe_dp_network *net = model->net;
    lathe_context *context = net->context;
    net->scope = lathe_scope_open(context);
    lathe_tensor *flat = flat_weights(model);
    lathe_network_pass pass = {dropout ? lathe_tensor_watch(context, flat) : flat, dropout,
                               dropout ? net->trace : NULL};
    net->logits = lathe_network_forward(context, &net->network,
                                        matrix(context, input, rows, model->inputs), &pass);
    if (net->network.outputs == 1) /* one logit f stands for the pair (0, f) */
        net->logits = lathe_op_pad(context, net->logits, 1, 1, 0);
    return lathe_ok(context) ? net->logits->data : NULL;
}

bool lathe_dp_network_backward(lathe_dp_model *model) {
    lathe_dp_network *net = model->net;
    lathe_context *context = net->context;
    const lathe_network *network = &net->network;
    lathe_tensor **outputs = lathe_scratch(context, 2 * model->depth, sizeof *outputs);
    if (!outputs)
        return false;
    lathe_tensor **deltas = outputs + model->depth;
    for (int i = 0, next = 0; i < network->count; i++)
        if (network->modules[i].trained)
            outputs[next++] = net->trace[i].output;
    lathe_tensor *seed = matrix(context, model->slopes, net->logits->shape[0], model->classes);
    lathe_grad(context, 1, &net->logits, (int)model->depth, outputs, &seed, false, deltas);
    bool before = lathe_no_grad(context, true);
    for (int i = 0, next = 0; i < network->count; i++) {
        const lathe_module *module = &network->modules[i];
        if (!module->trained)
            continue;
        lathe_tensor *input = net->trace[i].input, *delta = deltas[next];
        if (module->kernel)
            delta = lathe_module_gradients(context, module, input, delta);
        model->layers[next].input = input->data;
        model->layers[next++].delta = delta->data;
    }
    lathe_no_grad(context, before);
    return lathe_ok(context);
}

void lathe_dp_network_release(lathe_dp_model *model) {
    if (model->net)
        lathe_scope_close(model->net->context, model->net->scope);
}

bool lathe_dp_network_save(const lathe_dp_model *model, const char *path,
                           const lathe_json *metadata, lathe_error *error) {
    lathe_context *context = model->net->context;
    lathe_network *network = &model->net->network;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_parameters_assign(context, &network->parameters, flat_weights(model));
    lathe_scope_close(context, scope);
    lathe_json_replace(&network->metadata, lathe_json_copy(metadata));
    return lathe_ok(context) && lathe_network_save(network, path, error);
}
