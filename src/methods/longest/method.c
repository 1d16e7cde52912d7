#include "methods/longest/tasks.h"

#include "run/endpoint.h"

const lathe_param lathe_longest_record_params[] = {
    {"unit", LATHE_CHOICE, NULL, "what a response's length is counted in", LATHE_FRESH,
     .choices = "tokens,chars,words", .automatic = "tokens with a model, else chars"},
    {"prompt_field", LATHE_TEXT, NULL, "the key of the prompt, in a layout of your own",
     LATHE_FRESH, .automatic = "detected"},
    {"response_field", LATHE_TEXT, NULL, "the key of the response, in a layout of your own",
     LATHE_FRESH, .automatic = "detected"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files",
     .flags = LATHE_ESSENTIAL},
    {0},
};

const lathe_param lathe_longest_selection_params[] = {
    {"turns", LATHE_CHOICE, "all", "the assistant turns that count towards a record's length",
     LATHE_FRESH, .choices = "all,first"},
    {"dedupe", LATHE_BOOLEAN, "false", "of records with the same prompt, keep only the longest",
     .flags = LATHE_FRESH},
    {"stratify", LATHE_TEXT, NULL, "a field whose values share k in proportion to their records",
     .flags = LATHE_FRESH},
    {"score_field", LATHE_TEXT, "score",
     "with by=score, the field to rank by; the endpoint grades records without it",
     .flags = LATHE_FRESH},
    LATHE_MAX_TOKENS_PARAM("1024"),
    {0},
};

const lathe_param lathe_longest_template_params[] = {
    {"template", LATHE_CHOICE, "auto",
     "how turns are marked; auto is chatml if the tokenizer has its tokens", LATHE_FRESH,
     .choices = "auto,plain,chatml"},
    {"bos", LATHE_BOOLEAN, "false", "start each sequence with the model's BOS token",
     .flags = LATHE_FRESH},
    {0},
};

const lathe_method lathe_method_longest = {
    .name = "longest",
    .summary = "pick tuning data",
    .paper = "Long Is More for Alignment, ICML 2024",
    .bring = "an instruction data set as JSON or JSON Lines, of any size",
    .get = "its longest records, a model fine-tuned on them, and a judge's verdict on that model",
    .demo = "longest.finetune",
    .tasks =
        (const lathe_task *const[]){&lathe_longest_select_task, &lathe_longest_refine_task,
                                    &lathe_longest_finetune_task, &lathe_longest_judge_task, NULL},
};
