/* What the files behind the public header share. */
#ifndef LATHE_API_OUTCOME_H
#define LATHE_API_OUTCOME_H

#include "lathe/lathe.h"
#include "run/record.h"

struct lathe_outcome {
    lathe_error error, export_error;
    lathe_json *report;
    lathe_record *record; /* read when a series or a view is first asked for */
    char *json;
};

/* A list of "key=value" as a new object. */
lathe_json *lathe_api_settings(const char *const *pairs, lathe_error *error);
lathe_config *lathe_api_config(const char *task, const char *const *pairs, lathe_error *error);
/* The folder of the run that `run` selects; the caller frees it. */
char *lathe_api_select(const char *run, const char *runs, lathe_error *error);

#endif
