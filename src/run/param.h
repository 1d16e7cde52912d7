/* One row of a task's parameter table. Forms, help, validation and Lua all come from it. */
#ifndef LATHE_RUN_PARAM_H
#define LATHE_RUN_PARAM_H

#include "io/json.h"

typedef enum {
    LATHE_NUMBER,
    LATHE_INTEGER,
    LATHE_BOOLEAN,
    LATHE_CHOICE, /* one of `choices`; the choices true and false are stored as booleans */
    LATHE_TEXT,
    LATHE_NUMBERS, /* lists: 0.1,0.3,1 */
    LATHE_INTEGERS,
    LATHE_COLUMN,  /* a column of the table that `data` names */
    LATHE_COLUMNS, /* a list of them */
    LATHE_INPUT,   /* a file or folder that must exist, or a built-in name among `choices`.
                      A path is stored absolute, and the run records its hash. */
    LATHE_OUTPUT,  /* a path to write, stored absolute; never one of the inputs */
} lathe_param_type;

enum {
    LATHE_LIVE = 1 << 0,      /* may be edited while the run goes on */
    LATHE_VIEW_ONLY = 1 << 1, /* changes what views show and no result; editable at any time */
    LATHE_ESSENTIAL = 1 << 2, /* on the form before the fold */
    LATHE_LOG = 1 << 3,       /* nudged by ratio */
    LATHE_FRESH = 1 << 4,     /* changes shapes or data, so a fork cannot change it. Inputs and
                                 columns are always so. */
    LATHE_LENGTH = 1 << 5,    /* says how long the first loop is: raising it extends a run */
    LATHE_COMMAND = 1 << 6,   /* not a setting: each value sent is delivered once, to
                                 lathe_command(), and journalled like an edit */
    LATHE_EFFECT = 1 << 7,    /* when set, the run acts on the world, so a fork refuses */
    LATHE_REQUIRED = 1 << 8,
    LATHE_ENGINE = 1 << 9,  /* the engine's own, with no effect on results */
    LATHE_OR_RUN = 1 << 10, /* an input that may also select a run, and then becomes its folder */
    LATHE_OR_HUB = 1 << 11, /* an input that may also be a name on the model hub, kept as typed */
};

/* Defaults are written as a user would type them. A table ends with a row of {0}. */
typedef struct {
    const char *name;
    lathe_param_type type;
    const char *initial; /* NULL: unset */
    const char *help;    /* one line */
    unsigned flags;
    const char *range;   /* for each number: "(0,1]", "[1,inf)" */
    const char *choices; /* "pld,rdp,paper" */
    const char *unit;
    const char *automatic; /* what the task does when it is unset: "1/n" */
    const char *yields_to; /* keys which, when given, drop this one's default: "sigma,plan" */
    /* In place of `initial` under a preset; `demo` only if the user gave no input of their own. */
    const char *smoke, *demo, *paper;
} lathe_param;

/* Checks a value and returns it in its stored form. It may be text as typed, or already of its
 * type. "" and null give null, which means unset. Errors start with the key's name. */
lathe_json *lathe_param_read(const lathe_param *param, const lathe_json *value, lathe_error *error);
/* The value `clicks` presses of a key away (negative: down), within the range; NULL if the type
 * has no next value. Ratios go along round numbers, so pressing back returns to the start. */
lathe_json *lathe_param_nudge(const lathe_param *param, const lathe_json *value, int clicks);

const char *lathe_param_type_name(lathe_param_type type); /* "number", "integers" */
/* What it accepts, in words: "a number above 0 and at most 1". The caller frees it. */
char *lathe_param_accepts(const lathe_param *param);
bool lathe_param_is_list(const lathe_param *param);
bool lathe_param_needs_value(const lathe_param *param); /* a config never leaves it unset */
/* Whether its `initial` stands in for it in a run that was stored before the task had the key. */
bool lathe_param_may_be_new(const lathe_param *param);
bool lathe_param_needs_fresh_run(const lathe_param *param);

#endif
