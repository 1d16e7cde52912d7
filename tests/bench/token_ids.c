/* Usage: token_ids TOKENIZER TEXTS     prints {"ids": [...], "text": decoded} for each text
 *        token_ids TOKENIZER TEXT time prints the CPU seconds of encoding, then the ids
 *        token_ids train TEXT SIZE     prints a tokenizer.json learnt from the text
 * Texts are separated by the byte 0xff. */
#include "io/json.h"
#include "nn/tokenizer.h"

#include <time.h>

static bool print_encoded(const lathe_tokenizer *tokenizer, const char *text, size_t size,
                          lathe_error *error) {
    lathe_tokens tokens = {0};
    if (!lathe_tokenizer_encode(tokenizer, text, size, &tokens, error))
        return false;
    lathe_buffer line = {0};
    for (size_t i = 0; i < tokens.count; i++)
        lathe_buffer_format(&line, "%s%d", i ? "," : "", tokens.ids[i]);
    lathe_buffer_add(&line, "],\"text\":");
    char *decoded = lathe_tokenizer_decode(tokenizer, tokens.ids, tokens.count, false);
    lathe_json_write_string(&line, decoded);
    printf("{\"ids\":[%s}\n", line.data);
    free(decoded);
    lathe_buffer_free(&line);
    lathe_tokens_free(&tokens);
    return true;
}

static void encode(const char *path, const char *text, size_t size, bool timed,
                   lathe_error *error) {
    lathe_tokenizer *tokenizer = lathe_tokenizer_load(path, error);
    if (tokenizer && timed) {
        clock_t start = clock();
        lathe_tokens tokens = {0};
        lathe_tokenizer_encode(tokenizer, text, size, &tokens, error);
        printf("%.6f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
        for (size_t i = 0; i < tokens.count; i++)
            printf("%d\n", tokens.ids[i]);
        lathe_tokens_free(&tokens);
    }
    for (size_t at = 0; tokenizer && !timed && at <= size;) {
        const char *end = memchr(text + at, 0xff, size - at);
        size_t length = end ? (size_t)(end - text) - at : size - at;
        if (!print_encoded(tokenizer, text + at, length, error))
            break;
        at += length + 1;
    }
    lathe_tokenizer_free(tokenizer);
}

int main(int argc, char **argv) {
    lathe_error error = {0};
    size_t size;
    char *text = argc >= 3 ? lathe_file_read(argv[2], &size, &error) : NULL;
    if (text && argc == 4 && lathe_same(argv[1], "train")) {
        char *json = lathe_tokenizer_train(text, size, (int32_t)strtol(argv[3], NULL, 10),
                                           (const char *[]){"<|endoftext|>", NULL}, &error);
        fputs(json ? json : "", stdout);
        free(json);
    } else if (text) {
        encode(argv[1], text, size, argc == 4, &error);
    }
    free(text);
    if (argc < 3 || error.code)
        fprintf(stderr, "%s\n", argc < 3 ? "usage: token_ids TOKENIZER TEXTS" : error.message);
    return argc < 3 || error.code ? 2 : 0;
}
