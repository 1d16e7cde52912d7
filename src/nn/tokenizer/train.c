/* Learns merges: the commonest pair of neighbours within words, again and again. Every merge
 * recounts the distinct words, which suits small vocabularies. */
#include "nn/tokenizer/bpe.h"

#include "base/escape.h"

enum { LARGEST_VOCABULARY = 4096, WORD_END = -1 };

typedef struct {
    lathe_dictionary tokens; /* a position is an id */
    lathe_dictionary words;  /* distinct, with their bytes spelled */
    int64_t *uses;           /* of each word */
    size_t word_count;
    lathe_tokens symbols; /* of all words, each followed by WORD_END */
    int64_t *pair_uses;   /* [vocabulary, vocabulary]; zero between merges */
    size_t vocabulary;
    lathe_json *merges;
} trainer;

static bool count_words(trainer *t, lathe_span text, lathe_error *error) {
    lathe_pattern *pattern = lathe_pattern_regex(LATHE_GPT2_WORDS, error);
    lathe_matcher *matcher = lathe_matcher_new();
    lathe_buffer word = {0};
    bool ok = pattern;
    for (size_t at = 0, match[2]; ok && at < text.size; at = match[1]) {
        ok = lathe_pattern_find(pattern, matcher, text, at, match, error);
        lathe_buffer_truncate(&word, 0);
        lathe_spell_bytes((lathe_span){text.bytes + match[0], match[1] - match[0]}, &word);
        size_t position = (size_t)lathe_dictionary_add(&t->words, lathe_buffer_text(&word));
        if (position == t->word_count)
            *LATHE_PUSH(t->uses, t->word_count) = 0;
        t->uses[position]++;
    }
    lathe_buffer_free(&word);
    lathe_matcher_free(matcher);
    lathe_pattern_free(pattern);
    return ok;
}

static void list_symbols(trainer *t) {
    int32_t ids[256];
    for (int byte = 0; byte < 256; byte++) {
        lathe_buffer token = {0};
        lathe_utf8_add(&token, lathe_byte_character((unsigned char)byte));
        ids[byte] = (int32_t)lathe_dictionary_add(&t->tokens, token.data);
        lathe_buffer_free(&token);
    }
    for (size_t i = 0; i < t->word_count; i++) {
        for (const char *at = t->words.words.items[i]; *at;)
            lathe_tokens_add(&t->symbols, ids[lathe_character_byte(lathe_utf8_next(&at)) & 255]);
        lathe_tokens_add(&t->symbols, WORD_END);
    }
}

/* left * vocabulary + right, or -1 if no pair occurs twice. A tie goes to the lower ids. */
static int64_t commonest_pair(trainer *t) {
    const int32_t *ids = t->symbols.ids;
    int64_t best = -1, most = 1;
    for (int clearing = 0; clearing < 2; clearing++)
        for (size_t i = 0, word = 0; i + 1 < t->symbols.count; word += ids[i++] == WORD_END) {
            if (ids[i] == WORD_END || ids[i + 1] == WORD_END)
                continue;
            int64_t pair = ids[i] * (int64_t)t->vocabulary + ids[i + 1];
            int64_t uses = t->pair_uses[pair] = clearing ? 0 : t->pair_uses[pair] + t->uses[word];
            if (uses > most || (uses == most && pair < best)) {
                most = uses;
                best = pair;
            }
        }
    return best;
}

static void merge_pair(trainer *t, int32_t left, int32_t right) {
    char **tokens = t->tokens.words.items;
    lathe_json *merge = lathe_json_push(t->merges, lathe_json_array());
    lathe_json_push(merge, lathe_json_string(tokens[left]));
    lathe_json_push(merge, lathe_json_string(tokens[right]));
    char *joined = lathe_format("%s%s", tokens[left], tokens[right]);
    int32_t id = (int32_t)lathe_dictionary_add(&t->tokens, joined), *ids = t->symbols.ids;
    free(joined);
    size_t kept = 0;
    for (size_t i = 0; i < t->symbols.count; i++) {
        bool merged = ids[i] == left && ids[i + 1] == right; /* a WORD_END comes last */
        ids[kept++] = merged ? id : ids[i];
        i += merged;
    }
    t->symbols.count = kept;
}

static char *file_text(const trainer *t, size_t specials) {
    static const char byte_level[] = "{\"type\":\"ByteLevel\",\"add_prefix_space\":false,"
                                     "\"trim_offsets\":true,\"use_regex\":true}";
    lathe_buffer out = {0};
    lathe_buffer_add(&out, "{\"version\":\"1.0\",\"truncation\":null,\"padding\":null,\n"
                           "\"added_tokens\":[");
    for (size_t id = 0; id < specials; id++) {
        lathe_buffer_format(&out, "%s\n{\"id\":%zu,\"content\":", id ? "," : "", id);
        lathe_json_write_string(&out, t->tokens.words.items[id]);
        lathe_buffer_add(&out, ",\"single_word\":false,\"lstrip\":false,\"rstrip\":false,"
                               "\"normalized\":false,\"special\":true}");
    }
    lathe_buffer_format(&out,
                        "],\n\"normalizer\":null,\"post_processor\":null,\n\"pre_tokenizer\":%s,\n"
                        "\"decoder\":%s,\n\"model\":{\"type\":\"BPE\",\n\"vocab\":{",
                        byte_level, byte_level);
    for (size_t id = 0; id < t->tokens.words.count; id++) {
        lathe_buffer_add(&out, id ? "," : "");
        lathe_json_write_string(&out, t->tokens.words.items[id]);
        lathe_buffer_format(&out, ":%zu", id);
    }
    lathe_buffer_add(&out, "},\n\"merges\":");
    lathe_json_write(&out, t->merges, false);
    lathe_buffer_add(&out, "}}\n");
    return lathe_buffer_take(&out);
}

char *lathe_tokenizer_train(const char *text, size_t size, int32_t vocabulary,
                            const char *const *specials, lathe_error *error) {
    trainer t = {.vocabulary = (size_t)vocabulary, .merges = lathe_json_array()};
    for (; specials && *specials; specials++)
        lathe_dictionary_add(&t.tokens, *specials);
    size_t special_count = t.tokens.words.count;
    char *json = NULL;
    if (vocabulary < 256 + (int32_t)special_count || vocabulary > LARGEST_VOCABULARY) {
        lathe_refuse(error, "a trained vocabulary has %zu to %d tokens, not %d",
                     256 + special_count, LARGEST_VOCABULARY, vocabulary);
    } else if (lathe_characters_check((lathe_span){text, size}, error) &&
               count_words(&t, (lathe_span){text, size}, error) &&
               (t.pair_uses =
                    lathe_alloc_data(t.vocabulary * t.vocabulary, sizeof(int64_t), error))) {
        list_symbols(&t);
        for (int64_t pair; t.tokens.words.count < t.vocabulary && (pair = commonest_pair(&t)) >= 0;)
            merge_pair(&t, (int32_t)(pair / vocabulary), (int32_t)(pair % vocabulary));
        json = file_text(&t, special_count);
    }
    lathe_dictionary_free(&t.tokens);
    lathe_dictionary_free(&t.words);
    lathe_tokens_free(&t.symbols);
    lathe_json_free(t.merges);
    free(t.uses);
    free(t.pair_uses);
    return json;
}
