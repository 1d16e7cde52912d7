/* One record of an instruction data set, in any layout, as a conversation. */
#ifndef LATHE_LONGEST_RECORD_H
#define LATHE_LONGEST_RECORD_H

#include "io/json_stream.h"
#include "nn/tokenizer.h"

#include <math.h>

/* What is trimmed from a text, and parts its words. */
#define LATHE_LONGEST_BLANKS " \t\r\n"

typedef struct {
    const char *prompt, *response; /* the fields of a layout of the user's own; may be NULL */
} lathe_longest_fields;

typedef struct {
    char *role; /* "user", "assistant", "system", or whatever else the record says */
    char *text; /* trimmed UTF-8 */
    bool answers;
    const lathe_json *source; /* may be NULL */
} lathe_longest_turn;

typedef struct {
    const lathe_json *value;
    size_t start, size;
} lathe_longest_span;

typedef struct {
    char *text; /* as the file has it */
    int64_t index, line;
    /* Set by lathe_longest_parse. */
    lathe_json *json; /* NULL if the text is not JSON */
    lathe_longest_span *spans;
    lathe_longest_turn *turns;
    size_t span_count, turn_count;
    bool has_surrogates;
    bool named;    /* it has the fields which the user named */
    char *problem; /* why it cannot be used, or NULL */
} lathe_longest_record;

lathe_longest_record lathe_longest_record_of(const lathe_json_record *raw);
/* Returns whether the record is usable: it parses, and has assistant text. */
bool lathe_longest_parse(lathe_longest_record *record, const lathe_longest_fields *fields);
/* Frees its JSON and turns, and leaves what is needed to count it and to copy it. */
void lathe_longest_record_shed(lathe_longest_record *record);
void lathe_longest_record_free(lathe_longest_record *record);

/* These give text for the caller to free. */

/* A member as trimmed text: "" for null, a number as it is written; NULL if it is absent. */
char *lathe_longest_member(const lathe_longest_record *record, const char *key);
/* The texts of the assistant's turns, or of all others, with blank lines between. */
char *lathe_longest_joined(const lathe_longest_record *record, bool answers);
/* The first `count` turns: a lone one as it is, several with their roles. */
char *lathe_longest_transcript(const lathe_longest_record *record, size_t count);
/* The record's text with each turn i that has a texts[i] rewritten, and every other byte kept. */
char *lathe_longest_rewritten(const lathe_longest_record *record, char *const *texts);
/* The record on one line, with `members` set and its other numbers as they were written. */
char *lathe_longest_extended(const lathe_longest_record *record, const lathe_json *members);
/* Without spaces, tabs, CRs and LFs at its ends. */
char *lathe_longest_trimmed(const char *text, size_t size);

typedef enum { LATHE_LONGEST_CHARS, LATHE_LONGEST_WORDS, LATHE_LONGEST_TOKENS } lathe_longest_unit;

typedef struct {
    lathe_longest_unit unit;
    const lathe_tokenizer *tokenizer;
    bool first_turn_only;
} lathe_longest_ruler;

int64_t lathe_longest_text_length(const lathe_longest_ruler *ruler, const char *text);
int64_t lathe_longest_length(const lathe_longest_ruler *ruler, const lathe_longest_record *record);

/* What a pass over a file has met. Starts as {0}. */
typedef struct {
    int64_t records, skipped;
    int64_t named;          /* records that have the fields which the user named */
    lathe_strings problems; /* of the first skipped records: "line 11: ..." */
    lathe_strings keys;     /* that those had */
    bool array, cut;
} lathe_longest_census;

void lathe_longest_count(lathe_longest_census *census, const lathe_longest_record *record);
/* Refuses a file without a usable record. */
bool lathe_longest_check_census(const lathe_longest_census *census, const char *path,
                                lathe_error *error);
void lathe_longest_census_free(lathe_longest_census *census);

/* Starts as {0}. */
typedef struct {
    lathe_longest_record *items;
    size_t count;
} lathe_longest_records;

/* A whole file, with its unusable records. */
bool lathe_longest_load(lathe_longest_records *records, lathe_longest_census *census,
                        const char *path, const lathe_longest_fields *fields,
                        const atomic_bool *cancel, lathe_error *error);
void lathe_longest_records_free(lathe_longest_records *records);

#endif
