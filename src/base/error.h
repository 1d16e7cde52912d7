/* Errors as values. A function that can fail takes a `lathe_error *` last, and returns false or
 * NULL after filling it. The first failure sticks, so a cause is never hidden by its effects. */
#ifndef LATHE_BASE_ERROR_H
#define LATHE_BASE_ERROR_H

#include <stdbool.h>

#define LATHE_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define LATHE_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    LATHE_OK,
    LATHE_FAILED,    /* the work could not be done: exit status 1 */
    LATHE_BAD_INPUT, /* the user can mend a key or a file: exit status 2 */
    LATHE_CANCELLED, /* someone asked for it to end: exit status 130 */
} lathe_code;

/* Starts as {0}. The message may hold a user's raw text; front ends escape it when showing it. */
typedef struct {
    lathe_code code;
    char message[768];
} lathe_error;

/* These all return false, and accept a NULL error. */
bool lathe_fail(lathe_error *error, lathe_code code, const char *format, ...) LATHE_PRINTF(3, 4);
/* Adds ": " and the system's words for errno. */
bool lathe_fail_errno(lathe_error *error, lathe_code code, const char *format, ...)
    LATHE_PRINTF(3, 4);
bool lathe_fail_from(lathe_error *error, const lathe_error *cause);
/* Puts "where: " before the message that is already there. */
bool lathe_error_at(lathe_error *error, const char *format, ...) LATHE_PRINTF(2, 3);

#define lathe_refuse(error, ...) lathe_fail(error, LATHE_BAD_INPUT, __VA_ARGS__)

#endif
