#include "support/check.h"
#include "support/property.h"

#include "draw/font.h"
#include "methods/pivot/selector.h"
#include "methods/pivot/tasks.h"
#include "methods/pivot/words.h"
#include "run/control.h"
#include "support/mock_server.h"

#include <sodium.h>

static lathe_pivot_space picture_space(int width, int height) {
    lathe_pivot_space space = {0};
    assert_true(lathe_pivot_space_frame(&space, width, height, 1024, 0.035, NULL));
    return space;
}

static lathe_pivot_rules rules_for(const lathe_pivot_space *space, uint64_t seed) {
    return (lathe_pivot_rules){space, 25,   10,   3,    3,
                               2,     0.05, true, true, .rng = lathe_rng_seeded(seed, "samples")};
}

static lathe_pivot_search *new_search(int instances) {
    lathe_pivot_search *search = lathe_alloc(1, lathe_pivot_search_bytes(instances));
    lathe_pivot_search_begin(search, instances);
    return search;
}

static void check_discs(const lathe_pivot_round *round, const lathe_pivot_space *space) {
    for (int i = 0; i < round->count; i++) {
        lathe_pivot_disc a = lathe_pivot_disc_of(space, lathe_pivot_action(round, space, i));
        assert_true(fmin(a.centre.x, space->shown_width - a.centre.x) >= a.radius - 1e-9);
        assert_true(fmin(a.centre.y, space->shown_height - a.centre.y) >= a.radius - 1e-9);
        for (int j = 0; round->kind != LATHE_PIVOT_VOTE && j < i; j++) {
            lathe_pivot_disc b = lathe_pivot_disc_of(space, lathe_pivot_action(round, space, j));
            assert_true(hypot(a.centre.x - b.centre.x, a.centre.y - b.centre.y) >
                        a.radius + b.radius);
        }
    }
}

/* Returns the calls. */
static int solve(const lathe_pivot_scene *scene, const lathe_pivot_rules *rules, int instances,
                 size_t at_once, double *action) {
    lathe_pivot_search *search = new_search(instances);
    lathe_rng rng = lathe_rng_split(&rules->rng, UINT64_MAX);
    lathe_pivot_round *open[LATHE_PIVOT_MOST_INSTANCES];
    int calls = 0, labels[LATHE_PIVOT_MOST_MARKERS];
    for (size_t count; (count = lathe_pivot_questions(search, rules, open, at_once));)
        for (size_t i = 0; i < count; i++, calls++) {
            check_discs(open[i], &scene->space);
            lathe_pivot_answer(open[i], rules, labels,
                               lathe_pivot_simulate(open[i], scene, 0.02, 0.15, &rng, labels));
        }
    assert_int_equal(lathe_pivot_questions_left(search, rules), 0);
    assert_true(lathe_pivot_conclusion(search, rules, action));
    free(search);
    return calls;
}

/* A picture of any shape, or a frame of either world. */
static lathe_pivot_scene some_scene(lathe_rng *rng) {
    lathe_pivot_scene scene = {0};
    int width = (int)some_scale(rng, 40, 3000), height = (int)some_scale(rng, 80, 3000);
    scene.truth[0] = some_number(rng, 0, width);
    scene.truth[1] = some_number(rng, 0, height);
    if (some_integer(rng, 0, 1)) {
        lathe_pivot_world world = lathe_pivot_world_make(some_integer(rng, 0, 1), rng);
        scene.space = lathe_pivot_world_space(&world, (int)some_integer(rng, 1, 3), scene.truth);
        width = LATHE_PIVOT_FRAME_WIDTH;
        height = LATHE_PIVOT_FRAME_HEIGHT;
    }
    assert_true(lathe_pivot_space_frame(&scene.space, width, height, 2048,
                                        some_scale(rng, 0.01, 0.25), NULL));
    return scene;
}

TEST(discs_keep_apart_and_answers_stay_in_the_box_in_any_order_of_asking) {
    FOR_EACH_SEED (rng, 100) {
        lathe_pivot_scene scene = some_scene(&rng);
        lathe_pivot_rules rules = rules_for(&scene.space, (uint64_t)some_integer(&rng, 0, 1 << 30));
        rules.samples = (int)some_integer(&rng, 1, 25);
        rules.refine_samples = (int)some_integer(&rng, 1, 10);
        rules.top_k = (int)some_integer(&rng, 1, 5);
        rules.iterations = (int)some_integer(&rng, 1, 4);
        rules.min_std = some_scale(&rng, 0.005, 1);
        rules.final_pick = some_integer(&rng, 0, 1);
        rules.vote = some_integer(&rng, 0, 1);
        int instances = (int)some_integer(&rng, 1, 4);
        double one[LATHE_PIVOT_MOST_SIZE] = {0}, all[LATHE_PIVOT_MOST_SIZE] = {0};
        assert_true(solve(&scene, &rules, instances, 1, one) <=
                    instances * (rules.iterations + rules.final_pick) + rules.vote);
        solve(&scene, &rules, instances, (size_t)some_integer(&rng, 2, 4), all);
        assert_memory_equal(one, all, sizeof one);
        assert_true(lathe_pivot_in_box(&scene.space, one));
    }
}

TEST(an_instruction_names_a_thing_by_whole_words_and_its_noun_first) {
    int mug = lathe_pivot_object_named("the yellow mug"), ball = lathe_pivot_object_named("Red.");
    assert_string_equal(lathe_pivot_object_name(mug), "the yellow mug");
    assert_string_equal(lathe_pivot_object_name(ball), "the red ball");
    assert_int_equal(lathe_pivot_object_named("a red MUG, beside the ball"), mug);
    assert_int_equal(lathe_pivot_object_named("a coloured monkey"), -1);
}

TEST(bad_replies_keep_the_fit_and_undo_takes_a_pick_back) {
    lathe_pivot_space space = picture_space(640, 480);
    lathe_pivot_rules rules = rules_for(&space, 1);
    rules.candidates = (double[]){100, 100, 300, 110, 500, 400};
    rules.candidate_count = 3;
    rules.iterations = 2;
    lathe_pivot_search *search = new_search(1);
    lathe_pivot_round *round;
    assert_true(lathe_pivot_questions(search, &rules, &round, 1));
    lathe_pivot_answer(round, &rules, (int[]){3}, 1);
    assert_ptr_equal(lathe_pivot_undo(search), round);
    assert_null(lathe_pivot_undo(search));
    lathe_pivot_answer(round, &rules, (int[]){2, 1}, 2);
    assert_near(round->std[0], 100, 1e-12);
    assert_near(round->std[1], 24, 1e-12);
    int calls = 0;
    for (; lathe_pivot_questions(search, &rules, &round, 1); calls++)
        lathe_pivot_answer(round, &rules, NULL, 0);
    assert_int_equal(calls, 6);
    double action[2];
    assert_true(lathe_pivot_conclusion(search, &rules, action));
    assert_near(action[0], 200, 1e-12);
    assert_near(action[1], 105, 1e-12);
    free(search);
}

TEST(only_the_last_object_with_points_is_read) {
    static const struct {
        const char *reply;
        int labels[4];
    } cases[] = {
        {"a {b} ```json\n{\"points\": [\"2\", 5, 5, 17, 0, 6, 3]}\n``` :}", {2, 5, 6}},
        {"{\"points\": [1]} no: { {\"why\": \"} {\", \"points\": [4]} {\"x\": 2}", {4}},
        {"{\"points\": [3], \"else\": {\"points\": [1]}}", {3}},
        {"{\"answer\": {\"points\": [1.5, -2, \"3a\", true, [4], 2.0]}}", {2}},
        {"{\"points\": [1]} {\"points\": [99]}", {0}},
        {"I choose 1, 2 and 3. {\"points\": [1, 2", {0}},
    };
    static lathe_pivot_round round = {.count = 6, .wanted = 3, .labels = {1, 2, 3, 4, 5, 6}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        int labels[4] = {0};
        lathe_pivot_parse(cases[i].reply, &round, labels);
        assert_memory_equal(labels, cases[i].labels, sizeof labels);
    }
    char *prompt = lathe_pivot_prompt("{k} of {labels}: {instruction}", &(lathe_pivot_space){0},
                                      &round, "%s {k}");
    assert_string_equal(prompt, "3 of 1 to 6: %s {k}");
    free(prompt);
}

TEST(a_goal_is_drawn_where_it_is_projected) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        lathe_rng rng = lathe_rng_seeded(seed, "world");
        lathe_pivot_world world = lathe_pivot_world_make(seed % 2, &rng);
        world.count = 1;
        world.goal = 0;
        lathe_pivot_world_act(&world, (double[]){seed % 2 ? 0.1 : 1, 0.1, 0.1}, 1);
        double goal[3];
        lathe_pivot_space space = lathe_pivot_world_space(&world, 1, goal);
        goal[2] += world.reach ? 0 : 0.3;
        lathe_point at;
        lathe_pivot_project(&space, goal, &at);
        lathe_bitmap frame = {0};
        assert_true(lathe_pivot_world_draw(&world, 128, 96, &frame, NULL));
        const uint8_t *pixel = frame.pixels + 3 * ((ptrdiff_t)(at.y / 4) * 128 + (int)(at.x / 4));
        assert_true(pixel[0] > 3 * pixel[1]);
        lathe_bitmap_free(&frame);
    }
}

TEST(the_robot_halts_before_a_pillar) {
    lathe_pivot_world world = {.count = 2, .goal = 1, .things = {{0.92, 0}, {5, 0}}};
    assert_false(lathe_pivot_world_act(&world, (double[]){2, 0}, 1));
    assert_near(world.robot[0], 0.6, 1e-9);
    world.goal = 0;
    assert_true(lathe_pivot_world_act(&world, (double[]){2, 0}, 1));
}

/* A model that knows only the request. The scene has no black, so ink is a marker's: it finds the
 * rims, reads each number by template, and picks those nearest to what is blue. */

enum { WIDTH = 240, HEIGHT = 180, RADIUS = 14, MOST_LABEL = 12 };

static const uint8_t *pixel_at(const lathe_bitmap *picture, double x, double y) {
    return picture->pixels +
           3 * ((ptrdiff_t)fmax(0, fmin(HEIGHT - 1, y)) * WIDTH + (int)fmax(0, fmin(WIDTH - 1, x)));
}

static double ink_at(const lathe_bitmap *picture, double x, double y) {
    return fmax(0, 1 - pixel_at(picture, x, y)[2] / 160.0);
}

static double rim_at(const lathe_bitmap *picture, int x, int y) {
    double sum = 0;
    for (int i = 0; i < 24 && sum > 0.3 * (i - 2); i++)
        sum += ink_at(picture, x + 0.5 + (RADIUS - 1) * cos(i * M_PI / 12),
                      y + 0.5 + (RADIUS - 1) * sin(i * M_PI / 12));
    return sum / 24;
}

static int read_number(const lathe_bitmap *picture, int x, int y) {
    int best = 0;
    double least = INFINITY;
    for (int label = 1; label <= MOST_LABEL; label++)
        for (int shift = 0; shift < 9; shift++) {
            lathe_canvas sample;
            lathe_canvas_open(&sample, 21, 21, NULL);
            char text[16];
            snprintf(text, sizeof text, "%d", label);
            lathe_draw_text(
                &sample, (lathe_point){10 + 0.5 * (shift % 3), 10 + 0.5 * floor(shift / 3.0)}, text,
                (lathe_lettering){RADIUS * (label > 9 ? 1.12 : 1.35), lathe_rgb(0), true,
                                  .anchor = 0.5});
            double misfit = 0;
            for (int row = 3; row < 18; row++)
                for (int column = 1; column < 20; column++)
                    misfit +=
                        pow(fmax(0, 1 - sample.pixels[(ptrdiff_t)3 * (row * 21 + column)] / 160.0) -
                                ink_at(picture, x + column - 10, y + row - 10),
                            2);
            best = misfit < least ? label : best;
            least = fmin(least, misfit);
            lathe_canvas_free(&sample);
        }
    return best;
}

static lathe_bitmap picture_in(const lathe_json *request) {
    const lathe_json *messages = lathe_json_get(lathe_json_get(request, "body"), "messages");
    const lathe_json *part =
        lathe_json_at(lathe_json_get(lathe_json_at(messages, 0), "content"), 1);
    const char *code =
        strchr(lathe_json_get_text(lathe_json_get(part, "image_url"), "url", ","), ',') + 1;
    size_t size = strlen(code);
    unsigned char *bytes = lathe_alloc(size + 1, 1);
    lathe_bitmap picture = {0};
    if (sodium_base642bin(bytes, size, code, size, NULL, &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) == 0)
        lathe_bitmap_parse(&picture, bytes, size, "request", LATHE_ALPHA_DROPPED, NULL);
    free(bytes);
    return picture;
}

static lathe_point middle_of_blue(const lathe_bitmap *picture) {
    double count = 0, across = 0, down = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            if (pixel_at(picture, x, y)[2] > pixel_at(picture, x, y)[0] + 60) {
                count++;
                across += x;
                down += y;
            }
    return (lathe_point){across / count, down / count};
}

static lathe_json *look(void *context, const lathe_json *request) {
    (void)context;
    lathe_bitmap picture = lathe_same(lathe_json_get_text(request, "method", ""), "POST")
                               ? picture_in(request)
                               : (lathe_bitmap){0};
    if (picture.width != WIDTH || picture.height != HEIGHT)
        return NULL;
    lathe_point blue = middle_of_blue(&picture);
    double distances[MOST_LABEL + 1] = {0};
    for (int y = RADIUS - 1; y <= HEIGHT - RADIUS; y++)
        for (int x = RADIUS - 1; x <= WIDTH - RADIUS; x++) {
            double rim = rim_at(&picture, x, y);
            bool peak = rim > 0.45;
            for (int i = 0; peak && i < 9; i++)
                peak = rim >= rim_at(&picture, x + i % 3 - 1, y + i / 3 - 1);
            if (peak)
                distances[read_number(&picture, x, y)] = 1 + hypot(x - blue.x, y - blue.y);
        }
    lathe_buffer text = {0};
    for (int n = 0; n < 3; n++) {
        int best = 0;
        for (int label = 1; label <= MOST_LABEL; label++)
            if (distances[label] > 0 && (!best || distances[label] < distances[best]))
                best = label;
        lathe_buffer_format(&text, "%s%d%s", n ? ", " : "{\"points\": [", best, n == 2 ? "]}" : "");
        distances[best] = 0;
    }
    lathe_json *rule = lathe_json_object();
    lathe_json_set_text(rule, "reply", text.data);
    lathe_buffer_free(&text);
    lathe_bitmap_free(&picture);
    return rule;
}

static lathe_json *results_of(const char *pairs, const char *url) {
    lathe_error error = {0};
    lathe_json *settings = lathe_json_object();
    lathe_strings list = lathe_split(pairs, ' ');
    for (size_t i = 0; i < list.count; i++)
        assert_ok(lathe_settings_add(settings, list.items[i], &error), &error);
    lathe_json_set_text(settings, "endpoint", url);
    lathe_config *config = lathe_config_make(&lathe_pivot_point_task, settings, &error);
    assert_ok(config, &error);
    lathe_run *run = lathe_start(config, &(lathe_launch){0}, &error);
    assert_ok(run, &error);
    lathe_run_wait(run, INFINITY);
    error = lathe_run_failure(run);
    assert_ok(!error.code, &error);
    lathe_json *report = lathe_run_report(run), *results = lathe_json_take(report, "results");
    lathe_json_free(report);
    lathe_run_release(run);
    lathe_config_free(config);
    lathe_strings_free(&list);
    lathe_json_free(settings);
    return results;
}

TEST(a_model_that_reads_the_drawn_labels_finds_the_object) {
    lathe_canvas photo;
    assert_true(lathe_canvas_open(&photo, 2 * WIDTH, 2 * HEIGHT, NULL));
    lathe_draw_rect(&photo, (lathe_rect){0, 0, 2 * WIDTH, 2 * HEIGHT}, lathe_rgb(0xc8c0b0));
    lathe_draw_rect(&photo, (lathe_rect){357, 51, 80, 80}, lathe_rgb(0x1030f0));
    assert_true(lathe_canvas_save_png(&photo, "photo.png", NULL));
    lathe_canvas_free(&photo);
    mock_server *server = mock_start("[]");
    mock_set_handler(server, look, NULL);
    const char *keys = "image=photo.png instruction=blue max_side=240 radius=14/180 samples=12 "
                       "parallel=2 concurrency=2";
    char *told = lathe_format("%s box=357,51,437,131", keys);
    lathe_json *results = results_of(told, mock_url(server));
    assert_true(lathe_json_get_bool(results, "hit", false));
    assert_int_equal(lathe_json_get_int(results, "bad_replies", -1), 0);

    /* Without the truth, the very same requests are sent. */
    size_t first = mock_count(server);
    lathe_json_free(results_of(keys, mock_url(server)));
    assert_int_equal(mock_count(server), 2 * first);
    for (size_t i = 0; i < first; i++) {
        const lathe_json *body = lathe_json_get(mock_request(server, i), "body");
        bool again = !body;
        for (size_t j = first; j < 2 * first; j++)
            again =
                again || lathe_json_equal(body, lathe_json_get(mock_request(server, j), "body"));
        assert_true(again);
    }
    lathe_json_free(results);
    free(told);
    mock_stop(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(discs_keep_apart_and_answers_stay_in_the_box_in_any_order_of_asking),
        cmocka_unit_test(an_instruction_names_a_thing_by_whole_words_and_its_noun_first),
        cmocka_unit_test(bad_replies_keep_the_fit_and_undo_takes_a_pick_back),
        cmocka_unit_test(only_the_last_object_with_points_is_read),
        cmocka_unit_test(a_goal_is_drawn_where_it_is_projected),
        cmocka_unit_test(the_robot_halts_before_a_pillar),
        cmocka_unit_test(a_model_that_reads_the_drawn_labels_finds_the_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
