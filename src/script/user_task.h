/* Tasks that are written in Lua. The registry gets plain data and C callbacks; each callback runs
 * the task's file anew in a state of its own, so nothing is shared with the state that defined it.
 */
#ifndef LATHE_SCRIPT_USER_TASK_H
#define LATHE_SCRIPT_USER_TASK_H

#include "io/json.h"

/* Registers what lua/lathe/define.lua made of a `lathe.task` call, in place of an earlier Lua task
 * of that name. Any thread may call it. */
bool lathe_user_task_add(const lathe_json *definition, lathe_error *error);

#endif
