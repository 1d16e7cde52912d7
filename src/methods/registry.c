#include "methods/registry.h"

#include "run/task.h"

/* One line a method, in the order of the home screen. Its folder defines `lathe_method_NAME`. */
#define METHODS(X)                                                                                 \
    X(dp)                                                                                          \
    X(scale)                                                                                       \
    X(levels)                                                                                      \
    X(prune)                                                                                       \
    X(longest)                                                                                     \
    X(otm)                                                                                         \
    X(gst)                                                                                         \
    X(protogate) X(valla) X(tripod) X(moe) X(unlearn) X(purify) X(metaformer) X(ahac) X(lie)       \
        X(pivot)

#define DECLARE(name) extern const lathe_method lathe_method_##name;
#define ADD(name) lathe_method_add(&lathe_method_##name);

METHODS(DECLARE)

void lathe_add_builtin_methods(void) {
    METHODS(ADD)
}
