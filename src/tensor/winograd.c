#include "tensor/winograd.h"

#ifdef __x86_64__
#include "base/least.h"
#include "base/pool.h"
#include "base/text.h"
#include "tensor/kernels.h"
#include "tensor/op.h"
#include "tensor/stored_product.h"
#include "tensor/winograd_avx2.h"

#include <string.h>

enum {
    POINTS = 16,
    PANEL = LATHE_PANEL, /* outputs at a time */
    LINE = 16,           /* floats; one more between rows spreads them over the cache */
    BLOCK = 2 * PANEL,   /* channels, and outputs, in a task of the weights' gradient */
    FEWEST_CHANNELS = 24,
    FEWEST_OUTPUTS = 48,
    FEWEST_TILES = 32, /* to repay the transform of the weights */
};

/* A strip is a row of tiles. They are numbered through all images, and a chunk is a run of them. */
typedef struct {
    lathe_conv conv;
    lathe_context *context;
    int64_t across, down, strips, chunks, panels;
    int64_t pitch;                        /* floats from pixel to pixel, and tile to tile, of x */
    int64_t x_apart, y_apart, g_apart;    /* from point to point */
    int64_t pixels_size, sums_size, room; /* in a thread's scratch memory */
    const float *x, *bias, *zeros;
    float *y, *weight, *scratch;
    float *kernels; /* transformed: [panels, POINTS, channels, PANEL] */
    bool turned;    /* the weight is [channels, outputs], and each kernel is back to front */
    int64_t groups; /* tasks that share a chunk, forwards */
    int64_t shares; /* partial sums of the weights' gradient */
} plan;

/* A thread's scratch memory. */
typedef struct {
    float *pixels, *x_points, *y_points, *sums;
} desk;

/* The strips of a chunk that lie in one image, and the number in the chunk of their first tile. */
typedef struct {
    int64_t image, first, stop, tile;
} part;

/* The pixels [top, bottom) x width of an image, with their channels side by side. */
typedef struct {
    float *pixels;
    int64_t top, bottom, width, pitch;
} window;

static bool suits(const lathe_conv *c) {
    return c->dtype == LATHE_F32 && !c->choices && c->rows.kernel == 3 && c->columns.kernel == 3 &&
           c->stride == 1 && c->pad >= 0 && c->pad <= 2 && c->channels >= FEWEST_CHANNELS &&
           c->outputs >= FEWEST_OUTPUTS &&
           c->images * lathe_pieces(c->rows.out, 2) * lathe_pieces(c->columns.out, 2) >=
               FEWEST_TILES &&
           !lathe_same(lathe_kernel_path(), "portable");
}

/* A thread handles up to `channels` of x at a time. Narrow layers have short chunks, which stay in
 * the cache; wide ones have long chunks, so that their weights are read less often. */
static plan new_plan(lathe_context *context, const lathe_conv *c, int64_t channels) {
    plan p = {*c, context, .across = lathe_pieces(c->columns.out, 2),
              .down = lathe_pieces(c->rows.out, 2)};
    p.strips = c->images * p.down;
    p.panels = lathe_pieces(c->outputs, PANEL);
    p.chunks = lathe_pieces(p.strips, lathe_most(1, (channels > PANEL ? 96 : 48) / p.across));
    p.chunks += p.chunks % 2 && p.chunks > 1 && p.chunks < p.strips;
    int64_t strips = lathe_pieces(p.strips, p.chunks), tiles = strips * p.across;
    p.pitch = (lathe_pieces(channels, LINE) | 1) * LINE;
    p.x_apart = (tiles | 1) * p.pitch;
    p.y_apart = tiles * PANEL + LINE;
    p.g_apart = channels * PANEL + LINE;
    /* One more pixel takes the results that fall outside an image. */
    p.pixels_size = ((2 * strips + 2) * (2 * p.across + 2) + 1) * lathe_most(p.pitch, PANEL + LINE);
    p.zeros = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(p.pitch + PANEL), 0)->data;
    return p;
}

static void run(plan *p, int64_t tasks, void (*work)(void *, int64_t)) {
    p->room = p->pixels_size + POINTS * (p->x_apart + p->y_apart) + p->sums_size;
    p->scratch = lathe_scratch(p->context, lathe_least(tasks, lathe_thread_count()) * p->room,
                               sizeof(float));
    if (lathe_ok(p->context))
        lathe_parallel(tasks, work, p);
    lathe_ok(p->context); /* skipped tasks must not pass for a result */
}

static bool is_cancelled(const plan *p) {
    return p->context->cancel && *p->context->cancel;
}

static desk own_desk(const plan *p) {
    float *start = p->scratch + lathe_seat() * p->room, *x = start + p->pixels_size;
    return (desk){start, x, x + POINTS * p->x_apart, x + POINTS * (p->x_apart + p->y_apart)};
}

static int64_t chunk_start(const plan *p, int64_t chunk) {
    return p->strips * chunk / p->chunks;
}

static int64_t tiles_in(const plan *p, int64_t chunk) {
    return (chunk_start(p, chunk + 1) - chunk_start(p, chunk)) * p->across;
}

/* Steps through a chunk, from a part that is all zeros. */
static bool next_part(const plan *p, int64_t chunk, part *at) {
    at->tile += (at->stop - at->first) * p->across;
    int64_t strip = chunk_start(p, chunk) + at->tile / p->across;
    at->image = strip / p->down;
    at->first = strip % p->down;
    at->stop = lathe_least(p->down, at->first + chunk_start(p, chunk + 1) - strip);
    return at->stop > at->first;
}

/* Points at a square of pixels, and at `outside` for those that the window lacks. */
static inline __attribute__((always_inline)) void square_at(const window *w, int64_t top,
                                                            int64_t left, int64_t side,
                                                            const float *outside, float **square) {
    EACH(i, side) EACH(j, side) {
        int64_t row = top + i, column = left + j;
        bool inside = row >= w->top && row < w->bottom && column >= 0 && column < w->width;
        square[i * side + j] =
            inside ? w->pixels + ((row - w->top) * w->width + column) * w->pitch : (float *)outside;
    }
}

/* Fills a window from `count` planes, with zeros in the rest of `lanes` channels. */
static void read_window(const window *w, const float *planes, int64_t height, int64_t count,
                        int64_t lanes) {
    int64_t pixels = (w->bottom - w->top) * w->width;
    if (count < lanes)
        memset(w->pixels, 0, (size_t)(pixels * w->pitch) * sizeof(float));
    transpose(count, pixels, planes + w->top * w->width, height * w->width, w->pixels, w->pitch,
              false);
}

static window y_window(const plan *p, const desk *own, part at) {
    return (window){own->pixels, 2 * at.first, lathe_least(2 * at.stop, p->conv.rows.out),
                    p->conv.columns.out, PANEL + LINE};
}

static float *y_planes(const plan *p, int64_t image, int64_t panel) {
    const lathe_conv *c = &p->conv;
    return p->y + (image * c->outputs + panel * PANEL) * c->rows.out * c->columns.out;
}

static int64_t outputs_in(const plan *p, int64_t panel) {
    return lathe_least(PANEL, p->conv.outputs - panel * PANEL);
}

/* `count` channels of a chunk of x, from channel `first`, become x_points. */
static void spread_x(const plan *p, const desk *own, int64_t chunk, int64_t first, int64_t count) {
    const lathe_conv *c = &p->conv;
    int64_t lanes = lathe_pieces(count, 8) * 8, height = c->rows.in;
    for (part at = {0}; next_part(p, chunk, &at);) {
        window w = {own->pixels, lathe_most(0, 2 * at.first - c->pad),
                    lathe_least(height, 2 * at.stop + 2 - c->pad), c->columns.in, p->pitch};
        read_window(&w, p->x + (at.image * c->channels + first) * height * w.width, height, count,
                    lanes);
        float *points = own->x_points + at.tile * p->pitch, *patch[16];
        for (int64_t row = at.first; row < at.stop; row++)
            for (int64_t column = 0; column < p->across; column++, points += p->pitch) {
                square_at(&w, 2 * row - c->pad, 2 * column - c->pad, 4, p->zeros, patch);
                patch_to_points(lanes, patch, points, p->x_apart);
            }
    }
}

/* A panel of a chunk of y becomes y_points, or is made from them if there is a `bias`. */
static void move_y(const plan *p, const desk *own, int64_t chunk, int64_t panel,
                   const float *bias) {
    int64_t height = p->conv.rows.out, count = outputs_in(p, panel);
    const float *outside = bias ? own->pixels + p->pixels_size - PANEL : p->zeros;
    for (part at = {0}; next_part(p, chunk, &at);) {
        window w = y_window(p, own, at);
        float *planes = y_planes(p, at.image, panel), *tile[4];
        float *points = own->y_points + at.tile * PANEL;
        if (!bias)
            read_window(&w, planes, height, count, PANEL);
        for (int64_t row = at.first; row < at.stop; row++)
            for (int64_t column = 0; column < p->across; column++, points += PANEL) {
                square_at(&w, 2 * row, 2 * column, 2, outside, tile);
                if (bias)
                    points_to_tile(PANEL, points, p->y_apart, bias, tile);
                else
                    tile_to_points(PANEL, tile, points, p->y_apart);
            }
        if (bias)
            transpose((w.bottom - w.top) * w.width, count, w.pixels, w.pitch,
                      planes + w.top * w.width, height * w.width, true);
    }
}

/* Items are numbered by panel, and then by channel. */
static void spread_kernels(void *given, int64_t first, int64_t count) {
    const plan *p = given;
    int64_t channels = p->conv.channels;
    int64_t output_step = p->turned ? 9 : 9 * channels;
    int64_t channel_step = p->turned ? 9 * p->conv.outputs : 9;
    _Alignas(32) float g[9][PANEL];
    for (int64_t item = first; item < first + count; item++) {
        int64_t panel = item / channels, channel = item % channels;
        if (outputs_in(p, panel) < PANEL)
            memset(g, 0, sizeof g);
        transpose(outputs_in(p, panel), 9,
                  p->weight + panel * PANEL * output_step + channel * channel_step, output_step,
                  (float *)g, PANEL, false);
        kernel_to_points(PANEL, (float *)g + (p->turned ? 8 * PANEL : 0),
                         p->turned ? -PANEL : PANEL,
                         p->kernels + panel * POINTS * p->g_apart + channel * PANEL, p->g_apart);
    }
}

static void forward_task(void *given, int64_t task) {
    const plan *p = given;
    desk own = own_desk(p);
    int64_t chunk = task / p->groups, group = task % p->groups;
    if (is_cancelled(p))
        return;
    spread_x(p, &own, chunk, 0, p->conv.channels);
    for (int64_t panel = p->panels * group / p->groups; panel < p->panels * (group + 1) / p->groups;
         panel++) {
        for (int64_t i = 0; i < POINTS; i++)
            lathe_stored_gemm(&(lathe_stored_product){
                tiles_in(p, chunk), PANEL, p->conv.channels, own.x_points + i * p->x_apart,
                p->kernels + (panel * POINTS + i) * p->g_apart, own.y_points + i * p->y_apart,
                p->pitch, PANEL, PANEL, LATHE_F32, .alone = true});
        _Alignas(32) float bias[PANEL] = {0};
        if (p->bias)
            memcpy(bias, p->bias + panel * PANEL, (size_t)outputs_in(p, panel) * sizeof *bias);
        move_y(p, &own, chunk, panel, bias);
    }
}

static bool convolve(lathe_context *context, const lathe_conv *c, const float *x,
                     const float *weight, bool turned, const float *bias, float *y) {
    if (!suits(c))
        return false;
    lathe_arena_mark scope = lathe_scope_open(context);
    plan p = new_plan(context, c, c->channels);
    p.x = x;
    p.y = y;
    p.weight = (float *)weight;
    p.turned = turned;
    p.bias = bias;
    p.groups = lathe_least(p.panels,
                           lathe_pieces(lathe_thread_count(), p.chunks)); /* no bit depends on it */
    p.kernels = lathe_scratch(context, p.panels * POINTS * p.g_apart, sizeof(float));
    lathe_in_ranges(context, p.panels * c->channels, (int64_t)POINTS * PANEL, spread_kernels, &p);
    run(&p, p.chunks * p.groups, forward_task);
    lathe_scope_close(context, scope);
    return true;
}

bool lathe_winograd_forward(lathe_context *context, const lathe_conv *conv, const void *x,
                            const void *weight, const void *bias, void *y) {
    return convolve(context, conv, x, weight, false, bias, y);
}

bool lathe_winograd_to_inputs(lathe_context *context, const lathe_conv *conv, const void *y,
                              const void *weight, void *x) {
    lathe_conv_axis rows = conv->rows, columns = conv->columns;
    lathe_conv back = {conv->dtype,
                       conv->images,
                       conv->outputs,
                       conv->channels,
                       conv->stride,
                       2 - conv->pad,
                       .rows = {rows.out, rows.kernel, rows.in},
                       .columns = {columns.out, columns.kernel, columns.in},
                       .choices = conv->choices};
    return convolve(context, &back, y, weight, true, NULL, x);
}

static int64_t blocks_of(const lathe_conv *c) {
    return lathe_pieces(c->channels, BLOCK) * lathe_pieces(c->outputs, BLOCK);
}

/* One block of the weights' gradient, summed over one share of the chunks. */
static void weights_task(void *given, int64_t task) {
    const plan *p = given;
    const lathe_conv *c = &p->conv;
    desk own = own_desk(p);
    int64_t share = task / blocks_of(c), block = task % blocks_of(c),
            across = lathe_pieces(c->channels, BLOCK);
    int64_t first = block % across * BLOCK, count = lathe_least(BLOCK, c->channels - first);
    int64_t panel = block / across * (BLOCK / PANEL),
            panels = lathe_least(BLOCK / PANEL, p->panels - panel);
    int64_t start = p->chunks * share / p->shares, stop = p->chunks * (share + 1) / p->shares;
    for (int64_t chunk = start; chunk < stop; chunk++) {
        if (is_cancelled(p))
            return;
        spread_x(p, &own, chunk, first, count);
        for (int64_t j = 0; j < panels; j++) {
            move_y(p, &own, chunk, panel + j, NULL);
            for (int64_t i = 0; i < POINTS; i++)
                lathe_stored_gemm(&(lathe_stored_product){
                    count, PANEL, tiles_in(p, chunk), own.x_points + i * p->x_apart,
                    own.y_points + i * p->y_apart, own.sums + (j * POINTS + i) * p->g_apart,
                    p->pitch, PANEL, PANEL, LATHE_F32, .transpose_a = true, .add = chunk > start,
                    .alone = true});
        }
    }
    enum { AT_ONCE = 8 };
    _Alignas(32) float g[AT_ONCE][9 * PANEL];
    for (int64_t j = 0; j < panels; j++)
        for (int64_t channel = 0; channel < count; channel += AT_ONCE) {
            int64_t some = lathe_least(AT_ONCE, count - channel), output = (panel + j) * PANEL;
            for (int64_t i = 0; i < some; i++)
                points_to_kernel(PANEL, own.sums + j * POINTS * p->g_apart + (channel + i) * PANEL,
                                 p->g_apart, g[i]);
            transpose(9 * some, outputs_in(p, panel + j), (float *)g, PANEL,
                      p->weight +
                          ((share * c->outputs + output) * c->channels + first + channel) * 9,
                      9 * c->channels, true);
        }
}

bool lathe_winograd_to_weights(lathe_context *context, const lathe_conv *conv, const void *x,
                               const void *y, void *weight) {
    if (!suits(conv))
        return false;
    lathe_arena_mark scope = lathe_scope_open(context);
    plan p = new_plan(context, conv, lathe_least(BLOCK, conv->channels));
    int64_t count = conv->outputs * conv->channels * 9, blocks = blocks_of(conv);
    /* A share costs as much as a chunk, so there are many only where the chunks are. */
    for (p.shares = blocks == 1 && p.chunks > 1 ? 2 : 1;
         p.shares * blocks < 16 && p.shares * 8 <= p.chunks;)
        p.shares *= 2;
    p.x = x;
    p.y = (float *)y;
    p.weight = p.shares > 1 ? lathe_scratch(context, p.shares * count, sizeof(float)) : weight;
    p.sums_size = lathe_least(BLOCK / PANEL, p.panels) * POINTS * p.g_apart;
    run(&p, p.shares * blocks, weights_task);
    if (p.shares > 1)
        lathe_conv_sum_shares(context, LATHE_F32, p.shares, count, p.weight, weight);
    lathe_scope_close(context, scope);
    return true;
}
#endif
