#include "support/kernel_paths.h"
#include "support/property.h"

#include "methods/protogate/model.h"
#include "methods/protogate/soft_sort.h"

enum { ROWS = 11, WIDTH = 53, HIDDEN = 5 };

static const lathe_protogate_settings settings = {0.1, 4, 0.4, 0.01, 0.02, 3};

typedef struct {
    lathe_arena arena;
    lathe_protogate_network network;
    lathe_protogate_stepper stepper;
    float z[ROWS * WIDTH], noise[WIDTH * ROWS + 16];
    int64_t labels[ROWS];
} problem;

static problem *new_problem(void) {
    problem *p = LATHE_NEW(problem);
    lathe_error error = {0};
    lathe_rng rng = lathe_rng_seeded(1, "problem");
    lathe_protogate_network *net = &p->network;
    int64_t rows[ROWS];
    for (int i = 0; i < ROWS; i++) {
        rows[i] = i;
        p->labels[i] = i % 3;
    }
    for (int i = 0; i < ROWS * WIDTH; i++) {
        p->z[i] = (float)lathe_rng_normal(&rng);
        p->noise[i] = (float)(settings.sigma * lathe_rng_normal(&rng));
    }
    assert_ok(lathe_protogate_network_make(net, WIDTH, HIDDEN, &p->arena, &error), &error);
    for (int row = 0; row <= 2 * WIDTH; row++) /* the last is b1 */
        for (int h = 0; h < HIDDEN; h++)
            net->w1[row * net->stride + h] = (float)(0.2 * lathe_rng_normal(&rng));
    for (int f = 0; f < WIDTH; f++)
        net->b2[f] = (float)(0.3 + 0.3 * lathe_rng_normal(&rng));
    assert_ok(lathe_protogate_stepper_make(&p->stepper, net, p->z, p->labels, rows, ROWS, 64,
                                           &p->arena, &error),
              &error);
    p->stepper.fixed_noise = p->noise;
    return p;
}

static void free_problem(problem *p) {
    lathe_arena_free(&p->arena);
    free(p);
}

static double plain_query_loss(double masked[ROWS][WIDTH], const int64_t *labels, int q) {
    double r[ROWS] = {0}, loss = (double)settings.k;
    for (int j = 0; j < ROWS; j++)
        for (int f = 0; f < WIDTH; f++)
            r[j] -= pow(masked[q][f] - masked[j][f], 2);
    for (int i = 1; i <= settings.k; i++) {
        double all = 0, same = 0;
        for (int j = 0; j < ROWS; j++) {
            double logit = (ROWS + 1 - 2 * i) * r[j];
            for (int l = 0; l < ROWS; l++)
                logit -= fabs(r[j] - r[l]);
            all += exp(logit / settings.tau);
            same += labels[j] == labels[q] ? exp(logit / settings.tau) : 0;
        }
        loss -= same / all;
    }
    return loss;
}

/* The paper's loss in doubles and plain loops, at weights `w` laid out like the network's. With a
 * head, its place is taken by the masked rows' dot product with `head`. */
static double plain_loss(const problem *p, const double *w, const float *head) {
    int64_t stride = p->network.stride;
    const double *w2 = w + WIDTH * stride, *b1 = w2 + WIDTH * stride, *b2 = b1 + stride;
    double masked[ROWS][WIDTH], loss = 0;
    for (int i = 0; i < ROWS; i++) {
        double hidden[HIDDEN];
        for (int h = 0; h < HIDDEN; h++) {
            hidden[h] = b1[h];
            for (int f = 0; f < WIDTH; f++)
                hidden[h] += w[f * stride + h] * p->z[i * WIDTH + f];
            hidden[h] = tanh(hidden[h]);
        }
        for (int f = 0; f < WIDTH; f++) {
            double u = b2[f];
            for (int h = 0; h < HIDDEN; h++)
                u += w2[f * stride + h] * hidden[h];
            u = tanh(u);
            masked[i][f] = fmin(fmax(u + p->noise[f * ROWS + i], 0), 1) * p->z[i * WIDTH + f];
            loss += settings.lambda_local * erfc(-u / settings.sigma / M_SQRT2) / 2 / ROWS;
            loss += head ? head[f * p->stepper.stride + i] * masked[i][f] : 0;
        }
    }
    for (int q = 0; !head && q < ROWS; q++)
        loss += plain_query_loss(masked, p->labels, q) / ROWS;
    for (int64_t i = 0; i < WIDTH * stride; i++)
        loss += settings.lambda_global * fabs(w[i]);
    return loss;
}

static void check_gradient(problem *p, const float *head) {
    const double step = 1e-6;
    lathe_rng rng = lathe_rng_seeded(0, "unused");
    lathe_protogate_forward(&p->stepper, &settings, &rng);
    lathe_protogate_prototype_loss(&p->stepper);
    double squares = lathe_protogate_backward(&p->stepper, head), expected = 0;
    double *w = lathe_alloc((size_t)p->network.size, sizeof(double));
    for (int64_t i = 0; i < p->network.size; i++)
        w[i] = p->network.w1[i];
    if (!head)
        assert_near(lathe_protogate_total(p->stepper.terms, &settings), plain_loss(p, w, NULL),
                    1e-5);
    for (int64_t i = 0; i < p->network.size; i++) {
        double slope = 0, at = w[i];
        for (int side = -1; at != 0 && side <= 1; side += 2) { /* zeros are padding */
            w[i] = at + side * step;
            slope += side * plain_loss(p, w, head) / (2 * step);
        }
        w[i] = at;
        assert_near(p->stepper.gradient.w1[i], slope, 1e-4 * fmax(fabs(slope), 0.2));
        expected += slope * slope;
    }
    assert_near(squares / expected, 1, 1e-4);
    free(w);
}

TEST(the_loss_and_its_gradient_match_finite_differences) {
    problem *p = new_problem();
    check_gradient(p, NULL);
    float head[WIDTH * 16] = {0};
    for (int i = 0; i < WIDTH * 16; i++)
        head[i] = i % 16 < ROWS ? sinf((float)i) / 10 : 0;
    check_gradient(p, head);
    free_problem(p);
}

TEST(an_update_clips_before_it_decays_and_passes_over_a_broken_gradient) {
    problem *p = new_problem();
    lathe_rng rng = lathe_rng_seeded(0, "unused");
    lathe_protogate_step(&p->stepper, &settings, &rng);
    float *before = lathe_duplicate(p->network.w1, (size_t)p->network.size, sizeof(float));
    lathe_protogate_update(&p->stepper, NAN);
    assert_memory_equal(before, p->network.w1, (size_t)p->network.size * sizeof(float));
    assert_true(isnan(p->stepper.terms.prediction));
    lathe_protogate_update(&p->stepper, 25);
    for (int64_t i = 0; i < p->network.size; i++)
        assert_near(p->network.w1[i],
                    before[i] - 0.1 * (p->stepper.gradient.w1[i] / 2 + 1e-4 * before[i]), 3e-7);
    free(before);
    free_problem(p);
}

TEST(products_match_plain_loops_at_every_tile_edge) {
    float a[15 * 7], b[7 * 112], c[15 * 112];
    for (size_t i = 0; i < LATHE_COUNT(a); i++)
        a[i] = (float)(i % 11) - 5;
    for (size_t i = 0; i < LATHE_COUNT(b); i++)
        b[i] = (float)(i % 13) - 6;
    for (int m = 1; m <= 15; m++)
        for (int n = 16; n <= 112; n += 16) {
            int down = m % 2 ? 7 : 1, across = m % 2 ? 1 : m;
            for (int add = 0; add < 2; add++)
                lathe_protogate_kernels_in_use()->product(
                    &(lathe_protogate_product){m, n, 7, a, down, across, b, c, add});
            for (int at = 0; at < m * n; at++) {
                float sum = 0;
                for (int j = 0; j < 7; j++)
                    sum += a[at / n * down + j * across] * b[j * n + at % n];
                assert_near(c[at], 2 * sum, 0);
            }
        }
}

TEST(the_soft_sort_is_a_distribution_that_hardens_into_the_sort) {
    const float r[] = {-9, 0, -4, -30, -1};
    const int64_t labels[] = {0, 0, 0, 0, 1}, order[] = {1, 4, 2};
    float work[5 * 5];
    const double taus[] = {1e4, 16, 1e-3};
    double loss = NAN;
    for (size_t t = 0; t < LATHE_COUNT(taus); t++) {
        loss = lathe_protogate_sort_loss(&(lathe_protogate_sort){5, 3, taus[t], labels, work}, r, 0,
                                         NULL);
        assert_true(loss >= 0 && loss <= 3);
        for (int i = 0; i < 3; i++)
            assert_near(lathe_kernels_of(LATHE_F32)->sum(5, work + 5 * i), 1, 1e-6);
    }
    assert_near(loss, 1, 1e-6);
    for (int i = 0; i < 3; i++)
        assert_near(work[5 * i + order[i]], 1, 1e-6);
}

static lathe_protogate_answers ask(lathe_context *context, const lathe_protogate_model *model,
                                   const lathe_protogate_samples *all, int first, int count) {
    lathe_protogate_samples asked;
    lathe_protogate_rows rows;
    lathe_protogate_answers answers;
    lathe_rows chosen = lathe_rows_range(first, count);
    lathe_error *error = &context->error;
    assert_ok(lathe_protogate_samples_take(&asked, all, chosen, error) &&
                  lathe_protogate_standardise(model, &asked, &rows, &context->arena, error) &&
                  lathe_protogate_answers_make(&answers, count, all->width, &context->arena, error),
              error);
    lathe_protogate_predict(context, model, &rows, &answers);
    lathe_protogate_samples_free(&asked);
    free(chosen.items);
    return answers;
}

TEST(an_answer_keeps_its_bits_alone_in_company_and_after_saving) {
    lathe_context context = {0};
    lathe_error *error = &context.error;
    lathe_protogate_samples all = {0};
    lathe_protogate_model model = {.k = 3}, loaded;
    lathe_rows train = lathe_rows_range(0, 70);
    assert_ok(lathe_protogate_generate(&all, "planted", error), error);
    all.values[5] = all.values[119 * 300 + 7] = NAN;
    assert_ok(lathe_protogate_samples_take(&model.train, &all, train, error) &&
                  lathe_protogate_model_make(&model, 21, error),
              error);
    lathe_rng rng = lathe_rng_seeded(3, "weights");
    lathe_protogate_network_start(&model.network, &rng);
    for (int64_t i = 0; i < model.network.size; i++) {
        assert_true(fabsf(model.network.w1[i]) <= 0.03);
        model.network.w1[i] *= 30;
    }
    lathe_protogate_model_refresh(&model);
    assert_ok(lathe_protogate_model_save(&model, "model", error) &&
                  lathe_protogate_model_load(&context, &loaded, "model"),
              error);
    lathe_protogate_answers together = ask(&context, &model, &all, 70, 50);
    for (int i = 0; i < 50 * 300; i++)
        assert_true(together.gates[i] >= 0 && together.gates[i] <= 1);
    for (int i = 0; i < 50; i += 7) {
        lathe_protogate_answers alone = ask(&context, &loaded, &all, 70 + i, 1);
        assert_memory_equal(alone.gates, together.gates + i * 300, 300 * sizeof(float));
        assert_memory_equal(alone.distances, together.distances + i * 3, 3 * sizeof(double));
        assert_memory_equal(alone.nearest, together.nearest + i * 3, 3 * sizeof(int64_t));
        assert_int_equal(alone.predicted[0], together.predicted[i]);
    }
    free(train.items);
    lathe_protogate_model_free(&model);
    lathe_protogate_model_free(&loaded);
    lathe_protogate_samples_free(&all);
    lathe_context_free(&context);
}

TEST(any_soft_sort_is_a_distribution_and_a_cold_one_is_exact) {
    enum { MOST = 70 };
    FOR_EACH_SEED (rng, 200) {
        int64_t n = some_integer(&rng, 1, MOST), k = some_integer(&rng, 1, 8);
        int64_t ranks = k < n ? k : n, labels[MOST], rank_of[MOST], misses = 0;
        float r[MOST], work[(8 + 2) * MOST];
        double gap = some_scale(&rng, 1e-2, 1e2);
        lathe_rng_permutation(&rng, rank_of, n);
        for (int64_t j = 0; j < n; j++) {
            r[j] = (float)(-gap * ((double)rank_of[j] + some_number(&rng, 0, 0.5)));
            labels[j] = some_integer(&rng, 0, 2);
            misses += rank_of[j] < k && labels[j] != 0;
        }
        lathe_protogate_sort sort = {n, k, some_scale(&rng, 1e-6, 1e9), labels, work};
        double loss = lathe_protogate_sort_loss(&sort, r, 0, NULL);
        assert_true(loss >= 0 && loss <= (double)ranks);
        for (int64_t i = 0; i < ranks; i++)
            assert_near(lathe_kernels_of(LATHE_F32)->sum(n, work + n * i), 1, 1e-5);
        sort.tau = gap / 100;
        assert_near(lathe_protogate_sort_loss(&sort, r, 0, NULL), (double)misses, 1e-5);
        for (int64_t j = 0; j < n; j++)
            if (rank_of[j] < k)
                assert_near(work[n * rank_of[j] + j], 1, 1e-5);
    }
}

/* A model of the first `known` rows of a table in three classes, with columns of every scale. */
static void make_model(lathe_protogate_model *model, lathe_protogate_samples *all, int known,
                       lathe_rng *rng) {
    lathe_error error = {0};
    *all = (lathe_protogate_samples){0};
    for (int i = 0; i < known + 6; i++)
        lathe_strings_take(&all->ids, lathe_format("s%d", i));
    for (int64_t f = some_integer(rng, 1, 40); f > 0; f--)
        lathe_strings_take(&all->features, lathe_format("x%d", (int)f));
    assert_ok(lathe_protogate_samples_allocate(all, &error), &error);
    for (int64_t i = 0; i < all->count; i++)
        all->labels[i] = lathe_protogate_class_of(all, &"a\0b\0c"[2 * some_integer(rng, 0, 2)]);
    for (int64_t f = 0; f < all->width; f++) {
        double scale = some_scale(rng, 1e-4, 1e4), centre = some_number(rng, -3, 3);
        for (int64_t i = 0; i < all->count; i++)
            all->values[i * all->width + f] = (float)(scale * (centre + lathe_rng_normal(rng)));
    }
    lathe_rows rows = lathe_rows_range(0, known);
    *model = (lathe_protogate_model){.k = some_integer(rng, 1, 5)};
    assert_ok(lathe_protogate_samples_take(&model->train, all, rows, &error) &&
                  lathe_protogate_model_make(model, some_integer(rng, 1, 20), &error),
              &error);
    free(rows.items);
}

TEST(any_model_answers_by_its_listed_vote_whatever_the_company) {
    FOR_EACH_SEED (rng, 12) {
        lathe_context context = {0};
        lathe_protogate_samples all;
        lathe_protogate_model model, loaded;
        int known = (int)some_integer(&rng, 5, 30), chosen = (int)some_integer(&rng, 0, 5);
        make_model(&model, &all, known, &rng);
        all.values[(known + chosen) * all.width] = NAN;
        lathe_protogate_network_start(&model.network, &rng);
        float sharpness = (float)some_scale(&rng, 1, 300);
        for (int64_t i = 0; i < model.network.size; i++)
            model.network.w1[i] *= sharpness;
        lathe_protogate_model_refresh(&model);
        assert_ok(lathe_protogate_model_save(&model, "any", &context.error) &&
                      lathe_protogate_model_load(&context, &loaded, "any"),
                  &context.error);
        lathe_protogate_answers six = ask(&context, &model, &all, known, 6);
        lathe_protogate_answers one = ask(&context, &loaded, &all, known + chosen, 1);
        for (int64_t i = 0; i < 6 * all.width; i++)
            assert_true(six.gates[i] >= 0 && six.gates[i] <= 1);
        assert_memory_equal(one.gates, six.gates + chosen * all.width,
                            (size_t)all.width * sizeof(float));
        assert_memory_equal(one.distances, six.distances + chosen * six.k,
                            (size_t)six.k * sizeof(double));
        assert_int_equal(one.predicted[0], six.predicted[chosen]);
        for (int i = 0; i < 6; i++) {
            int64_t votes[3] = {0}, *nearest = six.nearest + i * six.k;
            int64_t winner = all.labels[nearest[0]];
            for (int64_t n = 0; n < six.k; n++)
                votes[all.labels[nearest[n]]]++;
            for (int64_t n = 1; n < six.k; n++) /* a tie stays with the nearer */
                if (votes[all.labels[nearest[n]]] > votes[winner])
                    winner = all.labels[nearest[n]];
            assert_int_equal(six.predicted[i], winner);
        }
        lathe_protogate_model_free(&model);
        lathe_protogate_model_free(&loaded);
        lathe_protogate_samples_free(&all);
        lathe_context_free(&context);
    }
}

/* Between two rows, after scaling by the population deviation of the first `known`. */
static double z_distance(const lathe_protogate_samples *all, int known, int64_t a, int64_t b) {
    double total = 0;
    for (const double *x = all->values; x < all->values + all->width; x++) {
        double mean = 0, variance = 0;
        for (int i = 0; i < known; i++)
            mean += x[i * all->width] / known;
        for (int i = 0; i < known; i++)
            variance += pow(x[i * all->width] - mean, 2) / known;
        total += pow(x[a * all->width] - x[b * all->width], 2) / variance;
    }
    return sqrt(total);
}

TEST(open_gates_give_the_nearest_rows_by_z_scores) {
    FOR_EACH_SEED (rng, 30) {
        lathe_context context = {0};
        lathe_protogate_samples all;
        lathe_protogate_model model;
        int known = (int)some_integer(&rng, 5, 30);
        make_model(&model, &all, known, &rng);
        lathe_protogate_network_open(&model.network);
        lathe_protogate_model_refresh(&model);
        lathe_protogate_answers one = ask(&context, &model, &all, known, 1);
        for (int64_t n = 0; n < one.k; n++) {
            double distance = z_distance(&all, known, known, one.nearest[n]);
            int64_t nearer = 0;
            for (int i = 0; i < known; i++)
                nearer += z_distance(&all, known, known, i) < distance - 1e-4;
            assert_near(one.distances[n], distance, 1e-4);
            assert_true(nearer <= n);
        }
        lathe_protogate_model_free(&model);
        lathe_protogate_samples_free(&all);
        lathe_context_free(&context);
    }
}

TEST(a_synthetic_row_is_labelled_by_the_formula_that_x11_picks) {
    lathe_error error = {0};
    lathe_protogate_samples syn = {0};
    assert_ok(lathe_protogate_generate(&syn, "syn1", &error), &error);
    int negative = 0;
    for (int i = 0; i < 200; i++) {
        const double *x = syn.values + i * 100;
        double value = x[10] < 0 ? x[0] * x[1] - x[2]
                                 : x[2] * x[2] + x[3] * x[3] + x[4] * x[4] + x[5] * x[5] - 4;
        negative += x[10] < 0;
        assert_string_equal(syn.classes.items[syn.labels[i]], value < 0 ? "1" : "0");
        for (int f = 0; f < 100; f++)
            assert_int_equal(syn.informative[i * 100 + f],
                             f == 10 || (x[10] < 0 ? f < 3 : f >= 2 && f < 6));
    }
    assert_int_equal(negative, 50);
    lathe_protogate_samples_free(&syn);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loss_and_its_gradient_match_finite_differences),
        cmocka_unit_test(an_update_clips_before_it_decays_and_passes_over_a_broken_gradient),
        cmocka_unit_test(products_match_plain_loops_at_every_tile_edge),
        cmocka_unit_test(the_soft_sort_is_a_distribution_that_hardens_into_the_sort),
        cmocka_unit_test(an_answer_keeps_its_bits_alone_in_company_and_after_saving),
        cmocka_unit_test(any_soft_sort_is_a_distribution_and_a_cold_one_is_exact),
        cmocka_unit_test(any_model_answers_by_its_listed_vote_whatever_the_company),
        cmocka_unit_test(open_gates_give_the_nearest_rows_by_z_scores),
        cmocka_unit_test(a_synthetic_row_is_labelled_by_the_formula_that_x11_picks),
    };
    (void)count;
    return again_on_portable_kernels(cmocka_run_group_tests(tests, NULL, NULL), arguments);
}
