/* pivot.point and pivot.act: one search on one picture. */
#include "methods/pivot/tasks.h"
#include "methods/pivot/views.h"
#include "methods/pivot/words.h"

#include <math.h>

#define INSTRUCTION_PARAM(help)                                                                    \
    {                                                                                              \
        "instruction", LATHE_TEXT, NULL, help,                                                     \
            .automatic = "the demo's",                                                             \
            .flags = LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LENGTH /* an edit starts again */        \
    }

static const lathe_param point_params[] = {
    {"image", LATHE_INPUT, NULL, "a PNG, JPEG or BMP", .flags = LATHE_ESSENTIAL,
     .automatic = "a generated table"},
    INSTRUCTION_PARAM("what to point at"),
    {"candidates", LATHE_INPUT, .help = "a CSV of x,y: the markers of the first round"},
    {"box", LATHE_NUMBERS, NULL, "where the target is, to score the answer: x0,y0,x1,y1",
     .unit = "px", .flags = LATHE_FRESH},
    LATHE_PIVOT_SAMPLES_PARAM("25"),
    {0},
};

static const lathe_param act_params[] = {
    {"image", LATHE_INPUT, NULL, "what the camera sees", .flags = LATHE_ESSENTIAL,
     .automatic = "a frame of the reach world"},
    INSTRUCTION_PARAM("what the robot is to do"),
    {"camera", LATHE_INPUT, NULL, "JSON with fx, fy, cx, cy and world_to_camera",
     .flags = LATHE_ESSENTIAL},
    {"origin", LATHE_NUMBERS, "0,0,0", "where a move starts, in the world", .unit = "m",
     .flags = LATHE_FRESH},
    {"low", LATHE_NUMBERS, NULL, "the least move: dx,dy or dx,dy,dz", .unit = "m",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"high", LATHE_NUMBERS, NULL, "the greatest move", .unit = "m",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    LATHE_PIVOT_WAYPOINTS_PARAM,
    {"candidates", LATHE_INPUT,
     .help = "a CSV of x,y[,z] (x1,y1,... with waypoints): the moves of the first round"},
    {"goal", LATHE_NUMBERS, NULL, "where the target is in the world, to score the move",
     .unit = "m", .flags = LATHE_FRESH},
    LATHE_PIVOT_SAMPLES_PARAM("10"),
    {0},
};

static bool acts(const lathe_config *config) {
    return config->task == &lathe_pivot_act_task;
}

static bool read_box(const lathe_config *config, lathe_pivot_scene *scene, lathe_error *error) {
    const lathe_json *list = lathe_config_list(config, "box");
    double box[4];
    for (size_t i = 0; i < 4; i++)
        box[i] = list->count == 4 ? lathe_json_to_number(list->items[i], NAN) : NAN;
    lathe_pivot_scene_set_box(scene, box);
    return lathe_pivot_box_check(box, scene->space.width, scene->space.height, error) ||
           lathe_error_at(error, "box");
}

/* The thing of a built-in scene that an instruction means, or -1. */
static int thing_named(const lathe_config *config, const char *instruction) {
    if (!acts(config))
        return lathe_pivot_object_named(instruction);
    for (int thing = 0; thing < 3; thing++)
        if (lathe_pivot_mention(instruction, lathe_pivot_thing_colour(thing)))
            return thing;
    return -1;
}

static bool stage_point(lathe_pivot_session *session, lathe_error *error) {
    const lathe_config *config = session->config;
    const char *image = lathe_config_text(config, "image");
    const char *instruction = lathe_config_text(config, "instruction");
    bool ok = image ? lathe_pivot_scene_read(&session->scene, image, config, error)
                    : lathe_pivot_scene_of_table(
                          &session->scene, lathe_random_at(session->run, "scene", 0),
                          instruction ? thing_named(config, instruction) : 0, config, error);
    return ok && (!lathe_config_has(config, "box") || read_box(config, &session->scene, error));
}

static bool stage_act(lathe_pivot_session *session, lathe_error *error) {
    const lathe_config *config = session->config;
    lathe_pivot_scene *scene = &session->scene;
    bool ok;
    if (lathe_config_has(config, "image")) {
        scene->space.waypoints = (int)lathe_config_int(config, "waypoints");
        ok = lathe_pivot_space_read(&scene->space, config->values, error) &&
             lathe_pivot_camera_load(&scene->space.camera, lathe_config_text(config, "camera"),
                                     error) &&
             lathe_pivot_scene_read(scene, lathe_config_text(config, "image"), config, error);
    } else {
        lathe_rng rng = lathe_random_at(session->run, "scene", 0);
        lathe_pivot_world world = lathe_pivot_world_make(true, &rng);
        const char *instruction = lathe_config_text(config, "instruction");
        int named = instruction ? thing_named(config, instruction) : world.goal;
        world.goal = named < 0 ? 0 : named;
        ok = lathe_pivot_scene_of_world(scene, &world, config, error) &&
             (!lathe_config_has(config, "low") ||
              lathe_pivot_space_read(&scene->space, config->values, error));
        memcpy(scene->space.origin, world.robot, sizeof world.robot);
        scene->has_truth = named >= 0;
    }
    if (!ok || !lathe_config_has(config, "goal"))
        return ok;
    scene->has_truth = true;
    return lathe_pivot_place_read(lathe_config_list(config, "goal"), "goal", scene->space.origin[2],
                                  scene->truth, error);
}

static bool stage(void *task) {
    lathe_pivot_session *session = task;
    const lathe_config *config = session->config;
    lathe_error *error = lathe_run_error(session->run);
    lathe_pivot_scene_free(&session->scene);
    if (!(acts(config) ? stage_act(session, error) : stage_point(session, error)))
        return false;
    if (lathe_config_has(config, "instruction"))
        lathe_replace(&session->scene.instruction, lathe_config_text(config, "instruction"));
    const char *candidates = lathe_config_text(config, "candidates");
    return !candidates || lathe_pivot_scene_load_candidates(&session->scene, candidates, error);
}

static bool conclude(void *task, const double *action) {
    (void)task;
    (void)action;
    return false;
}

static void save_round(lathe_pivot_session *session, const char *folder,
                       const lathe_pivot_round *round) {
    char *path = round->kind == LATHE_PIVOT_VOTE ? lathe_format("%s/vote.png", folder)
                 : round->kind == LATHE_PIVOT_FINAL
                     ? lathe_format("%s/instance%d-final.png", folder, round->instance + 1)
                     : lathe_format("%s/instance%d-round%d.png", folder, round->instance + 1,
                                    round->turn + 1);
    lathe_pivot_overlay overlay = {round, .digits = true,
                                   .footer = lathe_pivot_disclaimer(session)};
    if (round->count && lathe_ok(lathe_run_context(session->run)))
        lathe_pivot_scene_save(&session->scene, overlay, path, lathe_run_error(session->run));
    free(path);
}

static void save_rounds(lathe_pivot_session *session) {
    const lathe_pivot_search *search = session->search;
    const char *folder = lathe_artifact(session->run, "rounds", "rounds");
    if (lathe_path_exists(folder))
        lathe_remove(folder, lathe_run_error(session->run));
    lathe_folder_make(folder, lathe_run_error(session->run));
    for (int n = 0; n < search->count; n++)
        for (int turn = 0; turn < search->instances[n].turns; turn++)
            save_round(session, folder, &search->instances[n].rounds[turn]);
    if (search->voting)
        save_round(session, folder, &search->vote);
}

static void add_point_results(const lathe_pivot_session *session, const double *pixel,
                              lathe_json *results) {
    const lathe_pivot_round *fit = lathe_pivot_last_fit(&session->search->instances[0]);
    lathe_json_set_number(results, "x", pixel[0]);
    lathe_json_set_number(results, "y", pixel[1]);
    lathe_json_set_number(results, "std_x",
                          fit ? fit->std[0] : session->scene.space.width / sqrt(12));
    lathe_json_set_number(results, "std_y",
                          fit ? fit->std[1] : session->scene.space.height / sqrt(12));
    if (!session->scene.has_box)
        return;
    lathe_json_set_bool(results, "hit", lathe_pivot_scene_hit(&session->scene, pixel));
    lathe_json_set_number(results, "miss_px", lathe_pivot_scene_outside(&session->scene, pixel));
}

static void add_move_results(const lathe_pivot_space *space, const double *action,
                             lathe_json *results) {
    for (int i = 0; i < lathe_pivot_size(space); i++) {
        char name[32];
        snprintf(name, sizeof name, "action_%d", i);
        lathe_json_set_number(results, name, action[i]);
    }
    lathe_point end = lathe_pivot_end_pixel(space, action);
    lathe_json_set_number(results, "u", end.x);
    lathe_json_set_number(results, "v", end.y);
}

static void save_answer(lathe_pivot_session *session, const double *action,
                        const lathe_json *results) {
    const lathe_pivot_scene *scene = &session->scene;
    lathe_json *answer = lathe_json_object();
    lathe_json_set_number(answer, "format", 1);
    lathe_json_set_text(answer, "instruction", scene->instruction);
    lathe_json_set_text(answer, "selector", lathe_config_text(session->config, "selector"));
    lathe_json_set_bool(answer, "simulated", lathe_pivot_disclaimer(session));
    lathe_json_set_text(answer, "note", lathe_pivot_disclaimer(session));
    lathe_json_set_bool(answer, "complete", session->at.over);
    lathe_json_merge(answer, results);
    if (scene->space.moves) {
        lathe_json_set(answer, "action",
                       lathe_json_numbers(action, (size_t)lathe_pivot_size(&scene->space)));
        lathe_json *path = lathe_json_set(answer, "path", lathe_json_array());
        for (int legs = 0; legs <= scene->space.waypoints; legs++) {
            double place[3];
            lathe_pivot_place(&scene->space, action, legs, place);
            lathe_json_push(path, lathe_json_numbers(place, 3));
        }
    }
    lathe_error *error = lathe_run_error(session->run);
    lathe_json_save(answer, lathe_artifact(session->run, "answer", "answer.json"),
                    LATHE_WRITE_QUICK, error);
    lathe_json_free(answer);
    lathe_pivot_overlay overlay = {.answer = action,
                                   .box = scene->has_box ? scene->box : NULL,
                                   .footer = lathe_pivot_disclaimer(session)};
    lathe_pivot_scene_save(&session->scene, overlay,
                           lathe_artifact(session->run, "annotated", "annotated.png"), error);
}

static void report(lathe_pivot_session *session) {
    const lathe_pivot_scene *scene = &session->scene;
    double action[LATHE_PIVOT_MOST_SIZE];
    save_rounds(session);
    if (!lathe_pivot_conclusion(session->search, &session->rules, action)) {
        if (!lathe_stopping(session->run))
            lathe_pivot_refuse_unanswered(session);
        return;
    }
    if (!session->at.over)
        lathe_warn(session->run,
                   "the search was cut short: the answer is the mean of its fits so far");
    lathe_json *results = lathe_json_object();
    if (scene->space.moves)
        add_move_results(&scene->space, action, results);
    else
        add_point_results(session, action, results);
    lathe_json_set_number(results, "width", scene->space.width);
    lathe_json_set_number(results, "height", scene->space.height);
    if (scene->has_truth)
        lathe_json_set_number(results, "error",
                              lathe_pivot_miss(&scene->space, action, scene->truth));
    LATHE_JSON_EACH (result, results)
        if (result->kind == LATHE_JSON_BOOL)
            lathe_result_bool(session->run, result->key, result->truth);
        else
            lathe_result(session->run, result->key, result->number);
    if (!scene->path)
        lathe_result_text(session->run, "source", "generated");
    save_answer(session, action, results);
    lathe_json_free(results);
}

static void run_search(lathe_run *run) {
    lathe_pivot_session session;
    if (lathe_pivot_session_open(&session, run)) {
        lathe_pivot_announce(&session, lathe_pivot_budget(session.config, LATHE_PIVOT_FULL));
        lathe_stage_open(run, "search");
        lathe_pivot_session_run(&session, &(lathe_pivot_plan){stage, conclude, .task = &session});
        lathe_stage_close(run);
        if (session.staged && lathe_ok(lathe_run_context(run)))
            report(&session);
    }
    lathe_pivot_session_close(&session);
}

static bool check_instruction(const lathe_config *config, const char *instruction,
                              lathe_error *error) {
    const char *truth = acts(config) ? "goal" : "box";
    bool own = lathe_config_has(config, "image");
    if (own && !instruction)
        return lathe_refuse(error, "instruction: is needed with an image of your own");
    if (!lathe_config_is(config, "selector", "simulated") || lathe_config_has(config, truth))
        return true;
    if (own)
        return lathe_refuse(error, "%s: is needed, as selector=simulated must be told the truth",
                            truth);
    return !instruction || thing_named(config, instruction) >= 0 ||
           lathe_refuse(error, "instruction: the simulated selector reads no language; name %s",
                        acts(config) ? "the red, blue or yellow ball"
                                     : "the ball, bottle, mug, book, key or cone");
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (!lathe_pivot_prepare(config, "image", error))
        return false;
    if (acts(config)) {
        bool own = lathe_config_has(config, "image");
        if (!own && (lathe_config_has(config, "camera") || lathe_json_get(config->given, "origin")))
            return lathe_refuse(error, "image: is needed with a camera or an origin of your own");
        if (own && !lathe_config_has(config, "camera"))
            return lathe_refuse(error, "camera: is needed to draw moves on an image of your own");
        if ((own || lathe_config_has(config, "low") || lathe_config_has(config, "high")) &&
            !lathe_pivot_space_read(&(lathe_pivot_space){0}, config->values, error))
            return false;
    }
    return check_instruction(config, lathe_config_text(config, "instruction"), error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    return lathe_same(key, "instruction")
               ? check_instruction(config, lathe_json_to_text(value, NULL), error)
               : lathe_pivot_allow_edit(config, key, value, error);
}

static const lathe_view_spec views[] = {LATHE_PIVOT_FIRST_VIEWS(true), LATHE_PIVOT_LAST_VIEWS, {0}};

const lathe_task lathe_pivot_point_task = {
    .name = "pivot.point",
    .summary = "find the pixel that a sentence means, by asking about numbered markers",
    .params =
        (const lathe_param *const[]){point_params, lathe_pivot_params, lathe_endpoint_params, NULL},
    .views = views,
    .headline = "error",
    .timings = "latency",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = run_search,
};

const lathe_task lathe_pivot_act_task = {
    .name = "pivot.act",
    .summary = "choose a robot's move or short trajectory, through a calibrated camera",
    .params =
        (const lathe_param *const[]){act_params, lathe_pivot_params, lathe_endpoint_params, NULL},
    .views = views,
    .headline = "error",
    .timings = "latency",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = run_search,
};
