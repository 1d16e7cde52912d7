#include "support/check.h"
#include "support/property.h"

#include "nn/choices.h"
#include "nn/grammar.h"
#include "nn/lm_source.h"
#include "tensor/op.h"

static lathe_context context_, *const context = &context_;
static lathe_rng rng;
static const int32_t tokens[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
static const lathe_lm_batch batch = {tokens, .windows = 2, .length = 8};

#define EACH_FAMILY(family)                                                                        \
    for (lathe_lm_family family = LATHE_LM_LLAMA; (family) <= LATHE_LM_GPT2; (family)++)

static lathe_lm *new_model(lathe_lm_family family) {
    lathe_lm_design design = {family,
                              11,
                              .width = 16,
                              .hidden = 24,
                              .context = 16,
                              .blocks = 2,
                              .heads = 4,
                              .kv_heads = 2,
                              .tied = family == LATHE_LM_LLAMA};
    return lathe_lm_new(context, &design, 0.4, &rng);
}

static lathe_lm *opened(const char *folder) {
    lathe_lm *lm = lathe_lm_open(folder, &context->error);
    assert_ok(lm, &context->error);
    return lm;
}

static lathe_lm *saved_model(lathe_lm_family family) {
    lathe_lm *made = new_model(family);
    lathe_lm_save(context, made, "model");
    lathe_lm *lm = opened("model");
    assert_near(lathe_lm_mean_loss(context, lm, &batch), lathe_lm_mean_loss(context, made, &batch),
                1e-6);
    lathe_lm_free(made);
    return lm;
}

static void assert_close(lathe_tensor *got, lathe_tensor *want, double tolerance) {
    assert_ok(lathe_check_alike(context, "test", got, want), &context->error);
    for (int64_t i = 0; i < want->count; i++)
        assert_near(lathe_tensor_at(got, i), lathe_tensor_at(want, i), tolerance);
}

static lathe_tensor **accumulated(const lathe_lm *lm, const lathe_lm_batch *of) {
    lathe_tensor **sums = lathe_scratch(context, (int64_t)lm->parameters.count, sizeof *sums);
    for (size_t i = 0; i < lm->parameters.count; i++)
        sums[i] = lathe_tensor_full(context, LATHE_F32, lm->parameters.items[i]->rank,
                                    lm->parameters.items[i]->shape, 0);
    lathe_lm_accumulate(context, lm, of, 1, sums);
    return sums;
}

TEST(gradients_by_block_equal_those_of_the_whole_graph) {
    EACH_FAMILY(family) {
        lathe_lm *lm = new_model(family);
        lathe_tensor **sums = accumulated(lm, &batch);
        lathe_tensor **whole = lathe_parameters_grad(context, &lm->parameters,
                                                     lathe_lm_loss(context, lm, &batch), false);
        for (size_t i = 0; i < lm->parameters.count; i++)
            assert_close(sums[i], whole[i], 1e-4);
        lathe_lm_free(lm);
    }
}

TEST(recomputing_under_a_memory_limit_changes_no_bit) {
    lathe_lm_design design = {LATHE_LM_LLAMA, 11,          .width = 8, .hidden = 64,
                              .context = 8,   .blocks = 8, .heads = 1};
    lathe_lm *lm = lathe_lm_new(context, &design, 0.2, &rng);
    int32_t many[1024];
    for (size_t i = 0; i < LATHE_COUNT(many); i++)
        many[i] = (int32_t)lathe_rng_below(&rng, 11);
    lathe_lm_batch large = {many, .windows = 128, .length = 8};
    lathe_tensor **kept = accumulated(lm, &large), **again = accumulated(lm, &large);
    for (size_t i = 0; i < lm->parameters.count; i++)
        memset(again[i]->data, 0, (size_t)again[i]->count * sizeof(float));
    lathe_context small = {.arena.limit = 9 << 20}; /* the eight graphs would not fit */
    assert_ok(isfinite(lathe_lm_accumulate(&small, lm, &large, 1, again)), &small.error);
    for (size_t i = 0; i < lm->parameters.count; i++)
        assert_close(again[i], kept[i], 0);
    lathe_context_free(&small);
    lathe_lm_free(lm);
}

static int slopes_checked;

/* Moving a matrix along its gradient changes the loss by the gradient's squared norm. */
static void check_slope(lathe_context *inner, int block, int matrix, lathe_tensor *gradient,
                        void *user) {
    lathe_lm *other = user;
    lathe_lm_weight *weight = other->layers[block].matrices[matrix];
    double norm = sqrt(lathe_tensor_item(inner, lathe_op_dot(inner, gradient, gradient))),
           losses[2];
    for (int side = 0; side < 2; side++) {
        lathe_tensor *moved = lathe_lm_read(inner, other, weight);
        lathe_tensor_add_scaled(inner, moved, (side ? 0.005 : -0.005) / norm, gradient);
        lathe_lm_replace(inner, weight, moved);
        losses[side] = lathe_lm_mean_loss(inner, other, &batch);
        lathe_lm_restore(weight);
    }
    assert_near((losses[1] - losses[0]) / 0.01 / norm, 1, 0.01);
    slopes_checked++;
}

TEST(matrix_gradients_are_the_slopes_of_the_mean_loss) {
    EACH_FAMILY(family) {
        lathe_lm *lm = saved_model(family), *other = opened("model");
        double loss =
            lathe_lm_matrix_gradients(context, lm, &batch, &(lathe_lm_tap){check_slope, other});
        assert_near(loss, lathe_lm_mean_loss(context, lm, &batch), 1e-6);
        lathe_lm_free(other);
        lathe_lm_free(lm);
    }
    assert_int_equal(slopes_checked, 2 * 7 + 2 * 4);
}

TEST(padding_and_prompts_add_nothing_to_the_loss) {
    lathe_lm *lm = new_model(LATHE_LM_LLAMA);
    lathe_lm_batch part = {tokens, 1, 8, .supervised = (bool[8]){[3] = true, true}};
    lathe_lm_batch five = {tokens, .windows = 1, .length = 5},
                   three = {tokens, .windows = 1, .length = 3};
    assert_near(2 * lathe_lm_mean_loss(context, lm, &part),
                4 * lathe_lm_mean_loss(context, lm, &five) -
                    2 * lathe_lm_mean_loss(context, lm, &three),
                1e-4);
    part.supervised = (bool[8]){true};
    assert_near(lathe_tensor_at(accumulated(lm, &part)[0], 0), 0, 0);
    assert_ok(lathe_ok(context), &context->error);
    lathe_lm_free(lm);
}

TEST(lora_starts_as_the_base_and_merges_into_the_saved_folder) {
    EACH_FAMILY(family) {
        lathe_lm *lm = saved_model(family);
        double before = lathe_lm_mean_loss(context, lm, &batch);
        lathe_lm_train_lora(context, lm, 2, 4, &rng);
        assert_near(lathe_lm_mean_loss(context, lm, &batch), before, 0);
        lathe_tensor **sums = accumulated(lm, &batch);
        for (size_t i = 0; i < lm->parameters.count; i++)
            lathe_tensor_add_scaled(context, lm->parameters.items[i], -1e-3, sums[i]);
        double after = lathe_lm_mean_loss(context, lm, &batch);
        assert_true(after < before - 0.01);
        lathe_lm_save(context, lm, "merged");
        assert_ok(lathe_lm_save_adapter(context, lm, "adapter", "model"), &context->error);
        assert_false(lathe_path_exists("adapter/" LATHE_MODEL_WEIGHTS));
        lathe_lm *merged = opened("merged");
        assert_near(lathe_lm_mean_loss(context, merged, &batch), after, 1e-5);
        lathe_lm_free(merged);
        lathe_lm_free(lm);
    }
}

/* W + (alpha / rank) B A, from the checkpoint's W. */
static void assert_merged(const lathe_lm_weight *weight, lathe_tensor *base, double alpha,
                          lathe_tensor *merged) {
    int64_t rank = weight->lora_a ? weight->lora_a->shape[0] : 0;
    for (int64_t i = 0; i < base->count; i++) {
        double want = lathe_tensor_at(base, i);
        for (int64_t r = 0; r < rank; r++)
            want += alpha / (double)rank *
                    lathe_tensor_at(weight->lora_b, i / weight->in * rank + r) *
                    lathe_tensor_at(weight->lora_a, r * weight->in + i % weight->in);
        assert_near(lathe_tensor_at(merged, i), want, rank ? 1e-5 : 0);
    }
}

TEST(any_lora_adds_its_product_to_the_block_matrices_alone) {
    FOR_EACH_SEED (some, 12) {
        rng = some;
        lathe_lm *lm = saved_model(some_integer(&some, LATHE_LM_LLAMA, LATHE_LM_GPT2));
        lathe_lm *base = opened("model");
        int64_t rank = some_integer(&some, 1, 20), size = 0;
        double alpha = some_scale(&some, 0.5, 32);
        lathe_lm_train_lora(context, lm, rank, alpha, &some);
        assert_near(lathe_lm_mean_loss(context, lm, &batch),
                    lathe_lm_mean_loss(context, base, &batch), 0);
        for (size_t i = 0; i < lm->parameters.count; i++) {
            lathe_tensor *x = lm->parameters.items[i];
            lathe_tensor_add_scaled(
                context, x, 1, lathe_tensor_normal(context, LATHE_F32, 2, x->shape, &some, 0.03));
        }
        lathe_lm_save(context, lm, "merged");
        lathe_lm *merged = opened("merged");
        for (size_t i = 0; i < lm->weight_count; i++) {
            const lathe_lm_weight *weight = lm->weights[i];
            assert_true(!weight->role == !weight->lora_a);
            size += weight->role ? rank * (weight->in + weight->out) : 0;
            assert_merged(weight, lathe_lm_read(context, base, base->weights[i]), alpha,
                          lathe_lm_read(context, merged, merged->weights[i]));
        }
        assert_int_equal(lathe_parameters_size(&lm->parameters), size);
        assert_near(lathe_lm_mean_loss(context, merged, &batch),
                    lathe_lm_mean_loss(context, lm, &batch), 1e-4);
        lathe_lm_free(merged);
        lathe_lm_free(base);
        lathe_lm_free(lm);
    }
}

TEST(cached_generation_picks_what_whole_passes_pick) {
    EACH_FAMILY(family) {
        lathe_lm *lm = saved_model(family);
        int32_t text[64] = {3, 1, 4}, out[64];
        lathe_lm_generation how = {.max_new_tokens = 60};
        assert_int_equal(lathe_lm_generate(context, lm, text, 3, &how, text + 3), 13);
        lathe_tensor *hidden =
            lathe_lm_embed(context, lm, &(lathe_lm_batch){text, .windows = 1, .length = 16});
        for (int block = 0; block < 2; block++)
            hidden = lathe_lm_block(context, lm, block, hidden, NULL);
        lathe_tensor *best =
            lathe_op_argmax(context, lathe_lm_logits(context, lm, hidden), 2, false);
        for (int t = 3; t < 16; t++)
            assert_near(text[t], lathe_tensor_at(best, t - 1), 0);

        how = (lathe_lm_generation){5, .ends = &text[3], .end_count = 1};
        assert_int_equal(lathe_lm_generate(context, lm, text, 3, &how, out), 0);
        how.min_new_tokens = 5;
        assert_int_equal(lathe_lm_generate(context, lm, text, 3, &how, out), 5);
        assert_int_equal(lathe_lm_generate(context, lm, text, 40, &how, out), 5);
        lathe_lm_free(lm);
    }
}

TEST(what_is_not_implemented_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"{\"model_type\": \"qwen2\"}", "model_type 'qwen2'"},
        {"{\"rope_scaling\": {\"type\": \"yarn\", \"factor\": 4}}", "'yarn'"},
        {"{\"rope_parameters\": {\"rope_type\": \"linear\"}}", "'linear'"},
        {"{\"partial_rotary_factor\": 0.5}", "partial_rotary_factor"},
        {"{\"hidden_act\": \"relu\"}", "hidden_act 'relu'"},
        {"{\"quantization_config\": {}}", "quantization_config"},
        {"{\"architectures\": [\"LlamaForSequenceClassification\"]}", "SequenceClassification"},
        {"{\"model_type\": \"gpt2\", \"scale_attn_weights\": false}", "scale_attn_weights"},
        {"{\"hidden_size\": \"wide\"}", "hidden_size"},
        {"{\"num_key_value_heads\": 3}", "num_key_value_heads"},
        {"{\"intermediate_size\": 25}", "gate_proj.weight' has the shape [24, 16]"},
        {"{\"num_hidden_layers\": 3}", "layers.2.input_layernorm.weight' is missing"},
        {"{\"tie_word_embeddings\": false}", "'lm_head.weight' is missing"},
    };
    lathe_lm_free(saved_model(LATHE_LM_LLAMA));
    lathe_json *good = lathe_model_config("model", NULL);
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_error error = {0};
        lathe_json *config = lathe_json_copy(good);
        lathe_json *change = lathe_json_parse(cases[i][0], strlen(cases[i][0]), &error);
        lathe_json_merge(config, change);
        lathe_json_save(config, "model/config.json", LATHE_WRITE_QUICK, &error);
        assert_null(lathe_lm_open("model", &error));
        assert_int_equal(error.code, LATHE_BAD_INPUT);
        assert_contains(error.message, cases[i][1]);
        lathe_json_free(change);
        lathe_json_free(config);
    }
    lathe_json_free(good);
}

TEST(bad_batches_are_refused) {
    lathe_lm *lm = new_model(LATHE_LM_GPT2);
    lathe_context own[2] = {0};
    lathe_lm_mean_loss(&own[0], lm,
                       &(lathe_lm_batch){(int32_t[17]){0}, .windows = 1, .length = 17});
    assert_contains(own[0].error.message, "seq_len");
    lathe_lm_accumulate(&own[1], lm,
                        &(lathe_lm_batch){(int32_t[]){1, 11}, .windows = 1, .length = 2}, 1,
                        lm->parameters.items);
    assert_contains(own[1].error.message, "token 11 is outside");
    for (int i = 0; i < 2; i++)
        lathe_context_free(&own[i]);
    lathe_lm_free(lm);
}

static lathe_lm *built_in(lathe_lm_source *source) {
    assert_ok(lathe_lm_source_open(context, source, &(lathe_lm_request){0}), &context->error);
    return opened(source->folder);
}

TEST(the_built_in_model_knows_the_grammar_and_reloads_to_the_bit) {
    lathe_lm_source source;
    lathe_lm *lm = built_in(&source);
    char *text = lathe_grammar_text(&rng, 3000);
    lathe_tokens ids = {0};
    lathe_tokenizer_encode(source.tokenizer, text, strlen(text), &ids, NULL);
    lathe_lm_batch window = {ids.ids, .windows = 1, .length = 256};
    assert_true(exp(lathe_lm_mean_loss(context, lm, &window)) < 6);

    lathe_lm_weight *weight = lathe_lm_find(lm, "model.layers.1.mlp.up_proj");
    lathe_lm_replace(context, weight,
                     lathe_op_scale(context, lathe_lm_read(context, lm, weight), 0.3));
    lathe_lm_save(context, lm, "changed");
    lathe_lm *again = opened("changed");
    assert_near(lathe_lm_mean_loss(context, again, &window),
                lathe_lm_mean_loss(context, lm, &window), 0);
    lathe_lm_free(again);
    lathe_tokens_free(&ids);
    free(text);
    lathe_lm_free(lm);
    lathe_lm_source_close(&source);
}

/* Single quotes stand for double ones. */
static lathe_questions *questions_of(const lathe_lm_source *source, const lathe_lm *lm,
                                     const char *text, lathe_error *error) {
    char *json = lathe_copy(text);
    for (char *c = json; (c = strchr(c, '\''));)
        *c = '"';
    write_text("choices.jsonl", json);
    free(json);
    return lathe_questions_read("choices.jsonl", source->tokenizer, &lm->design, error);
}

TEST(every_layout_of_choices_is_read_and_scored) {
    static const char file[] =
        "\xef\xbb\xbf{'prompt': 'It is', 'choices': ['zq xj', 'the'], 'answer': 1}\r\n\r\n"
        "{'query': 'It is ', 'choices': ['zq xj', 'the'], 'gold': 1}\n"
        "{'ctx': 'It is', 'activity_label': 'A', 'endings': ['zq xj', 'the'], 'label': '1'}\n"
        "{'question': 'q', 'choices': {'text': ['zq xj', 'the'], 'label': ['1', '2']}, "
        "'answerKey': '2'}\n"
        "{'question': {'stem': 'q', 'choices': [{'label': 'A', 'text': 'zq xj'},"
        " {'label': 'B', 'text': 'the'}]}, 'answerKey': 'B'}\n"
        "{'question': 'q', 'options': ['zq xj', 'the'], 'answer': 'the'}\n"
        "{'goal': 'q', 'sol1': 'zq xj', 'sol2': 'the', 'label': 1}\n"
        "{'prompt': '', 'choices': ['zq xj', 'The'], 'answer': 'b'}\n"
        "{'sentence': 'It _ here.', 'option1': 'a', 'option2': 'b', 'answer': '2'}\n"
        "{'passage': 'p', 'question': 'q', 'answer': true}";
    lathe_lm_source source;
    lathe_lm *lm = built_in(&source);
    lathe_questions *all = questions_of(&source, lm, file, &context->error);
    assert_ok(all, &context->error);
    assert_int_equal(all->count, 10);
    for (size_t i = 0; i < all->count; i++)
        assert_int_equal(all->items[i].answer, 1);
    assert_int_equal(all->items[0].choices[1].tokens.count, all->items[1].choices[1].tokens.count);
    lathe_questions plain = {all->items, 8};
    assert_near(lathe_questions_score(context, lm, &plain).accuracy, 1, 0);
    all->items[0].answer = all->items[1].answer = 0;
    assert_near(lathe_questions_score(context, lm, &plain).accuracy, 0.75, 0);
    lathe_questions_free(all);

    static const char *const bad[][2] = {
        {"\n[{'prompt': 'p', 'choices': ['a', 'b'], 'answer': 2}]", "line 2: the answer '2'"},
        {"{'prompt': 'p', 'choices': ['a', 'b'], 'label': ''}", "the answer ''"},
        {"{'prompt': 'p', 'choices': ['a', null], 'answer': 0}", "a choice is empty"},
        {"{'prompt': 'p', 'choices': ['a'], 'answer': 0}", "two or more"},
        {"{'prompt': 'p', 'choices': ['a', 'b']}", "\"answer\""},
        {"{'text': 'p'}", "\"prompt\""},
        {"{'prompt': 'p', ", "line 1"},
        {"[]", "no questions"},
    };
    for (size_t i = 0; i < LATHE_COUNT(bad); i++) {
        lathe_error error = {0};
        assert_null(questions_of(&source, lm, bad[i][0], &error));
        assert_contains(error.message, bad[i][1]);
    }
    lathe_lm_free(lm);
    lathe_lm_source_close(&source);
}

int main(void) {
    rng = lathe_rng_seeded(0, "lm");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_by_block_equal_those_of_the_whole_graph),
        cmocka_unit_test(recomputing_under_a_memory_limit_changes_no_bit),
        cmocka_unit_test(matrix_gradients_are_the_slopes_of_the_mean_loss),
        cmocka_unit_test(padding_and_prompts_add_nothing_to_the_loss),
        cmocka_unit_test(lora_starts_as_the_base_and_merges_into_the_saved_folder),
        cmocka_unit_test(any_lora_adds_its_product_to_the_block_matrices_alone),
        cmocka_unit_test(cached_generation_picks_what_whole_passes_pick),
        cmocka_unit_test(what_is_not_implemented_is_refused_by_name),
        cmocka_unit_test(bad_batches_are_refused),
        cmocka_unit_test(the_built_in_model_knows_the_grammar_and_reloads_to_the_bit),
        cmocka_unit_test(every_layout_of_choices_is_read_and_scored),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lathe_context_free(context);
    return failures;
}
