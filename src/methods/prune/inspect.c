/* prune.inspect: the masks of anybody's pruned folder, from its weights alone. */
#include "io/npy_writer.h"
#include "methods/prune/census.h"
#include "methods/prune/identity.h"
#include "methods/prune/inspect_scene.h"
#include "methods/prune/inspector.h"
#include "nn/lm_source.h"
#include "run/download.h"
#include "tensor/ops.h"

const lathe_param lathe_prune_inspector_params[] = {
    {"show", LATHE_CHOICE, "mask", "what the open matrix is coloured by", LATHE_VIEW_ONLY,
     .choices = "mask,weight,score,diff"},
    {"shade", LATHE_CHOICE, "energy",
     "the whole model by share of squared weight removed, sparsity or disagreement",
     LATHE_VIEW_ONLY, .choices = "energy,sparsity,diff"},
    {"versus", LATHE_TEXT, NULL, "the second mask of a diff: a formula, or a pruned folder",
     LATHE_VIEW_ONLY, .automatic = "against, the run's own, or magnitude"},
    {"matrix", LATHE_TEXT, NULL, "the matrix to draw while no cell is selected: 0.mlp.up_proj",
     LATHE_VIEW_ONLY, .automatic = "the first"},
    {0},
};

const lathe_param lathe_prune_inspector_metric[] = {
    {"metric", LATHE_TEXT, NULL, "a formula whose masks the views preview", LATHE_VIEW_ONLY,
     .automatic = "the run's own"},
    {0},
};

static const lathe_param own_params[] = {
    {"model", LATHE_INPUT, NULL, "a pruned LLaMA or GPT-2 model: its folder, or its hub name",
     LATHE_ESSENTIAL | LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN, .automatic = "generated"},
    {"against", LATHE_INPUT, NULL, "another pruned folder, whose masks are compared",
     .flags = LATHE_ESSENTIAL},
    {"pattern", LATHE_TEXT, "none", "count the groups that keep more than N of M inputs: 2:4",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"sparsity", LATHE_NUMBER, "0.5", "the share of weights that a preview removes",
     LATHE_VIEW_ONLY, .range = "[0,1]"},
    {"group", LATHE_CHOICE, NULL, "where a preview's weights compete", LATHE_VIEW_ONLY,
     .choices = "row,matrix", .automatic = "row; matrix for magnitude"},
    {"out", LATHE_OUTPUT,
     .help = "a folder that gets a copy of the table, the picture and the masks"},
    {0},
};

/* With nothing to inspect, the built-in model is pruned by magnitude. */
static lathe_lm *generate(lathe_run *run, lathe_lm *dense) {
    lathe_context *context = lathe_run_context(run);
    lathe_prune_rule rule = {.sparsity = 0.5, .whole_matrix = true};
    lathe_prune_pattern_parse(&rule, lathe_config_text(lathe_run_config(run), "pattern"),
                              &context->error);
    for (int i = 0; i < dense->design.blocks * dense->matrices && lathe_ok(context); i++) {
        lathe_lm_weight *weight = dense->layers[i / dense->matrices].matrices[i % dense->matrices];
        size_t count = (size_t)(weight->out * weight->in);
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *values = lathe_lm_read(context, dense, weight),
                     *sizes = lathe_op_abs(context, values);
        uint8_t *removed = lathe_arena_alloc(&context->arena, count, 1, &context->error);
        if (lathe_ok(context) &&
            lathe_prune_rule_fits(&rule, weight->name, weight->in, &context->error)) {
            lathe_prune_choose(&rule, sizes->data, weight->out, weight->in, removed);
            for (size_t k = 0; k < count; k++)
                if (removed[k])
                    ((float *)values->data)[k] = 0;
            lathe_lm_replace(context, weight, values);
        }
        lathe_scope_close(context, scope);
    }
    const char *folder = lathe_artifact(run, "model", "model");
    lathe_result_text(run, "label", "generated");
    lathe_log(run, "no model was given, so the built-in one was pruned by magnitude");
    return lathe_lm_save(context, dense, folder) ? lathe_lm_open(folder, &context->error) : NULL;
}

static void add_mask(lathe_npy_writer *writer, const lathe_lm_weight *weight) {
    enum { ROWS = 64 };
    float *values = lathe_alloc(ROWS * (size_t)weight->in, sizeof *values);
    uint8_t *kept = lathe_alloc(ROWS * (size_t)weight->in, 1);
    lathe_npy_declare(writer, weight->name,
                      (lathe_array){LATHE_U8, 2, {weight->out, weight->in}, NULL}, true);
    for (int64_t first = 0; first < weight->out; first += ROWS) {
        int64_t rows = weight->out - first < ROWS ? weight->out - first : ROWS;
        lathe_lm_read_rows(weight, first, rows, values);
        for (int64_t i = 0; i < rows * weight->in; i++)
            kept[i] = values[i] != 0;
        lathe_npy_add(writer, kept, (size_t)(rows * weight->in));
    }
    free(kept);
    free(values);
}

/* The steps show progress and keep nothing, so a resumed run first adds the matrices before them.
 */
static void save_masks(lathe_run *run, const lathe_lm *lm) {
    const char *path = lathe_artifact(run, "masks", "masks.npz");
    lathe_npy_writer *writer = lathe_npy_open(path, lathe_run_error(run));
    int64_t count = (int64_t)lm->design.blocks * lm->matrices, done = 0;
    lathe_stage_open(run, "masks");
    for (int64_t step, entered = lathe_stage_enter(run); entered && lathe_step(run, count, &step);)
        for (; done <= step; done++) {
            add_mask(writer, lathe_prune_nth_matrix(lm, done));
            lathe_model_folder_release(lm->folder, &lathe_prune_nth_matrix(lm, done)->stored);
        }
    lathe_stage_close(run);
    for (; done < count && !lathe_stopping(run) && lathe_ok(lathe_run_context(run)); done++)
        add_mask(writer, lathe_prune_nth_matrix(lm, done));
    if (done == count)
        lathe_npy_commit(writer, lathe_run_error(run));
    else
        lathe_npy_discard(writer);
}

/* The picture comes last, so its keys are checked first. */
static bool can_be_drawn(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    lathe_inspection request = {.config = config, .dir = lathe_run_dir(run)};
    lathe_inspect_scene scene;
    if (lathe_inspect_open(&scene, &request, lathe_config_is(config, "show", "diff"), error) &&
        lathe_inspect_find(scene.dense, lathe_config_text(config, "matrix"), error) >= 0 &&
        (scene.a.problem.code || scene.b.problem.code)) {
        const lathe_inspect_side *side = scene.a.problem.code ? &scene.a : &scene.b;
        lathe_fail_from(error, &side->problem);
        lathe_error_at(error, "%s", side->name);
    }
    lathe_inspect_close(&scene);
    return !error->code;
}

static void inspect(lathe_run *run) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    const char *model = lathe_config_text(config, "model");
    char *folder = model && !lathe_same(model, LATHE_LM_BUILTIN)
                       ? lathe_model_folder(run, "model", LATHE_HUB_MODEL)
                       : NULL;
    lathe_lm_source source;
    lathe_lm *given =
        lathe_lm_source_open(context, &source, &(lathe_lm_request){folder, .no_tokenizer = true})
            ? lathe_lm_open(source.folder, &context->error)
            : NULL;
    lathe_lm *made = given && !model ? generate(run, given) : NULL, *pruned = model ? given : made;
    if (pruned && lathe_prune_identity_note(lathe_run_dir(run), given, &context->error) &&
        can_be_drawn(run) && lathe_prune_report_census(run, pruned, made ? given : NULL)) {
        save_masks(run, pruned);
        lathe_artifact_view(run, "mask", "mask.png", "mask");
    }
    lathe_lm_free(made);
    lathe_lm_free(given);
    lathe_lm_source_close(&source);
    free(folder);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    const char *metric = lathe_config_text(config, "metric");
    if (lathe_config_has(config, "model") && !lathe_json_get(config->given, "shade"))
        lathe_json_set_text(config->values, "shade",
                            "sparsity"); /* the dense weights are unknown */
    if (!lathe_config_has(config, "model") && lathe_config_has(config, "against"))
        return lathe_refuse(error, "model: is needed, to compare 'against' with");
    if (metric && !lathe_formula_is_file(metric) &&
        !lathe_formula_parse(&(lathe_formula){0}, metric, error))
        return lathe_error_at(error, "metric");
    return lathe_prune_pattern_parse(&(lathe_prune_rule){0}, lathe_config_text(config, "pattern"),
                                     error);
}

static const lathe_view_spec views[] = {LATHE_PRUNE_INSPECTOR_VIEWS(true), {0}};

const lathe_task lathe_prune_inspect_task = {
    .name = "prune.inspect",
    .summary = "count and draw the masks of any pruned model",
    .params = (const lathe_param *const[]){own_params, lathe_prune_inspector_metric,
                                           lathe_prune_inspector_params, NULL},
    .views = views,
    .headline = "sparsity",
    .prepare = prepare,
    .run = inspect,
};
