#include "run/need.h"

#include "base/arena_gauge.h"
#include "base/number.h"
#include "base/room.h"
#include "run/engine.h"

#include <math.h>

/* Adds "; lower a or b, or give a smaller c", and how to go on. */
static void advise(lathe_buffer *message, const lathe_run *run, const lathe_strings *keys) {
    lathe_strings kinds[3] = {0};
    for (size_t i = 0; i < keys->count; i++) {
        const lathe_param *param = lathe_task_param(run->task, keys->items[i], NULL);
        if (!param)
            continue;
        bool number = param->type == LATHE_NUMBER || param->type == LATHE_INTEGER ||
                      param->type == LATHE_INTEGERS;
        bool file = param->type == LATHE_INPUT;
        if (!file || lathe_config_has(run->config, param->name))
            lathe_strings_add(&kinds[number ? 0 : file ? 2 : 1], param->name);
    }
    static const char *const verbs[] = {"lower", "change", "give a smaller input as"};
    const char *joint = "; ";
    for (size_t kind = 0; kind < LATHE_COUNT(kinds); kind++) {
        if (kinds[kind].count) {
            lathe_buffer_format(message, "%s%s", joint, verbs[kind]);
            joint = ", or ";
        }
        for (size_t i = 0; i < kinds[kind].count; i++)
            lathe_buffer_format(message, "%s %s",
                                !i                          ? ""
                                : i + 1 < kinds[kind].count ? ","
                                                            : " or",
                                kinds[kind].items[i]);
        lathe_strings_free(&kinds[kind]);
    }
    if (run->checkpoint_step > 0)
        lathe_buffer_format(message, "; with more memory, `lathe resume %s` goes on",
                            lathe_run_id(run));
}

static bool refuse(lathe_run *run, lathe_buffer *message, lathe_strings *keys) {
    advise(message, run, keys);
    lathe_error *error = lathe_run_error(run);
    error->code = LATHE_OK;
    lathe_refuse(error, "%s", message->data);
    lathe_buffer_free(message);
    lathe_strings_free(keys);
    return false;
}

/* What is taken and will stay so. The arena's spare blocks go first, and a resumed run's checkpoint
 * is left out, as the task's estimate counts those arrays. */
static double held_by(lathe_run *run) {
    lathe_arena_drop_spares(&run->context.arena);
    double held = (double)lathe_room_taken();
    for (size_t i = 0; run->position && i < run->saved.arrays.count; i++)
        held -= (double)lathe_array_bytes(&run->saved.arrays.items[i].array);
    return fmax(held, 0);
}

bool lathe_need(lathe_run *run, double bytes, const char *keys) {
    enum { TOO_LITTLE_TO_TELL = 16 << 20 };
    if (!lathe_ok(&run->context) || !(bytes >= TOO_LITTLE_TO_TELL))
        return lathe_ok(&run->context);
    lathe_room room = lathe_room_allowed();
    bytes += held_by(run);
    if (bytes <= (double)room.bytes)
        return true;
    lathe_buffer message = {0};
    lathe_buffer_format(&message, "this run needs about %s of memory, and the limit is %s (%s)",
                        lathe_format_bytes(bytes).text, lathe_format_bytes((double)room.bytes).text,
                        room.source);
    lathe_strings names = lathe_split(keys, ',');
    return refuse(run, &message, &names);
}

static double bytes_of_trial(lathe_context *context, int64_t rows, void (*work)(void *, int64_t),
                             void *user) {
    lathe_arena kept = context->arena;
    context->arena = (lathe_arena){.limit = kept.limit};
    work(user, rows);
    double bytes = (double)lathe_arena_peak(&context->arena);
    lathe_arena_free(&context->arena);
    context->arena = kept;
    return bytes;
}

double lathe_rehearse(lathe_context *context, int64_t rows, void (*work)(void *user, int64_t rows),
                      void *user) {
    const double enough_to_scale = 8e6; /* more than kernels' scratch, which does not grow */
    double before = 0, each = 0;
    for (int64_t tried = rows < 2 ? rows : 2, last = 0; tried > 0 && lathe_ok(context);
         last = tried, tried *= 2) {
        double bytes = bytes_of_trial(context, tried, work, user);
        if (bytes * (double)rows / (double)tried < (double)lathe_memory_limit() / 8)
            return bytes;
        each = last ? fmax(bytes - before, 0) / (double)(tried - last) : 0;
        if (2 * tried > rows || (last && bytes - before > enough_to_scale))
            return bytes + each * (double)(rows - tried);
        before = bytes;
    }
    return 0;
}

static double largest(const lathe_json *value) {
    double most = lathe_json_to_number(value, 0);
    LATHE_JSON_EACH (item, value)
        most = fmax(most, lathe_json_to_number(item, 0));
    return most;
}

static bool was_raised(const lathe_param *param, const lathe_json *value) {
    if (param->type == LATHE_INPUT)
        return value->text && !lathe_listed(param->choices, value->text);
    if (param->type != LATHE_INTEGER && param->type != LATHE_INTEGERS)
        return lathe_same(param->name, "arch") ||
               (lathe_same(param->name, "preset") && lathe_same(value->text, "paper"));
    if (param->flags & (LATHE_ENGINE | LATHE_LENGTH) || lathe_ends_with(param->name, "seed") ||
        lathe_ends_with(param->name, "steps"))
        return false;
    lathe_json *typed = lathe_json_string(param->initial ? param->initial : "");
    lathe_error unused = {0};
    lathe_json *usual = lathe_param_read(param, typed, &unused);
    bool raised = largest(value) > largest(usual);
    lathe_json_free(usual);
    lathe_json_free(typed);
    return raised;
}

void lathe_need_explain(lathe_run *run) {
    if (!lathe_room_was_lacking(lathe_run_error(run)))
        return;
    lathe_strings keys = {0};
    pthread_mutex_lock(&run->mutex);
    const lathe_json *start = lathe_json_get(run->document, "start");
    LATHE_JSON_EACH (value, run->config->values) {
        const lathe_param *param = lathe_task_param(run->task, value->key, NULL);
        const lathe_json *first = lathe_json_get(start, value->key);
        bool chosen = lathe_json_get(run->config->given, value->key) || !first ||
                      !lathe_json_equal(first, value);
        if (param && chosen && was_raised(param, value))
            lathe_strings_add(&keys, param->name);
    }
    pthread_mutex_unlock(&run->mutex);
    lathe_buffer message = {0};
    lathe_buffer_add(&message, lathe_run_error(run)->message);
    refuse(run, &message, &keys);
}
