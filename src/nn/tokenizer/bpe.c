#include "nn/tokenizer/bpe.h"

#include <math.h>

enum { CLASSES = 1021 };

int32_t lathe_bpe_id(const lathe_bpe *bpe, const char *token) {
    int64_t position = lathe_dictionary_find(&bpe->spellings, token);
    return position < 0 ? -1 : bpe->ids[position];
}

static uint64_t pair_of(int32_t left, int32_t right) {
    return (uint64_t)(left + 1) << 32 | (uint32_t)right;
}

static lathe_merge *slot_of(const lathe_bpe *bpe, uint64_t pair) {
    size_t mask = ((size_t)1 << bpe->merge_bits) - 1;
    for (size_t at = (pair * 0x9e3779b97f4a7c15u) >> (64 - bpe->merge_bits);; at = (at + 1) & mask)
        if (bpe->merges[at].pair == pair || !bpe->merges[at].pair)
            return &bpe->merges[at];
}

const lathe_merge *lathe_bpe_merge_of(const lathe_bpe *bpe, int32_t left, int32_t right) {
    const lathe_merge *slot = slot_of(bpe, pair_of(left, right));
    return slot->pair ? slot : NULL;
}

static size_t joint_of(const lathe_bpe *bpe, int32_t left, int32_t right) {
    return (size_t)bpe->ends[left][1] * CLASSES + bpe->ends[right][0];
}

bool lathe_bpe_may_join(const lathe_bpe *bpe, int32_t left, int32_t right) {
    size_t joint = joint_of(bpe, left, right);
    return bpe->joined[joint / 8] >> joint % 8 & 1;
}

int32_t lathe_bpe_read_id(const lathe_json *id, const char *token, lathe_error *error) {
    double number = lathe_json_to_number(id, -1);
    if (number >= 0 && number < LATHE_MOST_TOKENS && number == floor(number))
        return (int32_t)number;
    lathe_refuse(error, "the id of token '%.80s' is not a whole number from 0 to %d", token,
                 LATHE_MOST_TOKENS - 1);
    return -1;
}

static void index_token(lathe_bpe *bpe, const char *token, int32_t id) {
    bpe->tokens[id] = token;
    lathe_span text = {token, strlen(token)};
    if (!text.size)
        return;
    size_t start = 0, end = text.size;
    int32_t first = lathe_character_next(text, &start);
    bpe->ends[id][0] = (uint16_t)(abs(first) % CLASSES);
    bpe->ends[id][1] = (uint16_t)(abs(lathe_character_before(text, &end)) % CLASSES);
    if (token[0] == LATHE_SPELLED_NUL)
        first = 0;
    if (start == text.size && first >= 0 && first < LATHE_LOW_CHARACTERS)
        bpe->low_ids[first] = id;
}

static bool read_vocabulary(lathe_bpe *bpe, const lathe_json *vocabulary, lathe_error *error) {
    if (!lathe_json_is(vocabulary, LATHE_JSON_OBJECT) || !vocabulary->count)
        return lathe_refuse(error, "its model has no vocab");
    if (!(bpe->ids = lathe_alloc_data(vocabulary->count, sizeof *bpe->ids, error)))
        return false;
    LATHE_JSON_EACH (entry, vocabulary) {
        int32_t id = lathe_bpe_read_id(entry, entry->key, error);
        if (id < 0)
            return false;
        bpe->ids[lathe_dictionary_add(&bpe->spellings, entry->key)] = id;
        bpe->size = id >= bpe->size ? id + 1 : bpe->size;
    }
    bpe->tokens = lathe_alloc_data((size_t)bpe->size, sizeof *bpe->tokens, error);
    bpe->ends = lathe_alloc_data((size_t)bpe->size, sizeof *bpe->ends, error);
    if (!bpe->tokens || !bpe->ends)
        return false;
    memset(bpe->low_ids, -1, sizeof bpe->low_ids);
    for (size_t i = 0; i < bpe->spellings.words.count; i++) {
        const char *token = bpe->spellings.words.items[i], *rival = bpe->tokens[bpe->ids[i]];
        if (rival)
            return lathe_refuse(error, "tokens '%.80s' and '%.80s' share the id %d", rival, token,
                                bpe->ids[i]);
        index_token(bpe, token, bpe->ids[i]);
    }
    return true;
}

/* Puts a merge's two tokens, given as "a b" or ["a", "b"], end to end in `joined`. Returns the
 * length of the first, or 0 if there are not two. */
static size_t join_merge(const lathe_json *merge, lathe_buffer *joined) {
    const char *left = lathe_json_to_text(merge, NULL), *right = NULL;
    size_t length = 0;
    if (left) {
        length = strcspn(left, " ");
        right = left[length] ? left + length + 1 : NULL;
    } else if (lathe_json_count(merge) == 2) {
        left = lathe_json_to_text(lathe_json_at(merge, 0), "");
        right = lathe_json_to_text(lathe_json_at(merge, 1), NULL);
        length = strlen(left);
    }
    if (!right || !*right)
        return 0;
    lathe_buffer_truncate(joined, 0);
    lathe_buffer_bytes(joined, left, length);
    lathe_buffer_add(joined, right);
    return length;
}

static bool add_merge(lathe_bpe *bpe, const lathe_json *merge, int32_t rank, lathe_buffer *joined,
                      lathe_error *error) {
    size_t cut = join_merge(merge, joined);
    if (!cut)
        return lathe_refuse(error, "merge %d is not a pair of tokens", rank + 1);
    int32_t id = lathe_bpe_id(bpe, joined->data), right = lathe_bpe_id(bpe, joined->data + cut);
    char kept = joined->data[cut];
    joined->data[cut] = '\0';
    int32_t left = lathe_bpe_id(bpe, joined->data);
    joined->data[cut] = kept;
    if (id < 0 || left < 0 || right < 0)
        return lathe_refuse(error, "merge %d ('%.80s') needs a token that is not in the vocab",
                            rank + 1, joined->data);
    *slot_of(bpe, pair_of(left, right)) = (lathe_merge){pair_of(left, right), rank, id};
    size_t joint = joint_of(bpe, left, right);
    bpe->joined[joint / 8] |= (uint8_t)(1 << joint % 8);
    return true;
}

static bool read_merges(lathe_bpe *bpe, const lathe_json *merges, lathe_error *error) {
    if (!lathe_json_is(merges, LATHE_JSON_ARRAY))
        return lathe_refuse(error, "its model has no list of merges");
    for (bpe->merge_bits = 4; (size_t)1 << bpe->merge_bits < 2 * merges->count;)
        bpe->merge_bits++;
    bpe->merges = lathe_alloc_data((size_t)1 << bpe->merge_bits, sizeof *bpe->merges, error);
    bpe->joined = lathe_alloc(CLASSES * CLASSES / 8 + 1, 1);
    lathe_buffer joined = {0};
    bool ok = bpe->merges;
    for (size_t i = 0; ok && i < merges->count; i++)
        if (i || !lathe_starts_with(lathe_json_to_text(merges->items[0], ""), "#version"))
            ok = add_merge(bpe, merges->items[i], (int32_t)i, &joined, error);
    lathe_buffer_free(&joined);
    return ok;
}

static bool check_features(const lathe_json *model, lathe_error *error) {
    if (!lathe_json_is(model, LATHE_JSON_OBJECT))
        return lathe_refuse(error, "it has no model, so it is not a tokenizer.json");
    /* Old files name no type; only BPE has merges, and only Unigram lists its vocab. */
    const char *guess = lathe_json_get(model, "merges") ? "BPE"
                        : lathe_json_is(lathe_json_get(model, "vocab"), LATHE_JSON_ARRAY)
                            ? "Unigram"
                            : "WordPiece";
    const char *type = lathe_json_get_text(model, "type", guess);
    if (!lathe_same(type, "BPE"))
        return lathe_refuse(error, "the tokenizer model '%.80s' is not implemented, only BPE",
                            type);
    if (lathe_json_get_number(model, "dropout", 0) != 0)
        return lathe_refuse(error, "BPE dropout is not implemented");
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (size_t i = 0; i < LATHE_COUNT(affixes); i++)
        if (*lathe_json_get_text(model, affixes[i], ""))
            return lathe_refuse(error, "BPE with %s is not implemented", affixes[i]);
    return true;
}

bool lathe_bpe_read(lathe_bpe *bpe, const lathe_json *model, lathe_error *error) {
    if (!check_features(model, error) ||
        !read_vocabulary(bpe, lathe_json_get(model, "vocab"), error) ||
        !read_merges(bpe, lathe_json_get(model, "merges"), error))
        return false;
    bpe->fuse_unknown = lathe_json_get_bool(model, "fuse_unk", false);
    bpe->ignore_merges = lathe_json_get_bool(model, "ignore_merges", false);
    bool falls_back = lathe_json_get_bool(model, "byte_fallback", false);
    for (unsigned byte = 0; byte < 256; byte++) {
        char token[8];
        snprintf(token, sizeof token, "<0x%02X>", byte);
        bpe->fallback_ids[byte] = falls_back ? lathe_bpe_id(bpe, token) : -1;
    }
    const char *unknown = lathe_json_get_text(model, "unk_token", NULL);
    bpe->unknown_id = unknown ? lathe_bpe_id(bpe, unknown) : -1;
    bpe->unknown_is_missing = unknown && bpe->unknown_id < 0;
    return true;
}

void lathe_bpe_free(lathe_bpe *bpe) {
    lathe_dictionary_free(&bpe->spellings);
    free(bpe->ids);
    free(bpe->tokens);
    free(bpe->merges);
    free(bpe->ends);
    free(bpe->joined);
}
