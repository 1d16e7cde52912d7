/* What a model hub sends. Nothing is asked of any server. */
#include "fuzz/fuzz.h"

#include "io/hub_cache.h"
#include "io/model_folder.h"
#include "io/url.h"

#include <math.h>

#define COMMIT "1111111111222222222233333333334444444444"
#define SNAPSHOT "hub/models--org--tiny/snapshots/" COMMIT

/* Returns what follows the blank line. */
static const char *read_head(lathe_http_response *response, const char *at, const char *end) {
    for (const char *stop; (stop = memchr(at, '\n', (size_t)(end - at))); at = stop + 1) {
        if (stop == at + (*at == '\r'))
            return stop + 1;
        lathe_http_read_header(response, at, (size_t)(stop + 1 - at));
    }
    return end;
}

static void check_delay(const lathe_http_response *response) {
    lathe_http *http = lathe_http_open(NULL); /* loads libcurl, which reads the dates */
    REQUIRE(!http || !isnan(lathe_http_retry_after(response)));
    lathe_http_close(http);
}

/* Whether it describes a file, or says that there is none. */
static bool read_answer(const lathe_http_response *response) {
    lathe_hub hub = {.name = "org/tiny", .revision = "main", .endpoint = "the hub"};
    lathe_hub_file file = {.name = "config.json"};
    lathe_error error = {0};
    bool certain, found = lathe_hub_read_answer(&hub, response, &file, &certain, &error);
    /* The tag and the commit become names in the cache. */
    REQUIRE(found ? *file.etag && !strpbrk(file.etag, "/.") && lathe_hub_is_commit(hub.commit) &&
                        file.size >= 0
                  : !*hub.commit);
    return fuzz_outcome(found || !error.code, &error);
}

static bool read_index(const char *text, size_t size) {
    REQUIRE(lathe_folder_make(SNAPSHOT, NULL));
    fuzz_write(SNAPSHOT "/config.json", "{}", 2);
    fuzz_write(SNAPSHOT "/a.safetensors", "", 0);
    fuzz_write(SNAPSHOT "/b.safetensors", "", 0);
    fuzz_write(SNAPSHOT "/" LATHE_MODEL_INDEX, text, size);
    lathe_error error = {0};
    char *snapshot = lathe_hub_fetch("org/tiny@" COMMIT, NULL, &error);
    bool whole = fuzz_outcome(snapshot, &error);
    free(snapshot);
    return whole;
}

/* An answer as it is sent. Its body, if it has one, is an index of shards, read from the cache. */
bool fuzz_hub(const char *text, size_t size) {
    lathe_http_response response = {.headers = lathe_json_object()};
    const char *end = text + size, *body = read_head(&response, text, end);
    response.location = lathe_copy(lathe_http_header(&response, "location"));
    if (response.location)
        lathe_url_parse(response.location, &(lathe_url){0}, NULL);
    check_delay(&response);
    bool ok = read_answer(&response) && (body == end || read_index(body, (size_t)(end - body)));
    lathe_http_response_free(&response);
    return ok;
}
