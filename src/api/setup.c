#include "api/setup.h"

#include "methods/registry.h"
#include "plot/png.h"
#include "run/control.h"
#include "script/script.h"
#include "script/user_call.h"

#include <pthread.h>

static bool save_png(const lathe_view *view, const char *path, lathe_error *error) {
    return lathe_plot_png(view, NULL, LATHE_PNG_WIDTH, LATHE_PNG_HEIGHT, path, error);
}

static void set_up(void) {
    lathe_engine_services = (lathe_services){
        save_png, lathe_script_load_task, lathe_script_load_function, lathe_script_call_function};
    lathe_add_builtin_methods();
}

void lathe_setup(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
}

int lathe_exit_status(lathe_code code) {
    static const int statuses[] = {
        [LATHE_OK] = 0, [LATHE_FAILED] = 1, [LATHE_BAD_INPUT] = 2, [LATHE_CANCELLED] = 130};
    return statuses[code];
}
