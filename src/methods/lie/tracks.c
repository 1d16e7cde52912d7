#include "io/dictionary.h"
#include "learn/categories.h"
#include "methods/lie/spin.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"

#include <math.h>

enum { SAMPLES = 1001, SUBSTEPS = 4 }; /* 25 s */
static const double interval = 0.025;

static bool allocate(lathe_context *context, lathe_lie_tracks *tracks, int64_t rows) {
    tracks->starts = lathe_scratch(context, (int64_t)tracks->names.count + 1, sizeof(int64_t));
    tracks->t = lathe_scratch(context, rows, sizeof(double));
    tracks->w = lathe_scratch(context, 3 * rows, sizeof(double));
    return lathe_ok(context);
}

/* One step of RK4 on Euler's equation, dw/dt = -I^-1 (w x I w). */
static void advance(const double inertia[9], const double inverse[9], double dt, double w[3]) {
    double at[3] = {w[0], w[1], w[2]}, sum[3] = {0};
    for (int stage = 0; stage < 4; stage++) {
        double momentum[3], torque[3];
        for (int64_t i = 0; i < 3; i++)
            momentum[i] = lathe_dot(3, inertia + 3 * i, at);
        for (int i = 0; i < 3; i++)
            torque[i] =
                momentum[(i + 1) % 3] * at[(i + 2) % 3] - momentum[(i + 2) % 3] * at[(i + 1) % 3];
        for (int64_t i = 0; i < 3; i++) {
            double change = dt * lathe_dot(3, inverse + 3 * i, torque);
            sum[i] += change / (stage % 3 ? 3 : 6);
            at[i] = w[i] + change * (stage < 2 ? 0.5 : 1);
        }
    }
    for (int i = 0; i < 3; i++)
        w[i] += sum[i];
}

bool lathe_lie_tracks_simulate(lathe_context *context, lathe_lie_tracks *tracks,
                               const double inertia[9], int count, lathe_rng *rng) {
    double inverse[9];
    for (int at = 0; at < 9; at++)
        if (fabs(inertia[at] - inertia[at % 3 * 3 + at / 3]) > 1e-6 * lathe_norm(9, inertia))
            return lathe_refuse(&context->error, "inertia: the matrix is not symmetric");
    if (!lathe_cholesky(3, memcpy(inverse, inertia, sizeof inverse)))
        return lathe_refuse(&context->error, "inertia: the matrix is not positive definite");
    lathe_cholesky_invert(3, inverse);
    for (int i = 0; i < count; i++)
        lathe_strings_take(&tracks->names, lathe_format("%d", i));
    if (!allocate(context, tracks, (int64_t)count * SAMPLES))
        return false;
    for (int i = 0; i <= count; i++)
        tracks->starts[i] = (int64_t)i * SAMPLES;
    double w[3] = {0};
    for (int64_t row = 0; row < tracks->starts[count]; row++) {
        for (int i = 0; i < 3 && row % SAMPLES == 0; i++)
            w[i] = lathe_rng_uniform(rng);
        tracks->t[row] = (double)(row % SAMPLES) / round(1 / interval);
        memcpy(tracks->w + 3 * row, w, sizeof w);
        for (int i = 0; i < SUBSTEPS; i++)
            advance(inertia, inverse, interval / SUBSTEPS, w);
    }
    return isfinite(lathe_norm(3 * tracks->starts[count], tracks->w)) ||
           lathe_refuse(&context->error, "inertia: its moments are too unequal to simulate");
}

static const lathe_column *needed_column(const lathe_table *table, const char *name,
                                         lathe_error *error) {
    const lathe_column *column = lathe_table_column(table, name, NULL);
    if (!column)
        lathe_refuse(error, "%s has no column '%s'; it needs trajectory, t, wx, wy and wz",
                     table->path, name);
    return column;
}

/* Each row's trajectory, numbered as they first appear. */
static int64_t *name_rows(lathe_context *context, lathe_lie_tracks *tracks,
                          const lathe_table *table) {
    const lathe_column *column = needed_column(table, "trajectory", &context->error);
    int64_t *owners = lathe_scratch(context, table->rows, sizeof *owners);
    lathe_dictionary seen = {0};
    for (int64_t row = 0; row < table->rows && lathe_ok(context); row++) {
        lathe_label scratch;
        const char *name = lathe_group_name(column, row, &scratch);
        if (!*name)
            lathe_table_refuse(table, column, row, &context->error, "the cell is empty");
        owners[row] = lathe_dictionary_add(&seen, name);
        if (owners[row] == (int64_t)tracks->names.count)
            lathe_strings_add(&tracks->names, name);
    }
    lathe_dictionary_free(&seen);
    return owners;
}

static bool gather(lathe_context *context, lathe_lie_tracks *tracks, const lathe_table *table) {
    static const char *const names[] = {"t", "wx", "wy", "wz"};
    lathe_error *error = &context->error;
    const double *numbers[4];
    for (int i = 0; i < 4; i++) {
        const lathe_column *column = needed_column(table, names[i], error);
        if (!column || !(numbers[i] = lathe_table_numbers(table, column, false, error)))
            return false;
    }
    const int64_t *owners = name_rows(context, tracks, table);
    size_t count = tracks->names.count;
    int64_t *next = lathe_scratch(context, (int64_t)count + 1, sizeof *next);
    if (!allocate(context, tracks, table->rows))
        return false;
    memset(next, 0, (count + 1) * sizeof *next);
    for (int64_t row = 0; row < table->rows; row++)
        next[owners[row] + 1]++;
    for (size_t i = 0; i < count; i++)
        next[i + 1] += next[i];
    memcpy(tracks->starts, next, (count + 1) * sizeof *next);
    for (int64_t row = 0; row < table->rows; row++) {
        int64_t at = next[owners[row]]++;
        tracks->t[at] = numbers[0][row];
        for (int i = 0; i < 3; i++)
            tracks->w[3 * at + i] = numbers[i + 1][row];
        if (at > tracks->starts[owners[row]] && tracks->t[at] <= tracks->t[at - 1])
            return lathe_table_refuse(table, lathe_table_column(table, "t", NULL), row, error,
                                      "time must rise within a trajectory");
    }
    return true;
}

bool lathe_lie_tracks_read(lathe_context *context, lathe_lie_tracks *tracks, const char *path) {
    lathe_table *table =
        lathe_table_read(path, &(lathe_table_options){.cancel = context->cancel}, &context->error);
    bool ok = table && gather(context, tracks, table);
    lathe_table_free(table);
    return ok || lathe_error_at(&context->error, "data");
}
