/* The JSON of chat requests, replies and complaints. */
#include "io/chat_wire.h"

#include "base/escape.h"

#include <math.h>
#include <sodium.h>

static lathe_json *valid_text(const char *text) {
    lathe_buffer valid = {0};
    while (text && *text) {
        int32_t code_point = lathe_utf8_next(&text);
        lathe_utf8_add(&valid, code_point < 0 ? 0xfffd : code_point);
    }
    lathe_json *string = lathe_json_string(lathe_buffer_text(&valid));
    lathe_buffer_free(&valid);
    return string;
}

static lathe_json *add_object(lathe_json *array, const char *key, const char *text) {
    lathe_json *object = lathe_json_push(array, lathe_json_object());
    lathe_json_set_text(object, key, text);
    return object;
}

static lathe_json *content_of(const lathe_question *question) {
    if (!question->image)
        return valid_text(question->text);
    const unsigned char *bytes = question->image;
    size_t size = question->image_size;
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = lathe_alloc(room, 1);
    sodium_bin2base64(encoded, room, bytes, size, sodium_base64_VARIANT_ORIGINAL);
    char *url =
        lathe_format("data:image/%s;base64,%s", size && *bytes == 0xff ? "jpeg" : "png", encoded);
    lathe_json *parts = lathe_json_array();
    lathe_json_set(add_object(parts, "type", "text"), "text", valid_text(question->text));
    lathe_json *picture = add_object(parts, "type", "image_url");
    lathe_json_set_text(lathe_json_set(picture, "image_url", lathe_json_object()), "url", url);
    free(url);
    free(encoded);
    return parts;
}

char *lathe_chat_request(const lathe_chat *chat, const lathe_question *question,
                         bool completion_tokens, bool temperature) {
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "model", chat->model);
    lathe_json *messages = lathe_json_set(request, "messages", lathe_json_array());
    if (question->system)
        lathe_json_set(add_object(messages, "role", "system"), "content",
                       valid_text(question->system));
    lathe_json_set(add_object(messages, "role", "user"), "content", content_of(question));
    lathe_json_set_number(
        request, completion_tokens ? "max_completion_tokens" : "max_tokens",
        ldexp((double)chat->options.max_tokens, question->cut_offs < 3 ? question->cut_offs : 3));
    if (temperature)
        lathe_json_set_number(request, "temperature", chat->options.temperature);
    LATHE_JSON_EACH (extra, chat->extra_body)
        lathe_json_set(request, extra->key,
                       extra->kind == LATHE_JSON_NULL ? NULL : lathe_json_copy(extra));
    lathe_json_set_bool(request, "stream", false);
    char *text = lathe_json_text(request, false);
    lathe_json_free(request);
    return text;
}

static void blank(char **text, const char *key) {
    if (!key || !*text || !strstr(*text, key))
        return;
    lathe_buffer kept = {0};
    const char *rest = *text;
    for (const char *found; (found = strstr(rest, key)); rest = found + strlen(key)) {
        lathe_buffer_bytes(&kept, rest, (size_t)(found - rest));
        lathe_buffer_add(&kept, "[key]");
    }
    lathe_buffer_add(&kept, rest);
    free(*text);
    *text = lathe_buffer_take(&kept);
}

void lathe_chat_blank_key(lathe_json *value, const char *key) {
    blank(&value->text, key);
    blank(&value->key, key);
    LATHE_JSON_EACH (item, value)
        lathe_chat_blank_key(item, key);
}

/* On one line, without terminal escapes, and cut at about `most` bytes. */
static char *plain_line(const char *text, size_t most) {
    lathe_buffer line = {0};
    while (*text && line.length < most) {
        int32_t c = lathe_utf8_next(&text);
        if (c == 0x1b && *text == '[') {
            text += 1 + strspn(text + 1, "0123456789;:?");
            text += *text != '\0';
        } else if (c == 0x1b && *text == ']') {
            text += strcspn(text, "\a\x1b");
        } else if (c > ' ' && (c < 0x7f || c >= 0xa0)) {
            lathe_utf8_add(&line, c);
        } else if (line.length && line.data[line.length - 1] != ' ') {
            lathe_buffer_char(&line, ' ');
        }
    }
    if (line.length && line.data[line.length - 1] == ' ')
        lathe_buffer_truncate(&line, line.length - 1);
    return lathe_buffer_take(&line);
}

static const char *stated_message(const lathe_json *body) {
    const char *text = lathe_json_get_text(lathe_json_get(body, "error"), "message", NULL);
    static const char *const keys[] = {"error", "message", "detail"};
    for (size_t i = 0; !text && i < LATHE_COUNT(keys); i++)
        text = lathe_json_get_text(body, keys[i], NULL);
    return text;
}

char *lathe_chat_complaint(const char *body, const char *key) {
    lathe_json *parsed = lathe_json_parse(body, strlen(body), NULL);
    const char *stated = stated_message(parsed);
    /* Written anew, JSON shows a key that it had escaped. */
    char *whole = stated   ? lathe_copy(stated)
                  : parsed ? lathe_json_text(parsed, false)
                           : lathe_copy(body);
    blank(&whole, key); /* before the cut, which could leave a part of it */
    char *line = plain_line(whole, stated ? 320 : 200);
    free(whole);
    lathe_json_free(parsed);
    return line;
}

/* A string, or the text of a list of parts. */
static char *joined_text(const lathe_json *content) {
    lathe_buffer text = {0};
    lathe_buffer_add(&text, lathe_json_to_text(content, ""));
    LATHE_JSON_EACH (part, lathe_json_is(content, LATHE_JSON_ARRAY) ? content : NULL)
        if (lathe_listed("text,output_text", lathe_json_get_text(part, "type", "text")))
            lathe_buffer_add(&text,
                             lathe_json_get_text(part, "text", lathe_json_to_text(part, "")));
    return lathe_buffer_take(&text);
}

/* Thinking leads the content. Its opening tag may have been in the prompt's template, and its
 * closing tag is missing if it was cut off. Returns the answer, and adds the rest to `thought`. */
static char *split_thinking(char *content, lathe_buffer *thought) {
    static const char OPEN[] = "<think>", CLOSE[] = "</think>";
    lathe_buffer answer = {0};
    for (bool first = true;; first = false) {
        char *open = strstr(content, OPEN), *close = strstr(content, CLOSE);
        if (open && (!close || open < close)) {
            lathe_buffer_bytes(&answer, content, (size_t)(open - content));
            content = open + strlen(OPEN);
        } else if (!close || !first) {
            lathe_buffer_add(&answer, content);
            break;
        }
        lathe_buffer_bytes(thought, content, close ? (size_t)(close - content) : strlen(content));
        if (!close)
            break;
        content = close + strlen(CLOSE);
    }
    return lathe_buffer_take(&answer);
}

static char *trimmed(char *text) {
    char *copy = lathe_copy(lathe_trim(text));
    free(text);
    return copy;
}

static int64_t token_count(const lathe_json *body, const char *key) {
    double count = lathe_json_get_number(lathe_json_get(body, "usage"), key, 0);
    return count > 0 && count < 1e12 ? (int64_t)count : 0;
}

bool lathe_reply_read(const lathe_json *body, lathe_reply *reply, lathe_error *error) {
    *reply = (lathe_reply){0};
    bool bare = lathe_json_is(body, LATHE_JSON_STRING);
    const lathe_json *choices = lathe_json_get(body, "choices");
    if (!bare && !lathe_json_is(choices, LATHE_JSON_ARRAY))
        return lathe_refuse(error, "a reply is a JSON string, or a response with `choices`");
    const lathe_json *choice = lathe_json_at(choices, 0);
    const lathe_json *message = lathe_json_get(choice, "message");
    const char *finish = lathe_json_get_text(choice, "finish_reason", "");
    const char *apart = lathe_json_get_text(message, "reasoning_content", "");
    lathe_buffer thought = {0};
    lathe_buffer_add(&thought, *apart ? apart : lathe_json_get_text(message, "reasoning", ""));
    char *content = joined_text(bare ? body : lathe_json_get(message, "content"));
    reply->text = trimmed(split_thinking(content, &thought));
    reply->reasoning = trimmed(lathe_buffer_take(&thought));
    free(content);

    reply->kind = lathe_same(finish, "length") ? LATHE_REPLY_CUT_OFF : LATHE_REPLY_WHOLE;
    if (lathe_same(finish, "content_filter") || *lathe_json_get_text(message, "refusal", "")) {
        reply->kind = LATHE_REPLY_REFUSED;
        reply->text[0] = '\0';
    } else if (!*reply->text && lathe_same(finish, "stop")) { /* servers misfile answers there */
        lathe_replace(&reply->text, reply->reasoning);
    }
    reply->body = lathe_json_copy(body);
    reply->prompt_tokens = token_count(body, "prompt_tokens");
    reply->completion_tokens = token_count(body, "completion_tokens");
    return true;
}

void lathe_reply_free(lathe_reply *reply) {
    free(reply->text);
    free(reply->reasoning);
    lathe_json_free(reply->body);
    *reply = (lathe_reply){0};
}
