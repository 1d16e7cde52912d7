/* A pruning pass over whole checkpoints, judged by the bytes that it writes. */
#include "support/check.h"
#include "support/property.h"

#include "methods/prune/pass.h"

static void save_in_dtype(const lathe_model_files *source, lathe_dtype dtype, const char *path) {
    lathe_model_writer *writer = lathe_model_writer_open(path, source);
    for (int writing = 0; writing < 2; writing++)
        for (size_t i = 0; i < source->tensors.count; i++) {
            const char *name = source->tensors.items[i].name;
            lathe_array form = source->tensors.items[i].array;
            form.dtype = dtype;
            if (writing)
                lathe_model_writer_floats(writer, name, form.data);
            else
                lathe_model_writer_declare(writer, name, form);
        }
    assert_true(lathe_model_writer_commit(writer, NULL));
}

static lathe_lm *some_model(lathe_context *context, lathe_rng *rng) {
    static const lathe_dtype dtypes[] = {LATHE_F32, LATHE_F16, LATHE_BF16};
    lathe_lm_design design = {some_integer(rng, LATHE_LM_LLAMA, LATHE_LM_GPT2),
                              11,
                              .width = 8 * some_integer(rng, 1, 2),
                              .hidden = 4 * some_integer(rng, 1, 6),
                              .context = 8,
                              .blocks = (int)some_integer(rng, 1, 2),
                              .heads = 2};
    lathe_lm *made = lathe_lm_new(context, &design, 0.4, rng);
    assert_ok(lathe_lm_save(context, made, "floats"), &context->error);
    lathe_lm_free(made);
    lathe_model_files *floats = lathe_model_folder_open("floats", NULL);
    save_in_dtype(floats, dtypes[some_integer(rng, 0, 2)], "dense");
    lathe_model_folder_close(floats);
    return lathe_lm_open("dense", NULL);
}

static lathe_prune_metric some_metric(lathe_rng *rng) {
    lathe_prune_metric metric = {.rule = {some_number(rng, 0, 0.95), some_integer(rng, 0, 1)}};
    if (!some_integer(rng, 0, 2)) {
        metric.rule.keep = (int)some_integer(rng, 1, 3);
        metric.rule.of = 4;
    }
    assert_true(lathe_formula_parse(&metric.formula, some_integer(rng, 0, 1) ? "W*X" : "W", NULL));
    return metric;
}

static int64_t due(const lathe_prune_rule *rule, const lathe_lm_weight *weight) {
    int64_t count = weight->out * weight->in;
    return !weight->role        ? 0
           : rule->of           ? count / rule->of * (rule->of - rule->keep)
           : rule->whole_matrix ? lathe_prune_share(count, rule->sparsity)
                                : weight->out * lathe_prune_share(weight->in, rule->sparsity);
}

/* How many elements differ, each of which must have become +0. */
static int64_t count_zeroed(const lathe_array *before, const lathe_array *after) {
    assert_int_equal(after->dtype, before->dtype);
    assert_int_equal(lathe_array_count(after), lathe_array_count(before));
    size_t size = lathe_dtype_size(before->dtype);
    const char *was = before->data, *now = after->data;
    int64_t changed = 0;
    for (int64_t i = 0; i < lathe_array_count(before); i++, was += size, now += size)
        if (memcmp(was, now, size) != 0) {
            assert_memory_equal(now, &(float){0}, size);
            changed++;
        }
    return changed;
}

TEST(survivors_of_any_mask_keep_their_bits) {
    lathe_context context = {0};
    FOR_EACH_SEED (rng, 24) {
        lathe_lm *lm = some_model(&context, &rng);
        int32_t tokens[2 * 8];
        for (size_t i = 0; i < LATHE_COUNT(tokens); i++)
            tokens[i] = (int32_t)some_integer(&rng, 0, 10);
        lathe_prune_setup setup = {
            .lm = lm, .calibration = {tokens, 2, 8}, .matrices = lm->design.blocks * lm->matrices};
        lathe_prune_metric metric = some_metric(&rng);
        lathe_prune_pass pass = {&setup, &setup.calibration, &metric,
                                 .writer = lathe_model_writer_open("pruned", lm->folder)};
        assert_ok(lathe_prune_pass_advance(&context, &pass, INT64_MAX) &&
                      lathe_model_writer_commit(pass.writer, &context.error),
                  &context.error);
        lathe_prune_pass_close(&pass);
        lathe_lm *pruned = lathe_lm_open("pruned", NULL);
        for (size_t i = 0; i < lm->weight_count; i++)
            assert_int_equal(count_zeroed(&lm->weights[i]->stored, &pruned->weights[i]->stored),
                             due(&metric.rule, lm->weights[i]));
        lathe_lm_free(pruned);
        lathe_lm_free(lm);
    }
    lathe_context_free(&context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survivors_of_any_mask_keep_their_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
