#include "support/mock_server.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/sha1.h"
#include "io/json_lines.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

struct mock_server {
    int listener;
    char url[40];
    pthread_t acceptor, *threads;
    size_t thread_count;
    atomic_bool stopping;
    pthread_mutex_t mutex; /* for the rest */
    lathe_json *rules, *requests;
    mock_handler handler;
    void *context;
    lathe_lines log;
};

typedef struct {
    mock_server *server;
    int socket;
} connection;

/* False once the client has left or the server stops. */
static bool read_more(const connection *client, lathe_buffer *raw) {
    while (poll(&(struct pollfd){client->socket, POLLIN, 0}, 1, 10) <= 0)
        if (client->server->stopping)
            return false;
    char bytes[1 << 16];
    ssize_t size = read(client->socket, bytes, sizeof bytes);
    if (size > 0)
        lathe_buffer_bytes(raw, bytes, (size_t)size);
    return size > 0;
}

static lathe_json *read_request(const connection *client, lathe_buffer *raw) {
    while (!strstr(lathe_buffer_text(raw), "\r\n\r\n"))
        if (!read_more(client, raw) || !isupper((unsigned char)*raw->data)) /* such as TLS */
            return NULL;
    const char *text = lathe_buffer_text(raw);
    size_t head_size = (size_t)(strstr(text, "\r\n\r\n") - text) + 4;
    char *head = lathe_copy_bytes(raw->data, head_size);
    lathe_strings lines = lathe_split(head, '\n'), words = lathe_split(lines.items[0], ' ');
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "method", words.items[0]);
    lathe_json_set_text(request, "path", words.count > 1 ? words.items[1] : "");
    lathe_json *headers = lathe_json_set(request, "headers", lathe_json_object());
    for (size_t i = 1; i < lines.count && strchr(lines.items[i], ':'); i++) {
        char *at = lines.items[i];
        for (; *at != ':'; at++)
            *at = (char)tolower((unsigned char)*at);
        *at = '\0';
        lathe_json_set_text(headers, lines.items[i], lathe_trim(at + 1));
    }
    size_t size = strtoul(lathe_json_get_text(headers, "content-length", "0"), NULL, 10);
    while (raw->length < head_size + size && read_more(client, raw))
        continue;
    lathe_json_set(request, "body",
                   lathe_json_parse(raw->data + head_size, raw->length - head_size, NULL));
    lathe_strings_free(&words);
    lathe_strings_free(&lines);
    free(head);
    return request;
}

static lathe_json *parse(const char *text) {
    lathe_error error = {0};
    lathe_json *value = lathe_json_parse(text, strlen(text), &error);
    if (!value) {
        fprintf(stderr, "the mock's script: %s\n", error.message);
        abort();
    }
    return value;
}

/* Called with the mutex held. */
static lathe_json *choose_rule(mock_server *server, const lathe_json *request, const char *raw) {
    bool for_models = strstr(lathe_json_get_text(request, "path", ""), "/models");
    for (size_t i = 0; i < server->rules->count; i++) {
        lathe_json *rule = server->rules->items[i];
        const char *match = lathe_json_get_text(rule, "match", NULL);
        if (match ? !strstr(raw, match) : for_models)
            continue;
        double times = lathe_json_get_number(rule, "times", 1);
        if (times <= 1 && !lathe_json_get_bool(rule, "always", false))
            return lathe_json_take_at(server->rules, i);
        lathe_json_set_number(rule, "times", times - 1);
        return lathe_json_copy(rule);
    }
    if (for_models)
        return parse("{\"body\": {\"data\": [{\"id\": \"mock\"}]}}");
    lathe_json *rule = server->handler ? server->handler(server->context, request) : NULL;
    return rule ? rule : parse("{\"status\": 410, \"body\": \"the mock has no rule for this\"}");
}

typedef struct {
    int64_t status;
    lathe_json *headers;
    lathe_buffer body;
} answer;

static void add_completion(answer *out, const char *content, const char *finish) {
    lathe_buffer_add(&out->body, "{\"choices\":[{\"message\":{\"role\":\"assistant\",\"content\":");
    lathe_json_write_string(&out->body, content);
    lathe_buffer_format(&out->body,
                        "},\"finish_reason\":\"%s\"}],"
                        "\"usage\":{\"prompt_tokens\":10,\"completion_tokens\":5}}",
                        finish);
}

static const char *last_text(const lathe_json *request) {
    const lathe_json *messages = lathe_json_get(lathe_json_get(request, "body"), "messages");
    const lathe_json *content =
        lathe_json_get(lathe_json_at(messages, lathe_json_count(messages) - 1), "content");
    return lathe_json_to_text(content, lathe_json_get_text(lathe_json_at(content, 0), "text", ""));
}

static lathe_digest git_hash(const char *bytes, size_t size) {
    char head[32];
    lathe_sha1 state = lathe_sha1_start();
    lathe_sha1_add(&state, head, (size_t)snprintf(head, sizeof head, "blob %zu", size) + 1);
    lathe_sha1_add(&state, bytes, size);
    return lathe_sha1_finish(&state);
}

static void add_hub_file(answer *out, const lathe_json *rule, const lathe_json *request) {
    const char *path = lathe_json_get_text(request, "path", ""),
               *middle = strstr(path, "/resolve/");
    char *model = lathe_format("%s%.*s", lathe_json_get_text(rule, "hub", ""),
                               middle ? (int)(middle - path) : 0, path);
    char *file = lathe_path_join(model, lathe_path_name(path));
    size_t size = 0;
    char *bytes = lathe_file_read(file, &size, NULL);
    lathe_json_set_text(
        out->headers, "X-Repo-Commit",
        lathe_json_get_text(rule, "commit", "1111111111222222222233333333334444444444"));
    if (!bytes) {
        out->status = lathe_is_folder(model) ? 404 : 401;
        lathe_json_set_text(out->headers, "X-Error-Code",
                            out->status == 404 ? "EntryNotFound" : "RepoNotFound");
    } else {
        lathe_digest tag =
            lathe_ends_with(file, ".safetensors") ? lathe_hash(bytes, size) : git_hash(bytes, size);
        char *quoted = lathe_format("\"%s\"", tag.hex);
        lathe_json_set_text(out->headers, "ETag", quoted);
        free(quoted);
        const char *range = lathe_json_get_text(lathe_json_get(request, "headers"), "range", NULL);
        bool partial = range && !lathe_json_get_bool(rule, "ignore_range", false);
        size_t from = partial ? strtoul(range + strlen("bytes="), NULL, 10) : 0;
        out->status = from > size ? 416 : partial ? 206 : 200;
        if (size && lathe_json_get_bool(rule, "corrupt", false))
            bytes[size - 1] ^= 1;
        if (from < size)
            lathe_buffer_bytes(&out->body, bytes + from, size - from);
    }
    free(bytes);
    free(file);
    free(model);
}

static answer compose(const lathe_json *rule, const lathe_json *request) {
    answer out = {.status = 200, .headers = lathe_json_object()};
    const lathe_json *body = lathe_json_get(rule, "body");
    const char *reply = lathe_json_get(rule, "echo")
                            ? last_text(request)
                            : lathe_json_to_text(rule, lathe_json_get_text(rule, "reply", NULL));
    if (reply)
        add_completion(&out, reply, lathe_json_get_text(rule, "finish", "stop"));
    else if (lathe_json_get(rule, "hub"))
        add_hub_file(&out, rule, request);
    else if (body && body->kind == LATHE_JSON_STRING)
        lathe_buffer_add(&out.body, body->text);
    else if (body)
        lathe_json_write(&out.body, body, false);
    lathe_buffer_format(&out.body, "%*s", (int)lathe_json_get_int(rule, "pad", 0), "");
    out.status = lathe_json_get_int(rule, "status", out.status);
    lathe_json_merge(out.headers, lathe_json_get(rule, "headers"));
    return out;
}

static void put(const connection *client, const char *bytes, size_t size) {
    for (ssize_t sent; size && (sent = send(client->socket, bytes, size, MSG_NOSIGNAL)) > 0;) {
        bytes += sent;
        size -= (size_t)sent;
    }
}

static void respond(const connection *client, const lathe_json *rule, const lathe_json *request) {
    answer out = compose(rule, request);
    size_t chunk = (size_t)lathe_json_get_int(rule, "chunk", 0), size = out.body.length;
    size_t cut = (size_t)lathe_json_get_int(rule, "cut", (int64_t)size);
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "HTTP/1.1 %d Mock\r\nConnection: close\r\n", (int)out.status);
    LATHE_JSON_EACH (header, out.headers)
        lathe_buffer_format(&text, "%s: %s\r\n", header->key, lathe_json_to_text(header, ""));
    if (chunk)
        lathe_buffer_add(&text, "Transfer-Encoding: chunked\r\n\r\n");
    else
        lathe_buffer_format(&text, "Content-Length: %zu\r\n\r\n", size);
    put(client, text.data, text.length);
    if (!chunk && !lathe_same(lathe_json_get_text(request, "method", ""), "HEAD"))
        put(client, out.body.data, cut < size ? cut : size);
    for (size_t at = 0, piece = chunk; piece; at += piece) {
        piece = size - at < chunk ? size - at : chunk;
        lathe_buffer_truncate(&text, 0);
        lathe_buffer_format(&text, "%zx\r\n%.*s\r\n", piece, (int)piece, out.body.data + at);
        put(client, text.data, text.length);
    }
    lathe_buffer_free(&text);
    lathe_buffer_free(&out.body);
    lathe_json_free(out.headers);
}

static void *serve(void *argument) {
    connection *client = argument;
    mock_server *server = client->server;
    lathe_buffer raw = {0};
    lathe_json *request = read_request(client, &raw);
    if (request) {
        pthread_mutex_lock(&server->mutex);
        lathe_json *rule = choose_rule(server, request, lathe_buffer_text(&raw));
        lathe_json_push(server->requests, request);
        if (server->log.path)
            lathe_lines_append(&server->log, request, NULL);
        pthread_mutex_unlock(&server->mutex);
        while ((int64_t)mock_count(server) < lathe_json_get_int(rule, "await", 0) &&
               !server->stopping)
            lathe_sleep(0.002);
        bool hang = lathe_json_get_bool(rule, "hang", false);
        if (lathe_json_get_bool(rule, "reset", false))
            setsockopt(client->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                       sizeof(struct linger));
        else if (!hang || lathe_json_get(rule, "cut"))
            respond(client, rule, request);
        while (hang && read_more(client, &raw))
            continue;
        lathe_json_free(rule);
    }
    close(client->socket);
    lathe_buffer_free(&raw);
    free(client);
    return NULL;
}

static void *accept_all(void *argument) {
    mock_server *server = argument;
    while (!server->stopping) {
        if (poll(&(struct pollfd){server->listener, POLLIN, 0}, 1, 50) <= 0)
            continue;
        connection client = {server, accept(server->listener, NULL, NULL)};
        if (client.socket < 0)
            continue;
        setsockopt(client.socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        pthread_create(LATHE_PUSH(server->threads, server->thread_count), NULL, serve,
                       lathe_duplicate(&client, 1, sizeof client));
    }
    return NULL;
}

mock_server *mock_start(const char *script) {
    mock_server *server = LATHE_NEW(mock_server);
    server->rules = parse(script ? script : "[]");
    server->requests = lathe_json_array();
    pthread_mutex_init(&server->mutex, NULL);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    server->listener = socket(AF_INET, SOCK_STREAM, 0);
    if (server->listener < 0 || bind(server->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(server->listener, 128) != 0 ||
        getsockname(server->listener, (struct sockaddr *)&address, &size) != 0) {
        perror("the mock cannot listen");
        abort();
    }
    snprintf(server->url, sizeof server->url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    pthread_create(&server->acceptor, NULL, accept_all, server);
    return server;
}

void mock_set_handler(mock_server *server, mock_handler handler, void *context) {
    pthread_mutex_lock(&server->mutex);
    server->handler = handler;
    server->context = context;
    pthread_mutex_unlock(&server->mutex);
}

void mock_log_to(mock_server *server, const char *path) {
    pthread_mutex_lock(&server->mutex);
    lathe_lines_open(&server->log, path, 0, NULL);
    pthread_mutex_unlock(&server->mutex);
}

const char *mock_url(const mock_server *server) {
    return server->url;
}

size_t mock_count(mock_server *server) {
    pthread_mutex_lock(&server->mutex);
    size_t count = server->requests->count;
    pthread_mutex_unlock(&server->mutex);
    return count;
}

const lathe_json *mock_request(mock_server *server, size_t index) {
    pthread_mutex_lock(&server->mutex);
    const lathe_json *request = lathe_json_at(server->requests, index);
    pthread_mutex_unlock(&server->mutex);
    return request;
}

void mock_stop(mock_server *server) {
    server->stopping = true;
    shutdown(server->listener, SHUT_RDWR); /* wakes the acceptor */
    pthread_join(server->acceptor, NULL);
    for (size_t i = 0; i < server->thread_count; i++)
        pthread_join(server->threads[i], NULL);
    close(server->listener);
    lathe_lines_close(&server->log);
    lathe_json_free(server->rules);
    lathe_json_free(server->requests);
    pthread_mutex_destroy(&server->mutex);
    free(server->threads);
    free(server);
}
