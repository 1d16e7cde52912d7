#include "run/function.h"

#include "run/control.h"

bool lathe_function_is_file(const char *text) {
    return text && lathe_ends_with(text, ".lua");
}

lathe_function *lathe_function_open(lathe_run *run, lathe_function_source source,
                                    lathe_error *error) {
    if (!lathe_engine_services.load_function) {
        lathe_fail(error, LATHE_FAILED, "%s: this program has no Lua", source.key);
        return NULL;
    }
    char *path = NULL;
    source.run = run;
    if (lathe_function_is_file(source.text))
        source.text = path = run ? lathe_inputs_use_lua(run, source.key, source.text, error)
                                 : lathe_path_absolute(source.text);
    lathe_function *function =
        source.text ? lathe_engine_services.load_function(&source, error) : NULL;
    free(path);
    return function;
}

void lathe_function_close(lathe_function *function) {
    if (function)
        function->close(function);
}

void lathe_function_anchor(lathe_config *config, const char *key) {
    if (!lathe_function_is_file(lathe_config_text(config, key)))
        return;
    char *path = lathe_path_absolute(lathe_config_text(config, key));
    lathe_json_set_text(config->values, key, path);
    if (lathe_json_get(config->given, key))
        lathe_json_set_text(config->given, key, path);
    free(path);
}

bool lathe_function_allow_edit(const char *key, const lathe_json *value, lathe_error *error) {
    const char *text = lathe_json_to_text(value, NULL);
    if (!lathe_function_is_file(text) || *text == '/' || lathe_starts_with(text, "~/"))
        return true;
    char *path = lathe_path_absolute(text);
    lathe_refuse(error, "%s: an edit needs the file's full path, such as %s", key, path);
    free(path);
    return false;
}
