/* The text of `arch`, and the shapes that flow through its modules. */
#include "nn/network_parts.h"

#include "tensor/ops.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MOST_MODULES = 1000, LONGEST = 1 << 24, LARGEST_KERNEL = 4096 };

typedef struct {
    const char *name, *usage;
    lathe_module_kind kind;
    size_t least, most; /* numbers after the name */
    lathe_tensor *(*activation)(lathe_context *context, lathe_tensor *x);
} form;

static const form forms[] = {
    {"linear", "linear:OUT", LATHE_MODULE_LINEAR, 1, 1, NULL},
    {"conv", "conv:OUT:K[:STRIDE[:PAD]]", LATHE_MODULE_CONV, 2, 4, NULL},
    {"maxpool", "maxpool:K", LATHE_MODULE_MAXPOOL, 1, 1, NULL},
    {"avgpool", "avgpool:K", LATHE_MODULE_AVGPOOL, 1, 1, NULL},
    {"flatten", "flatten", LATHE_MODULE_FLATTEN, 0, 0, NULL},
    {"dropout", "dropout:P, with P from 0 to below 1", LATHE_MODULE_DROPOUT, 1, 1, NULL},
    {"batchnorm", "batchnorm", LATHE_MODULE_BATCHNORM, 0, 0, NULL},
    {"relu", "relu", LATHE_MODULE_ACTIVATION, 0, 0, lathe_op_relu},
    {"tanh", "tanh", LATHE_MODULE_ACTIVATION, 0, 0, lathe_op_tanh},
    {"sigmoid", "sigmoid", LATHE_MODULE_ACTIVATION, 0, 0, lathe_op_sigmoid},
    {"gelu", "gelu", LATHE_MODULE_ACTIVATION, 0, 0, lathe_op_gelu},
    {"silu", "silu", LATHE_MODULE_ACTIVATION, 0, 0, lathe_op_silu},
};

static const form *find_form(const char *name, lathe_error *error) {
    for (size_t i = 0; i < LATHE_COUNT(forms); i++)
        if (lathe_same(forms[i].name, name))
            return &forms[i];
    lathe_strings names = {0};
    for (size_t i = 0; i < LATHE_COUNT(forms); i++)
        lathe_strings_add(&names, forms[i].name);
    lathe_refuse_unknown(error, "module", name, &names);
    lathe_strings_free(&names);
    return NULL;
}

static bool read_whole(const char *text, int64_t least, int64_t most, int64_t *value) {
    double number;
    bool ok = lathe_number_parse(text, &number) && number == floor(number) &&
              number >= (double)least && number <= (double)most;
    *value = ok ? (int64_t)number : 0;
    return ok;
}

static bool read_numbers(lathe_module *module, const lathe_strings *words) {
    char *const *word = words->items;
    switch (module->kind) {
    case LATHE_MODULE_LINEAR:
        return read_whole(word[1], 1, LONGEST, &module->out);
    case LATHE_MODULE_CONV:
        return read_whole(word[1], 1, LONGEST, &module->out) &&
               read_whole(word[2], 1, LARGEST_KERNEL, &module->kernel) &&
               (words->count < 4 || read_whole(word[3], 1, LARGEST_KERNEL, &module->stride)) &&
               (words->count < 5 || read_whole(word[4], 0, LARGEST_KERNEL, &module->pad));
    case LATHE_MODULE_MAXPOOL:
    case LATHE_MODULE_AVGPOOL:
        return read_whole(word[1], 1, LARGEST_KERNEL, &module->kernel) &&
               (module->stride = module->kernel);
    case LATHE_MODULE_DROPOUT:
        return lathe_number_parse(word[1], &module->rate) && module->rate >= 0 && module->rate < 1;
    default:
        return true;
    }
}

static void write_text(lathe_module *module, const char *name) {
    lathe_buffer text = {0};
    lathe_buffer_add(&text, name);
    bool conv = module->kind == LATHE_MODULE_CONV;
    int64_t numbers[] = {module->out, module->kernel,
                         conv && (module->stride > 1 || module->pad) ? module->stride : 0,
                         module->pad};
    for (size_t i = 0; i < LATHE_COUNT(numbers); i++)
        if (numbers[i])
            lathe_buffer_format(&text, ":%" PRId64, numbers[i]);
    if (module->kind == LATHE_MODULE_DROPOUT)
        lathe_buffer_format(&text, ":%s", lathe_format_exact(module->rate).text);
    snprintf(module->text, sizeof module->text, "%s", text.data);
    lathe_buffer_free(&text);
}

static bool parse_module(lathe_module *module, const char *item, lathe_error *error) {
    lathe_strings words = lathe_split(item, ':');
    const form *found = find_form(words.count ? words.items[0] : "", error);
    bool ok = found;
    if (ok) {
        *module = (lathe_module){.kind = found->kind, .stride = 1, .activation = found->activation};
        ok = (words.count > found->least && words.count <= found->most + 1 &&
              read_numbers(module, &words)) ||
             lathe_refuse(error, "'%.60s' must be written %s", item, found->usage);
        write_text(module, found->name);
    }
    lathe_strings_free(&words);
    return ok;
}

bool lathe_arch_parse(lathe_network *network, const char *text, lathe_error *error) {
    lathe_strings items = lathe_split(text, ',');
    bool ok = items.count <= MOST_MODULES ||
              lathe_refuse(error, "arch: it may have at most %d modules", MOST_MODULES);
    network->count = ok ? (int)items.count : 0;
    network->modules = lathe_alloc((size_t)network->count, sizeof(lathe_module));
    lathe_buffer arch = {0};
    bool has_weights = false;
    for (int i = 0; ok && i < network->count; i++) {
        lathe_module *module = &network->modules[i];
        ok = parse_module(module, items.items[i], error) ||
             lathe_error_at(error, "arch, item %d", i);
        lathe_buffer_format(&arch, "%s%s", i ? "," : "", module->text);
        has_weights |= module->out > 0;
        if (module->kind == LATHE_MODULE_LINEAR)
            network->outputs = module->out;
    }
    network->arch = lathe_buffer_take(&arch);
    lathe_strings_free(&items);
    return ok && (has_weights || lathe_refuse(error, "arch: it needs a linear or a conv module"));
}

int64_t lathe_extent_size(lathe_extent extent) {
    return extent.channels * (extent.height ? extent.height * extent.width : 1);
}

static bool is_too_large(lathe_extent extent) {
    return (double)extent.channels * (double)extent.height * (double)extent.width > 0x1p31;
}

bool lathe_extent_parse(lathe_extent *extent, const char *text, lathe_error *error) {
    lathe_strings words = lathe_split(text, strchr(text, ',') ? ',' : 'x');
    int64_t lengths[3] = {0};
    bool ok = words.count >= 1 && words.count <= 3;
    for (size_t i = 0; ok && i < words.count; i++)
        ok = read_whole(words.items[i], 1, LONGEST, &lengths[i]);
    *extent = words.count == 2 ? (lathe_extent){1, lengths[0], lengths[1]}
                               : (lathe_extent){lengths[0], lengths[1], lengths[2]};
    lathe_strings_free(&words);
    return (ok && !is_too_large(*extent)) ||
           lathe_refuse(error, "input_shape: '%.60s' must be CHANNELSxHEIGHTxWIDTH, such as 1x8x8",
                        text);
}

lathe_shape_text lathe_extent_text(lathe_extent extent) {
    lathe_shape_text shown;
    snprintf(shown.text, sizeof shown.text,
             extent.height ? "%" PRId64 "x%" PRId64 "x%" PRId64 : "%" PRId64, extent.channels,
             extent.height, extent.width);
    return shown;
}

static bool fit_window(lathe_module *module, lathe_error *error) {
    lathe_extent in = module->input;
    if (!in.height)
        return lathe_refuse(error,
                            "it needs an image, but gets a row of %" PRId64
                            " numbers; input_shape, "
                            "such as 1x8x8, makes images of a table's rows",
                            in.channels);
    int64_t spare = 2 * module->pad - module->kernel;
    if (in.height + spare < 0 || in.width + spare < 0)
        return lathe_refuse(error, "its window is larger than the image that it gets, %s",
                            lathe_extent_text(in).text);
    module->output = (lathe_extent){module->out ? module->out : in.channels,
                                    (in.height + spare) / module->stride + 1,
                                    (in.width + spare) / module->stride + 1};
    return !is_too_large(module->output) || lathe_refuse(error, "its output is too large");
}

static bool fit_module(lathe_module *module, lathe_extent in, lathe_error *error) {
    module->input = module->output = in;
    if (module->kernel)
        return fit_window(module, error);
    if (module->kind == LATHE_MODULE_FLATTEN)
        module->output = (lathe_extent){.channels = lathe_extent_size(in)};
    if (module->kind != LATHE_MODULE_LINEAR)
        return true;
    module->output = (lathe_extent){.channels = module->out};
    return !in.height || lathe_refuse(error, "it gets an image, %s; put flatten before it",
                                      lathe_extent_text(in).text);
}

/* Whether a linear module comes before anything that takes an image. */
static bool takes_vectors(const lathe_network *network) {
    for (const lathe_module *module = network->modules; module < network->modules + network->count;
         module++)
        if (module->kernel || module->out || module->kind == LATHE_MODULE_FLATTEN)
            return module->kind == LATHE_MODULE_LINEAR;
    return false;
}

bool lathe_arch_fit(lathe_network *network, lathe_extent row, lathe_error *error) {
    int64_t given = lathe_extent_size(network->input), found = lathe_extent_size(row);
    if (given && found && given != found)
        return lathe_refuse(error, "input_shape: %s is %" PRId64 " numbers, but a row has %" PRId64,
                            lathe_extent_text(network->input).text, given, found);
    lathe_extent extent = given   ? network->input
                          : found ? row
                                  : (lathe_extent){.channels = network->inputs};
    network->inputs = lathe_extent_size(extent);
    if (!network->inputs)
        return lathe_refuse(error, "input_shape: the size of the network's input is not known");
    network->input = extent =
        takes_vectors(network) ? (lathe_extent){.channels = network->inputs} : extent;
    for (int i = 0; i < network->count; extent = network->modules[i++].output)
        if (!fit_module(&network->modules[i], extent, error))
            return lathe_error_at(error, "arch, item %d (%s)", i, network->modules[i].text);
    network->outputs = lathe_extent_size(extent);
    return true;
}

bool lathe_network_check_keys(const lathe_json *keys, lathe_error *error) {
    const char *arch = lathe_json_get_text(keys, "arch", NULL);
    const char *shape = lathe_json_get_text(keys, "input_shape", NULL);
    lathe_network network = {0};
    bool ok = (!arch || lathe_arch_parse(&network, arch, error)) &&
              (!shape || lathe_extent_parse(&network.input, shape, error)) &&
              (!arch || !shape || lathe_arch_fit(&network, (lathe_extent){0}, error));
    lathe_network_free(&network);
    return ok;
}
