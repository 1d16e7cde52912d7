#include "methods/longest/selection.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/pool.h"
#include "methods/longest/survey.h"

#include <sys/stat.h>

enum { BATCH = 512, BATCH_BYTES = 1 << 21, PART = 16, PICK_COST = 128 };

/* The best `quota` of one stratum. Candidates gather until there are twice as many, and the worse
 * half is dropped. That costs what a heap does, and the same sort finds repeated prompts. */
typedef struct {
    lathe_longest_pick *items, bar; /* once it is `full`, a candidate must beat `bar` */
    size_t count, quota;
    bool full;
} pool;

typedef struct {
    lathe_longest_record record;
    lathe_longest_pick pick;
    char *stratum;
    bool eligible;
} candidate;

struct lathe_longest_selection {
    lathe_longest_criteria criteria;
    int64_t *excluded; /* sorted */
    lathe_json_stream *stream;
    lathe_longest_tally tally;
    lathe_longest_survey *survey; /* or NULL */
    pool *pools;
    size_t pool_count, bytes_held;
    candidate batch[BATCH];
    size_t batch_count;
};

int lathe_longest_bin(int64_t length) {
    return length < 1 ? 0 : (int)fmin(1 + floor(4 * log2((double)length)), LATHE_LONGEST_BINS - 1);
}

int64_t lathe_longest_bin_start(int bin) {
    return bin ? (int64_t)ceil(exp2((bin - 1) / 4.0)) : 0;
}

static int compare_indices(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int by_index(const void *a, const void *b) {
    return compare_indices(&((const lathe_longest_pick *)a)->index,
                           &((const lathe_longest_pick *)b)->index);
}

static int by_merit(const void *a, const void *b) {
    const lathe_longest_pick *x = a, *y = b;
    return x->merit > y->merit ? -1 : x->merit < y->merit ? 1 : by_index(a, b);
}

static int by_prompt(const void *a, const void *b) {
    const lathe_longest_pick *x = a, *y = b;
    return x->prompt < y->prompt ? -1 : x->prompt > y->prompt ? 1 : by_merit(a, b);
}

static void drop(lathe_longest_selection *self, lathe_longest_pick *pick) {
    self->bytes_held -= strlen(pick->text) + PICK_COST;
    free(pick->text);
}

/* A prompt that has dropped out cannot come back by a shorter answer, as the bar only rises. */
static void thin(lathe_longest_selection *self, pool *best) {
    if (!best->count)
        return;
    if (self->criteria.dedupe && !self->survey) {
        qsort(best->items, best->count, sizeof *best->items, by_prompt);
        size_t kept = 1;
        for (size_t i = 1; i < best->count; i++) {
            if (best->items[i].prompt == best->items[kept - 1].prompt)
                drop(self, &best->items[i]);
            else
                best->items[kept++] = best->items[i];
        }
        best->count = kept;
    }
    qsort(best->items, best->count, sizeof *best->items, by_merit);
    while (best->count > best->quota)
        drop(self, &best->items[--best->count]);
    best->full = best->count == best->quota;
    best->bar = best->items[best->count - 1];
}

static void offer(lathe_longest_selection *self, candidate *item) {
    pool *best =
        &self->pools[item->stratum ? lathe_longest_stratum(self->survey, item->stratum) : 0];
    if (!best->quota || (best->full && by_merit(&item->pick, &best->bar) > 0))
        return;
    item->pick.text = item->record.text;
    item->record.text = NULL;
    self->bytes_held += strlen(item->pick.text) + PICK_COST;
    *LATHE_PUSH(best->items, best->count) = item->pick;
    if (best->count / 2 >= best->quota)
        thin(self, best);
}

static uint64_t prompt_hash(const lathe_longest_record *record) {
    char *prompt = lathe_longest_joined(record, false);
    lathe_digest digest = lathe_hash(prompt, strlen(prompt));
    free(prompt);
    digest.hex[16] = '\0';
    return strtoull(digest.hex, NULL, 16);
}

static double score_of(const lathe_longest_record *record, const char *field) {
    char *text = field ? lathe_longest_member(record, field) : NULL, *end = NULL;
    double score = text && *text ? lathe_strtod(text, &end) : NAN;
    score = end && *end ? NAN : score;
    free(text);
    return score;
}

static void examine(const lathe_longest_selection *self, candidate *item) {
    const lathe_longest_criteria *criteria = &self->criteria;
    lathe_longest_record *record = &item->record;
    if (!lathe_longest_parse(record, &criteria->fields))
        return;
    int64_t length = lathe_longest_length(&criteria->ruler, record);
    item->pick = (lathe_longest_pick){NULL, record->index, record->line, length,
                                      .prompt = criteria->dedupe ? prompt_hash(record) : 0};
    item->pick.merit = criteria->by == LATHE_LONGEST_BY_SCORE
                           ? score_of(record, criteria->score_field)
                       : criteria->by == LATHE_LONGEST_BY_SHORTEST ? -(double)length
                                                                   : (double)length;
    if (criteria->stratify && !(item->stratum = lathe_longest_member(record, criteria->stratify)))
        item->stratum = lathe_copy("");
    item->eligible = !bsearch(&record->index, self->excluded, criteria->excluded_count,
                              sizeof(int64_t), compare_indices);
    if (!isnan(
            item->pick.merit)) /* freed by the thread that made them, the blocks serve the next */
        lathe_longest_record_shed(record);
}

static void examine_part(void *selection, int64_t part) {
    lathe_longest_selection *self = selection;
    for (size_t i = (size_t)part * PART; i < (size_t)(part + 1) * PART && i < self->batch_count;
         i++)
        examine(self, &self->batch[i]);
}

static void clear_batch(lathe_longest_selection *self) {
    for (size_t i = 0; i < self->batch_count; i++) {
        lathe_longest_record_free(&self->batch[i].record);
        free(self->batch[i].stratum);
    }
    self->batch_count = 0;
}

/* Reads and measures up to `most` records. False once the file has ended. */
static bool read_batch(lathe_longest_selection *self, int64_t most, lathe_error *error) {
    clear_batch(self);
    bool more = true;
    lathe_json_record raw;
    for (size_t bytes = 0;
         self->batch_count < BATCH && (int64_t)self->batch_count < most && bytes < BATCH_BYTES &&
         (more = lathe_json_stream_next(self->stream, &raw, error));
         bytes += raw.size)
        self->batch[self->batch_count++] = (candidate){.record = lathe_longest_record_of(&raw)};
    lathe_parallel((int64_t)(self->batch_count + PART - 1) / PART, examine_part, self);
    return more;
}

static void grade_batch(lathe_longest_selection *self) {
    const lathe_longest_record *records[BATCH];
    candidate *items[BATCH];
    double scores[BATCH];
    size_t count = 0;
    for (candidate *item = self->batch; item < self->batch + self->batch_count; item++) {
        if (!item->eligible || !isnan(item->pick.merit))
            continue;
        items[count] = item;
        scores[count] = NAN;
        records[count++] = &item->record;
    }
    if (count && self->criteria.grade)
        self->criteria.grade(self->criteria.user, records, count, scores);
    for (size_t i = 0; i < count; i++) {
        self->tally.unscored += isnan(scores[i]) != 0;
        items[i]->pick.merit = isnan(scores[i]) ? -INFINITY : scores[i];
    }
}

static void take_batch(lathe_longest_selection *self) {
    lathe_longest_criteria *criteria = &self->criteria;
    candidate *end = self->batch + self->batch_count;
    for (candidate *item = self->batch; item < end; item++) {
        lathe_longest_count(&self->tally.census, &item->record);
        if (criteria->by == LATHE_LONGEST_BY_RANDOM) /* the highest k of these are a reservoir */
            item->pick.merit = lathe_rng_uniform(&criteria->rng);
        if (item->record.problem)
            continue;
        self->tally.total_length += (double)item->pick.length;
        self->tally.bins[lathe_longest_bin(item->pick.length)]++;
        if (item->eligible && self->survey && criteria->dedupe)
            item->eligible = lathe_longest_survey_keeps(self->survey, &item->pick);
    }
    grade_batch(self);
    for (candidate *item = self->batch; item < end; item++)
        if (item->eligible)
            offer(self, item);
}

bool lathe_longest_advance(lathe_longest_selection *self, int64_t records, lathe_error *error) {
    lathe_longest_tally *tally = &self->tally;
    size_t limit = lathe_memory_limit();
    while (!tally->ended && tally->census.records < records && !error->code) {
        tally->ended = !read_batch(self, records - tally->census.records, error);
        take_batch(self);
        lathe_memory_fits((double)self->bytes_held, limit, error);
    }
    tally->progress = lathe_json_stream_progress(self->stream);
    tally->census.array = lathe_json_stream_is_array(self->stream);
    tally->census.cut = tally->ended && lathe_json_stream_is_cut(self->stream);
    return !error->code && (!tally->ended ||
                            lathe_longest_check_census(&tally->census, self->criteria.path, error));
}

bool lathe_longest_check_rereadable(const char *path, const char *reason, lathe_error *error) {
    struct stat info;
    return stat(path, &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) ||
           lathe_refuse(error, "%s needs a second pass, and %s is a pipe; save it as a file first",
                        reason, path);
}

static bool open_stream(lathe_longest_selection *self, lathe_error *error) {
    lathe_json_stream_close(self->stream);
    self->stream = lathe_json_stream_open(self->criteria.path, self->criteria.cancel, error);
    return self->stream;
}

static bool survey_file(lathe_longest_selection *self, lathe_error *error) {
    const lathe_longest_criteria *criteria = &self->criteria;
    if (!lathe_longest_check_rereadable(criteria->path, criteria->stratify ? "stratify" : "dedupe",
                                        error) ||
        !open_stream(self, error))
        return false;
    self->survey = lathe_longest_survey_new(criteria->stratify, criteria->dedupe);
    for (bool more = true; more && !error->code;) {
        more = read_batch(self, BATCH, error);
        for (candidate *item = self->batch; item < self->batch + self->batch_count; item++)
            if (item->eligible && !error->code)
                lathe_longest_survey_add(self->survey, &item->pick, item->stratum, error);
    }
    size_t *quotas = lathe_longest_quotas(self->survey, criteria->k, &self->pool_count, error);
    self->pools = lathe_alloc(self->pool_count, sizeof(pool));
    for (size_t i = 0; i < self->pool_count; i++)
        self->pools[i].quota = quotas[i];
    free(quotas);
    return !error->code;
}

lathe_longest_selection *lathe_longest_selection_open(const lathe_longest_criteria *criteria,
                                                      lathe_error *error) {
    lathe_longest_selection *self = LATHE_NEW(lathe_longest_selection);
    self->criteria = *criteria;
    self->excluded = lathe_alloc(criteria->excluded_count + 1, sizeof(int64_t));
    for (size_t i = 0; i < criteria->excluded_count; i++)
        self->excluded[i] = criteria->excluded[i];
    qsort(self->excluded, criteria->excluded_count, sizeof(int64_t), compare_indices);
    if (criteria->stratify || (criteria->dedupe && criteria->by != LATHE_LONGEST_BY_LONGEST)) {
        survey_file(self, error);
    } else {
        self->pools = LATHE_NEW(pool);
        self->pools->quota = (size_t)criteria->k;
        self->pool_count = 1;
    }
    if (!error->code && open_stream(self, error))
        return self;
    lathe_longest_selection_free(self);
    return NULL;
}

void lathe_longest_selection_free(lathe_longest_selection *self) {
    if (!self)
        return;
    for (size_t p = 0; p < self->pool_count; p++) {
        for (size_t i = 0; i < self->pools[p].count; i++)
            free(self->pools[p].items[i].text);
        free(self->pools[p].items);
    }
    clear_batch(self);
    lathe_longest_census_free(&self->tally.census);
    lathe_longest_survey_free(self->survey);
    lathe_json_stream_close(self->stream);
    free(self->pools);
    free(self->excluded);
    free(self);
}

const lathe_longest_tally *lathe_longest_tally_of(const lathe_longest_selection *self) {
    return &self->tally;
}

lathe_longest_pick *lathe_longest_chosen(lathe_longest_selection *self, bool in_file_order,
                                         size_t *count) {
    lathe_longest_pick *picks = NULL;
    *count = 0;
    for (pool *best = self->pools; best < self->pools + self->pool_count; best++) {
        thin(self, best);
        for (size_t i = 0; i < best->count; i++)
            *LATHE_PUSH(picks, *count) = best->items[i];
    }
    if (picks)
        qsort(picks, *count, sizeof *picks, in_file_order ? by_index : by_merit);
    return picks;
}
