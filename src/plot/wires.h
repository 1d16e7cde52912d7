/* Routes between boxes on a grid of cells, each the cheapest in length, turns and crossings that
 * the others leave. Two wires never share a cell except to cross at right angles, so there are no
 * junctions, and every wire has an arrowhead of its own. */
#ifndef LATHE_PLOT_WIRES_H
#define LATHE_PLOT_WIRES_H

#include "plot/cells.h"

typedef enum { LATHE_EAST, LATHE_SOUTH, LATHE_WEST, LATHE_NORTH } lathe_heading;

typedef struct {
    int x, y;
    lathe_heading in, out; /* the way that the wire goes into the cell, and out of it */
    bool crossed;
} lathe_wire_cell;

typedef struct {
    int from, to;           /* boxes */
    bool badged;            /* it needs a cell besides its arrowhead */
    lathe_wire_cell *cells; /* from beside one box to beside the other */
    size_t count;           /* 0 if there was no way */
} lathe_wire;

typedef struct {
    int width, height;
    lathe_heading flow; /* wires prefer to leave and to arrive going this way */
    lathe_box *boxes;   /* one row high, and inside the grid */
    lathe_wire *wires;
    int box_count, wire_count;
    int lost, turns, crossings; /* the outcome */
} lathe_board;

/* The wires start without cells. With `settling`, boxes may slide across the flow to tidy them. */
void lathe_board_route(lathe_board *board, bool settling);
/* Whether the box of that index could be at `box`: inside the grid, and clear of the others. */
bool lathe_board_has_room(const lathe_board *board, int index, lathe_box box);
/* Frees the wires and their cells, and keeps the boxes. */
void lathe_board_unwire(lathe_board *board);

#endif
