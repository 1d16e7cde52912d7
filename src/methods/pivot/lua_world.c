#include "methods/pivot/lua_world.h"

#include "base/hash.h"
#include "io/decode.h"
#include "run/control.h"

#include <inttypes.h>

typedef struct {
    lathe_run *run;
    const lathe_json *at;
    bool first_try; /* no earlier attempt of the run began this move */
} errand;

static lathe_json *call(const errand *self, const char *signature, lathe_error *error) {
    const char *named = lathe_config_text(lathe_run_config(self->run), "world_lua");
    char *path = lathe_inputs_use_lua(self->run, "world_lua", named, error);
    if (!path)
        return NULL;
    lathe_function_source source = {"world_lua", path, signature,
                                    lathe_run_context(self->run)->cancel, self->run};
    lathe_json *answer = NULL;
    if (lathe_engine_services.call_function)
        answer = lathe_engine_services.call_function(&source, lathe_json_copy(self->at), error);
    else
        lathe_fail(error, LATHE_FAILED, "this program has no Lua");
    if (!answer)
        lathe_error_at(error, "world_lua");
    free(path);
    return answer;
}

static char *stored_path(const char *dir, const char *name) {
    return lathe_format("%s/observations/%s", dir, lathe_path_name(name));
}

/* A camera overwrites its file, so the run keeps each picture under its hash. */
static bool store_picture(lathe_run *run, lathe_json *observation, lathe_error *error) {
    const char *image = lathe_json_get_text(observation, "image", NULL);
    if (!image)
        return lathe_refuse(error, "image: must be the path of a picture");
    size_t size;
    char *bytes = lathe_file_read(image, &size, error);
    if (!bytes)
        return lathe_error_at(error, "image");
    lathe_bitmap picture = {0};
    lathe_digest digest = lathe_hash(bytes, size);
    char *path = stored_path(lathe_run_dir(run), digest.hex), *folder = lathe_path_parent(path);
    bool ok = lathe_bitmap_parse(&picture, bytes, size, image, LATHE_ALPHA_DROPPED, error) &&
              lathe_folder_make(folder, error) &&
              lathe_file_write(path, bytes, size, LATHE_WRITE_DURABLE, error);
    lathe_json_set_text(observation, "image", digest.hex);
    lathe_bitmap_free(&picture);
    free(folder);
    free(path);
    free(bytes);
    return ok;
}

static bool embed_camera(lathe_json *observation, lathe_error *error) {
    const char *path = lathe_json_get_text(observation, "camera", NULL);
    if (!path)
        return true;
    lathe_contents text = {0};
    bool ok = lathe_read_text(&text, path, NULL, error);
    ok =
        ok && lathe_json_set(observation, "camera", lathe_json_parse(text.bytes, text.size, error));
    lathe_contents_free(&text);
    return ok || lathe_error_at(error, "camera");
}

static bool read_observation(lathe_pivot_scene *scene, const lathe_json *observation,
                             const lathe_config *config, lathe_error *error) {
    const lathe_json *goal = lathe_json_get(observation, "goal");
    scene->space.waypoints = (int)lathe_config_int(config, "waypoints");
    scene->has_truth = goal != NULL;
    lathe_replace(&scene->instruction, lathe_json_get_text(observation, "instruction", ""));
    if (!*scene->instruction)
        return lathe_refuse(error, "instruction: must be a sentence");
    if (!goal && lathe_config_is(config, "selector", "simulated"))
        return lathe_refuse(error, "goal: is needed, as selector=simulated must be told the truth");
    if (!lathe_pivot_camera_read(&scene->space.camera, lathe_json_get(observation, "camera"),
                                 error))
        return lathe_error_at(error, "camera");
    return lathe_pivot_space_read(&scene->space, observation, error) &&
           (!goal ||
            lathe_pivot_place_read(goal, "goal", scene->space.origin[2], scene->truth, error));
}

/* A faulty observation is not journalled, so a resume observes again. */
static lathe_json *observe(void *context, lathe_error *error) {
    const errand *self = context;
    lathe_json *observation = call(self, "observe(at)", error);
    lathe_pivot_scene trial = {0};
    if (observation &&
        !(embed_camera(observation, error) &&
          read_observation(&trial, observation, lathe_run_config(self->run), error) &&
          store_picture(self->run, observation, error))) {
        lathe_error_at(error, "world_lua: what observe gives");
        lathe_json_replace(&observation, NULL);
    }
    lathe_pivot_scene_free(&trial);
    return observation;
}

static lathe_json *begin_move(void *context, lathe_error *error) {
    (void)error;
    ((errand *)context)->first_try = true;
    return lathe_json_object();
}

/* A call that raised or was cut off may have moved the robot, so it is never made again. */
static lathe_json *act(void *context, lathe_error *error) {
    const errand *self = context;
    if (self->first_try)
        return call(self, "act(at)", error);
    lathe_json *outcome = lathe_json_object();
    lathe_json_set_bool(outcome, "unfinished", true);
    return outcome;
}

const lathe_json *lathe_pivot_lua_observe(lathe_run *run, const lathe_json *at) {
    return lathe_effect(run, "observe", observe, &(errand){.run = run, .at = at});
}

const lathe_json *lathe_pivot_lua_act(lathe_run *run, const lathe_json *at) {
    errand move = {.run = run, .at = at};
    lathe_effect(run, "begin act", begin_move, &move);
    const lathe_json *outcome = lathe_effect(run, "act", act, &move);
    if (lathe_json_get_bool(outcome, "unfinished", false))
        lathe_warn(run,
                   "act did not return from move %" PRId64 " of episode %" PRId64
                   ", which counts and was not sent again",
                   lathe_json_get_int(at, "move", 0), lathe_json_get_int(at, "episode", 0));
    return outcome;
}

/* A replay has its parent's journal, and takes the pictures from that run's folder. */
static bool fetch_from_parent(lathe_run *run, const char *name, const char *path) {
    char *runs = lathe_path_parent(lathe_run_dir(run));
    char *parent = lathe_path_join(runs, lathe_run_parent(run));
    char *from = stored_path(parent, name), *folder = lathe_path_parent(path);
    bool ok = lathe_folder_make(folder, lathe_run_error(run)) &&
              lathe_file_copy(from, path, -1, lathe_run_error(run));
    free(folder);
    free(from);
    free(parent);
    free(runs);
    return ok;
}

bool lathe_pivot_scene_of_observation(lathe_pivot_scene *scene, const lathe_json *observation,
                                      lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    const char *name = lathe_json_get_text(observation, "image", "none");
    char *path = stored_path(lathe_run_dir(run), name);
    bool ok =
        (lathe_path_exists(path) || !lathe_run_parent(run) || fetch_from_parent(run, name, path)) &&
        read_observation(scene, observation, config, lathe_run_error(run)) &&
        lathe_pivot_scene_read(scene, path, config, lathe_run_error(run));
    free(path);
    return ok;
}
