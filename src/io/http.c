#include "io/http.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/version.h"
#include "io/url.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <math.h>

enum { LARGEST_BODY = 16 << 20, MOST_HEADERS = 200, POLL_MILLISECONDS = 40 };

/* clang-format off */
#define CURL_FUNCTIONS(X) \
    X(global_init) X(getdate) X(slist_append) X(slist_free_all) X(easy_init) X(easy_setopt) \
    X(easy_getinfo) X(easy_strerror) X(easy_cleanup) X(multi_init) X(multi_add_handle) \
    X(multi_perform) X(multi_poll) X(multi_info_read) X(multi_remove_handle) X(multi_cleanup)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
    bool ready;
} curl;

/* OpenSSL, if libcurl uses it, would free its state at exit under threads that still have some. */
static void forgo_openssl_cleanup(void *library) {
    enum { INIT_NO_ATEXIT = 0x80000 };
    typedef int starter(uint64_t options, const void *settings);
    starter *init = (starter *)dlsym(library, "OPENSSL_init_crypto");
    if (init)
        init(INIT_NO_ATEXIT, NULL);
}

static void load_curl(void) {
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib"};
    void *library = NULL;
    for (size_t i = 0; !library && i < LATHE_COUNT(names); i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    forgo_openssl_cleanup(library);
    int missing = 0;
#define LOAD(name) missing += !(curl.name = (__typeof__(curl.name))dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(LOAD)
    curl.ready = !missing && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

struct lathe_http {
    CURLM *multi;
};

lathe_http *lathe_http_open(lathe_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_curl);
    CURLM *multi = curl.ready ? curl.multi_init() : NULL;
    if (!multi) {
        lathe_fail(error, LATHE_FAILED,
                   "cannot load libcurl 7.66 or later, which the network needs (Debian: libcurl4)");
        return NULL;
    }
    lathe_http *http = LATHE_NEW(lathe_http);
    http->multi = multi;
    return http;
}

void lathe_http_close(lathe_http *http) {
    if (http)
        curl.multi_cleanup(http->multi);
    free(http);
}

const char *lathe_http_setting(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

char *lathe_http_token(const char *text, const char *source, lathe_error *error) {
    char *copy = lathe_copy(text ? text : "");
    char *token = lathe_copy(lathe_trim(copy + (lathe_starts_with(copy, "\xef\xbb\xbf") ? 3 : 0)));
    free(copy);
    bool usable = *token;
    for (const char *at = token; usable && *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
            usable = lathe_refuse(error, "%s holds a character that no key has", source);
    if (!usable)
        lathe_replace(&token, NULL);
    return token;
}

typedef struct {
    const lathe_http_request *request;
    lathe_http_response response;
    double last_heard;
    char detail[CURL_ERROR_SIZE];
} exchange;

static void end_as(exchange *self, lathe_http_outcome outcome, const char *problem) {
    if (self->response.outcome != LATHE_HTTP_ANSWERED)
        return;
    self->response.outcome = outcome;
    snprintf(self->response.problem, sizeof self->response.problem, "%.250s", problem);
}

void lathe_http_read_header(lathe_http_response *response, const char *bytes, size_t size) {
    char *line = lathe_copy_bytes(bytes, size), *colon = strchr(line, ':');
    if (lathe_starts_with(line, "HTTP/")) { /* a proxy's or an interim answer may come first */
        response->status = (int)strtol(line + strcspn(line, " "), NULL, 10);
        lathe_json_replace(&response->headers, lathe_json_object());
    } else if (colon && response->headers->count < MOST_HEADERS) {
        *colon = '\0';
        for (char *at = line; *at; at++)
            *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        lathe_json_set_text(response->headers, line, lathe_trim(colon + 1));
    }
    free(line);
}

static size_t on_header(char *bytes, size_t one, size_t size, void *context) {
    exchange *self = context;
    lathe_http_read_header(&self->response, bytes, one * size);
    self->last_heard = lathe_clock();
    return size;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
    exchange *self = context;
    const lathe_http_request *request = self->request;
    lathe_http_response *response = &self->response;
    if (request->receive && response->status / 100 == 2) {
        if (!request->receive(request->context, response, bytes, one * size))
            end_as(self, LATHE_HTTP_DECLINED, "the answer was not taken");
    } else if (response->body.length + size > LARGEST_BODY) {
        end_as(self, LATHE_HTTP_DECLINED, "the answer is larger than 16 MB");
    } else {
        lathe_buffer_bytes(&response->body, bytes, size);
    }
    self->last_heard = lathe_clock();
    return response->outcome == LATHE_HTTP_ANSWERED ? size : 0;
}

/* libcurl itself reads the proxy variables but for HTTP_PROXY, and none of those for trust. */
static void follow_environment(CURL *easy, const lathe_url *url) {
    if (lathe_url_is_loopback(url))
        curl.easy_setopt(easy, CURLOPT_PROXY, "");
    else if (!url->secure && !getenv("http_proxy") && lathe_http_setting("HTTP_PROXY"))
        curl.easy_setopt(easy, CURLOPT_PROXY, lathe_http_setting("HTTP_PROXY"));
    static const char *const trust[] = {"SSL_CERT_DIR", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE",
                                        "CURL_CA_BUNDLE"}; /* the last one wins */
    for (size_t i = 0; i < LATHE_COUNT(trust); i++) {
        const char *path = lathe_http_setting(trust[i]);
        bool folder = path && (i == 0 || lathe_is_folder(path));
        if (path) {
            curl.easy_setopt(easy, folder ? CURLOPT_CAPATH : CURLOPT_CAINFO, path);
            curl.easy_setopt(easy, folder ? CURLOPT_PROXY_CAPATH : CURLOPT_PROXY_CAINFO, path);
        }
    }
}

static long milliseconds(double seconds) {
    return (long)ceil(fmin(seconds, 2e6) * 1000);
}

/* Returns the list of headers, which must outlive the transfer. */
static struct curl_slist *describe(CURL *easy, exchange *self) {
    const lathe_http_request *request = self->request;
    curl.easy_setopt(easy, CURLOPT_URL, request->url);
    curl.easy_setopt(easy, CURLOPT_USERAGENT, "lathe/" LATHE_VERSION);
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl.easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L << 10);
    curl.easy_setopt(easy, CURLOPT_NOBODY, (long)request->head);
    curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, milliseconds(request->connect_timeout));
    curl.easy_setopt(easy, CURLOPT_TIMEOUT_MS, milliseconds(request->timeout));
    curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, self->detail);
    curl.easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl.easy_setopt(easy, CURLOPT_HEADERDATA, self);
    curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl.easy_setopt(easy, CURLOPT_WRITEDATA, self);
#if LIBCURL_VERSION_NUM >= 0x075700 /* or a cancel would wait for a slow name look-up */
    curl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    lathe_strings lines = {0};
    lathe_strings_add(&lines, "Expect:");
    if (request->json) {
        curl.easy_setopt(easy, CURLOPT_POSTFIELDS, request->json);
        lathe_strings_add(&lines, "Content-Type: application/json");
    }
    if (request->bearer)
        lathe_strings_take(&lines, lathe_format("Authorization: Bearer %s", request->bearer));
    if (request->from > 0)
        lathe_strings_take(&lines, lathe_format("Range: bytes=%lld-", (long long)request->from));
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < lines.count; i++)
        headers = curl.slist_append(headers, lines.items[i]);
    lathe_strings_free(&lines);
    curl.easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    return headers;
}

static bool may_pass(CURLcode code) {
    return code == CURLE_OPERATION_TIMEDOUT || code == CURLE_RECV_ERROR ||
           code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING || code == CURLE_PARTIAL_FILE ||
           code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM || code == CURLE_SEND_FAIL_REWIND;
}

static void transfer(CURLM *multi, exchange *self) {
    const lathe_http_request *request = self->request;
    for (int running = 1; self->response.outcome == LATHE_HTTP_ANSWERED;) {
        if (request->go_on && !request->go_on(request->context))
            end_as(self, LATHE_HTTP_CANCELLED, "cancelled");
        else if (curl.multi_perform(multi, &running) != CURLM_OK)
            end_as(self, LATHE_HTTP_BROKEN, "libcurl failed");
        else if (!running)
            break;
        else if (request->stall_timeout > 0 &&
                 lathe_clock() > self->last_heard + request->stall_timeout)
            end_as(self, LATHE_HTTP_BROKEN, "timed out with nothing arriving");
        else
            curl.multi_poll(multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    const CURLMsg *message = curl.multi_info_read(multi, &(int){0});
    CURLcode code = message ? message->data.result : CURLE_RECV_ERROR;
    if (code != CURLE_OK)
        end_as(self, may_pass(code) ? LATHE_HTTP_BROKEN : LATHE_HTTP_UNREACHABLE,
               *self->detail ? self->detail : curl.easy_strerror(code));
}

lathe_http_response lathe_http_send(lathe_http *http, const lathe_http_request *request) {
    exchange self = {request, {.headers = lathe_json_object()}, lathe_clock(), ""};
    lathe_url url;
    lathe_error error = {0};
    CURL *easy = lathe_url_parse(request->url, &url, &error) ? curl.easy_init() : NULL;
    if (!easy) {
        end_as(&self, LATHE_HTTP_UNREACHABLE, error.code ? error.message : "libcurl failed");
        return self.response;
    }
    follow_environment(easy, &url);
    struct curl_slist *headers = describe(easy, &self);
    curl.multi_add_handle(http->multi, easy);
    transfer(http->multi, &self);
    char *location = NULL;
    curl.easy_getinfo(easy, CURLINFO_REDIRECT_URL, &location);
    self.response.location = lathe_copy(location);
    curl.multi_remove_handle(http->multi, easy);
    curl.easy_cleanup(easy);
    curl.slist_free_all(headers);
    return self.response;
}

const char *lathe_http_header(const lathe_http_response *response, const char *name) {
    return lathe_json_get_text(response->headers, name, NULL);
}

static double duration_of(const char *text) {
    char *end = NULL;
    double value = text ? lathe_strtod(text, &end) : -1;
    return text && end != text && !*end && value >= 0 ? value : -1;
}

double lathe_http_retry_after(const lathe_http_response *response) {
    double precise = duration_of(lathe_http_header(response, "retry-after-ms"));
    if (precise >= 0)
        return precise / 1000;
    const char *text = lathe_http_header(response, "retry-after");
    if (!text || duration_of(text) >= 0)
        return duration_of(text);
    time_t date = curl.getdate(text, NULL);
    return date < 0 ? -1 : fmax((double)date - lathe_wall_time(), 0);
}

void lathe_http_response_free(lathe_http_response *response) {
    lathe_json_free(response->headers);
    lathe_buffer_free(&response->body);
    free(response->location);
    *response = (lathe_http_response){0};
}
