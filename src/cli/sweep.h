/* The commands for sweeps. Those named "either" take a sweep in place of a run, and otherwise hand
 * on to the run's command. */
#ifndef LATHE_CLI_SWEEP_H
#define LATHE_CLI_SWEEP_H

#include "cli/commands.h"

/* Those that a stored sweep may be resumed with. */
#define LATHE_SWEEP_OPTIONS "metric,maximize,minimize,jobs,backend,partition,account,time,mem,cpus"

lathe_command_function lathe_cli_sweep, lathe_cli_sweeps, lathe_cli_show_either,
    lathe_cli_export_either, lathe_cli_stop_either, lathe_cli_resume_either, lathe_cli_rm_either;

/* The id of the sweep that the first word selects, or NULL; the caller frees it. A run whose whole
 * id or name is the word comes first. */
char *lathe_cli_select_sweep(const lathe_arguments *arguments);

#endif
