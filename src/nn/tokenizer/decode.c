/* From ids back to text. */
#include "nn/tokenizer/parts.h"

#include "base/escape.h"

/* `*fused` says whether the tokens have become one string, on which alone Strip is implemented. */
static bool read_decoder(lathe_token_decoder *decoder, const lathe_json *part, bool *fused,
                         lathe_error *error) {
    const char *type = lathe_json_get_text(part, "type", "(no type)");
    const char *mark = NULL;
    bool spaces = lathe_same(lathe_json_get_text(part, "content", NULL), " ");
    if (lathe_same(type, "Sequence")) {
        LATHE_JSON_EACH (item, lathe_json_get(part, "decoders"))
            if (!read_decoder(decoder, item, fused, error))
                return false;
    } else if (lathe_same(type, "ByteLevel") && !decoder->mark && !decoder->fallback) {
        decoder->bytes = *fused = true;
    } else if (lathe_same(type, "ByteFallback") && !*fused) {
        decoder->fallback = true;
    } else if (lathe_same(type, "Fuse")) {
        *fused = true;
    } else if (lathe_same(type, "Strip") && spaces && *fused &&
               !lathe_json_get_int(part, "stop", 0)) {
        decoder->leading_spaces = lathe_json_get_int(part, "start", 0);
    } else {
        if (lathe_same(type, "Replace") && spaces)
            mark = lathe_json_get_text(lathe_json_get(part, "pattern"), "String", NULL);
        else if (lathe_same(type, "Metaspace") && !*fused)
            mark = lathe_json_get_text(part, "replacement", "\u2581");
        if (!mark || !*mark || decoder->mark || decoder->bytes)
            return lathe_refuse(error, "the decoder '%.80s' is not implemented%s", type,
                                lathe_listed("ByteLevel,ByteFallback,Strip,Replace,Metaspace", type)
                                    ? " with these settings or in this order"
                                    : "");
        decoder->mark = lathe_copy(mark);
        decoder->unmark_first = lathe_same(type, "Metaspace") && lathe_metaspace_prepends(part);
    }
    return true;
}

bool lathe_token_decoder_read(lathe_token_decoder *decoder, const lathe_json *part,
                              lathe_error *error) {
    decoder->spaced = !part || lathe_json_is(part, LATHE_JSON_NULL);
    return decoder->spaced || read_decoder(decoder, part, &(bool){false}, error);
}

/* False, with nothing added, if some character spells no byte, as may be in an added token. */
static bool add_spelled_bytes(const char *token, lathe_buffer *out) {
    size_t before = out->length;
    while (*token) {
        int byte = lathe_character_byte(lathe_utf8_next(&token));
        if (byte < 0) {
            lathe_buffer_truncate(out, before);
            return false;
        }
        lathe_buffer_char(out, (char)byte);
    }
    return true;
}

static void add_token(const lathe_token_decoder *decoder, const char *token, bool first,
                      lathe_buffer *out) {
    if (decoder->spaced && !first)
        lathe_buffer_char(out, ' ');
    if (decoder->bytes && add_spelled_bytes(token, out))
        return;
    if (decoder->fallback && lathe_starts_with(token, "<0x") &&
        strspn(token + 3, "0123456789abcdefABCDEF") == 2 && lathe_same(token + 5, ">")) {
        lathe_buffer_char(out, (char)strtol(token + 3, NULL, 16));
        return;
    }
    while (*token)
        if (decoder->mark && lathe_starts_with(token, decoder->mark)) {
            lathe_buffer_add(out, first && decoder->unmark_first ? "" : " ");
            token += strlen(decoder->mark);
        } else {
            lathe_buffer_char(out, *token == LATHE_SPELLED_NUL ? '\0' : *token);
            token++;
        }
}

void lathe_tokenizer_piece(const lathe_tokenizer *tokenizer, int32_t id, lathe_buffer *out) {
    const char *token = lathe_tokenizer_token(tokenizer, id);
    if (token)
        add_token(&tokenizer->decoder, token, false, out);
}

static char *mended(lathe_span bytes, size_t at) {
    lathe_buffer text = {0};
    while (at < bytes.size) {
        int32_t c = lathe_character_next(bytes, &at);
        lathe_utf8_add(&text, c > 0 ? c : 0xfffd);
        while (-c >= 0xe0 && at < bytes.size && (bytes.bytes[at] & 0xc0) == 0x80)
            at++; /* the rest of an unfinished character */
    }
    return lathe_buffer_take(&text);
}

char *lathe_tokenizer_decode(const lathe_tokenizer *tokenizer, const int32_t *ids, size_t count,
                             bool skip_special) {
    lathe_buffer bytes = {0};
    bool first = true;
    for (size_t i = 0; i < count; i++) {
        const char *token = lathe_tokenizer_token(tokenizer, ids[i]);
        if (!token || (skip_special && lathe_tokenizer_is_special(tokenizer, ids[i])))
            continue;
        add_token(&tokenizer->decoder, token, first, &bytes);
        first = false;
    }
    size_t start = 0;
    while ((int64_t)start < tokenizer->decoder.leading_spaces &&
           lathe_buffer_text(&bytes)[start] == ' ')
        start++;
    char *text = mended((lathe_span){bytes.data, bytes.length}, start);
    lathe_buffer_free(&bytes);
    return text;
}
