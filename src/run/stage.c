/* Stages: what they keep, how a resumed task skips the finished ones, and their random numbers. */
#include "run/engine.h"

#include "base/clock.h"

lathe_stage *lathe_stage_top(lathe_run *run) {
    return &run->stages[run->depth - 1];
}

bool lathe_stage_is_target(lathe_run *run) {
    return run->position && lathe_same(lathe_json_get_text(run->position, "stage", NULL),
                                       lathe_stage_top(run)->path);
}

static void push_stage(lathe_run *run, char *path, bool secret) {
    lathe_strings_take(&run->paths, path);
    *LATHE_PUSH(run->stages, run->depth) =
        (lathe_stage){.path = path,
                      .key = lathe_key_derive(&run->key, path),
                      .secret = secret,
                      .skipped = lathe_json_get(run->saved.finished, path)};
}

static void hand_over_points(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_row_hand_over(run, lathe_clock());
    pthread_mutex_unlock(&run->mutex);
}

static void pop_stage(lathe_run *run) {
    lathe_stage *stage = lathe_stage_top(run);
    for (size_t i = 0; i < stage->kept_count; i++)
        free(stage->kept[i].name);
    free(stage->kept);
    lathe_strings_free(&stage->children);
    lathe_wipe(stage, sizeof *stage);
    run->depth--;
}

void lathe_stages_begin(lathe_run *run) {
    push_stage(run, lathe_copy(""), false);
    lathe_stage_enter(run);
}

void lathe_stages_end(lathe_run *run) {
    for (; run->depth; pop_stage(run))
        lathe_step_finish(run);
    free(run->stages);
    run->stages = NULL;
    hand_over_points(run);
}

static void misuse(lathe_run *run, const char *path, const char *problem) {
    lathe_fail(lathe_run_error(run), LATHE_FAILED, "stage '%s' %s", path, problem);
}

void lathe_stage_open(lathe_run *run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *name = lathe_vformat(format, args);
    va_end(args);
    lathe_stage *parent = lathe_stage_top(run);
    char *path = run->depth > 1 ? lathe_format("%s/%s", parent->path, name) : lathe_copy(name);
    if (!*name || strpbrk(name, "/:"))
        misuse(run, path, "needs a name without / or :");
    if (parent->looped)
        misuse(run, path, "opens in or after a loop of steps; give that loop a stage of its own");
    if (lathe_strings_find(&parent->children, path) >= 0)
        misuse(run, path, "opens twice; give each turn its own name");
    lathe_strings_add(&parent->children, path);
    free(name);
    hand_over_points(run);
    push_stage(run, path, parent->secret);
}

void lathe_stage_secret(lathe_run *run) {
    lathe_stage_top(run)->secret = run->secure;
}

bool lathe_stage_enter(lathe_run *run) {
    lathe_stage *stage = lathe_stage_top(run);
    if (stage->skipped) {
        int64_t end = lathe_json_get_int(run->saved.finished, stage->path, 0);
        lathe_edits_catch_up(run, end - 1);
        lathe_fork_edits_catch_up(run, end);
    } else if (lathe_stage_is_target(run)) {
        lathe_lengths_catch_up(run);
    }
    stage->entered = !stage->skipped && !lathe_stopping(run) && lathe_ok(&run->context);
    return stage->entered;
}

bool lathe_saved_add(lathe_saved *saved, const char *name, const lathe_array *array,
                     lathe_error *error) {
    lathe_array copy = *array;
    size_t bytes = lathe_array_bytes(array);
    if (!(copy.data = lathe_alloc_data(bytes, 1, error)))
        return false;
    if (bytes)
        memcpy(copy.data, array->data, bytes);
    lathe_state_add(&saved->arrays, name, copy);
    return true;
}

void lathe_saved_free(lathe_saved *saved) {
    for (size_t i = 0; i < saved->arrays.count; i++)
        free(saved->arrays.items[i].array.data);
    lathe_state_free(&saved->arrays);
    lathe_json_replace(&saved->values, NULL);
    lathe_json_replace(&saved->finished, NULL);
}

/* Forgets whatever is saved under `path` followed by `separator`. */
static void forget(lathe_saved *saved, const char *path, char separator) {
    char *prefix = lathe_format("%s%c", path, separator);
    size_t kept = 0;
    for (size_t i = 0; i < saved->arrays.count; i++) {
        lathe_named_array item = saved->arrays.items[i];
        if (lathe_starts_with(item.name, prefix)) {
            free(item.name);
            free(item.array.data);
        } else {
            saved->arrays.items[kept++] = item;
        }
    }
    saved->arrays.count = kept;
    lathe_json *maps[] = {saved->values, saved->finished};
    for (size_t map = 0; map < LATHE_COUNT(maps); map++)
        for (size_t i = maps[map]->count; i-- > 0;)
            if (lathe_starts_with(maps[map]->items[i]->key, prefix))
                lathe_json_free(lathe_json_take_at(maps[map], i));
    free(prefix);
}

void lathe_saved_forget_stage(lathe_saved *saved, const char *path) {
    forget(saved, path, ':');
}

static void add_to_digest(lathe_digest *digest, const void *bytes, size_t size) {
    lathe_digest both[] = {*digest, lathe_hash(bytes, size)};
    *digest = lathe_hash(both, sizeof both);
}

/* A finished stage's outputs stand for its children from now on. */
static void save_outputs(lathe_run *run, const lathe_stage *stage) {
    lathe_saved *saved = &run->saved;
    forget(saved, stage->path, '/');
    for (const lathe_kept *kept = stage->kept; kept < stage->kept + stage->kept_count; kept++) {
        if (!kept->output)
            continue;
        if (kept->slot) {
            lathe_json_set(saved->values, kept->name,
                           *kept->slot ? lathe_json_copy(*kept->slot) : lathe_json_null());
        } else {
            lathe_saved_add(saved, kept->name, &kept->array, lathe_run_error(run));
            add_to_digest(&saved->digest, kept->array.data, lathe_array_bytes(&kept->array));
        }
    }
    lathe_json_set_number(saved->finished, stage->path, (double)run->step);
}

void lathe_stage_close(lathe_run *run) {
    if (run->depth < 2) {
        misuse(run, "", "is closed, but none is open");
        return;
    }
    lathe_step_finish(run);
    if (!run->position) /* a loop that breaks passes no last boundary */
        lathe_fork_edits_catch_up(run, run->step);
    hand_over_points(run);
    lathe_stage *stage = lathe_stage_top(run);
    run->first_loop_over = run->first_loop_over || stage->looped;
    if (stage->entered && !stage->secret && !lathe_stopping(run) && !run->context.error.code)
        save_outputs(run, stage);
    pop_stage(run);
}

/* Registers something to keep. Returns it if a checkpoint is to fill it now. */
static const lathe_kept *add_kept(lathe_run *run, const char *name, lathe_kept kept) {
    lathe_stage *stage = lathe_stage_top(run);
    if (run->context.error.code || stage->secret)
        return NULL;
    kept.name = lathe_format("%s:%s", stage->path, name);
    kept.output = !stage->entered;
    for (size_t i = 0; i < stage->kept_count; i++)
        if (lathe_same(stage->kept[i].name, kept.name))
            misuse(run, kept.name, "is kept twice");
    if (stage->looped)
        misuse(run, kept.name, "is kept after the loop began");
    *LATHE_PUSH(stage->kept, stage->kept_count) = kept;
    return stage->skipped || lathe_stage_is_target(run) ? &stage->kept[stage->kept_count - 1]
                                                        : NULL;
}

static void refuse_misfit(lathe_run *run, const char *name) {
    lathe_refuse(lathe_run_error(run),
                 "the checkpoint does not fit these settings: '%s' is missing or has another "
                 "size; start a fresh run",
                 name);
}

void lathe_keep(lathe_run *run, const char *name, lathe_array array) {
    const lathe_kept *kept = add_kept(run, name, (lathe_kept){.array = array});
    if (!kept)
        return;
    const lathe_array *saved = lathe_state_find(&run->saved.arrays, kept->name);
    size_t bytes = lathe_array_bytes(&array);
    if (!saved || saved->dtype != array.dtype || lathe_array_bytes(saved) != bytes)
        refuse_misfit(run, kept->name);
    else if (bytes)
        memcpy(array.data, saved->data, bytes);
}

void lathe_keep_state(lathe_run *run, const lathe_state *state) {
    for (size_t i = 0; i < state->count; i++)
        lathe_keep(run, state->items[i].name, state->items[i].array);
}

void lathe_keep_json(lathe_run *run, const char *name, lathe_json **slot) {
    const lathe_kept *kept = add_kept(run, name, (lathe_kept){.slot = slot});
    if (!kept)
        return;
    const lathe_json *saved = lathe_json_get(run->saved.values, kept->name);
    if (!saved)
        refuse_misfit(run, kept->name);
    else if (*slot || saved->kind != LATHE_JSON_NULL)
        lathe_json_replace(slot, lathe_json_copy(saved));
}

lathe_rng lathe_random_of(lathe_run *run, const char *stage, const char *stream, int64_t step) {
    lathe_key key = lathe_key_derive(&run->key, stage);
    return lathe_rng_keyed(&key, stream, (uint64_t)step);
}

lathe_rng lathe_random_at(lathe_run *run, const char *stream, int64_t step) {
    return lathe_rng_keyed(&lathe_stage_top(run)->key, stream, (uint64_t)step);
}

lathe_rng lathe_random(lathe_run *run, const char *stream) {
    const lathe_stage *stage = lathe_stage_top(run);
    return lathe_random_at(run, stream, stage->stepping ? stage->step : -1);
}
