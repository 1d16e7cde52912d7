#include "base/escape.h"
#include "base/files.h"
#include "base/pool.h"
#include "nn/grammar.h"
#include "nn/tokenizer.h"
#include "support/check.h"

/* In these, ' stands for ". */
#define LETTERS "'vocab':{'a':0,'b':1,'c':2,'ab':3,'bc':4,'aa':5,'abc':6,' ':7,'1':8,'11':9,'?':10}"
#define MERGES "'merges':['b c','a b','a a','1 1']"
#define MODEL "'model':{'type':'BPE'," LETTERS "," MERGES "}"
#define PIECES                                                                                     \
    "'added_tokens':[{'id':0,'content':'<unk>','special':true}],"                                  \
    "'decoder':{'type':'Sequence','decoders':[{'type':'Replace','pattern':{'String':'▁'},"       \
    "'content':' '},{'type':'ByteFallback'},{'type':'Fuse'},"                                      \
    "{'type':'Strip','content':' ','start':1,'stop':0}]},"                                         \
    "'model':{'unk_token':'<unk>','fuse_unk':true,'byte_fallback':true,'merges':[['▁','a']],"    \
    "'vocab':{'<unk>':0,'▁':1,'a':2,'▁a':3,'<0xC3>':4,'<0xA9>':5,'\\u0000':6,'\\ufffd':7}}"

static lathe_tokenizer *try_parse(const char *members, lathe_error *error) {
    char *json = lathe_format("{%s}", members);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    lathe_tokenizer *tokenizer = lathe_tokenizer_parse(json, strlen(json), error);
    free(json);
    return tokenizer;
}

static lathe_tokenizer *parse(const char *members) {
    lathe_error error = {0};
    lathe_tokenizer *tokenizer = try_parse(members, &error);
    assert_ok(tokenizer, &error);
    return tokenizer;
}

static lathe_tokens encode(const lathe_tokenizer *tokenizer, const char *text, size_t size) {
    lathe_error error = {0};
    lathe_tokens tokens = {0};
    assert_ok(lathe_tokenizer_encode(tokenizer, text, size, &tokens, &error), &error);
    return tokens;
}

static void assert_tokens(const char *members, const char *text, const char *wanted) {
    lathe_tokenizer *tokenizer = parse(members);
    lathe_tokens tokens = encode(tokenizer, text, strlen(text));
    lathe_buffer got = {0};
    for (size_t i = 0; i < tokens.count; i++)
        lathe_buffer_format(&got, "%s%s", i ? "|" : "",
                            lathe_tokenizer_token(tokenizer, tokens.ids[i]));
    assert_string_equal(lathe_buffer_text(&got), wanted);
    assert_int_equal(lathe_tokenizer_count(tokenizer, text, strlen(text), NULL), tokens.count);
    lathe_buffer_free(&got);
    lathe_tokens_free(&tokens);
    lathe_tokenizer_free(tokenizer);
}

static void assert_decoded(const lathe_tokenizer *tokenizer, const int32_t *ids, size_t count,
                           bool skip_special, const char *wanted) {
    char *text = lathe_tokenizer_decode(tokenizer, ids, count, skip_special);
    assert_string_equal(text, wanted);
    free(text);
}

static lathe_tokenizer *trained(void) {
    lathe_error error = {0};
    lathe_rng rng = lathe_rng_seeded(1, "text");
    char *text = lathe_grammar_text(&rng, 20000);
    char *json =
        lathe_tokenizer_train(text, strlen(text), 400, (const char *[]){"<end>", NULL}, &error);
    assert_ok(json && lathe_folder_make("model", &error), &error);
    write_text("model/tokenizer.json", json);
    lathe_tokenizer *tokenizer = lathe_tokenizer_load("model", &error);
    assert_ok(tokenizer, &error);
    free(json);
    free(text);
    return tokenizer;
}

TEST(merges_go_by_rank_and_then_from_the_left) {
    assert_tokens(MODEL, "abc", "a|bc");
    assert_tokens(MODEL, "aaaaab", "aa|aa|ab");
    assert_tokens(MODEL, "aaa abc aaab ab 111 abcabc",
                  "aa|a| |a|bc| |aa|ab| |ab| |11|1| |a|bc|a|bc");
    assert_tokens(MODEL, "", "");
    assert_tokens("'model':{'ignore_merges':true," LETTERS "," MERGES "}", "abc", "abc");
}

TEST(unknown_characters_become_bytes_or_unk_or_nothing) {
    assert_tokens(MODEL, "axb", "ab");
    assert_tokens("'model':{'unk_token':'?'," LETTERS "," MERGES "}", "axyb", "a|?|?|b");
    assert_tokens(PIECES, "éxya", "<0xC3>|<0xA9>|<unk>|a");
}

TEST(splits_keep_merges_apart) {
#define SPLIT(behavior)                                                                            \
    "'pre_tokenizer':{'type':'Split','pattern':{'Regex':'b'},'behavior':'" behavior "'}," MODEL
    assert_tokens(SPLIT("Isolated"), "abc", "a|b|c");
    assert_tokens(SPLIT("Removed"), "aba", "a|a");
    assert_tokens(SPLIT("MergedWithPrevious"), "abc", "ab|c");
    assert_tokens(SPLIT("MergedWithNext"), "abcab", "a|bc|a|b");
    assert_tokens("'pre_tokenizer':{'type':'Digits','individual_digits':true}," MODEL, "ab11",
                  "ab|1|1");
    assert_tokens("'pre_tokenizer':{'type':'Digits'}," MODEL, "ab11", "ab|11");
}

TEST(normalizers_come_before_the_merges) {
    assert_tokens("'normalizer':{'type':'Sequence','normalizers':[{'type':'NFKD'},"
                  "{'type':'StripAccents'},{'type':'Lowercase'},{'type':'Strip'}]}," MODEL,
                  " ÁB ¹1 ", "ab| |11");
}

TEST(added_tokens_follow_their_flags) {
#define ADDED(flags)                                                                               \
    "'added_tokens':[{'id':11,'content':'cc'," flags "},{'id':12,'content':'ccb'," flags "}],"
    assert_tokens(ADDED("'special':true") MODEL, "bccb cc c", "b|ccb| |cc| |c");
    assert_tokens(ADDED("'lstrip':true") MODEL, "a  cc a", "a|cc| |a");
    assert_tokens(ADDED("'rstrip':true") MODEL, "a cc  a", "a| |cc|a");
    assert_tokens(ADDED("'single_word':true") MODEL, "acc cc", "a|c|c| |cc");
    assert_tokens(ADDED("'normalized':true") "'normalizer':{'type':'Lowercase'}," MODEL, "CC",
                  "cc");
    assert_tokens(ADDED("'normalized':false") "'normalizer':{'type':'Lowercase'}," MODEL, "CC",
                  "c|c");
}

TEST(sentencepiece_marks_its_spaces) {
    assert_tokens("'normalizer':{'type':'Sequence','normalizers':[{'type':'Prepend','prepend':'▁'},"
                  "{'type':'Replace','pattern':{'String':' '},'content':'▁'}]}," PIECES,
                  " a<unk>a", "▁|▁a|<unk>|▁a");
    assert_tokens(
        "'pre_tokenizer':{'type':'Metaspace','prepend_scheme':'first','split':false}," PIECES,
        "a a<unk>a", "▁a|▁a|<unk>|a");
    lathe_tokenizer *tokenizer = parse(PIECES);
    assert_decoded(tokenizer, (int32_t[]){3, 0, 3, 4, 5, 99, -1}, 7, false, "a<unk> aé");
    assert_decoded(tokenizer, (int32_t[]){0, 3, 4}, 3, true, "a\ufffd");
    lathe_tokens tokens = encode(tokenizer, "\0\ufffd", 4);
    assert_int_equal(tokens.count, 2);
    assert_memory_equal(tokens.ids, ((int32_t[]){6, 7}), 2 * sizeof(int32_t));
    lathe_tokens_free(&tokens);
    lathe_tokenizer_free(tokenizer);
}

TEST(what_is_not_implemented_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"'model':{'type':'Unigram'}", "Unigram"},
        {"'model':{'vocab':{'a':0}}", "WordPiece"},
        {"'model':{'dropout':0.1," LETTERS "," MERGES "}", "dropout"},
        {"'model':{'end_of_word_suffix':'</w>'," LETTERS "," MERGES "}", "end_of_word_suffix"},
        {"'normalizer':{'type':'Precompiled'}," MODEL, "Precompiled"},
        {"'pre_tokenizer':{'type':'UnicodeScripts'}," MODEL, "UnicodeScripts"},
        {"'normalizer':{'type':'Prepend','prepend':'\\udcf0'}," MODEL, "not UTF-8"},
        {"'decoder':{'type':'CTC'}," MODEL, "CTC"},
        {SPLIT("Sideways"), "Sideways"},
        {"'pre_tokenizer':{'type':'Split','pattern':{'Regex':'a{1,3}+'}}," MODEL, "{1,3}+"},
        {"'pre_tokenizer':{'type':'Split','pattern':{'Regex':'a*'}}," MODEL, "empty text"},
        {"'pre_tokenizer':{'type':'Split','pattern':{'Regex':'(a'}}," MODEL, "parenthesis"},
        {"'model':{" LETTERS ",'merges':['c a']}", "merge 1 ('ca')"},
        {"'model':{" LETTERS ",'merges':['a b',7]}", "merge 2 is not a pair"},
        {"'model':{'vocab':{'a':1e30},'merges':[]}", "id of token 'a'"},
        {"'model':{'vocab':{'a':1,'b':1},'merges':[]}", "share the id 1"},
        {"'added_tokens':[{'id':1,'content':'<s>'}]," MODEL, "share the id 1"},
        {"'architectures':[]", "not a tokenizer.json"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_error error = {0};
        assert_null(try_parse(cases[i][0], &error));
        assert_int_equal(error.code, LATHE_BAD_INPUT);
        assert_contains(error.message, cases[i][1]);
    }
    lathe_error error = {0};
    assert_null(lathe_tokenizer_load(".", &error));
    assert_contains(error.message, "has no tokenizer.json");
}

TEST(a_trained_tokenizer_gives_any_text_back) {
    lathe_tokenizer *tokenizer = trained();
    assert_int_equal(lathe_tokenizer_size(tokenizer), 400);
    assert_int_equal(lathe_tokenizer_id(tokenizer, "<end>"), 0);
    assert_true(lathe_tokenizer_is_special(tokenizer, 0));
    lathe_buffer text = {0};
    lathe_tokenizer_piece(tokenizer, lathe_tokenizer_id(tokenizer, "Ġthe"), &text);
    assert_string_equal(text.data, " the");
    lathe_buffer_add(&text, "<end> 猫's  \r\n🙂");
    for (int32_t c = 1; c < 0x900; c++)
        lathe_utf8_add(&text, c);
    for (int i = 0; i < 100000; i++) /* one word, on which a quadratic merge would hang */
        lathe_buffer_add(&text, "the");
    lathe_tokens tokens = encode(tokenizer, text.data, text.length);
    assert_int_equal(tokens.ids[1], 0);
    assert_decoded(tokenizer, tokens.ids, tokens.count, false, text.data);
    lathe_error error = {0};
    assert_int_equal(lathe_tokenizer_count(tokenizer, "ab\xe9", 3, &error), -1);
    assert_contains(error.message, "not UTF-8 at byte 3");
    lathe_tokens_free(&tokens);
    lathe_buffer_free(&text);
    lathe_tokenizer_free(tokenizer);
}

typedef struct {
    const lathe_tokenizer *tokenizer;
    int64_t counts[32];
} counting;

static void count_text(void *context, int64_t index) {
    counting *work = context;
    lathe_rng rng = lathe_rng_seeded((uint64_t)index, "text");
    char *text = lathe_grammar_text(&rng, 3000);
    work->counts[index] = lathe_tokenizer_count(work->tokenizer, text, strlen(text), NULL);
    free(text);
}

TEST(threads_share_a_tokenizer) {
    lathe_tokenizer *tokenizer = trained();
    counting together = {.tokenizer = tokenizer}, in_turn = together;
    lathe_parallel(32, count_text, &together);
    for (int64_t i = 0; i < 32; i++) {
        count_text(&in_turn, i);
        assert_in_range(in_turn.counts[i], 600, 2000);
    }
    assert_memory_equal(together.counts, in_turn.counts, sizeof in_turn.counts);
    lathe_tokenizer_free(tokenizer);
}

TEST(generated_text_follows_its_seed_and_its_grammar) {
    lathe_rng rngs[] = {lathe_rng_seeded(1, "a"), lathe_rng_seeded(1, "a"),
                        lathe_rng_seeded(2, "a")};
    char *texts[3];
    for (int i = 0; i < 3; i++)
        texts[i] = lathe_grammar_text(&rngs[i], 100000);
    assert_string_equal(texts[0], texts[1]);
    assert_string_not_equal(texts[0], texts[2]);
    assert_in_range(strlen(texts[0]), 100000, 101500);

    static const char *const bad[] = {"sailors loads", "sailor are", "Tom loads her", "{", "  "};
    assert_contains(texts[0], "sailor loads");
    assert_contains(texts[0], "sailors load ");
    for (size_t i = 0; i < LATHE_COUNT(bad); i++)
        assert_null(strstr(texts[0], bad[i]));
    for (int i = 0; i < 3; i++)
        free(texts[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_go_by_rank_and_then_from_the_left),
        cmocka_unit_test(unknown_characters_become_bytes_or_unk_or_nothing),
        cmocka_unit_test(splits_keep_merges_apart),
        cmocka_unit_test(normalizers_come_before_the_merges),
        cmocka_unit_test(added_tokens_follow_their_flags),
        cmocka_unit_test(sentencepiece_marks_its_spaces),
        cmocka_unit_test(what_is_not_implemented_is_refused_by_name),
        cmocka_unit_test(a_trained_tokenizer_gives_any_text_back),
        cmocka_unit_test(threads_share_a_tokenizer),
        cmocka_unit_test(generated_text_follows_its_seed_and_its_grammar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
