/* A plan as Markdown, with every assumption that went into it. */
#include "base/escape.h"
#include "base/number.h"
#include "methods/scale/question.h"

#include <math.h>

static lathe_label count(double value) {
    return lathe_format_count(value);
}

static lathe_label setting(const lathe_config *config, const char *key) {
    return lathe_format_short(lathe_config_number(config, key), 6);
}

static void add_answer(lathe_buffer *out, const lathe_scale_question *q,
                       const lathe_scale_spread *spread) {
    const lathe_scale_plan *plan = &q->plan;
    char *total = lathe_scale_total_text(q, plan->best_total);
    lathe_buffer_format(out,
                        "# Training plan\n\nTrain **%s parameters on %s tokens**, to a loss of %s. "
                        "With inference, that takes %s: %.1f%% %s than the baseline, which is the "
                        "model of equal loss that is cheapest to train.",
                        count(plan->best.params).text, count(plan->best.tokens).text,
                        lathe_format_short(plan->loss, 5).text, total, 100 * fabs(1 - plan->ratio),
                        plan->ratio > 1 ? "more" : "less");
    free(total);
    double unit = q->in_dollars ? q->request_tokens : 1;
    if (plan->breakeven > 0)
        lathe_buffer_format(out, " The extra training is repaid after %s %s.",
                            count(plan->breakeven / q->goal.demand * q->served / unit).text,
                            q->in_dollars ? "requests" : "inference tokens");
    if (plan->data_limited)
        lathe_buffer_add(out, " The plan uses all of the data; with more it would cost less.");
    if (spread->reached)
        lathe_buffer_format(out,
                            "\n\nOver %zu bootstrap draws of the law, 95%% of the optima have %s "
                            "to %s parameters and %s to %s tokens.",
                            spread->reached, count(spread->params.low).text,
                            count(spread->params.high).text, count(spread->tokens.low).text,
                            count(spread->tokens.high).text);
}

static void add_comparison(lathe_buffer *out, const lathe_scale_question *q) {
    lathe_view *table = lathe_scale_comparison(q);
    char *header = lathe_strings_join(&table->columns, " | ");
    lathe_buffer_format(out, "\n\n| %s |\n|---|---|---|---|\n", header);
    free(header);
    LATHE_JSON_EACH (row, table->cells) {
        LATHE_JSON_EACH (cell, row)
            lathe_buffer_format(out, "| %s ", cell->text);
        lathe_buffer_add(out, "|\n");
    }
    lathe_view_free(table);
}

static void add_warnings(lathe_buffer *out, const lathe_scale_question *q,
                         const lathe_scale_spread *spread) {
    lathe_strings warnings = {0};
    lathe_scale_add_warnings(&warnings, q, spread);
    for (size_t i = 0; i < warnings.count; i++) {
        lathe_buffer_add(out, i ? "- " : "\n## Warnings\n\n- ");
        lathe_escape_markdown(out, warnings.items[i]);
        lathe_buffer_char(out, '\n');
    }
    lathe_strings_free(&warnings);
}

static void add_goal(lathe_buffer *out, const lathe_scale_question *q) {
    static const char *const targets[LATHE_SCALE_TARGET_KINDS][2] = {
        {"a loss of ", " nats a token"},
        {"the loss of the compute-optimal model with ", " parameters"},
        {"the loss of the compute-optimal model on ", " tokens"},
        {"the loss of the compute-optimal model for ", " training FLOPs"},
        {"the loss of ", " parameters"},
        {"the least loss within a lifetime budget of ", ""},
    };
    const lathe_scale_goal *goal = &q->goal;
    lathe_label value =
        goal->by == LATHE_SCALE_BY_LOSS ? lathe_format_short(goal->target, 6) : count(goal->target);
    lathe_buffer_format(out, "- **Target:** %s%s%s", targets[goal->by][0], value.text,
                        targets[goal->by][1]);
    if (goal->by == LATHE_SCALE_BY_MODEL)
        lathe_buffer_format(out, " trained on %s tokens", count(goal->target_tokens).text);
    lathe_buffer_format(out,
                        ".\n- **Objective:** lifetime %s, at 6 FLOPs a parameter for a training "
                        "token and 2 for an inference token.\n- **Training data:** ",
                        q->in_dollars ? "dollars" : "FLOPs");
    if (isfinite(goal->max_tokens))
        lathe_buffer_format(out, "at most %s tokens.\n", count(goal->max_tokens).text);
    else
        lathe_buffer_add(out, "unlimited, and never repeated.\n");
}

static void add_law(lathe_buffer *out, const lathe_scale_question *q, const lathe_config *config) {
    char *law = lathe_scale_law_text(&q->evidence.law);
    const lathe_scale_span *fitted = q->evidence.fitted;
    lathe_buffer_add(out, "- **Law:** ");
    lathe_escape_markdown(out, q->evidence.name);
    lathe_buffer_format(out, "%s: `%s`, for N parameters and D tokens.",
                        q->edited ? ", with edited coefficients" : "", law);
    free(law);
    if (isfinite(fitted[LATHE_SCALE_PARAMS].high))
        lathe_buffer_format(
            out, " Its runs have %s to %s parameters, %s to %s tokens, and ratios of %s to %s.",
            count(fitted[0].low).text, count(fitted[0].high).text, count(fitted[1].low).text,
            count(fitted[1].high).text, count(fitted[2].low).text, count(fitted[2].high).text);
    if (lathe_config_has(config, "data"))
        lathe_buffer_format(out, " It was fitted with `starts=%s huber_delta=%s drop_worst=%s`.",
                            setting(config, "starts").text, setting(config, "huber_delta").text,
                            setting(config, "drop_worst").text);
    lathe_buffer_add(out, " A law holds for one tokenizer, one kind of data and one way of "
                          "counting parameters (with or without embeddings).\n");
}

static void add_machine(lathe_buffer *out, const char *use, const lathe_scale_machine *machine) {
    lathe_buffer_format(out, "- **%s:** `%s` in %s at $%s an hour, with %s%s", use, machine->gpu,
                        machine->dtype, lathe_format_short(machine->price, 4).text,
                        isnan(machine->peak) ? "no known peak" : count(machine->peak).text,
                        isnan(machine->peak) ? "" : " FLOP/s at its peak");
}

char *lathe_scale_report(const lathe_scale_question *q, const lathe_config *config) {
    lathe_buffer out = {0};
    lathe_scale_spread spread = lathe_scale_solve_draws(&q->evidence, &q->goal);
    add_answer(&out, q, &spread);
    add_comparison(&out, q);
    add_warnings(&out, q, &spread);
    lathe_buffer_add(&out, "\n## Assumptions\n\n");
    add_goal(&out, q);
    add_law(&out, q, config);
    lathe_buffer_format(&out,
                        "- **Demand:** %s tokens, in %s requests of %s input and %s output tokens. "
                        "It is the same for every model of equal loss.\n",
                        count(q->served).text, count(q->served / q->request_tokens).text,
                        setting(config, "input_tokens").text,
                        setting(config, "output_tokens").text);
    add_machine(&out, "Training", &q->train);
    lathe_buffer_format(&out, ", and an MFU of %s.\n", setting(config, "train_mfu").text);
    add_machine(&out, "Inference", &q->infer);
    lathe_buffer_format(&out,
                        ", and an MFU of %s for prompts and %s for replies. Neither price nor MFU "
                        "depends on the model's size.\n",
                        setting(config, "prefill_mfu").text, setting(config, "decode_mfu").text);
    return lathe_buffer_take(&out);
}
