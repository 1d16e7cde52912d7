/* The loader of `arch` and `weights`, and the rows that it reads for them. */
#include "support/check.h"

#include "base/files.h"
#include "io/npy_writer.h"
#include "nn/network_data.h"
#include "tensor/half.h"
#include "tensor/op.h"

typedef struct {
    lathe_context context;
    lathe_network network;
    lathe_network_data data;
} opened;

static lathe_json *keys_of(const char *settings) {
    lathe_json *keys = lathe_json_object();
    lathe_strings pairs = lathe_split(settings, ' ');
    for (size_t i = 0; i < pairs.count; i++) {
        char *value = strchr(pairs.items[i], '=');
        double number;
        *value++ = 0;
        lathe_json_set(keys, pairs.items[i],
                       lathe_number_parse(value, &number) ? lathe_json_number(number)
                                                          : lathe_json_string(value));
    }
    lathe_strings_free(&pairs);
    return keys;
}

static bool try_to_open(opened *o, const char *settings, bool to_predict) {
    *o = (opened){0};
    lathe_json *keys = keys_of(settings);
    lathe_rng rng = lathe_rng_seeded(0, "first");
    lathe_network_options options = {LATHE_F64, .keep_all = true, .rng = &rng};
    bool ok = to_predict ? lathe_network_open_to_predict(&o->context, &o->network, &o->data, keys,
                                                         &options, NULL, 0, 0)
                         : lathe_network_open(&o->context, &o->network, &o->data, keys, &options);
    lathe_json_free(keys);
    return ok;
}

static void open_network(opened *o, const char *settings) {
    assert_ok(try_to_open(o, settings, false), &o->context.error);
}

static void close_network(opened *o) {
    lathe_network_data_free(&o->data);
    lathe_network_free(&o->network);
    lathe_context_free(&o->context);
}

static void assert_refused(const char *settings, const char *part) {
    opened o;
    assert_false(try_to_open(&o, settings, false));
    assert_int_equal(o.context.error.code, LATHE_BAD_INPUT);
    assert_contains(o.context.error.message, part);
    close_network(&o);
}

static void assert_values(const lathe_tensor *x, int count, const double *values) {
    assert_int_equal(x->count, count);
    for (int i = 0; i < count; i++)
        assert_near(lathe_tensor_at(x, i), values[i], 1e-12);
}

#define VALUES(...) (int)LATHE_COUNT(((double[]){__VA_ARGS__})), ((double[]){__VA_ARGS__})

/* dropout, then a linear module from two inputs to two outputs, with no bias. */
static void write_checkpoint(const char *name, lathe_dtype dtype, float last) {
    double stored[4];
    lathe_floats_store(dtype, 4, (float[]){1, -2, 0.5f, last}, stored);
    lathe_state tensors = {0};
    lathe_state_add(&tensors, name, (lathe_array){dtype, 2, {2, 2}, stored});
    assert_true(lathe_safetensors_save("w", &tensors, NULL, NULL));
    lathe_state_free(&tensors);
    write_text("t.csv", "a,b,kind\n1,2,1\n3,0,1\n");
}

#define GIVEN "data=t.csv weights=w arch=dropout:0.5,linear:2"

TEST(a_checkpoint_loads_in_any_precision_and_under_any_prefix) {
    static const char *const names[] = {"1.weight", "module.1.weight", "_orig_mod.module.1.weight",
                                        "net.0.1.weight"};
    static const lathe_dtype dtypes[] = {LATHE_F64, LATHE_F32, LATHE_F16, LATHE_BF16};
    for (int i = 0; i < 4; i++) {
        write_checkpoint(names[i], dtypes[i], 4);
        opened o;
        open_network(&o, GIVEN " x_scale=0.5");
        assert_values(lathe_network_forward(&o.context, &o.network, o.data.train.x, NULL),
                      VALUES(-1.5, 4.25, 1.5, 0.75));
        assert_values(o.data.train.y, VALUES(1, 1));
        close_network(&o);
    }
}

TEST(what_does_not_fit_is_refused_by_name) {
    write_checkpoint("1.weight", LATHE_F32, 4);
    assert_refused("data=t.csv weights=w arch=linear:2",
                   "no tensor '0.weight', which item 0 of arch");
    assert_refused("data=t.csv weights=w arch=relu,linear:3",
                   "'1.weight' is F32[2, 2], but item 1 of arch");
    assert_refused("data=t.csv weights=w", "arch: list");
    assert_refused("data=t.csv arch=linear:2,rleu", "relu");
    assert_refused("data=t.csv arch=conv:2", "conv:OUT:K");
    assert_refused("data=t.csv arch=conv:2:1,flatten,linear:2", "input_shape");
    assert_refused("data=t.csv arch=conv:2:1,linear:2 input_shape=1x1x2", "flatten");
    assert_refused("data=t.csv arch=maxpool:2,flatten,linear:2 input_shape=1x1x2", "window");
    assert_refused("data=t.csv arch=linear:2 input_shape=1x8x8", "64 numbers, but a row has 2");
    assert_refused(GIVEN " target=kidn", "target: ");
    assert_refused("data=absent.csv arch=linear:2", "no file");
    assert_refused("data=wine arch=linear:2", "3 classes");
    assert_refused(GIVEN " freeze=2", "nothing to train");
    write_text("other.csv", "a,b,kind\n1,2,7\n");
    assert_refused(GIVEN " test=other.csv", "class '7'");
    write_text("other.csv", "a,b,kind\n1,2,0\n1,,0\n");
    assert_refused(GIVEN " test=other.csv", "line 3, column 'b'");
    write_checkpoint("1.weight", LATHE_F16, NAN);
    assert_refused(GIVEN, "'1.weight' holds the value nan");
}

TEST(saved_weights_bring_their_scaling_and_columns) {
    write_text(
        "t.csv",
        "id,a,flat,colour,price\n1,1,0.1,red,10\n2,,0.1,blue,30\n3,5,0.1,red,\n4,3,0.1,blue,20\n");
    opened first, second;
    open_network(&first, "data=t.csv arch=linear:3,batchnorm,silu,linear:1");
    double rare = sqrt(2), common = -1 / rare, far = sqrt(1.5);
    assert_values(first.data.train.x,
                  VALUES(-1, 0, -rare, rare, 0, 0, -common, common, 1, 0, -common, common));
    assert_values(first.data.train.y, VALUES(-far, far, 0));
    assert_int_equal(first.data.train.rows[2], 3);
    lathe_rng rng = lathe_rng_seeded(0, "training");
    lathe_network_forward(&first.context, &first.network, first.data.train.x,
                          &(lathe_network_pass){.rng = &rng});
    assert_true(lathe_tensor_at(first.network.modules[1].variance, 0) != 1);
    assert_true(lathe_network_save(&first.network, "w", NULL));

    write_text("new.csv", "colour,note,a,flat\nred,x,1,0.1\n");
    assert_ok(try_to_open(&second, "data=new.csv weights=w", true), &second.context.error);
    assert_null(second.data.test.y);
    assert_values(
        lathe_network_forward(&second.context, &second.network, second.data.test.x, NULL), 1,
        lathe_network_forward(&first.context, &first.network, first.data.train.x, NULL)->data);
    assert_refused("data=t.csv weights=w x_scale=2", "x_scale: 2 conflicts");
    assert_refused("data=t.csv weights=w standardize=none", "standardize: none conflicts");
    assert_refused("data=t.csv weights=w arch=linear:3,batchnorm,relu,linear:1", "conflicts");
    assert_true(lathe_safetensors_save("bare", &first.network.state, NULL, NULL));
    write_text("t.csv", "1,2,3,4,5\n2,3,4,5,6\n");
    assert_refused("data=t.csv weights=bare arch=linear:3", "belongs to no item of arch");
    close_network(&first);
    close_network(&second);
}

TEST(bytes_with_channels_last_become_planes_from_0_to_1) {
    uint8_t pixels[2][5][1][3] = {{{{255, 0, 51}}, {{0, 255, 0}}}};
    lathe_npy_writer *writer = lathe_npy_open("i.npz", NULL);
    lathe_npy_put(writer, "x", (lathe_array){LATHE_U8, 4, {2, 5, 1, 3}, pixels});
    lathe_npy_put(writer, "y", lathe_vector(LATHE_I64, (int64_t[]){0, 1}, 2));
    assert_true(lathe_npy_commit(writer, NULL));
    opened o;
    open_network(&o, "data=i.npz arch=conv:2:1,flatten,linear:2");
    assert_values(lathe_op_slice(&o.context, o.data.train.x, 0, 0, 1),
                  VALUES(1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0.2, 0, 0, 0, 0));
    close_network(&o);
}

TEST(a_folder_of_pictures_has_a_class_for_each_folder) {
    static const char *const folders[] = {"p/train/cat", "p/train/dog", "p/val/dog"};
    for (size_t i = 0; i < LATHE_COUNT(folders); i++)
        assert_true(lathe_folder_make(folders[i], NULL));
    write_text("p/train/cat/a.PGM", "P5 2 1 255\n\xff\x33");
    write_text("p/train/dog/a.pgm", "P5 2 1 255\n\x33\x66");
    write_text("p/train/dog/notes.txt", "no picture");
    write_text("p/val/dog/a.pgm", "P5 2 1 255\n\x66\x66");
    opened o;
    open_network(&o, "data=p arch=conv:2:1,flatten,linear:2");
    assert_values(o.data.train.x, VALUES(1, 0.2, 0.2, 0.4));
    assert_values(o.data.train.y, VALUES(0, 1));
    assert_values(o.data.test.y, VALUES(1));
    lathe_network_rows bare;
    assert_true(
        lathe_network_read_inputs(&o.context, &o.network, &o.data, "ood", "p/val/dog", &bare));
    assert_values(bare.x, VALUES(0.4, 0.4));
    lathe_network_rows_free(&bare);
    close_network(&o);
    write_text("p/val/dog/b.pgm", "P5 1 1 255\n\x66");
    assert_refused("data=p arch=linear:2", "b.pgm is 1x1");
    write_text("p/val/dog/b.pgm", "no picture");
    assert_refused("data=p arch=linear:2", "b.pgm cannot be read");
}

TEST(flat_parameters_traces_and_copies_agree_with_the_plain_pass) {
    opened o;
    open_network(&o, "data=digits arch=conv:3:3:2:1,relu,maxpool:2,flatten,linear:10");
    lathe_context *context = &o.context;
    lathe_network copy;
    assert_true(lathe_network_copy(context, &copy, &o.network));
    const lathe_parameters *parameters = &o.network.parameters;
    lathe_tensor *x = lathe_op_slice(context, o.data.train.x, 0, 0, 5);
    lathe_tensor *flat = lathe_tensor_watch(
        context, lathe_parameters_flatten(context, parameters, parameters->items));
    lathe_module_trace trace[5];
    lathe_tensor *traced =
        lathe_network_forward(context, &copy, x, &(lathe_network_pass){.trace = trace});
    lathe_tensor *plain =
        lathe_network_forward(context, &o.network, x, &(lathe_network_pass){.flat = flat});
    assert_values(traced, (int)plain->count, plain->data);
    const double *whole =
        lathe_grad_of(context, lathe_op_dot(context, plain, plain), flat, false)->data;
    for (int i = 0; i < 5; i += 4) {
        const lathe_module *module = &copy.modules[i];
        lathe_tensor *delta =
            lathe_grad_of(context, lathe_op_dot(context, traced, traced), trace[i].output, false);
        lathe_tensor *each = lathe_module_gradients(context, module, trace[i].input, delta);
        assert_values(lathe_op_sum(context, each, 0, false), (int)lathe_module_size(module),
                      whole + module->offset);
        lathe_tensor *products = lathe_op_matmul_transposed(
            context, lathe_module_deltas(context, module, delta),
            lathe_module_patches(context, module, trace[i].input), true, false);
        assert_values(lathe_op_sum(context, products, 0, false), (int)module->weight->count,
                      whole + module->offset);
    }
    lathe_network_free(&copy);
    close_network(&o);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_loads_in_any_precision_and_under_any_prefix),
        cmocka_unit_test(what_does_not_fit_is_refused_by_name),
        cmocka_unit_test(saved_weights_bring_their_scaling_and_columns),
        cmocka_unit_test(bytes_with_channels_last_become_planes_from_0_to_1),
        cmocka_unit_test(a_folder_of_pictures_has_a_class_for_each_folder),
        cmocka_unit_test(flat_parameters_traces_and_copies_agree_with_the_plain_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
