/* Work that a view asks for, outside any run. */
#include "methods/prune/leaves.h"

#include "methods/prune/bits.h"
#include "methods/prune/pass.h"
#include "methods/prune/survey.h"

static void tell(lathe_prune_progress progress, int64_t done, int64_t units) {
    if (progress.report)
        progress.report(progress.context, (double)done / (double)units);
}

static bool finish(lathe_context *context, lathe_prune_setup *setup, lathe_error *error) {
    bool ok = lathe_ok(context) || lathe_fail_from(error, &context->error);
    lathe_prune_setup_close(setup);
    lathe_context_free(context);
    return ok;
}

bool lathe_prune_leaf_measure(const lathe_config *config, lathe_formula_op leaf, const char *folder,
                              lathe_prune_progress progress, lathe_error *error) {
    lathe_context context = {.cancel = progress.cancel};
    lathe_prune_setup setup = {0};
    if (lathe_prune_setup_open(&context, &setup, config)) {
        lathe_prune_survey survey = {&setup, leaf, .folder = folder};
        int64_t units = lathe_prune_survey_units(&survey);
        while (survey.done < units &&
               lathe_prune_survey_advance(&context, &survey, survey.done + 1))
            tell(progress, survey.done, units);
        lathe_prune_survey_close(&survey);
    }
    return finish(&context, &setup, error);
}

static double masked_perplexity(lathe_context *context, const lathe_prune_setup *setup,
                                const lathe_prune_metric *metric, lathe_leaf_places places,
                                lathe_prune_progress progress) {
    uint8_t *masks = lathe_alloc_data(lathe_bits_size(setup), 1, &context->error);
    int unusable = lathe_prune_mask_all(context, setup, metric, places, masks);
    if (unusable >= 0)
        lathe_prune_refuse_scores(lathe_prune_matrix(setup, unusable), &context->error);
    lathe_prune_pass pass = {setup, &setup->evaluation, .masks = masks};
    int64_t units = lathe_prune_pass_units(&pass);
    while (pass.done < units && lathe_prune_pass_advance(context, &pass, pass.done + 1))
        tell(progress, pass.done, units);
    lathe_prune_pass_close(&pass);
    free(masks);
    return pass.perplexity;
}

bool lathe_prune_preview(const lathe_config *config, const char *metric, const char *g_folder,
                         const char *x_folder, lathe_prune_progress progress, double *perplexity,
                         lathe_error *error) {
    lathe_context context = {.cancel = progress.cancel};
    lathe_prune_setup setup = {0};
    lathe_prune_metric chosen = {0};
    if (lathe_formula_read(&chosen.formula, metric, &context.error) &&
        lathe_prune_rule_read(&chosen.rule, config, metric, &context.error) &&
        lathe_prune_setup_open(&context, &setup, config) &&
        lathe_prune_setup_fits(&setup, &chosen.rule, &context.error))
        *perplexity = masked_perplexity(&context, &setup, &chosen,
                                        (lathe_leaf_places){g_folder, x_folder, NULL}, progress);
    return finish(&context, &setup, error);
}
