/* middle.fit finds a middle of a column that outliers hardly move. */
#include "io/table.h"
#include "run/run.h"

#include <math.h>

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "a table", .flags = LATHE_ESSENTIAL, .automatic = "generated"},
    {"target", LATHE_COLUMN, "x", "its column of numbers", .flags = LATHE_ESSENTIAL},
    {"lr", LATHE_NUMBER, "0.5", "the step size", .flags = LATHE_LIVE | LATHE_LOG, .range = "(0,1]"},
    {"steps", LATHE_INTEGER, "200", "steps of descent", .flags = LATHE_LENGTH, .range = "[1,inf)",
     .smoke = "20"},
    {0},
};

/* One step down the mean of sqrt(1 + (middle - x)^2). Returns that loss before the step. */
static double descend(const double *x, int64_t count, double lr, double *middle) {
    double loss = 0, slope = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance = hypot(1, *middle - x[i]);
        loss += distance;
        slope += (*middle - x[i]) / distance;
    }
    *middle -= lr * slope / (double)count;
    return loss / (double)count;
}

static void fit(lathe_run *run, const double *x, int64_t count) {
    const lathe_config *config = lathe_run_config(run);
    double middle = x[0];
    lathe_stage_open(run, "fit");
    lathe_keep(run, "middle", lathe_vector(LATHE_F64, &middle, 1));
    if (lathe_stage_enter(run))
        for (int64_t step; lathe_step(run, lathe_config_int(config, "steps"), &step);) {
            double lr = lathe_config_number(config, "lr"); /* live, so read inside the loop */
            lathe_log_series(run, "loss", descend(x, count, lr, &middle));
        }
    lathe_stage_close(run);
    lathe_result(run, "middle", middle);
    lathe_artifact_view(run, "curve", "loss.png", "loss");
}

static void run_fit(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    const char *path = lathe_config_text(config, "data");
    lathe_result_bool(run, "generated", !path);
    if (!path) {
        fit(run, (const double[]){-50, 1, 2, 3, 50}, 5);
        return;
    }
    lathe_error *error = lathe_run_error(run);
    lathe_table *table = lathe_table_read(path, NULL, error);
    const lathe_column *column =
        table ? lathe_table_column(table, lathe_config_text(config, "target"), error) : NULL;
    const double *x = column ? lathe_table_numbers(table, column, false, error) : NULL;
    if (x)
        fit(run, x, table->rows);
    lathe_table_free(table);
}

static const lathe_task fit_task = {
    .name = "middle.fit",
    .summary = "find a robust middle of a column",
    .params = (const lathe_param *const[]){params, NULL},
    .views = (const lathe_view_spec[]){{"loss", "Loss", "loss", .overview = true}, {0}},
    .headline = "middle",
    .run = run_fit,
};

const lathe_method lathe_method_middle = {
    .name = "middle",
    .summary = "summarise a column despite outliers",
    .paper = "none",
    .bring = "a table with a column of numbers",
    .get = "their middle",
    .demo = "middle.fit",
    .tasks = (const lathe_task *const[]){&fit_task, NULL},
};
