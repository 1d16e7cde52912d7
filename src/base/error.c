#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(lathe_error *error, const char *tail) {
    size_t used = strlen(error->message), room = sizeof error->message - used - 1;
    size_t length = strnlen(tail, room);
    memcpy(error->message + used, tail, length);
    error->message[used + length] = '\0';
}

bool lathe_fail(lathe_error *error, lathe_code code, const char *format, ...) {
    if (!error || error->code)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    error->code = code;
    return false;
}

bool lathe_fail_errno(lathe_error *error, lathe_code code, const char *format, ...) {
    int number = errno;
    if (!error || error->code)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    append(error, ": ");
    append(error, strerror(number));
    error->code = code;
    return false;
}

bool lathe_fail_from(lathe_error *error, const lathe_error *cause) {
    if (error && !error->code)
        *error = *cause;
    return false;
}

bool lathe_error_at(lathe_error *error, const char *format, ...) {
    if (!error || !error->code)
        return false;
    lathe_error inner = *error;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    append(error, ": ");
    append(error, inner.message);
    return false;
}
