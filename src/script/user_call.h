/* A user's function of whole values, such as a table of numbers, where run/function.h is for
 * functions of single numbers. */
#ifndef LATHE_SCRIPT_USER_CALL_H
#define LATHE_SCRIPT_USER_CALL_H

#include "run/function.h"

/* The engine's service `call_function`. If the source's `arguments` read like "act(at)", the file
 * returns a table, and its function of that name is called. */
lathe_json *lathe_script_call_function(const lathe_function_source *source, lathe_json *argument,
                                       lathe_error *error);

#endif
