/* How a method describes itself. Front ends know nothing else of it. All of it is static data,
 * and lists end with a row of {0} or NULL. */
#ifndef LATHE_RUN_TASK_H
#define LATHE_RUN_TASK_H

#include "run/config.h"
#include "run/selection.h"

#include <stdatomic.h>

typedef struct lathe_run lathe_run;

/* A request for a view that is computed when someone looks. It may come on any thread. */
typedef struct {
    const char *view;
    const lathe_config *config; /* the present values, view-only keys included */
    const lathe_json *results;  /* so far */
    const char *dir;            /* the run's folder; NULL in a calculator */
    const lathe_json *cursor;   /* what is selected (see selection.h); may be NULL */
    const atomic_bool *cancel;  /* raised once nobody wants the answer; may be NULL */
    const lathe_json *own;      /* the run's values without the view keys; NULL: the same */
    /* Someone is waiting: leave out what takes long, and say so in the view's `awaited`. The same
     * request then comes without haste on another thread, while hurried ones follow its progress.
     */
    bool hurried;
} lathe_inspection;

/* A view that a task offers. With `series` it is a chart of logged values, with `compute` it is
 * made on request, and with neither the task emits it through lathe_show. */
typedef struct {
    const char *name, *title;
    const char *series; /* "accuracy,accuracy_nonprivate" */
    const char *y_label, *caption;
    bool log_y;
    bool overview; /* one of the few that share a run's first tab */
    lathe_view *(*compute)(const lathe_inspection *request, lathe_error *error);
    /* A computed view that is shown beside this one, and gets this one's selection as its cursor.
     * With no cursor, as in an export, it should pick something worth showing. */
    const char *detail;
    const lathe_view_action *actions; /* on the selection */
    const lathe_view_editor *editor;  /* of a table's cells, or of bars; may be NULL */
    /* The key that ( and ) nudge while the view is shown. It is view-only, or else live: then it
     * edits a live run, and on an ended one changes views alone. If it is "threshold", a graph's
     * cut follows it at once. */
    const char *nudge;
    const char *variant; /* a view-only choice that v goes through */
    /* Fixed keys that, while the view is shown, change views alone and as they are typed, so that
     * a value can be tried before it is run. The first has a key of its own in the workbench. */
    const char *previews;
    /* Moves the marks of an emitted view to where the keys now stand, before every frame. */
    void (*follow)(lathe_view *view, const lathe_json *values);
} lathe_view_spec;

/* Free with lathe_answer_free. */
typedef struct {
    lathe_json *results; /* flat, as a run's */
    lathe_strings warnings;
    char *headline;      /* "SIGMA 1.216" */
    lathe_strings notes; /* lines under the headline: the accountant, the assumptions */
    lathe_json *hints;   /* key: a remark beside that field, such as "2000 steps" */
    /* key: a list of names to choose from, or the number at which adjusting an unset key starts */
    lathe_json *offers;
} lathe_answer;

/* A pure function from a config to an answer, and the screen around it. The screen shows the
 * task's computed views. */
typedef struct {
    /* `answer` arrives with empty objects. Runs on any thread; `cancel` may be NULL. */
    bool (*solve)(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error);
    const char *opening; /* settings that the screen opens with: "solve=sigma epsilon=2" */
    const char *fields;  /* the keys on top, in order; the rest are folded */
    const char *focus;
    const char *unknown; /* a choice key that names the field solved for; may be NULL */
    const char *report;  /* a text view that exports as Markdown; may be NULL */
    const char *exports; /* other views that are on offer for export while hidden; may be NULL */
} lathe_calculator;

/* "Take this further": settings for another task, from this one's config and results. */
typedef struct {
    const char *task, *label; /* "dp.train", "train with these" */
    /* `artifacts` maps names to paths, and is NULL in a calculator. Returns a new object. */
    lathe_json *(*settings)(const lathe_config *config, const lathe_json *results,
                            const lathe_json *artifacts);
} lathe_handoff;

struct lathe_task {
    const char *name;                 /* "dp.train" */
    const char *summary;              /* one line */
    const lathe_param *const *params; /* tables; preset, seed and pace come without asking */
    const lathe_view_spec *views;
    const char *headline;  /* the result, and series if there is one, that a list of runs shows */
    bool higher_is_better; /* of the headline */
    const char *timings;   /* results that differ between equal runs: "seconds,ms_per_step" */
    const char *round_up;  /* results and series never to be shown below their value */
    /* It is over in a moment, and starts again when a live key is edited. The workbench paces only
     * its built-in demo, and takes such an edit of a finished run straight to a fork. */
    bool brief;

    /* Optional. Checks keys against each other, and settles "auto" choices in config->values.
     * It reads no file. A run whose `secure` ends up true is a secure run. */
    bool (*prepare)(lathe_config *config, lathe_error *error);
    /* Optional. Refuses an edit that is valid for its key but not for this run. */
    bool (*allow_edit)(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error);
    /* The task itself; see run/run.h. A calculator's starts with lathe_run_calculator. */
    void (*run)(lathe_run *run);
    const lathe_calculator *calculator;
    const lathe_handoff *handoffs;
    const char *source; /* the Lua file that defines it; NULL for a built-in task */
};

typedef struct {
    const char *name, *summary; /* "dp", "plan a privacy budget" */
    const char *paper;          /* "Proactive DP, ICML 2024" */
    const char *bring, *get;    /* a sentence each, for the home screen */
    const char *demo;           /* the task that `r` runs */
    const lathe_task *const *tasks;
} lathe_method;

/* The registry; any thread may use it. A method must outlive the process's runs. Adding one under
 * a name that is taken replaces it for later look-ups. */
void lathe_method_add(const lathe_method *method);
size_t lathe_method_count(void);
const lathe_method *lathe_method_at(size_t index);
const lathe_method *lathe_method_of(const lathe_task *task);
/* A bare method means its first task. The error suggests a near name. */
const lathe_task *lathe_task_find(const char *name, lathe_error *error);

/* All of a task's keys, its own first; NULL past the last. */
const lathe_param *lathe_task_param_at(const lathe_task *task, size_t index);
const lathe_param *lathe_task_param(const lathe_task *task, const char *key, lathe_error *error);
const lathe_view_spec *lathe_task_view(const lathe_task *task, const char *name); /* or NULL */
/* Whether a key may be changed just for looking: view-only, or nudged or previewed by a view. */
bool lathe_task_views_take(const lathe_task *task, const lathe_param *param);
/* Calls the spec's `follow`, and moves a graph's cut to the `threshold` among `values` if the spec
 * nudges that key. Returns whether the cut moved. `view` and `spec` may be NULL. */
bool lathe_view_follow_keys(lathe_view *view, const lathe_view_spec *spec,
                            const lathe_json *values);
/* The object that `lathe describe --json` prints. */
lathe_json *lathe_task_describe(const lathe_task *task);
/* A result or series value for showing, rounded up if the task asks so. `task` may be NULL. */
char *lathe_task_format(const lathe_task *task, const char *name, const lathe_json *value,
                        int digits);

/* Asks a task's calculator, with no run. Free the answer whatever the outcome. */
bool lathe_calculate(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                     lathe_error *error);
void lathe_answer_free(lathe_answer *answer);

#endif
