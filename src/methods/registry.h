/* The methods that are built in. */
#ifndef LATHE_METHODS_REGISTRY_H
#define LATHE_METHODS_REGISTRY_H

/* Adds each to the registry of run/task.h. */
void lathe_add_builtin_methods(void);

#endif
