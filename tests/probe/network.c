/* Tasks that ask an endpoint and fetch a model. Linking this file registers them. */
#include "run/download.h"
#include "run/endpoint.h"

static const lathe_param ask_params[] = {
    {"steps", LATHE_INTEGER, "4", "rounds of two questions", .range = "[1,inf)"},
    LATHE_MAX_TOKENS_PARAM("64"),
    {"out", LATHE_OUTPUT, NULL, "a folder for the artefacts", .flags = 0},
    {0},
};

/* Each step asks one question of its own, and one that every step asks. */
static void ask(lathe_run *run) {
    lathe_endpoint *endpoint = lathe_endpoint_open(run);
    lathe_json *heard = lathe_json_array();
    lathe_stage_open(run, "ask");
    lathe_keep_json(run, "heard", &heard);
    bool all = lathe_stage_enter(run);
    for (int64_t t; all && lathe_step(run, lathe_config_int(lathe_run_config(run), "steps"), &t);) {
        char text[32];
        snprintf(text, sizeof text, "q%d", (int)t);
        lathe_reply replies[2];
        all = lathe_endpoint_ask(endpoint,
                                 (lathe_question[]){{.text = text}, {.text = "again", .order = 1}},
                                 2, replies);
        for (size_t i = 0; i < 2; i++) {
            if (replies[i].kind)
                lathe_json_push(heard, lathe_json_string(replies[i].text));
            lathe_reply_free(&replies[i]);
        }
    }
    lathe_stage_close(run);
    char *joined = lathe_json_plain(heard, 0);
    lathe_result_text(run, "heard", joined);
    free(joined);
    lathe_json_free(heard);
    lathe_endpoint_report(endpoint);
    lathe_endpoint_close(endpoint);
}

static const lathe_param fetch_params[] = {
    {"model", LATHE_INPUT, NULL, "a folder or a name on the hub", .flags = LATHE_OR_HUB},
    {0},
};

static void fetch(lathe_run *run) {
    char *folder = lathe_model_folder(run, "model", LATHE_HUB_MODEL);
    lathe_result_text(run, "folder", folder);
    free(folder);
}

static const lathe_task ask_task = {
    .name = "remote.ask",
    .summary = "ask a served model",
    .params = (const lathe_param *const[]){ask_params, lathe_endpoint_params, NULL},
    .headline = "calls",
    .run = ask,
};

static const lathe_task fetch_task = {
    .name = "remote.fetch",
    .summary = "fetch a model",
    .params = (const lathe_param *const[]){fetch_params, NULL},
    .headline = "folder",
    .run = fetch,
};

static const lathe_method remote = {
    .name = "remote",
    .summary = "try the network",
    .paper = "none",
    .bring = "a server",
    .get = "its answers",
    .demo = "remote.ask",
    .tasks = (const lathe_task *const[]){&ask_task, &fetch_task, NULL},
};

__attribute__((constructor)) static void add_remote(void) {
    lathe_method_add(&remote);
}
