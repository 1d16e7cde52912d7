#include "support/check.h"
#include "support/property.h"

#include "methods/longest/prompts.h"
#include "methods/longest/selection.h"
#include "methods/longest/tuning.h"
#include "methods/longest/verdict.h"

static const lathe_longest_fields detected = {0};

static lathe_longest_record parsed(const char *text) {
    lathe_longest_record record = {.text = lathe_copy(text)};
    lathe_longest_parse(&record, &detected);
    return record;
}

static int64_t length_of(const char *text, lathe_longest_ruler ruler) {
    lathe_longest_record record = parsed(text);
    int64_t length = record.problem ? -1 : lathe_longest_length(&ruler, &record);
    lathe_longest_record_free(&record);
    return length;
}

TEST(lengths_count_the_assistants_trimmed_text) {
    const lathe_longest_ruler chars = {0}, words = {.unit = LATHE_LONGEST_WORDS};
    const char *chat = "{\"messages\": [{\"role\": \"user\", \"content\": \"a long question\"},"
                       "{\"role\": \"assistant\", \"content\": [{\"text\": \"a\"}, {\"image\": 1}, "
                       "{\"text\": \"b\"}]},"
                       "{\"from\": \"gpt\", \"value\": \"c d\\te\"}]}";
    assert_int_equal(length_of(chat, chars), 8);
    assert_int_equal(length_of(chat, words), 5);
    assert_int_equal(length_of(chat, (lathe_longest_ruler){.first_turn_only = true}), 3);
    assert_int_equal(length_of("{\"output\": \" \\ud83c\\udf27\\u96e8\\udc80\\r\\n\"}", chars), 3);
    assert_int_equal(length_of("{\"instruction\": null, \"output\": 1.50}", chars), 4);
    const char *const unusable[] = {
        "{\"output\": null}", "{\"output\": \" \"}",   "7",
        "[1, [2]]",           "{\"output\": \"a\"} x", "{\"output\": [\"a\", }"};
    for (size_t i = 0; i < LATHE_COUNT(unusable); i++)
        assert_int_equal(length_of(unusable[i], chars), -1);
}

enum { RECORDS = 1500, PROMPTS = 200 };
static int lengths[RECORDS], prompts[RECORDS];

static void write_records(void) {
    lathe_rng rng = lathe_rng_seeded(1, "records");
    FILE *file = fopen("in.jsonl", "w");
    for (int i = 0; i < RECORDS; i++) {
        lengths[i] = 1 + (int)lathe_rng_below(&rng, 40);
        prompts[i] = (int)lathe_rng_below(&rng, PROMPTS);
        fprintf(file, "{\"instruction\": \"q%d\", \"output\": \"%0*d\", \"kind\": %d}\n",
                prompts[i], lengths[i], 0,
                i % 10 < 7   ? 0
                : i % 10 < 9 ? 1
                             : 2);
    }
    fclose(file);
}

/* Best first. */
static size_t choose(lathe_longest_criteria criteria, int64_t *indices) {
    lathe_error error = {0};
    criteria.path = "in.jsonl";
    criteria.rng = lathe_rng_seeded(2, "choice");
    lathe_longest_selection *selection = lathe_longest_selection_open(&criteria, &error);
    assert_ok(selection && lathe_longest_advance(selection, INT64_MAX, &error), &error);
    size_t count;
    lathe_longest_pick *picks = lathe_longest_chosen(selection, false, &count);
    for (size_t i = 0; i < count; i++)
        indices[i] = picks[i].index;
    free(picks);
    lathe_longest_selection_free(selection);
    return count;
}

static bool is_outdone(int index) {
    for (int other = 0; other < RECORDS; other++)
        if (prompts[other] == prompts[index] &&
            (lengths[other] > lengths[index] ||
             (lengths[other] == lengths[index] && other < index)))
            return true;
    return false;
}

TEST(a_selection_is_the_start_of_a_stable_sort) {
    write_records();
    int64_t sorted[RECORDS], got[RECORDS];
    for (int variant = 0; variant < 4; variant++) {
        bool shortest = variant & 1, dedupe = variant & 2;
        size_t all = 0;
        for (int rank = 1; rank <= 40; rank++)
            for (int i = 0; i < RECORDS; i++)
                if (lengths[i] == (shortest ? rank : 41 - rank) && !(dedupe && is_outdone(i)))
                    sorted[all++] = i;
        for (size_t k = 1; k < 3000; k *= 7) {
            size_t count =
                choose((lathe_longest_criteria){.by = shortest ? LATHE_LONGEST_BY_SHORTEST
                                                               : LATHE_LONGEST_BY_LONGEST,
                                                .k = (int64_t)k,
                                                .dedupe = dedupe},
                       got);
            assert_int_equal(count, k < all ? k : all);
            assert_memory_equal(got, sorted, count * sizeof *got);
        }
    }
}

/* Each record in a layout of its own. One of length 0 is unusable, and keeps its index. */
static void write_mixed(lathe_rng *rng, int count) {
    static const char *const layouts[][3] = {
        {"{\"instruction\": \"q", "\", \"output\": \" ", "\\n\"}"},
        {"{\"conversations\": [{\"from\": \"human\", \"value\": \"q",
         "\"}, {\"from\": \"gpt\", \"value\": \"", "\"}]}"},
        {"{\"messages\": [{\"role\": \"user\", \"content\": \"q",
         "\"}, {\"role\": \"assistant\", \"content\": [{\"text\": \"", "\"}]}]}"}};
    static const char *const letters[] = {"a", "\xc3\xa9", "\\ud83c\\udf27", "\\\""};
    bool array = some_integer(rng, 0, 1);
    const char *end = some_integer(rng, 0, 1) ? "\r\n" : "\n\n";
    lathe_buffer text = {0};
    for (int i = 0; i < count; i++) {
        const char *const *layout = layouts[some_integer(rng, 0, 2)];
        lathe_buffer_format(&text, "%s%s%d%s",
                            !array ? ""
                            : i    ? ","
                                   : "[",
                            layout[0], prompts[i], layout[1]);
        for (int n = 0; n < lengths[i]; n++)
            lathe_buffer_add(&text, letters[some_integer(rng, 0, 3)]);
        lathe_buffer_format(&text, "%s%s", layout[2], end);
    }
    lathe_buffer_add(&text, array ? "]" : "");
    write_text("in.jsonl", text.data);
    lathe_buffer_free(&text);
}

TEST(any_layout_and_container_gives_the_stable_sorts_choice) {
    enum { MOST = 60, LONGEST = 9 };
    FOR_EACH_SEED (rng, 150) {
        int count = (int)some_integer(&rng, 1, MOST), kinds = (int)some_integer(&rng, 1, count);
        for (int i = 0; i < RECORDS; i++) {
            lengths[i] = i < count ? (int)some_integer(&rng, i == 0, LONGEST) : 0;
            prompts[i] = i < count ? (int)some_integer(&rng, 1, kinds) : 0;
        }
        write_mixed(&rng, count);
        bool shortest = some_integer(&rng, 0, 1), dedupe = some_integer(&rng, 0, 1);
        int64_t sorted[MOST] = {0}, got[MOST], all = 0, k = some_integer(&rng, 1, count + 1);
        for (int rank = 1; rank <= LONGEST; rank++)
            for (int i = 0; i < count; i++)
                if (lengths[i] == (shortest ? rank : LONGEST + 1 - rank) &&
                    !(dedupe && is_outdone(i)))
                    sorted[all++] = i;
        lathe_longest_criteria criteria = {.ruler.unit = LATHE_LONGEST_CHARS,
                                           .by = shortest ? LATHE_LONGEST_BY_SHORTEST
                                                          : LATHE_LONGEST_BY_LONGEST,
                                           .k = k,
                                           .dedupe = dedupe};
        size_t chosen = choose(criteria, got);
        assert_int_equal(chosen, k < all ? k : all);
        assert_memory_equal(got, sorted, chosen * sizeof *got);
    }
}

TEST(random_choices_nest_and_strata_share_k) {
    write_records();
    int64_t few[RECORDS] = {0}, more[RECORDS], late = 0;
    choose((lathe_longest_criteria){.by = LATHE_LONGEST_BY_RANDOM, .k = 200}, few);
    choose((lathe_longest_criteria){.by = LATHE_LONGEST_BY_RANDOM, .k = 201}, more);
    assert_memory_equal(few, more, 200 * sizeof *few);
    for (int i = 0; i < 200; i++)
        late += few[i] >= RECORDS / 2;
    assert_in_range(late, 75, 125);

    int kinds[10] = {0}; /* 9.8, 2.8 and 1.4 */
    assert_int_equal(choose((lathe_longest_criteria){.k = 14, .stratify = "kind"}, few), 14);
    for (int i = 0; i < 14; i++)
        kinds[few[i] % 10]++;
    assert_int_equal(kinds[7] + kinds[8], 3);
    assert_int_equal(kinds[9], 1);
}

static void check_answer(const char *reply, const char *wanted) {
    char *answer = lathe_longest_better_answer(reply);
    assert_true(lathe_same(answer, wanted));
    free(answer);
}

static void check_scores(const char *review, double first, double second) {
    double scores[2];
    assert_int_equal(lathe_longest_review_scores(review, scores), first >= 0);
    assert_true(first < 0 || (scores[0] == first && scores[1] == second));
}

TEST(replies_are_read_strictly) {
    check_answer("[Better Answer] x [End] or [Revised Answer]\n The End. \n[End] [End]",
                 "The End.");
    check_answer("[Better Answer] x [End] [Improved Answer] cut", NULL);
    check_answer("[Better Answer] \n[End]", NULL);
    char *echo = lathe_longest_refine_prompt("Name a colour.", "Blue.");
    check_answer(echo, NULL);
    free(echo);
    check_scores("\n 8.5,  4 \r\nAssistant 1: 1", 8.5, 4);
    check_scores(
        "2 + 2 = 4\nAssistant 1: 3\nAssistant 2: 0\nAssistant 1: 10.\nAssistant 2: is wrong", 10,
        0);
    check_scores("1 2 3", -1, 0);
    check_scores("85 90", -1, 0);
    check_scores("-1 -1", -1, 0);
    assert_near(lathe_longest_grade("Score: 4.5\nGood."), 4.5, 0);
    assert_true(isnan(lathe_longest_grade("7")));
}

TEST(exchanging_the_answers_mirrors_the_verdict) {
    enum { PAIRS = 40 };
    const char *const reviews[] = {"9 6", "7 7", "4 8", "8 2", "no"},
                      *text = "xxxxxxxxxxxxxxxxxxxx";
    lathe_longest_outcome ab[PAIRS], ba[PAIRS], biased[PAIRS];
    lathe_rng rng = lathe_rng_seeded(3, "pairs");
    for (int i = 0; i < PAIRS; i++) {
        const char *a = text + lathe_rng_below(&rng, 20), *b = text + lathe_rng_below(&rng, 12);
        const char *first = reviews[lathe_rng_below(&rng, 5)],
                   *second = reviews[lathe_rng_below(&rng, 3)];
        ab[i] = lathe_longest_decide(a, b, first, second);
        ba[i] = lathe_longest_decide(b, a, second, first);
        biased[i] = lathe_longest_decide(a, b, "9 6", "8 2");
    }
    lathe_longest_verdict one = lathe_longest_weigh(ab, PAIRS),
                          other = lathe_longest_weigh(ba, PAIRS);
    assert_true(one.wins == other.losses && one.losses == other.wins && one.wins != one.losses);
    assert_near(one.win_rate + other.win_rate, 1, 1e-12);
    assert_near(one.lc_win_rate + other.lc_win_rate, 1, 1e-9);
    assert_near(one.length_coef, other.length_coef, 1e-9);
    lathe_longest_verdict even = lathe_longest_weigh(biased, PAIRS);
    assert_true(even.ties == PAIRS && even.flips == PAIRS && even.lc_win_rate == 0.5);
    for (int i = 0; i < PAIRS; i++)
        biased[i].sign = 1;
    assert_near(lathe_longest_weigh(biased, PAIRS).lc_win_rate, 1, 0);
}

TEST(any_verdict_is_mirrored_and_first_place_wins_nothing) {
    enum { MOST = 50 };
    const char *text = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
    FOR_EACH_SEED (rng, 300) {
        lathe_longest_outcome ab[MOST], ba[MOST], biased[MOST];
        size_t pairs = (size_t)some_integer(&rng, 1, MOST);
        int64_t spread = some_integer(&rng, 0, 30), lead = some_integer(&rng, 0, 10);
        for (size_t i = 0; i < pairs; i++) {
            const char *a = text + some_integer(&rng, 0, spread);
            const char *b = text + some_integer(&rng, 0, spread);
            int grades[4];
            for (int n = 0; n < 4; n++) /* a is graded first and last */
                grades[n] = (int)some_integer(&rng, n % 3 ? 0 : lead, 10);
            char first[32], second[32], liking[32];
            snprintf(first, sizeof first, "%d %d", grades[0], grades[1]);
            snprintf(second, sizeof second, i % 7 == 6 ? "%d of %d" : "%d, %d", grades[2],
                     grades[3]);
            snprintf(liking, sizeof liking, "10 %d", grades[1] % 10);
            ab[i] = lathe_longest_decide(a, b, first, second);
            ba[i] = lathe_longest_decide(b, a, second, first);
            biased[i] = lathe_longest_decide(a, b, liking, "6 5");
        }
        lathe_longest_verdict one = lathe_longest_weigh(ab, pairs);
        lathe_longest_verdict other = lathe_longest_weigh(ba, pairs);
        assert_true(one.wins == other.losses && one.losses == other.wins);
        assert_int_equal(one.unparsed, pairs / 7);
        assert_near(one.win_rate + other.win_rate, 1, 1e-12);
        assert_near(one.lc_win_rate + other.lc_win_rate, 1, 1e-9);
        lathe_longest_verdict even = lathe_longest_weigh(biased, pairs);
        assert_int_equal(even.ties, pairs);
        assert_near(even.lc_win_rate, 0.5, 1e-12);
    }
}

typedef struct {
    lathe_context context;
    lathe_tokenizer *tokenizer; /* of bytes */
    lathe_lm *lm;
} bench;

static void set_up(bench *self) {
    *self = (bench){0};
    char *json = lathe_tokenizer_train(
        "x", 1, 259, (const char *const[]){"<e>", "<|im_start|>", "<|im_end|>", NULL},
        &self->context.error);
    self->tokenizer = lathe_tokenizer_parse(json, strlen(json), &self->context.error);
    lathe_lm_design design = {LATHE_LM_LLAMA, 259,           16, 32, 128, 1, 2, .tied = true,
                              .bos = -1,      .end_count = 1};
    lathe_rng rng = lathe_rng_seeded(4, "weights");
    self->lm = lathe_lm_new(&self->context, &design, 0.2, &rng);
    assert_ok(lathe_ok(&self->context), &self->context.error);
    free(json);
}

static void tear_down(bench *self) {
    assert_ok(lathe_ok(&self->context), &self->context.error);
    lathe_lm_free(self->lm);
    lathe_tokenizer_free(self->tokenizer);
    lathe_context_free(&self->context);
}

static void add(bench *self, lathe_longest_examples *examples, const char *name, const char *text,
                int64_t seq_len) {
    lathe_longest_template format;
    lathe_longest_record record = parsed(text);
    lathe_longest_template_make(&format, name, false, self->tokenizer, &self->lm->design,
                                &self->context.error);
    lathe_longest_add_example(examples, &format, &record, seq_len, &self->context.error);
    lathe_longest_record_free(&record);
}

/* With the supervised tokens in braces. */
static void check_example(const bench *self, const lathe_longest_example *example,
                          const char *wanted) {
    lathe_buffer out = {0};
    for (size_t i = 0; i < example->tokens.count; i++) {
        if (i && example->supervised[i] != example->supervised[i - 1])
            lathe_buffer_char(&out, example->supervised[i] ? '{' : '}');
        lathe_tokenizer_piece(self->tokenizer, example->tokens.ids[i], &out);
    }
    assert_string_equal(out.data, wanted);
    lathe_buffer_free(&out);
}

TEST(only_answers_and_their_ends_are_supervised) {
    bench self;
    set_up(&self);
    const char *text = "{\"instruction\": \"Add\", \"input\": \"1+1\", \"output\": \"Two\"}";
    lathe_longest_examples examples = {0};
    add(&self, &examples, "plain", text, 100);
    add(&self, &examples, "auto", text, 100);
    add(&self, &examples, "plain", text, 43);
    add(&self, &examples, "plain", text, 41);
    check_example(&self, &examples.items[0],
                  "### Instruction:\nAdd\n\n1+1\n\n### Response:\n{Two<e>");
    check_example(
        &self, &examples.items[1],
        "<|im_start|>user\nAdd\n\n1+1<|im_end|>\n<|im_start|>assistant\n{Two<|im_end|>}\n");
    assert_true(examples.count == 3 && examples.cut == 1 && examples.dropped == 1);
    assert_int_equal(examples.targets, 4 + 4 + 2);
    lathe_longest_examples_free(&examples);
    tear_down(&self);
}

TEST(a_batch_weighs_tokens_and_noise_is_for_training_only) {
    bench self;
    set_up(&self);
    lathe_context *context = &self.context;
    lathe_longest_examples examples = {0};
    add(&self, &examples, "plain", "{\"instruction\": \"a\", \"output\": \"b\"}", 100);
    add(&self, &examples, "plain", "{\"instruction\": \"a\", \"output\": \"a far longer one\"}",
        100);
    lathe_optimizer *optimizer = lathe_longest_optimizer(context, self.lm);
    lathe_longest_batch batch = {&examples, (int64_t[]){0, 1}, 2,
                                 .rng = lathe_rng_seeded(5, "noise")};
    double before = lathe_longest_loss(context, self.lm, &examples, 2);
    assert_near(lathe_longest_tune(context, self.lm, optimizer, &batch), before, 1e-5);
    batch.neftune = 5;
    assert_true(fabs(lathe_longest_tune(context, self.lm, optimizer, &batch) - before) > 1e-3);
    assert_near(lathe_longest_loss(context, self.lm, &examples, 2), before, 0);
    batch.lr = 0.01;
    lathe_longest_tune(context, self.lm, optimizer, &batch);
    assert_true(lathe_longest_loss(context, self.lm, &examples, 2) < before);
    lathe_optimizer_free(optimizer);
    lathe_longest_examples_free(&examples);
    tear_down(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lengths_count_the_assistants_trimmed_text),
        cmocka_unit_test(a_selection_is_the_start_of_a_stable_sort),
        cmocka_unit_test(any_layout_and_container_gives_the_stable_sorts_choice),
        cmocka_unit_test(random_choices_nest_and_strata_share_k),
        cmocka_unit_test(replies_are_read_strictly),
        cmocka_unit_test(exchanging_the_answers_mirrors_the_verdict),
        cmocka_unit_test(any_verdict_is_mirrored_and_first_place_wins_nothing),
        cmocka_unit_test(only_answers_and_their_ends_are_supervised),
        cmocka_unit_test(a_batch_weighs_tokens_and_noise_is_for_training_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
