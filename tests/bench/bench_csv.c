/* Usage: bench_csv FILE
 * Reads a table of numbers once. Prints the seconds, its shape and a checksum of its bits, as JSON.
 */
#include "base/clock.h"
#include "io/table.h"

#include <inttypes.h>
#include <stdio.h>

/* The sum of each number's bits times its odd-numbered place, column by column, modulo 2^64. */
static uint64_t checksum(const lathe_table *table) {
    uint64_t sum = 0, place = 1, bits;
    for (int64_t column = 0; column < table->width; column++)
        for (int64_t row = 0; row < table->rows; row++, place += 2) {
            memcpy(&bits, &table->columns[column].numbers[row], sizeof bits);
            sum += bits * place;
        }
    return sum;
}

int main(int count, char **arguments) {
    lathe_error error = {0};
    double start = lathe_clock();
    lathe_table *table = count == 2 ? lathe_table_read(arguments[1], NULL, &error) : NULL;
    double seconds = lathe_clock() - start;
    if (!table) {
        fprintf(stderr, "%s\n", error.code ? error.message : "usage: bench_csv FILE");
        return 1;
    }
    printf("{\"seconds\": %g, \"shape\": [%" PRId64 ", %" PRId64 "], \"checksum\": %" PRIu64 "}\n",
           seconds, table->rows, table->width, checksum(table));
    lathe_table_free(table);
    return 0;
}
