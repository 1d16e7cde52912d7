/* What screens know of a run: a copy of its record, made by a job, which the workbench's thread
 * can keep while the record is read again. The fields are lathe_record's. */
#ifndef LATHE_TUI_FACTS_H
#define LATHE_TUI_FACTS_H

#include "run/record.h"
#include "tui/ui.h"

struct lathe_run_facts {
    char *dir, *id, *damage, *task_name, *message, *parent, *host, *name, *note;
    char *tags;     /* with spaces between; "" for none */
    char *headline; /* "accuracy 0.871", or NULL */
    const lathe_task *task;
    lathe_status status;
    lathe_progress progress;
    int64_t forked_at;
    double created;
    bool is_replay, elsewhere;
    bool attached;  /* it is live, and another process owns it */
    bool read_only; /* and this user may not leave orders for it */
    double trend[LATHE_TREND_POINTS];
    size_t trend_count;
    lathe_json *start, *config, *given, *results, *last;
    int depth; /* under its parents, in a list */
};

lathe_run_facts *lathe_facts_of(const lathe_record *record);
void lathe_facts_free(lathe_run_facts *facts);

/* What was given, with the edits since: the settings for another run like it. */
lathe_json *lathe_facts_settings(const lathe_run_facts *facts);
/* The same for a run that starts with no form in between. As in a fork, the outputs are left out,
 * or it would replace this run's. */
lathe_json *lathe_facts_fresh_settings(const lathe_run_facts *facts);
const char *lathe_facts_state(const lathe_run_facts *facts); /* a status, "attached" or "damaged" */
int lathe_facts_ink(const lathe_run_facts *facts);
/* Whether every term of `filter` holds: a word that occurs, or a comparison such as method=dp or
 * loss<0.5 on a label, a result, a series' last value or a setting. */
bool lathe_facts_match(const lathe_run_facts *facts, const char *filter);

#endif
