#include "api/setup.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/print.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

static int dispatch(lathe_arguments *arguments) {
    lathe_strings *words = &arguments->words;
    const lathe_cli_command *command =
        words->count ? lathe_cli_command_named(words->items[0]) : NULL;
    if (lathe_has_option(arguments, "version")) {
        lathe_print(stdout, "lathe %s", LATHE_VERSION);
        return 0;
    }
    if (!command)
        return lathe_has_option(arguments, "help") ? lathe_cli_help(arguments)
                                                   : lathe_cli_workbench(arguments);
    free(words->items[0]);
    memmove(words->items, words->items + 1, --words->count * sizeof *words->items);
    if (!lathe_has_option(arguments, "help"))
        return lathe_cli_check_usage(command, arguments) ? command->function(arguments) : 2;
    if (words->count && lathe_starts_with(command->usage, "TASK"))
        return lathe_cli_describe(arguments);
    lathe_cli_explain(command);
    return 0;
}

/* With a standard stream closed, a run's file would get its number, and progress lines with it. */
static void fill_standard_streams(void) {
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDWR);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

int main(int argc, char **argv) {
    fill_standard_streams();
    setlocale(LC_CTYPE, "");  /* and nothing else: numbers keep their dot */
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error like a full disk */
    lathe_setup();
    lathe_arguments arguments;
    int status = lathe_arguments_parse(&arguments, argc, argv) ? dispatch(&arguments) : 2;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !status)
        lathe_fail_errno(&arguments.error, LATHE_FAILED, "cannot write to standard output");
    if (arguments.error.code) {
        lathe_print_error(&arguments.error);
        status = lathe_exit_status(arguments.error.code);
    }
    lathe_arguments_free(&arguments);
    return status;
}
