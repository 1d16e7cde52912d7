/* The commands that act on a live run, wherever it is. */
#include "cli/commands.h"
#include "cli/print.h"
#include "run/control.h"

#include <inttypes.h>

static const double PATIENCE_SECONDS = 10;

static void print_outcome(const char *dir, const lathe_json *settings) {
    lathe_record *record = lathe_record_open(dir, 0);
    lathe_print(stdout, "run %s is %s at step %" PRId64, record->id,
                lathe_status_name(record->status), record->progress.step);
    LATHE_JSON_EACH (setting, settings) {
        const lathe_json *now = lathe_json_get(record->config, setting->key);
        char *value = lathe_json_plain(now ? now : setting, 0);
        lathe_print(stdout, "  %s = %s", setting->key, *value ? value : "unset");
        free(value);
    }
    lathe_record_free(record);
}

static int send_order(lathe_arguments *arguments, lathe_order_kind kind) {
    lathe_json *settings = lathe_arguments_settings(arguments);
    char *dir = settings ? lathe_cli_select(arguments, 0) : NULL;
    bool taken = false;
    if (dir && lathe_send(dir, (lathe_order){kind, settings, "command line"}, PATIENCE_SECONDS,
                          &taken, &arguments->error)) {
        if (!taken)
            lathe_print(stderr,
                        "lathe: the run has not answered yet; the order waits in its inbox");
        if (lathe_has_option(arguments, "json"))
            lathe_print_run(arguments, dir, false);
        else if (taken)
            print_outcome(dir, settings);
    }
    lathe_json_free(settings);
    free(dir);
    return 0;
}

int lathe_cli_steer(lathe_arguments *arguments) {
    return send_order(arguments, LATHE_DO_SET);
}

int lathe_cli_pause(lathe_arguments *arguments) {
    return send_order(arguments, LATHE_DO_PAUSE);
}

int lathe_cli_continue(lathe_arguments *arguments) {
    return send_order(arguments, LATHE_DO_CONTINUE);
}

int lathe_cli_step(lathe_arguments *arguments) {
    return send_order(arguments, LATHE_DO_STEP);
}

int lathe_cli_checkpoint(lathe_arguments *arguments) {
    return send_order(arguments, LATHE_DO_CHECKPOINT);
}

int lathe_cli_stop(lathe_arguments *arguments) {
    return send_order(arguments, LATHE_DO_STOP);
}
