/* Paths, folders and whole files. A returned `char *` is the caller's to free. */
#ifndef LATHE_BASE_FILES_H
#define LATHE_BASE_FILES_H

#include "base/text.h"

#include <stdio.h>

char *lathe_path_join(const char *folder, const char *name);
/* Expands a leading ~ and anchors at the working directory. The file need not exist. */
char *lathe_path_absolute(const char *path);
/* For showing: relative if it is under the working directory, else with ~ for the home folder. */
char *lathe_path_short(const char *path);
const char *lathe_path_name(const char *path); /* after the last slash */
char *lathe_path_parent(const char *path);
/* $VARIABLE/lathe, else ~/FALLBACK/lathe: ("XDG_DATA_HOME", ".local/share"). */
char *lathe_path_user(const char *variable, const char *fallback);

bool lathe_path_exists(const char *path);
bool lathe_is_folder(const char *path);
bool lathe_same_file(const char *a, const char *b);
int64_t lathe_file_size(const char *path); /* -1 if there is none */

bool lathe_folder_make(const char *path, lathe_error *error); /* with its parents */
/* Sorted names, without those that start with a dot unless `hidden`. None if it cannot be read. */
lathe_strings lathe_folder_list(const char *path, bool hidden);
/* Removes a file or a whole folder, following no link. */
bool lathe_remove(const char *path, lathe_error *error);

/* The whole file with a NUL after it; `size` may be NULL. Pipes work too. */
char *lathe_file_read(const char *path, size_t *size, lathe_error *error);
bool lathe_write_all(int descriptor, const void *bytes, size_t size); /* false sets errno */

/* A file is replaced whole or not at all. DURABLE also survives a power cut. */
typedef enum { LATHE_WRITE_QUICK, LATHE_WRITE_DURABLE } lathe_write_mode;

bool lathe_file_write(const char *path, const void *bytes, size_t size, lathe_write_mode mode,
                      lathe_error *error);
/* Copies the first `size` bytes, or all if it is negative. */
bool lathe_file_copy(const char *from, const char *to, int64_t size, lathe_error *error);

/* The same in pieces: write to `stream`, unchecked, then commit or discard. */
typedef struct {
    FILE *stream;
    char *path, *temporary;
} lathe_draft;

bool lathe_draft_open(lathe_draft *draft, const char *path, lathe_error *error);
bool lathe_draft_commit(lathe_draft *draft, lathe_write_mode mode, lathe_error *error);
void lathe_draft_discard(lathe_draft *draft);

#endif
