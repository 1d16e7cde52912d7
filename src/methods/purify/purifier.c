#include "methods/purify/purifier.h"

#include "tensor/op.h"

#include <math.h>

/* With 12 states in hand, 13 steps are each made once before the way back, and 91 at most twice. */
enum { KEPT_STATES = 12 };

/* What a reverse step starts from. The last three are NULL without an online head. */
typedef struct {
    lathe_tensor *u;
    lathe_tensor *previous; /* the logits of the state before, where guidance needs them */
    lathe_tensor *head, *momentum, *energy;
} state;

/* What a step gives. */
typedef struct {
    lathe_tensor *u, *logits, *loss, *head_gradient; /* all but u may be NULL */
} outcome;

typedef struct {
    lathe_context *context;
    const lathe_purifier *purifier;
    const lathe_rng *rng;
} walk;

static lathe_tensor *zeros_like(lathe_context *context, const lathe_tensor *x) {
    return lathe_tensor_full(context, x->dtype, x->rank, x->shape, 0);
}

static lathe_tensor *mix(lathe_context *context, double a, lathe_tensor *x, double b,
                         lathe_tensor *y) {
    return lathe_op_add(context, lathe_op_scale(context, x, a), lathe_op_scale(context, y, b));
}

static lathe_tensor *noise_for(const walk *self, const lathe_tensor *u, int64_t draw) {
    lathe_rng rng = lathe_rng_split(self->rng, (uint64_t)draw + 1);
    return lathe_tensor_normal(self->context, u->dtype, u->rank, u->shape, &rng, 1);
}

static int64_t first_guided(const lathe_purifier *purifier) {
    return purifier->guidance == 0    ? purifier->steps + 1
           : purifier->guide_from > 1 ? purifier->guide_from
                                      : 1;
}

static bool is_identity(const lathe_purifier *purifier) {
    return lathe_purify_signal(purifier->t_star / (double)purifier->steps) == 1;
}

static state first_state(const walk *self, lathe_tensor *x) {
    lathe_context *context = self->context;
    const lathe_purifier *purifier = self->purifier;
    int64_t classes = (int64_t)purifier->classifier->classes.count;
    lathe_tensor *t = lathe_tensor_scalar(context, LATHE_F64, purifier->t_star);
    lathe_tensor *u = lathe_purify_centred(context, lathe_tensor_detach(context, x));
    state first = {.u = lathe_purify_diffuse(context, u, t, noise_for(self, x, 0)),
                   .previous =
                       lathe_tensor_full(context, x->dtype, LATHE_SHAPE(x->shape[0], classes), 0)};
    if (purifier->online_head && purifier->guidance != 0) {
        lathe_rng rng = lathe_rng_split(self->rng, 0);
        first.head = lathe_purify_head_new(context, x->dtype, classes, &rng);
        first.momentum = zeros_like(context, first.head);
        first.energy = zeros_like(context, first.head);
    }
    return first;
}

/* The gradient of L in u. With `tracked` it can be differentiated again, and the head stays put. */
static lathe_tensor *guide(const walk *self, const state *from, outcome *out, bool tracked) {
    lathe_context *context = self->context;
    lathe_tensor *current = out->logits, *previous = from->previous, *head = from->head;
    if (head) {
        head = tracked ? head : lathe_tensor_watch(context, head);
        current = lathe_purify_head_forward(context, head, current);
        previous = lathe_purify_head_forward(context, head, previous);
    }
    out->loss = lathe_purify_contrast_loss(context, self->purifier->contrast, current, previous);
    lathe_tensor *inputs[] = {from->u, head}, *gradients[2] = {0};
    lathe_grad(context, 1, &out->loss, head && !tracked ? 2 : 1, inputs, NULL, tracked, gradients);
    out->head_gradient = gradients[1];
    return gradients[0];
}

/* Step k, from time t to s. `from.u` is watched. */
static outcome reverse_step(const walk *self, const state *from, int64_t k, bool tracked) {
    lathe_context *context = self->context;
    const lathe_purifier *purifier = self->purifier;
    double tick = purifier->t_star / (double)purifier->steps,
           t = tick * (double)(purifier->steps - k);
    double a = lathe_purify_signal(t),
           b = lathe_purify_signal(tick * (double)(purifier->steps - k - 1));
    outcome out = {0};
    lathe_tensor *e = lathe_purify_predict_noise(context, purifier->denoiser, from->u, t);
    if (k + 1 >= first_guided(purifier))
        out.logits =
            lathe_purify_logits(context, purifier->classifier,
                                lathe_purify_pixels(context, from->u), LATHE_PURIFY_GUIDING);
    if (k >= first_guided(purifier)) {
        double strength = purifier->guidance * (double)from->u->shape[0];
        e = lathe_op_add(context, e,
                         lathe_op_scale(context, guide(self, from, &out, tracked), strength));
    }
    /* sqrt(b) u0 + sqrt(1 - b - v) e + sqrt(v) noise, where u0 = (u - sqrt(1 - a) e) / sqrt(a). */
    double v = purifier->ode ? 0 : (1 - b) / (1 - a) * (1 - a / b);
    out.u = mix(context, sqrt(b / a), from->u, sqrt(fmax(1 - b - v, 0)) - sqrt(b / a * (1 - a)), e);
    if (v > 0)
        out.u = lathe_op_add(context, out.u,
                             lathe_op_scale(context, noise_for(self, out.u, k + 1), sqrt(v)));
    return out;
}

/* Adam's step number `count`, from 1, at a rate of 0.01. */
static void train_head(lathe_context *context, state *at, lathe_tensor *gradient, double count) {
    lathe_tensor_assign(context, at->momentum, mix(context, 0.9, at->momentum, 0.1, gradient));
    lathe_tensor_assign(context, at->energy,
                        mix(context, 0.999, at->energy, 0.001, lathe_op_square(context, gradient)));
    lathe_tensor *scale =
        lathe_op_sqrt(context, lathe_op_scale(context, at->energy, 1 / (1 - pow(0.999, count))));
    lathe_tensor_add_scaled(
        context, at->head, -0.01 / (1 - pow(0.9, count)),
        lathe_op_div(context, at->momentum, lathe_op_shift(context, scale, 1e-8)));
}

/* Takes step k in place, and returns its L or NaN. */
static double advance(const walk *self, state *at, int64_t k) {
    lathe_context *context = self->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    bool before = lathe_no_grad(context, false);
    state from = *at;
    from.u = lathe_tensor_watch(context, at->u);
    outcome out = reverse_step(self, &from, k, false);
    double loss = out.loss ? lathe_tensor_item(context, out.loss) : NAN;
    lathe_tensor_assign(context, at->u, out.u);
    if (out.logits)
        lathe_tensor_assign(context, at->previous, out.logits);
    if (out.head_gradient)
        train_head(context, at, out.head_gradient, (double)(k - first_guided(self->purifier) + 1));
    lathe_no_grad(context, before);
    lathe_scope_close(context, scope);
    return loss;
}

static lathe_tensor *clipped_pixels(lathe_context *context, lathe_tensor *u) {
    return lathe_op_clamp(context, lathe_purify_pixels(context, u), 0, 1);
}

static void show(lathe_context *context, const lathe_purify_observer *observer, int64_t step,
                 lathe_tensor *u, double loss) {
    if (!observer)
        return;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *pixels = clipped_pixels(context, u);
    if (lathe_ok(context))
        observer->see(observer->user, step, pixels, loss);
    lathe_scope_close(context, scope);
}

lathe_tensor *lathe_purify(lathe_context *context, const lathe_purifier *purifier, lathe_tensor *x,
                           const lathe_rng *rng, const lathe_purify_observer *observer) {
    if (is_identity(purifier))
        return lathe_tensor_detach(context, x);
    walk self = {context, purifier, rng};
    state at = first_state(&self, x);
    show(context, observer, 0, at.u, NAN);
    for (int64_t k = 0; k < purifier->steps && lathe_ok(context); k++) {
        double loss = advance(&self, &at, k);
        show(context, observer, k + 1, at.u, loss);
    }
    return clipped_pixels(context, at.u);
}

/* The way back. */

typedef struct {
    walk walk;
    lathe_tensor *labels, *logits;
    lathe_tensor *u_slope, *previous_slope; /* of the loss, in the state after the next step back */
    state slots[KEPT_STATES + 1];
} retreat;

static void copy_tensor(lathe_context *context, lathe_tensor **to, lathe_tensor *from) {
    if (from && !*to)
        *to = lathe_tensor_empty(context, from->dtype, from->rank, from->shape);
    if (from)
        lathe_tensor_assign(context, *to, from);
}

static void copy_state(lathe_context *context, state *to, const state *from) {
    copy_tensor(context, &to->u, from->u);
    copy_tensor(context, &to->previous, from->previous);
    copy_tensor(context, &to->head, from->head);
    copy_tensor(context, &to->momentum, from->momentum);
    copy_tensor(context, &to->energy, from->energy);
}

static void step_back(retreat *self, const state *at, int64_t k) {
    lathe_context *context = self->walk.context;
    const lathe_purifier *purifier = self->walk.purifier;
    lathe_arena_mark scope = lathe_scope_open(context);
    state from = *at;
    from.u = lathe_tensor_watch(context, at->u);
    from.previous = lathe_tensor_watch(context, at->previous);
    outcome out = reverse_step(&self->walk, &from, k, true);
    if (k == purifier->steps - 1) {
        lathe_tensor *logits;
        lathe_tensor *slope = lathe_purify_loss_gradient(context, purifier->classifier,
                                                         clipped_pixels(context, out.u), out.u,
                                                         self->labels, &logits);
        lathe_tensor_assign(context, self->logits, logits);
        lathe_tensor_assign(context, self->u_slope, slope);
    }
    lathe_tensor *outputs[] = {out.u, out.logits}, *seeds[] = {self->u_slope, self->previous_slope};
    lathe_tensor *slopes[2];
    lathe_grad(context, out.logits ? 2 : 1, outputs, LATHE_TENSORS(from.u, from.previous), seeds,
               false, slopes);
    lathe_tensor_assign(context, self->u_slope, slopes[0]);
    lathe_tensor_assign(context, self->previous_slope, slopes[1]);
    lathe_scope_close(context, scope);
}

/* How far ahead to keep the next state, by Griewank's binomial rule: s states and r repetitions
 * reach C(s + r, r) steps, of which C(s - 1 + r, r) lie beyond the next state. */
static int64_t stride(int64_t steps, int64_t states) {
    int64_t reach = 1, beyond = 1;
    for (int64_t r = 1; reach < steps; r++) {
        reach = reach * (states + r) / r;
        beyond = beyond * (states - 1 + r) / r;
    }
    return steps - beyond > 1 ? steps - beyond : 1;
}

/* Goes back over steps first .. end-1, given the state before `first` in a slot. */
static void go_back(retreat *self, int slot, int64_t first, int64_t end) {
    lathe_context *context = self->walk.context;
    while (end - first > 1 && lathe_ok(context)) {
        int64_t middle = first + stride(end - first, KEPT_STATES - slot);
        copy_state(context, &self->slots[slot + 1], &self->slots[slot]);
        for (int64_t k = first; k < middle && lathe_ok(context); k++)
            advance(&self->walk, &self->slots[slot + 1], k);
        go_back(self, slot + 1, middle, end);
        end = middle;
    }
    step_back(self, &self->slots[slot], first);
}

lathe_tensor *lathe_purify_gradient(lathe_context *context, const lathe_purifier *purifier,
                                    lathe_tensor *x, lathe_tensor *labels, const lathe_rng *rng,
                                    lathe_tensor **logits) {
    if (is_identity(purifier))
        return lathe_purify_loss_gradient(context, purifier->classifier, x, NULL, labels, logits);
    retreat self = {{context, purifier, rng}, .labels = labels};
    self.slots[0] = first_state(&self.walk, x);
    self.u_slope = zeros_like(context, x);
    self.previous_slope = zeros_like(context, self.slots[0].previous);
    *logits = self.logits = zeros_like(context, self.slots[0].previous);
    bool before = lathe_no_grad(context, false);
    go_back(&self, 0, 0, purifier->steps);
    lathe_no_grad(context, before);
    return lathe_op_scale(context, self.u_slope, 2 * sqrt(lathe_purify_signal(purifier->t_star)));
}
