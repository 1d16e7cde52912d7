/* Orders for a run: queued in memory if this process owns it, else left in its inbox. */
#include "run/engine.h"

#include "base/clock.h"

#include <inttypes.h>
#include <unistd.h>

static const char *const order_names[] = {"set",        "pause", "continue",  "step",
                                          "checkpoint", "stop",  "interrupt", "unwatch"};
_Static_assert(LATHE_COUNT(order_names) == LATHE_DO_UNWATCH + 1, "a name for each order");

lathe_order_kind lathe_order_kind_of(const lathe_json *order) {
    size_t kind = 0;
    while (kind < LATHE_COUNT(order_names) &&
           !lathe_same(order_names[kind], lathe_json_get_text(order, "do", NULL)))
        kind++;
    return (lathe_order_kind)kind;
}

/* With no `config` the task is unknown here, and its owner does the checking. */
static lathe_json *check_order(const lathe_config *config, lathe_order order, lathe_error *error) {
    if (order.kind > LATHE_DO_UNWATCH ||
        (order.kind == LATHE_DO_SET &&
         (!lathe_json_is(order.settings, LATHE_JSON_OBJECT) || !order.settings->count))) {
        lathe_refuse(error, order.kind == LATHE_DO_SET ? "nothing to set; give key=value"
                                                       : "unknown order");
        return NULL;
    }
    lathe_json *json = lathe_json_object();
    lathe_json_set_text(json, "do", order_names[order.kind]);
    lathe_json_set_text(json, "origin", order.origin);
    if (order.kind != LATHE_DO_SET)
        return json;
    lathe_json *settings = lathe_json_set(json, "settings", lathe_json_object());
    LATHE_JSON_EACH (setting, order.settings) {
        lathe_json *value = config ? lathe_config_check_edit(config, setting->key, setting, error)
                                   : lathe_json_copy(setting);
        if (!lathe_json_set(settings, setting->key, value)) {
            lathe_json_free(json);
            return NULL;
        }
    }
    return json;
}

static bool ends_run(lathe_order_kind kind) {
    return kind == LATHE_DO_STOP || kind == LATHE_DO_INTERRUPT;
}

/* Called with `mutex` held. These take hold at once, without waiting for a boundary. */
static void note_order(lathe_run *run, lathe_order_kind kind) {
    if (kind == LATHE_DO_UNWATCH) {
        run->watched = false;
        run->least_seconds = 0;
    }
    if (!ends_run(kind))
        return;
    if (run->ending_asked == LATHE_GOING)
        run->ending_asked_at = lathe_clock();
    else if (kind == LATHE_DO_INTERRUPT && lathe_clock() > run->ending_asked_at + 1)
        run->cancel = true; /* it is taking too long over its report */
    if (run->ending_asked != LATHE_INTERRUPTED)
        run->ending_asked = kind == LATHE_DO_STOP ? LATHE_STOPPING : LATHE_INTERRUPTED;
    lathe_announce();
}

static bool refuse_ended(const char *id, const char *status, lathe_error *error) {
    return lathe_refuse(error, "run %s is %s, not live; `lathe %s %s` goes on from it", id, status,
                        lathe_same(status, "done") ? "fork" : "resume", id);
}

/* Returns the order's number, or 0 if it is refused. */
static int64_t queue_order(lathe_run *run, lathe_order order, lathe_error *error) {
    pthread_mutex_lock(&run->mutex);
    lathe_config *config = lathe_config_copy(run->config);
    pthread_mutex_unlock(&run->mutex);
    lathe_json *checked = check_order(config, order, error);
    lathe_config_free(config);
    if (!checked)
        return 0;
    int64_t number = 0;
    pthread_mutex_lock(&run->mutex);
    if (lathe_status_is_live(run->status)) {
        note_order(run, order.kind);
        lathe_json_push(run->orders, checked);
        number = ++run->orders_queued;
        pthread_cond_broadcast(&run->changed);
    } else {
        refuse_ended(lathe_run_id(run), lathe_status_name(run->status), error);
        lathe_json_free(checked);
    }
    pthread_mutex_unlock(&run->mutex);
    return number;
}

bool lathe_run_order(lathe_run *run, lathe_order order, lathe_error *error) {
    return queue_order(run, order, error) > 0;
}

static void collect_file(lathe_run *run, const char *name) {
    lathe_place place = lathe_in(run->dir, "inbox/%s", name);
    lathe_error error = {0};
    lathe_json *json = lathe_json_load(place.text, &error);
    lathe_order order = {lathe_order_kind_of(json), lathe_json_get(json, "settings"),
                         lathe_json_get_text(json, "origin", "inbox")};
    /* A pause or stop that was meant for an earlier owner is not for this one. */
    bool stale = order.kind != LATHE_DO_SET &&
                 lathe_json_get_int(json, "attempt", run->attempt) != run->attempt;
    int64_t number = json && !stale ? queue_order(run, order, &error) : 0;
    if (number) {
        lathe_json_set_number(run->inbox, name, (double)number);
    } else {
        lathe_json *entry = lathe_entry(lathe_run_progress(run).step, "refused", order.origin);
        lathe_json_set_text(entry, "order", name);
        lathe_json_set_text(entry, "text", error.message);
        if (error.code)
            lathe_lines_append(&run->journal, entry, NULL);
        lathe_json_free(entry);
        unlink(place.text);
    }
    lathe_json_free(json);
}

void lathe_inbox_collect(lathe_run *run) {
    lathe_strings names = lathe_folder_list(lathe_in(run->dir, "inbox").text, false);
    for (size_t i = 0; i < names.count && !run->disowned; i++)
        if (!lathe_json_get(run->inbox, names.items[i]))
            collect_file(run, names.items[i]);
    lathe_strings_free(&names);
}

void lathe_inbox_acknowledge(lathe_run *run, int64_t done) {
    while (run->inbox->count && run->inbox->items[0]->number <= (double)done) {
        unlink(lathe_in(run->dir, "inbox/%s", run->inbox->items[0]->key).text);
        lathe_json_free(lathe_json_take_at(run->inbox, 0));
    }
}

static bool refuse_too_late(const char *dir, lathe_error *error) {
    return lathe_refuse(error, "run %s ended before it could take the order", lathe_path_name(dir));
}

static bool send_here(lathe_run *run, lathe_order order, double patience, bool *taken,
                      lathe_error *error) {
    int64_t number = queue_order(run, order, error);
    double deadline = lathe_clock() + patience;
    pthread_mutex_lock(&run->mutex);
    while (number && !run->ended && (run->orders_shown < number || ends_run(order.kind)) &&
           lathe_clock() < deadline)
        lathe_wait_at_most(&run->changed, &run->mutex, deadline - lathe_clock());
    *taken = number && run->orders_shown >= number;
    bool missed = run->ended && !*taken && !ends_run(order.kind);
    pthread_mutex_unlock(&run->mutex);
    return number && (!missed || refuse_too_late(run->dir, error));
}

static bool was_accepted(const char *dir, const char *name, int64_t offset, lathe_error *error) {
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(lathe_in(dir, "journal.jsonl").text, &offset, entries);
    bool accepted = true;
    LATHE_JSON_EACH (entry, entries)
        if (lathe_same(lathe_json_get_text(entry, "order", NULL), name))
            accepted = lathe_refuse(error, "%s", lathe_json_get_text(entry, "text", "refused"));
    lathe_json_free(entries);
    return accepted;
}

static bool post(lathe_record *record, lathe_json *order, double patience, bool *taken,
                 lathe_error *error) {
    static atomic_uint posted;
    char name[96]; /* names sort by time, which is the order in which the owner takes them */
    snprintf(name, sizeof name, "%017.0f-%ld-%06u.json", lathe_wall_time() * 1e6, (long)getpid(),
             posted++);
    lathe_json_set(order, "attempt", lathe_json_copy(lathe_json_get(record->document, "attempt")));
    lathe_place place = lathe_in(record->dir, "inbox/%s", name);
    int64_t journal_size = lathe_file_size(lathe_in(record->dir, "journal.jsonl").text);
    if (!lathe_json_save(order, place.text, LATHE_WRITE_QUICK, error))
        return lathe_error_at(error, "run %s is read-only from here", record->id);
    for (double deadline = lathe_clock() + patience; lathe_clock() < deadline; lathe_sleep(0.01)) {
        lathe_record_refresh(record, 0);
        bool ended = !lathe_status_is_live(record->status);
        if (ended) /* the owner acknowledges just after its last write, and then lets go */
            for (int look = 0; look < 100 && lathe_folder_is_locked(record->dir); look++)
                lathe_sleep(0.01);
        if ((*taken = !lathe_path_exists(place.text)))
            return was_accepted(record->dir, name, journal_size > 0 ? journal_size : 0, error);
        if (ended) {
            unlink(place.text);
            return (*taken = ends_run(lathe_order_kind_of(order))) ||
                   refuse_too_late(record->dir, error);
        }
    }
    return true;
}

static bool send_elsewhere(const char *dir, lathe_order order, double patience, bool *taken,
                           lathe_error *error) {
    lathe_record *record = lathe_record_open(dir, 0);
    lathe_json *checked = NULL;
    if (record->damage) {
        lathe_refuse(error, "%s", record->damage);
    } else if (!lathe_status_is_live(record->status)) {
        refuse_ended(record->id, lathe_status_name(record->status), error);
    } else {
        lathe_config *config =
            record->task ? lathe_config_restore(record->task, record->config, record->given) : NULL;
        checked = check_order(config, order, error);
        lathe_config_free(config);
    }
    bool ok = checked && post(record, checked, patience, taken, error);
    lathe_json_free(checked);
    lathe_record_free(record);
    return ok;
}

bool lathe_send(const char *dir, lathe_order order, double patience, bool *taken,
                lathe_error *error) {
    bool was_taken = false;
    lathe_run *run = lathe_run_find(lathe_path_name(dir));
    bool ok = run && lathe_same_file(run->dir, dir)
                  ? send_here(run, order, patience, &was_taken, error)
                  : send_elsewhere(dir, order, patience, &was_taken, error);
    lathe_run_release(run);
    if (taken)
        *taken = was_taken;
    return ok;
}
