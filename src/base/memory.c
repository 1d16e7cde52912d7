#include "base/memory.h"

#include "base/number.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *must_have(void *block) {
    if (!block) {
        fputs("lathe: the machine is out of memory; `lathe resume` continues a run\n", stderr);
        abort();
    }
    return block;
}

void *lathe_alloc(size_t count, size_t size) {
    return must_have(calloc(count ? count : 1, size ? size : 1));
}

void *lathe_realloc(void *block, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return must_have(NULL);
    return must_have(realloc(block, bytes ? bytes : 1));
}

void *lathe_duplicate(const void *block, size_t count, size_t size) {
    void *copy = lathe_realloc(NULL, count, size);
    return count && size ? memcpy(copy, block, count * size) : copy;
}

void *lathe_grow(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        items = lathe_realloc(items, count ? 2 * count : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

size_t lathe_memory_limit(void) {
    const char *chosen = getenv("LATHE_MEMORY");
    double bytes;
    if (chosen && lathe_number_parse(chosen, &bytes) && bytes >= 1 && bytes < 1e18)
        return (size_t)bytes;
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

bool lathe_memory_fits(double bytes, size_t limit, lathe_error *error) {
    return bytes <= (double)limit ||
           lathe_fail(error, LATHE_FAILED,
                      "this needs %s of memory, and the limit is %s (LATHE_MEMORY sets it)",
                      lathe_format_bytes(bytes).text, lathe_format_bytes((double)limit).text);
}

void *lathe_alloc_data(size_t count, size_t size, lathe_error *error) {
    double bytes = (double)count * (double)size;
    if (bytes > 1e5 && !lathe_memory_fits(bytes, lathe_memory_limit(), error))
        return NULL;
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        lathe_fail(error, LATHE_FAILED, "out of memory for %s", lathe_format_bytes(bytes).text);
    return block;
}

size_t lathe_memory_resident(void) {
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char line[128];
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second ? strtoul(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}
