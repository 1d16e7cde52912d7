/* Tasks trust their settings to be in range, and a run's files may have been edited since they
 * were checked. Internal to run/. */
#ifndef LATHE_RUN_STORED_SETTINGS_H
#define LATHE_RUN_STORED_SETTINGS_H

#include "run/record.h"

/* Refuses a value of the record's present config that its task would not have stored, and the lack
 * of one that it would have. */
bool lathe_check_stored_config(const lathe_record *record, lathe_error *error);
/* The same for all that going on would use: the first config, the journal's edits, and the
 * document's other members. */
bool lathe_check_stored_history(const lathe_record *record, const lathe_task *task,
                                lathe_error *error);

#endif
