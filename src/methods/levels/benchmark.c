#include "methods/levels/benchmark.h"

#include "io/table.h"
#include "learn/categories.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

const char *const lathe_levels_kind_names[] = {"cognitive",      "learning", "help_seeking",
                                               "theory_of_mind", "physical", "process"};

enum { BLANK = -1 };

/* What a task's rows have said so far. */
typedef struct {
    int kind, higher_is_better; /* BLANK until a row says */
    bool unecological;
} testimony;

typedef struct {
    lathe_levels_benchmark *benchmark;
    const lathe_levels_sheet *sheet;
    const lathe_levels_people *people;
    testimony *said; /* by task */
    lathe_error *error;
} reader;

bool lathe_levels_is_scored(const lathe_levels_task *task) {
    return task->kind < LATHE_KIND_PHYSICAL;
}

bool lathe_levels_is_metacognitive(const lathe_levels_task *task) {
    return task->kind != LATHE_KIND_COGNITIVE && lathe_levels_is_scored(task);
}

static size_t *row_slot(const lathe_levels_benchmark *benchmark, size_t system, size_t task) {
    return &benchmark->row_of[system * benchmark->task_names.words.count + task];
}

lathe_levels_grade lathe_levels_grade_at(const lathe_levels_benchmark *benchmark, size_t system,
                                         size_t task) {
    size_t row = *row_slot(benchmark, system, task);
    return row ? benchmark->rows[row - 1].grade : lathe_levels_unmeasured(LATHE_LEVELS_ABSENT);
}

/* Cells. */

/* 1, 0 or BLANK. Spreadsheets write truth in their own language. */
static bool read_answer(const reader *r, size_t row, lathe_levels_field field, int *answer) {
    static const char *const words[] = {"no",  "yes", "false",  "true", "0",    "1",    "n",
                                        "y",   "f",   "t",      "0.0",  "1.0",  "nein", "ja",
                                        "non", "oui", "falsch", "wahr", "faux", "vrai"};
    const char *text = lathe_levels_cell(r->sheet, row, field);
    *answer = BLANK;
    for (size_t i = 0; *text && i < LATHE_COUNT(words) && *answer == BLANK; i++)
        if (strcasecmp(text, words[i]) == 0)
            *answer = (int)(i % 2);
    return !*text || *answer != BLANK ||
           lathe_levels_refuse(r->sheet, row, field, r->error, "needs yes or no, not '%.60s'",
                               text);
}

static bool read_kind(const reader *r, size_t row, int *kind) {
    const char *text = lathe_levels_cell(r->sheet, row, LATHE_FIELD_KIND);
    lathe_strings kinds = {(char **)lathe_levels_kind_names, LATHE_KIND_COUNT};
    *kind = *text ? (int)lathe_levels_find(&kinds, text, NULL, NULL) : BLANK;
    return !*text || *kind != BLANK ||
           lathe_levels_refuse(r->sheet, row, LATHE_FIELD_KIND, r->error,
                               "unknown kind '%.60s'; the kinds are cognitive, learning, "
                               "help_seeking, theory_of_mind, physical and process",
                               text);
}

static bool read_percentile(const reader *r, size_t row, double *percentile) {
    const char *text = lathe_levels_cell(r->sheet, row, LATHE_FIELD_PERCENTILE), *fault = NULL;
    if (!*text)
        return true;
    if (!lathe_levels_parse_percentile(text, percentile))
        fault = "is not a percentile; write 88, ~90th, 85th - 100th or below 5th";
    else if (fmin(percentile[0], percentile[2]) < 0 || fmax(percentile[0], percentile[2]) > 100)
        fault = "is not a percentile, which lies from 0 to 100";
    else if (percentile[LATHE_LEVELS_LOW] > percentile[LATHE_LEVELS_HIGH])
        fault = "runs backwards; write the lower percentile first";
    return !fault || lathe_levels_refuse(r->sheet, row, LATHE_FIELD_PERCENTILE, r->error,
                                         "'%.60s' %s", text, fault);
}

/* 86% is read as 0.86, so beside a bare 70 it would lose to what it beats. */
static bool read_scores(const reader *r, size_t row, long sample, lathe_levels_evidence *evidence) {
    double *numbers[] = {&evidence->score, &evidence->human_mean, &evidence->human_sd,
                         &evidence->unskilled, &evidence->best_human};
    bool score_in_percent = false;
    for (int field = LATHE_FIELD_SCORE; field < LATHE_FIELD_COUNT; field++) {
        double *number = numbers[field - LATHE_FIELD_SCORE];
        bool percent, is_score = field == LATHE_FIELD_SCORE;
        if (!lathe_levels_number(r->sheet, row, field, number, &percent, r->error))
            return false;
        score_in_percent = is_score ? percent : score_in_percent;
        bool other = is_score && sample >= 0 ? r->people->percent[sample] : score_in_percent;
        if (percent != other && fabs(*number) > 0 && fabs(evidence->score) > 0)
            return lathe_levels_refuse(
                r->sheet, row, field, r->error,
                "only one of '%.60s' and %s has a percent sign; write them alike",
                lathe_levels_cell(r->sheet, row, field),
                is_score ? "the humans' scores" : "the row's score");
    }
    return !(evidence->human_sd <= 0) ||
           lathe_levels_refuse(r->sheet, row, LATHE_FIELD_HUMAN_SD, r->error,
                               "must be above 0; leave it empty if it is not known");
}

/* Tasks and rows. */

static bool name_rows(reader *r) {
    lathe_levels_benchmark *b = r->benchmark;
    for (size_t row = 0; row < r->sheet->rows; row++) {
        const char *system = lathe_levels_cell(r->sheet, row, LATHE_FIELD_SYSTEM);
        const char *task = lathe_levels_cell(r->sheet, row, LATHE_FIELD_TASK);
        if (!*system || !*task)
            return lathe_levels_refuse(r->sheet, row,
                                       *system ? LATHE_FIELD_TASK : LATHE_FIELD_SYSTEM, r->error,
                                       "the name is missing; every row needs one");
        size_t count = b->task_names.words.count;
        b->rows[row].system = (size_t)lathe_dictionary_add(&b->systems, system);
        b->rows[row].task = (size_t)lathe_dictionary_add(&b->task_names, task);
        if (b->rows[row].task < count)
            continue;
        *LATHE_PUSH(b->tasks, count) = (lathe_levels_task){.name = task, .row = row};
        r->said[b->rows[row].task] = (testimony){BLANK, BLANK, false};
    }
    b->row_of = lathe_alloc_data(b->systems.words.count * b->task_names.words.count,
                                 sizeof *b->row_of, r->error);
    return b->row_of != NULL;
}

static bool place_row(reader *r, size_t row) {
    const lathe_levels_benchmark *b = r->benchmark;
    size_t system = b->rows[row].system, task = b->rows[row].task;
    size_t *slot = row_slot(b, system, task);
    if (*slot)
        return lathe_levels_refuse(
            r->sheet, row, LATHE_FIELD_TASK, r->error,
            "duplicate of line %" PRId64 ": '%.100s' has two rows for '%.100s'; keep one",
            r->sheet->lines[*slot - 1], b->systems.words.items[system], b->tasks[task].name);
    *slot = row + 1;
    return true;
}

static bool disagree(const reader *r, size_t row, lathe_levels_field field, const char *earlier) {
    return lathe_levels_refuse(r->sheet, row, field, r->error,
                               "is '%.60s' here and '%.60s' in an earlier row of the task '%.100s'",
                               lathe_levels_cell(r->sheet, row, field), earlier,
                               lathe_levels_cell(r->sheet, row, LATHE_FIELD_TASK));
}

/* What one row says of its task holds for all of them, so an empty cell defers to the others. */
static bool describe_task(reader *r, size_t row) {
    size_t index = r->benchmark->rows[row].task;
    lathe_levels_task *task = &r->benchmark->tasks[index];
    testimony *said = &r->said[index];
    const char *domain = lathe_levels_cell(r->sheet, row, LATHE_FIELD_DOMAIN);
    const char *population = lathe_levels_cell(r->sheet, row, LATHE_FIELD_POPULATION);
    int kind, higher, ecological;
    if (!read_kind(r, row, &kind) || !read_answer(r, row, LATHE_FIELD_HIGHER_IS_BETTER, &higher) ||
        !read_answer(r, row, LATHE_FIELD_ECOLOGICAL, &ecological))
        return false;
    if (*domain && task->domain && !lathe_same(domain, task->domain))
        return disagree(r, row, LATHE_FIELD_DOMAIN, task->domain);
    if (kind != BLANK && said->kind != BLANK && kind != said->kind)
        return disagree(r, row, LATHE_FIELD_KIND, lathe_levels_kind_names[said->kind]);
    if (higher != BLANK && said->higher_is_better == !higher)
        return disagree(r, row, LATHE_FIELD_HIGHER_IS_BETTER, higher ? "no" : "yes");
    task->domain = *domain ? domain : task->domain;
    said->kind = kind == BLANK ? said->kind : kind;
    said->higher_is_better = higher == BLANK ? said->higher_is_better : higher;
    said->unecological |= ecological == 0;
    task->ecological |= ecological == 1;
    if (strcasecmp(population, "skilled") == 0) {
        task->skilled = true;
    } else if (*population) {
        task->row = task->population ? task->row : row;
        task->population = population;
    }
    return true;
}

static void settle_task(lathe_levels_task *task, const testimony *said) {
    task->domain = task->domain ? task->domain : task->name;
    task->kind = said->kind == BLANK ? LATHE_KIND_COGNITIVE : (lathe_levels_kind)said->kind;
    task->lower_is_better = said->higher_is_better == 0;
    task->ecological &= !said->unecological;
    task->skilled &= !task->population;
}

static bool grade_row(reader *r, size_t index) {
    lathe_levels_row *row = &r->benchmark->rows[index];
    const lathe_levels_task *task = &r->benchmark->tasks[row->task];
    long sample = r->people ? (long)lathe_dictionary_find(&r->people->tasks, task->name) : -1;
    lathe_levels_evidence evidence = lathe_levels_no_evidence();
    int contaminated, deployed;
    if (!read_percentile(r, index, evidence.percentile) ||
        !read_scores(r, index, sample, &evidence) ||
        !read_answer(r, index, LATHE_FIELD_CONTAMINATED, &contaminated) ||
        !read_answer(r, index, LATHE_FIELD_NEEDS_DEPLOYMENT, &deployed))
        return false;
    evidence.people = sample < 0 ? NULL : &r->people->samples[sample];
    evidence.lower_is_better = task->lower_is_better;
    evidence.contaminated = contaminated == 1;
    row->grade = lathe_levels_grade_of(&evidence);
    row->graded = lathe_levels_is_graded(&evidence);
    row->needs_deployment = deployed == 1;
    return true;
}

static int by_domain(const void *a, const void *b, void *context) {
    const lathe_levels_task *tasks = context;
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    int order = strcmp(tasks[first].domain, tasks[second].domain);
    return order ? order : (first > second) - (first < second);
}

static void group_tasks(lathe_levels_benchmark *b) {
    size_t count = b->task_names.words.count;
    b->scored = lathe_alloc(count + 1, sizeof *b->scored);
    b->starts = lathe_alloc(count + 1, sizeof *b->starts);
    for (size_t task = 0; task < count; task++)
        if (lathe_levels_is_scored(&b->tasks[task]))
            b->scored[b->scored_count++] = task;
    qsort_r(b->scored, b->scored_count, sizeof *b->scored, by_domain, b->tasks);
    for (size_t i = 0; i < b->scored_count; i++)
        if (!i || !lathe_same(b->tasks[b->scored[i]].domain, b->tasks[b->scored[i - 1]].domain))
            b->starts[b->domain_count++] = i;
    b->starts[b->domain_count] = b->scored_count;
}

/* Warnings. */

static void note_odd_percentiles(lathe_levels_benchmark *b) {
    size_t stated = 0, fractions = 0, signs = 0;
    for (size_t row = 0; row < b->sheet->rows; row++) {
        const char *text = lathe_levels_cell(b->sheet, row, LATHE_FIELD_PERCENTILE);
        if (b->rows[row].grade.rule != LATHE_LEVELS_STATED)
            continue;
        stated++;
        fractions += b->rows[row].grade.percentile[LATHE_LEVELS_HIGH] <= 1;
        signs += lathe_ends_with(text, "%") && !strcasestr(text, "top");
    }
    if (stated > 1 && fractions == stated)
        lathe_strings_add(&b->notes, "no percentile is above 1; they run to 100, so write 88 for "
                                     "0.88");
    if (signs)
        lathe_strings_add(&b->notes, "percentiles with a percent sign were read as ranks among "
                                     "people; a score of 90% belongs in the column 'score'");
}

static void note_people(lathe_levels_benchmark *b, const lathe_levels_people *people) {
    lathe_strings unused = {0};
    for (size_t i = 0; i < people->notes.count; i++)
        lathe_strings_add(&b->notes, people->notes.items[i]);
    for (size_t i = 0; i < people->tasks.words.count; i++)
        if (lathe_dictionary_find(&b->task_names, people->tasks.words.items[i]) < 0)
            lathe_strings_add(&unused, people->tasks.words.items[i]);
    char *names = lathe_levels_list(&unused, 6);
    if (unused.count)
        lathe_strings_take(&b->notes,
                           lathe_format("humans: the table has no task named %s", names));
    free(names);
    lathe_strings_free(&unused);
}

static void add_notes(lathe_levels_benchmark *b, const lathe_levels_people *people) {
    lathe_strings domains = {0};
    for (size_t i = 0; i < b->sheet->notes.count; i++)
        lathe_strings_add(&b->notes, b->sheet->notes.items[i]);
    for (size_t d = 0; d < b->domain_count && lathe_levels_has(b->sheet, LATHE_FIELD_DOMAIN); d++)
        lathe_strings_add(&domains, b->tasks[b->scored[b->starts[d]]].domain);
    lathe_note_lookalikes(&b->systems.words, "system", &b->notes);
    lathe_note_lookalikes(&b->task_names.words, "task", &b->notes);
    lathe_note_lookalikes(&domains, "domain", &b->notes);
    note_odd_percentiles(b);
    if (people)
        note_people(b, people);
    lathe_strings_free(&domains);
}

lathe_levels_benchmark *lathe_levels_benchmark_of(lathe_levels_sheet *sheet,
                                                  const lathe_levels_people *people,
                                                  lathe_error *error) {
    lathe_levels_benchmark *b = LATHE_NEW(lathe_levels_benchmark);
    b->sheet = sheet;
    b->rows = lathe_alloc_data(sheet->rows, sizeof *b->rows, error);
    reader r = {b, sheet, people, lathe_alloc_data(sheet->rows, sizeof(testimony), error), error};
    bool ok = b->rows && r.said && name_rows(&r);
    for (size_t row = 0; ok && row < sheet->rows; row++)
        ok = place_row(&r, row) && describe_task(&r, row);
    for (size_t task = 0; ok && task < b->task_names.words.count; task++)
        settle_task(&b->tasks[task], &r.said[task]);
    for (size_t row = 0; ok && row < sheet->rows; row++)
        ok = grade_row(&r, row);
    free(r.said);
    if (!ok) {
        lathe_levels_benchmark_free(b);
        return NULL;
    }
    group_tasks(b);
    add_notes(b, people);
    return b;
}

void lathe_levels_benchmark_free(lathe_levels_benchmark *benchmark) {
    if (!benchmark)
        return;
    lathe_levels_sheet_free(benchmark->sheet);
    lathe_dictionary_free(&benchmark->systems);
    lathe_dictionary_free(&benchmark->task_names);
    lathe_strings_free(&benchmark->notes);
    free(benchmark->tasks);
    free(benchmark->rows);
    free(benchmark->row_of);
    free(benchmark->scored);
    free(benchmark->starts);
    free(benchmark);
}
