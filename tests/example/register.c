/* Stands for the line in src/methods/registry.c, so that the example stays out of the program. */
#include "run/task.h"

extern const lathe_method lathe_method_middle;

__attribute__((constructor)) static void add_example(void) {
    lathe_method_add(&lathe_method_middle);
}
