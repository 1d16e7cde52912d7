/* A table being read into a corpus. Names are taken as they are written, so 007 and NA are nodes
 * like any other. A failure goes into the context, and names the file and line. */
#ifndef LATHE_METHODS_GST_SHEET_H
#define LATHE_METHODS_GST_SHEET_H

#include "io/table.h"
#include "methods/gst/corpus.h"

typedef struct {
    lathe_table *table; /* free it with lathe_table_free */
    lathe_gst_corpus *corpus;
    lathe_context *context;
    lathe_error *error;
    bool *taken; /* [width] the columns that have a role; in the table's arena */
} lathe_gst_sheet;

bool lathe_gst_sheet_open(lathe_gst_sheet *sheet, lathe_context *context, lathe_gst_corpus *corpus,
                          const char *path);
/* Takes the first column with one of the comma-separated names. NULL if there is none. */
const lathe_column *lathe_gst_take(lathe_gst_sheet *sheet, const char *names);
/* The same, but else it takes the first free column, and says so. `layout` is the usual header. */
const lathe_column *lathe_gst_need(lathe_gst_sheet *sheet, const char *names, const char *layout);
/* Takes the column that a key names. NULL if `name` is, or after a failure. */
const lathe_column *lathe_gst_take_named(lathe_gst_sheet *sheet, const char *key, const char *name);
/* Warns of the columns that have no role. */
void lathe_gst_note_unused(const lathe_gst_sheet *sheet);

/* A cell that must not be blank. */
const char *lathe_gst_name_at(const lathe_gst_sheet *sheet, const lathe_column *column,
                              int64_t row);
/* A number, which may be infinite. NaN after a failure. */
double lathe_gst_number_at(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row);
/* A finite mass of at least 0; 1 if `column` is NULL. */
double lathe_gst_mass_at(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row,
                         const char *id);
/* Sets an item's label or group from a cell, unless that is blank or `column` is NULL. */
void lathe_gst_tag(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row,
                   lathe_strings *tags, int32_t item);

#define LATHE_GST_ID_NAMES "id,item,measure,name,document,diagram"
#define LATHE_GST_LABEL_NAMES "label,class,category,target"
#define LATHE_GST_MASS_NAMES "mass,weight,count"

#endif
