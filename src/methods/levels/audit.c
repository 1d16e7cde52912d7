#include "methods/levels/audit.h"

const char *const lathe_levels_verdict_names[] = {"pass", "fail", "unknown"};

typedef struct {
    const lathe_levels_benchmark *benchmark;
    size_t min_domains;
    lathe_levels_finding *finding;
} examination;

static void blame(const examination *e, size_t row) {
    *LATHE_PUSH(e->finding->offenders, e->finding->offender_count) = row;
}

/* Takes `found`. */
static void judge(const examination *e, bool passes, char *found) {
    e->finding->verdict = passes ? LATHE_VERDICT_PASS : LATHE_VERDICT_FAIL;
    e->finding->found = found;
}

/* Without the column, the verdict is "unknown". */
static bool can_tell(const examination *e, lathe_levels_field field) {
    if (lathe_levels_has(e->benchmark->sheet, field))
        return true;
    e->finding->verdict = LATHE_VERDICT_UNKNOWN;
    e->finding->found = lathe_format("no column '%s'", lathe_levels_field_names[field]);
    return false;
}

static void judge_rows(const examination *e, const char *what) {
    size_t count = e->finding->offender_count;
    judge(e, !count, lathe_format("%zu of %zu rows %s", count, e->benchmark->sheet->rows, what));
}

/* Blames the scored tasks that are not `good`, and counts those that are. */
static size_t count_tasks(const examination *e,
                          bool (*good)(const lathe_levels_benchmark *, size_t task)) {
    const lathe_levels_benchmark *b = e->benchmark;
    for (size_t task = 0; task < b->task_names.words.count; task++)
        if (lathe_levels_is_scored(&b->tasks[task]) && !good(b, task))
            blame(e, b->tasks[task].row);
    return b->scored_count - e->finding->offender_count;
}

static void judge_majority(const examination *e, size_t count, const char *what) {
    size_t total = e->benchmark->scored_count;
    judge(e, 2 * count > total, lathe_format("%zu of %zu tasks %s", count, total, what));
}

static void capabilities(const examination *e) {
    const lathe_levels_benchmark *b = e->benchmark;
    if (!can_tell(e, LATHE_FIELD_KIND))
        return;
    for (size_t row = 0; row < b->sheet->rows; row++)
        if (b->tasks[b->rows[row].task].kind == LATHE_KIND_PROCESS)
            blame(e, row);
    judge_rows(e, "are claims about process");
}

static bool is_skilled(const lathe_levels_benchmark *b, size_t task) {
    return b->tasks[task].skilled;
}

static void generality_performance(const examination *e) {
    const lathe_levels_benchmark *b = e->benchmark;
    size_t domains = 0;
    for (size_t domain = 0; domain < b->domain_count; domain++) {
        bool cognitive = false;
        for (size_t i = b->starts[domain]; i < b->starts[domain + 1]; i++)
            cognitive |= b->tasks[b->scored[i]].kind == LATHE_KIND_COGNITIVE;
        domains += cognitive;
    }
    if (domains >= e->min_domains && !can_tell(e, LATHE_FIELD_POPULATION))
        return;
    lathe_buffer found = {0};
    lathe_buffer_format(&found, "%zu cognitive domain%s (%zu needed)", domains,
                        domains == 1 ? "" : "s", e->min_domains);
    if (lathe_levels_has(b->sheet, LATHE_FIELD_POPULATION))
        lathe_buffer_format(&found, "; %zu of %zu tasks compare with skilled adults",
                            count_tasks(e, is_skilled), b->scored_count);
    judge(e, domains >= e->min_domains && !e->finding->offender_count, lathe_buffer_take(&found));
}

static void metacognitive(const examination *e) {
    const lathe_levels_benchmark *b = e->benchmark;
    if (!can_tell(e, LATHE_FIELD_KIND))
        return;
    size_t count = 0;
    for (size_t i = 0; i < b->scored_count; i++)
        count += b->tasks[b->scored[i]].kind == LATHE_KIND_LEARNING;
    judge(e, count > 0, lathe_format("%zu of %zu tasks test learning", count, b->scored_count));
}

static void potential(const examination *e) {
    if (!can_tell(e, LATHE_FIELD_NEEDS_DEPLOYMENT))
        return;
    for (size_t row = 0; row < e->benchmark->sheet->rows; row++)
        if (e->benchmark->rows[row].needs_deployment)
            blame(e, row);
    judge_rows(e, "need deployment");
}

static bool is_ecological(const lathe_levels_benchmark *b, size_t task) {
    return b->tasks[task].ecological;
}

static void ecological(const examination *e) {
    if (can_tell(e, LATHE_FIELD_ECOLOGICAL))
        judge_majority(e, count_tasks(e, is_ecological), "are ecological");
}

static bool is_graded(const lathe_levels_benchmark *b, size_t task) {
    for (size_t system = 0; system < b->systems.words.count; system++) {
        size_t row = b->row_of[system * b->task_names.words.count + task];
        if (row && b->rows[row - 1].graded)
            return true;
    }
    return false;
}

static void path(const examination *e) {
    judge_majority(e, count_tasks(e, is_graded), "have graded evidence");
}

static const struct {
    const char *name, *principle, *remedy;
    void (*examine)(const examination *e);
} principles[LATHE_LEVELS_PRINCIPLES] = {
    {"capabilities", "Judge what is done, not how.",
     "Give each task a kind, and replace each claim about mechanism with a task whose outcome can "
     "be scored.",
     capabilities},
    {"generality_performance", "Measure both breadth and depth.",
     "Cover enough cognitive domains, compare every task with adults who have the skill, and mark "
     "its population as skilled.",
     generality_performance},
    {"metacognitive", "Thinking and learning count; a body is not required.",
     "Add a task of the kind learning, in which the system must pick up a skill that is new to it.",
     metacognitive},
    {"potential", "Ability suffices; deployment is not required.",
     "Fill in needs_deployment, and replace outcomes of real use, such as revenue or jobs, with "
     "tests of the ability behind them.",
     potential},
    {"ecological", "Use tasks that people value.",
     "Fill in ecological, and make more than half of the tasks work that people want done.",
     ecological},
    {"path", "Mark stages, not one finish line.",
     "For more than half of the tasks, give a percentile, a sample of people's scores, or their "
     "mean and standard deviation.",
     path},
};

lathe_levels_audit lathe_levels_audit_of(const lathe_levels_benchmark *benchmark,
                                         size_t min_domains) {
    lathe_levels_audit audit = {0};
    for (int i = 0; i < LATHE_LEVELS_PRINCIPLES; i++) {
        lathe_levels_finding *finding = &audit.findings[i];
        finding->name = principles[i].name;
        finding->principle = principles[i].principle;
        finding->remedy = principles[i].remedy;
        principles[i].examine(&(examination){benchmark, min_domains, finding});
        audit.passed += finding->verdict == LATHE_VERDICT_PASS;
        audit.failed += finding->verdict == LATHE_VERDICT_FAIL;
    }
    return audit;
}

void lathe_levels_audit_free(lathe_levels_audit *audit) {
    for (int i = 0; i < LATHE_LEVELS_PRINCIPLES; i++) {
        free(audit->findings[i].found);
        free(audit->findings[i].offenders);
    }
}
