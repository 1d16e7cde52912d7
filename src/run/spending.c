/* The record of privacy spent. It only ever grows, and a family (a run and all forks that descend
 * from it) shares one account: whoever starts copies in what the others have spent. */
#include "run/engine.h"

static bool append_durably(const lathe_run *run, const lathe_json *entries, size_t from,
                           lathe_error *error) {
    lathe_buffer text = {0};
    for (size_t i = from; i < entries->count; i++) {
        lathe_json_write(&text, entries->items[i], false);
        lathe_buffer_char(&text, '\n');
    }
    lathe_lines lines = {0};
    bool ok = !text.length ||
              (lathe_lines_open(&lines, lathe_in(run->dir, "spent.jsonl").text, -1, error) &&
               lathe_lines_write(&lines, &text, error) && lathe_lines_sync(&lines, error));
    lathe_lines_close(&lines);
    lathe_buffer_free(&text);
    return ok;
}

bool lathe_spend(lathe_run *run, lathe_json *entry) {
    lathe_key random = lathe_key_from_system();
    lathe_digest id = lathe_hash(&random, sizeof random);
    id.hex[16] = '\0';
    lathe_json_set_text(entry, "entry", id.hex);
    lathe_json_set_text(entry, "run", lathe_run_id(run));
    lathe_json_set_text(entry, "family", run->family);
    lathe_json_push(run->spent, entry);
    return append_durably(run, run->spent, run->spent->count - 1, lathe_run_error(run));
}

const lathe_json *lathe_spent(const lathe_run *run) {
    return run->spent;
}

static bool is_known(const lathe_json *spent, const lathe_json *entry) {
    LATHE_JSON_EACH (known, spent)
        if (lathe_json_equal(lathe_json_get(known, "entry"), lathe_json_get(entry, "entry")))
            return true;
    return false;
}

static void gather_family(lathe_run *run, const char *runs) {
    lathe_strings names = lathe_folder_list(runs, false);
    for (size_t i = 0; i < names.count; i++) {
        lathe_json *entries = lathe_json_array();
        lathe_lines_read(lathe_in(runs, "%s/spent.jsonl", names.items[i]).text, &(int64_t){0},
                         entries);
        LATHE_JSON_EACH (entry, entries)
            if (lathe_same(lathe_json_get_text(entry, "family", NULL), run->family) &&
                !is_known(run->spent, entry))
                lathe_json_push(run->spent, lathe_json_copy(entry));
        lathe_json_free(entries);
    }
    lathe_strings_free(&names);
}

bool lathe_spent_load(lathe_run *run, lathe_error *error) {
    lathe_lines_read(lathe_in(run->dir, "spent.jsonl").text, &(int64_t){0}, run->spent);
    if (!run->secure || (!run->parent && run->attempt == 1))
        return true;
    size_t own = run->spent->count;
    char *runs = lathe_path_parent(run->dir);
    gather_family(run, runs);
    gather_family(run, lathe_in(runs, ".trash").text);
    free(runs);
    return append_durably(run, run->spent, own, error);
}
