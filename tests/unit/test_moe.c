#include "support/check.h"
#include "support/property.h"

#include "methods/moe/layout.h"
#include "methods/moe/network.h"
#include "methods/moe/proof.h"
#include "tensor/op.h"

static void assert_kept(lathe_moe_shape shape, const bool *kept, const char *want) {
    char *text = lathe_moe_kept_text(shape, kept);
    assert_string_equal(text, want);
    free(text);
}

static lathe_json *parsed(const char *text) {
    lathe_error error = {0};
    lathe_json *json = lathe_json_parse(text, strlen(text), &error);
    assert_ok(json, &error);
    return json;
}

TEST(the_rule_is_a_signed_difference_of_norms) {
    lathe_moe_shape shape = {1, 4, 1};
    lathe_moe_scores scores = lathe_moe_scores_new(shape);
    const float before[][2] = {{3, 4}, {3, 4}, {0, 1}, {1, 0}};
    const float after[][2] = {{0, 1}, {-3, -4}, {0, 1.5F}, {1, 0}};
    for (size_t e = 0; e < 4; e++)
        lathe_moe_score_router(&scores, e, before[e], after[e], 2);
    assert_near(lathe_moe_scores_of(&scores, LATHE_MOE_NORM_CHANGE)[0], -4, 0);
    static const char *const cases[][2] = {{"{\"ratio\": 0.5}", "1,2"}, /* 1 and 3 tie */
                                           {"{\"ratio\": 0.74}", "1,2"},
                                           {"{\"ratio\": 0.5, \"keep\": 3}", "1,2,3"},
                                           {"{\"keep\": 1, \"score\": \"reverse\"}", "0"},
                                           {"{\"keep\": 2, \"score\": \"router_shift\"}", "0,1"},
                                           {"{\"keep\": 1, \"score\": \"router_norm\"}", "1"},
                                           {"{\"keep\": 1, \"flip\": \"0:2, 0:3\"}", "3"}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        bool kept[4];
        lathe_json *keys = parsed(cases[i][0]);
        lathe_moe_cut_by_keys(&scores, keys, kept);
        assert_kept(shape, kept, cases[i][1]);
        lathe_json_free(keys);
    }
    free(scores.values);
}

TEST(cuts_nest_and_follow_a_permutation_within_groups) {
    enum { MOST = 3 * 3 * 9 };
    FOR_EACH_SEED (rng, 300) {
        int each = (int)some_integer(&rng, 2, 9), groups = (int)some_integer(&rng, 1, 3);
        lathe_moe_shape shape = {(int)some_integer(&rng, 1, 3), each * groups, groups};
        int size = (int)lathe_moe_size(shape), removed = (int)some_integer(&rng, 0, each - 2);
        const char *layers = some_integer(&rng, 0, 1) ? "0" : "all";
        double values[MOST], turned[MOST], tied[MOST] = {0};
        bool kept[MOST], fewer[MOST], other[MOST], first[MOST];
        int64_t order[9];
        lathe_rng_permutation(&rng, order, each);
        for (int i = 0; i < size; i++)
            turned[i - i % each + order[i % each]] = values[i] = lathe_rng_normal(&rng);
        lathe_moe_cut(shape, values, (lathe_moe_depth){removed, layers}, kept);
        lathe_moe_cut(shape, values, (lathe_moe_depth){removed + 1, layers}, fewer);
        lathe_moe_cut(shape, turned, (lathe_moe_depth){removed, layers}, other);
        lathe_moe_cut(shape, tied, (lathe_moe_depth){removed, layers}, first);
        for (int i = 0; i < size; i++) {
            int start = i - i % each;
            int left = i < shape.experts || *layers == 'a' ? each - removed : each;
            assert_int_equal(lathe_moe_count_kept(kept + start, (size_t)each), left);
            assert_true((kept[i] || !fewer[i]) && other[start + order[i % each]] == kept[i]);
            assert_true(first[i] == (i % each < left));
            for (int j = start; j < start + each; j++)
                assert_true(!kept[i] || kept[j] || values[i] > values[j]);
        }
    }
}

TEST(capacity_takes_first_choices_first_and_quotas_are_exact) {
    lathe_context context = {0};
    const float p[] = {.3F, .6F, .1F, .5F, .4F, .1F, .7F, .1F, .2F, .2F, .7F, .1F};
    lathe_moe_pairs pairs;
    lathe_moe_routing routing = {false, 2, 0.7, 4}; /* room for ceil(0.7 * 8 / 3) */
    assert_true(lathe_moe_route(&context, &routing, p, 4, 3, &pairs));
    assert_memory_equal(pairs.starts, ((int64_t[]){0, 2, 4, 5}), 4 * sizeof(int64_t));
    assert_memory_equal(pairs.tokens, ((int64_t[]){1, 2, 0, 3, 2}), 5 * sizeof(int64_t));
    routing = (lathe_moe_routing){true, 1, 0, 2}; /* one token of each of two images */
    assert_true(lathe_moe_route(&context, &routing, p, 4, 3, &pairs));
    assert_memory_equal(pairs.starts, ((int64_t[]){0, 2, 4, 6}), 4 * sizeof(int64_t));
    assert_memory_equal(pairs.tokens, ((int64_t[]){1, 2, 0, 3, 0, 2}), 6 * sizeof(int64_t));
    lathe_context_free(&context);
}

/* How many of `count` values, `stride` apart, go before the one at `at`. */
static int64_t rank_of(const float *values, int64_t count, int64_t stride, int64_t at) {
    int64_t ahead = 0;
    for (int64_t i = 0; i < count; i++)
        ahead += values[i * stride] > values[at * stride] ||
                 (values[i * stride] == values[at * stride] && i < at);
    return ahead;
}

TEST(any_routing_gives_each_expert_its_due) {
    lathe_context context = {0};
    FOR_EACH_SEED (rng, 300) {
        int experts = (int)some_integer(&rng, 1, 8), k = (int)some_integer(&rng, 1, experts);
        int64_t n = some_integer(&rng, 1, 9), images = some_integer(&rng, 1, 4), count = n * images;
        int64_t quarters = some_integer(&rng, 0, 6);
        lathe_moe_routing routing = {some_integer(&rng, 0, 1), k, (double)quarters / 4, n};
        float p[36 * 8] = {0};
        for (int64_t i = 0; i < count * experts; i++)
            p[i] = (float)some_integer(&rng, 0, 5); /* with many ties */
        lathe_moe_pairs pairs;
        assert_true(lathe_moe_route(&context, &routing, p, count, experts, &pairs));
        int64_t quota = (k * n - 1) / experts + 1;
        int64_t room = quarters ? (quarters * k * count - 1) / 4 / experts + 1 : count;
        for (int e = 0; e < experts; e++) {
            bool got[36] = {0};
            int64_t taken = pairs.starts[e + 1] - pairs.starts[e], due = 0;
            for (int64_t i = pairs.starts[e]; i < pairs.starts[e + 1]; i++) {
                assert_false(got[pairs.tokens[i]]);
                got[pairs.tokens[i]] = true;
            }
            for (int64_t t = 0; t < count; t++) {
                bool chosen = routing.by_expert ? rank_of(p + (t - t % n) * experts + e, n, experts,
                                                          t % n) < quota
                                                : rank_of(p + t * experts, experts, 1, e) < k;
                assert_true(chosen || !got[t]);
                due += chosen;
            }
            assert_int_equal(taken, routing.by_expert ? quota * images : due < room ? due : room);
        }
    }
    lathe_context_free(&context);
}

static lathe_moe_network small_network(lathe_context *context) {
    lathe_json *keys =
        parsed("{\"image_size\": 4, \"patch\": 2, \"dim\": 6, \"heads\": 2, \"hidden\": 5,"
               "\"depth\": 1, \"moe_every\": 1, \"experts\": 4, \"top_k\": 2, \"members\": 1}");
    lathe_moe_design design;
    assert_ok(lathe_moe_design_read(&design, keys, &context->error), &context->error);
    lathe_json_free(keys);
    design.channels = 1;
    design.classes = 3;
    lathe_moe_network network = {0};
    lathe_rng rng = lathe_rng_seeded(2, "network");
    assert_true(lathe_moe_network_make(context, &network, &design, rng));
    for (size_t i = 0; i < network.parameters.count; i++) {
        lathe_tensor *x = network.parameters.items[i];
        lathe_tensor_add_scaled(
            context, x, 1, lathe_tensor_normal(context, LATHE_F32, x->rank, x->shape, &rng, 0.2));
    }
    return network;
}

/* Every expert computes every token, and what is not among a token's top two is masked. */
static lathe_tensor *dense_mixture(lathe_context *c, const lathe_moe_block *block, lathe_tensor *x,
                                   const bool *kept, bool drop) {
    lathe_tensor *bias = lathe_tensor_full(c, LATHE_F32, LATHE_SHAPE(4), 0);
    for (int e = 0; e < 4; e++)
        lathe_tensor_set(bias, e, drop && !kept[e] ? -1e30 : 0);
    lathe_tensor *p = lathe_op_softmax(c, lathe_op_linear(c, x, block->router, bias), 1);
    lathe_tensor *mask = lathe_tensor_empty(c, LATHE_F32, 2, p->shape);
    for (int64_t i = 0; i < p->count; i++) {
        int ahead = 0;
        for (int e = 0; e < 4; e++)
            ahead += lathe_tensor_at(p, i / 4 * 4 + e) > lathe_tensor_at(p, i);
        lathe_tensor_set(mask, i, ahead < 2 && kept[i % 4]);
    }
    lathe_tensor *gates = lathe_op_mul(c, p, mask), *sum = lathe_tensor_scalar(c, LATHE_F32, 0);
    for (int e = 0; e < 4; e++) {
        lathe_tensor *y = lathe_op_gelu(c, lathe_linear_forward(c, &block->experts[e].in, x));
        y = lathe_linear_forward(c, &block->experts[e].out, y);
        sum = lathe_op_add(c, sum, lathe_op_mul(c, y, lathe_op_slice(c, gates, 1, e, e + 1)));
    }
    return sum;
}

static void assert_close(const lathe_tensor *got, const lathe_tensor *want) {
    assert_true(got->count && got->count == want->count);
    for (int64_t i = 0; i < got->count; i++)
        assert_near(lathe_tensor_at(got, i), lathe_tensor_at(want, i), 1e-4);
}

TEST(dispatch_equals_masking_in_values_and_gradients) {
    lathe_context context = {0}, *c = &context;
    lathe_moe_network network = small_network(c);
    FOR_EACH_SEED (rng, 30) {
        int64_t tokens = some_integer(&rng, 1, 20), cut = some_integer(&rng, 1, 15);
        lathe_tensor *x = lathe_tensor_watch(
            c, lathe_tensor_normal(c, LATHE_F32, LATHE_SHAPE(tokens, 6), &rng, 1));
        lathe_tensor *seed = lathe_tensor_normal(c, LATHE_F32, 2, x->shape, &rng, 1);
        double usage[4] = {0};
        const bool kept[] = {cut & 1, cut & 2, cut & 4, cut & 8}, drop = some_integer(&rng, 0, 1);
        lathe_moe_mixture mixture = {
            network.blocks->router, network.blocks->experts, 0, 4, kept, drop,
            network.design.routing, .tally.usage = usage};
        lathe_tensor *ours = lathe_moe_mix(c, &mixture, x, NULL);
        lathe_tensor *theirs = dense_mixture(c, network.blocks, x, kept, drop);
        assert_close(ours, theirs);
        ours = lathe_op_dot(c, ours, seed);
        theirs = lathe_op_dot(c, theirs, seed);
        assert_close(lathe_grad_of(c, ours, x, false), lathe_grad_of(c, theirs, x, false));
        for (size_t i = 0; i < network.parameters.count; i++) {
            lathe_tensor *w = network.parameters.items[i];
            assert_close(lathe_grad_of(c, ours, w, false), lathe_grad_of(c, theirs, w, false));
        }
        for (int e = 0; e < 4; e++)
            assert_true(kept[e] || usage[e] == 0);
        if (cut == 15 || (drop && lathe_moe_count_kept(kept, 4) > 1))
            assert_near(usage[0] + usage[1] + usage[2] + usage[3], 2 * (double)tokens, 0);
    }
    lathe_moe_network_free(&network);
    lathe_context_free(c);
}

TEST(the_balancing_loss_follows_its_formula) {
    lathe_context context = {0}, *c = &context;
    lathe_moe_network network = small_network(c);
    lathe_rng rng = lathe_rng_seeded(4, "x");
    lathe_tensor *x = lathe_tensor_normal(c, LATHE_F32, LATHE_SHAPE(9, 6), &rng, 1);
    lathe_rng same = rng;
    lathe_tensor *clean = lathe_op_linear(c, x, network.blocks->router, NULL);
    lathe_tensor *noisy =
        lathe_op_add(c, clean, lathe_tensor_normal(c, LATHE_F32, 2, clean->shape, &same, 0.25));
    lathe_tensor *p = lathe_op_softmax(c, clean, 1), *bar = lathe_op_max(c, noisy, 1, false);
    double sums[2][4] = {{0}}, want = 0;
    for (int i = 0; i < 36; i++) {
        sums[0][i % 4] += lathe_tensor_at(p, i);
        sums[1][i % 4] +=
            erfc(4 * (lathe_tensor_at(bar, i / 4) - lathe_tensor_at(clean, i)) / sqrt(2)) / 2;
    }
    for (int i = 0; i < 8; i++) {
        const double *row = sums[i / 4];
        want += 0.005 * pow(row[i % 4] * 4 / (row[0] + row[1] + row[2] + row[3]) - 1, 2) / 4;
    }
    lathe_moe_mixture mixture = {network.blocks->router, network.blocks->experts, .count = 4,
                                 .routing.top_k = 1, .noise = &rng};
    lathe_tensor *balance = lathe_tensor_scalar(c, LATHE_F32, 0);
    lathe_moe_mix(c, &mixture, x, &balance);
    assert_near(lathe_tensor_item(c, balance) / want, 1, 1e-4);
    lathe_moe_network_free(&network);
    lathe_context_free(c);
}

TEST(a_saved_vision_model_lacks_its_removed_experts) {
    lathe_context context = {0};
    lathe_moe_network network = small_network(&context);
    lathe_moe_pruning pruning = {(bool[]){0, 1, 0, 1}, true};
    assert_true(lathe_moe_network_save(&context, &network, pruning, NULL, "pruned"));
    lathe_safetensors file;
    assert_true(lathe_safetensors_open(&file, "pruned", NULL));
    int64_t size = lathe_moe_removed_parameters(&network.design, pruning);
    for (size_t i = 0; i < file.state.count; i++)
        size += lathe_array_count(&file.state.items[i].array);
    assert_int_equal(size, lathe_parameters_size(&network.parameters));
    assert_null(lathe_state_find(&file.state, "blocks.0.moe.experts.2.fc1.weight"));
    assert_memory_equal(lathe_state_find(&file.state, "blocks.0.moe.gate.weight")->data,
                        (float *)network.blocks->router->data + 6, 6 * sizeof(float));
    lathe_safetensors_close(&file);
    lathe_moe_network_free(&network);
    lathe_context_free(&context);
}

TEST(a_step_of_the_proof_descends_the_hinge_loss) {
    lathe_context context = {0};
    lathe_moe_proof model;
    lathe_rng rng = lathe_rng_seeded(5, "proof");
    assert_true(
        lathe_moe_proof_make(&context, &model, (lathe_moe_proof_design){8, 4, 2, 1, 3, 2}, rng));
    lathe_tensor *inputs = lathe_moe_proof_inputs(&context, &model, 50, rng);
    lathe_tensor *all[][2] = {{model.routers, model.first_routers},
                              {model.weights, model.first_weights}};
    for (int which = 0; which < 2; which++) { /* a step of rate r lowers it by |step|^2 / r */
        double rate = which ? 1e-4 : 0.1;
        double before = lathe_moe_proof_step(&context, &model, inputs, which * rate, !which * rate);
        double after = lathe_moe_proof_step(&context, &model, inputs, 0, 0);
        double squares =
            lathe_moe_squares(all[which][0]->data, all[which][1]->data, all[which][0]->count);
        assert_near((before - after) / (squares / rate), 1, 0.03);
    }
    lathe_context_free(&context);
}

/* Tensors of three experts, each filled with 10 * (its place in the list) + its row. */
static lathe_model_files *folder_of(const char *path, const char *config, const char *list,
                                    lathe_dtype dtype) {
    lathe_strings names = lathe_split(list, ' ');
    lathe_model_writer *writer = lathe_model_writer_open(path, NULL);
    lathe_model_writer_file(writer, "config.json", config, strlen(config));
    for (size_t i = 0; i < names.count; i++)
        lathe_model_writer_declare(writer, names.items[i], (lathe_array){dtype, 2, {3, 2}, NULL});
    for (size_t i = 0; i < names.count; i++) {
        float at = 10 * (float)i + 0.1F;
        lathe_model_writer_floats(writer, names.items[i],
                                  (float[]){at, at, at + 1, at + 1, at + 2, at + 2});
    }
    lathe_strings_free(&names);
    assert_true(lathe_model_writer_commit(writer, NULL));
    return lathe_model_folder_open(path, NULL);
}

#define THREE "{\"num_experts\": 3}"
#define MIXED                                                                                      \
    "l.10.gate.weight l.10.experts.gate_up_proj l.10.gate.e_score_correction_bias "                \
    "l.2.router.classifier.weight l.2.experts.expert_0.wi.weight l.2.experts.expert_1.wi.weight "  \
    "l.2.experts.expert_2.wi.weight l.2.shared_expert_gate.weight l.3.gate.weight"

static void assert_rows(const lathe_model_files *folder, const char *name, const char *want) {
    const lathe_array *array = lathe_state_find(&folder->tensors, name);
    lathe_buffer text = {0};
    for (int64_t row = 0; array && row < array->shape[0]; row++)
        lathe_buffer_format(&text, "%g ", ((float *)array->data)[2 * row + 1]);
    assert_string_equal(lathe_buffer_text(&text), want);
    lathe_buffer_free(&text);
}

TEST(surgery_slices_renumbers_and_zeroes) {
    lathe_error error = {0};
    lathe_model_files *in = folder_of("in", THREE, MIXED, LATHE_F32), *out[2];
    lathe_moe_layout layout;
    assert_ok(lathe_moe_layout_find(&layout, in, &error), &error);
    assert_int_equal(layout.shape.layers, 2);
    assert_string_equal(layout.modules.items[0], "l.2");
    for (int drop = 0; drop < 2; drop++) {
        lathe_moe_surgery surgery = {(bool[]){0, 1, 1, 1, 0, 1}, drop};
        const char *path = drop ? "dropped" : "zeroed";
        assert_ok(
            lathe_moe_rewrite(&layout, surgery, in->config, path, (lathe_moe_progress){0}, &error),
            &error);
        assert_near(lathe_moe_elements(&layout, surgery), drop ? 40 : 54, 0);
        out[drop] = lathe_model_folder_open(path, NULL);
        assert_int_equal(lathe_json_get_int(out[drop]->config, "num_experts", 0), 3 - drop);
        assert_rows(out[drop], "l.2.shared_expert_gate.weight", "70.1 71.1 72.1 ");
        assert_rows(out[drop], "l.3.gate.weight", "80.1 81.1 82.1 ");
    }
    assert_rows(out[0], "l.10.gate.weight", "0.1 1.1 2.1 ");
    assert_rows(out[0], "l.10.experts.gate_up_proj", "10.1 0 12.1 ");
    assert_rows(out[0], "l.2.experts.expert_0.wi.weight", "0 0 0 ");
    assert_rows(out[1], "l.10.gate.weight", "0.1 2.1 ");
    assert_rows(out[1], "l.10.experts.gate_up_proj", "10.1 12.1 ");
    assert_rows(out[1], "l.10.gate.e_score_correction_bias", "20.1 22.1 ");
    assert_rows(out[1], "l.2.experts.expert_0.wi.weight", "50.1 51.1 52.1 ");
    assert_rows(out[1], "l.2.experts.expert_2.wi.weight", "");

    lathe_model_files *rounded = folder_of("rounded", THREE, MIXED, LATHE_BF16);
    lathe_moe_scores scores = lathe_moe_scores_new(layout.shape);
    bool moved;
    assert_true(lathe_moe_measure_routers(&layout, rounded, &scores, &moved, &error));
    assert_true(scores.values[0] != 0 && !moved);
    free(scores.values);
    lathe_moe_layout_free(&layout);
    lathe_model_folder_close(rounded);
    lathe_model_folder_close(in);
    lathe_model_folder_close(out[0]);
    lathe_model_folder_close(out[1]);
}

/* A row for each expert in a router and, if `fused`, in the experts' one tensor. Otherwise each has
 * its own, of the same shape. */
static lathe_model_files *some_checkpoint(lathe_rng *rng, lathe_moe_shape shape, bool fused) {
    static const lathe_dtype dtypes[] = {LATHE_F32, LATHE_F16, LATHE_BF16};
    lathe_array form = {
        dtypes[some_integer(rng, 0, 2)], 2, {shape.experts, some_integer(rng, 1, 5)}, NULL};
    lathe_strings names = lathe_split("embed.weight", ' ');
    for (int l = 0; l < shape.layers; l++) {
        lathe_strings_take(&names, lathe_format("l.%d.gate.weight", l));
        if (fused)
            lathe_strings_take(&names, lathe_format("l.%d.experts.down_proj", l));
        for (int e = 0; !fused && e < shape.experts; e++)
            lathe_strings_take(&names, lathe_format("l.%d.experts.%d.w1.weight", l, e));
    }
    lathe_model_writer *writer = lathe_model_writer_open("some", NULL);
    lathe_json *config = lathe_json_object();
    lathe_json_set_number(config, "num_experts", shape.experts);
    lathe_model_writer_json(writer, "config.json", config);
    lathe_json_free(config);
    for (size_t i = 0; i < names.count; i++)
        lathe_model_writer_declare(writer, names.items[i], form);
    for (size_t i = 0; i < names.count; i++) {
        float values[12 * 5];
        for (size_t j = 0; j < LATHE_COUNT(values); j++)
            values[j] = (float)lathe_rng_normal(rng);
        lathe_model_writer_floats(writer, names.items[i], values);
    }
    lathe_strings_free(&names);
    assert_true(lathe_model_writer_commit(writer, NULL));
    return lathe_model_folder_open("some", NULL);
}

static void assert_copied(const lathe_array *got, const lathe_array *from, bool kept) {
    static const char zeros[12 * 5 * sizeof(float)];
    assert_true(got && got->dtype == from->dtype);
    assert_int_equal(lathe_array_count(got), lathe_array_count(from));
    assert_memory_equal(got->data, kept ? from->data : zeros,
                        (size_t)lathe_array_count(from) * lathe_dtype_size(from->dtype));
}

static void assert_operated(const lathe_moe_part *part, const lathe_state *out,
                            lathe_moe_surgery surgery, int experts) {
    const lathe_array *same_name = lathe_state_find(out, part->name);
    if (part->role == LATHE_MOE_OTHER) {
        assert_copied(same_name, part->array, true);
        return;
    }
    const bool *kept = surgery.kept + part->layer * experts;
    for (int e = 0, place = 0; e < experts; e++) {
        if (surgery.drop && !kept[e])
            continue;
        if (part->role != LATHE_MOE_EXPERT) {
            assert_true(same_name && place < same_name->shape[0]);
            lathe_array got = lathe_moe_row_of(same_name, place);
            lathe_array from = lathe_moe_row_of(part->array, e);
            assert_copied(&got, &from, kept[e] || part->role == LATHE_MOE_ROUTER);
        } else if (e == part->expert) {
            char *name = lathe_format("l.%d.experts.%d.w1.weight", part->layer, place);
            assert_copied(lathe_state_find(out, name), part->array, kept[e]);
            free(name);
        }
        place++;
    }
}

TEST(any_surgery_keeps_the_survivors_bits_and_order) {
    FOR_EACH_SEED (rng, 24) {
        lathe_moe_shape shape = {(int)some_integer(&rng, 1, 3), (int)some_integer(&rng, 2, 12), 1};
        lathe_model_files *in = some_checkpoint(&rng, shape, some_integer(&rng, 0, 1));
        int removed = (int)some_integer(&rng, 0, shape.experts - 1);
        double scores[3 * 12], stored = 0;
        for (size_t i = 0; i < LATHE_COUNT(scores); i++)
            scores[i] = lathe_rng_normal(&rng);
        bool kept[3 * 12];
        lathe_moe_cut(shape, scores, (lathe_moe_depth){removed, "all"}, kept);
        lathe_moe_surgery surgery = {kept, some_integer(&rng, 0, 1)};
        lathe_error error = {0};
        lathe_moe_layout layout = {0};
        assert_ok(lathe_moe_layout_find(&layout, in, &error) &&
                      lathe_moe_rewrite(&layout, surgery, in->config, "cut",
                                        (lathe_moe_progress){0}, &error),
                  &error);
        lathe_model_files *out = lathe_model_folder_open("cut", NULL);
        assert_int_equal(lathe_json_get_int(out->config, "num_experts", 0),
                         shape.experts - (surgery.drop ? removed : 0));
        for (size_t i = 0; i < layout.count; i++)
            assert_operated(&layout.parts[i], &out->tensors, surgery, shape.experts);
        for (size_t i = 0; i < out->tensors.count; i++)
            stored += (double)lathe_array_count(&out->tensors.items[i].array);
        assert_near(stored, lathe_moe_elements(&layout, surgery), 0);
        lathe_moe_layout_free(&layout);
        lathe_model_folder_close(in);
        lathe_model_folder_close(out);
    }
}

TEST(what_cannot_be_placed_is_refused) {
    static const char *const cases[][3] = {
        {THREE, "l.mlp.gate_proj.weight l.gate.weight", "no router"},
        {THREE, MIXED " l.10.experts.mystery", "cannot place"},
        {THREE, MIXED " l.2.experts.expert_3.wi.weight", "no row for it"},
        {THREE, MIXED " l.2.experts.expert_1.wo.weight", "expert_2.wo.weight' is missing"},
        {THREE, MIXED " l.4.experts.0.w1.weight", "cannot place"},
        {"{\"num_local_experts\": 4}", MIXED, "num_local_experts=4"},
        {"{\"n_group\": 2}", MIXED, "n_group"}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_error error = {0};
        lathe_model_files *folder = folder_of("odd", cases[i][0], cases[i][1], LATHE_F16);
        lathe_moe_layout layout;
        assert_false(lathe_moe_layout_find(&layout, folder, &error));
        assert_contains(error.message, cases[i][2]);
        lathe_moe_layout_free(&layout);
        lathe_model_folder_close(folder);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_is_a_signed_difference_of_norms),
        cmocka_unit_test(cuts_nest_and_follow_a_permutation_within_groups),
        cmocka_unit_test(capacity_takes_first_choices_first_and_quotas_are_exact),
        cmocka_unit_test(any_routing_gives_each_expert_its_due),
        cmocka_unit_test(dispatch_equals_masking_in_values_and_gradients),
        cmocka_unit_test(the_balancing_loss_follows_its_formula),
        cmocka_unit_test(a_saved_vision_model_lacks_its_removed_experts),
        cmocka_unit_test(a_step_of_the_proof_descends_the_hinge_loss),
        cmocka_unit_test(surgery_slices_renumbers_and_zeroes),
        cmocka_unit_test(any_surgery_keeps_the_survivors_bits_and_order),
        cmocka_unit_test(what_cannot_be_placed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
