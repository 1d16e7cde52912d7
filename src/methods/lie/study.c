#include "methods/lie/study.h"

#include "base/number.h"
#include "learn/split.h"
#include "methods/lie/group.h"
#include "numeric/order.h"

#include <math.h>

enum { MLP_WIDTH = 128, TRAIN_FRAMES = 1024, MOST_CLASSES = 10000 };

static const char *saved_text(const lathe_lie_study *self, const char *key) {
    return lathe_json_get_text(self->saved.metadata, key, NULL);
}

static bool open_algebra(lathe_lie_study *self) {
    lathe_context *context = self->context;
    const char *name = lathe_config_text(self->config, "algebra");
    const lathe_array *stored = lathe_state_find(&self->saved.state, "basis");
    lathe_tensor *basis =
        stored ? lathe_op_cast(context, lathe_tensor_view(context, *stored), LATHE_F64) : NULL;
    if (basis && !name)
        return lathe_lie_algebra_make(context, &self->algebra, basis) ||
               lathe_error_at(&context->error, "weights");
    if (!lathe_lie_algebra_open(context, &self->algebra, name ? name : "sl3"))
        return false;
    bool same = !basis || lathe_has_shape(self->algebra.basis, basis->rank, basis->shape);
    for (int64_t at = 0; basis && same && at < basis->count; at++)
        same = fabs(lathe_tensor_at(basis, at) - lathe_tensor_at(self->algebra.basis, at)) < 1e-6;
    return same || lathe_refuse(&context->error, "algebra: the weights were trained in another "
                                                 "basis; leave algebra out to use theirs");
}

static lathe_tensor *as_tensor(lathe_context *context, lathe_rows rows) {
    lathe_tensor *copy = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(rows.count));
    if (copy->count)
        memcpy(copy->data, rows.items, (size_t)rows.count * sizeof *rows.items);
    return copy;
}

static bool split(lathe_lie_study *self) {
    lathe_context *context = self->context;
    lathe_rows all = lathe_rows_range(0, self->train.x->shape[0]);
    lathe_split_rows parts = {0};
    if (lathe_split_holdout(&parts, all, NULL, lathe_config_number(self->config, "test_fraction"),
                            (uint64_t)lathe_config_int(self->config, "split_seed"),
                            &context->error) &&
        (!parts.test.count || !parts.train.count))
        lathe_refuse(&context->error,
                     "test_fraction: of %lld samples it leaves none to %s; change it, or give test",
                     (long long)all.count, parts.test.count ? "train on" : "test on");
    self->test_rows = as_tensor(context, parts.test);
    self->test = lathe_lie_samples_at(context, self->train, self->test_rows);
    self->train = lathe_lie_samples_at(context, self->train, as_tensor(context, parts.train));
    lathe_split_free(&parts);
    free(all.items);
    return lathe_ok(context);
}

static bool read_test(lathe_lie_study *self, lathe_lie_source source) {
    source.path = lathe_config_text(self->config, "test");
    source.labels = lathe_config_text(self->config, "test_labels");
    lathe_error *error = &self->context->error;
    if (!lathe_lie_samples_read(self->context, &self->algebra, &source, &self->test))
        return lathe_error_at(error, "test");
    const lathe_lie_samples *a = &self->train, *b = &self->test;
    if (a->y && !b->y)
        return lathe_refuse(error, "test: %s has no y; add it, or give test_labels", source.path);
    if (a->x->shape[1] != b->x->shape[1] || a->x->shape[2] != b->x->shape[2])
        return lathe_refuse(error, "test: x is %s as [n, N, C, k], but that of data is %s",
                            lathe_shape_describe(4, b->x->shape).text,
                            lathe_shape_describe(4, a->x->shape).text);
    return !a->y || a->y->shape[1] == b->y->shape[1] || a->y->rank == 1 ||
           lathe_refuse(error, "test: y is %s, but that of data is %s",
                        lathe_shape_describe(b->y->rank, b->y->shape).text,
                        lathe_shape_describe(a->y->rank, a->y->shape).text);
}

static bool read_data(lathe_lie_study *self) {
    const lathe_config *config = self->config;
    lathe_lie_source source = {lathe_config_text(config, "data"),
                               lathe_config_text(config, "labels"),
                               .form = lathe_config_text(config, "input_form")};
    const char *head = lathe_config_is(config, "head", "auto") ? saved_text(self, "head")
                                                               : lathe_config_text(config, "head");
    for (size_t i = 0; i < LATHE_COUNT(lathe_lie_head_names); i++)
        if (lathe_same(head, lathe_lie_head_names[i])) {
            source.head = (lathe_lie_head)i;
            source.head_known = true;
        }
    bool guessed = !source.head_known;
    if (!lathe_lie_samples_read(self->context, &self->algebra, &source, &self->train))
        return lathe_error_at(&self->context->error, "data");
    if (!source.head_known && lathe_state_find(&self->saved.state, "head.b"))
        source.head = LATHE_LIE_INVARIANT;
    source.head_known = true;
    self->network.head = source.head;
    const lathe_tensor *y = self->train.y;
    if (guessed && y && y->rank == 2 && y->shape[1] == self->algebra.k)
        lathe_warn(self->run, "y was read as numbers that are the same in every frame. If each row "
                              "is an element of the algebra, set head=equivariant.");
    bool evaluating = self->saved.mapping && !lathe_config_int(config, "steps");
    if (!y && !evaluating)
        return lathe_refuse(&self->context->error,
                            "labels: is needed, as %s has no y (or give weights and steps=0)",
                            source.path);
    self->test = self->train;
    return lathe_config_has(config, "test") ? read_test(self, source) : evaluating || split(self);
}

static bool generate_data(lathe_lie_study *self) {
    const lathe_config *config = self->config;
    lathe_lie_problem problem = {lathe_config_text(config, "problem"),
                                 lathe_config_number(config, "max_angle"),
                                 lathe_config_is(config, "axes", "octant")};
    lathe_rng train = lathe_random(self->run, "train"), test = lathe_random(self->run, "test");
    self->train = lathe_lie_generate(self->context, &self->algebra, &problem,
                                     lathe_config_int(config, "n_train"), &train);
    self->test = lathe_lie_generate(self->context, &self->algebra, &problem,
                                    lathe_config_int(config, "n_test"), &test);
    self->network.head = self->train.y->rank == 1   ? LATHE_LIE_CLASS
                         : self->train.y->rank == 2 ? LATHE_LIE_INVARIANT
                                                    : LATHE_LIE_EQUIVARIANT;
    return lathe_ok(self->context);
}

static int64_t saved_outputs(const lathe_lie_study *self) {
    const lathe_array *head = lathe_state_find(&self->saved.state, "head.w");
    return head && head->rank == 2 && head->shape[0] ? head->shape[0] : 1;
}

/* Those of the weights, or else the distinct labels of both sides. */
static lathe_tensor *find_classes(lathe_lie_study *self) {
    lathe_context *context = self->context;
    if (self->saved.mapping) {
        lathe_tensor *classes = lathe_tensor_range(context, LATHE_F64, saved_outputs(self));
        lathe_strings named = lathe_split(saved_text(self, "classes"), ',');
        for (size_t i = 0; i < named.count; i++)
            lathe_tensor_set(classes, (int64_t)i, lathe_strtod(named.items[i], NULL));
        lathe_strings_free(&named);
        return classes;
    }
    lathe_tensor *all = lathe_op_concat(context, LATHE_TENSORS(self->train.y, self->test.y), 0);
    if (!lathe_ok(context))
        return all;
    double *labels = all->data;
    lathe_sort(labels, (size_t)all->count);
    int64_t count = 1;
    for (int64_t i = 1; i < all->count; i++)
        if (labels[i] != labels[count - 1])
            labels[count++] = labels[i];
    if (count < 2 || count > MOST_CLASSES)
        return lathe_misuse(context, "head",
                            "y has %lld distinct whole numbers, and classes need 2 to %d; for a "
                            "quantity, set head=invariant",
                            (long long)count, MOST_CLASSES);
    return lathe_op_slice(context, all, 0, 0, count);
}

static lathe_tensor *class_positions(lathe_lie_study *self, lathe_tensor *labels) {
    if (!labels)
        return NULL;
    lathe_tensor *places = lathe_tensor_empty(self->context, LATHE_I64, 1, labels->shape);
    const double *classes = self->classes->data;
    for (int64_t i = 0; i < places->count; i++) {
        const double *label = (double *)labels->data + i;
        const double *found = bsearch(label, classes, (size_t)self->classes->count, sizeof *label,
                                      lathe_compare_doubles);
        if (!found)
            return lathe_misuse(self->context, "weights", "they know no class %.0f", *label);
        ((int64_t *)places->data)[i] = found - classes;
    }
    return places;
}

static const char *choose_arch(const lathe_lie_study *self) {
    if (lathe_config_has(self->config, "arch"))
        return lathe_config_text(self->config, "arch");
    if (saved_text(self, "arch"))
        return saved_text(self, "arch");
    if (lathe_config_is(self->config, "problem", "bch"))
        return "bracket:16,leaky:16,bracket:16,leaky:16";
    if (lathe_config_is(self->config, "problem", "platonic"))
        return "relu:16,maxpool";
    if (self->network.head == LATHE_LIE_EQUIVARIANT)
        return "bracket:8,bracket:8";
    return self->train.x->shape[1] > 1 ? "relu:32,maxpool" : "relu:32";
}

static bool build_learners(lathe_lie_study *self) {
    lathe_context *context = self->context;
    const lathe_tensor *x = self->train.x, *y = self->test.y;
    int64_t outputs = self->classes ? self->classes->count : y ? y->shape[1] : saved_outputs(self);
    lathe_rng rng = lathe_random(self->run, "weights");
    self->learners[0] = (lathe_lie_learner){"", .label = "Lie Neurons"};
    self->learners[1] = (lathe_lie_learner){"_mlp", "MLP", .is_mlp = true};
    self->learners[2] = (lathe_lie_learner){"_mlp_aug", "MLP, augmented", .is_mlp = true};
    self->arch = choose_arch(self);
    self->network.algebra = &self->algebra;
    if (!lathe_lie_network_parse(&self->network, self->arch, &context->error) ||
        !lathe_lie_network_build(context, &self->network, &self->learners[0].parameters,
                                 x->shape[2], outputs, &rng) ||
        (self->saved.mapping &&
         !lathe_lie_weights_load(context, &self->saved, &self->learners[0].parameters)))
        return false;
    bool compared = lathe_lie_has_baseline(self->config, "mlp") ||
                    lathe_lie_has_baseline(self->config, "mlp_aug");
    self->count = compared ? 3 : 1;
    outputs *= self->network.head == LATHE_LIE_EQUIVARIANT ? self->algebra.k : 1;
    lathe_mlp_design design = {
        LATHE_F32, LATHE_SHAPE(x->count / x->shape[0], MLP_WIDTH, MLP_WIDTH, MLP_WIDTH, outputs),
        .activation = "relu"};
    for (int i = 1; i < self->count; i++) {
        rng = lathe_random(self->run, "mlp");
        self->mlps[i] = lathe_mlp_new(context, &self->learners[i].parameters, NULL, &design, &rng);
    }
    return lathe_ok(context);
}

static bool draw_frames(lathe_lie_study *self) {
    lathe_context *context = self->context;
    const lathe_lie_algebra *algebra = &self->algebra;
    self->rotations = lathe_config_has(self->config, "conjugate")
                          ? lathe_config_is(self->config, "conjugate", "rotation")
                          : lathe_config_is(self->config, "problem", "platonic") ||
                                (algebra->k == 3 && lathe_lie_holds_all_rotations(algebra));
    if (self->rotations && !lathe_lie_holds_rotations(algebra))
        return lathe_refuse(&context->error, "conjugate: rotation needs an algebra that holds the "
                                             "transposes of its matrices; use conjugate=exp");
    lathe_rng rng = lathe_random(self->run, "frames");
    self->test_frames =
        lathe_lie_random_frames(context, algebra, self->rotations, self->test.x->shape[0], &rng);
    self->moved = lathe_lie_study_move(self, self->test_frames, self->test);
    if (self->count > 1)
        self->train_frames =
            lathe_lie_random_frames(context, algebra, self->rotations, TRAIN_FRAMES, &rng);
    return lathe_ok(context);
}

bool lathe_lie_study_open(lathe_lie_study *self) {
    const char *weights = lathe_config_text(self->config, "weights");
    if ((weights && !lathe_lie_weights_open(self->context, &self->saved, weights, "lie.fit")) ||
        !open_algebra(self) ||
        !(lathe_config_has(self->config, "data") ? read_data(self) : generate_data(self)))
        return false;
    if (self->network.head == LATHE_LIE_CLASS) {
        self->classes = find_classes(self);
        self->train.y = class_positions(self, self->train.y);
        self->test.y = class_positions(self, self->test.y);
    }
    return lathe_ok(self->context) && build_learners(self) && draw_frames(self);
}

void lathe_lie_study_free(lathe_lie_study *self) {
    for (int i = 0; i < LATHE_LIE_MOST_LEARNERS; i++)
        lathe_parameters_free(&self->learners[i].parameters);
    lathe_safetensors_close(&self->saved);
}

/* Without a history, a few rows at a time, so that the hidden layers are never held whole. */
static lathe_tensor *through_mlp(lathe_lie_study *self, const lathe_mlp *mlp, lathe_tensor *x) {
    enum { ROWS = 1024 };
    lathe_context *context = self->context;
    int64_t n = x->shape[0];
    if (!context->no_grad || n <= ROWS)
        return lathe_mlp_forward(context, mlp, x, NULL);
    int64_t outputs = self->network.head_w->shape[0] *
                      (self->network.head == LATHE_LIE_EQUIVARIANT ? self->algebra.k : 1);
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(n, outputs));
    for (int64_t first = 0; first < n && lathe_ok(context); first += ROWS) {
        int64_t end = first + ROWS < n ? first + ROWS : n;
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor_assign(
            context, lathe_op_slice(context, y, 0, first, end),
            lathe_mlp_forward(context, mlp, lathe_op_slice(context, x, 0, first, end), NULL));
        lathe_scope_close(context, scope);
    }
    return y;
}

lathe_tensor *lathe_lie_study_forward(lathe_lie_study *self, int learner, lathe_tensor *x) {
    lathe_context *context = self->context;
    if (learner == 0)
        return (context->no_grad ? lathe_lie_predict : lathe_lie_forward)(context, &self->network,
                                                                          x);
    lathe_tensor *flat = lathe_op_reshape(context, x, LATHE_SHAPE(x->shape[0], -1));
    lathe_tensor *y =
        through_mlp(self, &self->mlps[learner], lathe_op_cast(context, flat, LATHE_F32));
    y = lathe_op_cast(context, y, LATHE_F64);
    return self->network.head == LATHE_LIE_EQUIVARIANT
               ? lathe_op_reshape(context, y, LATHE_SHAPE(x->shape[0], -1, self->algebra.k))
               : y;
}

lathe_lie_samples lathe_lie_study_move(lathe_lie_study *self, lathe_tensor *frames,
                                       lathe_lie_samples samples) {
    samples.x = lathe_lie_move(self->context, frames, samples.x);
    if (samples.y && self->network.head == LATHE_LIE_EQUIVARIANT)
        samples.y = lathe_lie_move(self->context, frames, samples.y);
    return samples;
}
