/* The privacy statement, in Markdown: what is promised, of what, and on which assumptions. */
#ifndef LATHE_METHODS_DP_STATEMENT_H
#define LATHE_METHODS_DP_STATEMENT_H

#include "base/text.h"
#include "methods/dp/accountant.h"

typedef struct {
    const char *subject; /* Markdown: "Training as described below" */
    const char *notice;  /* Markdown, shown before all else; may be NULL */
    const char *unit;    /* the column that names a person, or NULL if a record is a row */
    double n, delta, epsilon;
    double lower, rdp;   /* for comparison */
    double filter_order; /* above 0: epsilon is the budget of a Renyi filter of this order */
    bool shuffle;
    const lathe_dp_course *course;
} lathe_dp_guarantee;

/* Writes the sections that every statement has. The caller adds its own after them. */
void lathe_dp_statement(lathe_buffer *out, const lathe_dp_guarantee *guarantee);

/* A warning if delta is above 1/n, else NULL. The caller frees it. */
char *lathe_dp_delta_warning(double delta, double n);

#endif
