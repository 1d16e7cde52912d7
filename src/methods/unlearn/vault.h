/* The `state` folder, from which deletion requests continue. Only its owner can enter it.
 *
 *     state.json               "format": 1, what it belongs to, and an entry for each run
 *     estimate-N.safetensors   the noise-free weights after N runs
 *     releases/RUN/            what each run published
 *
 * A run's files are written first, and count only once state.json has been replaced. So a crash
 * leaves the old state or the new one, and no copy is published without being recorded. */
#ifndef LATHE_UNLEARN_VAULT_H
#define LATHE_UNLEARN_VAULT_H

#include "nn/network.h"

/* Starts as {0}. End with lathe_unlearn_vault_close, also after a failure. */
typedef struct {
    char *dir;
    int lock;
    lathe_json *state; /* `runs` is empty in a new folder */
} lathe_unlearn_vault;

/* Makes the folder if need be, and holds it against other runs until it is closed. */
bool lathe_unlearn_vault_open(lathe_unlearn_vault *vault, const char *dir, lathe_error *error);
void lathe_unlearn_vault_close(lathe_unlearn_vault *vault);

size_t lathe_unlearn_vault_runs(const lathe_json *state);
const lathe_json *lathe_unlearn_vault_entry(const lathe_json *state, const char *run); /* or NULL */
/* Paths, for the caller to free. */
char *lathe_unlearn_vault_estimate(const char *dir, size_t runs);
char *lathe_unlearn_vault_release(const char *dir, const char *run);

/* Adds a run, whose release is already written. `owner` says what the state belongs to. */
bool lathe_unlearn_vault_commit(lathe_unlearn_vault *vault, const lathe_json *owner,
                                const lathe_json *entry, const lathe_network *estimate,
                                lathe_error *error);

#endif
