/* A file of records: what a pass over it has met, and the whole of it in memory. */
#include "methods/longest/record.h"

#include <inttypes.h>

enum { MOST_PROBLEMS = 1000, MOST_KEYS = 12, TREE_COST = 6 /* bytes held for each of a file's */ };

void lathe_longest_count(lathe_longest_census *census, const lathe_longest_record *record) {
    census->records++;
    census->named += record->named;
    if (!record->problem || ++census->skipped > MOST_PROBLEMS)
        return;
    lathe_strings_take(&census->problems,
                       lathe_format("line %" PRId64 ": %s", record->line, record->problem));
    LATHE_JSON_EACH (member, record->json)
        if (member->key && census->keys.count < MOST_KEYS &&
            lathe_strings_find(&census->keys, member->key) < 0)
            lathe_strings_add(&census->keys, member->key);
}

bool lathe_longest_check_census(const lathe_longest_census *census, const char *path,
                                lathe_error *error) {
    if (census->records > census->skipped)
        return true;
    char *keys = lathe_strings_join(&census->keys, ", ");
    lathe_refuse(error,
                 "%s: no record has a response in a known format (%s%.200s). Lathe reads JSON "
                 "or JSON Lines with instruction and output, conversations, or messages; name "
                 "other keys with prompt_field and response_field",
                 path, *keys ? "the keys seen are " : "",
                 *keys                    ? keys
                 : census->problems.count ? census->problems.items[0]
                                          : "the file is empty");
    free(keys);
    return false;
}

void lathe_longest_census_free(lathe_longest_census *census) {
    lathe_strings_free(&census->problems);
    lathe_strings_free(&census->keys);
    *census = (lathe_longest_census){0};
}

bool lathe_longest_load(lathe_longest_records *records, lathe_longest_census *census,
                        const char *path, const lathe_longest_fields *fields,
                        const atomic_bool *cancel, lathe_error *error) {
    lathe_json_stream *stream = lathe_json_stream_open(path, cancel, error);
    if (!stream)
        return false;
    size_t limit = lathe_memory_limit();
    double bytes = 0;
    for (lathe_json_record raw;
         lathe_json_stream_next(stream, &raw, error) &&
         lathe_memory_fits(bytes += TREE_COST * (double)raw.size, limit, error);) {
        lathe_longest_record *record = LATHE_PUSH(records->items, records->count);
        *record = lathe_longest_record_of(&raw);
        lathe_longest_parse(record, fields);
        lathe_longest_count(census, record);
    }
    census->array = lathe_json_stream_is_array(stream);
    census->cut = lathe_json_stream_is_cut(stream);
    lathe_json_stream_close(stream);
    return !error->code;
}

void lathe_longest_records_free(lathe_longest_records *records) {
    for (size_t i = 0; i < records->count; i++)
        lathe_longest_record_free(&records->items[i]);
    free(records->items);
    *records = (lathe_longest_records){0};
}
