/* Which rows are to go, and in which request. */
#include "methods/unlearn/study.h"

#include <inttypes.h>
#include <math.h>

static const char *source_key(const lathe_config *config) {
    static const char *const keys[] = {"requests", "forget", "forget_rows", "forget_class"};
    for (size_t i = 0; i < LATHE_COUNT(keys); i++)
        if (lathe_config_has(config, keys[i]))
            return keys[i];
    return "forget_count";
}

static bool add_class(const lathe_unlearn_study *study, const char *name, lathe_json *rows,
                      lathe_error *error) {
    long wanted = lathe_strings_find(&study->data.classes, name);
    if (wanted < 0)
        return lathe_refuse_unknown(error, "class", name, &study->data.classes);
    const int64_t *labels = study->all.y->data;
    for (int64_t i = 0; i < study->all.count; i++)
        if (labels[i] == wanted)
            lathe_json_push(rows, lathe_json_number((double)study->roll.rows[i]));
    return rows->count || lathe_refuse(error, "no training row has the class '%.60s'", name);
}

static bool add_row(const lathe_unlearn_study *study, double row, lathe_json *rows,
                    lathe_error *error) {
    lathe_json_push(rows, lathe_json_number(row));
    return lathe_unlearn_place(study->roll, row, error) >= 0;
}

static bool add_random(lathe_unlearn_study *study, lathe_json *filed, lathe_error *error) {
    int64_t each = lathe_config_int(study->config, "forget_count"), left = 0;
    int64_t requests = lathe_json_get_int(study->config->values, "request_count", 1);
    int64_t *order = lathe_unlearn_indices(study->context, study->all.count);
    if (!order)
        return false;
    /* Not the run's key, which a secure run changes when it resumes. */
    lathe_rng rng = lathe_rng_seeded((uint64_t)lathe_config_int(study->config, "seed"), "forget");
    lathe_rng_permutation(&rng, order, study->all.count);
    for (int64_t i = 0; i < study->all.count; i++)
        if (!study->deleted_by[order[i]])
            order[left++] = order[i];
    if (each * requests >= left)
        return lathe_refuse(error, "deleting %" PRId64 " of %" PRId64 " rows would leave none",
                            each * requests, left);
    lathe_json *rows = NULL;
    for (int64_t i = 0; i < each * requests; i++) {
        rows = i % each ? rows : lathe_json_push(filed, lathe_json_array());
        lathe_json_push(rows, lathe_json_number((double)study->roll.rows[order[i]]));
    }
    return true;
}

/* How many rows would remain once all that is filed has gone. */
static int64_t remaining(lathe_unlearn_study *study) {
    lathe_arena_mark scope = lathe_scope_open(study->context);
    int64_t *going = lathe_unlearn_indices(study->context, study->all.count), left = 0;
    LATHE_JSON_EACH (rows, going ? lathe_json_get(study->memo, "filed") : NULL)
        LATHE_JSON_EACH (row, rows)
            going[lathe_unlearn_place(study->roll, row->number, NULL)] = 1;
    for (int64_t i = 0; going && i < study->all.count; i++)
        left += !going[i] && !study->deleted_by[i];
    lathe_scope_close(study->context, scope);
    return left;
}

bool lathe_unlearn_read_keys(lathe_unlearn_study *study) {
    lathe_error *error = &study->context->error;
    lathe_json *filed = lathe_json_get(study->memo, "filed");
    const char *key = source_key(study->config);
    const char *text = lathe_json_get_text(study->config->values, key, "");
    int64_t before = remaining(study);
    if (lathe_same(key, "requests")) {
        lathe_unlearn_read_requests(text, study->roll, filed, error);
    } else if (lathe_same(key, "forget")) {
        lathe_unlearn_read_list(text, study->roll, filed, error);
    } else if (lathe_same(key, "forget_class")) {
        add_class(study, text, lathe_json_push(filed, lathe_json_array()), error);
    } else if (lathe_same(key, "forget_rows")) {
        lathe_json *rows = lathe_json_push(filed, lathe_json_array());
        LATHE_JSON_EACH (row, lathe_config_list(study->config, key))
            add_row(study, row->number, rows, error);
    } else {
        add_random(study, filed, error);
    }
    int64_t after = error->code ? -1 : remaining(study);
    if (after == 0)
        lathe_refuse(error, "it deletes every training row, and leaves nothing to learn from");
    if (after == before)
        lathe_refuse(error, "all its rows have been deleted already, so there is nothing to do");
    return !error->code || lathe_error_at(error, "%s", key);
}

void lathe_unlearn_file(lathe_unlearn_study *study, const char *text) {
    lathe_error why = {0};
    lathe_json *filed = lathe_json_get(study->memo, "filed");
    lathe_json *rows = lathe_json_push(filed, lathe_json_array());
    bool is_class = lathe_starts_with(text, "class:");
    lathe_strings words = lathe_split(is_class ? NULL : text, ',');
    if (is_class)
        add_class(study, text + strlen("class:"), rows, &why);
    for (size_t i = 0; i < words.count; i++) {
        double row;
        if (lathe_number_parse(words.items[i], &row))
            add_row(study, row, rows, &why);
        else
            lathe_refuse(&why, "'%.40s' is not a row number", words.items[i]);
    }
    lathe_strings_free(&words);
    if (!why.code && !remaining(study))
        lathe_refuse(&why, "it would leave no training row");
    if (why.code) {
        lathe_warn(study->run, "request %.60s was NOT filed: %s", text, why.message);
        lathe_json_free(lathe_json_take_at(filed, filed->count - 1));
    } else {
        lathe_log(study->run, "filed a request for %zu rows", rows->count);
    }
}

static bool is_among(int64_t deleted_by, int64_t first, int64_t last) {
    return deleted_by && deleted_by >= first && deleted_by <= last;
}

lathe_unlearn_rows lathe_unlearn_select(lathe_unlearn_study *study, int64_t first, int64_t last,
                                        bool retained) {
    int64_t *places = lathe_unlearn_indices(study->context, study->all.count), count = 0;
    for (int64_t i = 0; places && i < study->all.count; i++)
        if (is_among(study->deleted_by[i], first, last) != retained)
            places[count++] = i;
    return lathe_unlearn_pick(study->context, study->all, places, count);
}

lathe_json *lathe_unlearn_row_numbers(const lathe_unlearn_study *study, int64_t first,
                                      int64_t last) {
    lathe_json *rows = lathe_json_array();
    for (int64_t i = 0; i < study->all.count; i++)
        if (is_among(study->deleted_by[i], first, last))
            lathe_json_push(rows, lathe_json_number((double)study->roll.rows[i]));
    return rows;
}

bool lathe_unlearn_admit(lathe_unlearn_study *study) {
    size_t had = study->request_count, repeats = 0;
    LATHE_JSON_EACH (rows, lathe_json_get(study->memo, "filed")) {
        size_t fresh = 0;
        LATHE_JSON_EACH (row, rows) {
            int64_t place = lathe_unlearn_place(study->roll, lathe_json_to_number(row, -1), NULL);
            if (place >= 0 && !study->deleted_by[place]) {
                study->deleted_by[place] = (int64_t)study->request_count + 1;
                fresh++;
            }
        }
        repeats += rows->count - fresh;
        if (fresh)
            LATHE_PUSH(study->requests, study->request_count)->estimate =
                lathe_unlearn_vector(study->context, study->size);
    }
    lathe_json_set(study->memo, "filed", lathe_json_array());
    if (repeats)
        lathe_log(study->run, "%zu rows were repeats, or deleted already, and count once", repeats);
    if (study->request_count == had)
        return false;
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, LATHE_UNLEARN_ORIGINAL);
    for (int set = 0; set < LATHE_UNLEARN_SETS; set++) {
        if (set != LATHE_UNLEARN_TEST)
            study->sets[set] =
                lathe_unlearn_select(study, -1, INT64_MAX, set == LATHE_UNLEARN_RETAIN);
        study->before[set] = lathe_unlearn_ask(&f, study->sets[set]);
    }
    for (int role = 0; role < LATHE_UNLEARN_MODELS; role++)
        study->models[role].present = study->models[role].audited = false;
    return lathe_ok(study->context);
}
