/* What the files of the hub client share. Internal to io/.
 *
 *     CACHE/models--OWNER--NAME/blobs/ETAG               contents; ETAG.incomplete on the way
 *                               snapshots/COMMIT/FILE    a link to a blob
 *                               refs/REVISION            a commit
 *                               .no_exist/COMMIT/FILE    the hub has said that there is none
 *     CACHE/.locks/models--OWNER--NAME/ETAG.lock         held by whoever fetches that blob */
#ifndef LATHE_IO_HUB_CACHE_H
#define LATHE_IO_HUB_CACHE_H

#include "io/http.h"
#include "io/hub.h"

typedef struct {
    const lathe_hub_request *request;
    char *name, *revision;
    char *folder, *locks; /* this model's, in the cache */
    char *endpoint, *token;
    lathe_http *http;
    char commit[41];     /* "" until the hub has told it */
    int64_t done, total; /* bytes, to show as progress */
} lathe_hub;

typedef struct {
    char *name;
    char etag[129]; /* names its blob; "" if the snapshot has the file already */
    int64_t size;
} lathe_hub_file;

/* hub_transfer.c */

bool lathe_hub_is_commit(const char *text);
/* Asks about a file, and learns the commit if that is not known. False with no error: there is no
 * such file. `*certain` then tells whether the hub itself said so, and not just some server. */
bool lathe_hub_describe(lathe_hub *hub, lathe_hub_file *file, bool *certain, lathe_error *error);
/* The same from the answer. */
bool lathe_hub_read_answer(lathe_hub *hub, const lathe_http_response *response,
                           lathe_hub_file *file, bool *certain, lathe_error *error);
char *lathe_hub_blob_path(const lathe_hub *hub, const lathe_hub_file *file);
/* Sees to it that the file's blob is in the cache, whole and verified. */
bool lathe_hub_download(lathe_hub *hub, const lathe_hub_file *file, lathe_error *error);

#endif
