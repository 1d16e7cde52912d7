/* Text flows down the list of steps piece by piece, and the pieces that come out are words. */
#include "nn/tokenizer/parts.h"

struct lathe_encoder {
    const lathe_tokenizer *tokenizer;
    lathe_matcher *matcher;
    lathe_merger *merger;
    lathe_buffer scratch[LATHE_MOST_TEXT_STEPS]; /* one for each step */
    lathe_tokens *out;
    lathe_error *error;
    lathe_encoder *next;
};

/* Text on its way to `step`. */
typedef struct {
    lathe_span text;
    size_t step;
    bool at_start; /* of the whole text */
} piece;

static bool feed(lathe_encoder *encoder, piece whole);

static bool pass_on(lathe_encoder *encoder, const piece *whole, size_t start, size_t end) {
    return start >= end || feed(encoder, (piece){{whole->text.bytes + start, end - start},
                                                 whole->step + 1,
                                                 whole->at_start && !start});
}

/* The longest added token at `at`. The sorted candidates are narrowed byte by byte. */
static const lathe_added_token *added_token_at(const lathe_tokenizer *tokenizer, bool normalized,
                                               lathe_span text, size_t at) {
    const size_t *from = &tokenizer->added_from[256 * normalized + (unsigned char)text.bytes[at]];
    if (from[0] == from[1])
        return NULL;
    const lathe_added_token *low = tokenizer->added + from[0], *high = tokenizer->added + from[1];
    const lathe_added_token *longest = NULL;
    for (size_t length = 1; low < high; length++) {
        while (low < high && low->sought.length == length)
            longest = low++;
        if (at + length == text.size)
            break;
        while (low < high && low->sought.data[length] != text.bytes[at + length])
            low++;
        while (low < high && high[-1].sought.data[length] != text.bytes[at + length])
            high--;
    }
    return longest;
}

static bool touches_word(lathe_span text, size_t start, size_t end) {
    return (start && lathe_character_is_word(lathe_character_before(text, &start))) ||
           (end < text.size && lathe_character_is_word(lathe_character_next(text, &end)));
}

static bool take_added(lathe_encoder *encoder, const piece *whole, bool normalized) {
    const size_t *from = &encoder->tokenizer->added_from[normalized ? 256 : 0];
    lathe_span text = whole->text;
    size_t done = 0;
    for (size_t at = 0; from[0] != from[256] && at < text.size;) {
        const lathe_added_token *token = added_token_at(encoder->tokenizer, normalized, text, at);
        size_t start = at;
        at += token ? token->sought.length : 1;
        if (!token || (token->single_word && touches_word(text, start, at)))
            continue;
        if (token->left_strip && start > done)
            start = lathe_blanks_before(text, start);
        if (!pass_on(encoder, whole, done, start))
            return false;
        lathe_tokens_add(encoder->out, token->id);
        done = token->right_strip ? lathe_blanks_after(text, at > done ? at : done) : at;
    }
    return pass_on(encoder, whole, done, text.size);
}

static bool stays_together(int behaviour, bool earlier_matched, bool later_matched) {
    switch (behaviour) {
    case LATHE_MATCH_WITH_PREVIOUS:
        return !earlier_matched && later_matched;
    case LATHE_MATCH_WITH_NEXT:
        return earlier_matched && !later_matched;
    case LATHE_MATCH_CONTIGUOUS:
        return earlier_matched == later_matched;
    default:
        return false;
    }
}

static bool split(lathe_encoder *encoder, const piece *whole, const lathe_text_step *step) {
    size_t held = 0, at = 0; /* [held, at) waits to see whether the next stretch joins it */
    bool earlier_matched = false;
    while (at < whole->text.size) {
        size_t ends[2]; /* of the stretch before the match, and of the match */
        if (!lathe_pattern_find(step->pattern, encoder->matcher, whole->text, at, ends,
                                encoder->error))
            return false;
        for (int i = 0; i < 2; at = ends[i++]) {
            bool matched = (i == 1) != step->invert;
            if (ends[i] == at)
                continue;
            if (!stays_together(step->option, earlier_matched, matched)) {
                if (!pass_on(encoder, whole, held, at))
                    return false;
                held = matched && step->option == LATHE_MATCH_REMOVED ? ends[i] : at;
            }
            earlier_matched = matched;
        }
    }
    return pass_on(encoder, whole, held, at);
}

static bool feed(lathe_encoder *encoder, piece whole) {
    const lathe_text_steps *steps = &encoder->tokenizer->steps;
    for (; whole.text.size && whole.step < steps->count; whole.step++) {
        const lathe_text_step *step = &steps->items[whole.step];
        if (step->action == LATHE_TEXT_ADDED)
            return take_added(encoder, &whole, step->option);
        if (step->action == LATHE_TEXT_SPLIT)
            return split(encoder, &whole, step);
        if (step->action == LATHE_TEXT_SPELL_BYTES && whole.step + 1 == steps->count)
            break; /* the merger reads bytes as they are */
        if (!lathe_text_rewrite(step, encoder->matcher, &whole.text, &whole.at_start,
                                &encoder->scratch[whole.step], encoder->error))
            return false;
    }
    return !whole.text.size ||
           lathe_merger_encode(encoder->merger, whole.text, whole.step < steps->count, encoder->out,
                               encoder->error);
}

static lathe_encoder *borrow(const lathe_tokenizer *tokenizer) {
    lathe_encoders *encoders = tokenizer->encoders;
    pthread_mutex_lock(&encoders->lock);
    lathe_encoder *encoder = encoders->idle;
    if (encoder)
        encoders->idle = encoder->next;
    pthread_mutex_unlock(&encoders->lock);
    if (!encoder) {
        encoder = LATHE_NEW(lathe_encoder);
        encoder->tokenizer = tokenizer;
        encoder->matcher = lathe_matcher_new();
        encoder->merger = lathe_merger_new(&tokenizer->bpe);
    }
    return encoder;
}

static void give_back(lathe_encoder *encoder) {
    lathe_encoders *encoders = encoder->tokenizer->encoders;
    pthread_mutex_lock(&encoders->lock);
    encoder->next = encoders->idle;
    encoders->idle = encoder;
    pthread_mutex_unlock(&encoders->lock);
}

static void encoder_free(lathe_encoder *encoder) {
    for (size_t i = 0; i < LATHE_COUNT(encoder->scratch); i++)
        lathe_buffer_free(&encoder->scratch[i]);
    lathe_matcher_free(encoder->matcher);
    lathe_merger_free(encoder->merger);
    free(encoder);
}

void lathe_encoders_free(lathe_encoders *encoders) {
    while (encoders->idle) {
        lathe_encoder *encoder = encoders->idle;
        encoders->idle = encoder->next;
        encoder_free(encoder);
    }
    pthread_mutex_destroy(&encoders->lock);
    free(encoders);
}

bool lathe_tokenizer_encode(const lathe_tokenizer *tokenizer, const char *text, size_t size,
                            lathe_tokens *tokens, lathe_error *error) {
    bool large = size > 1 << 20;
    if (!lathe_characters_check((lathe_span){text, size}, error) ||
        (large && !lathe_memory_fits(4.0 * (double)size, lathe_memory_limit(), error)))
        return false;
    lathe_encoder *encoder = borrow(tokenizer);
    encoder->out = tokens;
    encoder->error = error;
    size_t before = tokens->count;
    bool ok = feed(encoder, (piece){{text, size}, 0, true});
    if (!ok)
        tokens->count = before;
    (large ? encoder_free : give_back)(encoder); /* its scratch has grown with the text */
    return ok;
}

int64_t lathe_tokenizer_count(const lathe_tokenizer *tokenizer, const char *text, size_t size,
                              lathe_error *error) {
    lathe_tokens tokens = {0};
    int64_t count =
        lathe_tokenizer_encode(tokenizer, text, size, &tokens, error) ? (int64_t)tokens.count : -1;
    lathe_tokens_free(&tokens);
    return count;
}
