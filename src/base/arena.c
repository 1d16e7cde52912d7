#include "base/arena.h"

#include "base/arena_gauge.h"
#include "base/room.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GUARD = 1 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GUARD = 0 };
#endif

enum { ALIGNMENT = 64, FIRST_BYTES = 1 << 16, BLOCK_BYTES = 1 << 20, MOST_HEADROOM = 16 << 20 };

struct lathe_arena_block {
    lathe_arena_block *below;
    size_t size, used;
    size_t beneath, peak; /* in use in the blocks below; and the most in all, at a release */
    _Alignas(ALIGNMENT) char bytes[];
};

static void free_blocks(lathe_arena *arena, lathe_arena_block **list) {
    while (*list) {
        lathe_arena_block *block = *list;
        *list = block->below;
        arena->reserved -= block->size;
        free(block);
    }
}

size_t lathe_arena_peak(const lathe_arena *arena) {
    size_t peak = arena->top ? arena->top->beneath + arena->top->used : 0;
    const lathe_arena_block *lists[] = {arena->top, arena->spare};
    for (size_t i = 0; i < LATHE_COUNT(lists); i++)
        for (const lathe_arena_block *block = lists[i]; block; block = block->below)
            peak = block->peak > peak ? block->peak : peak;
    return peak;
}

void lathe_arena_drop_spares(lathe_arena *arena) {
    free_blocks(arena, &arena->spare);
}

/* Unlinks the smallest spare block that holds `size` bytes. */
static lathe_arena_block *take_spare(lathe_arena *arena, size_t size) {
    lathe_arena_block **best = NULL;
    for (lathe_arena_block **link = &arena->spare; *link; link = &(*link)->below)
        if ((*link)->size >= size && (!best || (*link)->size < (*best)->size))
            best = link;
    lathe_arena_block *block = best ? *best : NULL;
    if (block)
        *best = block->below;
    return block;
}

static lathe_arena_block *new_block(lathe_arena *arena, size_t size, lathe_error *error) {
    /* Spares are all too small. Dropping them keeps a loop with growing sizes flat. */
    size_t peak = arena->spare ? lathe_arena_peak(arena) : 0;
    lathe_arena_drop_spares(arena);
    /* Headroom lets slightly larger requests, such as the next Poisson batch, reuse the block. */
    size_t headroom = size / 8 < MOST_HEADROOM ? size / 8 / ALIGNMENT * ALIGNMENT : MOST_HEADROOM;
    /* The first block may be small, as there may be an arena for each of many small things. */
    size_t least = !arena->top && size < FIRST_BYTES / 2 ? FIRST_BYTES : BLOCK_BYTES;
    size = size < least ? least : size + headroom;
    size_t limit = arena->limit ? arena->limit : lathe_memory_limit();
    if (!lathe_room_claim((double)size, error) ||
        !lathe_memory_fits((double)arena->reserved + (double)size, limit, error))
        return NULL;
    lathe_arena_block *block = aligned_alloc(ALIGNMENT, sizeof *block + size);
    if (!block) {
        lathe_fail(error, LATHE_FAILED, "out of memory for %zu bytes", size);
        return NULL;
    }
    block->size = size;
    block->peak = peak;
    arena->reserved += size;
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    return block;
}

void *lathe_arena_alloc(lathe_arena *arena, size_t count, size_t size, lathe_error *error) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        lathe_memory_fits((double)count * (double)size, lathe_memory_limit(), error);
        return NULL;
    }
    size_t padded = (bytes + GUARD + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    lathe_arena_block *block = arena->top;
    if (!block || block->size - block->used < padded) {
        block = take_spare(arena, padded);
        if (!block && !(block = new_block(arena, padded, error)))
            return NULL;
        block->used = 0;
        block->beneath = arena->top ? arena->top->beneath + arena->top->used : 0;
        block->below = arena->top;
        arena->top = block;
    }
    char *start = block->bytes + block->used;
    block->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
    return start;
}

lathe_arena_mark lathe_arena_here(const lathe_arena *arena) {
    return (lathe_arena_mark){arena->top, arena->top ? arena->top->used : 0};
}

void lathe_arena_release(lathe_arena *arena, lathe_arena_mark mark) {
    lathe_arena_block *top = arena->top;
    if (!top)
        return;
    if (top->beneath + top->used > top->peak)
        top->peak = top->beneath + top->used;
    while (arena->top && arena->top != mark.block) {
        lathe_arena_block *block = arena->top;
        ASAN_POISON_MEMORY_REGION(block->bytes, block->used);
        arena->top = block->below;
        block->below = arena->spare;
        arena->spare = block;
    }
    if (mark.block) {
        ASAN_POISON_MEMORY_REGION(mark.block->bytes + mark.used, mark.block->used - mark.used);
        mark.block->used = mark.used;
    }
}

void lathe_arena_free(lathe_arena *arena) {
    free_blocks(arena, &arena->top);
    free_blocks(arena, &arena->spare);
}
