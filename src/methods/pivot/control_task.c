/* pivot.control: episodes in a world, with one whole search for each move. */
#include "methods/pivot/lua_world.h"
#include "methods/pivot/rates.h"
#include "methods/pivot/tasks.h"
#include "methods/pivot/views.h"
#include "run/function.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_MOVES = 1000 };

static const lathe_param params[] = {
    {"world", LATHE_CHOICE, "navigate", "a robot among pillars, or a gripper over balls",
     .choices = "navigate,reach", .flags = LATHE_ESSENTIAL | LATHE_FRESH, .yields_to = "world_lua"},
    {"world_lua", LATHE_TEXT, NULL, "your own world: a .lua file that returns {observe, act}",
     .flags = LATHE_ESSENTIAL | LATHE_EFFECT},
    {"episodes", LATHE_INTEGER, "30", "tries, each from a new start; 1 with world_lua",
     .range = "[1,1e6]", .flags = LATHE_ESSENTIAL | LATHE_FRESH, .smoke = "2"},
    {"max_moves", LATHE_INTEGER, "10", "an episode fails after so many", .range = "[1,1000]",
     .flags = LATHE_FRESH, .smoke = "4"},
    LATHE_PIVOT_WAYPOINTS_PARAM,
    LATHE_PIVOT_ABLATE_PARAM,
    LATHE_PIVOT_SAMPLES_PARAM("10"),
    {0},
};

/* Each variant goes through the same episodes, and the full search goes first. */
typedef struct {
    lathe_pivot_session session;
    bool own; /* the world is the user's */
    int64_t episodes, max_moves, variant_count;
    lathe_pivot_variant variants[3];
    /* Kept in checkpoints. */
    lathe_pivot_rate rates[LATHE_PIVOT_VARIANTS];
    struct {
        int64_t variant, episode, move, calls;
    } at;
    lathe_pivot_world worlds[2]; /* now, and as the latest search saw it */
    lathe_json *memory;          /* of the user's world: {observation, state} */
    lathe_json *rows;            /* [variant, episode, instruction, success, moves, calls] */
    lathe_json *track;           /* of the full search's latest episode: {path, things, goal} */
} control;

static lathe_json *lua_request(const control *self) {
    lathe_json *at = lathe_json_object();
    lathe_json_set_number(at, "episode", (double)self->at.episode + 1);
    lathe_json_set_number(at, "move", (double)self->at.move + 1);
    lathe_json_set_number(at, "seed", (double)lathe_config_int(self->session.config, "seed"));
    lathe_json_set(at, "state", lathe_json_copy(lathe_json_get(self->memory, "state")));
    return at;
}

static void remember_state(control *self, const lathe_json *outcome) {
    if (lathe_json_get(outcome, "state"))
        lathe_json_set(self->memory, "state", lathe_json_copy(lathe_json_get(outcome, "state")));
}

static bool observe(control *self) {
    lathe_run *run = self->session.run;
    if (!self->own) {
        if (!self->at.move) {
            lathe_rng rng = lathe_random_at(run, "world", self->at.episode);
            self->worlds[0] = lathe_pivot_world_make(
                lathe_config_is(self->session.config, "world", "reach"), &rng);
        }
        self->worlds[1] = self->worlds[0];
        return true;
    }
    if (!self->at.move)
        lathe_json_set(self->memory, "state", NULL);
    lathe_json *at = lua_request(self);
    const lathe_json *observation = lathe_pivot_lua_observe(run, at);
    lathe_json_free(at);
    remember_state(self, observation);
    return lathe_json_set(self->memory, "observation", lathe_json_copy(observation));
}

static bool stage(void *task) {
    control *self = task;
    lathe_pivot_session *session = &self->session;
    session->variant = self->variants[self->at.variant];
    session->trial = self->at.episode * MOST_MOVES + self->at.move;
    lathe_pivot_scene_free(&session->scene);
    if (!session->at.begun && !observe(self))
        return false;
    return self->own
               ? lathe_pivot_scene_of_observation(
                     &session->scene, lathe_json_get(self->memory, "observation"), session->run)
               : lathe_pivot_scene_of_world(&session->scene, &self->worlds[1], session->config,
                                            lathe_run_error(session->run));
}

static void save_frame(control *self, const double *action) {
    lathe_pivot_session *session = &self->session;
    const char *folder = lathe_artifact(session->run, "frames", "frames");
    char *path = lathe_format("%s/move%02" PRId64 ".png", folder, self->at.move + 1);
    lathe_pivot_overlay overlay = {.answer = action, .footer = lathe_pivot_disclaimer(session)};
    if (lathe_folder_make(folder, lathe_run_error(session->run)))
        lathe_pivot_scene_save(&session->scene, overlay, path, lathe_run_error(session->run));
    free(path);
}

static void track(control *self, const double *place) {
    if (self->session.variant == LATHE_PIVOT_FULL)
        lathe_json_push(lathe_json_get(self->track, "path"), lathe_json_numbers(place, 2));
}

static void begin_track(control *self) {
    const lathe_pivot_scene *scene = &self->session.scene;
    const lathe_pivot_world *world = &self->worlds[0];
    lathe_json_replace(&self->track, lathe_json_object());
    lathe_json_set_number(self->track, "episode", (double)self->at.episode + 1);
    lathe_json_set(self->track, "path", lathe_json_array());
    lathe_json *things = lathe_json_set(self->track, "things", lathe_json_object());
    for (int i = 0; i < world->count; i++)
        lathe_json_set(things, i == world->goal ? "goal" : lathe_pivot_thing_colour(i),
                       lathe_json_numbers(world->things[i], 2));
    if (self->own && scene->has_truth)
        lathe_json_set(things, "goal", lathe_json_numbers(scene->truth, 2));
    track(self, self->own ? scene->space.origin : world->robot);
}

/* Returns whether the episode ends here. */
static bool move(control *self, const double *action, bool *success) {
    const lathe_pivot_space *space = &self->session.scene.space;
    if (!self->own) {
        *success = lathe_pivot_world_act(&self->worlds[0], action, space->waypoints);
        track(self, self->worlds[0].robot);
        return *success;
    }
    lathe_json *at = lua_request(self), *path = lathe_json_set(at, "path", lathe_json_array());
    lathe_json_set(at, "action", lathe_json_numbers(action, (size_t)lathe_pivot_size(space)));
    for (int legs = 1; legs <= space->waypoints; legs++) {
        double place[3];
        lathe_pivot_place(space, action, legs, place);
        lathe_json_push(path, lathe_json_numbers(place, 3));
        track(self, place);
    }
    const lathe_json *outcome = lathe_pivot_lua_act(self->session.run, at);
    lathe_json_free(at);
    remember_state(self, outcome);
    *success = lathe_json_get_bool(outcome, "success", false);
    return *success || lathe_json_get_bool(outcome, "done", false);
}

static void end_episode(control *self, bool success) {
    const lathe_pivot_session *session = &self->session;
    lathe_pivot_rate *rate = &self->rates[session->variant];
    double calls = (double)(session->selector.tally.calls - self->at.calls);
    self->at.calls = session->selector.tally.calls;
    rate->trials++;
    rate->successes += success;
    rate->cost += (double)(success ? self->at.move : self->max_moves);
    rate->calls += calls;
    lathe_json *row = lathe_json_push(self->rows, lathe_json_array());
    lathe_json_push(row, lathe_json_string(lathe_pivot_variant_name(session->variant)));
    lathe_json_push(row, lathe_json_number((double)self->at.episode + 1));
    lathe_json_push(row, lathe_json_string(session->scene.instruction));
    lathe_json_push(row, lathe_json_number(success));
    lathe_json_push(row, lathe_json_number((double)self->at.move));
    lathe_json_push(row, lathe_json_number(calls));
    if (session->variant == LATHE_PIVOT_FULL)
        lathe_log_series(session->run, "success_rate", rate->successes / rate->trials);
}

/* A search with no answer uses up a move, and the robot stands still. */
static bool conclude(void *task, const double *action) {
    control *self = task;
    if (!self->at.variant && !self->at.episode)
        save_frame(self, action);
    if (!self->at.variant && !self->at.move)
        begin_track(self);
    bool success = false, ended = action && move(self, action, &success);
    if (++self->at.move < self->max_moves && !ended)
        return true;
    end_episode(self, success);
    if (!self->session.at.answered)
        return lathe_pivot_refuse_unanswered(&self->session);
    bool last = self->at.episode + 1 == self->episodes;
    if (last && self->at.variant + 1 == self->variant_count)
        return false;
    self->at.move = 0;
    self->at.episode = last ? 0 : self->at.episode + 1;
    self->at.variant += last;
    return true;
}

/* With `worst`, every episode takes all its moves, and only calls count. */
static int64_t questions_ahead(const control *self, bool worst) {
    double sum = 0;
    for (int64_t i = worst ? 0 : self->at.variant; i < self->variant_count; i++) {
        const lathe_pivot_rate *rate = &self->rates[self->variants[i]];
        double moves = worst ? (double)self->max_moves
                             : (rate->cost + (double)self->max_moves / 2) / (rate->trials + 1);
        double left = moves * ((double)self->episodes - (worst ? 0 : rate->trials));
        if (!worst && i == self->at.variant)
            left = fmax(0, left - (double)self->at.move - 1);
        sum += left * (self->variants[i] == LATHE_PIVOT_RANDOM
                           ? !worst
                           : (double)lathe_pivot_budget(self->session.config, self->variants[i]));
    }
    return (int64_t)sum;
}

static int64_t questions_after(void *task) {
    return questions_ahead(task, false);
}

/* Seen from above with +x up the page, as the camera faces, so +y is on the left. */
static void add_place(lathe_series *series, const lathe_json *place) {
    lathe_series_add(series, -lathe_json_to_number(lathe_json_at(place, 1), NAN),
                     lathe_json_to_number(lathe_json_at(place, 0), NAN));
}

static void show(void *task) {
    const control *self = task;
    const lathe_pivot_session *session = &self->session;
    char title[64];
    snprintf(title, sizeof title, "Episode %" PRId64 " from above",
             lathe_json_get_int(self->track, "episode", 1));
    lathe_view *view = lathe_pivot_view_new(session, LATHE_VIEW_SCATTER, title);
    lathe_view_label(view, "right, -y (m)", "ahead, x (m)");
    lathe_series *path = lathe_view_add_series(view, "path", LATHE_STYLE_LINE);
    LATHE_JSON_EACH (place, lathe_json_get(self->track, "path"))
        add_place(path, place);
    lathe_series *others = NULL;
    LATHE_JSON_EACH (thing, lathe_json_get(self->track, "things")) {
        if (lathe_same(thing->key, "goal")) {
            add_place(lathe_view_add_series(view, "goal", LATHE_STYLE_POINTS), thing);
            continue;
        }
        others = others ? others : lathe_view_add_series(view, "others", LATHE_STYLE_POINTS);
        others->colour = LATHE_GREY;
        add_place(others, thing);
    }
    lathe_show(session->run, "path", view);
    lathe_show(session->run, "variants",
               lathe_pivot_rate_bars(session, self->rates, "What calls buy", "success rate"));
}

static void write_episodes(const control *self) {
    lathe_run *run = self->session.run;
    const char *mark = lathe_pivot_disclaimer(&self->session);
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "episodes",
                           "search,episode,instruction,success,moves,calls,selector"))
        return;
    LATHE_JSON_EACH (row, self->rows) {
        LATHE_JSON_EACH (cell, row)
            if (cell->kind == LATHE_JSON_STRING)
                lathe_csv_text(&csv, cell->text);
            else
                lathe_csv_number(&csv, cell->number);
        bool random = lathe_same(lathe_json_to_text(lathe_json_at(row, 0), NULL), "random");
        lathe_csv_text(&csv, mark     ? mark
                             : random ? "none"
                                      : lathe_config_text(self->session.config, "selector"));
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}

static void report(const control *self) {
    static const char *const names[LATHE_PIVOT_VARIANTS][2] = {
        [LATHE_PIVOT_FULL] = {"success_rate", "mean_steps"},
        [LATHE_PIVOT_SINGLE] = {"success_single", "mean_steps_single"},
        [LATHE_PIVOT_RANDOM] = {"success_random"}};
    lathe_run *run = self->session.run;
    lathe_result(run, "episodes", self->rates[LATHE_PIVOT_FULL].trials);
    for (int variant = 0; variant < LATHE_PIVOT_VARIANTS; variant++) {
        const lathe_pivot_rate *rate = &self->rates[variant];
        if (rate->trials > 0)
            lathe_result(run, names[variant][0], rate->successes / rate->trials);
        if (rate->trials > 0 && names[variant][1])
            lathe_result(run, names[variant][1], rate->cost / rate->trials);
    }
    write_episodes(self);
}

static void run_control(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    control self = {.own = lathe_config_has(config, "world_lua"),
                    .episodes = lathe_config_int(config, "episodes"),
                    .max_moves = lathe_config_int(config, "max_moves"),
                    .variant_count = 1,
                    .memory = lathe_json_object(),
                    .rows = lathe_json_array(),
                    .track = lathe_json_object()};
    if (lathe_config_bool(config, "ablate"))
        self.variants[self.variant_count++] = LATHE_PIVOT_SINGLE;
    if (!self.own) /* a real robot is not driven at random */
        self.variants[self.variant_count++] = LATHE_PIVOT_RANDOM;
    if (lathe_pivot_session_open(&self.session, run)) {
        lathe_pivot_announce(&self.session, questions_ahead(&self, true));
        lathe_stage_open(run, "search");
        lathe_keep(run, "rates", lathe_pivot_rates_array(self.rates));
        lathe_keep(run, "episode", lathe_vector(LATHE_I64, &self.at, 4));
        lathe_keep(run, "worlds", lathe_vector(LATHE_U8, self.worlds, sizeof self.worlds));
        lathe_keep_json(run, "memory", &self.memory);
        lathe_keep_json(run, "rows", &self.rows);
        lathe_keep_json(run, "track", &self.track);
        lathe_pivot_session_run(&self.session,
                                &(lathe_pivot_plan){stage, conclude, questions_after, show, &self});
        lathe_stage_close(run);
        if (lathe_ok(lathe_run_context(run)))
            report(&self);
    }
    lathe_json_free(self.memory);
    lathe_json_free(self.rows);
    lathe_json_free(self.track);
    lathe_pivot_session_close(&self.session);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    const char *file = lathe_config_text(config, "world_lua");
    if (file && !lathe_function_is_file(file))
        return lathe_refuse(error, "world_lua: must name a .lua file");
    if (file && lathe_config_has(config, "world"))
        return lathe_refuse(error, "world: names a built-in one; give it or world_lua, not both");
    if (file && !lathe_json_get(config->given, "episodes"))
        lathe_json_set_number(config->values, "episodes", 1);
    if (file && !lathe_config_has(config, "ablate"))
        lathe_json_set_bool(config->values, "ablate", false);
    lathe_function_anchor(config, "world_lua");
    return lathe_pivot_prepare(config, "world_lua", error);
}

const lathe_task lathe_pivot_control_task = {
    .name = "pivot.control",
    .summary = "drive a built-in robot or your own, with a search for every move",
    .params = (const lathe_param *const[]){params, lathe_pivot_params, lathe_endpoint_params, NULL},
    .views = (const lathe_view_spec[]){LATHE_PIVOT_FIRST_VIEWS(false),
                                       {"path", "From above", .overview = true},
                                       {"variants", "What calls buy", .overview = false},
                                       {"success", "Running success rate", "success_rate",
                                        .caption = LATHE_PIVOT_CHART_NOTE},
                                       LATHE_PIVOT_LAST_VIEWS,
                                       {0}},
    .headline = "success_rate",
    .higher_is_better = true,
    .timings = "latency",
    .prepare = prepare,
    .allow_edit = lathe_pivot_allow_edit,
    .run = run_control,
};
