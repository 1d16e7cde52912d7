#include "io/table_blocks.h"

#include "base/pool.h"

#include <inttypes.h>

enum { BLOCK_BYTES = 1 << 19 };

/* Files that were joined repeat their header, perhaps with a byte-order mark. */
static bool repeats_header(const lathe_body *body, const char *at) {
    at += *at == '\xef' && lathe_starts_with(at, "\ufeff") ? 3 : 0;
    return body->header_length && *at == *body->layout.header.at &&
           strncmp(at, body->layout.header.at, body->header_length) == 0 &&
           lathe_ends_line(at[body->header_length]);
}

bool lathe_row_find(const lathe_body *body, lathe_scanner *scanner, lathe_skipped *seen) {
    for (; *scanner->at; lathe_scan_line(scanner)) {
        lathe_line_kind kind = lathe_scan_peek(scanner, body->layout.needed);
        if (kind == LATHE_LINE_RECORD
                ? !repeats_header(body, scanner->at)
                : kind == LATHE_LINE_DELIMITERS && body->options->keep_blank_rows)
            return true;
        seen->headers += kind == LATHE_LINE_RECORD;
        seen->comments += kind == LATHE_LINE_COMMENT;
    }
    return false;
}

static void skip_row(lathe_scanner *scanner) {
    const char *stop = scanner->at + strcspn(scanner->at, "\"\r\n");
    if (*stop == '"') {
        lathe_scan_count(scanner);
    } else {
        scanner->at = stop;
        lathe_scan_line(scanner);
    }
}

static void note_count(lathe_table *table, int64_t count, const char *what) {
    if (count)
        lathe_strings_take(&table->notes, lathe_format("skipped %" PRId64 " %s%s", count, what,
                                                       count == 1 ? "" : "s"));
}

lathe_block_walk lathe_block_open(const lathe_body *body, const lathe_block *block) {
    lathe_block_walk walk = {block->start, body->text->bytes + body->text->size, {0}};
    if (block->start.at)
        return walk;
    bool loaded = lathe_pieces_load(body->pieces, block->piece, block->piece + 1, &walk.piece);
    walk.scanner.at = loaded ? walk.piece.bytes : "";
    walk.end = walk.scanner.at + (loaded ? walk.piece.size : 0);
    return walk;
}

/* Leaves `scanner` at the end of the text, unless a quote or a preview ends the walk. */
static bool cut_text(lathe_body *body, lathe_table *table, lathe_scanner *scanner,
                     lathe_skipped *seen, lathe_error *error) {
    const lathe_table_options *options = body->options;
    lathe_block *open = NULL;
    while (!scanner->unclosed && lathe_row_find(body, scanner, seen)) {
        lathe_scanner start = *scanner;
        skip_row(scanner);
        bool cut = body->text->partial && (!*scanner->at || scanner->unclosed);
        if (cut || (options->preview_rows && table->rows == options->preview_rows)) {
            table->partial = true;
            break;
        }
        if (!open || start.at - open->start.at > BLOCK_BYTES) {
            if (!lathe_still_wanted(options->cancel, error))
                return false;
            open = LATHE_PUSH(body->blocks, body->block_count);
            *open = (lathe_block){.start = start, .first = table->rows};
        }
        open->rows++;
        table->rows++;
    }
    return !scanner->unclosed || table->partial ||
           lathe_refuse(error,
                        "%s, line %" PRId64 ": a quote opens a cell and is never closed; "
                        "close it, and write a quote inside a cell as \"\"",
                        table->path, scanner->unclosed);
}

/* Takes the piece to start with a row, which holds unless the one before ends inside quotes. */
static void count_piece(void *context, int64_t index) {
    const lathe_body *body = context;
    lathe_block *block = &body->blocks[index];
    if (block->start.at || !lathe_still_wanted(body->options->cancel, NULL))
        return;
    lathe_block_walk walk = lathe_block_open(body, block);
    int64_t rows = 0;
    for (; !walk.scanner.unclosed && lathe_row_find(body, &walk.scanner, &block->skipped); rows++)
        skip_row(&walk.scanner);
    block->rows = rows;
    block->lines = walk.scanner.unclosed ? 0 : walk.scanner.line - block->start.line;
    lathe_contents_free(&walk.piece);
}

static bool count_pieces(lathe_body *body, lathe_table *table, int64_t line, lathe_skipped *seen,
                         lathe_error *error) {
    size_t first = body->block_count;
    for (int64_t piece = body->next_piece; piece < lathe_pieces_count(body->pieces); piece++)
        *LATHE_PUSH(body->blocks, body->block_count) = (lathe_block){
            .start = {.line = 1, .delimiter = body->layout.body.delimiter}, .piece = piece};
    lathe_parallel((int64_t)body->block_count, count_piece, body);
    for (size_t i = first; i < body->block_count; i++) {
        lathe_block *block = &body->blocks[i];
        if (!block->lines)
            return lathe_refuse(error, "%s cannot be read in pieces", table->path);
        block->first = table->rows;
        block->start.line = line;
        table->rows += block->rows;
        line += block->lines;
        seen->comments += block->skipped.comments;
        seen->headers += block->skipped.headers;
    }
    return true;
}

bool lathe_blocks_find(lathe_body *body, lathe_table *table, lathe_error *error) {
    lathe_scanner scanner = body->layout.body;
    lathe_skipped seen = {0};
    if (!cut_text(body, table, &scanner, &seen, error) ||
        (body->pieces && !count_pieces(body, table, scanner.line, &seen, error)))
        return false;
    note_count(table, seen.comments, "comment line");
    note_count(table, seen.headers, "repeated header line");
    return table->rows || table->partial ||
           lathe_refuse(error, "%s: there is a header on line %" PRId64 ", but no rows of data",
                        table->path, body->layout.header.line);
}
