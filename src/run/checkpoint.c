/* Checkpoints: the kept arrays as safetensors, with the run's position as JSON in the metadata. */
#include "run/engine.h"

#include "base/clock.h"
#include "io/safetensors.h"

#include <math.h>
#include <unistd.h>

enum { UNPINNED_KEPT = 12 };
static const double SECONDS_APART = 1.8, MOST_COST = 0.05;

static void copy_member(lathe_json *to, const char *key, const lathe_json *value) {
    lathe_json_set(to, key, lathe_json_copy(value));
}

static lathe_json *describe_position(lathe_run *run, const lathe_stage *stage) {
    lathe_json *position = lathe_json_object();
    lathe_json_set_number(position, "step", (double)run->step);
    lathe_json_set_text(position, "stage", stage->path);
    lathe_json_set_number(position, "stage_step", (double)stage->step);
    lathe_json_set_bool(position, "first_loop_over", run->first_loop_over);
    lathe_json_set_number(position, "metrics_offset", (double)lathe_file_size(run->metrics.path));
    lathe_json_set_number(position, "log_offset", (double)lathe_file_size(run->log.path));
    lathe_json_set_text(position, "digest", run->secure ? "" : run->saved.digest.hex);
    copy_member(position, "finished", run->saved.finished);
    copy_member(position, "values", run->saved.values);
    copy_member(position, "results", run->inner_results);
    copy_member(position, "view_artifacts", run->view_artifacts);

    pthread_mutex_lock(&run->mutex);
    lathe_json *snapshot = lathe_run_snapshot(run);
    copy_member(position, "views", run->views);
    lathe_json_set_number(position, "trend_seen", (double)run->trend_seen);
    pthread_mutex_unlock(&run->mutex);
    static const char *const carried[] = {"progress", "warnings", "artifacts",
                                          "settled",  "last",     "trend"};
    for (size_t i = 0; i < LATHE_COUNT(carried); i++)
        lathe_json_set(position, carried[i], lathe_json_take(snapshot, carried[i]));
    lathe_json_free(snapshot);
    return position;
}

static bool write_checkpoint(lathe_run *run, const lathe_stage *stage, lathe_error *error) {
    lathe_json *position = describe_position(run, stage),
               *values = lathe_json_get(position, "values");
    lathe_state arrays = {0};
    for (size_t i = 0; i < run->saved.arrays.count; i++)
        lathe_state_add(&arrays, run->saved.arrays.items[i].name, run->saved.arrays.items[i].array);
    for (size_t i = 0; i < stage->kept_count && !stage->secret; i++) {
        const lathe_kept *kept = &stage->kept[i];
        if (kept->slot)
            lathe_json_set(values, kept->name,
                           *kept->slot ? lathe_json_copy(*kept->slot) : lathe_json_null());
        else
            lathe_state_add(&arrays, kept->name, kept->array);
    }
    lathe_json_set_number(position, "checksum", lathe_checkpoint_sum(&arrays));
    lathe_json *metadata = lathe_json_object();
    char *text = lathe_json_text(position, false);
    lathe_json_set_text(metadata, "lathe", text);
    bool ok = lathe_folder_make(lathe_in(run->dir, "checkpoints").text, error) &&
              lathe_safetensors_save(lathe_checkpoint_place(run->dir, run->step).text, &arrays,
                                     metadata, error);
    free(text);
    lathe_json_free(metadata);
    lathe_json_free(position);
    lathe_state_free(&arrays);
    return ok;
}

/* Drops the checkpoint whose loss leaves the smallest gap for its age, so that they end up dense
 * near the present and sparse far back. */
static void thin(const char *dir) {
    size_t count, unpinned = 0;
    int64_t *steps = lathe_checkpoint_steps(dir, &count), victim = -1;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < count && count > UNPINNED_KEPT; i++) {
        if (lathe_checkpoint_is_pinned(dir, steps[i]))
            continue;
        unpinned++;
        double gap = (double)(steps[i + 1] - (i ? steps[i - 1] : 0));
        double harm = gap / (double)(steps[count - 1] - steps[i]);
        if (harm < least) {
            least = harm;
            victim = steps[i];
        }
    }
    if (unpinned >= UNPINNED_KEPT)
        unlink(lathe_checkpoint_place(dir, victim).text);
    free(steps);
}

void lathe_checkpoint_save(lathe_run *run, bool pin) {
    const lathe_stage *stage = lathe_stage_top(run);
    lathe_error *error = lathe_run_error(run);
    /* Inside a secret stage, only its very start can be stored. */
    if (error->code || (stage->secret && stage->step))
        return;
    /* One step is the end of a loop and the start of the next; the earlier place serves for both.
     */
    if (run->checkpoint_step != run->step) {
        double began = lathe_clock();
        /* The document goes first, so that a checkpoint never exists without its inputs' hashes. */
        if ((run->checkpoint_step < 0 && !lathe_keeper_publish(run, error)) ||
            !lathe_keeper_flush(run, error) || !lathe_lines_sync(&run->metrics, error) ||
            !lathe_lines_sync(&run->journal, error) || !write_checkpoint(run, stage, error))
            return;
        if (!pin) /* thinning looks at every checkpoint, and pinned ones may be thousands */
            thin(run->dir);
        double now = lathe_clock();
        run->checkpoint_due = now + fmax(SECONDS_APART, (now - began) / MOST_COST);
        pthread_mutex_lock(&run->mutex);
        run->progress.checkpoint = run->checkpoint_step = run->step;
        run->dirty = true;
        pthread_mutex_unlock(&run->mutex);
    }
    if (pin)
        lathe_checkpoint_pin(run->dir, run->step);
}

static void restore_emitted(lathe_run *run, const lathe_json *position) {
    lathe_json_merge(run->inner_results, lathe_json_get(position, "results"));
    lathe_json_merge(run->view_artifacts, lathe_json_get(position, "view_artifacts"));
    lathe_json_merge(lathe_part(run, "results"), run->inner_results);
    lathe_json_merge(lathe_part(run, "settled"), lathe_json_get(position, "settled"));
    LATHE_JSON_EACH (file, lathe_json_get(position, "artifacts"))
        if (file->key && lathe_is_inner_path(file->text))
            lathe_json_set_text(lathe_part(run, "artifacts"), file->key, file->text);
    LATHE_JSON_EACH (warning, lathe_json_get(position, "warnings"))
        lathe_warning_add(run, lathe_json_to_text(warning, ""));
    LATHE_JSON_EACH (last, lathe_json_get(position, "last")) {
        lathe_series_slot *slot = lathe_series_slot_of(run, last->key ? last->key : "");
        slot->last = lathe_json_to_number(last, NAN);
        slot->logged = true;
    }
    LATHE_JSON_EACH (value, lathe_json_get(position, "trend"))
        if (run->trend_count < LATHE_TREND_POINTS)
            run->trend[run->trend_count++] = lathe_json_to_number(value, NAN);
    run->trend_seen = llabs(lathe_json_get_int(position, "trend_seen", 0));
    while ((run->trend_seen - 1) / run->trend_stride >= LATHE_TREND_POINTS)
        run->trend_stride *= 2;
}

static bool load_step(lathe_run *run, int64_t step, lathe_error *error) {
    lathe_json *position = lathe_checkpoint_verified(run->dir, step, error);
    lathe_safetensors file;
    if (!position ||
        !lathe_safetensors_open(&file, lathe_checkpoint_place(run->dir, step).text, error)) {
        lathe_json_free(position);
        return false;
    }
    for (size_t i = 0; i < file.state.count && !error->code; i++)
        lathe_saved_add(&run->saved, file.state.items[i].name, &file.state.items[i].array, error);
    lathe_safetensors_close(&file);
    lathe_json_merge(run->saved.values, lathe_json_get(position, "values"));
    lathe_json_merge(run->saved.finished, lathe_json_get(position, "finished"));
    snprintf(run->saved.digest.hex, sizeof run->saved.digest.hex, "%s",
             lathe_json_get_text(position, "digest", ""));
    restore_emitted(run, position);
    run->position = position;
    run->progress = lathe_progress_from_json(lathe_json_get(position, "progress"));
    run->progress.last_good = -1;
    run->progress.step = run->progress.checkpoint = run->checkpoint_step = run->step = step;
    return !error->code;
}

bool lathe_checkpoint_load(lathe_run *run, lathe_error *error) {
    run->checkpoint_due = lathe_clock() + SECONDS_APART;
    int64_t base = lathe_json_get_int(run->document, "base", 0), step = INT64_MAX;
    while ((step = lathe_checkpoint_before(run->dir, step)) >= 0) {
        lathe_error cause = {0};
        if (load_step(run, step, &cause))
            return true;
        if (cause.code != LATHE_BAD_INPUT || (base && step <= base))
            return lathe_fail_from(error, &cause);
        char *warning = lathe_format("passed over a damaged checkpoint (%s)", cause.message);
        lathe_warning_add(run, warning);
        free(warning);
        lathe_place place = lathe_checkpoint_place(run->dir, step--);
        char *aside = lathe_format("%s.damaged", place.text);
        rename(place.text, aside);
        free(aside);
    }
    return !base || lathe_refuse(error, "%s is missing, and this fork starts from it",
                                 lathe_checkpoint_place(run->dir, base).text);
}

void lathe_checkpoint_arrive(lathe_run *run) {
    lathe_json *position = run->position;
    lathe_stage *stage = lathe_stage_top(run);
    lathe_edits_catch_up(run, run->step - 1);
    run->position = NULL;
    stage->step = lathe_json_get_int(position, "stage_step", 0);
    run->first_loop_over = lathe_json_get_bool(position, "first_loop_over", true);
    lathe_saved_forget_stage(&run->saved, stage->path);
    /* On the way here the task may have emitted earlier versions of these. */
    LATHE_JSON_EACH (result, run->inner_results)
        lathe_part_set(run, "results", result->key, lathe_json_copy(result));
    LATHE_JSON_EACH (view, lathe_json_get(position, "views"))
        if (lathe_is_inner_path(view->key))
            lathe_view_store(run, view->key, lathe_json_copy(view));
    lathe_json_free(position);
}
