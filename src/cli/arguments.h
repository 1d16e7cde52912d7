/* A command line, sorted into words, key=value settings and --options. */
#ifndef LATHE_CLI_ARGUMENTS_H
#define LATHE_CLI_ARGUMENTS_H

#include "io/json.h"

#define LATHE_GLYPH_SETS "braille,block,ascii"

typedef struct {
    const char *name;
    const char *value; /* what follows it, such as "DIR"; NULL for a switch */
    const char *help;
} lathe_option;

extern const lathe_option lathe_options[]; /* ends with a NULL name */
const lathe_option *lathe_option_named(const char *name);

typedef struct {
    lathe_strings words;
    lathe_strings pairs; /* each key=value, in order, repeats included */
    lathe_json *options; /* name: its value, or true */
    char *runs;          /* the folder of runs, absolute */
    lathe_error error;   /* a command that fills it has it printed, and exits with its code */
} lathe_arguments;

/* Everything after the word `script` and its file is that script's, and stays a word. */
bool lathe_arguments_parse(lathe_arguments *arguments, int argc, char **argv);
void lathe_arguments_free(lathe_arguments *arguments);

bool lathe_has_option(const lathe_arguments *arguments, const char *name);
const char *lathe_option_text(const lathe_arguments *arguments, const char *name); /* or NULL */
/* Leaves `*value` alone if the option is absent. */
bool lathe_option_int(lathe_arguments *arguments, const char *name, int64_t least, int64_t most,
                      int64_t *value);
/* A new object: --config's settings with the key=value pairs over them. NULL after an error. */
lathe_json *lathe_arguments_settings(lathe_arguments *arguments);
/* A new object of what --name, --tag and --note say. */
lathe_json *lathe_arguments_labels(const lathe_arguments *arguments);

#endif
