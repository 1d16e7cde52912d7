#include "run/tensorboard.h"

#include "base/escape.h"

#include <math.h>
#include <pthread.h>

/* Field numbers, from TensorBoard's event.proto, summary.proto and tensor.proto. */
enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_SIMPLE = 2, VALUE_TENSOR = 8, VALUE_METADATA = 9 };
enum { METADATA_PLUGIN = 1, PLUGIN_NAME = 1, TENSOR_TYPE = 1, TENSOR_STRINGS = 8, TYPE_STRING = 7 };
enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

static uint32_t crc_table[256];

static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
        crc_table[byte] = crc;
    }
}

uint32_t lathe_crc32c(const void *bytes, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ crc_table[(crc ^ ((const unsigned char *)bytes)[i]) & 255];
    return ~crc;
}

static void add_little_endian(lathe_buffer *out, uint64_t value, int size) {
    for (int i = 0; i < size; i++)
        lathe_buffer_char(out, (char)(value >> 8 * i));
}

static void add_varint(lathe_buffer *out, uint64_t value) {
    for (; value > 127; value >>= 7)
        lathe_buffer_char(out, (char)(value | 128));
    lathe_buffer_char(out, (char)value);
}

static void add_field(lathe_buffer *out, unsigned field, unsigned wire) {
    add_varint(out, field << 3 | wire);
}

static void add_bytes(lathe_buffer *out, unsigned field, const char *bytes, size_t size) {
    add_field(out, field, WIRE_BYTES);
    add_varint(out, size);
    lathe_buffer_bytes(out, bytes, size);
}

/* Frees `inner`. */
static void add_message(lathe_buffer *out, unsigned field, lathe_buffer *inner) {
    add_bytes(out, field, lathe_buffer_text(inner), inner->length);
    lathe_buffer_free(inner);
}

/* Writes the bytes with their checksum, which is masked, and frees them. */
static void write_checked(FILE *stream, lathe_buffer *bytes) {
    uint32_t crc = lathe_crc32c(bytes->data, bytes->length);
    add_little_endian(bytes, (uint32_t)((crc >> 15 | crc << 17) + 0xa282ead8u), 4);
    fwrite(bytes->data, 1, bytes->length, stream);
    lathe_buffer_free(bytes);
}

typedef struct {
    double wall_time, step;
} moment;

static void write_event(FILE *stream, moment when, unsigned field, lathe_buffer *content) {
    lathe_buffer event = {0}, length = {0};
    uint64_t bits;
    memcpy(&bits, &when.wall_time, sizeof bits);
    add_field(&event, EVENT_WALL_TIME, WIRE_64_BITS);
    add_little_endian(&event, bits, 8);
    add_field(&event, EVENT_STEP, WIRE_VARINT);
    add_varint(&event, (uint64_t)fmin(fmax(when.step, 0), 0x1p62));
    add_message(&event, field, content);
    add_little_endian(&length, event.length, 8);
    write_checked(stream, &length);
    write_checked(stream, &event);
}

/* `value` lacks only its tag, which must be UTF-8. */
static void write_value(FILE *stream, moment when, const char *tag, lathe_buffer *value) {
    lathe_buffer summary = {0};
    char *shown = lathe_printable(tag);
    add_bytes(value, VALUE_TAG, shown, strlen(shown));
    add_message(&summary, SUMMARY_VALUE, value);
    write_event(stream, when, EVENT_SUMMARY, &summary);
    free(shown);
}

static void write_scalar(FILE *stream, moment when, const char *tag, double number) {
    lathe_buffer value = {0};
    float single = (float)number;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    add_field(&value, VALUE_SIMPLE, WIRE_32_BITS);
    add_little_endian(&value, bits, 4);
    write_value(stream, when, tag, &value);
}

/* TensorBoard draws text as Markdown, so an object becomes a table of escaped cells. */
static void write_table(FILE *stream, moment when, const char *tag, const lathe_json *object) {
    lathe_buffer text = {0}, tensor = {0}, plugin = {0}, metadata = {0}, value = {0};
    lathe_buffer_add(&text, "| key | value |\n|---|---|\n");
    LATHE_JSON_EACH (member, object) {
        char *plain = lathe_json_plain(member, 0);
        lathe_buffer_add(&text, "| ");
        lathe_escape_markdown(&text, member->key ? member->key : "");
        lathe_buffer_add(&text, " | ");
        lathe_escape_markdown(&text, plain);
        lathe_buffer_add(&text, " |\n");
        free(plain);
    }
    add_field(&tensor, TENSOR_TYPE, WIRE_VARINT);
    add_varint(&tensor, TYPE_STRING);
    add_message(&tensor, TENSOR_STRINGS, &text);
    add_bytes(&plugin, PLUGIN_NAME, "text", strlen("text"));
    add_message(&metadata, METADATA_PLUGIN, &plugin);
    add_message(&value, VALUE_TENSOR, &tensor);
    add_message(&value, VALUE_METADATA, &metadata);
    write_value(stream, when, tag, &value);
}

/* TensorBoard keeps one value for a tag and a step, so a step's entries share a table. */
static void write_journal(FILE *stream, const lathe_record *record, double step) {
    lathe_json *rows = lathe_json_object();
    LATHE_JSON_EACH (entry, record->journal) {
        if (lathe_json_get_number(entry, "step", 0) != step)
            continue;
        lathe_buffer details = {0};
        LATHE_JSON_EACH (part, entry) {
            char *plain = lathe_json_plain(part, 0);
            if (part->key && !lathe_listed("step,kind", part->key))
                lathe_buffer_format(&details, "%s%s %s", details.length ? ", " : "", part->key,
                                    plain);
            free(plain);
        }
        char *label =
            lathe_format("%zu %s", rows->count + 1, lathe_json_get_text(entry, "kind", ""));
        lathe_json_set_text(rows, label, lathe_buffer_text(&details));
        lathe_buffer_free(&details);
        free(label);
    }
    write_table(stream, (moment){record->created, step}, "journal", rows);
    lathe_json_free(rows);
}

/* The journal's first step after `step`, or infinity. */
static double next_journal_step(const lathe_record *record, double step) {
    double next = INFINITY;
    LATHE_JSON_EACH (entry, record->journal)
        if (lathe_json_get_number(entry, "step", 0) > step)
            next = fmin(next, lathe_json_get_number(entry, "step", 0));
    return next;
}

/* In the order of steps: a reader takes a step that goes back for a restart, and drops data. */
static void write_history(FILE *stream, const lathe_record *record) {
    size_t *at = lathe_alloc(record->series_count, sizeof *at);
    for (double noted = next_journal_step(record, -1);;) {
        double step = noted;
        for (size_t s = 0; s < record->series_count; s++)
            if (at[s] < record->series[s].count)
                step = fmin(step, record->series[s].steps[at[s]]);
        if (step == INFINITY)
            break;
        for (size_t s = 0; s < record->series_count; s++) {
            const lathe_history *series = &record->series[s];
            for (; at[s] < series->count && series->steps[at[s]] == step; at[s]++)
                write_scalar(stream,
                             (moment){record->created + fmax(series->times[at[s]], 0), step},
                             series->name, series->values[at[s]]);
        }
        if (step == noted) {
            write_journal(stream, record, step);
            noted = next_journal_step(record, step);
        }
    }
    free(at);
}

static void write_run(FILE *stream, const lathe_record *record) {
    moment start = {record->created, 0},
           end = {record->created + record->progress.seconds, (double)record->progress.step};
    lathe_buffer version = {0};
    lathe_buffer_add(&version, "brain.Event:2");
    write_event(stream, start, EVENT_FILE_VERSION, &version);
    lathe_json *config = lathe_json_object();
    lathe_json_set_text(config, "task", record->task_name);
    lathe_json_merge(config, record->start);
    write_table(stream, start, "config", config);
    lathe_json_free(config);
    write_history(stream, record);
    LATHE_JSON_EACH (result, record->results) {
        char *tag = lathe_format("results/%s", result->key);
        if (result->kind == LATHE_JSON_NUMBER)
            write_scalar(stream, end, tag, result->number);
        free(tag);
    }
    if (record->results->count)
        write_table(stream, end, "results", record->results);
}

char *lathe_tensorboard_export(const lathe_record *record, const char *folder, lathe_error *error) {
    char *name = lathe_format("events.out.tfevents.%.0f.lathe-%s", record->created, record->id);
    char *path = lathe_path_join(folder, name);
    lathe_draft draft;
    bool ok = lathe_folder_make(folder, error) && lathe_draft_open(&draft, path, error);
    if (ok)
        write_run(draft.stream, record);
    if (!ok || !lathe_draft_commit(&draft, LATHE_WRITE_QUICK, error))
        lathe_replace(&path, NULL);
    free(name);
    return path;
}
