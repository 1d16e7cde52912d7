/* The long part of an audit: a copy of the model takes full-batch Adam steps on the deleted rows,
 * until their loss is down to the original model's. */
#include "base/least.h"
#include "methods/unlearn/study.h"

#include <math.h>

enum { MOST_STEPS = 1000, MOST_AT_ONCE = 100, PRODUCTS_AT_ONCE = 50000000 };

/* All doubles, so that a stage can keep it. */
typedef struct {
    double sigma; /* of the released model's noise; 0 for a baseline */
    double steps, done;
    double began; /* the stage's step at which the count started */
} tally;

typedef struct {
    lathe_unlearn_study *study;
    lathe_unlearn_model *model;
    tally count;
    lathe_network copy;
    lathe_optimizer *adam;
    double *gradient;
    lathe_tensor **parts; /* views of it */
} pupil;

static bool make_copy(pupil *self) {
    lathe_context *context = self->study->context;
    const lathe_parameters *parameters = &self->copy.parameters;
    if (!lathe_network_copy(context, &self->copy, &self->model->network))
        return false;
    self->adam = lathe_optimizer_new(context, &self->copy.parameters,
                                     lathe_optimizer_defaults(LATHE_ADAM, 1e-3));
    self->parts = lathe_alloc(parameters->count + 1, sizeof(lathe_tensor *));
    double *at = self->gradient = lathe_unlearn_vector(context, self->study->size);
    for (size_t i = 0; at && i < parameters->count; i++) {
        lathe_array like = lathe_tensor_array(parameters->items[i]);
        like.data = at;
        self->parts[i] = lathe_tensor_view(context, like);
        at += parameters->items[i]->count;
    }
    return lathe_ok(context);
}

static void free_copy(pupil *self) {
    free(self->parts);
    lathe_optimizer_free(self->adam);
    lathe_network_free(&self->copy);
}

static void start_count(pupil *self, double sigma, int64_t step) {
    bool needless = self->model->measures[LATHE_UNLEARN_RELEARN_STEPS] == 0;
    self->count = (tally){.sigma = sigma, .done = needless, .began = (double)step};
}

/* In place, because the stage keeps the copy's and Adam's memory. */
static void start_again(pupil *self, double sigma, int64_t step) {
    lathe_unlearn_get(&self->model->network, self->gradient);
    lathe_unlearn_put(&self->copy, self->gradient);
    const lathe_state *moments = &self->adam->state;
    for (size_t i = 0; i < moments->count; i++)
        memset(moments->items[i].array.data, 0, lathe_array_bytes(&moments->items[i].array));
    start_count(self, sigma, step);
}

static void learn(pupil *self, int64_t most) {
    lathe_unlearn_study *study = self->study;
    lathe_unlearn_objective f = {study->context, &self->copy, 0, study->size};
    double goal = study->models[LATHE_UNLEARN_ORIGINAL].measures[LATHE_UNLEARN_LOSS_FORGET];
    for (int64_t i = 0; i < most && self->count.done == 0; i++)
        self->count.done = !(
            lathe_unlearn_gradient(&f, study->sets[LATHE_UNLEARN_FORGET], self->gradient) > goal &&
            lathe_optimizer_step(study->context, self->adam, self->parts) &&
            ++self->count.steps < MOST_STEPS);
}

/* How many of Adam's steps make one of the run. */
static int64_t at_once(const lathe_unlearn_study *study) {
    double products = 0;
    for (int i = 0; i < study->blank.count; i++) {
        const lathe_module *module = &study->blank.modules[i];
        if (module->trained)
            products += (double)lathe_module_size(module) *
                        (double)lathe_extent_size(module->output) / (double)module->out;
    }
    products *= (double)study->sets[LATHE_UNLEARN_FORGET].count;
    return (int64_t)fmax(1, fmin(MOST_AT_ONCE, PRODUCTS_AT_ONCE / products));
}

static bool is_released(const pupil *self) {
    return self->model == &self->study->models[LATHE_UNLEARN_RELEASED];
}

static double follow_noise(pupil *self) {
    return is_released(self) ? lathe_unlearn_follow_sigma(self->study) : 0;
}

static void take_steps(pupil *self) {
    lathe_unlearn_study *study = self->study;
    const tally *count = &self->count;
    int64_t group = at_once(study), most = lathe_pieces(MOST_STEPS, group);
    lathe_keep_state(study->run, &self->copy.state);
    lathe_keep_state(study->run, &self->adam->state);
    for (int64_t t;
         lathe_unlearn_step(study, count->done != 0 ? 0 : (int64_t)count->began + most, &t) &&
         !(is_released(self) && lathe_unlearn_is_outdated(study));) {
        double sigma = follow_noise(self);
        if (sigma != count->sigma)
            start_again(self, sigma, t);
        learn(self, group);
    }
}

static void record(const pupil *self) {
    self->model->measures[LATHE_UNLEARN_RELEARN_STEPS] = self->count.steps;
    lathe_show(self->study->run, "audit", lathe_unlearn_audit_table(self->study));
}

void lathe_unlearn_relearn(lathe_unlearn_study *study, lathe_unlearn_role role) {
    if (!lathe_ok(study->context) || lathe_stopping(study->run))
        return;
    pupil self = {study, .model = &study->models[role]};
    start_count(&self, follow_noise(&self), 0);
    lathe_arena_mark scope = lathe_scope_open(study->context);
    char *name = lathe_format("relearn-%s", lathe_unlearn_role_names[role]);
    lathe_unlearn_stage(study, name, 0);
    free(name);
    lathe_keep(study->run, "tally",
               lathe_vector(LATHE_F64, &self.count, sizeof self.count / sizeof(double)));
    if (lathe_stage_enter(study->run) && make_copy(&self))
        take_steps(&self);
    lathe_stage_close(study->run);
    free_copy(&self);
    lathe_scope_close(study->context, scope);
    if (self.count.done != 0 && follow_noise(&self) == self.count.sigma)
        record(&self);
}

void lathe_unlearn_relearn_at_once(lathe_unlearn_study *study, lathe_unlearn_role role) {
    pupil self = {study, .model = &study->models[role]};
    start_count(&self, 0, 0);
    lathe_arena_mark scope = lathe_scope_open(study->context);
    if (make_copy(&self)) {
        learn(&self, MOST_STEPS);
        record(&self);
    }
    free_copy(&self);
    lathe_scope_close(study->context, scope);
}
