/* One record: its layouts are read into turns, and its text is written back with changes. */
#include "methods/longest/record.h"

#include "base/escape.h"
#include "io/json_reader.h"

static const char BLANKS[] = LATHE_LONGEST_BLANKS;

lathe_longest_record lathe_longest_record_of(const lathe_json_record *raw) {
    return (lathe_longest_record){lathe_copy_bytes(raw->text, raw->size), raw->index, raw->line,
                                  .json = NULL};
}

char *lathe_longest_trimmed(const char *text, size_t size) {
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    size_t skipped = size ? strspn(text, BLANKS) : 0;
    return lathe_copy_bytes(text + skipped, size - skipped);
}

/* As lathe_json_read, but it notes where each value is written. */
static lathe_json *read_value(lathe_json_reader *reader, lathe_longest_record *record) {
    const char *start = reader->at + strspn(reader->at, BLANKS);
    bool is_object = *start == '{';
    lathe_json *value;
    if (is_object || *start == '[') {
        value = is_object ? lathe_json_object() : lathe_json_array();
        lathe_json_enter(reader, *start);
        while (!reader->error.code && lathe_json_next(reader, is_object ? '}' : ']')) {
            char *key = is_object ? lathe_copy(lathe_buffer_text(&reader->key)) : NULL;
            lathe_json *item = read_value(reader, record);
            lathe_json_push(value, item ? item : lathe_json_null())->key = key;
        }
    } else {
        value = lathe_json_read(reader);
    }
    *LATHE_PUSH(record->spans, record->span_count) =
        (lathe_longest_span){value, (size_t)(start - reader->start), (size_t)(reader->at - start)};
    return value;
}

static lathe_longest_span span_of(const lathe_longest_record *record, const lathe_json *value) {
    size_t i = 0;
    while (record->spans[i].value != value)
        i++;
    return record->spans[i];
}

/* A lone \udcXX is read as a byte that is no character. */
static char *mended(char *text) {
    lathe_buffer out = {0};
    for (const char *at = text; *at;) {
        int32_t code = lathe_utf8_next(&at);
        lathe_utf8_add(&out, code < 0 ? 0xfffd : code);
    }
    free(text);
    return lathe_buffer_take(&out);
}

static char *parts_text(const lathe_longest_record *record, const lathe_json *parts);

static char *raw_text(const lathe_longest_record *record, const lathe_json *value) {
    if (!value || value->kind == LATHE_JSON_NULL)
        return lathe_copy("");
    if (value->kind == LATHE_JSON_STRING)
        return lathe_copy(value->text);
    if (value->kind == LATHE_JSON_ARRAY)
        return parts_text(record, value);
    lathe_longest_span span = span_of(record, value);
    return lathe_copy_bytes(record->text + span.start, span.size);
}

/* Parts without text, such as pictures, are left out. */
static char *parts_text(const lathe_longest_record *record, const lathe_json *parts) {
    lathe_strings texts = {0};
    LATHE_JSON_EACH (part, parts) {
        const lathe_json *text =
            part->kind == LATHE_JSON_OBJECT ? lathe_json_get(part, "text") : part;
        if (text)
            lathe_strings_take(&texts, raw_text(record, text));
    }
    char *joined = lathe_strings_join(&texts, "\n");
    lathe_strings_free(&texts);
    return joined;
}

static char *text_of(const lathe_longest_record *record, const lathe_json *value) {
    char *made = lathe_json_is(value, LATHE_JSON_STRING) ? NULL : raw_text(record, value);
    const char *raw = made ? made : value->text;
    char *text = lathe_longest_trimmed(raw, strlen(raw));
    free(made);
    return record->has_surrogates ? mended(text) : text;
}

char *lathe_longest_member(const lathe_longest_record *record, const char *key) {
    const lathe_json *value = lathe_json_get(record->json, key);
    return value ? text_of(record, value) : NULL;
}

/* Takes `text`. */
static void add_turn(lathe_longest_record *record, const char *role, char *text,
                     const lathe_json *source) {
    bool answers = lathe_listed("assistant,gpt,chatgpt,model", role);
    role = answers ? "assistant" : lathe_same(role, "human") ? "user" : role;
    *LATHE_PUSH(record->turns, record->turn_count) =
        (lathe_longest_turn){lathe_copy(role), text, answers, source};
}

static const lathe_json *either(const lathe_json *object, const char *key, const char *other) {
    const lathe_json *value = lathe_json_get(object, key);
    return value && value->kind != LATHE_JSON_NULL ? value : lathe_json_get(object, other);
}

static void read_messages(lathe_longest_record *record, const lathe_json *messages) {
    LATHE_JSON_EACH (message, messages) {
        char *role = text_of(record, either(message, "role", "from"));
        const lathe_json *content = either(message, "content", "value");
        if (*role)
            add_turn(record, role, text_of(record, content), content);
        free(role);
    }
}

static void read_pair(lathe_longest_record *record, const lathe_longest_fields *fields,
                      const lathe_json *response) {
    const lathe_json *json = record->json;
    const lathe_json *named = fields->prompt ? lathe_json_get(json, fields->prompt) : NULL;
    char *prompt = text_of(record, named ? named : either(json, "instruction", "prompt"));
    char *input = text_of(record, named ? NULL : lathe_json_get(json, "input"));
    if (*prompt && *input)
        add_turn(record, "user", lathe_format("%s\n\n%s", prompt, input), NULL);
    else if (*prompt || *input || response)
        add_turn(record, "user", lathe_copy(*prompt ? prompt : input), NULL);
    if (response)
        add_turn(record, "assistant", text_of(record, response), response);
    free(prompt);
    free(input);
}

static void read_layout(lathe_longest_record *record, const lathe_longest_fields *fields) {
    const lathe_json *json = record->json;
    const lathe_json *named = fields->response ? lathe_json_get(json, fields->response) : NULL;
    const lathe_json *messages =
        json->kind == LATHE_JSON_ARRAY ? json : either(json, "conversations", "messages");
    if (!named && lathe_json_is(messages, LATHE_JSON_ARRAY))
        read_messages(record, messages);
    else
        read_pair(record, fields, named ? named : lathe_json_get(json, "output"));
}

static bool read_json(lathe_longest_record *record) {
    lathe_json_reader reader = {
        .start = record->text, .at = record->text, .end = strchr(record->text, '\0')};
    record->json = read_value(&reader, record);
    lathe_buffer_free(&reader.key);
    if (!reader.error.code && reader.at == reader.end)
        return true;
    const char *after_place = strstr(reader.error.message, ": ");
    record->problem = lathe_format("not JSON (%s)",
                                   after_place ? after_place + 2 : "there is text after the value");
    lathe_json_replace(&record->json, NULL);
    return false;
}

bool lathe_longest_parse(lathe_longest_record *record, const lathe_longest_fields *fields) {
    if (!read_json(record))
        return false;
    record->has_surrogates = strstr(record->text, "\\udc") || strstr(record->text, "\\uDC");
    record->named = (!fields->prompt || lathe_json_get(record->json, fields->prompt)) &&
                    (!fields->response || lathe_json_get(record->json, fields->response));
    read_layout(record, fields);
    for (size_t i = 0; i < record->turn_count; i++)
        if (record->turns[i].answers && *record->turns[i].text)
            return true;
    record->problem = lathe_copy("no assistant text");
    return false;
}

void lathe_longest_record_shed(lathe_longest_record *record) {
    for (size_t i = 0; i < record->turn_count; i++) {
        free(record->turns[i].role);
        free(record->turns[i].text);
    }
    free(record->turns);
    free(record->spans);
    lathe_json_free(record->json);
    *record = (lathe_longest_record){record->text, record->index, record->line,
                                     .named = record->named, .problem = record->problem};
}

void lathe_longest_record_free(lathe_longest_record *record) {
    lathe_longest_record_shed(record);
    free(record->problem);
    free(record->text);
    *record = (lathe_longest_record){0};
}

char *lathe_longest_joined(const lathe_longest_record *record, bool answers) {
    lathe_buffer out = {0};
    for (size_t i = 0; i < record->turn_count; i++)
        if (record->turns[i].answers == answers)
            lathe_buffer_format(&out, "%s%s", out.length ? "\n\n" : "", record->turns[i].text);
    return lathe_buffer_take(&out);
}

char *lathe_longest_transcript(const lathe_longest_record *record, size_t count) {
    if (count == 1)
        return lathe_copy(record->turns[0].text);
    lathe_buffer out = {0};
    for (size_t i = 0; i < count; i++)
        lathe_buffer_format(&out, "%s%s: %s", i ? "\n\n" : "", record->turns[i].role,
                            record->turns[i].text);
    return lathe_buffer_take(&out);
}

char *lathe_longest_rewritten(const lathe_longest_record *record, char *const *texts) {
    lathe_buffer out = {0};
    size_t done = 0;
    for (size_t i = 0; i < record->turn_count; i++) {
        const lathe_json *source = record->turns[i].source;
        if (!texts[i] || !source)
            continue;
        lathe_longest_span span = span_of(record, source);
        bool parts = lathe_json_get(lathe_json_at(source, 0), "type");
        lathe_buffer_bytes(&out, record->text + done, span.start - done);
        lathe_buffer_add(&out, parts ? "[{\"type\": \"text\", \"text\": " : "");
        lathe_json_write_string(&out, texts[i]);
        lathe_buffer_add(&out, parts ? "}]" : "");
        done = span.start + span.size;
    }
    lathe_buffer_add(&out, record->text + done);
    return lathe_buffer_take(&out);
}

static void write_key(lathe_buffer *out, const char *key) {
    lathe_buffer_add(out, out->length ? ", " : "{");
    lathe_json_write_string(out, key);
    lathe_buffer_add(out, ": ");
}

char *lathe_longest_extended(const lathe_longest_record *record, const lathe_json *members) {
    lathe_buffer out = {0};
    LATHE_JSON_EACH (member, record->json) {
        if (!member->key || lathe_json_get(members, member->key))
            continue;
        write_key(&out, member->key);
        lathe_longest_span span = span_of(record, member);
        for (const char *at = record->text + span.start; span.size--; at++)
            if (*at != '\n' && *at != '\r')
                lathe_buffer_char(&out, *at);
    }
    LATHE_JSON_EACH (member, members) {
        write_key(&out, member->key);
        lathe_json_write(&out, member, false);
    }
    lathe_buffer_add(&out, out.length ? "}" : "{}");
    return lathe_buffer_take(&out);
}
