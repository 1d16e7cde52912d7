/* What the writer and the readers of a run folder agree on (docs/run-folder.md). Internal to run/.
 */
#ifndef LATHE_RUN_FOLDER_H
#define LATHE_RUN_FOLDER_H

#include "run/record.h"
#include "tensor/state.h"

#include <limits.h>

enum {
    LATHE_RUN_FORMAT = 1,
    LATHE_HEARTBEAT_SECONDS = 5,
    LATHE_SILENCE_SECONDS = 60, /* after which an owner on another machine counts as dead */
};

/* Returned by value: `lathe_in(dir, "run.json").text` is good until the end of its statement. */
typedef struct {
    char text[PATH_MAX];
} lathe_place;

lathe_place lathe_in(const char *dir, const char *format, ...) LATHE_PRINTF(2, 3);
lathe_place lathe_checkpoint_place(const char *dir, int64_t step);
/* The newest checkpoint's step that is not after `step`, or -1. */
int64_t lathe_checkpoint_before(const char *dir, int64_t step);
/* The engine's own part of a checkpoint: where the run was, and what it had emitted. */
lathe_json *lathe_checkpoint_position(const char *dir, int64_t step, lathe_error *error);
/* The same for going on from it: also reads the arrays, and refuses them if they are damaged. */
lathe_json *lathe_checkpoint_verified(const char *dir, int64_t step, lathe_error *error);
/* The sum of the arrays' CRC-32s, which does not depend on their order in the file. */
double lathe_checkpoint_sum(const lathe_state *arrays);
/* Saves a checkpoint from thinning. Any process may. */
void lathe_checkpoint_pin(const char *dir, int64_t step);
bool lathe_checkpoint_is_pinned(const char *dir, int64_t step);

/* Whether a name from a task or a file stays inside the folder that it is joined to. */
bool lathe_is_inner_path(const char *path);
/* Whatever else is in the runs folder is the user's, and is neither listed nor removed. */
bool lathe_is_run_folder(const char *dir);

/* $LATHE_HOST, else the host name. */
const char *lathe_host_name(void);
/* Takes the folder's lock, and returns the descriptor that holds it, or -1. */
int lathe_folder_lock(const char *dir, lathe_error *error);
bool lathe_folder_is_locked(const char *dir);
/* Whether the document names an owner on another machine that was heard from lately. */
bool lathe_owner_lives_elsewhere(const lathe_json *document);

bool lathe_status_from_name(const char *name, lathe_status *status);
lathe_json *lathe_progress_to_json(const lathe_progress *progress);
lathe_progress lathe_progress_from_json(const lathe_json *json);
/* The object of `--json`. `labels` may be NULL. */
lathe_json *lathe_report_from(const lathe_json *document, lathe_status status, const char *dir,
                              const lathe_json *labels);

#endif
