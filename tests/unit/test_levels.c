/* The rules of the Levels of AGI, as plain functions with no run. */
#include "support/check.h"
#include "support/property.h"

#include "methods/levels/audit.h"
#include "methods/levels/autonomy.h"
#include "methods/levels/standing.h"
#include "numeric/beta.h"
#include "numeric/order.h"

enum { LOW = LATHE_LEVELS_LOW, POINT = LATHE_LEVELS_POINT, HIGH = LATHE_LEVELS_HIGH };

static const lathe_levels_criteria lenient = {0.5, 2};

static lathe_levels_benchmark *try_table(const char *text, const char *edits, lathe_error *error) {
    lathe_contents contents = {.bytes = text, .size = strlen(text), .encoding = "UTF-8"};
    lathe_levels_sheet *sheet =
        lathe_levels_sheet_parse(&contents, "t.csv", LATHE_FIELD_SYSTEM, error);
    if (sheet && lathe_levels_what_if(sheet, edits, "a", error))
        return lathe_levels_benchmark_of(sheet, NULL, error);
    lathe_levels_sheet_free(sheet);
    return NULL;
}

static lathe_levels_benchmark *table(const char *text, const char *edits) {
    lathe_error error = {0};
    lathe_levels_benchmark *benchmark = try_table(text, edits, &error);
    assert_ok(benchmark, &error);
    return benchmark;
}

static lathe_levels_standing standing(const char *text, const char *edits) {
    lathe_levels_benchmark *benchmark = table(text, edits);
    size_t system = (size_t)lathe_dictionary_find(&benchmark->systems, "a");
    lathe_levels_standing found = lathe_levels_standing_of(benchmark, system, lenient);
    lathe_levels_benchmark_free(benchmark);
    return found;
}

static void refused(const char *text, const char *edits, const char *part) {
    lathe_error error = {0};
    lathe_levels_benchmark *benchmark = try_table(text, edits, &error);
    lathe_levels_benchmark_free(benchmark);
    assert_int_equal(error.code, LATHE_BAD_INPUT);
    assert_contains(error.message, part);
}

/* As one number of three digits. */
static int levels(const int *level) {
    return 100 * level[LOW] + 10 * level[POINT] + level[HIGH];
}

TEST(beta_quantiles_match_scipy_and_closed_forms) {
    assert_near(lathe_beta_quantile(0.025, 5, 6), 0.18708602844739855, 1e-11);
    assert_near(lathe_beta_quantile(0.975, 6, 5), 0.8129139715526015, 1e-11);
    for (int people = 1; people < 2000000; people *= 7) {
        assert_near(lathe_beta_quantile(0.025, people, 1), pow(0.025, 1.0 / people), 1e-9);
        assert_near(lathe_beta_quantile(0.025, 1, people) / -expm1(log(0.975) / people), 1, 1e-7);
        assert_near(lathe_beta_cdf(0.5, people, people), 0.5, 1e-8);
    }
}

TEST(each_rule_gives_its_levels) {
    static const struct {
        const char *cells; /* percentile,score,mean,sd,unskilled,best,higher,contaminated */
        int levels;
    } cases[] = {
        {"50,,,,,,,", 222},
        {"49.9,,,,,,,", 11},
        {"89.9,,,,,,,", 222},
        {"~90th,,,,,,,", 333},
        {"99,,,,,,,", 444},
        {"100,,,,,,,", 444},
        {"85th – 100th,,,,,,,", 234},
        {"below 5th,,,,,,,", 11},
        {"top 10%,,,,,,,", 334},
        {"10,3,,,3,,,", 111},
        {"10,2,,,3,,,", 0},
        {"10,9,,,,8,,", 555},
        {"10,8,,,,8,,", 11},
        {",7,,,,8,no,", 555},
        {",5,5,2,,,,", 222},
        {",8,5,2,,,,", 333},
        {",8,5,2,,,no,", 11},
        {",99,5,,,,,", 224},
        {",4,5,,,,,", 11},
        {",4,,,4,,,", 115},
        {",3,,,4,,,", 0},
        {",3,,,4,,no,", 115},
        {",3,,,,,,", 5},
        {"99,9,,,,8,,yes", 5},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        char *text = lathe_format("system,task,percentile,score,human_mean,human_sd,unskilled,"
                                  "best_human,higher_is_better,contaminated\na,t,%s\n",
                                  cases[i].cells);
        if (levels(standing(text, "").narrow) != cases[i].levels)
            fail_msg("%s does not give %03d", cases[i].cells, cases[i].levels);
        free(text);
    }
    assert_string_equal(lathe_levels_format(89.99).text, "89.9");
}

TEST(virtuoso_needs_368_people_all_beaten) {
    static double scores[368];
    lathe_levels_sample people = {scores, 368, NULL};
    lathe_levels_evidence evidence = lathe_levels_no_evidence();
    evidence.people = &people;
    evidence.score = 1;
    assert_int_equal(levels(lathe_levels_grade_of(&evidence).level), 444);
    people.count = 367;
    assert_int_equal(levels(lathe_levels_grade_of(&evidence).level), 344);
    evidence.score = 0;
    lathe_levels_grade tied = lathe_levels_grade_of(&evidence);
    assert_memory_equal(tied.percentile, ((double[]){0, 50, 100}), sizeof tied.percentile);
    evidence.score = -1;
    evidence.lower_is_better = true;
    assert_int_equal(levels(lathe_levels_grade_of(&evidence).level), 344);
}

enum { TASKS = 12 };

typedef struct {
    int domain, kind, score;
    const char *references; /* mean,sd,unskilled,best */
} random_row;

static void add_row(lathe_buffer *text, const random_row *row, int name) {
    lathe_buffer_format(text, "a,t%d,d%d,%s,%d,%s\n", name, row->domain,
                        lathe_levels_kind_names[row->kind], row->score, row->references);
}

/* Reversed, it also has domain 0's tasks twice, and a physical row. */
static lathe_levels_standing standing_of_rows(const random_row *rows, bool reversed) {
    lathe_buffer text = {0};
    lathe_buffer_add(&text,
                     "system,task,domain,kind,score,human_mean,human_sd,unskilled,best_human\n");
    for (int i = 0; i < TASKS; i++) {
        int at = reversed ? TASKS - 1 - i : i;
        add_row(&text, &rows[at], at);
        if (reversed && !rows[at].domain)
            add_row(&text, &rows[at], TASKS + at);
    }
    lathe_buffer_add(&text, reversed ? "a,lifting,gym,physical,9,,,,1\n" : "");
    lathe_levels_standing found = standing(text.data, "");
    lathe_buffer_free(&text);
    return found;
}

static void check_order(const lathe_levels_standing *s, const lathe_levels_standing *raised) {
    for (int bound = LOW; bound <= HIGH; bound++) {
        assert_true(s->general[bound] <= s->breadth[bound] &&
                    s->breadth[bound] <= s->narrow[bound]);
        assert_true(bound == LOW || (s->general[bound - 1] <= s->general[bound] &&
                                     s->breadth[bound - 1] <= s->breadth[bound] &&
                                     s->narrow[bound - 1] <= s->narrow[bound]));
        assert_true(raised->general[bound] >= s->general[bound] &&
                    raised->breadth[bound] >= s->breadth[bound] &&
                    raised->narrow[bound] >= s->narrow[bound]);
    }
    for (int level = 1; level < LATHE_LEVELS_COUNT; level++)
        assert_true(s->shares.at_least[level] <= s->shares.at_least[level - 1]);
}

TEST(invariants_hold_on_random_tables) {
    static const char *const references[] = {"40,15,10,90", "40,15,,", "40,,10,", ",,10,", ",,,"};
    int trials = 0, general = 0;
    FOR_EACH_SEED (rng, 200) {
        random_row rows[TASKS];
        for (int i = 0; i < TASKS; i++) {
            rows[i].domain = (int)lathe_rng_below(&rng, 5);
            rows[i].kind = i < 3 ? i + 1 : 0;
            rows[i].score = (int)lathe_rng_below(&rng, 100);
            rows[i].references = references[lathe_rng_below(&rng, LATHE_COUNT(references))];
        }
        lathe_levels_standing s = standing_of_rows(rows, false),
                              same = standing_of_rows(rows, true);
        assert_memory_equal(&s, &same, offsetof(lathe_levels_standing, unmeasured));
        rows[some_integer(&rng, 0, TASKS - 1)].score += 30;
        lathe_levels_standing raised = standing_of_rows(rows, false);
        check_order(&s, &raised);
        general += s.general[POINT] > 0;
        trials++;
    }
    if (trials > 1)
        assert_in_range(general, 20, 190);
}

static const char small[] = "system,task,domain,kind,percentile\n"
                            "a,sums,maths,,95\na,proofs,maths,,95\na,algebra,maths,,95\n"
                            "a,essay,writing,,60\na,v1.2:x,study,learning,20\n"
                            "llama3:8b,essay,,,10\n";

TEST(domains_weigh_equally_and_metacognition_caps_generality) {
    lathe_levels_standing s = standing(small, "");
    assert_near(s.shares.at_least[3], 1.0 / 3, 1e-12);
    assert_int_equal(s.breadth[POINT], 2);
    assert_string_equal(lathe_levels_label(s.narrow[POINT], s.general[POINT]).text, "Emerging AGI");
    assert_int_equal(standing(small, "v1.2:x.kind=cognitive").general[HIGH], 0);
    assert_int_equal(standing(small, "essay.contaminated=yes").general[POINT], 0);
    assert_int_equal(lathe_levels_reached(&(lathe_levels_shares){{1, 1, 0.5}}, 0.5), 1);
    assert_int_equal(lathe_levels_reached(&(lathe_levels_shares){{1, 1, 0.99}}, 1), 1);
    assert_string_equal(lathe_levels_label(5, 5).text, "ASI");
    assert_string_equal(lathe_levels_label(0, 0).text, "Below Emerging");
}

TEST(resamples_agree_with_the_binomial) {
    lathe_levels_benchmark *b = table(small, "");
    lathe_levels_shares *resamples =
        lathe_levels_resample(b, 0, 20000, lathe_rng_seeded(0, "test"), NULL, NULL);
    /* Two of three draws must be among the two Competent domains. */
    assert_near(lathe_levels_confidence(resamples, 20000, 2, 0.5), 20.0 / 27, 0.01);
    free(resamples);
    lathe_levels_benchmark_free(b);
}

TEST(what_ifs_change_and_add_cells) {
    assert_int_equal(standing(small, "v1.2:x = 50").general[POINT], 2);
    assert_int_equal(standing(small, "a:v1.2:x.percentile=50").general[POINT], 2);
    assert_int_equal(standing(small, "essay=").unmeasured, 1);
    assert_int_equal(standing(small, "essay.score=3; essay.best_human=2").narrow[POINT], 5);
    lathe_levels_benchmark *b = table(small, "llama3:8b:sums=99; +\"x;y=z\"=90; +next:essay=70");
    assert_int_equal(lathe_levels_grade_at(b, 1, 0).level[POINT], 4);
    assert_string_equal(b->tasks[5].name, "x;y=z");
    assert_int_equal(lathe_levels_grade_at(b, 2, 3).level[POINT], 2);
    assert_int_equal(b->sheet->change_count, 3);
    lathe_levels_benchmark_free(b);
    refused(small, "esay=1", "what_if: unknown task 'esay'; did you mean 'essay'?");
    refused(small, "zed:essay=1", "unknown system 'zed'");
    refused(small, "essay.scor=1", "did you mean 'score'");
    refused(small, "essay", "has no value");
    refused(small, "essay=140", "what_if: essay.percentile: '140'");
}

TEST(faults_are_refused_with_their_line) {
    static const char *const cases[][2] = {
        {"system,task,percentile\na,t,5\na,u,-5\n", "line 3, column 'percentile'"},
        {"system,task,percentile\na,t,90 - 80\n", "runs backwards"},
        {"system,task,percentile\na,t,good\n", "is not a percentile"},
        {"system,task\na,t\na,u\na,t\n", "line 4, column 'task': duplicate of line 2"},
        {"system,task,kind\na,t,magic\n", "line 2, column 'kind': unknown kind 'magic'"},
        {"system,task,domain\na,t,x\nb,t,y\n", "line 3, column 'domain'"},
        {"system,task,score,human_mean\na,t,86%,70\n", "percent sign"},
        {"system,task,score,human_sd\na,t,1,0\n", "must be above 0"},
        {"system,task,score\na,t,1\na,u,inf\n", "line 3, column 'score'"},
        {"system,task,contaminated\na,t,maybe\n", "needs yes or no"},
        {"system,task,score\na,t,1\n,u,2\n", "line 3, column 'system'"},
        {"model,task\na,t\n", "needs a column named 'system'"},
        {"{\"system\":\"a\",\"task\":\"t\"}\r\n\r\n{\"system\"\r\n", "line 3"},
        {"{\"system\":\"a\",\"task\":\"t\",\"percentile\":[85,100]}\n"
         "{\"system\":\"a\",\"task\":\"u\"}",
         "line 1, column 'percentile'"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++)
        refused(cases[i][0], "", cases[i][1]);
}

TEST(tables_are_read_as_people_save_them) {
    static const char *const forms[] = {
        "Results\n\nSystem;Task;Score;Human Mean;Human SD;Higher is "
        "better\na;t;4,1;5,9;1,2;FALSE\n",
        "system\ttask\tscore\thuman_mean\thuman_sd\na\tt\t86%\t71%\t10%\na\tu\t3\t9\tNA\n",
        "// "
        "exported\n{\"system\":\"a\",\"task\":\"t\",\"score\":4.1,\"human_mean\":5.9,\"human_sd\":"
        "1.2,"
        "\"higher_is_better\":false,\"percentile\":null}\n",
        "system,task,score,human_mean,human_sd\na,t,\"1,150\",\"1,000\",100\n"};
    for (size_t i = 0; i < LATHE_COUNT(forms); i++) {
        lathe_levels_benchmark *b = table(forms[i], "");
        assert_near(b->rows[0].grade.percentile[POINT], 93.3193, 1e-4);
        lathe_levels_benchmark_free(b);
    }
}

static void check_audit(const char *edits, size_t min_domains, const char *initials) {
    lathe_levels_benchmark *b = table(small, edits);
    lathe_levels_audit audit = lathe_levels_audit_of(b, min_domains);
    char found[LATHE_LEVELS_PRINCIPLES + 1] = "";
    for (int i = 0; i < LATHE_LEVELS_PRINCIPLES; i++)
        found[i] = lathe_levels_verdict_names[audit.findings[i].verdict][0];
    assert_string_equal(found, initials);
    lathe_levels_audit_free(&audit);
    lathe_levels_benchmark_free(b);
}

TEST(each_principle_can_pass_fail_or_be_unknown) {
    check_audit("", 2, "pupuup");
    check_audit("", 3, "pfpuup");
    check_audit("v1.2:x.kind=process; v1.2:x.needs_deployment=yes", 2, "fuffup");
    check_audit("sums.ecological=yes; essay.ecological=yes; sums.population=skilled", 2, "pfpufp");
    check_audit("sums.ecological=yes; essay.ecological=yes; proofs.ecological=yes", 2, "pupupp");
    check_audit("sums=; proofs=; algebra=; sums.needs_deployment=no", 2, "puppuf");
    /* Beating the best human takes no evidence away from the benchmark. */
    check_audit("sums.score=9; sums.best_human=8; proofs.score=9; proofs.best_human=8; algebra=", 2,
                "pupuup");
    check_audit("sums.score=9; sums.best_human=8; sums=; proofs=; algebra=", 2, "pupuuf");
}

TEST(the_audit_blames_the_row_that_names_another_population) {
    lathe_levels_benchmark *b =
        table("system,task,percentile,population\na,x,60,skilled\nb,x,70,pupils\n", "");
    lathe_levels_audit audit = lathe_levels_audit_of(b, 1);
    assert_int_equal(audit.findings[1].offender_count, 1);
    assert_int_equal(audit.findings[1].offenders[0], 1);
    lathe_levels_audit_free(&audit);
    lathe_levels_benchmark_free(b);
}

TEST(autonomy_follows_the_papers_table) {
    for (int narrow = 0; narrow < LATHE_LEVELS_COUNT; narrow++)
        for (int g = 0; g < LATHE_LEVELS_COUNT; g++) {
            int n = narrow > g ? narrow : g;
            bool likely[] = {true, n >= 2, n >= 3 || g >= 1, n >= 3 || g >= 2, g >= 3, g >= 4};
            bool possible[] = {true, n >= 1, n >= 2, g >= 1, n >= 4, false};
            for (int level = 0; level < LATHE_LEVELS_COUNT; level++)
                assert_int_equal(
                    lathe_levels_status_of(level, (lathe_levels_capability){narrow, g}),
                    likely[level] ? 2 : possible[level]);
        }
}

static void check_edit(const char *edits, const char *task, const char *value, const char *wanted) {
    char *made = lathe_levels_what_if_with(edits, "a", task, LATHE_FIELD_PERCENTILE, value);
    assert_string_equal(made ? made : "(none)", wanted);
    free(made);
}

static void a_cell_has_one_edit_which_can_be_taken_back(void **state) {
    (void)state;
    check_edit(NULL, "x", "5", "a:x.percentile=5");
    check_edit("a:x=1; b:x=2", "x", "5", "b:x=2; a:x.percentile=5");
    check_edit("", "p;\"q", "", "\"a:p;\"\"q.percentile\"=");
    check_edit("\"a:p;\"\"q\"=1; y=2", "p;\"q", NULL, "y=2");
    check_edit("x=1; y=2", "x", NULL, "y=2");
    check_edit("x=1; a:x=2", "x", NULL, "x=1");
    check_edit("+a:x=1; x.score=2", "x", NULL, "(none)");
}

TEST(a_rank_among_any_people_is_ordered_and_rises_with_the_score) {
    FOR_EACH_SEED (rng, 200) {
        double scores[500], mirrored[500];
        size_t count = (size_t)some_integer(&rng, 1, 500);
        int64_t grades = some_integer(&rng, 1, 60); /* few grades make wide ties */
        for (size_t i = 0; i < count; i++)
            scores[i] = (double)some_integer(&rng, 1, grades);
        lathe_sort(scores, count);
        for (size_t i = 0; i < count; i++)
            mirrored[i] = -scores[count - 1 - i];
        lathe_levels_evidence evidence = lathe_levels_no_evidence();
        evidence.people = &(lathe_levels_sample){scores, count, NULL};
        evidence.score = (double)some_integer(&rng, 0, grades + 1);
        lathe_levels_grade grade = lathe_levels_grade_of(&evidence);
        evidence.score++;
        lathe_levels_grade raised = lathe_levels_grade_of(&evidence);
        evidence.people = &(lathe_levels_sample){mirrored, count, NULL};
        evidence.score = -evidence.score;
        evidence.lower_is_better = true;
        lathe_levels_grade flipped = lathe_levels_grade_of(&evidence);
        for (int bound = LOW; bound <= HIGH; bound++) {
            assert_true(bound == LOW || grade.percentile[bound - 1] <= grade.percentile[bound]);
            assert_true(raised.percentile[bound] >= grade.percentile[bound]);
            assert_in_range(raised.level[bound], grade.level[bound], 4);
            assert_near(flipped.percentile[bound], raised.percentile[bound], 0);
        }
        assert_true(raised.level[LOW] < 4 || count >= 368);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beta_quantiles_match_scipy_and_closed_forms),
        cmocka_unit_test(each_rule_gives_its_levels),
        cmocka_unit_test(virtuoso_needs_368_people_all_beaten),
        cmocka_unit_test(invariants_hold_on_random_tables),
        cmocka_unit_test(domains_weigh_equally_and_metacognition_caps_generality),
        cmocka_unit_test(resamples_agree_with_the_binomial),
        cmocka_unit_test(what_ifs_change_and_add_cells),
        cmocka_unit_test(a_cell_has_one_edit_which_can_be_taken_back),
        cmocka_unit_test(faults_are_refused_with_their_line),
        cmocka_unit_test(tables_are_read_as_people_save_them),
        cmocka_unit_test(each_principle_can_pass_fail_or_be_unknown),
        cmocka_unit_test(the_audit_blames_the_row_that_names_another_population),
        cmocka_unit_test(autonomy_follows_the_papers_table),
        cmocka_unit_test(a_rank_among_any_people_is_ordered_and_rises_with_the_score),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
