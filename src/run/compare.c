#include "run/compare.h"

#include "base/hash.h"

#include <inttypes.h>
#include <math.h>

/* "lr=0.5@40 lr=0.1@90". Past a few, a hash keeps different schedules apart. */
static char *describe_edits(const lathe_record *record) {
    enum { SPELT_OUT = 3 };
    lathe_buffer all = {0};
    size_t count = 0, shown = 0;
    LATHE_JSON_EACH (entry, record->journal) {
        const char *key = lathe_json_get_text(entry, "key", "");
        const lathe_param *param = record->task ? lathe_task_param(record->task, key, NULL) : NULL;
        if (!lathe_listed("edit,command", lathe_json_get_text(entry, "kind", "")) ||
            lathe_same(key, "pace") || (param && (param->flags & LATHE_VIEW_ONLY)))
            continue;
        char *value = lathe_json_plain(lathe_json_get(entry, "new"), 0);
        lathe_buffer_format(&all, "%s%s=%s@%" PRId64, count++ ? " " : "", key, value,
                            lathe_json_get_int(entry, "step", 0));
        shown = count == 1 ? all.length : shown;
        free(value);
    }
    if (count > SPELT_OUT) {
        lathe_digest digest = lathe_hash(all.data, all.length);
        lathe_buffer_truncate(&all, shown);
        lathe_buffer_format(&all, " +%zu more (%.6s)", count - 1, digest.hex);
    }
    return all.data;
}

/* An input is known by its name and contents, so the same file at two paths is no difference. */
static lathe_json *settings_of(const lathe_record *record) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "task", record->task_name);
    LATHE_JSON_EACH (value, record->start) {
        const lathe_param *param =
            record->task ? lathe_task_param(record->task, value->key, NULL) : NULL;
        if (!lathe_listed("pace,checkpoint_every,out", value->key) &&
            !(param && param->type == LATHE_OUTPUT))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    }
    LATHE_JSON_EACH (input, record->inputs) {
        char *text =
            lathe_format("%s (%.8s)", lathe_path_name(lathe_json_get_text(input, "path", "")),
                         lathe_json_get_text(input, "sha256", ""));
        lathe_json_set_text(settings, input->key, text);
        free(text);
    }
    char *edits = describe_edits(record);
    lathe_json_set_text(settings, "edits", edits);
    free(edits);
    if (record->forked_at >= 0)
        lathe_json_set_number(settings, "forked_at", (double)record->forked_at);
    return settings;
}

/* A rerun of one seed is no second sample, so it does not narrow a band. */
static bool is_another_seed(const lathe_group *group, const lathe_record *record,
                            const lathe_json *settings) {
    for (size_t i = 0; i < group->count && !record->secure; i++)
        if (lathe_json_get_int(group->runs[i]->start, "seed", 0) ==
            lathe_json_get_int(record->start, "seed", 0))
            return false;
    lathe_json *mine = lathe_json_copy(settings), *theirs = lathe_json_copy(group->settings);
    lathe_json_set(mine, "seed", NULL);
    lathe_json_set(theirs, "seed", NULL);
    bool same = lathe_json_equal(mine, theirs);
    lathe_json_free(mine);
    lathe_json_free(theirs);
    return same;
}

static void place(lathe_comparison *comparison, const lathe_record *record, bool fold_seeds) {
    lathe_json *settings = settings_of(record);
    lathe_group *group = NULL;
    for (size_t i = 0; i < comparison->group_count && fold_seeds && !group; i++)
        if (is_another_seed(&comparison->groups[i], record, settings))
            group = &comparison->groups[i];
    if (group) {
        lathe_json_free(settings);
        lathe_json_set(group->settings, "seed", NULL);
    } else {
        group = LATHE_PUSH(comparison->groups, comparison->group_count);
        group->settings = settings;
    }
    *LATHE_PUSH(group->runs, group->count) = record;
    *LATHE_PUSH(comparison->records, comparison->count) = record;
}

static void find_differences(lathe_comparison *comparison) {
    bool folded = comparison->group_count < comparison->count;
    for (size_t i = 0; i < comparison->group_count; i++)
        LATHE_JSON_EACH (setting, comparison->groups[i].settings) {
            bool differs = false;
            for (size_t other = 0; other < comparison->group_count; other++)
                differs = differs || !lathe_json_equal(
                                         setting, lathe_json_get(comparison->groups[other].settings,
                                                                 setting->key));
            if (differs && !(folded && lathe_same(setting->key, "seed")) &&
                lathe_strings_find(&comparison->keys, setting->key) < 0)
                lathe_strings_add(&comparison->keys, setting->key);
        }
}

/* A run's name, else its id with what sets it apart if that is short. */
static char *label_of(const lathe_comparison *comparison, const lathe_group *group) {
    enum { LONGEST = 26 };
    const lathe_record *first = group->runs[0];
    lathe_buffer traits = {0};
    for (size_t i = 0; i < comparison->keys.count; i++) {
        const char *key = comparison->keys.items[i];
        char *value = lathe_json_plain(lathe_json_get(group->settings, key), 4);
        bool bare = lathe_listed("edits,task", key);
        if (*value && !lathe_same(key, "forked_at"))
            lathe_buffer_format(&traits, " %s%s%s", bare ? "" : key, bare ? "" : "=", value);
        free(value);
    }
    const char *brief = traits.length <= LONGEST ? lathe_buffer_text(&traits) : "";
    char *label = group->count > 1 ? lathe_format("%s (%zu %s)",
                                                  *brief        ? brief + 1
                                                  : first->name ? first->name
                                                                : first->id,
                                                  group->count, first->secure ? "runs" : "seeds")
                  : first->name    ? lathe_copy(first->name)
                                   : lathe_format("%s%s", first->id, brief);
    lathe_buffer_free(&traits);
    for (const lathe_group *earlier = comparison->groups; earlier < group; earlier++)
        if (lathe_same(earlier->label, label)) {
            char *unique = lathe_format("%s %s", label, first->id);
            free(label);
            label = unique;
        }
    return label;
}

static bool is_input(const lathe_comparison *comparison, const char *key) {
    for (size_t i = 0; i < comparison->count; i++)
        if (lathe_json_get(comparison->records[i]->inputs, key))
            return true;
    return lathe_same(key, "data");
}

static void find_warnings(lathe_comparison *comparison) {
    lathe_strings *warnings = &comparison->warnings;
    for (size_t i = 0; i < comparison->keys.count; i++) {
        const char *key = comparison->keys.items[i];
        const char *what =
            lathe_same(key, "task") ? "are of different tasks"
            : lathe_same(key, "task.lua") || lathe_starts_with(key, "module:")
                ? "ran different code"
            : is_input(comparison, key) || lathe_listed("target,drop", key) ? "saw different data"
            : lathe_listed("split_seed,test_fraction,val_fraction,folds,group_column", key)
                ? "split the data differently"
                : NULL;
        if (what)
            lathe_strings_take(
                warnings,
                lathe_format("the runs %s (%s), so this is not like for like", what, key));
    }
    for (size_t i = 0; i < comparison->count; i++) {
        const lathe_record *record = comparison->records[i];
        if (record->status != LATHE_DONE)
            lathe_strings_take(warnings, lathe_format("run %s is %s, not done", record->id,
                                                      lathe_status_name(record->status)));
    }
}

lathe_comparison *lathe_compare(lathe_record *const *records, size_t count, bool fold_seeds) {
    lathe_comparison *comparison = LATHE_NEW(lathe_comparison);
    for (size_t i = 0; i < count; i++) {
        bool repeated = false;
        for (size_t earlier = 0; earlier < i; earlier++)
            repeated = repeated || lathe_same(records[earlier]->dir, records[i]->dir);
        if (records[i]->damage)
            lathe_strings_take(&comparison->warnings,
                               lathe_format("run %s is damaged, and left out", records[i]->id));
        else if (!repeated)
            place(comparison, records[i], fold_seeds);
    }
    find_differences(comparison);
    for (size_t i = 0; i < comparison->group_count; i++)
        comparison->groups[i].label = label_of(comparison, &comparison->groups[i]);
    find_warnings(comparison);
    return comparison;
}

void lathe_comparison_free(lathe_comparison *comparison) {
    if (!comparison)
        return;
    for (size_t i = 0; i < comparison->group_count; i++) {
        free(comparison->groups[i].label);
        free(comparison->groups[i].runs);
        lathe_json_free(comparison->groups[i].settings);
    }
    free(comparison->groups);
    free(comparison->records);
    lathe_strings_free(&comparison->keys);
    lathe_strings_free(&comparison->warnings);
    free(comparison);
}

lathe_spread lathe_group_result(const lathe_group *group, const char *name) {
    lathe_spread spread = {.min = INFINITY, .max = -INFINITY};
    double squares = 0;
    for (size_t i = 0; i < group->count; i++) { /* Welford's update */
        const lathe_json *result = lathe_json_get(group->runs[i]->results, name);
        double value = lathe_json_to_number(result, 0), before = spread.mean;
        if (value == 0 && !lathe_json_is(result, LATHE_JSON_NUMBER))
            continue;
        spread.mean += value == before ? 0 : (value - before) / (double)(spread.count + 1);
        squares += spread.count++ ? (value - before) * (value - spread.mean) : 0;
        spread.min = fmin(spread.min, value);
        spread.max = fmax(spread.max, value);
    }
    spread.std = spread.count > 1 ? sqrt(squares / (double)(spread.count - 1)) : 0;
    return spread;
}

lathe_strings lathe_comparison_results(const lathe_comparison *comparison) {
    lathe_strings names = {0};
    for (int headline = 1; headline >= 0; headline--)
        for (size_t i = 0; i < comparison->count; i++)
            LATHE_JSON_EACH (result, comparison->records[i]->results)
                if (lathe_same(result->key, comparison->records[i]->headline) == headline &&
                    lathe_strings_find(&names, result->key) < 0)
                    lathe_strings_add(&names, result->key);
    return names;
}

static lathe_json *group_report(const lathe_comparison *comparison, const lathe_group *group,
                                const lathe_strings *names) {
    lathe_json *report = lathe_json_object();
    lathe_json_set_text(report, "label", group->label);
    lathe_json *runs = lathe_json_set(report, "runs", lathe_json_array());
    for (size_t i = 0; i < group->count; i++)
        lathe_json_push(runs, lathe_json_string(group->runs[i]->id));
    lathe_json *config = lathe_json_set(report, "config", lathe_json_object());
    for (size_t i = 0; i < comparison->keys.count; i++)
        lathe_json_set(config, comparison->keys.items[i],
                       lathe_json_copy(lathe_json_get(group->settings, comparison->keys.items[i])));
    lathe_json_set(config, "edits", NULL);
    lathe_json_set_text(report, "edits", lathe_json_get_text(group->settings, "edits", ""));
    lathe_json *results = lathe_json_set(report, "results", lathe_json_object());
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        lathe_spread spread = lathe_group_result(group, name);
        if (!spread.count) {
            lathe_json_set(results, name,
                           lathe_json_copy(lathe_json_get(group->runs[0]->results, name)));
            continue;
        }
        lathe_json *result = lathe_json_set(results, name, lathe_json_object());
        lathe_json_set_number(result, "mean", spread.mean);
        lathe_json_set_number(result, "std", spread.std);
        lathe_json_set_number(result, "min", spread.min);
        lathe_json_set_number(result, "max", spread.max);
        lathe_json_set_number(result, "count", (double)spread.count);
    }
    return report;
}

lathe_json *lathe_comparison_report(const lathe_comparison *comparison) {
    lathe_json *report = lathe_json_object();
    lathe_json_set_number(report, "format", 1);
    lathe_json_set(report, "keys", lathe_json_strings(&comparison->keys));
    lathe_json *groups = lathe_json_set(report, "groups", lathe_json_array());
    lathe_strings names = lathe_comparison_results(comparison);
    for (size_t i = 0; i < comparison->group_count; i++)
        lathe_json_push(groups, group_report(comparison, &comparison->groups[i], &names));
    lathe_strings_free(&names);
    lathe_json_set(report, "warnings", lathe_json_strings(&comparison->warnings));
    return report;
}
