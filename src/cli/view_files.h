/* Writing views as --png, --csv, --dot, --graphml, --text and the options beside them ask. */
#ifndef LATHE_CLI_VIEW_FILES_H
#define LATHE_CLI_VIEW_FILES_H

#include "cli/arguments.h"
#include "run/view.h"

#define LATHE_VIEW_FILE_OPTIONS "png,csv,dot,graphml,text,glyphs,view,out,x,size,log,smooth"

typedef struct {
    const char *stem;         /* files are named STEM-VIEW.png */
    const lathe_json *views;  /* [{name}] */
    const lathe_json *inputs; /* key: {path} of the files that must not be overwritten */
    lathe_view *(*make)(void *context, const char *name, lathe_error *error);
    void *context;
} lathe_view_source;

bool lathe_wants_view_files(const lathe_arguments *arguments);
/* Writes the view `only`, else that of --view, else all, and prints each path. */
void lathe_write_view_files(lathe_arguments *arguments, const lathe_view_source *source,
                            const char *only);
void lathe_print_written(const lathe_arguments *arguments, const lathe_strings *paths);

#endif
