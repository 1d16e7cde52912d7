#include "methods/pivot/human.h"
#include "methods/pivot/tasks.h"

#include <unistd.h>

const lathe_param lathe_pivot_params[] = {
    {"selector", LATHE_CHOICE, NULL, "who picks the markers; simulated is no model",
     .choices = "vlm,human,replay,simulated", .flags = LATHE_ESSENTIAL,
     .automatic = "auto: vlm with an endpoint, else simulated on a built-in scene", .paper = "vlm"},
    {"replies", LATHE_INPUT, .help = "for selector=replay: JSON Lines, such as a transcript"},
    {"refine_samples", LATHE_INTEGER, "10", "markers in each later round", .range = "[1,256]",
     .flags = LATHE_LIVE},
    {"top_k", LATHE_INTEGER, "3", "labels to ask for in a round", .range = "[1,256]",
     .flags = LATHE_LIVE},
    {"iterations", LATHE_INTEGER, "3", "rounds of sampling and refitting", .range = "[1,20]",
     .flags = LATHE_LIVE, .smoke = "2"},
    {"parallel", LATHE_INTEGER, "3", "independent instances of the search", .range = "[1,32]",
     .flags = LATHE_FRESH, .smoke = "2"},
    {"final", LATHE_CHOICE, "pick", "an instance ends by asking for one pick, or with their mean",
     .choices = "pick,mean"},
    {"aggregate", LATHE_CHOICE, "ask", "ask between the instances' answers, or average them",
     .choices = "ask,mean"},
    {"min_std", LATHE_NUMBER, "0.05", "the least spread of a fit, as a share of the box's side",
     .range = "(0,1]", .flags = LATHE_LIVE | LATHE_LOG},
    {"radius", LATHE_NUMBER, "0.035", "of a marker, as a share of the short side; 9 px at least",
     .range = "(0,0.25]", .flags = LATHE_FRESH},
    {"max_side", LATHE_INTEGER, "1024", "a larger picture is shrunk to this", .range = "[64,8192]",
     .unit = "px", .flags = LATHE_FRESH, .smoke = "160"},
    {"reask", LATHE_INTEGER, "2", "further tries after a reply with no label", .range = "[0,20]"},
    {"prompt", LATHE_INPUT, .help = "a template file with {instruction}, {k} and {labels}"},
    {"noise", LATHE_NUMBER, "0.02", "the simulated selector's error in judging a distance",
     .range = "[0,10]", .flags = LATHE_LIVE},
    {"blunder", LATHE_NUMBER, "0.15", "how often the simulated selector picks at random",
     .range = "[0,1]", .flags = LATHE_LIVE},
    {"take_over", LATHE_BOOLEAN, "false", "answer the rounds yourself while this is on",
     .flags = LATHE_LIVE},
    {"pick", LATHE_TEXT, NULL, "a person's labels, best first, or undo", .flags = LATHE_COMMAND},
    LATHE_MAX_TOKENS_PARAM("1024"),
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

bool lathe_pivot_prepare(lathe_config *config, const char *own, lathe_error *error) {
    bool served = lathe_config_has(config, "endpoint"),
         scripted = lathe_config_has(config, "replies");
    if (!lathe_config_has(config, "selector")) {
        if (!served && !scripted && lathe_config_has(config, own))
            return lathe_refuse(error,
                                "%s: needs someone to look at it: give endpoint=URL for a "
                                "vision-language model, or selector=human, replay or simulated",
                                own);
        lathe_json_set_text(config->values, "selector",
                            served     ? "vlm"
                            : scripted ? "replay"
                                       : "simulated");
    }
    if (lathe_config_is(config, "selector", "vlm") && !served)
        return lathe_refuse(error, "endpoint: is needed for selector=vlm (an OpenAI-compatible "
                                   "server, such as http://localhost:8080)");
    if (lathe_config_is(config, "selector", "replay") != scripted)
        return lathe_refuse(error, scripted ? "replies: are read only by selector=replay"
                                            : "replies: is needed for selector=replay");
    if (lathe_pivot_person_answers(config->values) && !isatty(STDIN_FILENO))
        return lathe_refuse(error, "%s needs a terminal, and there is none",
                            lathe_config_bool(config, "take_over") ? "take_over:"
                                                                   : "selector: human");
    if (lathe_task_param(config->task, "ablate", NULL) && !lathe_config_has(config, "ablate"))
        lathe_json_set_bool(config->values, "ablate",
                            lathe_config_is(config, "selector", "simulated"));
    return true;
}

bool lathe_pivot_allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                            lathe_error *error) {
    if (!lathe_same(key, "pick"))
        return true;
    if (!lathe_pivot_person_answers(config->values))
        return lathe_refuse(error, "pick: nobody is waiting for one; set take_over=true first");
    return lathe_pivot_is_pick(lathe_json_to_text(value, "")) ||
           lathe_refuse(error, "pick: give labels such as 7,12,3, or undo");
}

const lathe_method lathe_method_pivot = {
    .name = "pivot",
    .summary = "let a VLM point",
    .paper = "PIVOT, ICML 2024",
    .bring = "a photo, a sentence, and a vision-language model behind an endpoint",
    .get = "a pixel or a robot move, with every annotated picture and reply",
    .demo = "pivot.point",
    .tasks = (const lathe_task *const[]){&lathe_pivot_point_task, &lathe_pivot_act_task,
                                         &lathe_pivot_eval_task, &lathe_pivot_control_task, NULL},
};
