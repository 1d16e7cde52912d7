/* What the command line prints of a sweep: its leaderboard, its plan, and its progress. */
#ifndef LATHE_CLI_SWEEP_PRINT_H
#define LATHE_CLI_SWEEP_PRINT_H

#include "cli/arguments.h"
#include "run/sweep.h"

/* `more` (may be NULL) is freed, and its members join the JSON. */
void lathe_print_sweep(const lathe_arguments *arguments, const lathe_sweep *sweep,
                       lathe_json *more);
/* For --dry-run. */
void lathe_print_sweep_plan(const lathe_arguments *arguments, const lathe_sweep *sweep);

/* On a terminal it is the top of the leaderboard, redrawn; in a log it is a line for each change.
 */
typedef struct {
    bool quiet, on_terminal;
    int lines; /* that are drawn */
    double due;
    char *heading;
} lathe_live_board;

lathe_live_board lathe_live_board_for(const lathe_arguments *arguments);
/* Reads the sweep again and shows it, if that is due. */
void lathe_live_board_show(lathe_live_board *board, lathe_sweep *sweep);
void lathe_live_board_end(lathe_live_board *board);

#endif
