#include "nn/tokenizer/parts.h"

#include "io/decode.h"

void lathe_tokens_add(lathe_tokens *tokens, int32_t id) {
    if (tokens->count == tokens->capacity) {
        tokens->capacity = 2 * tokens->capacity + 64;
        tokens->ids = lathe_realloc(tokens->ids, tokens->capacity, sizeof *tokens->ids);
    }
    tokens->ids[tokens->count++] = id;
}

void lathe_tokens_free(lathe_tokens *tokens) {
    free(tokens->ids);
    *tokens = (lathe_tokens){0};
}

/* What stands for an added token in the text at the step that looks for it. */
static bool find_sought(const lathe_text_steps *steps, lathe_matcher *matcher,
                        lathe_added_token *token, lathe_error *error) {
    lathe_buffer *sought = &token->sought;
    for (const char *at = token->content; *at; at++)
        lathe_buffer_char(sought, *at == LATHE_SPELLED_NUL ? '\0' : *at);
    bool ok = lathe_characters_check((lathe_span){sought->data, sought->length}, error);
    for (size_t i = 1; ok && token->normalized && sought->length && i <= steps->normalizers; i++) {
        lathe_span text = {sought->data, sought->length};
        lathe_buffer scratch = {0}, result = {0};
        ok = lathe_text_rewrite(&steps->items[i], matcher, &text, &(bool){true}, &scratch, error);
        lathe_buffer_bytes(&result, text.bytes, text.size);
        lathe_buffer_free(&scratch);
        lathe_buffer_free(sought);
        *sought = result;
    }
    if (ok && !sought->length)
        ok = lathe_refuse(error, "nothing is left of it once normalised");
    return ok || lathe_error_at(error, "added token %d", token->id);
}

static bool read_added_token(lathe_tokenizer *tokenizer, const lathe_json *entry,
                             lathe_matcher *matcher, lathe_error *error) {
    const char *content = lathe_json_get_text(entry, "content", NULL);
    if (!content)
        return lathe_refuse(error, "an added token has no content");
    if (!*content)
        return true;
    int32_t id = lathe_bpe_id(&tokenizer->bpe, content); /* the vocabulary's id comes first */
    if (id < 0 && (id = lathe_bpe_read_id(lathe_json_get(entry, "id"), content, error)) < 0)
        return false;
    bool special = lathe_json_get_bool(entry, "special", false);
    lathe_added_token *token = LATHE_PUSH(tokenizer->added, tokenizer->added_count);
    *token = (lathe_added_token){.content = lathe_copy(content),
                                 .id = id,
                                 .special = special,
                                 .normalized = lathe_json_get_bool(entry, "normalized", !special),
                                 .single_word = lathe_json_get_bool(entry, "single_word", false),
                                 .left_strip = lathe_json_get_bool(entry, "lstrip", false),
                                 .right_strip = lathe_json_get_bool(entry, "rstrip", false)};
    tokenizer->size = id >= tokenizer->size ? id + 1 : tokenizer->size;
    return find_sought(&tokenizer->steps, matcher, token, error);
}

static int by_sought(const void *first, const void *second) {
    const lathe_added_token *a = first, *b = second;
    if (a->normalized != b->normalized)
        return a->normalized - b->normalized;
    size_t m = a->sought.length, n = b->sought.length;
    int order = memcmp(a->sought.data, b->sought.data, m < n ? m : n);
    return order ? order : m != n ? (m > n) - (m < n) : b->id - a->id;
}

static bool index_added(lathe_tokenizer *tokenizer, lathe_error *error) {
    if (tokenizer->added_count)
        qsort(tokenizer->added, tokenizer->added_count, sizeof *tokenizer->added, by_sought);
    tokenizer->added_at = lathe_alloc_data((size_t)tokenizer->size, sizeof(int32_t), error);
    if (!tokenizer->added_at)
        return false;
    for (size_t i = 0; i < tokenizer->added_count; i++) {
        const lathe_added_token *token = &tokenizer->added[i];
        const char *rival = lathe_tokenizer_token(tokenizer, token->id);
        if (rival && !lathe_same(rival, token->content))
            return lathe_refuse(error, "tokens '%.80s' and '%.80s' share the id %d", rival,
                                token->content, token->id);
        tokenizer->added_at[token->id] = (int32_t)i + 1;
        tokenizer->added_from[256 * token->normalized + (unsigned char)token->sought.data[0] + 1]++;
    }
    for (size_t i = 1; i < LATHE_COUNT(tokenizer->added_from); i++)
        tokenizer->added_from[i] += tokenizer->added_from[i - 1];
    return true;
}

static bool read_added(lathe_tokenizer *tokenizer, const lathe_json *list, lathe_error *error) {
    lathe_matcher *matcher = lathe_matcher_new();
    tokenizer->size = tokenizer->bpe.size;
    bool ok = true;
    LATHE_JSON_EACH (entry, list)
        ok = ok && read_added_token(tokenizer, entry, matcher, error);
    lathe_matcher_free(matcher);
    return ok && index_added(tokenizer, error);
}

/* Some vocabularies hold NUL, which the JSON reader would take for U+FFFD, another token. It reads
 * \udcff as LATHE_SPELLED_NUL. */
static lathe_json *parse_with_nul(const char *json, size_t size, lathe_error *error) {
    if (!memmem(json, size, "\\u0000", 6))
        return lathe_json_parse(json, size, error);
    char *copy = lathe_alloc_data(size + 1, 1, error);
    if (!copy)
        return NULL;
    memcpy(copy, json, size);
    for (size_t i = 0; i + 6 <= size; i++)
        if (copy[i] == '\\' && !memcmp(copy + ++i, "u0000", 5))
            memcpy(copy + i, (char[]){'u', 'd', 'c', 'f', 'f'}, 5);
    lathe_json *file = lathe_json_parse(copy, size, error);
    free(copy);
    return file;
}

lathe_tokenizer *lathe_tokenizer_parse(const char *json, size_t size, lathe_error *error) {
    lathe_json *file = parse_with_nul(json, size, error);
    if (!file)
        return NULL;
    lathe_tokenizer *tokenizer = LATHE_NEW(lathe_tokenizer);
    tokenizer->encoders = LATHE_NEW(lathe_encoders);
    pthread_mutex_init(&tokenizer->encoders->lock, NULL);
    bool ok =
        lathe_bpe_read(&tokenizer->bpe, lathe_json_get(file, "model"), error) &&
        lathe_text_steps_read(&tokenizer->steps, file, error) &&
        lathe_token_decoder_read(&tokenizer->decoder, lathe_json_get(file, "decoder"), error) &&
        read_added(tokenizer, lathe_json_get(file, "added_tokens"), error);
    lathe_json_free(file);
    if (ok)
        return tokenizer;
    lathe_tokenizer_free(tokenizer);
    return NULL;
}

lathe_tokenizer *lathe_tokenizer_load(const char *path, lathe_error *error) {
    bool folder = lathe_is_folder(path);
    char *file = folder || (lathe_starts_with(path, "builtin:") && !lathe_ends_with(path, ".json"))
                     ? lathe_path_join(path, "tokenizer.json")
                     : lathe_copy(path);
    lathe_contents contents = {0};
    lathe_tokenizer *tokenizer = NULL;
    if (folder && !lathe_path_exists(file))
        lathe_refuse(error,
                     "%s has no tokenizer.json; transformers writes one with "
                     "AutoTokenizer.from_pretrained(folder).save_pretrained(folder)",
                     path);
    else if (lathe_read_text(&contents, file, NULL, error) &&
             !(tokenizer = lathe_tokenizer_parse(contents.bytes, contents.size, error)))
        lathe_error_at(error, "%s", file);
    lathe_contents_free(&contents);
    free(file);
    return tokenizer;
}

void lathe_tokenizer_free(lathe_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    lathe_encoders_free(tokenizer->encoders);
    for (size_t i = 0; i < tokenizer->added_count; i++) {
        free(tokenizer->added[i].content);
        lathe_buffer_free(&tokenizer->added[i].sought);
    }
    free(tokenizer->added);
    free(tokenizer->added_at);
    free(tokenizer->decoder.mark);
    lathe_text_steps_free(&tokenizer->steps);
    lathe_bpe_free(&tokenizer->bpe);
    free(tokenizer);
}

int32_t lathe_tokenizer_size(const lathe_tokenizer *tokenizer) {
    return tokenizer->size;
}

int32_t lathe_tokenizer_id(const lathe_tokenizer *tokenizer, const char *token) {
    int32_t id = lathe_bpe_id(&tokenizer->bpe, token);
    for (size_t i = 0; id < 0 && i < tokenizer->added_count; i++)
        if (lathe_same(tokenizer->added[i].content, token))
            id = tokenizer->added[i].id;
    return id;
}

static const lathe_added_token *added_of(const lathe_tokenizer *tokenizer, int32_t id) {
    return id >= 0 && id < tokenizer->size && tokenizer->added_at[id]
               ? &tokenizer->added[tokenizer->added_at[id] - 1]
               : NULL;
}

const char *lathe_tokenizer_token(const lathe_tokenizer *tokenizer, int32_t id) {
    const lathe_added_token *added = added_of(tokenizer, id);
    if (added)
        return added->content;
    return id >= 0 && id < tokenizer->bpe.size ? tokenizer->bpe.tokens[id] : NULL;
}

bool lathe_tokenizer_is_special(const lathe_tokenizer *tokenizer, int32_t id) {
    const lathe_added_token *added = added_of(tokenizer, id);
    return added && added->special;
}
