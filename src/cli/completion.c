/* `lathe completion SHELL` prints a few lines of script, which know nothing of Lathe: at each Tab
 * they call `lathe completion SHELL -- WORD...`, and that prints "candidate<Tab>help" for the last
 * word. So new tasks, keys and runs complete without the script being written again. */
#include "base/escape.h"
#include "cli/commands.h"
#include "run/store.h"
#include "run/sweep.h"
#include "script/script.h"

/* Bash splits words at = and :, so the line is split again here and the candidates cut to fit. */
static const char BASH[] =
    "_lathe() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words candidate help last\n"
    "    read -a words <<<\"$line\"\n"
    "    [[ $line == *[^\\\\]' ' ]] && words+=('')\n"
    "    last=${words[${#words[@]} - 1]}\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r candidate help; do\n"
    "        [[ $candidate == *[=/] ]] && compopt -o nospace 2>/dev/null\n"
    "        [[ $last == *[=:]* ]] && candidate=${candidate#\"${last%\"${last##*[=:]}\"}\"}\n"
    "        printf -v candidate %q \"$candidate\"\n"
    "        candidate=${candidate//\\\\,/,}\n"
    "        COMPREPLY+=(\"${candidate/#\\\\~\\//\\~/}\")\n"
    "    done < <(\"${words[0]/#\\~/$HOME}\" completion bash -- \"${words[@]:1}\" 2>/dev/null)\n"
    "}\n"
    "complete -F _lathe lathe\n";

static const char ZSH[] =
    "#compdef lathe\n"
    "_lathe() {\n"
    "    local candidate help\n"
    "    local -a whole open\n"
    "    \"${(Q)words[1]}\" completion zsh -- \"${(@Q)words[2,CURRENT]}\" 2>/dev/null |\n"
    "        while IFS=$'\\t' read -r candidate help; do\n"
    "            help=${${candidate//\\\\/\\\\\\\\}//:/\\\\:}${help:+:$help}\n"
    "            if [[ $candidate == *[=/] ]]; then open+=(\"$help\"); else whole+=(\"$help\"); "
    "fi\n"
    "        done\n"
    "    _describe lathe whole -- open -S ''\n"
    "}\n"
    "if [[ $funcstack[1] == _lathe ]]; then _lathe \"$@\"; else compdef _lathe lathe; fi\n";

static const char FISH[] = "function __lathe_complete\n"
                           "    set -l words (commandline -opc)\n"
                           "    set -l last (commandline -ct | string unescape)\n"
                           "    $words[1] completion fish -- $words[2..] \"$last\" 2>/dev/null\n"
                           "end\n"
                           "complete -c lathe -f -a '(__lathe_complete)'\n";

typedef struct {
    lathe_strings words; /* those before the last, without options and settings */
    const char *last;
    const lathe_option *wanting; /* the option whose value `last` is, or NULL */
    const char *runs;
    const lathe_cli_command *command;
} line;

/* Text that would need escaping could break the lines, and is not offered. */
static void offer(const char *typed, const char *start, const char *rest, const char *help) {
    char *candidate = lathe_format("%s%s", start, rest), *shown = lathe_printable(candidate);
    char *note = lathe_printable(help ? help : "");
    if (lathe_starts_with(candidate, typed) && lathe_same(candidate, shown))
        printf("%s\t%s\n", candidate, note);
    free(note);
    free(shown);
    free(candidate);
}

static void offer_list(const char *typed, const char *start, const char *list) {
    lathe_strings items = lathe_split(list, ',');
    for (size_t i = 0; i < items.count; i++)
        offer(typed, start, items.items[i], NULL);
    lathe_strings_free(&items);
}

/* `path` is the end of `typed`. Offers folders, and the files that have that ending. */
static void offer_files(const char *typed, const char *path, const char *ending) {
    const char *name = lathe_path_name(path);
    char *start = lathe_copy_bytes(typed, (size_t)(name - typed));
    char *folder = lathe_path_absolute(name > path ? start + (path - typed) : ".");
    lathe_strings names = lathe_folder_list(folder, name[0] == '.');
    for (size_t i = 0; i < names.count; i++) {
        char *whole = lathe_path_join(folder, names.items[i]);
        char *item = lathe_format("%s%s", names.items[i], lathe_is_folder(whole) ? "/" : "");
        if (lathe_ends_with(item, "/") || lathe_ends_with(item, ending))
            offer(typed, start, item, NULL);
        free(item);
        free(whole);
    }
    lathe_strings_free(&names);
    free(folder);
    free(start);
}

static void offer_commands(const char *typed) {
    for (const lathe_cli_command *command = lathe_cli_commands; command->name; command++)
        offer(typed, "", command->name, command->help);
}

static void offer_tasks(const char *typed) {
    lathe_cli_load_init();
    const lathe_method *method;
    for (size_t i = 0; (method = lathe_method_at(i)); i++)
        for (const lathe_task *const *task = method->tasks; *task; task++)
            offer(typed, "", (*task)->name, (*task)->summary);
    if (*typed)
        offer_files(typed, typed, ".lua");
}

static void offer_runs(const line *typed) {
    char *runs = lathe_runs_folder(typed->runs),
         *folder = lathe_same(typed->command->name, "restore") ? lathe_path_join(runs, ".trash")
                                                               : lathe_copy(runs);
    lathe_run_list list = {0};
    lathe_run_list_refresh(&list, folder);
    for (size_t i = 0; i < list.count; i++) {
        offer(typed->last, "", list.records[i]->id, list.records[i]->task_name);
        if (list.records[i]->name)
            offer(typed->last, "", list.records[i]->name, list.records[i]->task_name);
    }
    if (list.count)
        offer(typed->last, "", "last", "the newest run");
    lathe_json *sweeps = lathe_listed("show,open,export,stop,resume,rm", typed->command->name)
                             ? lathe_sweep_index(runs)
                             : NULL;
    LATHE_JSON_EACH (sweep, sweeps) {
        offer(typed->last, "", sweep->key, "a sweep");
        if (lathe_json_get(sweep, "name"))
            offer(typed->last, "", lathe_json_get_text(sweep, "name", ""), "a sweep");
    }
    lathe_json_free(sweeps);
    lathe_run_list_free(&list);
    free(folder);
    free(runs);
}

static void offer_values(const char *typed, const lathe_task *task) {
    char *key = lathe_copy_bytes(typed, strcspn(typed, "="));
    const lathe_param *param = lathe_task_param(task, key, NULL);
    const char *comma = strrchr(typed, ','), *value = comma ? comma + 1 : typed + strlen(key) + 1;
    char *start = lathe_copy_bytes(typed, (size_t)(value - typed));
    if (param)
        offer_list(typed, start, param->type == LATHE_BOOLEAN ? "true,false" : param->choices);
    if (param && (param->type == LATHE_INPUT || param->type == LATHE_OUTPUT))
        offer_files(typed, value, "");
    free(start);
    free(key);
}

/* A key must have one of the flags `wanted`, if there are any. */
static void offer_keys(const char *typed, const lathe_task *task, unsigned wanted) {
    if (task && strchr(typed, '=')) {
        offer_values(typed, task);
        return;
    }
    const lathe_param *param;
    for (size_t i = 0; task && (param = lathe_task_param_at(task, i)); i++)
        if (wanted ? param->flags & wanted : !(param->flags & LATHE_COMMAND))
            offer(typed, param->name, "=", param->help);
}

/* A Lua file on the line is not loaded: pressing Tab must run nothing but the user's init.lua. */
static const lathe_task *task_named(const char *name) {
    if (!lathe_task_find(name, NULL))
        lathe_cli_load_init();
    return lathe_task_find(name, NULL);
}

static void offer_keys_of_run(const line *typed) {
    const char *command = typed->command->name;
    char *runs = lathe_runs_folder(typed->runs);
    char *dir = lathe_run_select(runs, typed->words.items[1], NULL);
    lathe_record *record = dir ? lathe_record_open(dir, 0) : NULL;
    unsigned wanted = lathe_same(command, "steer")    ? LATHE_LIVE | LATHE_VIEW_ONLY | LATHE_COMMAND
                      : lathe_same(command, "export") ? LATHE_VIEW_ONLY
                                                      : 0;
    if (record && (wanted || lathe_same(command, "fork")))
        offer_keys(typed->last, task_named(record->task_name), wanted);
    lathe_record_free(record);
    free(dir);
    free(runs);
}

static void offer_options(const line *typed) {
    const char *own = (typed->command ? typed->command : &lathe_cli_bare_task)->options;
    const char *common = typed->command ? "help,runs" : "help,runs,version";
    for (const lathe_option *option = lathe_options; option->name; option++)
        if (lathe_listed(own, option->name) || lathe_listed(common, option->name))
            offer(typed->last, "--", option->name, option->help);
}

static void offer_option_values(const line *typed) {
    for (const lathe_param *param = lathe_sweep_options; param->name; param++)
        if (lathe_same(param->name, typed->wanting->name))
            offer_list(typed->last, "", param->choices);
    if (lathe_same(typed->wanting->name, "glyphs"))
        offer_list(typed->last, "", LATHE_GLYPH_SETS);
    if (lathe_listed("DIR,FILE,PATH", typed->wanting->value))
        offer_files(typed->last, typed->last, lathe_same(typed->wanting->value, "DIR") ? "/" : "");
}

/* A lesson's keys are those of its tasks, which is mostly its method's demo. */
static void offer_lessons(const line *typed) {
    if (typed->words.count > 1) {
        const lathe_task *first = lathe_task_find(typed->words.items[1], NULL);
        const lathe_method *method = first ? lathe_method_of(first) : NULL;
        offer_keys(typed->last, method && method->demo ? task_named(method->demo) : first, 0);
        return;
    }
    lathe_json *lessons = lathe_script_lessons();
    LATHE_JSON_EACH (lesson, lessons)
        offer(typed->last, "", lathe_json_get_text(lesson, "name", ""),
              lathe_json_get_text(lesson, "title", NULL));
    lathe_json_free(lessons);
    if (*typed->last)
        offer_files(typed->last, typed->last, ".lua");
}

/* A command's usage says what its words are. */
static void offer_words(const line *typed) {
    const lathe_cli_command *command = typed->command;
    const char *usage = command->usage;
    bool first = typed->words.count == 1;
    if (command->function == lathe_cli_lesson)
        offer_lessons(typed);
    else if (lathe_starts_with(usage, "RUN") && (first || command->most_words == SIZE_MAX))
        offer_runs(typed);
    else if (lathe_starts_with(usage, "RUN"))
        offer_keys_of_run(typed);
    else if (lathe_starts_with(usage, "FILE"))
        offer_files(typed->last, typed->last, first ? ".lua" : "");
    else if (first && strstr(usage, "TASK"))
        offer_tasks(typed->last);
    else if (!first && command->takes_settings)
        offer_keys(typed->last, task_named(typed->words.items[1]), 0);
    if (first && strstr(usage, "COMMAND"))
        offer_commands(typed->last);
    if (first && command->function == lathe_cli_completion)
        offer_list(typed->last, "", "bash,zsh,fish");
}

static void complete(char **words, size_t count) {
    line typed = {.last = words[count - 1]};
    for (size_t i = 0; i + 1 < count; i++) {
        const lathe_option *option =
            lathe_starts_with(words[i], "--") ? lathe_option_named(words[i] + 2) : NULL;
        if (typed.wanting && lathe_same(typed.wanting->name, "runs"))
            typed.runs = words[i];
        else if (lathe_starts_with(words[i], "--runs="))
            typed.runs = words[i] + strlen("--runs=");
        else if (!typed.wanting && words[i][0] != '-' && !strchr(words[i], '='))
            lathe_strings_add(&typed.words, words[i]);
        typed.wanting = option && option->value ? option : NULL;
    }
    typed.command = typed.words.count ? lathe_cli_command_named(typed.words.items[0]) : NULL;
    if (typed.wanting) {
        offer_option_values(&typed);
    } else if (typed.last[0] == '-') {
        offer_options(&typed);
    } else if (typed.command) {
        offer_words(&typed);
    } else if (typed.words.count) {
        offer_keys(typed.last, task_named(typed.words.items[0]), 0);
    } else {
        offer_commands(typed.last);
        offer_tasks(typed.last);
    }
    lathe_strings_free(&typed.words);
}

int lathe_cli_completion(lathe_arguments *arguments) {
    static const char *const scripts[] = {BASH, ZSH, FISH};
    lathe_strings shells = lathe_split("bash,zsh,fish", ',');
    long shell = lathe_strings_find(&shells, arguments->words.items[0]);
    if (shell < 0)
        lathe_refuse_unknown(&arguments->error, "shell", arguments->words.items[0], &shells);
    else if (arguments->words.count > 1)
        complete(arguments->words.items + 1, arguments->words.count - 1);
    else
        fputs(scripts[shell], stdout);
    lathe_strings_free(&shells);
    return 0;
}
