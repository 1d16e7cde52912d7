#include "script/user_call.h"

#include "script/host.h"

/* The state lasts for one call. So nothing carries over, and a resumed run gets the same answers.
 */
lathe_json *lathe_script_call_function(const lathe_function_source *source, lathe_json *argument,
                                       lathe_error *error) {
    lathe_lua lua = {.mode = "config", .interrupt = source->cancel, .recorder = source->run};
    if (!lathe_lua_open(&lua, error)) {
        lathe_json_free(argument);
        return NULL;
    }
    lathe_json *request = lathe_json_object();
    lathe_json_set_text(request, "key", source->key);
    lathe_json_set_text(request, "path", source->text);
    lathe_json_set_text(request, "arguments", source->arguments);
    lathe_json_set(request, "argument", argument);
    lathe_error cause = {0};
    lathe_json *answer = lathe_lua_call(&lua, "lathe.calls", "once", request, &cause);
    if (!answer && lathe_lua_interrupted(&lua))
        lathe_fail(error, LATHE_CANCELLED, "interrupted");
    else if (!answer)
        lathe_refuse(error, "%s", cause.message);
    lathe_lua_close(&lua);
    return answer;
}
