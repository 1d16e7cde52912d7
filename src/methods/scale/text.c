#include "methods/scale/text.h"

#include "base/files.h"
#include "base/random.h"
#include "io/decode.h"

#include <math.h>

enum { LETTERS = 24, NEIGHBOURS = 6, SUCCESSORS = 3, GENERATED = 1200000 };
static const int eighths[SUCCESSORS] = {5, 2, 1}; /* the successors' chances */

/* A letter has six neighbours that may follow it, and the letter before it picks three of them.
 * So a bigram learns some of the chain, and a model must look further back for the rest. */
static void draw_chain(lathe_rng *rng, uint8_t next[LETTERS][LETTERS][8]) {
    for (int last = 0; last < LETTERS; last++) {
        int64_t neighbours[LETTERS], picks[NEIGHBOURS];
        lathe_rng_permutation(rng, neighbours, LETTERS);
        for (int before = 0; before < LETTERS; before++) {
            lathe_rng_permutation(rng, picks, NEIGHBOURS);
            for (int i = 0, filled = 0; i < SUCCESSORS; filled += eighths[i++])
                memset(next[before][last] + filled, (int)neighbours[picks[i]], (size_t)eighths[i]);
        }
    }
}

static void generate(lathe_scale_text *text) {
    lathe_rng rng = lathe_rng_seeded(0, "markov");
    uint8_t next[LETTERS][LETTERS][8], before = 0, last = 0;
    draw_chain(&rng, next);
    text->count = GENERATED;
    text->tokens = lathe_alloc(GENERATED, 1);
    lathe_rng_bytes(&rng, text->tokens, GENERATED);
    for (int64_t i = 0; i < GENERATED; i++) {
        uint8_t letter = next[before][last][text->tokens[i] % 8];
        before = last;
        last = letter;
        text->tokens[i] = (uint8_t)('a' + letter);
    }
    text->entropy = 0;
    for (int i = 0; i < SUCCESSORS; i++)
        text->entropy -= eighths[i] / 8.0 * log(eighths[i] / 8.0);
    text->name = lathe_copy("generated markov text");
}

static void read_file(lathe_context *context, lathe_scale_text *text, const char *path) {
    lathe_contents contents = {0};
    if (lathe_read_text(&contents, path, &(lathe_read_options){.cancel = context->cancel},
                        &context->error) &&
        (text->tokens = lathe_alloc_data(contents.size + 1, 1, &context->error))) {
        memcpy(text->tokens, contents.bytes, contents.size);
        text->count = (int64_t)contents.size;
    }
    lathe_contents_free(&contents);
    text->entropy = NAN;
    text->name = lathe_copy(lathe_path_name(path));
}

bool lathe_scale_text_read(lathe_context *context, lathe_scale_text *text, const char *path) {
    if (lathe_same(path, "markov"))
        generate(text);
    else
        read_file(context, text, path);
    bool present[256] = {0};
    uint8_t token_of[256] = {0};
    for (int64_t i = 0; i < text->count; i++)
        present[text->tokens[i]] = true;
    for (int byte = 0; byte < 256; byte++)
        if (present[byte]) {
            token_of[byte] = (uint8_t)text->vocab;
            text->bytes[text->vocab++] = (uint8_t)byte;
        }
    for (int64_t i = 0; i < text->count; i++)
        text->tokens[i] = token_of[text->tokens[i]];
    text->training = text->count * 9 / 10;
    return lathe_ok(context);
}

void lathe_scale_text_free(lathe_scale_text *text) {
    free(text->tokens);
    free(text->name);
    *text = (lathe_scale_text){0};
}

double lathe_scale_bigram_loss(const lathe_scale_text *text) {
    const uint8_t *tokens = text->tokens;
    int64_t(*pairs)[256] = lathe_alloc(256, sizeof *pairs), firsts[256] = {0};
    for (int64_t i = 1; i < text->training; i++) {
        pairs[tokens[i - 1]][tokens[i]]++;
        firsts[tokens[i - 1]]++;
    }
    double sum = 0;
    for (int64_t i = text->training + 1; i < text->count; i++)
        sum -= log(((double)pairs[tokens[i - 1]][tokens[i]] + 0.1) /
                   ((double)firsts[tokens[i - 1]] + 0.1 * text->vocab));
    free(pairs);
    return sum / (double)(text->count - text->training - 1);
}
