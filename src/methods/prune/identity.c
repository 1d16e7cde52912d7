#include "methods/prune/identity.h"

#include "base/hash.h"
#include "base/plain_file.h"
#include "methods/prune/census.h"

enum { SAMPLE_BYTES = 4096 };

static const char file[] = LATHE_PRUNE_INSPECTOR_FOLDER "/model.sha256";

/* The start of each matrix of the first and the last block: cheap enough for every keystroke. */
static lathe_digest identity_of(const lathe_lm *lm) {
    lathe_buffer sample = {0};
    for (int i = 0; i < 2 * lm->matrices; i++) {
        const lathe_array *stored =
            &lm->layers[i % 2 ? lm->design.blocks - 1 : 0].matrices[i / 2]->stored;
        size_t size = lathe_array_bytes(stored);
        lathe_buffer_bytes(&sample, stored->data, size < SAMPLE_BYTES ? size : SAMPLE_BYTES);
    }
    lathe_digest digest = lathe_hash(sample.data, sample.length);
    lathe_buffer_free(&sample);
    return digest;
}

bool lathe_prune_identity_check(const char *dir, const lathe_lm *lm, lathe_error *error) {
    char *path = lathe_path_join(dir, file), *noted = lathe_plain_read(path, NULL, NULL);
    char *shown = lathe_path_short(lm->folder->path);
    bool ok = !noted || lathe_same(noted, identity_of(lm).hex) ||
              lathe_refuse(error,
                           "model: %s holds other weights than the run began with; put those back, "
                           "or start a fresh run",
                           shown);
    free(shown);
    free(noted);
    free(path);
    return ok;
}

bool lathe_prune_identity_note(const char *dir, const lathe_lm *lm, lathe_error *error) {
    lathe_digest identity = identity_of(lm);
    char *path = lathe_path_join(dir, file), *folder = lathe_path_parent(path);
    bool ok =
        lathe_prune_identity_check(dir, lm, error) && lathe_folder_make(folder, error) &&
        lathe_file_write(path, identity.hex, strlen(identity.hex), LATHE_WRITE_DURABLE, error);
    free(folder);
    free(path);
    return ok;
}
