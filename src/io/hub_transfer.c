/* One file from the hub: asking what it is, and fetching its blob. */
#include "io/hub_cache.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/sha1.h"
#include "io/url.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <unistd.h>

enum { MOST_REDIRECTS = 8 };
#define HEX "0123456789abcdef"

bool lathe_hub_is_commit(const char *text) {
    return text && strlen(text) == 40 && strspn(text, HEX) == 40;
}

/* The hub names a large file by its SHA-256, and a small one by git's hash. */
typedef struct {
    enum { UNKNOWN_HASH, GIT_HASH, SHA256_HASH } kind;
    lathe_sha1 git;
    crypto_hash_sha256_state sha256;
} checksum;

typedef struct {
    lathe_hub *hub;
    const lathe_hub_file *file;
    int descriptor;
    int64_t size, done_before; /* in the partial file; of other files */
    bool placed;               /* it is known where this answer's bytes belong */
    checksum sum;
    lathe_error *error;
} transfer;

static bool go_on(void *context) {
    const transfer *self = context;
    const lathe_hub *hub = self->hub;
    return !hub->request->progress ||
           hub->request->progress(hub->request->context, self->file->name, hub->done, hub->total) ||
           lathe_fail(self->error, LATHE_CANCELLED, "interrupted");
}

static double seconds_in(const char *variable, double fallback) {
    const char *text = lathe_http_setting(variable);
    double seconds;
    return text && lathe_number_parse(text, &seconds) && seconds > 0 ? seconds : fallback;
}

/* Follows redirects, with the token for the hub's own origin alone. A HEAD ends at the answer that
 * describes a large file, as the store that it points to knows it by another tag. */
static lathe_http_response send_following(transfer *self, lathe_http_request request) {
    const lathe_hub *hub = self->hub;
    lathe_buffer address = {0};
    lathe_buffer_format(&address, "%s/%s/resolve/", hub->endpoint, hub->name);
    lathe_url_escape(&address, *hub->commit ? hub->commit : hub->revision);
    lathe_buffer_char(&address, '/');
    lathe_url_escape(&address, self->file->name);
    lathe_url home, next;
    lathe_url_parse(hub->endpoint, &home, NULL);
    request.bearer = hub->token;
    request.connect_timeout = 10;
    request.go_on = go_on;
    request.context = self;
    for (int hops = 0;; hops++) {
        request.url = address.data;
        lathe_http_response response = lathe_http_send(hub->http, &request);
        if (!response.location || hops == MOST_REDIRECTS ||
            (request.head && lathe_http_header(&response, "x-linked-size")) ||
            !lathe_url_parse(response.location, &next, NULL) || (home.secure && !next.secure)) {
            lathe_buffer_free(&address);
            return response;
        }
        if (!lathe_url_same_origin(&home, &next))
            request.bearer = NULL;
        lathe_buffer_truncate(&address, 0);
        lathe_buffer_add(&address, response.location);
        lathe_http_response_free(&response);
    }
}

static bool explain(const lathe_hub *hub, const lathe_http_response *response, lathe_error *error) {
    const char *code = lathe_http_header(response, "x-error-code");
    int status = response->status;
    if (response->outcome != LATHE_HTTP_ANSWERED)
        return lathe_fail(error, LATHE_FAILED, "cannot reach %s: %s", hub->endpoint,
                          response->problem);
    if (lathe_same(code, "RevisionNotFound"))
        return lathe_refuse(error, "the model has no revision '%s'", hub->revision);
    if (lathe_same(code, "GatedRepo"))
        return lathe_refuse(error, "the model is gated: accept its terms at %s/%s, and %s HF_TOKEN",
                            hub->endpoint, hub->name, hub->token ? "check" : "set");
    if (status == 401 || status == 403 || status == 404)
        return lathe_refuse(error,
                            "no such folder, and %s shows no such model (HTTP %d); if it is "
                            "private, %s HF_TOKEN",
                            hub->endpoint, status, hub->token ? "check" : "set");
    return lathe_fail(error, LATHE_FAILED, "%s answered HTTP %d%s", hub->endpoint, status,
                      status / 100 == 3 ? ", a redirect that is endless or not safe" : "");
}

static const char *either_header(const lathe_http_response *response, const char *first,
                                 const char *second) {
    const char *value = lathe_http_header(response, first);
    value = value ? value : lathe_http_header(response, second);
    return value ? value : "";
}

/* The tag and the commit become file names, so they are held to plain characters. */
static bool read_description(lathe_hub *hub, const lathe_http_response *response,
                             lathe_hub_file *file, lathe_error *error) {
    const char *tag = either_header(response, "x-linked-etag", "etag");
    tag += lathe_starts_with(tag, "W/") ? 2 : 0;
    tag += *tag == '"';
    size_t length = strspn(tag, HEX "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
    const char *size = either_header(response, "x-linked-size", "content-length");
    const char *commit = *hub->commit ? hub->commit : lathe_http_header(response, "x-repo-commit");
    size_t digits = strspn(size, "0123456789");
    if (!length || length >= sizeof file->etag || (tag[length] && tag[length] != '"') || !digits ||
        digits > 15 || size[digits] || !lathe_hub_is_commit(commit))
        return lathe_fail(error, LATHE_FAILED,
                          "%s does not answer as a model hub: %s has no valid commit, tag and size",
                          hub->endpoint, file->name);
    snprintf(file->etag, sizeof file->etag, "%.*s", (int)length, tag);
    file->size = strtoll(size, NULL, 10);
    memmove(hub->commit, commit, sizeof hub->commit);
    return true;
}

bool lathe_hub_read_answer(lathe_hub *hub, const lathe_http_response *response,
                           lathe_hub_file *file, bool *certain, lathe_error *error) {
    const char *code = lathe_http_header(response, "x-error-code");
    bool answered = response->outcome == LATHE_HTTP_ANSWERED;
    *certain = lathe_same(code, "EntryNotFound");
    if (answered && (response->status == 200 ||
                     (response->location && lathe_http_header(response, "x-linked-size"))))
        return read_description(hub, response, file, error);
    if (!answered || response->status != 404 || (code && !*certain))
        explain(hub, response, error);
    return false;
}

bool lathe_hub_describe(lathe_hub *hub, lathe_hub_file *file, bool *certain, lathe_error *error) {
    transfer self = {hub, file, .error = error};
    lathe_http_response response = send_following(
        &self,
        (lathe_http_request){.head = true, .timeout = seconds_in("HF_HUB_ETAG_TIMEOUT", 10)});
    bool found = lathe_hub_read_answer(hub, &response, file, certain, error);
    lathe_http_response_free(&response);
    return found;
}

static void start_over(transfer *self) {
    const char *tag = self->file->etag;
    checksum *sum = &self->sum;
    sum->kind = lathe_hub_is_commit(tag)                      ? GIT_HASH
                : strlen(tag) == 64 && strspn(tag, HEX) == 64 ? SHA256_HASH
                                                              : UNKNOWN_HASH;
    char head[32];
    int length = snprintf(head, sizeof head, "blob %lld", (long long)self->file->size);
    sum->git = lathe_sha1_start();
    lathe_sha1_add(&sum->git, head, (size_t)length + 1);
    crypto_hash_sha256_init(&sum->sha256);
    self->size = 0;
    self->hub->done = self->done_before;
}

static void count_in(transfer *self, const void *bytes, size_t size) {
    if (self->sum.kind == GIT_HASH)
        lathe_sha1_add(&self->sum.git, bytes, size);
    else
        crypto_hash_sha256_update(&self->sum.sha256, bytes, size);
    self->size += (int64_t)size;
    self->hub->done = self->done_before + self->size;
}

static bool is_intact(transfer *self) {
    unsigned char raw[crypto_hash_sha256_BYTES];
    lathe_digest digest = lathe_sha1_finish(&self->sum.git);
    if (self->sum.kind == SHA256_HASH) {
        crypto_hash_sha256_final(&self->sum.sha256, raw);
        sodium_bin2hex(digest.hex, sizeof digest.hex, raw, sizeof raw);
    }
    return self->size == self->file->size &&
           (self->sum.kind == UNKNOWN_HASH || lathe_same(digest.hex, self->file->etag));
}

static bool cannot_write(const transfer *self) {
    return lathe_fail_errno(self->error, LATHE_FAILED, "cannot write %s into %s", self->file->name,
                            self->hub->folder);
}

static bool discard(transfer *self) {
    start_over(self);
    return ftruncate(self->descriptor, 0) == 0 || cannot_write(self);
}

static bool receive(void *context, const lathe_http_response *response, const char *bytes,
                    size_t size) {
    transfer *self = context;
    if (!self->placed && response->status != 206 && !discard(self)) /* it sends the whole file */
        return false;
    self->placed = true;
    if (!lathe_write_all(self->descriptor, bytes, size))
        return cannot_write(self);
    count_in(self, bytes, size);
    return self->size <= self->file->size;
}

/* Asks for the rest for as long as each try gets further than the last. */
static bool fetch_rest(transfer *self) {
    for (int64_t had; (had = self->size) < self->file->size && !self->error->code;) {
        self->placed = false;
        lathe_http_response response = send_following(
            self, (lathe_http_request){.from = had,
                                       .stall_timeout = seconds_in("HF_HUB_DOWNLOAD_TIMEOUT", 30),
                                       .receive = receive});
        char status[32];
        snprintf(status, sizeof status, "HTTP %d", response.status);
        if (self->size <= had)
            lathe_fail(self->error, LATHE_FAILED,
                       "the download of %s broke off at %s of %s (%s); the next try goes on from "
                       "there",
                       self->file->name, lathe_format_bytes((double)self->size).text,
                       lathe_format_bytes((double)self->file->size).text,
                       response.outcome == LATHE_HTTP_ANSWERED ? status : response.problem);
        lathe_http_response_free(&response);
    }
    return !self->error->code;
}

static bool complete(transfer *self) {
    start_over(self);
    char chunk[1 << 16];
    for (ssize_t size; go_on(self) && (size = read(self->descriptor, chunk, sizeof chunk)) > 0;)
        count_in(self, chunk, (size_t)size);
    /* What an earlier try left may be the bad part, so that earns one try from the start. */
    for (int tries = self->size ? 2 : 1; tries > 0; tries--) {
        if (!fetch_rest(self))
            return false;
        if (is_intact(self))
            return fsync(self->descriptor) == 0 || cannot_write(self);
        discard(self);
    }
    return lathe_fail(self->error, LATHE_FAILED,
                      "the download of %s is damaged: its size or hash is not what the hub "
                      "announced, so it was thrown away",
                      self->file->name);
}

/* Returns the descriptor that holds the lock, or -1. */
static int take_lock(transfer *self) {
    char *path = lathe_format("%s/%s.lock", self->hub->locks, self->file->etag);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (lock < 0)
        lathe_fail_errno(self->error, LATHE_FAILED, "cannot write %s", path);
    /* A file system without locks gives another error, and the hash then stands guard alone. */
    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && go_on(self))
        lathe_sleep(0.04);
    free(path);
    return lock;
}

char *lathe_hub_blob_path(const lathe_hub *hub, const lathe_hub_file *file) {
    return lathe_format("%s/blobs/%s", hub->folder, file->etag);
}

bool lathe_hub_download(lathe_hub *hub, const lathe_hub_file *file, lathe_error *error) {
    transfer self = {hub, file, .done_before = hub->done, .error = error};
    char *blob = lathe_hub_blob_path(hub, file), *blobs = lathe_path_parent(blob);
    char *partial = lathe_format("%s.incomplete", blob);
    int lock = lathe_folder_make(blobs, error) && lathe_folder_make(hub->locks, error)
                   ? take_lock(&self)
                   : -1;
    if (!error->code && lathe_file_size(blob) != file->size) {
        self.descriptor = open(partial, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (self.descriptor < 0 || (complete(&self) && rename(partial, blob) != 0))
            cannot_write(&self);
        if (self.descriptor >= 0)
            close(self.descriptor);
    }
    hub->done = self.done_before + file->size;
    if (lock >= 0)
        close(lock);
    free(partial);
    free(blobs);
    free(blob);
    return !error->code;
}
