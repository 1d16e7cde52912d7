/* A word starts as one symbol for each character. The pair of neighbours with the lowest rank is
 * merged, the leftmost first, until no pair has a rank. A heap makes that O(n log n). */
#include "nn/tokenizer/bpe.h"

enum { CACHE_BITS = 15, CACHE_ROOM = 23, LONG_WORD = 16 };

/* A word's symbols, then its ids. A newcomer takes the place of the word that was there. */
typedef struct {
    uint16_t symbols, ids;
    int32_t items[CACHE_ROOM];
} cached_word;

typedef struct {
    int32_t id, previous, next; /* id is -1 once merged away; the links are -1 at the ends */
} node;

struct lathe_merger {
    const lathe_bpe *bpe;
    cached_word *cache;
    lathe_buffer spelling;
    lathe_tokens symbols;
    node *nodes;
    uint64_t *heap; /* rank << 32 | position */
    size_t room, heap_size;
};

lathe_merger *lathe_merger_new(const lathe_bpe *bpe) {
    lathe_merger *merger = LATHE_NEW(lathe_merger);
    merger->bpe = bpe;
    merger->cache = lathe_alloc(1 << CACHE_BITS, sizeof *merger->cache);
    return merger;
}

void lathe_merger_free(lathe_merger *merger) {
    if (!merger)
        return;
    lathe_buffer_free(&merger->spelling);
    lathe_tokens_free(&merger->symbols);
    free(merger->cache);
    free(merger->nodes);
    free(merger->heap);
    free(merger);
}

static const lathe_merge *merge_at(const lathe_merger *merger, int32_t at) {
    const node *nodes = merger->nodes;
    return at < 0 || nodes[at].id < 0 || nodes[at].next < 0
               ? NULL
               : lathe_bpe_merge_of(merger->bpe, nodes[at].id, nodes[nodes[at].next].id);
}

static void offer(lathe_merger *merger, int32_t at) {
    const lathe_merge *merge = merge_at(merger, at);
    if (!merge)
        return;
    uint64_t entry = (uint64_t)merge->rank << 32 | (uint32_t)at, *heap = merger->heap;
    size_t hole = merger->heap_size++;
    for (; hole && heap[(hole - 1) / 2] > entry; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = entry;
}

static uint64_t take_lowest(lathe_merger *merger) {
    uint64_t *heap = merger->heap, lowest = heap[0], last = heap[--merger->heap_size];
    size_t hole = 0;
    for (size_t child = 1; child < merger->heap_size; hole = child, child = 2 * child + 1) {
        child += child + 1 < merger->heap_size && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return lowest;
}

static void merge_symbols(lathe_merger *merger, const int32_t *symbols, int32_t count,
                          lathe_tokens *out) {
    if ((size_t)count > merger->room) {
        merger->room = (size_t)count + 64;
        merger->nodes = lathe_realloc(merger->nodes, merger->room, sizeof *merger->nodes);
        /* Each merge takes one entry out and puts at most two in. */
        merger->heap = lathe_realloc(merger->heap, 2 * merger->room, sizeof *merger->heap);
    }
    node *nodes = merger->nodes;
    for (int32_t i = 0; i < count; i++)
        nodes[i] = (node){symbols[i], i - 1, i + 1 < count ? i + 1 : -1};
    for (int32_t i = 0; i + 1 < count; i++)
        offer(merger, i);
    while (merger->heap_size) {
        uint64_t entry = take_lowest(merger);
        int32_t at = (int32_t)(uint32_t)entry;
        const lathe_merge *merge = merge_at(merger, at);
        if (!merge || merge->rank != (int32_t)(entry >> 32))
            continue; /* an earlier merge took one of the two */
        node *gone = &nodes[nodes[at].next];
        nodes[at].id = merge->id;
        nodes[at].next = gone->next;
        gone->id = -1;
        if (gone->next >= 0)
            nodes[gone->next].previous = at;
        offer(merger, nodes[at].previous);
        offer(merger, at);
    }
    for (int32_t at = 0; at >= 0; at = nodes[at].next)
        lathe_tokens_add(out, nodes[at].id);
}

static void merge_or_recall(lathe_merger *merger, const int32_t *symbols, size_t count,
                            lathe_tokens *out) {
    if (count == 1) {
        lathe_tokens_add(out, symbols[0]);
        return;
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = (hash + (uint64_t)symbols[i] + 1) * 0x9e3779b97f4a7c15u;
    cached_word *word =
        &merger->cache[(hash ^ hash >> 29) * 0xbf58476d1ce4e5b9u >> (64 - CACHE_BITS)];
    if (word->symbols == count && !memcmp(word->items, symbols, count * sizeof *symbols)) {
        for (size_t i = 0; i < word->ids; i++)
            lathe_tokens_add(out, word->items[count + i]);
        return;
    }
    size_t before = out->count;
    merge_symbols(merger, symbols, (int32_t)count, out);
    if (count + out->count - before > CACHE_ROOM)
        return;
    word->symbols = (uint16_t)count;
    word->ids = (uint16_t)(out->count - before);
    memcpy(word->items, symbols, count * sizeof *symbols);
    memcpy(word->items + count, out->ids + before, word->ids * sizeof *symbols);
}

static int32_t character_id(const lathe_bpe *bpe, int32_t c, lathe_span spelled) {
    if (c >= 0 && c < LATHE_LOW_CHARACTERS)
        return bpe->low_ids[c];
    char token[5] = {0};
    memcpy(token, spelled.bytes, spelled.size);
    return lathe_bpe_id(bpe, token);
}

static bool add_fallback(lathe_merger *merger, lathe_span character) {
    const int32_t *ids = merger->bpe->fallback_ids;
    for (size_t i = 0; i < character.size; i++)
        if (ids[(unsigned char)character.bytes[i]] < 0)
            return false;
    for (size_t i = 0; i < character.size; i++)
        lathe_tokens_add(&merger->symbols, ids[(unsigned char)character.bytes[i]]);
    return true;
}

/* A character outside the vocabulary becomes its bytes' tokens, else unk_token, else nothing. As in
 * `tokenizers`, an unk_token is written only when the next known character or the end comes. */
static bool list_characters(lathe_merger *merger, lathe_span word, lathe_error *error) {
    const lathe_bpe *bpe = merger->bpe;
    bool owed = false;
    for (size_t at = 0, start = 0; at < word.size; start = at) {
        int32_t c = lathe_character_next(word, &at);
        lathe_span character = {word.bytes + start, at - start};
        int32_t id = character_id(bpe, c, character);
        if (id < 0 && add_fallback(merger, character))
            continue;
        if (id < 0 && bpe->unknown_is_missing)
            return lathe_refuse(error, "the tokenizer has no token for U+%04X, nor its unk_token",
                                (unsigned)c);
        if (owed && (id >= 0 || !bpe->fuse_unknown))
            lathe_tokens_add(&merger->symbols, bpe->unknown_id);
        owed = id < 0 && bpe->unknown_id >= 0;
        if (id >= 0)
            lathe_tokens_add(&merger->symbols, id);
    }
    if (owed)
        lathe_tokens_add(&merger->symbols, bpe->unknown_id);
    return true;
}

static lathe_span spell(lathe_merger *merger, lathe_span word, bool as_bytes) {
    lathe_buffer *spelling = &merger->spelling;
    lathe_buffer_truncate(spelling, 0);
    if (as_bytes)
        lathe_spell_bytes(word, spelling);
    else
        for (size_t i = 0; i < word.size; i++)
            lathe_buffer_char(spelling, word.bytes[i] ? word.bytes[i] : LATHE_SPELLED_NUL);
    return (lathe_span){lathe_buffer_text(spelling), spelling->length};
}

static bool list_bytes(lathe_merger *merger, lathe_span word, lathe_error *error) {
    for (size_t i = 0; i < word.size; i++) {
        int32_t id = merger->bpe->low_ids[lathe_byte_character((unsigned char)word.bytes[i])];
        if (id < 0) {
            merger->symbols.count = 0;
            return list_characters(merger, spell(merger, word, true), error);
        }
        lathe_tokens_add(&merger->symbols, id);
    }
    return true;
}

bool lathe_merger_encode(lathe_merger *merger, lathe_span word, bool as_bytes, lathe_tokens *out,
                         lathe_error *error) {
    const lathe_bpe *bpe = merger->bpe;
    if (word.size > INT32_MAX / 4)
        return lathe_refuse(error,
                            "the text has a run of %zu bytes that the tokenizer does not "
                            "split; use a shorter text",
                            word.size);
    if (word.size > 1 << 20 &&
        !lathe_memory_fits(40.0 * (double)word.size, lathe_memory_limit(), error))
        return false;
    int32_t whole =
        bpe->ignore_merges ? lathe_bpe_id(bpe, spell(merger, word, as_bytes).bytes) : -1;
    if (whole >= 0) {
        lathe_tokens_add(out, whole);
        return true;
    }
    merger->symbols.count = 0;
    if (!(as_bytes ? list_bytes : list_characters)(merger, word, error))
        return false;
    /* A SentencePiece-style text is one word. Cutting it where no merge reaches across changes no
     * id, and leaves parts that the cache knows. */
    const int32_t *symbols = merger->symbols.ids;
    size_t count = merger->symbols.count, start = 0;
    for (size_t i = 1; count > LONG_WORD && i < count; i++)
        if (!lathe_bpe_may_join(bpe, symbols[i - 1], symbols[i])) {
            merge_or_recall(merger, symbols + start, i - start, out);
            start = i;
        }
    if (count)
        merge_or_recall(merger, symbols + start, count - start, out);
    return true;
}
