#include "support/check.h"
#include "support/property.h"

#include "methods/metaformer/views.h"
#include "tensor/op.h"

enum { WAY = 3, QUERIES = 12, WIDTH = 16 };

typedef struct {
    lathe_context context;
    lathe_vit vit;
    lathe_metaformer_adapter adapter;
    lathe_image_set support, query;
    lathe_metaformer_episode episode;
    lathe_metaformer_tokens tokens[2];
    lathe_metaformer_model model;
} world;

typedef struct {
    float of[QUERIES * WAY];
} answers;

static void new_vit(lathe_context *context, lathe_vit *vit, int64_t width) {
    lathe_rng rng = lathe_rng_seeded(0, "vit");
    assert_true(lathe_vit_new(
        context, vit, &(lathe_vit_design){width, 3, 2, 24, 7, 1, 3, .epsilon = 1e-6}, &rng));
}

/* Unless it is `fresh`, the adapter has random weights throughout, and a pool. */
static void open_world(world *w, bool fresh) {
    *w = (world){.context.no_grad = true};
    lathe_context *context = &w->context;
    lathe_rng rng = lathe_rng_seeded(0, "adapter");
    new_vit(context, &w->vit, WIDTH);
    lathe_metaformer_adapter_new(context, &w->adapter, &w->vit, (int64_t[]){0, 1}, 2, 4, 3, &rng);
    for (size_t i = 0; !fresh && i < w->adapter.parameters.count; i++) {
        lathe_tensor *x = w->adapter.parameters.items[i];
        lathe_tensor_add_scaled(
            context, x, 1, lathe_tensor_normal(context, LATHE_F32, x->rank, x->shape, &rng, 0.2));
    }
    for (int i = 0; !fresh && i < 2; i++)
        lathe_metaformer_pool_add(&w->adapter.layers[0],
                                  (float *)w->adapter.layers[0].label->data + (size_t)i * WIDTH, 3);
    const lathe_fit *fit = &w->vit.preprocess.fit;
    lathe_metaformer_glyphs(&w->support, (lathe_metaformer_glyph_range){0, WAY, 0, 2}, fit, NULL);
    lathe_metaformer_glyphs(&w->query, (lathe_metaformer_glyph_range){0, WAY, 2, QUERIES / WAY},
                            fit, NULL);
    w->episode = lathe_metaformer_episode_of(&w->support, &w->query);
    w->tokens[0] = (lathe_metaformer_tokens){&w->vit, &w->support, .stop = 1};
    w->tokens[1] = (lathe_metaformer_tokens){&w->vit, &w->query, .stop = 1};
    w->model = (lathe_metaformer_model){&w->vit, &w->adapter, 1, true, true, 0.1};
}

static void close_world(world *w) {
    assert_ok(lathe_ok(&w->context), &w->context.error);
    for (int i = 0; i < 2; i++)
        lathe_metaformer_tokens_free(&w->tokens[i]);
    lathe_metaformer_episode_free(&w->episode);
    lathe_image_set_free(&w->support);
    lathe_image_set_free(&w->query);
    lathe_metaformer_adapter_free(&w->adapter);
    lathe_vit_free(&w->vit);
    lathe_context_free(&w->context);
}

/* A chunk of 0 is inductive. */
static lathe_metaformer_labelling labelling_of(world *w, int64_t chunk) {
    return (lathe_metaformer_labelling){
        w->model,      &w->episode, &w->tokens[0], &w->tokens[1], {chunk > 0, .chunk = chunk},
        .traced = true};
}

static answers label(world *w, int64_t chunk) {
    lathe_metaformer_labelling labelling = labelling_of(w, chunk);
    answers got = {{0}};
    assert_ok(lathe_metaformer_label_all(&w->context, &labelling), &w->context.error);
    memcpy(got.of, labelling.answers, (size_t)w->episode.queries * WAY * sizeof(float));
    lathe_metaformer_labelling_free(&labelling);
    return got;
}

static double gap(const float *a, const float *b, int queries) {
    double most = 0;
    for (int i = 0; i < queries * WAY; i++) {
        assert_true(isfinite(a[i] + b[i]));
        most = fmax(most, fabsf(a[i] - b[i]));
    }
    return most;
}

TEST(an_inductive_answer_depends_on_no_other_query_and_on_no_truth) {
    world w;
    open_world(&w, false);
    answers all = label(&w, 0);
    w.episode.queries = 2;
    w.episode.query_rows[0] = 7;
    w.episode.truth[1] = 2;
    answers two = label(&w, 0);
    assert_near(gap(two.of, &all.of[7L * WAY], 1), 0, 1e-5);
    assert_near(gap(two.of + WAY, all.of + WAY, 1), 0, 1e-5);
    close_world(&w);
}

TEST(later_chunks_see_earlier_ones_and_never_the_reverse) {
    world w;
    open_world(&w, false);
    answers inductive = label(&w, 0), chunked = label(&w, 4);
    assert_near(gap(label(&w, QUERIES).of, inductive.of, QUERIES), 0, 0);
    assert_near(gap(chunked.of, inductive.of, 4), 0, 1e-5);
    assert_true(gap(chunked.of, inductive.of, 8) > 1e-3);
    w.episode.query_rows[9] = 0;
    assert_near(gap(label(&w, 4).of, chunked.of, 8), 0, 0);
    close_world(&w);
}

/* Any queries, with repeats, in any order, under any settings. */
TEST(no_answer_depends_on_a_query_that_its_mask_hides) {
    world w;
    open_world(&w, false);
    w.tokens[0].most_bytes = w.tokens[1].most_bytes = 1e6;
    int64_t *rows = w.episode.query_rows;
    FOR_EACH_SEED (rng, 25) {
        w.model.msa = some_integer(&rng, 0, 4);
        w.model.pta = some_integer(&rng, 0, 1);
        w.model.temperature = some_scale(&rng, 0.1, 2);
        w.episode.queries = QUERIES;
        for (int64_t i = 0; i < QUERIES; i++)
            rows[i] = i;
        answers alone = label(&w, 0);
        int count = (int)(w.episode.queries = some_integer(&rng, 1, QUERIES));
        for (int64_t i = 0; i < count; i++) {
            rows[i] = some_integer(&rng, 0, QUERIES - 1);
            w.episode.truth[i] = some_integer(&rng, -1, WAY - 1);
        }
        answers inductive = label(&w, 0);
        for (int64_t i = 0; i < count; i++)
            assert_near(gap(inductive.of + i * WAY, alone.of + rows[i] * WAY, 1), 0, 1e-5);
        assert_near(gap(label(&w, count + some_integer(&rng, 0, 3)).of, inductive.of, count), 0,
                    1e-5);
        int64_t chunk = some_integer(&rng, 1, count);
        int kept = (int)(chunk * some_integer(&rng, 1, count / chunk));
        answers chunked = label(&w, chunk);
        for (int i = kept; i < count; i++)
            rows[i] = (rows[i] + 1) % QUERIES;
        assert_near(gap(label(&w, chunk).of, chunked.of, kept), 0, 0);
    }
    close_world(&w);
}

TEST(a_fresh_adapter_equals_the_bare_backbone) {
    for (int fresh = 0; fresh < 2; fresh++) {
        world w;
        open_world(&w, fresh);
        answers adapted = label(&w, 5);
        w.model.adapter = &(lathe_metaformer_adapter){0};
        double change = gap(label(&w, 5).of, adapted.of, QUERIES);
        assert_true(fresh ? change == 0 : change > 1e-3);
        close_world(&w);
    }
}

TEST(tokens_have_the_same_bits_however_they_were_batched_and_kept) {
    world w;
    open_world(&w, false);
    answers uncached = label(&w, 0);
    w.tokens[1].most_bytes = 3.0 * 10 * WIDTH * sizeof(float);
    w.tokens[1].spill = ".";
    for (int64_t row = 0; row < 5; row++)
        lathe_metaformer_tokens_get(&w.context, &w.tokens[1], &row, 1);
    for (int again = 0; again < 2; again++)
        assert_near(gap(label(&w, 0).of, uncached.of, QUERIES), 0, 0);
    assert_true(w.tokens[1].in_memory == 3 && w.tokens[1].on_disk == QUERIES - 3);
    close_world(&w);
}

TEST(labelling_goes_on_from_any_step) {
    world w;
    open_world(&w, false);
    lathe_metaformer_labelling whole = labelling_of(&w, 5);
    whole.mode.shuffles = 3;
    lathe_metaformer_labelling resumed = whole;
    lathe_metaformer_labelling_plan(&w.context, &whole);
    lathe_metaformer_labelling_plan(&w.context, &resumed);
    assert_int_equal(whole.steps, 9);
    for (int64_t step = 0; step < whole.steps; step++) {
        if (step == 7)
            memcpy(resumed.answers, whole.answers, sizeof(answers));
        if (step >= 7)
            lathe_metaformer_label(&w.context, &resumed, step);
        lathe_metaformer_label(&w.context, &whole, step);
    }
    assert_near(gap(resumed.answers, whole.answers, QUERIES), 0, 0);
    lathe_metaformer_labelling_free(&whole);
    lathe_metaformer_labelling_free(&resumed);
    close_world(&w);
}

TEST(saving_and_loading_keeps_the_answers_and_asking_keeps_the_pool) {
    world w;
    open_world(&w, false);
    float pool[3 * WIDTH];
    memcpy(pool, w.adapter.layers[0].pool->data, sizeof pool);
    lathe_tensor_set(w.vit.norm.bias, 0, 2);
    answers before = label(&w, 4);
    assert_memory_equal(pool, w.adapter.layers[0].pool->data, sizeof pool);
    assert_true(lathe_metaformer_adapter_save(&w.adapter, &w.vit, NULL, "a.safetensors", NULL));
    lathe_metaformer_adapter_free(&w.adapter);
    lathe_tensor_set(w.vit.norm.bias, 0, 0);
    assert_true(lathe_metaformer_adapter_load(&w.context, &w.adapter, &w.vit, "a.safetensors", 0));
    assert_near(gap(label(&w, 4).of, before.of, QUERIES), 0, 0);
    lathe_metaformer_adapter_free(&w.adapter);
    lathe_vit narrow;
    new_vit(&w.context, &narrow, 8);
    assert_false(
        lathe_metaformer_adapter_load(&w.context, &w.adapter, &narrow, "a.safetensors", 0));
    assert_contains(w.context.error.message, "width 16, and this model's is 8");
    w.context.error = (lathe_error){0};
    lathe_vit_free(&narrow);
    close_world(&w);
}

TEST(a_pool_merges_what_is_near_or_does_not_fit) {
    world w;
    open_world(&w, true);
    lathe_metaformer_layer *layer = &w.adapter.layers[0];
    const float tasks[][WIDTH] = {{2}, {0, 2}, {4, 1}, {0, 1, 9}};
    for (size_t i = 0; i < LATHE_COUNT(tasks); i++)
        lathe_metaformer_pool_add(layer, tasks[i], 2);
    assert_int_equal(lathe_metaformer_largest_pool(&w.adapter), 2);
    assert_near(lathe_tensor_at(layer->pool, 0), 3, 0);
    assert_near(lathe_tensor_at(layer->pool, WIDTH + 2), 4.5, 0);
    close_world(&w);
}

static lathe_tensor *first_answer(world *w) {
    lathe_context *context = &w->context;
    lathe_metaformer_session session;
    lathe_metaformer_session_open(
        context, &session, &w->model,
        lathe_metaformer_tokens_get(context, &w->tokens[0], w->episode.support_rows, 2L * WAY),
        &w->episode.support, NULL);
    lathe_tensor *answer = lathe_metaformer_ask(
        context, &session,
        lathe_metaformer_tokens_get(context, &w->tokens[1], w->episode.query_rows, 1), false);
    lathe_metaformer_session_close(&session);
    return lathe_op_slice(context, answer, 1, 0, 1);
}

TEST(gradients_match_differences) {
    world w;
    open_world(&w, false);
    lathe_context *context = &w.context;
    context->no_grad = false;
    const lathe_metaformer_layer *layer = &w.adapter.layers[0];
    lathe_tensor *weights[] = {layer->label, layer->probe, layer->msa.k.weight,
                               layer->gather.v.bias, w.vit.layers[2].up.weight};
    for (size_t i = 0; i < LATHE_COUNT(weights); i++) {
        lathe_tensor *slope = lathe_grad_of(context, first_answer(&w), weights[i], false);
        double length = sqrt(lathe_tensor_item(context, lathe_op_dot(context, slope, slope))),
               ends[2];
        for (int side = 0; side < 2; side++) {
            lathe_tensor_add_scaled(context, weights[i], (side ? -0.04 : 0.02) / length, slope);
            ends[side] = lathe_tensor_item(context, first_answer(&w));
        }
        assert_near((ends[0] - ends[1]) / 0.04 / length, 1, 0.02);
    }
    close_world(&w);
}

TEST(the_heatmap_is_blank_where_masked_and_its_rows_sum_to_one) {
    world w;
    open_world(&w, false);
    for (int64_t chunk = 0; chunk <= 5; chunk += 5) {
        lathe_metaformer_labelling labelling = labelling_of(&w, chunk);
        lathe_metaformer_label_all(&w.context, &labelling);
        lathe_view *view = lathe_metaformer_heatmap(&labelling);
        const int64_t support = 2L * WAY, side = support + QUERIES;
        for (int64_t row = 0; row < side; row++) {
            double sum = 0;
            int64_t seen = 0;
            for (const double *cell = view->values + row * side;
                 cell < view->values + (row + 1) * side; cell++) {
                seen += !isnan(*cell);
                sum += isnan(*cell) ? 0 : *cell;
            }
            assert_near(sum, 1, 1e-5);
            assert_int_equal(seen,
                             row < support ? support : support + 1 + (row - support) / 5 * chunk);
        }
        lathe_view_free(view);
        lathe_metaformer_labelling_free(&labelling);
    }
    close_world(&w);
}

TEST(an_episode_of_uneven_classes_is_labelled_rightly_and_uses_no_image_twice) {
    enum { MOST_IMAGES = 60 };
    FOR_EACH_SEED (rng, 200) {
        int64_t labels[MOST_IMAGES], count = some_integer(&rng, 2, 8), sizes[8] = {0};
        lathe_image_set set = {.count = some_integer(&rng, 12, MOST_IMAGES),
                               .labels = labels,
                               .classes.count = (size_t)count};
        for (int64_t i = 0; i < set.count; i++)
            sizes[labels[i] = some_integer(&rng, 0, some_integer(&rng, 1, count - 1))]++;
        lathe_metaformer_classes classes = lathe_metaformer_classes_of(&set, NULL);
        int64_t shot = some_integer(&rng, 1, 4), each = some_integer(&rng, 1, 9);
        int64_t usable = lathe_metaformer_usable(&classes, shot);
        if (usable >= 2) {
            int64_t way = some_integer(&rng, 2, usable), queries = 0;
            lathe_metaformer_episode e = lathe_metaformer_draw(&classes, way, shot, each, &rng);
            bool used[MOST_IMAGES] = {0};
            for (int64_t k = 0; k < way; k++)
                queries += sizes[e.classes[k]] - shot < each ? sizes[e.classes[k]] - shot : each;
            assert_true(e.support.count == way * shot && e.queries == queries);
            for (int64_t i = -e.support.count; i < e.queries; i++) {
                int64_t row = i < 0 ? e.support_rows[-1 - i] : e.query_rows[i];
                assert_int_equal(labels[row],
                                 e.classes[i < 0 ? e.support.labels[-1 - i] : e.truth[i]]);
                assert_false(used[row]);
                used[row] = true;
            }
            lathe_metaformer_episode_free(&e);
        }
        lathe_metaformer_classes_free(&classes);
    }
}

TEST(episodes_skip_small_classes_and_shuffle_their_queries) {
    int64_t labels[] = {0, 0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2};
    lathe_image_set set = {.count = LATHE_COUNT(labels), .labels = labels, .classes.count = 4};
    lathe_metaformer_classes classes = lathe_metaformer_classes_of(&set, NULL);
    assert_int_equal(lathe_metaformer_usable(&classes, 2), 2);
    lathe_rng rng = lathe_rng_seeded(0, "episodes");
    unsigned places = 0;
    for (int turn = 0; turn < 40; turn++) {
        lathe_metaformer_episode episode = lathe_metaformer_draw(&classes, 2, 2, 3, &rng);
        assert_true(episode.support.count == 4 && episode.queries == 4);
        unsigned used = 0;
        for (int i = 0; i < 4; i++) {
            used |= 1u << episode.support_rows[i] | 1u << episode.query_rows[i];
            assert_int_equal(labels[episode.support_rows[i]],
                             episode.classes[episode.support.labels[i]]);
            assert_int_equal(labels[episode.query_rows[i]], episode.classes[episode.truth[i]]);
            places |= (unsigned)(labels[episode.query_rows[i]] == 1) << i;
        }
        assert_int_equal(__builtin_popcount(used), 8);
        lathe_metaformer_episode_free(&episode);
    }
    assert_int_equal(places, 15);
    lathe_metaformer_classes_free(&classes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inductive_answer_depends_on_no_other_query_and_on_no_truth),
        cmocka_unit_test(later_chunks_see_earlier_ones_and_never_the_reverse),
        cmocka_unit_test(no_answer_depends_on_a_query_that_its_mask_hides),
        cmocka_unit_test(a_fresh_adapter_equals_the_bare_backbone),
        cmocka_unit_test(tokens_have_the_same_bits_however_they_were_batched_and_kept),
        cmocka_unit_test(labelling_goes_on_from_any_step),
        cmocka_unit_test(saving_and_loading_keeps_the_answers_and_asking_keeps_the_pool),
        cmocka_unit_test(a_pool_merges_what_is_near_or_does_not_fit),
        cmocka_unit_test(gradients_match_differences),
        cmocka_unit_test(the_heatmap_is_blank_where_masked_and_its_rows_sum_to_one),
        cmocka_unit_test(an_episode_of_uneven_classes_is_labelled_rightly_and_uses_no_image_twice),
        cmocka_unit_test(episodes_skip_small_classes_and_shuffle_their_queries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
