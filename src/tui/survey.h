/* What data holds when it is no table: a folder's files by kind, a file's arrays, or one picture.
 */
#ifndef LATHE_TUI_SURVEY_H
#define LATHE_TUI_SURVEY_H

#include "io/json.h"

#include <stdatomic.h>

/* Sets `summary` in `out`, and `parts`: [[name, what it holds]]. False, and nothing set, for what
 * is none of those. A fault is left for the run to name, as only the task knows what it needs. */
bool lathe_survey(lathe_json *out, const char *path, const atomic_bool *cancel);
/* The same for running text, whose parts are its first lines that are not blank. */
void lathe_survey_prose(lathe_json *out, const char *path, const atomic_bool *cancel);

#endif
