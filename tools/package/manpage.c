/* Copies the man page's template from standard input to standard output, and fills the lines
 * @COMMANDS@, @OPTIONS@ and @TASKS@ from the tables that the program itself uses. */
#include "api/setup.h"
#include "cli/commands.h"

#include <stdio.h>

/* Writes text so that roff shows it as it is, and `words` in bold. */
static void put(const char *text) {
    bool bold = false;
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '`')
            fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else
            putchar(*text);
    }
}

static void put_entry(const char *start, const char *name, const char *rest, const char *help) {
    fputs(".TP\n\\fB", stdout);
    put(start);
    put(name);
    fputs("\\fR ", stdout);
    put(rest ? rest : "");
    putchar('\n');
    put(help);
    putchar('\n');
}

static void put_commands(void) {
    for (const lathe_cli_command *command = lathe_cli_commands; command->name; command++) {
        put_entry("", command->name, command->usage, command->help);
        lathe_strings options = lathe_split(command->options, ',');
        for (size_t i = 0; i < options.count; i++) {
            put(i ? " --" : "(--");
            put(options.items[i]);
        }
        if (options.count)
            puts(")");
        lathe_strings_free(&options);
    }
}

static void put_options(void) {
    for (const lathe_option *option = lathe_options; option->name; option++)
        put_entry("--", option->name, option->value, option->help);
}

static void put_tasks(void) {
    const lathe_method *method;
    for (size_t i = 0; (method = lathe_method_at(i)); i++) {
        printf(".SS %s: ", method->name);
        put(method->summary);
        putchar('\n');
        for (const lathe_task *const *task = method->tasks; *task; task++)
            put_entry("", (*task)->name, NULL, (*task)->summary);
    }
}

int main(void) {
    lathe_setup();
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        if (lathe_same(line, "@COMMANDS@\n"))
            put_commands();
        else if (lathe_same(line, "@OPTIONS@\n"))
            put_options();
        else if (lathe_same(line, "@TASKS@\n"))
            put_tasks();
        else
            fputs(line, stdout);
    }
    return fflush(stdout) != 0;
}
