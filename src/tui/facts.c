#include "tui/facts.h"

#include "run/control.h"
#include "run/folder.h"

#include <math.h>
#include <unistd.h>

static char *headline_of(const lathe_record *record) {
    const lathe_json *value = record->headline ? lathe_record_headline(record) : NULL;
    if (!value)
        return NULL;
    char *number = lathe_task_format(record->task, record->headline, value, 3);
    char *text = lathe_format("%s %s", record->headline, number);
    free(number);
    return text;
}

static char *tags_of(const lathe_record *record) {
    lathe_buffer tags = {0};
    LATHE_JSON_EACH (tag, lathe_json_get(record->labels, "tags"))
        lathe_buffer_format(&tags, "%s%s", tags.length ? " " : "", lathe_json_to_text(tag, ""));
    return lathe_buffer_take(&tags);
}

static bool is_ours(const lathe_record *record) {
    lathe_run *run = lathe_run_find(record->id);
    if (run)
        lathe_run_release(run);
    return run != NULL;
}

static lathe_json *object_like(const lathe_json *object) {
    return lathe_json_is(object, LATHE_JSON_OBJECT) ? lathe_json_copy(object) : lathe_json_object();
}

lathe_run_facts *lathe_facts_of(const lathe_record *record) {
    lathe_run_facts *facts = LATHE_NEW(lathe_run_facts);
    lathe_status status = record->damage ? LATHE_RUN_FAILED : record->status;
    *facts = (lathe_run_facts){
        .dir = lathe_copy(record->dir),
        .id = lathe_copy(record->id ? record->id : lathe_path_name(record->dir)),
        .damage = lathe_copy(record->damage),
        .task_name = lathe_copy(record->task_name ? record->task_name : ""),
        .message = lathe_copy(record->message),
        .parent = lathe_copy(record->parent),
        .host = lathe_copy(record->host),
        .name = lathe_copy(record->name),
        .note = lathe_copy(record->note),
        .tags = tags_of(record),
        .headline = headline_of(record),
        .task = record->task,
        .status = status,
        .progress = record->progress,
        .forked_at = record->damage ? -1 : record->forked_at,
        .created = record->created,
        .is_replay = record->is_replay,
        .elsewhere = record->elsewhere,
        .attached = lathe_status_is_live(status) && !is_ours(record),
        .trend_count = record->trend_count,
        .start = object_like(record->start),
        .config = object_like(record->config),
        .given = object_like(record->given),
        .results = object_like(record->results),
        .last = object_like(record->last),
    };
    memcpy(facts->trend, record->trend, sizeof facts->trend);
    facts->read_only = facts->attached && access(lathe_in(record->dir, "inbox/.").text, W_OK) != 0;
    return facts;
}

void lathe_facts_free(lathe_run_facts *facts) {
    if (!facts)
        return;
    char *texts[] = {facts->dir,     facts->id,     facts->damage,  facts->task_name,
                     facts->message, facts->parent, facts->host,    facts->name,
                     facts->note,    facts->tags,   facts->headline};
    lathe_json *objects[] = {facts->start, facts->config, facts->given, facts->results,
                             facts->last};
    for (size_t i = 0; i < LATHE_COUNT(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < LATHE_COUNT(objects); i++)
        lathe_json_free(objects[i]);
    free(facts);
}

lathe_json *lathe_facts_settings(const lathe_run_facts *facts) {
    lathe_json *settings = lathe_json_copy(facts->given);
    LATHE_JSON_EACH (value, facts->config)
        if (!lathe_json_equal(value, lathe_json_get(facts->start, value->key)))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    LATHE_JSON_EACH (value, facts->start)
        if (!lathe_json_get(facts->config, value->key))
            lathe_json_set(settings, value->key, lathe_json_null());
    return settings;
}

lathe_json *lathe_facts_fresh_settings(const lathe_run_facts *facts) {
    lathe_json *settings = lathe_facts_settings(facts);
    const lathe_param *param;
    for (size_t i = 0; facts->task && (param = lathe_task_param_at(facts->task, i)); i++)
        if (param->type == LATHE_OUTPUT && !(param->flags & (LATHE_EFFECT | LATHE_REQUIRED)))
            lathe_json_set(settings, param->name, NULL);
    return settings;
}

const char *lathe_facts_state(const lathe_run_facts *facts) {
    return facts->damage                                       ? "damaged"
           : facts->attached && facts->status == LATHE_RUNNING ? "attached"
                                                               : lathe_status_name(facts->status);
}

int lathe_facts_ink(const lathe_run_facts *facts) {
    static const int inks[] = {
        [LATHE_QUEUED] = LATHE_INK_FAINT,   [LATHE_RUNNING] = LATHE_INK_GOOD,
        [LATHE_PAUSED] = LATHE_INK_WARNING, [LATHE_STOPPED] = LATHE_INK_PLAIN,
        [LATHE_DONE] = LATHE_INK_PLAIN,     [LATHE_RUN_FAILED] = LATHE_INK_BAD,
        [LATHE_CRASHED] = LATHE_INK_BAD};
    return inks[facts->status];
}

/* The filter. */

static bool has_word(const lathe_run_facts *facts, const char *word) {
    const char *texts[] = {facts->id,
                           facts->task_name,
                           lathe_facts_state(facts),
                           facts->name,
                           facts->note,
                           facts->tags,
                           lathe_path_name(lathe_json_get_text(facts->config, "data", ""))};
    for (size_t i = 0; i < LATHE_COUNT(texts); i++)
        if (texts[i] && strcasestr(texts[i], word))
            return true;
    return false;
}

static const lathe_json *value_of(const lathe_run_facts *facts, const char *key) {
    const lathe_json *value = lathe_json_get(facts->results, key);
    value = value ? value : lathe_json_get(facts->last, key);
    return value ? value : lathe_json_get(facts->config, key);
}

static bool has_tag(const lathe_run_facts *facts, const char *tag) {
    lathe_strings tags = lathe_split(facts->tags, ' ');
    bool found = lathe_strings_find(&tags, tag) >= 0;
    lathe_strings_free(&tags);
    return found;
}

static bool is_equal(const lathe_run_facts *facts, const char *key, const char *wanted) {
    if (lathe_same(key, "method"))
        return lathe_starts_with(facts->task_name, wanted) &&
               facts->task_name[strlen(wanted)] == '.';
    if (lathe_listed("state,status", key))
        return lathe_same(wanted, lathe_facts_state(facts)) ||
               lathe_same(wanted, lathe_status_name(facts->status));
    if (lathe_same(key, "tag"))
        return has_tag(facts, wanted);
    if (lathe_listed("task,name", key))
        return lathe_same(wanted, *key == 't' ? facts->task_name : facts->name);
    const lathe_json *value = value_of(facts, key);
    double number;
    if (lathe_json_is(value, LATHE_JSON_NUMBER) && lathe_number_parse(wanted, &number))
        return value->number == number;
    char *text = value ? lathe_json_plain(value, 0) : NULL;
    bool equal = text && (lathe_same(text, wanted) || lathe_same(lathe_path_name(text), wanted));
    free(text);
    return equal;
}

/* A comparison that is still being typed holds for every run. */
static bool term_holds(const lathe_run_facts *facts, char *term) {
    char *sign = term + strcspn(term, "<>=!"), *wanted = sign + strspn(sign, "<>=!");
    if (!*sign || !*wanted)
        return *sign || has_word(facts, term);
    char relation = *sign;
    bool or_equal = sign[1] == '=';
    *sign = '\0';
    if (relation == '=' || relation == '!')
        return is_equal(facts, term, wanted) == (relation == '=');
    double bound, value = lathe_json_to_number(value_of(facts, term), NAN);
    return !lathe_number_parse(wanted, &bound) || (or_equal && value == bound) ||
           (relation == '<' ? value < bound : value > bound);
}

bool lathe_facts_match(const lathe_run_facts *facts, const char *filter) {
    lathe_strings terms = lathe_split(filter, ' ');
    bool holds = true;
    for (size_t i = 0; holds && i < terms.count; i++)
        holds = term_holds(facts, terms.items[i]);
    lathe_strings_free(&terms);
    return holds;
}
