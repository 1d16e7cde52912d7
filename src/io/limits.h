/* Limits that several readers share. docs/limits.md has them all. */
#ifndef LATHE_IO_LIMITS_H
#define LATHE_IO_LIMITS_H

#include "base/error.h"

#include <stdint.h>

enum { LATHE_LONGEST_LINE = 256000000, LATHE_MOST_COLUMNS = 999999 };

/* Each refuses what is past its limit, and names that. */
bool lathe_check_unpacking(double packed_bytes, double unpacked_bytes, lathe_error *error);
bool lathe_check_columns(int64_t columns, lathe_error *error);

#endif
