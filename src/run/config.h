/* A task's settings: what the user gave, checked and completed from the parameter table. */
#ifndef LATHE_RUN_CONFIG_H
#define LATHE_RUN_CONFIG_H

#include "run/param.h"

typedef struct lathe_task lathe_task;

typedef struct {
    const lathe_task *task;
    lathe_json *given;  /* the keys that the user set, in stored form */
    lathe_json *values; /* every key that is set, in the table's order */
} lathe_config;

/* Adds "key=value" to an object of settings as text. */
bool lathe_settings_add(lathe_json *settings, const char *pair, lathe_error *error);

/* `settings` is an object, or NULL. Checks that inputs exist, so it may touch the disk. */
lathe_config *lathe_config_make(const lathe_task *task, const lathe_json *settings,
                                lathe_error *error);
/* What each key would be if `settings` were accepted, passing over values that are not valid and
 * never touching the disk: for a form's placeholders. */
lathe_json *lathe_config_preview(const lathe_task *task, const lathe_json *settings);
/* From a run's stored values, as they are. A key that the task has gained since then takes its
 * `initial`. `given` may be NULL. */
lathe_config *lathe_config_restore(const lathe_task *task, const lathe_json *values,
                                   const lathe_json *given);
lathe_config *lathe_config_copy(const lathe_config *config);
void lathe_config_free(lathe_config *config);

/* Whether it names a file of the user's, and not only built-in data. */
bool lathe_config_has_own_input(const lathe_config *config);
/* Whether a stored path stands for a run: it was typed as a bare word, and no file has that name.
 */
bool lathe_config_selects_run(const lathe_param *param, const char *path);

/* The stored form of a value for a live key, or NULL with the reason why this run refuses it. */
lathe_json *lathe_config_check_edit(const lathe_config *config, const char *key,
                                    const lathe_json *value, lathe_error *error);
/* The same for any key, as a fork may change it. */
lathe_json *lathe_config_read_change(const lathe_config *config, const lathe_param *param,
                                     const lathe_json *value, lathe_error *error);
/* "lathe run TASK key=value ...", quoted for a shell. The caller frees it. */
char *lathe_command_line(const lathe_task *task, const lathe_json *settings);

/* An unset key reads as NaN, 0, false, NULL or an empty list. Text lasts until the key is edited.
 */
bool lathe_config_has(const lathe_config *config, const char *key);
double lathe_config_number(const lathe_config *config, const char *key);
int64_t lathe_config_int(const lathe_config *config, const char *key);
bool lathe_config_bool(const lathe_config *config, const char *key);
const char *lathe_config_text(const lathe_config *config, const char *key);
bool lathe_config_is(const lathe_config *config, const char *key, const char *choice);
const lathe_json *lathe_config_list(const lathe_config *config, const char *key);

#endif
