#include "base/memory.h"

#include "base/number.h"
#include "base/room.h"

#include <stdio.h>
#include <string.h>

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

void *lathe_alloc_data(size_t count, size_t size, lathe_error *error) {
    double bytes = (double)count * (double)size;
    if (!lathe_room_claim(bytes, error))
        return NULL;
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        lathe_fail(error, LATHE_FAILED, "out of memory for %s", lathe_format_bytes(bytes).text);
    return block;
}
