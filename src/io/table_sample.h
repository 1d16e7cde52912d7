/* Inside the table reader: a file's first records, and the delimiter that they show. */
#ifndef LATHE_IO_TABLE_SAMPLE_H
#define LATHE_IO_TABLE_SAMPLE_H

#include "io/table_scan.h"

enum { LATHE_SAMPLE_RECORDS = 200 };

typedef struct {
    lathe_scanner start;
    lathe_scanner comment; /* the comment right above it; `at` is NULL if there is none */
    int64_t count;         /* fields */
    int block;             /* blank lines above it */
    lathe_strings cells;   /* for the caller to fill */
} lathe_sampled_record;

typedef struct {
    lathe_sampled_record records[LATHE_SAMPLE_RECORDS];
    int count, matches;
    int64_t width; /* the commonest number of fields above one, which `matches` records have */
    bool *numeric; /* [width], for the caller to fill */
    bool saw_end;
} lathe_table_sample;

/* The records from `scanner` on, as its delimiter splits them. */
void lathe_sample_take(lathe_table_sample *s, lathe_scanner scanner);
/* The delimiter that splits the most records alike, or 0. `s` is scratch. */
char lathe_sample_delimiter(lathe_table_sample *s, lathe_scanner scanner);

#endif
