/* Tells of records that were skipped or got no grade. */
#include "methods/longest/tasks.h"

#include <inttypes.h>

enum { MOST_WARNINGS = 8 };

static void list_skipped(lathe_run *run, const char *key, const lathe_longest_census *census) {
    char *lines = lathe_strings_join(&census->problems, "\n"), *text = lathe_format("%s\n", lines);
    char *name = lathe_format("skipped_%s", key), *file = lathe_format("skipped-%s.txt", key);
    lathe_artifact_text(run, name, file, text);
    lathe_warn(run, "%s: skipped %" PRId64 " records in all; %s lists %s", key, census->skipped,
               file,
               census->skipped > (int64_t)census->problems.count ? "the first thousand" : "them");
    free(file);
    free(name);
    free(text);
    free(lines);
}

void lathe_longest_warn_of(lathe_run *run, const char *key, const lathe_longest_census *census) {
    const lathe_config *config = lathe_run_config(run);
    const char *path = lathe_config_text(config, key), *name = path ? lathe_path_name(path) : key;
    for (size_t i = 0; i < census->problems.count && i < MOST_WARNINGS; i++)
        lathe_warn(run, "%s: skipped %s", name, census->problems.items[i]);
    if (census->skipped > MOST_WARNINGS)
        list_skipped(run, key, census);
    if (census->cut)
        lathe_warn(run, "%s ends before its array does, so records may be missing", name);
    if (!census->named && lathe_same(key, "data"))
        lathe_warn(run, "%s: no record has the keys that prompt_field and response_field name",
                   name);
}

void lathe_longest_warn_unscored(lathe_run *run, int64_t unscored) {
    if (unscored)
        lathe_warn(run, "%" PRId64 " of the records got no grade, and were ranked last", unscored);
}
