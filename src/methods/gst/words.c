/* Documents as points: their words, and those words' vectors. A file of vectors may hold millions
 * of lines, so only the lines of words that occur are parsed. */
#include "methods/gst/points.h"

#include "base/escape.h"
#include "base/files.h"

#include <inttypes.h>
#include <math.h>
#include <utf8proc.h>

/* Marks count, as many scripts write their vowels with them. */
static bool is_in_word(int32_t code_point) {
    utf8proc_category_t kind = code_point > 0 ? utf8proc_category(code_point) : 0;
    return kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_ND;
}

void lathe_gst_add_words(lathe_gst_corpus *corpus, lathe_dictionary *words, int32_t item,
                         const char *text) {
    lathe_buffer word = {0};
    for (bool more = true; more;) {
        more = *text;
        int32_t code_point = more ? lathe_utf8_next(&text) : 0;
        if (is_in_word(code_point)) {
            lathe_utf8_add(&word, utf8proc_tolower(code_point));
        } else if (word.length) {
            lathe_gst_add_atom(corpus, item, (int32_t)lathe_dictionary_add(words, word.data), 1);
            lathe_buffer_truncate(&word, 0);
        }
    }
    lathe_buffer_free(&word);
}

typedef struct {
    const lathe_dictionary *words;
    char *path;
    int64_t line, width;
    double *vectors; /* [words, width] */
    bool *known;     /* [words] */
    lathe_error *error;
} lexicon;

static const char SPACE[] = " \t", FIELD_END[] = " \t\r\n";

static const char *next_field(const char *at) {
    at += strcspn(at, FIELD_END);
    return at + strspn(at, SPACE);
}

static int64_t count_fields(const char *at) {
    int64_t count = 0;
    for (; strcspn(at, FIELD_END); at = next_field(at))
        count++;
    return count;
}

static bool read_number(const char *at, double *value) {
    char *end;
    *value = lathe_strtod(at, &end);
    return end == at + strcspn(at, FIELD_END) && fabs(*value) <= 1e90;
}

static void read_vector(lexicon *lex, int64_t word, const char *at) {
    double *vector = lex->vectors + word * lex->width;
    int64_t count = count_fields(at);
    if (count > lex->width && !read_number(at, vector)) /* a phrase that starts with this word */
        return;
    if (count != lex->width)
        lathe_refuse(lex->error,
                     "%s, line %" PRId64 ": '%.100s' has %" PRId64
                     " numbers, and the first word has %" PRId64,
                     lex->path, lex->line, lex->words->words.items[word], count, lex->width);
    for (int64_t i = 0; i < lex->width && !lex->error->code; i++, at = next_field(at))
        if (!read_number(at, &vector[i]))
            lathe_refuse(lex->error, "%s, line %" PRId64 ": '%.*s' is not a finite number",
                         lex->path, lex->line, (int)fmin(60, (double)strcspn(at, FIELD_END)), at);
    lex->known[word] = true;
}

/* word2vec's files open with the number of words and their width. */
static bool is_count_line(const char *at) {
    return count_fields(at) == 2 && strspn(at, "0123456789 \t") == strcspn(at, "\r\n");
}

static void read_line(lexicon *lex, const char *at, lathe_buffer *word) {
    size_t length = strcspn(at, FIELD_END);
    if (!length || (!lex->vectors && is_count_line(at)))
        return;
    if (!lex->vectors) {
        double first;
        lex->width = count_fields(at) - 1;
        if (lex->width && read_number(next_field(at), &first))
            lex->vectors = lathe_alloc_data(lex->words->words.count * (size_t)lex->width,
                                            sizeof(double), lex->error);
        else
            lathe_refuse(lex->error,
                         "%s, line %" PRId64 ": expected a word and its numbers, parted by spaces",
                         lex->path, lex->line);
    }
    lathe_buffer_truncate(word, 0);
    lathe_buffer_bytes(word, at, length);
    int64_t found = lathe_dictionary_find(lex->words, word->data);
    if (lex->vectors && found >= 0 && !lex->known[found])
        read_vector(lex, found, next_field(at));
}

static void read_lexicon(lathe_context *context, lexicon *lex, const char *path) {
    lathe_contents text = {0};
    lathe_buffer word = {0};
    lathe_read_text(&text, path, &(lathe_read_options){.cancel = context->cancel}, lex->error);
    for (const char *at = text.bytes; lathe_ok(context) && *at;) {
        lex->line++;
        read_line(lex, at + strspn(at, SPACE), &word);
        at += strcspn(at, "\r\n");
        at += at[0] == '\r' && at[1] == '\n' ? 2 : *at != '\0';
    }
    lathe_buffer_free(&word);
    lathe_contents_free(&text);
}

void lathe_gst_embed_words(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_dictionary *words, const char *path,
                           lathe_gst_points *points) {
    size_t count = words->words.count, kept = 0;
    lexicon lex = {.words = words,
                   .path = lathe_path_short(path),
                   .known = lathe_alloc(count, sizeof(bool)),
                   .error = &context->error};
    read_lexicon(context, &lex, path);
    int32_t *point_of = lathe_alloc(count, sizeof *point_of);
    for (size_t word = 0; lex.vectors && word < count; word++) {
        if (!lex.known[word])
            continue;
        memmove(lex.vectors + points->count * lex.width, lex.vectors + word * (size_t)lex.width,
                (size_t)lex.width * sizeof(double));
        point_of[word] = (int32_t)points->count++;
    }
    for (size_t i = 0; i < corpus->atom_count; i++) {
        lathe_gst_atom atom = corpus->atoms[i];
        if (lex.known[atom.place])
            corpus->atoms[kept++] = (lathe_gst_atom){atom.item, point_of[atom.place], atom.mass};
    }
    corpus->atom_count = kept;
    for (int64_t axis = 0; axis < lex.width; axis++)
        lathe_strings_take(&corpus->axes, lathe_format("x%" PRId64, axis + 1));
    points->coordinates = lex.vectors;
    free(point_of);
    free(lex.known);
    free(lex.path);
}
