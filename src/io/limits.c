#include "io/limits.h"

#include "base/number.h"

/* Deflate reaches 1032 to 1 on one repeated byte, and far less on data, even when it is sparse. */
enum { FREELY_UNPACKED = 256000000, MOST_INFLATION = 500 };

bool lathe_check_unpacking(double packed_bytes, double unpacked_bytes, lathe_error *error) {
    return unpacked_bytes <= FREELY_UNPACKED || unpacked_bytes <= MOST_INFLATION * packed_bytes ||
           lathe_refuse(error,
                        "%s of it unpack to %s, and past %s the limit is %d times the packed "
                        "size; if that is right, save it without compression",
                        lathe_format_bytes(packed_bytes).text,
                        lathe_format_bytes(unpacked_bytes).text,
                        lathe_format_bytes(FREELY_UNPACKED).text, MOST_INFLATION);
}

bool lathe_check_columns(int64_t columns, lathe_error *error) {
    return columns <= LATHE_MOST_COLUMNS ||
           lathe_refuse(error,
                        "it has more than the limit of %d columns; check its line ends, or save "
                        "the numbers as NPY",
                        LATHE_MOST_COLUMNS);
}
