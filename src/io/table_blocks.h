/* Inside the table reader: finds the rows, and cuts them into blocks that can be read apart. */
#ifndef LATHE_IO_TABLE_BLOCKS_H
#define LATHE_IO_TABLE_BLOCKS_H

#include "io/table_layout.h"
#include "io/text_pieces.h"

typedef struct {
    int64_t comments, headers;
} lathe_skipped;

typedef struct {
    lathe_scanner start; /* `at` is NULL if its text is a piece of the file */
    int64_t piece;
    int64_t first, rows;
    int64_t lines; /* of a piece; 0 if it ends inside quotes, or was not read */
    lathe_skipped skipped;
    int64_t ragged_line, ragged_count; /* its first row of the wrong length; 0 if none */
} lathe_block;

typedef struct {
    const lathe_contents *text; /* the whole file, or the pieces before `next_piece` */
    lathe_pieces *pieces;       /* or NULL */
    int64_t next_piece;
    const lathe_table_options *options;
    lathe_layout layout;
    size_t header_length;
    lathe_block *blocks;
    size_t block_count;
} lathe_body;

/* Makes the blocks, which the caller frees, and gives the table its `rows`. */
bool lathe_blocks_find(lathe_body *body, lathe_table *table, lathe_error *error);

/* Walks one block. */
typedef struct {
    lathe_scanner scanner;
    const char *end; /* of the text that holds the block */
    lathe_contents piece;
} lathe_block_walk;

/* End with lathe_contents_free of `piece`. A piece that cannot be loaded is empty, and
 * lathe_pieces_intact tells of it. */
lathe_block_walk lathe_block_open(const lathe_body *body, const lathe_block *block);
/* Moves to the next row of data; false at the end of the text. */
bool lathe_row_find(const lathe_body *body, lathe_scanner *scanner, lathe_skipped *seen);

#endif
