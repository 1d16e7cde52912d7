/* `lathe doctor`: what this machine offers, and what would make Lathe slow or fail on it. */
#include "base/number.h"
#include "base/room.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "learn/dataset.h"
#include "numeric/openblas.h"
#include "run/build.h"
#include "script/script.h"
#include "tensor/kernels.h"
#include "tensor/product_amx.h"

#include <ctype.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef enum { FINE, WARNING, PROBLEM } verdict;

LATHE_PRINTF(4, 5)
static void add_check(lathe_json *checks, const char *name, verdict level, const char *format,
                      ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    lathe_json *check = lathe_json_push(checks, lathe_json_object());
    lathe_json_set_text(check, "name", name);
    lathe_json_set_text(check, "status", (const char *[]){"ok", "warning", "problem"}[level]);
    lathe_json_set_text(check, "text", text);
    free(text);
}

/* 2 for AVX-512, 1 for AVX2, 0 for the rest. */
static int kernel_rank(const char *kernel) {
    char lower[32] = ""; /* a build for one processor names it in capitals */
    for (size_t i = 0; kernel && kernel[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)kernel[i]);
    if (lathe_listed("skylakex,cooperlake,sapphirerapids", lower))
        return 2;
    return lathe_listed("haswell,zen", lower);
}

static void check_blas(lathe_json *checks) {
    lathe_error error = {0};
    lathe_openblas_names blas = lathe_openblas_loaded();
    const char *best = lathe_openblas_best_kernel(), *chosen = getenv("OPENBLAS_CORETYPE");
    const char *cure = chosen && *chosen ? "OPENBLAS_CORETYPE chose it"
                                         : "install an OpenBLAS built with DYNAMIC_ARCH";
    if (!lathe_openblas_load(&error))
        add_check(checks, "blas", PROBLEM, "%s", error.message);
    else if (kernel_rank(blas.kernel) < kernel_rank(best))
        add_check(checks, "blas", WARNING,
                  "%s, kernel %s: %sslower than %s, which this processor can run; %s", blas.version,
                  blas.kernel, kernel_rank(blas.kernel) ? "" : "a generic fallback, several times ",
                  best, cure);
    else if (lathe_listed("generic,Generic,GENERIC,Unknown", blas.kernel))
        add_check(checks, "blas", WARNING, "%s, kernel %s: a generic fallback; update OpenBLAS",
                  blas.version, blas.kernel);
    else
        add_check(checks, "blas", FINE, "%s, kernel %s", blas.version, blas.kernel);
}

static void check_computing(lathe_json *checks, const lathe_json *facts) {
    add_check(checks, "version", FINE, "Lathe %s", lathe_json_get_text(facts, "lathe", ""));
    check_blas(checks);
    add_check(checks, "kernels", FINE, "%s%s", lathe_json_get_text(facts, "vector_kernels", ""),
              lathe_has_amx()              ? ", with AVX-512 and AMX"
              : lathe_vector_bits() == 512 ? ", with AVX-512"
                                           : "");
    add_check(checks, "threads", FINE, "%.0f (LATHE_THREADS sets it)",
              lathe_json_get_number(facts, "threads", 1));
    add_check(checks, "memory", FINE, "%s (%s)",
              lathe_format_bytes((double)lathe_memory_limit()).text, lathe_room_allowed().source);
    const char *limit = getenv("LATHE_MEMORY");
    if (limit && *limit && lathe_room_parse(limit) == 0)
        add_check(checks, "LATHE_MEMORY", WARNING, "is ignored, as it is not a size such as 8G");
}

static void check_runs_folder(lathe_json *checks, const char *runs) {
    char *existing = lathe_copy(runs);
    while (!lathe_path_exists(existing) && strlen(existing) > 1) {
        char *parent = lathe_path_parent(existing);
        free(existing);
        existing = parent;
    }
    struct statvfs disk;
    if (!lathe_is_folder(existing) || access(existing, W_OK) != 0 ||
        statvfs(existing, &disk) != 0) {
        add_check(checks, "runs", PROBLEM,
                  "%s cannot be written; choose another with --runs or LATHE_RUNS", runs);
    } else {
        double room = (double)disk.f_bavail * (double)disk.f_frsize;
        add_check(checks, "runs", room < 1e8 ? WARNING : FINE, "%s, %s free", runs,
                  lathe_format_bytes(room).text);
    }
    free(existing);
}

static void check_surroundings(lathe_json *checks) {
    const char *terminal = getenv("TERM");
    bool usable = terminal && *terminal && !lathe_same(terminal, "dumb"),
         utf8 = lathe_locale_is_utf8();
    add_check(checks, "terminal", usable ? FINE : WARNING, "%s",
              usable ? terminal
                     : "TERM is unset or dumb, so there is no workbench; `lathe run` works");
    add_check(checks, "locale", utf8 ? FINE : WARNING, "%s",
              utf8 ? "UTF-8" : "not UTF-8, so plots are drawn in ASCII; try LANG=C.UTF-8");
    lathe_error error = {0};
    lathe_dataset images = {0};
    bool found =
        lathe_dataset_load(&images, &(lathe_dataset_options){.data = "fashion-mnist"}, &error);
    add_check(checks, "fashion-mnist", found ? FINE : WARNING, "%s",
              found ? "installed" : error.message);
    lathe_dataset_free(&images);
    error = (lathe_error){0};
    if (!lathe_script_load_init(&error))
        add_check(checks, "init.lua", PROBLEM, "%s", error.message);
}

int lathe_cli_doctor(lathe_arguments *arguments) {
    lathe_json *report = lathe_build_facts(true),
               *checks = lathe_json_set(report, "checks", lathe_json_array());
    check_computing(checks, report);
    check_runs_folder(checks, arguments->runs);
    check_surroundings(checks);
    int status = 0;
    lathe_listing rows = {0};
    bool json = lathe_has_option(arguments, "json");
    LATHE_JSON_EACH (check, checks) {
        const char *level = lathe_json_get_text(check, "status", "");
        status |= lathe_same(level, "problem");
        if (!json)
            lathe_listing_add(&rows, level, lathe_json_get_text(check, "name", ""),
                              lathe_json_get_text(check, "text", ""), NULL);
    }
    lathe_listing_print(&rows, "");
    if (json)
        lathe_print_json(report);
    else
        lathe_json_free(report);
    return status;
}
