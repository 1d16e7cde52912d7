#include "tensor/product_amx.h"

#if defined __x86_64__ && defined __linux__ && (__GNUC__ >= 11 || __clang_major__ >= 12)

#include "base/least.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/text.h"
#include "tensor/kernels.h"

#define KERNEL_BITS 32
#define KERNEL_AVX512
#include "tensor/transpose_lanes.h"

#include <cpuid.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AMX static __attribute__((target("avx512f,avx512dq,avx512bw,fma,amx-tile,amx-bf16")))
#define AMX_INLINE AMX inline __attribute__((always_inline))
/* GCC's tile instructions do not tell the compiler that they touch memory. */
#define MEMORY_FENCE() __asm__ volatile("" ::: "memory")

/* Four tiles hold a SQUARE x SQUARE of C, and an instruction takes STEP terms of its sums. A strip
 * of A, SQUARE x DEPTH, stays in the first cache, and a task's DEPTH rows of B in the second. */
enum { SQUARE = 2 * WIDTH, STEP = 32, PARTS = 3, DEPTH = 192, STEPS = DEPTH / STEP };
/* The most rows and columns of a task. A BF16 matrix has one part, and twice the columns. */
enum { BAND = 1056, SPAN = 384 };
/* Below these, splitting the operands costs more than the unit saves. */
enum { LEAST_ROWS = 48, LEAST_COLUMNS = 128, LEAST_DEPTH = 128 };

/* Sixteen rows of 32 BF16. For B, a row has two steps of each of 16 columns, side by side. */
typedef struct {
    lanes rows[WIDTH];
} tile;

static int parts_of_b(const lathe_stored_product *p) {
    return p->b_dtype == LATHE_BF16 ? 1 : PARTS;
}

/* Up to 32 BF16; those past `left` read as zero. */
AMX_INLINE __m512i load_halves(const void *base, int64_t at, int64_t left) {
    __mmask32 inside = left >= STEP ? ~0U : left > 0 ? (1U << left) - 1 : 0;
    return _mm512_maskz_loadu_epi16(inside, (const uint16_t *)base + at);
}

AMX_INLINE lanes load_floats(const void *base, bool bf16, int64_t at, int64_t left) {
    left = left < 0 ? 0 : left;
    if (!bf16)
        return load(base, at, left);
    __m256i halves = _mm512_castsi512_si256(load_halves(base, at, lathe_least(left, WIDTH)));
    return (lanes)_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16);
}

AMX_INLINE lanes nearest_bf16(lanes x) {
    return (lanes)(((word_lanes)x + 0x8000) & 0xffff0000);
}

/* The BF16 parts of 32 floats, largest first: those of x and then y, or of the two in turn. */
AMX_INLINE void split(lanes x, lanes y, bool in_turn, int count, lanes *to, int64_t apart) {
    const word_lanes lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    word_lanes upper_halves = lane * 0x40004 + 0x30001;
    UNROLLED for (int part = 0; part < count; part++) {
        bool exact = part == count - 1;
        lanes first = exact ? x : nearest_bf16(x), second = exact ? y : nearest_bf16(y);
        to[part * apart] =
            in_turn ? (lanes)((word_lanes)first >> 16 | ((word_lanes)second & 0xffff0000))
                    : (lanes)_mm512_permutex2var_epi16((__m512i)first, (__m512i)upper_halves,
                                                       (__m512i)second);
        x -= first;
        y -= second;
    }
}

/* Tiles lie in the order of their use: by step, then by part, then the two halves of a square. */
AMX void pack_a(const lathe_stored_product *p, int64_t row, int64_t from, int64_t depth, tile *to) {
    for (int64_t r = 0; r < SQUARE; r++) {
        bool inside = row + r < p->m;
        const float *a = p->a + (inside ? row + r : row) * p->a_stride + from;
        lanes *place = (lanes *)to + r;
        for (int64_t at = 0; at < depth; at += STEP, place += PARTS * SQUARE) {
            int64_t left = inside ? depth - at : 0;
            split(load_floats(a, false, at, left), load_floats(a, false, at + WIDTH, left - WIDTH),
                  false, PARTS, place, SQUARE);
        }
    }
}

/* One step of 16 columns of op(B), into every second tile. */
AMX_INLINE void pack_b_step(const lathe_stored_product *p, bool bf16, int64_t column, int64_t from,
                            tile *to) {
    int parts = bf16 ? 1 : PARTS;
    for (int64_t i = 0; i < WIDTH; i++) {
        lanes *place = (lanes *)to + i;
        if (p->transpose_b) {
            int64_t left = column + i < p->n ? p->k - from : 0;
            int64_t at = (column + i) * p->b_stride + from;
            if (bf16)
                *place = (lanes)load_halves(p->b, at, left);
            else
                split(load_floats(p->b, false, at, left),
                      load_floats(p->b, false, at + WIDTH, left - WIDTH), false, parts, place,
                      SQUARE);
        } else {
            int64_t step = from + 2 * i, at = step * p->b_stride + column, left = p->n - column;
            split(load_floats(p->b, bf16, at, step < p->k ? left : 0),
                  load_floats(p->b, bf16, at + p->b_stride, step + 1 < p->k ? left : 0), true,
                  parts, place, SQUARE);
        }
    }
    for (int part = 0; p->transpose_b && part < parts; part++)
        transpose(to[2 * part].rows);
}

AMX void pack_b(const lathe_stored_product *p, int64_t column, int64_t from, int64_t depth,
                tile *to) {
    for (int64_t half = 0; half < 2; half++)
        for (int64_t step = 0; step * STEP < depth; step++)
            if (p->b_dtype == LATHE_BF16)
                pack_b_step(p, true, column + half * WIDTH, from + step * STEP,
                            to + 2 * step + half);
            else
                pack_b_step(p, false, column + half * WIDTH, from + step * STEP,
                            to + 2 * PARTS * step + half);
}

/* Tiles 0 to 3 hold the sums, 4 and 5 a part of A, and 6 and 7 a part of B. */
AMX_INLINE void with_a(const tile *a) {
    _tile_loadd(4, a, sizeof(lanes));
    _tile_dpbf16ps(0, 4, 6);
    _tile_dpbf16ps(1, 4, 7);
    _tile_loadd(5, a + 1, sizeof(lanes));
    _tile_dpbf16ps(2, 5, 6);
    _tile_dpbf16ps(3, 5, 7);
}

AMX_INLINE void with_b(const tile *b) {
    _tile_stream_loadd(6, b, sizeof(lanes));
    _tile_dpbf16ps(0, 4, 6);
    _tile_dpbf16ps(2, 5, 6);
    _tile_stream_loadd(7, b + 1, sizeof(lanes));
    _tile_dpbf16ps(1, 4, 7);
    _tile_dpbf16ps(3, 5, 7);
}

AMX_INLINE void take_b(const tile *b) {
    _tile_stream_loadd(6, b, sizeof(lanes));
    _tile_stream_loadd(7, b + 1, sizeof(lanes));
}

/* Memory that is needed next, and is fetched a few lines at a time while the unit computes. */
typedef struct {
    const char *row;
    int64_t rows, bytes, stride, at, lines;
} errand;

typedef struct {
    errand a, b, c;
} errands;

static errand errand_for(const void *start, int64_t rows, int64_t bytes, int64_t stride,
                         int64_t turns) {
    return (errand){start,  rows, bytes,
                    stride, 0,    lathe_pieces(rows * lathe_pieces(bytes, 64), turns)};
}

AMX_INLINE void fetch_some(errand *next) {
    for (int64_t i = 0; i < next->lines && next->rows > 0; i++) {
        __builtin_prefetch(next->row + next->at, 0, 2);
        if ((next->at += 64) >= next->bytes)
            next->at = 0, next->row += next->stride, next->rows--;
    }
}

static errand errand_for_b(const lathe_stored_product *p, int64_t column, int64_t span,
                           int64_t from, int64_t turns) {
    int64_t size = (int64_t)lathe_dtype_size(p->b_dtype), stride = p->b_stride * size;
    int64_t columns = lathe_least(span, p->n - column), depth = lathe_least(DEPTH, p->k - from);
    const char *b = p->b;
    return p->transpose_b
               ? errand_for(b + column * stride + from * size, columns, depth * size, stride, turns)
               : errand_for(b + from * stride + column * size, depth, columns * size, stride,
                            turns);
}

AMX_INLINE void multiply_square(const tile *a, const tile *b, int b_parts, int64_t steps,
                                tile sums[4], errands *next) {
    enum { HIGH = 0, MIDDLE = 2, LOW = 4 };
    MEMORY_FENCE();
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (; steps--; a += 2 * PARTS, b += 2 * b_parts) {
        take_b(b + HIGH);
        with_a(a + LOW);
        fetch_some(&next->b);
        fetch_some(&next->a);
        with_a(a + MIDDLE);
        fetch_some(&next->c);
        if (b_parts == 1) {
            with_a(a + HIGH);
            continue;
        }
        with_b(b + MIDDLE);
        with_a(a + HIGH);
        with_b(b + LOW);
        with_b(b + HIGH);
    }
    _tile_stored(0, sums, sizeof(lanes));
    _tile_stored(1, sums + 1, sizeof(lanes));
    _tile_stored(2, sums + 2, sizeof(lanes));
    _tile_stored(3, sums + 3, sizeof(lanes));
    MEMORY_FENCE();
}

AMX_INLINE void write_square(const lathe_stored_product *p, int64_t row, int64_t column, bool add,
                             const tile sums[4]) {
    int64_t rows = lathe_least(SQUARE, p->m - row), left = p->n - column, stride = p->c_stride;
    float *c = p->c + row * stride + column;
    const float *bias = p->bias ? p->bias + column : NULL;
    for (int64_t r = 0; r < rows; r++, c += stride)
        UNROLLED for (int64_t at = 0; at < SQUARE; at += WIDTH) {
            if (at >= left)
                break;
            lanes sum = sums[r / WIDTH * 2 + at / WIDTH].rows[r % WIDTH];
            if (add || bias)
                sum += load(add ? c : bias, at, left - at);
            store(c, at, left - at, sum);
        }
}

/* C in tasks. No bit depends on this, so it may suit the number of threads. */
typedef struct {
    const lathe_stored_product *product;
    int64_t band, span, across;
} tiling;

typedef struct {
    int64_t top, bottom, first, squares;
} task;

/* Adds the terms from `from` on, which `b` holds, to a task's part of C. */
AMX void multiply_block(const lathe_stored_product *p, task at, int64_t from, const tile *b,
                        errands *next) {
    int64_t depth = lathe_least(DEPTH, p->k - from), steps = lathe_pieces(depth, STEP);
    tile a[STEPS * 2 * PARTS], sums[4];
    for (int64_t row = at.top; row < at.bottom; row += SQUARE) {
        pack_a(p, row, from, depth, a);
        int64_t below = lathe_least(row + SQUARE, at.bottom - 1);
        next->a =
            errand_for(p->a + below * p->a_stride + from, lathe_least(SQUARE, at.bottom - below),
                       4 * depth, 4 * p->a_stride, at.squares * steps);
        for (int64_t i = 0, column = at.first; i < at.squares; i++, column += SQUARE) {
            next->c = errand_for(p->c + row * p->c_stride + column, SQUARE, 4 * SQUARE,
                                 4 * p->c_stride, STEPS);
            multiply_square(a, b + i * STEPS * 2 * parts_of_b(p), parts_of_b(p), steps, sums, next);
            write_square(p, row, column, p->add || from > 0, sums);
        }
    }
}

AMX void work(void *given, int64_t index) {
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t bytes[16];
        uint8_t rows[16];
    } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    const tiling *tasks = given;
    const lathe_stored_product *p = tasks->product;
    if (p->cancel && atomic_load_explicit(p->cancel, memory_order_relaxed))
        return;
    task at = {.top = index / tasks->across * tasks->band,
               .first = index % tasks->across * tasks->span};
    at.bottom = lathe_least(p->m, at.top + tasks->band);
    at.squares = lathe_pieces(lathe_least(tasks->span, p->n - at.first), SQUARE);
    int64_t apart = STEPS * 2 * parts_of_b(p);
    int64_t turns = lathe_pieces(at.bottom - at.top, SQUARE) * at.squares * STEPS;
    char *room = lathe_realloc(NULL, (size_t)(at.squares * apart + 1), sizeof(tile));
    tile *b = (tile *)(room + -(uintptr_t)room % sizeof(lanes));
    _tile_loadconfig(&shapes);
    for (int64_t from = 0; from < p->k; from += DEPTH) {
        for (int64_t i = 0; i < at.squares; i++)
            pack_b(p, at.first + i * SQUARE, from, lathe_least(DEPTH, p->k - from), b + i * apart);
        errands next = {0};
        if (from + DEPTH < p->k)
            next.b = errand_for_b(p, at.first, tasks->span, from + DEPTH, turns);
        else if (at.first + tasks->span < p->n)
            next.b = errand_for_b(p, at.first + tasks->span, tasks->span, 0, turns);
        multiply_block(p, at, from, b, &next);
    }
    _tile_release();
    free(room);
}

static bool usable;

static void ask_for_unit(void) {
    enum { BF16_AND_TILES = 1 << 22 | 1 << 24, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned a, b, c, features;
    usable = lathe_vector_bits() == 512 && !lathe_same(getenv("LATHE_KERNELS"), "avx512") &&
             __get_cpuid_count(7, 0, &a, &b, &c, &features) &&
             (features & BF16_AND_TILES) == BF16_AND_TILES &&
             syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

bool lathe_has_amx(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_for_unit);
    return usable;
}

/* The length of each of `count` pieces, in whole squares. */
static int64_t piece_of(int64_t length, int64_t count) {
    return lathe_pieces(lathe_pieces(length, SQUARE), count) * SQUARE;
}

/* The unit loses over half its speed while a core's other hardware thread works, so each thread
 * gets many tasks, and a quick one takes over some of a slow one's. */
static tiling cut(const lathe_stored_product *p, int64_t threads) {
    enum { TASKS_A_THREAD = 8, SHORT_EDGE = 160 };
    int64_t wider = p->b_dtype == LATHE_BF16 ? 2 : 1;
    int64_t bands = lathe_pieces(p->m, BAND), spans = lathe_pieces(p->n, wider * SPAN);
    while (threads > 1 && (bands * spans < TASKS_A_THREAD * threads || bands * spans % threads)) {
        int64_t height = p->m / bands, width = p->n / spans;
        bool rows = wider * height >= width;
        if ((rows ? height : width) < (bands * spans < threads ? 2 * SQUARE : SHORT_EDGE))
            break;
        ++*(rows ? &bands : &spans);
    }
    return (tiling){p, piece_of(p->m, bands), piece_of(p->n, spans),
                    lathe_pieces(p->n, piece_of(p->n, spans))};
}

bool lathe_product_by_amx(const lathe_stored_product *p) {
    if (p->m < LEAST_ROWS || p->n < LEAST_COLUMNS || p->k < LEAST_DEPTH || p->transpose_a ||
        p->alone || (p->b_dtype != LATHE_BF16 && p->b_dtype != LATHE_F32) || !lathe_has_amx())
        return false;
    tiling tasks = cut(p, lathe_thread_count());
    lathe_parallel(lathe_pieces(p->m, tasks.band) * tasks.across, work, &tasks);
    return true;
}

#else

bool lathe_has_amx(void) {
    return false;
}

bool lathe_product_by_amx(const lathe_stored_product *product) {
    (void)product;
    return false;
}

#endif
