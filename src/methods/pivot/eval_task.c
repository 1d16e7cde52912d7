/* pivot.eval: how often the answer lies in the true box, and what the extra calls buy. */
#include "base/escape.h"
#include "io/json_lines.h"
#include "methods/pivot/items.h"
#include "methods/pivot/rates.h"
#include "methods/pivot/tasks.h"
#include "methods/pivot/views.h"

#include <inttypes.h>
#include <math.h>

enum { GENERATED_ITEMS = 60 };

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "JSON Lines of image, instruction, and box or COCO's bbox",
     .flags = LATHE_ESSENTIAL, .automatic = "60 generated items"},
    {"repeats", LATHE_INTEGER, "1", "searches for each item", .range = "[1,10000]",
     .flags = LATHE_FRESH},
    {"limit", LATHE_INTEGER, NULL, "use only the first so many items", .range = "[1,1e9]",
     .flags = LATHE_FRESH, .automatic = "all", .smoke = "3"},
    LATHE_PIVOT_ABLATE_PARAM,
    LATHE_PIVOT_SAMPLES_PARAM("25"),
    {0},
};

/* Each variant goes through all the trials, and the full search goes first. */
typedef struct {
    lathe_pivot_session session;
    lathe_pivot_items items;
    int64_t count, repeats, variants;
    lathe_lines file;
    /* Kept in checkpoints. */
    lathe_pivot_rate rates[LATHE_PIVOT_VARIANTS];
    struct {
        int64_t done, calls;
    } at;
    double chance; /* the sum of the boxes' shares of their pictures */
    lathe_json *predictions;
} evaluation;

static int64_t trials_of(const evaluation *self) {
    return self->count * self->repeats;
}

static bool stage(void *task) {
    evaluation *self = task;
    lathe_pivot_session *session = &self->session;
    lathe_pivot_scene *scene = &session->scene;
    lathe_error *error = lathe_run_error(session->run);
    int64_t search = self->at.done - (session->at.over != 0);
    session->variant = (lathe_pivot_variant)(search / trials_of(self));
    session->trial = search % trials_of(self);
    int64_t index = session->trial / self->repeats;
    if (!self->items.count) {
        lathe_pivot_scene_free(scene);
        return lathe_pivot_scene_of_table(
            scene, lathe_random_at(session->run, "scene", index / LATHE_PIVOT_OBJECTS),
            (int)(index % LATHE_PIVOT_OBJECTS), session->config, error);
    }
    const lathe_pivot_item *item = &self->items.items[index];
    if (!lathe_same(scene->path, item->path))
        lathe_pivot_scene_free(scene);
    lathe_replace(&scene->path, item->path);
    lathe_replace(&scene->instruction, item->instruction);
    lathe_pivot_scene_set_box(scene, item->box);
    return lathe_pivot_scene_frame(scene, item->width, item->height, session->config, error);
}

static void open_predictions(evaluation *self) {
    lathe_run *run = self->session.run;
    if (self->file.path ||
        !lathe_lines_open(&self->file, lathe_artifact(run, "predictions", "predictions.jsonl"), 0,
                          lathe_run_error(run)))
        return;
    LATHE_JSON_EACH (line, self->predictions)
        lathe_lines_append(&self->file, line, lathe_run_error(run));
}

static void predict(evaluation *self, const double *pixel, bool hit, double miss) {
    const lathe_pivot_session *session = &self->session;
    const lathe_pivot_scene *scene = &session->scene;
    int64_t index = session->trial / self->repeats;
    open_predictions(self);
    lathe_json *line = lathe_json_push(self->predictions, lathe_json_object());
    lathe_json_set_number(line, "item", (double)index);
    lathe_json_set_number(line, "repeat", (double)(session->trial % self->repeats));
    lathe_json_set_text(line, "image", self->items.count ? self->items.items[index].image : NULL);
    lathe_json_set_text(line, "instruction", scene->instruction);
    lathe_json_set(line, "box", lathe_json_numbers(scene->box, 4));
    lathe_json_set(line, "x", pixel ? lathe_json_number(pixel[0]) : lathe_json_null());
    lathe_json_set(line, "y", pixel ? lathe_json_number(pixel[1]) : lathe_json_null());
    lathe_json_set_bool(line, "hit", hit);
    lathe_json_set(line, "error", pixel ? lathe_json_number(miss) : lathe_json_null());
    lathe_json_set_bool(line, "simulated", lathe_pivot_disclaimer(session));
    if (self->file.path)
        lathe_lines_append(&self->file, line, lathe_run_error(session->run));
    double width = scene->space.width, height = scene->space.height;
    self->chance += (fmin(scene->box[2], width) - fmax(scene->box[0], 0)) / width *
                    (fmin(scene->box[3], height) - fmax(scene->box[1], 0)) / height;
}

static bool conclude(void *task, const double *pixel) {
    evaluation *self = task;
    const lathe_pivot_session *session = &self->session;
    const lathe_pivot_scene *scene = &session->scene;
    lathe_pivot_rate *rate = &self->rates[session->variant];
    bool hit = pixel && lathe_pivot_scene_hit(scene, pixel);
    double miss = pixel ? lathe_pivot_miss(&scene->space, pixel, scene->truth) : 0;
    rate->trials++;
    rate->successes += hit;
    rate->cost += miss;
    rate->costed += pixel != NULL;
    rate->calls += (double)(session->selector.tally.calls - self->at.calls);
    self->at.calls = session->selector.tally.calls;
    if (session->variant == LATHE_PIVOT_FULL) {
        predict(self, pixel, hit, miss);
        lathe_log_series(session->run, "accuracy", rate->successes / rate->trials);
    }
    return ++self->at.done < self->variants * trials_of(self);
}

static int64_t questions_from(const evaluation *self, int64_t search) {
    int64_t sum = 0, trials = trials_of(self);
    for (int64_t variant = search / trials; variant < self->variants; variant++) {
        int64_t left = (variant + 1) * trials - search;
        sum += (left < trials ? left : trials) *
               lathe_pivot_budget(self->session.config, (lathe_pivot_variant)variant);
    }
    return sum;
}

static int64_t questions_after(void *task) {
    return questions_from(task, ((const evaluation *)task)->at.done + 1);
}

static void show(void *task) {
    const evaluation *self = task;
    lathe_view *view =
        lathe_pivot_rate_bars(&self->session, self->rates, "What calls buy", "accuracy");
    if (self->rates[0].trials > 0)
        lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, self->chance / self->rates[0].trials, "chance");
    lathe_show(self->session.run, "variants", view);
}

static void write_report(const evaluation *self) {
    const lathe_config *config = self->session.config;
    const char *mark = lathe_pivot_disclaimer(&self->session);
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "# Pointing with PIVOT\n\n");
    if (mark)
        lathe_buffer_format(
            &text, "**A %s.** It is told the answer, so this tests the search alone.\n\n", mark);
    lathe_buffer_format(&text, "- Items: %" PRId64 ", each %" PRId64 " time%s, from ", self->count,
                        self->repeats, self->repeats > 1 ? "s" : "");
    lathe_escape_markdown(&text, self->items.count
                                     ? lathe_path_name(lathe_config_text(config, "data"))
                                     : "generated scenes");
    lathe_buffer_format(&text, "\n- Selector: %s", lathe_config_text(config, "selector"));
    if (self->session.selector.endpoint && lathe_config_has(config, "endpoint_model")) {
        lathe_buffer_add(&text, ", ");
        lathe_escape_markdown(&text, lathe_config_text(config, "endpoint_model"));
    }
    lathe_buffer_format(&text,
                        "\n- Calls: %" PRId64 ", of which %" PRId64 " gave no label\n"
                        "- A random pixel hits %.3f of the time\n\n"
                        "| search | trials | accuracy | 95%% interval | mean error | unanswered | "
                        "calls a trial |\n|---|---|---|---|---|---|---|\n",
                        self->session.selector.tally.calls,
                        self->session.selector.tally.bad_replies,
                        self->chance / self->rates[0].trials);
    for (lathe_pivot_variant variant = 0; self->rates[variant].trials > 0; variant++) {
        const lathe_pivot_rate *rate = &self->rates[variant];
        double low, high;
        lathe_pivot_rate_interval(rate, &low, &high);
        lathe_buffer_format(&text, "| %s | %.0f | %.3f | %.2f to %.2f | %.4f | %.0f | %.1f |\n",
                            lathe_pivot_variant_name(variant), rate->trials,
                            rate->successes / rate->trials, low, high,
                            rate->costed > 0 ? rate->cost / rate->costed : NAN,
                            rate->trials - rate->costed, rate->calls / rate->trials);
    }
    lathe_buffer_add(&text,
                     "\nAn unanswered trial is a miss. The error is the distance to the box's "
                     "centre over the picture's diagonal, for the answered trials. The "
                     "intervals take the trials as independent.\n");
    lathe_artifact_text(self->session.run, "report", "report.md", text.data);
    lathe_buffer_free(&text);
}

static void report(evaluation *self) {
    static const char *const names[] = {"accuracy", "accuracy_single", "accuracy_no_parallel",
                                        "accuracy_no_iteration"};
    lathe_run *run = self->session.run;
    const lathe_pivot_rate *full = &self->rates[LATHE_PIVOT_FULL];
    lathe_result(run, "items", ceil(full->trials / (double)self->repeats));
    if (full->trials <= 0)
        return;
    for (size_t i = 0; i < LATHE_COUNT(names) && self->rates[i].trials > 0; i++)
        lathe_result(run, names[i], self->rates[i].successes / self->rates[i].trials);
    lathe_result(run, "mean_error", full->costed > 0 ? full->cost / full->costed : NAN);
    lathe_result(run, "accuracy_random", self->chance / full->trials);
    if (!self->items.count)
        lathe_result_text(run, "source", "generated");
    if (full->costed < full->trials)
        lathe_warn(
            run, "%.0f of %.0f trials got no usable reply: they are misses, and not in mean_error",
            full->trials - full->costed, full->trials);
    open_predictions(self);
    write_report(self);
}

static void run_eval(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    evaluation self = {.repeats = lathe_config_int(config, "repeats"),
                       .variants = lathe_config_bool(config, "ablate") ? LATHE_PIVOT_RANDOM : 1,
                       .predictions = lathe_json_array()};
    if (lathe_pivot_session_open(&self.session, run) &&
        (!lathe_config_has(config, "data") || lathe_pivot_items_read(&self.items, run))) {
        int64_t limit = lathe_config_int(config, "limit");
        self.count = self.items.count ? (int64_t)self.items.count : GENERATED_ITEMS;
        self.count = limit && limit < self.count ? limit : self.count;
        lathe_pivot_announce(&self.session, questions_from(&self, 0));
        lathe_stage_open(run, "search");
        lathe_keep(run, "rates", lathe_pivot_rates_array(self.rates));
        lathe_keep(run, "trials", lathe_vector(LATHE_I64, &self.at, 2));
        lathe_keep(run, "chance", lathe_vector(LATHE_F64, &self.chance, 1));
        lathe_keep_json(run, "predictions", &self.predictions);
        lathe_pivot_session_run(&self.session,
                                &(lathe_pivot_plan){stage, conclude, questions_after, show, &self});
        lathe_stage_close(run);
        if (lathe_ok(lathe_run_context(run)))
            report(&self);
    }
    lathe_lines_close(&self.file);
    lathe_json_free(self.predictions);
    lathe_pivot_items_free(&self.items);
    lathe_pivot_session_close(&self.session);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_pivot_prepare(config, "data", error);
}

const lathe_task lathe_pivot_eval_task = {
    .name = "pivot.eval",
    .summary = "measure how well a model points, and what more rounds and instances buy",
    .params = (const lathe_param *const[]){params, lathe_pivot_params, lathe_endpoint_params, NULL},
    .views = (const lathe_view_spec[]){LATHE_PIVOT_FIRST_VIEWS(false),
                                       {"variants", "What calls buy", .overview = true},
                                       {"accuracy", "Running accuracy", "accuracy",
                                        .caption = LATHE_PIVOT_CHART_NOTE},
                                       LATHE_PIVOT_LAST_VIEWS,
                                       {0}},
    .headline = "accuracy",
    .higher_is_better = true,
    .timings = "latency",
    .prepare = prepare,
    .allow_edit = lathe_pivot_allow_edit,
    .run = run_eval,
};
