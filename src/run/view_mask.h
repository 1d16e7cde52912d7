/* A mask view: a window on a matrix of which some entries are kept, pooled into tiles.
 *
 * The matrix may be far too large to hand over, so the view is computed, and a front end asks for
 * what it has room to show with a cursor that has a `window` (docs/views.md). */
#ifndef LATHE_RUN_VIEW_MASK_H
#define LATHE_RUN_VIEW_MASK_H

#include "run/view.h"

enum { LATHE_MASK_PICTURE_ROWS = 256, LATHE_MASK_PICTURE_COLUMNS = 512 }; /* tiles, for a PNG */

typedef struct {
    int64_t top, left;             /* the first entry */
    int64_t row_step, column_step; /* entries to a tile; the last tiles may have fewer */
    int rows, columns;             /* of tiles */
} lathe_mask_window;

typedef struct {
    float kept;           /* the share of its entries */
    float value;          /* their mean, or NaN; it is shaded if the view has a `value.label` */
    float only_a, only_b; /* the shares that just this mask keeps, and just the other */
} lathe_mask_tile;

struct lathe_view_mask {
    int64_t rows, columns; /* of the matrix */
    lathe_mask_window window;
    lathe_mask_tile *tiles; /* [window.rows, window.columns] */
    /* For each row and column of tiles, the share removed from those whole rows or columns. */
    float *row_sparsity, *column_sparsity;
    int64_t group;        /* columns are ruled in groups of so many; 0 for none */
    char *name;           /* what chose the mask: a formula or a folder */
    char *other;          /* the same for a second mask: the view then shows their difference */
    char *summary;        /* "50.0% removed, 2:4" */
    char *problem;        /* why `name` gives no mask, so that the tiles are another's; or NULL */
    int problem_column;   /* in `name`, from 1; 0 for none */
    int64_t row, column;  /* the entry that `readings` are of */
    lathe_json *readings; /* name: a number or a text */
};

/* The whole matrix in at most so many tiles. */
lathe_mask_window lathe_mask_fit(int64_t rows, int64_t columns, int most_rows, int most_columns);
/* The part of a cursor's window that lies in the matrix. Without one, the whole matrix. */
lathe_mask_window lathe_mask_window_of(const lathe_json *cursor, int64_t rows, int64_t columns);
/* Adds a window's members to an object. */
void lathe_mask_window_write(lathe_json *json, const lathe_mask_window *window);

typedef struct {
    int64_t rows, columns;
    const uint8_t *kept;  /* [rows, columns] of 0 or 1 */
    const uint8_t *other; /* the same; may be NULL */
    const float *values;  /* may be NULL */
} lathe_mask_source;

/* Gives a view of kind LATHE_VIEW_MASK its tiles and bars. `window` lies in the matrix. */
lathe_view_mask *lathe_view_pool_mask(lathe_view *view, const lathe_mask_source *source,
                                      lathe_mask_window window);
/* A new mask with the same words, in a coarser window that this one covers; else NULL. */
lathe_view_mask *lathe_mask_coarsen(const lathe_view_mask *mask, lathe_mask_window window);
/* The tile that holds an entry, or NULL if that is outside the window. */
const lathe_mask_tile *lathe_mask_tile_at(const lathe_view_mask *mask, int64_t row, int64_t column);

/* The mask's share of the functions of view.h. They accept a view without one. */
void lathe_view_mask_free(lathe_view_mask *mask);
lathe_view_mask *lathe_view_mask_copy(const lathe_view_mask *mask);
void lathe_view_mask_write(lathe_json *json, const lathe_view_mask *mask);
bool lathe_view_mask_read(lathe_view *view, const lathe_json *json, lathe_error *error);
void lathe_view_mask_tabulate(lathe_view *table, const lathe_view *view);

#endif
