#include "methods/prune/inspector.h"
#include "methods/prune/tasks.h"

const lathe_method lathe_method_prune = {
    .name = "prune",
    .summary = "sparsify an LLM",
    .paper = "Pruner-Zero: Evolving Symbolic Pruning Metric from Scratch, ICML 2024",
    .bring = "a Hugging Face language model and some text",
    .get = "a pruned model, the perplexity that it cost, and a picture of which weights went",
    .demo = "prune.search",
    .tasks = (const lathe_task *const[]){&lathe_prune_apply_task, &lathe_prune_compare_task,
                                         &lathe_prune_search_task, &lathe_prune_inspect_task, NULL},
};
