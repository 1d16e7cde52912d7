#include "tensor/conv.h"

#include "base/least.h"
#include "base/pool.h"
#include "tensor/image_kernels.h"
#include "tensor/kernels.h"
#include "tensor/op.h"
#include "tensor/winograd.h"

#include <string.h>

enum {
    GROUP_LENGTH = 1024,   /* places in a plane, unless one image needs more */
    MOST_SHARES = 16,      /* partial sums of a weight's gradient */
    SHARES_SIZE = 1 << 21, /* numbers in all of them, unless there is only one */
    SHORTEST_BAND = 32,    /* channels in a task, when there are too few images to go round */
    SEAT_GAP = 1 << 13,    /* bytes between two threads' planes, which no prefetcher crosses */
    PACK_ROWS = 8,         /* the kernels pack no more rows than these together */
};
static const double WORTH_SHARING = 0x1p20; /* multiply-adds */

typedef struct plan plan;

/* A thread's planes: those on the side of x, and those on the side of y. */
typedef struct {
    char *x, *y;
    int64_t images; /* that were last put there */
} sheets;

struct plan {
    lathe_conv conv;
    lathe_context *context;
    const lathe_conv_kernels *kernels;
    int64_t size, line; /* bytes in a number, and numbers in a cache line */
    int64_t phase_rows, phase_columns, phases;
    int64_t pitch, block;   /* places from row to row, and from image to image */
    int64_t group, groups;  /* images in a plane, and how many times that takes */
    int64_t margin, plane;  /* places before the first image of y, and in a whole plane */
    int64_t taps, *offsets; /* of the kernel, among the planes */
    int64_t *phase_starts;  /* for the adjoint in x, which lists its taps phase by phase */
    char *x, *y, *weight;   /* the caller's; the weight may be packed, or in shares */
    const char *bias;
    int64_t shares, bands;
    void (*work)(const plan *p, sheets *own, int64_t task);
    bool shared;
    sheets *seats; /* a thread's is at its seat */
};

static int64_t whole_lines(const plan *p, int64_t length) {
    return lathe_pieces(length, p->line) * p->line;
}

/* The places that an image takes along an axis. What reads past them finds the padding that starts
 * the next row or image. */
static int64_t span(const lathe_conv *c, lathe_conv_axis axis) {
    return lathe_most(lathe_most(axis.out, (axis.in - 1 + c->pad) / c->stride + 1),
                      axis.out + (axis.kernel - 1) / c->stride - c->pad / c->stride);
}

static int64_t shift_of(const plan *p, int64_t row, int64_t column) {
    return row / p->conv.stride * p->pitch + column / p->conv.stride;
}

static plan new_plan(lathe_context *context, const lathe_conv *c, bool singly) {
    plan p = {.conv = *c,
              .context = context,
              .kernels = &lathe_image_kernels_of(c->dtype)->conv,
              .size = (int64_t)lathe_dtype_size(c->dtype),
              .phase_rows = lathe_least(c->stride, c->rows.kernel),
              .phase_columns = lathe_least(c->stride, c->columns.kernel),
              .pitch = span(c, c->columns),
              .taps = c->channels * c->rows.kernel * c->columns.kernel};
    p.line = LATHE_CONV_LINE / p.size;
    p.phases = p.phase_rows * p.phase_columns;
    p.block = span(c, c->rows) * p.pitch;
    p.group =
        singly ? 1 : lathe_most(1, lathe_least(GROUP_LENGTH / p.block, lathe_pieces(c->images, 2)));
    p.groups = lathe_pieces(c->images, p.group);
    if (p.groups > 1 && !singly) { /* an even number of like groups keeps two threads level */
        p.group = lathe_pieces(c->images, p.groups + p.groups % 2);
        p.groups = lathe_pieces(c->images, p.group);
    }
    p.margin = whole_lines(&p, shift_of(&p, c->rows.kernel - 1, c->columns.kernel - 1));
    /* An odd number of lines spreads the planes over the cache. */
    p.plane = ((lathe_pieces(p.group * p.block + p.margin, p.line) + 1) | 1) * p.line;
    return p;
}

static bool list_offsets(plan *p) {
    const lathe_conv *c = &p->conv;
    int64_t *offset = p->offsets = lathe_scratch(p->context, p->taps, sizeof *offset);
    int64_t area = c->rows.kernel * c->columns.kernel;
    for (int64_t i = 0; offset && i < c->rows.kernel; i++)
        for (int64_t j = 0; j < c->columns.kernel; j++)
            *offset++ =
                (i % c->stride * p->phase_columns + j % c->stride) * p->plane + shift_of(p, i, j);
    for (int64_t t = area; offset && t < p->taps; t++)
        p->offsets[t] = p->offsets[t - area] + p->phases * p->plane;
    return offset;
}

static int64_t sheet_bytes(const plan *p) {
    return (p->conv.channels * p->phases + p->conv.outputs) * p->plane * p->size;
}

static void one_task(void *job, int64_t task) {
    const plan *p = job;
    if (!p->context->cancel || !*p->context->cancel)
        p->work(p, &p->seats[p->shared ? lathe_seat() : 0], task);
}

static void run(plan *p, int64_t tasks, void (*work)(const plan *, sheets *, int64_t)) {
    const lathe_conv *c = &p->conv;
    p->shared = (double)c->images * (double)p->block * (double)c->outputs * (double)p->taps >=
                WORTH_SHARING;
    p->work = work;
    int64_t seats = p->shared ? lathe_least(tasks, lathe_thread_count()) : 1,
            x_planes = c->channels * p->phases;
    int64_t spare = seats > 1 ? lathe_pieces(SEAT_GAP, p->plane * p->size) : 0;
    char *scratch = lathe_tensor_empty(p->context, c->dtype,
                                       LATHE_SHAPE(seats, x_planes + c->outputs + spare, p->plane))
                        ->data;
    p->seats = lathe_scratch(p->context, seats, sizeof *p->seats);
    if (!lathe_ok(p->context))
        return;
    for (int64_t i = 0; i < seats; i++, scratch += sheet_bytes(p) + spare * p->plane * p->size)
        p->seats[i] = (sheets){scratch, scratch + x_planes * p->plane * p->size, INT64_MAX};
    if (p->shared)
        lathe_parallel(tasks, one_task, p);
    for (int64_t task = 0; !p->shared && task < tasks; task++)
        one_task(p, task);
    lathe_ok(p->context); /* skipped tasks must not pass for a result */
}

/* The images of a group. Its planes start as zeros, and only the same places are ever written. */
static int64_t begin_group(const plan *p, sheets *own, int64_t group) {
    int64_t images = lathe_least(p->group, p->conv.images - group * p->group);
    if (images < own->images)
        memset(own->x, 0, (size_t)sheet_bytes(p));
    if (images != own->images) /* other threads read this cache line */
        own->images = images;
    return images;
}

static void copy(const plan *p, lathe_conv_copy job, bool backwards) {
    lathe_conv_copy turned = {job.planes,       job.height, job.width, job.to,
                              (void *)job.from, {0},        {0}};
    memcpy(turned.from_strides, job.to_strides, sizeof job.to_strides);
    memcpy(turned.to_strides, job.from_strides, sizeof job.to_strides);
    p->kernels->copy(backwards ? &turned : &job);
}

/* Copies `count` channels of a group of x, from channel `first`, into its planes, or back. */
static void move_x(const plan *p, const sheets *own, int64_t group, int64_t first, int64_t count,
                   bool back) {
    const lathe_conv *c = &p->conv;
    int64_t s = c->stride, height = c->rows.in, width = c->columns.in, area = height * width;
    for (int64_t phase = 0; phase < p->phases; phase++) {
        int64_t top = (phase / p->phase_columns + s - c->pad % s) % s;
        int64_t left = (phase % p->phase_columns + s - c->pad % s) % s;
        for (int64_t i = 0; i < own->images && top < height && left < width; i++) {
            int64_t from =
                ((group * p->group + i) * c->channels + first) * area + top * width + left;
            int64_t to = phase * p->plane + i * p->block + shift_of(p, top + c->pad, left + c->pad);
            copy(p,
                 (lathe_conv_copy){count,
                                   lathe_pieces(height - top, s),
                                   lathe_pieces(width - left, s),
                                   p->x + from * p->size,
                                   own->x + to * p->size,
                                   {area, s * width, s},
                                   {p->phases * p->plane, p->pitch, 1}},
                 back);
        }
    }
}

/* As move_y, where the caller's y is pooled. */
static void move_pooled(const plan *p, const sheets *own, int64_t group, int64_t first,
                        int64_t count, bool back) {
    const lathe_conv *c = &p->conv;
    const lathe_image_kernels *kernels = lathe_image_kernels_of(c->dtype);
    int64_t bytes = c->rows.out / 2 * (c->columns.out / 2) * p->size;
    for (int64_t i = 0; i < own->images; i++) {
        int64_t at = ((group * p->group + i) * c->outputs + first) * bytes;
        lathe_pool_job job = {c->rows.out,
                              c->columns.out,
                              2,
                              own->y + (p->margin + i * p->block) * p->size,
                              p->y + at,
                              (char *)c->choices + at,
                              .choose = back,
                              .pitch = p->pitch,
                              .area = p->plane,
                              .gaps = true};
        (back ? kernels->shrink : kernels->grow)(&job, 0, count);
    }
}

/* As move_x, for y. */
static void move_y(const plan *p, const sheets *own, int64_t group, int64_t first, int64_t count,
                   bool back) {
    const lathe_conv *c = &p->conv;
    if (c->choices) {
        move_pooled(p, own, group, first, count, back);
        return;
    }
    int64_t area = c->rows.out * c->columns.out;
    for (int64_t i = 0; i < own->images; i++)
        copy(
            p,
            (lathe_conv_copy){count,
                              c->rows.out,
                              c->columns.out,
                              p->y + ((group * p->group + i) * c->outputs + first) * area * p->size,
                              own->y + (p->margin + i * p->block) * p->size,
                              {area, c->columns.out, 1},
                              {p->plane, p->pitch, 1}},
            back);
}

static int64_t y_length(const plan *p, int64_t images) {
    return whole_lines(p, (images - 1) * p->block + (p->conv.rows.out - 1) * p->pitch +
                              p->conv.columns.out);
}

typedef struct {
    const plan *p;
    int64_t rows, taps, row_stride;
    const char *weight;
    const int64_t *places;
    char *packed;
} packing;

static void pack_range(void *given, int64_t first, int64_t count) {
    const packing *job = given;
    int64_t row = first * PACK_ROWS, size = job->p->size;
    job->p->kernels->pack(lathe_least(count * PACK_ROWS, job->rows - row), job->taps,
                          job->weight + row * job->row_stride * size, job->row_stride, job->places,
                          job->packed + row * job->taps * size);
}

static void pack(packing job) {
    lathe_in_ranges(job.p->context, lathe_pieces(job.rows, PACK_ROWS), PACK_ROWS * job.taps,
                    pack_range, &job);
}

/* Where the groups would leave threads idle, the rows of a sweep are cut into bands as well. No bit
 * depends on that. */
static void run_sweeps(plan *p, int64_t rows, void (*work)(const plan *, sheets *, int64_t)) {
    int64_t threads = lathe_thread_count();
    bool level = p->groups % threads == 0 || p->groups >= 4 * threads;
    p->bands = level ? 1 : lathe_most(1, lathe_least(threads, rows / SHORTEST_BAND));
    run(p, p->groups * p->bands, work);
}

static int64_t band_start(const plan *p, int64_t rows, int64_t band) {
    return lathe_least(rows, lathe_pieces(rows, PACK_ROWS) * band / p->bands * PACK_ROWS);
}

static void forward_task(const plan *p, sheets *own, int64_t task) {
    int64_t group = task / p->bands, images = begin_group(p, own, group);
    int64_t first = band_start(p, p->conv.outputs, task % p->bands);
    int64_t count = band_start(p, p->conv.outputs, task % p->bands + 1) - first;
    move_x(p, own, group, 0, p->conv.channels, false);
    p->kernels->sweep(&(lathe_conv_sweep){count, p->taps, y_length(p, images), p->plane, p->offsets,
                                          p->weight + first * p->taps * p->size,
                                          p->bias ? p->bias + first * p->size : NULL, own->x,
                                          own->y + p->margin * p->size});
    move_y(p, own, group, first, count, true);
}

void lathe_conv_forward(lathe_context *context, const lathe_conv *conv, const void *x,
                        const void *weight, const void *bias, void *y) {
    if (lathe_winograd_forward(context, conv, x, weight, bias, y))
        return;
    lathe_arena_mark scope = lathe_scope_open(context);
    plan p = new_plan(context, conv, false);
    p.x = (char *)x;
    p.y = y;
    p.bias = bias;
    p.weight = lathe_scratch(context, conv->outputs * p.taps, (size_t)p.size);
    const int64_t *places = lathe_tensor_range(context, LATHE_I64, p.taps)->data;
    if (list_offsets(&p)) {
        pack((packing){&p, conv->outputs, p.taps, p.taps, weight, places, p.weight});
        run_sweeps(&p, conv->outputs, forward_task);
    }
    lathe_scope_close(context, scope);
}

/* Each phase of x gathers from y by its own taps, turned round. */
static void inputs_task(const plan *p, sheets *own, int64_t task) {
    const lathe_conv *c = &p->conv;
    int64_t group = task / p->bands, channel = band_start(p, c->channels, task % p->bands);
    int64_t count = band_start(p, c->channels, task % p->bands + 1) - channel;
    int64_t images = begin_group(p, own, group), start = shift_of(p, c->pad, c->pad);
    int64_t stop = (images - 1) * p->block +
                   shift_of(p, c->rows.in - 1 + c->pad, c->columns.in - 1 + c->pad) + 1;
    move_y(p, own, group, 0, c->outputs, false);
    for (int64_t phase = 0; phase < p->phases; phase++) {
        int64_t first = p->phase_starts[phase], taps = p->phase_starts[phase + 1] - first;
        p->kernels->sweep(&(lathe_conv_sweep){
            count, taps, whole_lines(p, stop - start), p->phases * p->plane, p->offsets + first,
            p->weight + (first * c->channels + channel * taps) * p->size, NULL,
            own->y + (p->margin + start) * p->size, own->x + (phase * p->plane + start) * p->size});
    }
    move_x(p, own, group, channel, count, true);
}

/* Lists a phase's taps from number `first` on, and returns the next number. */
static int64_t list_phase(plan *p, int64_t phase, int64_t first, int64_t *places) {
    const lathe_conv *c = &p->conv;
    int64_t next = first;
    for (int64_t i = phase / p->phase_columns; i < c->rows.kernel; i += c->stride)
        for (int64_t j = phase % p->phase_columns; j < c->columns.kernel; j += c->stride, next++) {
            p->offsets[next] = -shift_of(p, i, j);
            places[next] = i * c->columns.kernel + j;
        }
    for (int64_t each = next - first; next < first + each * c->outputs; next++) {
        p->offsets[next] = p->offsets[next - each] + p->plane;
        places[next] = places[next - each] + p->taps;
    }
    return next;
}

void lathe_conv_to_inputs(lathe_context *context, const lathe_conv *conv, const void *y,
                          const void *weight, void *x) {
    if (lathe_winograd_to_inputs(context, conv, y, weight, x))
        return;
    lathe_arena_mark scope = lathe_scope_open(context);
    plan p = new_plan(context, conv, false);
    int64_t area = conv->rows.kernel * conv->columns.kernel;
    p.x = x;
    p.y = (char *)y;
    p.weight = lathe_scratch(context, conv->outputs * p.taps, (size_t)p.size);
    p.offsets = lathe_scratch(context, conv->outputs * area, sizeof(int64_t));
    p.phase_starts = lathe_scratch(context, p.phases + 1, sizeof(int64_t));
    int64_t *places = lathe_scratch(context, conv->outputs * area, sizeof *places);
    for (int64_t phase = 0, first = 0; places && phase < p.phases; phase++) {
        int64_t next = list_phase(&p, phase, first, places);
        pack((packing){&p, conv->channels, next - first, area, weight, places + first,
                       p.weight + first * conv->channels * p.size});
        p.phase_starts[phase] = first;
        p.phase_starts[phase + 1] = first = next;
    }
    if (places && p.phases < conv->stride * conv->stride) /* some pixels are never looked at */
        memset(x, 0,
               (size_t)(conv->images * conv->channels * conv->rows.in * conv->columns.in * p.size));
    run_sweeps(&p, conv->channels, inputs_task);
    lathe_scope_close(context, scope);
}

typedef struct {
    lathe_dtype dtype;
    int64_t shares, count;
    const char *parts;
    char *total;
} summing;

static void sum_range(void *given, int64_t first, int64_t count) {
    const summing *job = given;
    int64_t size = (int64_t)lathe_dtype_size(job->dtype);
    const char *part = job->parts + first * size, *so_far = part;
    char *total = job->total + first * size;
    for (int64_t share = 1; share < job->shares; share++, so_far = total)
        lathe_kernels_of(job->dtype)
            ->add(count, so_far, 1, part + share * job->count * size, 1, total);
}

void lathe_conv_sum_shares(lathe_context *context, lathe_dtype dtype, int64_t shares, int64_t count,
                           const void *parts, void *total) {
    lathe_in_ranges(context, count, shares, sum_range,
                    &(summing){dtype, shares, count, parts, total});
}

/* One band of outputs, summed over one share of the groups. */
static void weights_task(const plan *p, sheets *own, int64_t task) {
    int64_t share = task / p->bands, band = task % p->bands, outputs = p->conv.outputs;
    int64_t first = outputs * band / p->bands, count = outputs * (band + 1) / p->bands - first;
    char *sums = p->weight + (share * outputs + first) * p->taps * p->size;
    memset(sums, 0, (size_t)(count * p->taps * p->size));
    for (int64_t group = p->groups * share / p->shares; group < p->groups * (share + 1) / p->shares;
         group++) {
        int64_t images = begin_group(p, own, group);
        move_x(p, own, group, 0, p->conv.channels, false);
        move_y(p, own, group, first, count, false);
        p->kernels->match(&(lathe_conv_match){count, p->taps, y_length(p, images), p->plane,
                                              p->offsets, own->x, own->y + p->margin * p->size,
                                              sums});
    }
}

void lathe_conv_to_weights(lathe_context *context, const lathe_conv *conv, bool each, const void *x,
                           const void *y, void *weight) {
    if (!each && lathe_winograd_to_weights(context, conv, x, y, weight))
        return;
    lathe_arena_mark scope = lathe_scope_open(context);
    plan p = new_plan(context, conv, each);
    int64_t count = conv->outputs * p.taps;
    p.x = (char *)x;
    p.y = (char *)y;
    p.shares =
        each ? p.groups
             : lathe_most(1, lathe_least(lathe_least(p.groups, MOST_SHARES), SHARES_SIZE / count));
    p.bands = lathe_most(
        1, lathe_least(MOST_SHARES / 2 / lathe_most(1, p.shares), conv->outputs / SHORTEST_BAND));
    bool summed = !each && p.shares > 1;
    p.weight = summed ? lathe_scratch(context, p.shares * count, (size_t)p.size) : weight;
    if (list_offsets(&p))
        run(&p, p.shares * p.bands, weights_task);
    if (summed)
        lathe_conv_sum_shares(context, conv->dtype, p.shares, count, p.weight, weight);
    lathe_scope_close(context, scope);
}
