#include "fuzz/fuzz.h"

#include "nn/tokenizer.h"

/* The text that its ids decode to, for the caller to free; NULL if the text is refused. */
static char *there_and_back(const lathe_tokenizer *tokenizer, const char *text, size_t size) {
    lathe_tokens tokens = {0}, again = {0};
    lathe_error error = {0};
    char *decoded = NULL;
    if (fuzz_outcome(lathe_tokenizer_encode(tokenizer, text, size, &tokens, &error), &error)) {
        /* The second time, words come from the cache. */
        REQUIRE(lathe_tokenizer_encode(tokenizer, text, size, &again, NULL) &&
                again.count == tokens.count);
        for (size_t i = 0; i < tokens.count; i++)
            REQUIRE(tokens.ids[i] == again.ids[i] &&
                    lathe_tokenizer_token(tokenizer, tokens.ids[i]));
        decoded = lathe_tokenizer_decode(tokenizer, tokens.ids, tokens.count, false);
        REQUIRE(fuzz_is_utf8(decoded, strlen(decoded)));
    }
    lathe_tokens_free(&again);
    lathe_tokens_free(&tokens);
    return decoded;
}

/* A tokenizer.json, tried on a fixed text and on its own member "text". */
bool fuzz_tokenizer(const char *text, size_t size) {
    static const char sample[] = "  abab ab's <s>\u00c9\u0130 12\t\u4e16\0 b  </s> a.\n";
    lathe_error error = {0};
    lathe_tokenizer *tokenizer = lathe_tokenizer_parse(text, size, &error);
    if (!fuzz_outcome(tokenizer, &error))
        return false;
    lathe_json *file = lathe_json_parse(text, size, NULL);
    const char *own = lathe_json_get_text(file, "text", "");
    free(there_and_back(tokenizer, sample, sizeof sample - 1));
    free(there_and_back(tokenizer, own, strlen(own)));
    lathe_json_free(file);
    lathe_tokenizer_free(tokenizer);
    return true;
}

static const char every_step[] =
    "{\"model\":{\"vocab\":{\"a\":0,\"b\":1,\"ab\":2,\"\u2581\":3,\"\u2581ab\":4,\"?\":5,\"<0xC3>"
    "\":6,"
    "\"<0xA9>\":7},\"merges\":[\"a b\",\"\u2581 ab\"],\"byte_fallback\":true,\"unk_token\":\"?\"},"
    "\"normalizer\":{\"type\":\"Sequence\",\"normalizers\":[{\"type\":\"NFKD\"},{\"type\":"
    "\"Strip\"},"
    "{\"type\":\"Lowercase\"},{\"type\":\"StripAccents\"},{\"type\":\"NFC\"}]},"
    "\"pre_tokenizer\":{\"type\":\"Sequence\",\"pretokenizers\":[{\"type\":\"Digits\"},"
    "{\"type\":\"Punctuation\"},{\"type\":\"Metaspace\",\"prepend_scheme\":\"first\"}]},"
    "\"added_tokens\":[{\"id\":8,\"content\":\"<s>\",\"special\":true,\"lstrip\":true,"
    "\"rstrip\":true},{\"id\":9,\"content\":\"Ba\",\"single_word\":true}],"
    "\"decoder\":{\"type\":\"Metaspace\"}}";

/* Any text. A byte-level tokenizer takes all UTF-8, and loses none of it. */
bool fuzz_encode(const char *text, size_t size) {
    static lathe_tokenizer *bytes, *pieces;
    if (!bytes) {
        bytes = lathe_tokenizer_load("builtin:assets/tiny-llama", NULL);
        pieces = lathe_tokenizer_parse(every_step, strlen(every_step), NULL);
    }
    char *exact = lathe_duplicate(text, size, 1), *decoded = there_and_back(bytes, exact, size);
    bool accepted = decoded;
    REQUIRE(accepted == fuzz_is_utf8(text, size));
    REQUIRE(!accepted || strlen(text) < size || lathe_same(decoded, text));
    free(there_and_back(pieces, exact, size));
    free(decoded);
    free(exact);
    return accepted;
}
