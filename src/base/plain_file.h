/* For places where only ordinary files belong, such as a run's folder. Opening a pipe there would
 * wait for ever, and a device might never end. Links count as what they point to. */
#ifndef LATHE_BASE_PLAIN_FILE_H
#define LATHE_BASE_PLAIN_FILE_H

#include "base/files.h"

/* Refuses a pipe, a socket or a device. What is missing passes. */
bool lathe_plain_check(const char *path, lathe_error *error);
/* The same for all that a folder holds, without entering linked folders. */
bool lathe_plain_check_folder(const char *path, lathe_error *error);
/* lathe_file_read of an ordinary file of at most 256 MB. */
char *lathe_plain_read(const char *path, size_t *size, lathe_error *error);

#endif
