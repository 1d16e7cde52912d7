#include "methods/purify/strip.h"

#include "base/number.h"
#include "run/view_images.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

enum { IMAGES = 4, MIDDLE_STEPS = 3 };

typedef struct {
    lathe_context *context;
    const lathe_purifier *purifier;
    const lathe_tensor *labels;
    lathe_view *pictures;
    lathe_series *losses;
} drawing;

static lathe_tensor *first_few(lathe_context *context, lathe_tensor *x) {
    return lathe_op_slice(context, x, 0, 0, x->shape[0] < IMAGES ? x->shape[0] : IMAGES);
}

static lathe_picture *add_picture(const drawing *self, const lathe_tensor *x, int row) {
    return lathe_view_add_planes(self->pictures, row, (int)self->pictures->columns.count,
                                 (const float *)x->data + row * (x->count / x->shape[0]),
                                 (int)x->shape[1], (int)x->shape[2], (int)x->shape[3], 0, 1);
}

static void add_column(const drawing *self, const char *name, lathe_tensor *x) {
    const lathe_purify_classifier *classifier = self->purifier->classifier;
    x = first_few(self->context, x);
    lathe_tensor *logits =
        classifier->classes.count
            ? lathe_purify_logits(self->context, classifier, x, LATHE_PURIFY_JUDGING)
            : NULL;
    for (int row = 0; lathe_ok(self->context) && row < x->shape[0]; row++) {
        lathe_picture *picture = add_picture(self, x, row);
        if (!logits)
            continue;
        int64_t pick = lathe_purify_pick(logits, row);
        double label = self->labels ? lathe_tensor_at(self->labels, row) : -1;
        lathe_replace(&picture->caption, classifier->classes.items[pick]);
        if (label >= 0)
            picture->frame = (double)pick == label ? LATHE_FRAME_GOOD : LATHE_FRAME_BAD;
    }
    lathe_strings_add(&self->pictures->columns, name);
}

/* The attack's change, stretched so that its largest is black or white. */
static void add_change(const drawing *self, lathe_tensor *clean, lathe_tensor *attacked) {
    lathe_context *context = self->context;
    lathe_tensor *change =
        lathe_op_sub(context, first_few(context, attacked), first_few(context, clean));
    double most = lathe_tensor_item(
        context, lathe_op_max(context, lathe_op_abs(context, change), LATHE_ALL_AXES, false));
    change = lathe_purify_pixels(context, lathe_op_scale(context, change, most > 0 ? 1 / most : 0));
    for (int row = 0; lathe_ok(context) && row < change->shape[0]; row++)
        add_picture(self, change, row);
    lathe_strings_add(&self->pictures->columns, "change");
}

static void see(void *user, int64_t step, lathe_tensor *pixels, double loss) {
    const drawing *self = user;
    int64_t steps = self->purifier->steps, gap = (steps + MIDDLE_STEPS) / (MIDDLE_STEPS + 1);
    if (!isnan(loss))
        lathe_series_add(self->losses, (double)step, loss);
    if (step % gap && step < steps)
        return;
    char name[32];
    snprintf(name, sizeof name, "step %" PRId64, step);
    add_column(self, !step ? "noised" : step == steps ? "purified" : name, pixels);
}

void lathe_purify_show_strip(const lathe_purify_study *study, const lathe_purifier *purifier,
                             const lathe_purify_strip *strip) {
    lathe_context *context = study->context;
    if (strip->input->shape[2] > LATHE_PICTURE_MOST_SIDE ||
        strip->input->shape[3] > LATHE_PICTURE_MOST_SIDE)
        return;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_view *guidance =
        lathe_view_new(LATHE_VIEW_LINES, "Contrastive loss along the reverse steps");
    lathe_view_label(guidance, "reverse step", "L");
    drawing self = {context, purifier, strip->labels,
                    lathe_view_new(LATHE_VIEW_IMAGES, "The first images"),
                    lathe_view_add_series(guidance, "first batch", LATHE_STYLE_LINE)};
    if (strip->clean)
        add_column(&self, "clean", strip->clean);
    if (strip->input != strip->clean)
        add_column(&self, strip->name, strip->input);
    if (strip->clean && strip->input != strip->clean && purifier->t_star == 0)
        add_change(&self, strip->clean, strip->input);
    lathe_purify(context, purifier, strip->input, &strip->noise,
                 &(lathe_purify_observer){see, &self});
    for (int64_t row = 0; strip->labels && row < IMAGES && row < strip->input->shape[0]; row++) {
        double label = lathe_tensor_at(strip->labels, row);
        lathe_strings_add(&self.pictures->rows,
                          label >= 0 ? purifier->classifier->classes.items[(size_t)label] : "");
    }
    if (purifier->t_star > 0)
        self.pictures->caption = lathe_format(
            "%st_star %s adds noise of sigma %s.",
            purifier->classifier->classes.count ? "Under each is the classifier's answer. " : "",
            lathe_format_short(purifier->t_star, 3).text,
            lathe_format_short(lathe_purify_sigma(purifier->t_star), 3).text);
    if (self.pictures->images)
        self.pictures->images->keep_last = purifier->t_star > 0;
    lathe_show(study->run, "strip", self.pictures);
    if (self.losses->count)
        lathe_show(study->run, "guidance", guidance);
    else
        lathe_view_free(guidance);
    lathe_scope_close(context, scope);
}

void lathe_purify_show_progress(const lathe_purify_study *study, bool denoise) {
    lathe_context *context = study->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    double t = lathe_json_get_number(study->config->values, "t_star",
                                     fmin(0.1, study->denoiser.design.t_max));
    lathe_purifier purifier = {&study->denoiser, &study->classifier, denoise ? t : 0, .steps = 5};
    lathe_tensor *x = lathe_purify_images_from(context, &study->test, 0, IMAGES);
    lathe_purify_strip strip = {x, x, .labels = lathe_purify_labels(context, &study->test),
                                .noise = lathe_random_of(study->run, "progress", "noise", 0)};
    lathe_purify_show_strip(study, &purifier, &strip);
    lathe_scope_close(context, scope);
}
