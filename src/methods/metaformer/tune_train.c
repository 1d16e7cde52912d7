/* Meta-tuning. MetaFormer and the `tuned` baseline take each step together, so that they share
 * their episodes and every edit of a live key. */
#include "methods/metaformer/tuning.h"

#include "methods/metaformer/borrow.h"
#include "nn/loss.h"
#include "nn/optimizer.h"
#include "tensor/op.h"

#include <math.h>

/* OUTPUTS are the maps of the adapter that write into the tokens. */
enum { ADAPTER, OUTPUTS, BACKBONE, BASELINE, GROUPS };
enum { CHECK_EVERY = 5, CHECK_QUERIES = 5 };

typedef struct {
    lathe_metaformer_tuning *tuning;
    lathe_parameters groups[GROUPS], adapted; /* the last is the first three together */
    lathe_optimizer *optimizers[GROUPS];
    double width_factor, output_factor;
    double
        running[LATHE_METAFORMER_ENTRANTS + 1]; /* fading sums of accuracies, then their weight */
} trainer;

static lathe_tensor *episode_loss(lathe_context *context, lathe_metaformer_session *session,
                                  const lathe_metaformer_model *model,
                                  const lathe_metaformer_episode *episode,
                                  lathe_metaformer_tokens *tokens) {
    lathe_tensor *support =
        lathe_metaformer_tokens_get(context, tokens, episode->support_rows, episode->support.count);
    lathe_metaformer_session_open(context, session, model, support, &episode->support, NULL);
    lathe_tensor *queries =
        lathe_metaformer_tokens_get(context, tokens, episode->query_rows, episode->queries);
    return lathe_loss_cross_entropy(
        context, lathe_metaformer_ask(context, session, queries, false),
        lathe_tensor_view(context, lathe_vector(LATHE_I64, episode->truth, episode->queries)));
}

static double step_adapted(lathe_context *context, trainer *self,
                           const lathe_metaformer_episode *episode) {
    lathe_metaformer_tuning *tuning = self->tuning;
    lathe_metaformer_model model = lathe_metaformer_model_now(tuning, true);
    lathe_metaformer_session session;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *loss = episode_loss(context, &session, &model, episode, &tuning->base_tokens);
    double value = lathe_tensor_item(context, loss);
    lathe_tensor **gradients =
        isfinite(value) ? lathe_parameters_grad(context, &self->adapted, loss, false) : NULL;
    if (gradients) {
        for (int i = 0; i < BASELINE; gradients += self->groups[i++].count)
            if (self->optimizers[i])
                lathe_optimizer_step(context, self->optimizers[i], gradients);
        for (size_t i = 0; model.pta && i < tuning->adapter.count; i++)
            lathe_metaformer_pool_add(&tuning->adapter.layers[i], session.layers[i].task->data,
                                      lathe_config_int(lathe_run_config(tuning->run), "pool"));
    }
    lathe_metaformer_session_close(&session);
    lathe_scope_close(context, scope);
    return value;
}

static double step_baseline(lathe_context *context, trainer *self,
                            const lathe_metaformer_episode *episode) {
    lathe_metaformer_model model = lathe_metaformer_model_now(self->tuning, false);
    lathe_metaformer_session session;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *loss =
        episode_loss(context, &session, &model, episode, &self->tuning->base_tokens);
    double value = self->optimizers[BASELINE]
                       ? lathe_optimizer_minimize(context, self->optimizers[BASELINE], loss)
                       : lathe_tensor_item(context, loss);
    lathe_metaformer_session_close(&session);
    lathe_scope_close(context, scope);
    return value;
}

/* One small novel episode. It only feeds the curves: nothing is chosen by it. */
static void check(trainer *self) {
    lathe_run *run = self->tuning->run;
    lathe_rng rng = lathe_random(run, "check");
    int64_t queries = lathe_config_int(lathe_run_config(run), "queries");
    lathe_metaformer_episode episode = lathe_metaformer_novel_episode(
        self->tuning, queries < CHECK_QUERIES ? queries : CHECK_QUERIES, &rng);
    double now[LATHE_METAFORMER_ENTRANTS + 1] = {[LATHE_METAFORMER_ENTRANTS] = 1};
    lathe_metaformer_compare(self->tuning, &episode, &rng, lathe_show_due(run), now);
    for (int i = 0; i <= LATHE_METAFORMER_ENTRANTS; i++)
        self->running[i] = 0.9 * self->running[i] + now[i];
    for (int i = LATHE_METAFORMER_PROTONET; i < LATHE_METAFORMER_ENTRANTS; i++)
        if (i != LATHE_METAFORMER_TUNED && lathe_ok(lathe_run_context(run)))
            lathe_log_series(run, lathe_metaformer_entrants[i],
                             self->running[i] / self->running[LATHE_METAFORMER_ENTRANTS]);
    lathe_metaformer_episode_free(&episode);
}

static void take_step(trainer *self, int64_t step, int64_t steps) {
    lathe_metaformer_tuning *tuning = self->tuning;
    lathe_run *run = tuning->run;
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    double lr =
        lathe_config_number(config, "lr") * (1 + cos(M_PI * (double)step / (double)steps)) / 2;
    double backbone = lathe_config_number(config, "backbone_factor");
    const double factors[GROUPS] = {1, self->output_factor, backbone, backbone};
    for (int i = 0; i < GROUPS; i++)
        if (self->optimizers[i])
            self->optimizers[i]->settings.lr = lr * self->width_factor * factors[i];
    lathe_rng rng = lathe_random(run, "episode");
    lathe_metaformer_episode episode =
        lathe_metaformer_draw(&tuning->base, tuning->train_way, tuning->train_shot,
                              lathe_config_int(config, "train_queries"), &rng);
    episode.support.label_rows = lathe_alloc((size_t)tuning->adapter.label_rows, sizeof(int64_t));
    lathe_rng_permutation(&rng, episode.support.label_rows, tuning->adapter.label_rows);
    double loss = step_adapted(context, self, &episode),
           baseline = step_baseline(context, self, &episode);
    lathe_metaformer_episode_free(&episode);
    if (!lathe_ok(context))
        return;
    lathe_log_series(run, "loss", loss);
    lathe_log_series(run, "loss_tuned", baseline);
    lathe_log_series(run, "pool_size", (double)lathe_metaformer_largest_pool(&tuning->adapter));
    if (step % CHECK_EVERY == 0)
        check(self);
}

/* The mean size of the numbers in the tokens that the adapter first adds to. */
static double token_size(lathe_metaformer_tuning *tuning) {
    lathe_context *context = lathe_run_context(tuning->run);
    lathe_arena_mark scope = lathe_scope_open(context);
    double size = 0;
    int64_t count = tuning->base.count < 8 ? tuning->base.count : 8;
    for (int64_t i = 0; i < count; i++) {
        lathe_tensor *x = lathe_metaformer_tokens_get(context, &tuning->base_tokens,
                                                      tuning->base.members[i].items, 1);
        x = lathe_vit_blocks(context, &tuning->plain, x, tuning->base_tokens.stop,
                             tuning->adapter.layers[0].block + 1);
        size += lathe_tensor_item(
            context, lathe_op_mean(context, lathe_op_abs(context, x), LATHE_ALL_AXES, false));
    }
    lathe_scope_close(context, scope);
    return size / (double)count;
}

/* A step of Adam moves every weight by about lr, and so a map's output by about lr d, whatever the
 * size of the tokens. DINOv2's are wide and small: at the full rates tuning soon makes all images
 * come out alike. So the keys give the rates for width 48, the tiny ViT's, and wider models get
 * less. The output maps read other maps that grow too, so they take that factor twice, and then
 * the size of the tokens that they add to. */
static void scale_rates(trainer *self) {
    self->width_factor = fmin(48 / (double)self->tuning->vit.design.width, 1);
    self->output_factor = self->width_factor * fmin(token_size(self->tuning), 1);
    lathe_log(self->tuning->run,
              "for this model all rates are scaled by %.2g, and the output maps' by a further %.2g",
              self->width_factor, self->output_factor);
}

static void loop(trainer *self) {
    static const char *const names[] = {"adapter", "outputs", "backbone", "baseline"};
    lathe_run *run = self->tuning->run;
    bool sgd = lathe_config_is(lathe_run_config(run), "optimizer", "sgd");
    lathe_optimizer_settings settings =
        lathe_optimizer_defaults(sgd ? LATHE_SGD : LATHE_ADAMW, 1e-3);
    if (!sgd)
        scale_rates(self);
    settings.momentum = sgd ? 0.9 : 0;
    settings.weight_decay = sgd ? 5e-4 : 0.01;
    for (int i = 0; i < GROUPS; i++) {
        if (self->groups[i].count)
            self->optimizers[i] =
                lathe_optimizer_new(lathe_run_context(run), &self->groups[i], settings);
        for (size_t j = 0; self->optimizers[i] && j < self->optimizers[i]->state.count; j++) {
            const lathe_named_array *item = &self->optimizers[i]->state.items[j];
            char *name = lathe_format("%s.%s", names[i], item->name);
            lathe_keep(run, name, item->array);
            free(name);
        }
    }
    lathe_keep(run, "running", lathe_vector(LATHE_F64, self->running, LATHE_COUNT(self->running)));
    int64_t steps = lathe_config_int(lathe_run_config(run), "episodes");
    lathe_metaformer_show_episode(self->tuning);
    for (int64_t step; lathe_step(run, steps, &step);)
        take_step(self, step, steps);
}

void lathe_metaformer_train(lathe_metaformer_tuning *tuning) {
    trainer self = {tuning, .width_factor = 1, .output_factor = 1};
    const lathe_parameters *adapter = &tuning->adapter.parameters;
    for (size_t i = 0; i < adapter->count; i++) {
        const char *name = adapter->state.items[i].name;
        lathe_metaformer_borrow(
            &self.groups[strstr(name, "msa.o.") || strstr(name, "fuse.o.") ? OUTPUTS : ADAPTER],
            &(lathe_parameters){adapter->items + i, 1, {adapter->state.items + i, 1}}, "");
    }
    lathe_metaformer_borrow(&self.groups[BACKBONE], &tuning->vit.parameters, "backbone.");
    lathe_metaformer_borrow(&self.groups[BASELINE], &tuning->tuned.parameters, "baseline.");
    for (int i = 0; i < BASELINE; i++)
        lathe_metaformer_borrow(&self.adapted, &self.groups[i], "");
    lathe_stage_open(tuning->run, "tune");
    for (int i = 0; i < GROUPS; i++)
        lathe_keep_state(tuning->run, &self.groups[i].state);
    lathe_keep_state(tuning->run, &tuning->adapter.pools.state);
    if (lathe_stage_enter(tuning->run))
        loop(&self);
    lathe_stage_close(tuning->run);
    for (int i = 0; i < GROUPS; i++) {
        lathe_optimizer_free(self.optimizers[i]);
        lathe_metaformer_give_back(&self.groups[i]);
    }
    lathe_metaformer_give_back(&self.adapted);
}
