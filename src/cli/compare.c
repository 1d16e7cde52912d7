/* `lathe compare`: runs side by side. */
#include "run/compare.h"

#include "cli/commands.h"
#include "cli/print.h"
#include "cli/view_files.h"

typedef struct {
    lathe_comparison *comparison;
    const char *x;
} compared_views;

static lathe_view *make_view(void *context, const char *name, lathe_error *error) {
    const compared_views *views = context;
    return lathe_comparison_view(views->comparison, name, views->x, error);
}

static void write_files(lathe_arguments *arguments, lathe_comparison *comparison) {
    lathe_json *views = lathe_comparison_views(comparison), *inputs = lathe_json_array();
    for (size_t i = 0; i < comparison->count; i++)
        LATHE_JSON_EACH (input, comparison->records[i]->inputs)
            lathe_json_push(inputs, lathe_json_copy(input))->key = lathe_copy(input->key);
    char *stem = lathe_format("compare-%s", comparison->records[0]->id);
    compared_views context = {comparison, lathe_option_text(arguments, "x")};
    lathe_write_view_files(arguments,
                           &(lathe_view_source){stem, views, inputs, make_view, &context}, NULL);
    for (size_t i = 0; i < comparison->warnings.count; i++)
        lathe_print(stderr, "lathe: warning: %s", comparison->warnings.items[i]);
    free(stem);
    lathe_json_free(inputs);
    lathe_json_free(views);
}

static void print_tables(const lathe_comparison *comparison) {
    static const char *const tables[] = {"differences", "results"};
    for (size_t i = 0; i < LATHE_COUNT(tables); i++) {
        lathe_view *table = lathe_comparison_view(comparison, tables[i], NULL, NULL);
        fputs(i ? "\n" : "", stdout);
        lathe_print_table(table);
        lathe_view_free(table);
    }
    for (size_t i = 0; i < comparison->warnings.count; i++) {
        fputs(i ? "" : "\n", stdout);
        lathe_print(stdout, "warning: %s", comparison->warnings.items[i]);
    }
}

int lathe_cli_compare(lathe_arguments *arguments) {
    lathe_record **records = lathe_alloc(arguments->words.count, sizeof *records);
    for (size_t i = 0; i < arguments->words.count && !arguments->error.code; i++) {
        char *dir = lathe_cli_select(arguments, i);
        records[i] = dir ? lathe_record_open(dir, LATHE_READ_LOGS) : NULL;
        if (records[i] && records[i]->damage)
            lathe_refuse(&arguments->error, "%s", records[i]->damage);
        free(dir);
    }
    if (!arguments->error.code) {
        lathe_comparison *comparison =
            lathe_compare(records, arguments->words.count, !lathe_has_option(arguments, "apart"));
        if (lathe_wants_view_files(arguments))
            write_files(arguments, comparison);
        else if (lathe_has_option(arguments, "json"))
            lathe_print_json(lathe_comparison_report(comparison));
        else
            print_tables(comparison);
        lathe_comparison_free(comparison);
    }
    for (size_t i = 0; i < arguments->words.count; i++)
        lathe_record_free(records[i]);
    free(records);
    return 0;
}
