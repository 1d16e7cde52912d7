#include "run/name_list.h"

#include <stdlib.h>

bool lathe_name_list_check(const lathe_config *config, const char *key, const char *what,
                           const char *known, lathe_error *error) {
    lathe_strings names = lathe_split(lathe_config_text(config, key), ',');
    lathe_strings choices = lathe_split(known, ',');
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = lathe_listed(known, names.items[i]) ||
             lathe_refuse_unknown(error, what, names.items[i], &choices);
    lathe_strings_free(&names);
    lathe_strings_free(&choices);
    return ok || lathe_error_at(error, "%s", key);
}

size_t lathe_name_list_tidy(lathe_config *config, const char *key) {
    lathe_strings names = lathe_split(lathe_config_text(config, key), ',');
    size_t count = names.count;
    char *joined = lathe_strings_join(&names, ",");
    if (count)
        lathe_json_set_text(config->values, key, joined);
    free(joined);
    lathe_strings_free(&names);
    return count;
}

bool lathe_name_list_has(const lathe_config *config, const char *key, const char *name) {
    lathe_strings names = lathe_split(lathe_config_text(config, key), ',');
    bool found = lathe_strings_find(&names, name) >= 0;
    lathe_strings_free(&names);
    return found;
}
