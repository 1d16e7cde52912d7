#include "methods/metaformer/labelling.h"

#include "base/least.h"

#include <math.h>

enum { MOST_PAIRS = 1 << 24, MOST_TRACED_SUPPORT = 100, MOST_TRACED_QUERIES = 45 };

static int64_t parts(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

static void order_of_pass(const lathe_metaformer_labelling *self, int64_t pass, int64_t *order) {
    lathe_rng rng = lathe_rng_split(&self->mode.rng, (uint64_t)pass);
    for (int64_t i = 0; i < self->episode->queries; i++)
        order[i] = i;
    if (self->mode.shuffles)
        lathe_rng_permutation(&rng, order, self->episode->queries);
}

static void plan_trace(lathe_context *context, lathe_metaformer_labelling *self, int64_t tokens) {
    int64_t support = self->episode->support.count;
    lathe_metaformer_trace *trace = &self->trace;
    trace->side = support + lathe_least(self->episode->queries, MOST_TRACED_QUERIES);
    if (self->model.msa && support <= MOST_TRACED_SUPPORT)
        trace->attention = lathe_alloc((size_t)(trace->side * trace->side), sizeof(double));
    trace->probe = lathe_alloc_data((size_t)(support * tokens), sizeof(double), &context->error);
}

bool lathe_metaformer_labelling_plan(lathe_context *context, lathe_metaformer_labelling *self) {
    int64_t queries = self->episode->queries, classes = self->episode->support.classes;
    int64_t tokens = lathe_metaformer_token_count(self->model.vit, self->query->set);
    lathe_metaformer_mode *mode = &self->mode;
    if (!mode->transductive || mode->chunk >= queries) {
        mode->chunk = queries;
        mode->shuffles = 0;
    }
    self->batch = lathe_least(lathe_metaformer_batch_size(self->model.vit, self->query->set),
                              parts(MOST_PAIRS, tokens * tokens * classes));
    self->steps_a_pass = queries / mode->chunk * parts(mode->chunk, self->batch) +
                         parts(queries % mode->chunk, self->batch);
    self->steps = self->steps_a_pass * (mode->shuffles ? mode->shuffles : 1);
    self->order = lathe_alloc((size_t)queries, sizeof *self->order);
    self->first_order = lathe_alloc((size_t)queries, sizeof *self->order);
    order_of_pass(self, 0, self->first_order);
    self->answers =
        lathe_alloc_data((size_t)queries, (size_t)classes * sizeof(float), &context->error);
    for (int64_t i = 0; self->answers && i < queries * classes; i++)
        self->answers[i] = NAN;
    if (self->traced && self->model.adapter->count)
        plan_trace(context, self, tokens);
    return lathe_ok(context);
}

/* By the runner-up's odds, which still tell answers apart when the winner's probability is 1. */
static double doubt(const float *answer, int64_t classes) {
    int64_t pick = lathe_metaformer_pick(answer, classes);
    double others = 0;
    for (int64_t k = 0; k < classes; k++)
        others += k == pick ? 0 : exp((double)answer[k]);
    return others;
}

static void label_batch(lathe_context *context, lathe_metaformer_labelling *self, int64_t step) {
    const lathe_metaformer_episode *episode = self->episode;
    int64_t chunk = self->mode.chunk, a_chunk = parts(chunk, self->batch),
            classes = episode->support.classes;
    int64_t end = lathe_least((step / a_chunk + 1) * chunk, episode->queries);
    int64_t first = step / a_chunk * chunk + step % a_chunk * self->batch,
            count = lathe_least(self->batch, end - first);
    int64_t *rows = lathe_alloc((size_t)count, sizeof *rows);
    for (int64_t i = 0; i < count; i++)
        rows[i] = episode->query_rows[self->order[first + i]];
    bool remember = end < episode->queries;
    const float *made =
        lathe_metaformer_ask(context, &self->session,
                             lathe_metaformer_tokens_get(context, self->query, rows, count),
                             remember)
            ->data;
    for (int64_t i = 0; i < count && lathe_ok(context); i++, made += classes) {
        float *best = self->answers + self->order[first + i] * classes;
        if (isnan(*best) || doubt(made, classes) < doubt(best, classes))
            memcpy(best, made, (size_t)classes * sizeof *best);
    }
    if (remember && first + count == end)
        lathe_metaformer_end_chunk(context, &self->session);
    free(rows);
}

static void take(lathe_context *context, lathe_metaformer_labelling *self, int64_t step) {
    const lathe_metaformer_episode *episode = self->episode;
    lathe_arena_mark scope = lathe_scope_open(context);
    if (!self->session.layers)
        lathe_metaformer_session_open(context, &self->session, &self->model,
                                      lathe_metaformer_tokens_get(context, self->support,
                                                                  episode->support_rows,
                                                                  episode->support.count),
                                      &episode->support, self->trace.probe ? &self->trace : NULL);
    lathe_scope_close(context, scope);
    if (step % self->steps_a_pass == 0) {
        order_of_pass(self, step / self->steps_a_pass, self->order);
        if (step)
            lathe_metaformer_forget(context, &self->session);
    }
    label_batch(context, self, step % self->steps_a_pass);
    lathe_scope_close(context, scope);
}

void lathe_metaformer_label(lathe_context *context, lathe_metaformer_labelling *self,
                            int64_t step) {
    bool chunked = self->mode.chunk < self->episode->queries;
    for (; self->next <= step && lathe_ok(context); self->next++) {
        bool traced = self->next < self->steps_a_pass &&
                      (!self->next || self->session.images < self->trace.side);
        if (traced || self->next == step ||
            (chunked && self->next / self->steps_a_pass == step / self->steps_a_pass))
            take(context, self, self->next);
    }
}

bool lathe_metaformer_label_all(lathe_context *context, lathe_metaformer_labelling *self) {
    lathe_metaformer_labelling_plan(context, self);
    for (int64_t step = 0; step < self->steps; step++)
        lathe_metaformer_label(context, self, step);
    return lathe_ok(context);
}

void lathe_metaformer_labelling_free(lathe_metaformer_labelling *self) {
    lathe_metaformer_session_close(&self->session);
    free(self->answers);
    free(self->trace.attention);
    free(self->trace.probe);
    free(self->first_order);
    free(self->order);
    *self = (lathe_metaformer_labelling){0};
}
