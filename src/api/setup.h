/* Joins the layers: any program that uses the library starts with this. */
#ifndef LATHE_API_SETUP_H
#define LATHE_API_SETUP_H

#include "base/error.h"

/* Registers the built-in methods, and lends the engine pictures and Lua. Repeats are free. */
void lathe_setup(void);
int lathe_exit_status(lathe_code code);

#endif
