/* Forks and replays. Each makes a folder that looks as if the new run had got as far as a
 * checkpoint of its parent, with the edits ahead already in its journal, and then takes it up. */
#include "run/engine.h"

#include "base/plain_file.h"
#include "run/build.h"
#include "run/store.h"
#include "run/stored_settings.h"

#include <inttypes.h>

typedef struct {
    lathe_record *parent;
    lathe_json *stored;   /* the parent's document, following inputs that moved */
    lathe_config *config; /* as the new run starts */
    lathe_json *edits;    /* live keys that change at `at` */
    lathe_json *journal, *changed;
    int64_t at,
        base; /* where it departs from its parent; the checkpoint that it starts from, or 0 */
    bool fixed_key_changed, lengthened, replay, rewound;
} branch;

static void branch_free(branch *plan) {
    lathe_record_free(plan->parent);
    lathe_config_free(plan->config);
    lathe_json_free(plan->stored);
    lathe_json_free(plan->edits);
    lathe_json_free(plan->journal);
    lathe_json_free(plan->changed);
}

static void unset(lathe_config *config, const char *key) {
    lathe_json_set(config->values, key, NULL);
    lathe_json_set(config->given, key, NULL);
}

static bool open_parent(branch *plan, const char *dir, const lathe_launch *launch,
                        lathe_error *error) {
    const lathe_record *parent = plan->parent = lathe_record_open(dir, 0);
    plan->edits = lathe_json_object();
    plan->journal = lathe_json_array();
    if (parent->damage)
        return lathe_refuse(error, "%s", parent->damage);
    if (!lathe_plain_check_folder(parent->dir, error))
        return false;
    if (plan->replay && parent->secure)
        return lathe_refuse(error,
                            "run %s is secure: its key was never stored, so it cannot be replayed",
                            parent->id);
    plan->stored = lathe_json_copy(parent->document);
    plan->changed = lathe_build_changes(lathe_json_get(plan->stored, "build"));
    const lathe_task *task =
        lathe_inputs_check(plan->stored, launch, plan->replay ? plan->changed : NULL, error);
    if (!task || !lathe_check_stored_history(parent, task, error))
        return false;
    plan->config = lathe_config_restore(task, lathe_json_get(plan->stored, "start"),
                                        lathe_json_get(plan->stored, "given"));
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++) {
        if ((param->flags & LATHE_EFFECT) && !plan->replay &&
            lathe_config_has(plan->config, param->name))
            return lathe_refuse(
                error,
                "%s: the run acted on the world through this key, and a fork would do so again",
                param->name);
        /* The parent's pace was for whoever watched it, and its outputs are its own. */
        if (lathe_same(param->name, "pace") ||
            (param->type == LATHE_OUTPUT && !(param->flags & LATHE_EFFECT)))
            unset(plan->config, param->name);
    }
    return true;
}

/* `epochs` replaces `steps`, and the other way round. */
static void drop_rival_lengths(lathe_config *config, const lathe_param *changed) {
    const lathe_param *other;
    for (size_t i = 0; (other = lathe_task_param_at(config->task, i)); i++)
        if ((changed->flags & other->flags & LATHE_LENGTH) &&
            (lathe_listed(changed->yields_to, other->name) ||
             lathe_listed(other->yields_to, changed->name)))
            unset(config, other->name);
}

static bool read_change(branch *plan, const lathe_json *change, lathe_error *error) {
    lathe_config *config = plan->config;
    const lathe_param *param = lathe_task_param(config->task, change->key, error);
    lathe_json *value = param ? lathe_config_read_change(config, param, change, error) : NULL;
    if (!value)
        return false;
    const char *key = param->name;
    if ((param->flags & (LATHE_LIVE | LATHE_COMMAND)) && !(param->flags & LATHE_ENGINE)) {
        lathe_json_set(plan->edits, key, value);
        plan->lengthened |= (param->flags & LATHE_LENGTH) != 0;
        return true;
    }
    bool same = lathe_json_equal(value, lathe_json_get(config->values, key));
    bool fresh = lathe_param_needs_fresh_run(param) || (param->flags & LATHE_EFFECT) ||
                 lathe_same(key, "secure");
    if (!same && !fresh) {
        drop_rival_lengths(config, param);
        unset(config, key);
        if (value->kind != LATHE_JSON_NULL) {
            lathe_json_set(config->values, key, lathe_json_copy(value));
            lathe_json_set(config->given, key, lathe_json_copy(value));
        }
        plan->fixed_key_changed |=
            !(param->flags & (LATHE_ENGINE | LATHE_VIEW_ONLY)) && param->type != LATHE_OUTPUT;
    }
    lathe_json_free(value);
    return same || !fresh ||
           lathe_refuse(
               error,
               "%s: a fork cannot change it, as the checkpoint would not fit; start a fresh run",
               key);
}

/* Moves back to a checkpoint that is whole, but not before the one that the parent began at. */
static void pass_over_damage(branch *plan, int64_t own_base) {
    const char *dir = plan->parent->dir;
    while (plan->base > own_base) {
        lathe_error cause = {0};
        lathe_json_free(lathe_checkpoint_verified(dir, plan->base, &cause));
        if (cause.code != LATHE_BAD_INPUT)
            return;
        char *warning = lathe_format("passed over a damaged checkpoint (%s)", cause.message);
        lathe_json_push(plan->changed, lathe_json_string(warning));
        free(warning);
        int64_t earlier = lathe_checkpoint_before(dir, plan->base - 1);
        plan->base = earlier > own_base ? earlier : own_base;
    }
}

static bool choose_start(branch *plan, int64_t at, lathe_error *error) {
    const lathe_record *parent = plan->parent;
    int64_t own_base = lathe_json_get_int(plan->stored, "base", 0);
    if (at > parent->progress.step && at > lathe_checkpoint_before(parent->dir, INT64_MAX))
        return lathe_refuse(error, "--at %" PRId64 ": run %s got only as far as step %" PRId64, at,
                            parent->id, parent->progress.step);
    if (at >= 0 && at < own_base)
        return lathe_refuse(
            error, "--at %" PRId64 ": before step %" PRId64 " this run is its parent %s; fork that",
            at, own_base, parent->parent ? parent->parent : "");
    int64_t latest = at >= 0                           ? at
                     : parent->progress.last_good >= 0 ? parent->progress.last_good
                     : parent->status == LATHE_DONE
                         ? lathe_json_get_int(plan->stored, "first_loop_end", INT64_MAX)
                         : INT64_MAX;
    plan->base = lathe_checkpoint_before(parent->dir, latest > own_base ? latest : own_base);
    if (plan->base < own_base && own_base)
        return lathe_refuse(error, "%s is missing",
                            lathe_checkpoint_place(parent->dir, own_base).text);
    if (plan->base < 0)
        plan->base = 0;
    at = at < 0 ? plan->base : at;
    pass_over_damage(plan, own_base);
    /* A seeded run repeats the steps from the checkpoint exactly, so live keys can change at any
     * step. Other keys hold from the checkpoint on, and a secure run repeats nothing. */
    plan->at = plan->fixed_key_changed || parent->secure ? plan->base : at;
    return true;
}

static void plan_journal(branch *plan) {
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(lathe_in(plan->parent->dir, "journal.jsonl").text, &(int64_t){0}, entries);
    LATHE_JSON_EACH (entry, entries)
        if (lathe_same(lathe_json_get_text(entry, "kind", NULL), "effect") &&
            (plan->replay || lathe_json_get_int(entry, "step", 0) < plan->at))
            lathe_json_push(plan->journal, lathe_json_copy(entry));
    lathe_json *inherited = lathe_edits_in_order(entries), *later = lathe_json_array();
    lathe_config *then = lathe_config_copy(plan->config);
    LATHE_JSON_EACH (entry, inherited) {
        const char *key = lathe_json_get_text(entry, "key", "");
        bool before = lathe_json_get_int(entry, "step", 0) < plan->at;
        if (lathe_same(key, "pace") ||
            (!before && (plan->rewound || lathe_json_get(plan->edits, key))))
            continue;
        if (before)
            lathe_apply_edit(then->values, entry);
        lathe_json_push(before ? plan->journal : later, lathe_json_copy(entry));
    }
    lathe_json_push(plan->journal,
                    lathe_entry(plan->at, plan->replay ? "replay" : "fork", plan->parent->id));
    LATHE_JSON_EACH (setting, plan->edits)
        lathe_json_push(plan->journal, lathe_edit_entry(then, plan->at, setting, "fork"));
    LATHE_JSON_EACH (entry, later)
        lathe_json_push(plan->journal, lathe_json_copy(entry));
    lathe_config_free(then);
    lathe_json_free(later);
    lathe_json_free(inherited);
    lathe_json_free(entries);
}

static bool copy_if_there(const char *from, const char *to, const char *name, int64_t size,
                          lathe_error *error) {
    lathe_place source = lathe_in(from, "%s", name), target = lathe_in(to, "%s", name);
    if (!lathe_path_exists(source.text))
        return true;
    return size < 0 ? lathe_artifact_copy(source.text, target.text, NULL, error)
                    : lathe_file_copy(source.text, target.text, size, error);
}

static bool copy_checkpoint(const char *from, const char *to, int64_t step, lathe_error *error) {
    lathe_checkpoint_pin(from, step);
    lathe_json *position = lathe_checkpoint_verified(from, step, error);
    bool ok =
        position &&
        lathe_artifact_copy(lathe_checkpoint_place(from, step).text,
                            lathe_checkpoint_place(to, step).text, NULL, error) &&
        copy_if_there(from, to, "metrics.jsonl", lathe_json_get_int(position, "metrics_offset", 0),
                      error) &&
        copy_if_there(from, to, "log.jsonl", lathe_json_get_int(position, "log_offset", 0), error);
    LATHE_JSON_EACH (file, lathe_json_get(position, "artifacts"))
        ok = ok &&
             (!lathe_is_inner_path(file->text) || copy_if_there(from, to, file->text, -1, error));
    lathe_checkpoint_pin(to, step);
    lathe_json_free(position);
    return ok;
}

static bool fill_folder(const char *dir, void *context, lathe_error *error) {
    const branch *plan = context;
    lathe_lines journal = {0};
    bool ok = (!plan->base || copy_checkpoint(plan->parent->dir, dir, plan->base, error)) &&
              (!plan->parent->secure ||
               copy_if_there(plan->parent->dir, dir, "spent.jsonl", -1, error)) &&
              copy_if_there(plan->parent->dir, dir, "replies.jsonl", -1, error) &&
              lathe_lines_open(&journal, lathe_in(dir, "journal.jsonl").text, 0, error);
    LATHE_JSON_EACH (entry, plan->journal)
        ok = ok && lathe_lines_append(&journal, entry, error);
    lathe_lines_close(&journal);
    return ok;
}

/* A key that the views take, such as a threshold, loses nothing by coming after the loop. */
static bool edits_steer_a_loop(const branch *plan) {
    const lathe_task *task = plan->config->task;
    if (task->brief) /* it starts again */
        return false;
    LATHE_JSON_EACH (edit, plan->edits) {
        const lathe_param *param = lathe_task_param(task, edit->key, NULL);
        if (!lathe_task_views_take(task, param) || !(param->flags & (LATHE_LIVE | LATHE_VIEW_ONLY)))
            return true;
    }
    return false;
}

static lathe_json *branch_document(const branch *plan) {
    const lathe_record *parent = plan->parent;
    lathe_json *document = lathe_document_new(plan->config);
    lathe_json_set(document, "inputs", lathe_json_copy(lathe_json_get(plan->stored, "inputs")));
    lathe_json_set(document, "models", lathe_json_copy(lathe_json_get(plan->stored, "models")));
    lathe_json_set_text(document, "parent", parent->id);
    lathe_json_set_text(document, "family",
                        lathe_json_get_text(plan->stored, "family", parent->id));
    lathe_json_set_number(document, "base", (double)plan->base);
    lathe_json *notes = lathe_json_set(document, plan->replay ? "changed" : "warnings",
                                       lathe_json_copy(plan->changed));
    int64_t first_loop_end = lathe_json_get_int(plan->stored, "first_loop_end", INT64_MAX);
    if (plan->replay) {
        lathe_json_set_bool(document, "replay", true);
        lathe_json_set_text(document, "parent_dir", parent->dir);
        if (parent->status != LATHE_DONE || lathe_json_get(plan->stored, "stop_at"))
            lathe_json_set_number(document, "stop_at", (double)parent->progress.step);
        return document;
    }
    lathe_json_set_number(document, "forked_at", (double)plan->at);
    if (edits_steer_a_loop(plan) && !plan->fixed_key_changed && !plan->lengthened &&
        plan->at >= first_loop_end)
        lathe_json_push(
            notes, lathe_json_string(
                       "the fork starts where its parent's first loop had ended, so the change "
                       "does not reach that loop; choose an earlier step, or make the run longer"));
    return document;
}

static lathe_run *take_up_branch(branch *plan, const lathe_launch *launch, lathe_error *error) {
    plan_journal(plan);
    char *runs =
        launch->runs ? lathe_runs_folder(launch->runs) : lathe_path_parent(plan->parent->dir);
    lathe_json *document = branch_document(plan);
    int lock;
    char *dir = lathe_folder_create(runs, document, launch, fill_folder, plan, &lock, error);
    lathe_run *run =
        dir ? lathe_run_take_up(dir, document, plan->config->task, lock, launch, error) : NULL;
    if (!dir)
        lathe_json_free(document);
    free(dir);
    free(runs);
    return run;
}

lathe_run *lathe_fork(const char *dir, int64_t at, const lathe_json *changes,
                      const lathe_launch *launch, lathe_error *error) {
    launch = launch ? launch : &(lathe_launch){0};
    branch plan = {.rewound = launch->rewound};
    bool ok = open_parent(&plan, dir, launch, error);
    LATHE_JSON_EACH (change, changes)
        ok = ok && plan.config && read_change(&plan, change, error);
    if (ok && plan.fixed_key_changed && plan.config->task->prepare)
        ok = plan.config->task->prepare(plan.config, error);
    lathe_run *run =
        ok && choose_start(&plan, at, error) ? take_up_branch(&plan, launch, error) : NULL;
    branch_free(&plan);
    return run;
}

lathe_run *lathe_replay(const char *dir, const lathe_launch *launch, lathe_error *error) {
    launch = launch ? launch : &(lathe_launch){0};
    branch plan = {.replay = true};
    lathe_run *run = NULL;
    if (open_parent(&plan, dir, launch, error)) {
        /* A fork's keys may not hold before its checkpoint, so its replay starts there too. */
        plan.at = plan.base = lathe_json_get_int(plan.stored, "base", 0);
        run = take_up_branch(&plan, launch, error);
    }
    branch_free(&plan);
    return run;
}
