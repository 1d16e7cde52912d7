/* One HTTP exchange at a time, through libcurl. That is loaded on first use, as linking it would
 * triple the program's start-up time. Redirects are left to the caller.
 *
 * The usual proxy variables hold, except for loopback, which is always reached directly.
 * Certificates are verified, against CURL_CA_BUNDLE, REQUESTS_CA_BUNDLE or SSL_CERT_FILE and
 * SSL_CERT_DIR where those are set. */
#ifndef LATHE_IO_HTTP_H
#define LATHE_IO_HTTP_H

#include "io/json.h"

typedef enum {
    LATHE_HTTP_ANSWERED,    /* with any status */
    LATHE_HTTP_UNREACHABLE, /* no such host, refused, or not trusted */
    LATHE_HTTP_BROKEN,      /* reset, cut short or timed out: another try may do */
    LATHE_HTTP_DECLINED,    /* the body is too large, or `receive` returned false */
    LATHE_HTTP_CANCELLED,
} lathe_http_outcome;

/* End with lathe_http_response_free. */
typedef struct {
    lathe_http_outcome outcome;
    char problem[256]; /* in words, unless it was answered */
    int status;
    lathe_json *headers; /* by name in lower case */
    char *location;      /* where a redirect points, made absolute; else NULL */
    lathe_buffer body;   /* 16 MB at most */
} lathe_http_response;

typedef struct {
    const char *url;
    bool head;
    const char *json;   /* a body to POST; may be NULL */
    const char *bearer; /* a token; may be NULL */
    int64_t from;       /* above 0, asks for the bytes from there on */
    /* Seconds to connect, for all of it, and with nothing arriving. 0: no limit. */
    double connect_timeout, timeout, stall_timeout;
    /* Takes the body of a 2xx answer in pieces, in place of `body`. May be NULL. */
    bool (*receive)(void *context, const lathe_http_response *response, const char *bytes,
                    size_t size);
    bool (*go_on)(void *context); /* asked at least 20 times a second; may be NULL */
    void *context;
} lathe_http_request;

/* Keeps connections open between exchanges. One thread uses it at a time. */
typedef struct lathe_http lathe_http;

lathe_http *lathe_http_open(lathe_error *error);
void lathe_http_close(lathe_http *http);
lathe_http_response lathe_http_send(lathe_http *http, const lathe_http_request *request);
/* Takes in a status line or a header. `headers` must be an object. */
void lathe_http_read_header(lathe_http_response *response, const char *bytes, size_t size);
const char *lathe_http_header(const lathe_http_response *response, const char *name); /* or NULL */
/* The seconds that retry-after-ms or Retry-After asks for; negative if neither does. */
double lathe_http_retry_after(const lathe_http_response *response);
void lathe_http_response_free(lathe_http_response *response);

/* A variable's value, or NULL if it is unset or empty. */
const char *lathe_http_setting(const char *variable);
/* A trimmed copy of a token, or NULL if it is blank or NULL. One that cannot stand in a header
 * is refused, naming `source`. */
char *lathe_http_token(const char *text, const char *source, lathe_error *error);

#endif
