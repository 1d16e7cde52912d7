#include "methods/registry.h"

#include "run/task.h"

/* One line a method, in the order of the home screen. Its folder defines `lathe_method_NAME`. */
// clang-format off
#define METHODS(X) \
    X(dp) \
    X(scale) \
    X(levels) \
    X(prune) \
    X(moe) \
    X(longest) \
    X(otm) \
    X(protogate) \
    X(gst) \
    X(valla) \
    X(unlearn) \
    X(purify) \
    X(tripod) \
    X(lie) \
    X(metaformer) \
    X(ahac) \
    X(pivot)
// clang-format on

#define DECLARE(name) extern const lathe_method lathe_method_##name;
#define ADD(name) lathe_method_add(&lathe_method_##name);

METHODS(DECLARE)

void lathe_add_builtin_methods(void) {
    METHODS(ADD)
}
