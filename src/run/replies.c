#include "run/replies.h"

#include "run/engine.h"

static size_t place_of(lathe_replies *replies, const char *id) {
    size_t place = (size_t)lathe_dictionary_add(&replies->ids, id);
    if (place == replies->count)
        LATHE_PUSH(replies->items, replies->count)->step = -1;
    return place;
}

static void add_line(lathe_buffer *text, const lathe_json *value) {
    lathe_json_write(text, value, false);
    lathe_buffer_char(text, '\n');
}

static void add_record(lathe_buffer *text, const lathe_replies *replies, size_t place, bool body) {
    const lathe_paid_reply *paid = &replies->items[place];
    lathe_json *line = lathe_json_object();
    lathe_json_set_text(line, "id", replies->ids.words.items[place]);
    if (paid->used) {
        lathe_json_set_number(line, "step", (double)paid->step);
        lathe_json_set_bool(line, "in_step", paid->in_step);
        lathe_json_set_number(line, "order", (double)paid->order);
        lathe_json_set_number(line, "serial", (double)paid->serial);
    }
    if (body) {
        lathe_json_set_number(line, "seconds", paid->reply.seconds);
        lathe_json_set(line, "body", lathe_json_copy(paid->reply.body));
    }
    add_line(text, line);
    lathe_json_free(line);
}

static void read_record(void *context, const char *text, size_t length) {
    lathe_replies *replies = context;
    lathe_json *line = lathe_json_parse(text, length, NULL);
    size_t place = place_of(replies, lathe_json_get_text(line, "id", ""));
    lathe_paid_reply *paid = &replies->items[place];
    if (!paid->reply.kind && lathe_reply_read(lathe_json_get(line, "body"), &paid->reply, NULL))
        paid->reply.seconds = lathe_json_get_number(line, "seconds", 0);
    paid->step = lathe_json_get_int(line, "step", -1);
    paid->in_step = lathe_json_get_bool(line, "in_step", false);
    paid->order = lathe_json_get_int(line, "order", 0);
    paid->serial = lathe_json_get_int(line, "serial", 0);
    lathe_json_free(line);
}

static void count_as_used(lathe_replies *replies, lathe_paid_reply *paid) {
    paid->used = true;
    replies->used.calls++;
    replies->used.prompt_tokens += paid->reply.prompt_tokens;
    replies->used.completion_tokens += paid->reply.completion_tokens;
    replies->cut_offs += paid->reply.kind == LATHE_REPLY_CUT_OFF;
}

static int by_order(const void *left, const void *right) {
    const lathe_paid_reply *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* Writes all the used replies in order, and leaves the file open for more. */
static void write_transcript(lathe_replies *replies) {
    lathe_paid_reply *sorted = lathe_duplicate(replies->items, replies->count, sizeof *sorted);
    qsort(sorted, replies->count, sizeof *sorted, by_order);
    lathe_buffer text = {0};
    for (size_t i = 0; i < replies->count; i++)
        if (sorted[i].used)
            add_line(&text, sorted[i].reply.body);
    const char *path = lathe_artifact(replies->run, "transcript", "transcript.jsonl");
    lathe_error *error = lathe_run_error(replies->run);
    lathe_lines_close(&replies->transcript);
    if (lathe_file_write(path, lathe_buffer_text(&text), text.length, LATHE_WRITE_QUICK, error))
        lathe_lines_open(&replies->transcript, path, -1, error);
    lathe_buffer_free(&text);
    free(sorted);
}

void lathe_replies_load(lathe_replies *replies, lathe_run *run) {
    *replies = (lathe_replies){.run = run};
    lathe_place path = lathe_in(run->dir, "replies.jsonl");
    lathe_lines_visit(path.text, &(int64_t){0}, read_record, replies);
    lathe_buffer text = {0};
    for (size_t i = 0; i < replies->count; i++) {
        lathe_paid_reply *paid = &replies->items[i];
        if (!paid->reply.kind)
            continue;
        if (run->position && paid->step >= 0 && paid->step <= run->step) {
            count_as_used(replies, paid);
            paid->claimed = paid->in_step; /* code outside steps may run, and ask, again */
        }
        add_record(&text, replies, i, true);
    }
    /* Spares lose their steps, or a later checkpoint would take them for used. */
    if (text.length)
        lathe_file_write(path.text, text.data, text.length, LATHE_WRITE_DURABLE,
                         lathe_run_error(run));
    lathe_buffer_free(&text);
}

size_t lathe_replies_claim(lathe_replies *replies, const char *hash) {
    for (int time = 1;; time++) {
        char id[96];
        snprintf(id, sizeof id, "%.32s.%d", hash, time);
        size_t place = place_of(replies, id);
        if (!replies->items[place].claimed) {
            replies->items[place].claimed = true;
            return place;
        }
    }
}

void lathe_replies_use(lathe_replies *replies, size_t place, const lathe_reply *fresh,
                       int64_t order, int64_t serial) {
    lathe_run *run = replies->run;
    lathe_error *error = lathe_run_error(run);
    lathe_paid_reply *paid = &replies->items[place];
    if (paid->used)
        return;
    if (fresh && lathe_reply_read(fresh->body, &paid->reply, error))
        paid->reply.seconds = fresh->seconds;
    paid->in_step = lathe_stage_top(run)->stepping;
    paid->step = run->step + paid->in_step;
    paid->order = order;
    paid->serial = serial;
    count_as_used(replies, paid);

    lathe_buffer text = {0};
    add_record(&text, replies, place, fresh);
    if ((replies->file.path ||
         lathe_lines_open(&replies->file, lathe_in(run->dir, "replies.jsonl").text, -1, error)) &&
        lathe_lines_write(&replies->file, &text, error) && fresh)
        lathe_lines_sync(&replies->file, error);
    lathe_buffer_free(&text);
    if (replies->transcript.path)
        lathe_lines_append(&replies->transcript, paid->reply.body, error);
    else
        write_transcript(replies);
}

void lathe_replies_close(lathe_replies *replies) {
    if (replies->used.calls)
        write_transcript(replies);
    lathe_lines_close(&replies->transcript);
    lathe_lines_close(&replies->file);
    for (size_t i = 0; i < replies->count; i++)
        lathe_reply_free(&replies->items[i].reply);
    free(replies->items);
    lathe_dictionary_free(&replies->ids);
}
