/* The vision study's views, results and files. */
#include "methods/moe/study.h"

#include "base/number.h"
#include "run/reporting.h"
#include "run/view_images.h"
#include "tensor/op.h"

#include <ctype.h>
#include <math.h>

enum { SHOWN_IMAGES = 6, SHOWN_LAYERS = 3, NAMED_EXPERTS = 16 };

static const char *const result_names[LATHE_MOE_ACC_COUNT] = {
    "acc_pretrained", "acc_finetuned", "acc_pruned", "acc_retuned",
    "acc_random",     "acc_reverse",   "acc_usage",  "acc_router_norm"};

static void tint_patches(lathe_picture *picture, const lathe_moe_design *design,
                         const int64_t *experts) {
    int patch = design->patch, across = design->image_size / patch;
    for (int token = 0; token < across * across; token++)
        if (experts[token] >= 0)
            lathe_picture_tint(picture, token % across * patch, token / across * patch, patch,
                               patch, lathe_picture_hue((size_t)experts[token]), 0.55);
}

static lathe_view *patches_view(const lathe_moe_design *design, const lathe_tensor *pixels,
                                const int64_t *best) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, "Each patch by its expert");
    int experts = design->shape.experts / design->shape.groups;
    view->caption =
        lathe_format("Of its experts, the one with the highest gate. A grey patch got none.%s",
                     experts > NAMED_EXPERTS ? " The colours repeat after 16." : "");
    int count = (int)pixels->shape[0], size = design->image_size, layers = design->shape.layers;
    int shown = layers < SHOWN_LAYERS ? layers : SHOWN_LAYERS;
    for (int row = 0; row < shown; row++) {
        int layer = shown > 1 ? row * (layers - 1) / (shown - 1) : 0;
        lathe_strings_take(&view->rows, lathe_format("layer %d", layer));
        for (int i = 0; i < count; i++) {
            const float *planes = (float *)pixels->data + i * (pixels->count / count);
            tint_patches(lathe_view_add_planes(view, row, i, planes, (int)pixels->shape[1], size,
                                               size, 0, 1),
                         design, best + (layer * count + i) * design->routing.tokens);
        }
    }
    for (int e = 0; e < experts && e < NAMED_EXPERTS; e++) {
        char *name = lathe_format("%d", e);
        lathe_view_add_series(view, name, LATHE_STYLE_USUAL);
        free(name);
    }
    return view;
}

void lathe_moe_show_patches(const lathe_moe_study *study, const lathe_moe_network *network,
                            const lathe_moe_images *images, lathe_moe_pruning pruning) {
    lathe_context *context = study->context;
    const lathe_moe_design *design = &network->design;
    int64_t rows[SHOWN_IMAGES];
    int64_t count = images->test_count < SHOWN_IMAGES ? images->test_count : SHOWN_IMAGES;
    lathe_moe_spread(images->test, images->test_count, count, rows);
    lathe_arena_mark scope = lathe_scope_open(context);
    bool before = lathe_no_grad(context, true);
    lathe_moe_pass pass = {
        pruning,
        .tally.best = lathe_scratch(context, design->shape.layers * count * design->routing.tokens,
                                    sizeof(int64_t))};
    lathe_tensor *pixels = lathe_image_set_batch(context, images->set, rows, 0, count);
    lathe_moe_forward(context, network, pixels, &pass);
    if (lathe_ok(context)) {
        lathe_view *view = patches_view(design, pixels, pass.tally.best);
        for (int64_t i = 0; i < count; i++) { /* a bare number would be taken for an expert's */
            const char *name = images->classes.items[images->labels[rows[i]]];
            lathe_strings_take(
                &view->columns,
                lathe_format("%s%s", isdigit((unsigned char)*name) ? "class " : "", name));
        }
        lathe_show(study->run, "patches", view);
    }
    lathe_no_grad(context, before);
    lathe_scope_close(context, scope);
}

void lathe_moe_show_trial(const lathe_moe_study *study, const lathe_moe_trial *trial, bool final) {
    lathe_moe_pruning pruning = lathe_moe_pruning_of(study, trial);
    lathe_moe_board_post(study->run,
                         &(lathe_moe_board){&trial->scores, trial->kept,
                                            trial->accuracy[LATHE_MOE_ACC_PRUNED], .final = final});
    lathe_moe_show_patches(study, &trial->retuned, &study->data, pruning);
}

void lathe_moe_show_curve(const lathe_moe_study *study) {
    lathe_moe_shape shape = study->design.shape;
    lathe_show(
        study->run, "curve",
        lathe_moe_curve_view(shape, study->curve, lathe_moe_depth_of(study->cut, shape).removed));
}

void lathe_moe_report_accuracies(const lathe_moe_study *study) {
    for (int result = 0; result < LATHE_MOE_ACC_COUNT; result++) {
        double total = 0;
        for (int index = 0; index < study->repeats; index++)
            total += study->trials[index].accuracy[result];
        /* A cut that was stopped early must not keep an earlier one's figure. */
        if (!isnan(total) || (study->round > 1 && lathe_stopping(study->run)))
            lathe_result(study->run, result_names[result], total / study->repeats);
    }
}

static void save_model(const lathe_moe_study *study, const char *name,
                       const lathe_moe_network *network, lathe_moe_pruning pruning,
                       double accuracy) {
    if (isnan(accuracy))
        return;
    lathe_json *about = lathe_json_copy(study->about);
    bool is_base = network == &study->trials->base;
    lathe_json_set(about, "classes",
                   is_base && study->given_about
                       ? lathe_json_copy(lathe_json_get(study->given_about, "classes"))
                       : lathe_json_strings(is_base ? &study->pre.classes : &study->data.classes));
    lathe_json_set_number(about, "accuracy", accuracy);
    char *file = lathe_format("%s.safetensors", name);
    lathe_moe_network_save(study->context, network, pruning, about,
                           lathe_artifact(study->run, name, file));
    free(file);
    lathe_json_free(about);
}

static void write_predictions(const lathe_moe_study *study, const lathe_moe_exam *exam) {
    const lathe_moe_images *data = &study->data;
    lathe_csv csv;
    if (!lathe_report_open(study->run, &csv, "predictions", "image,label,predicted,probability"))
        return;
    for (int64_t i = 0; i < data->test_count; i++) {
        char *name = lathe_image_set_name(data->set, data->test[i]);
        lathe_csv_text(&csv, name);
        lathe_csv_text(&csv, data->classes.items[data->labels[data->test[i]]]);
        lathe_csv_text(&csv, data->classes.items[exam->predicted[i]]);
        lathe_csv_number(&csv, exam->probability[i]);
        lathe_csv_end_row(&csv);
        free(name);
    }
    lathe_report_close(study->run, &csv);
}

/* The pruned model as it is delivered: retuned, if that was asked for. */
static void save_pruned(const lathe_moe_study *study, const lathe_moe_trial *trial) {
    lathe_context *context = study->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_moe_exam exam = {
        lathe_moe_pruning_of(study, trial), .batch = lathe_config_int(study->config, "batch"),
        .predicted = lathe_scratch(context, study->data.test_count, sizeof(int64_t)),
        .probability = lathe_scratch(context, study->data.test_count, sizeof(double))};
    double accuracy = lathe_moe_accuracy(context, &trial->retuned, &study->data, &exam);
    save_model(study, "pruned", &trial->retuned, exam.pruning, accuracy);
    if (lathe_ok(context))
        write_predictions(study, &exam);
    lathe_scope_close(context, scope);
}

static void log_repeats(const lathe_moe_study *study) {
    for (int index = 0; study->repeats > 1 && index < study->repeats; index++) {
        lathe_buffer line = {0};
        for (int result = 0; result < LATHE_MOE_ACC_COUNT; result++)
            lathe_buffer_format(&line, " %s=%s", result_names[result],
                                lathe_format_short(study->trials[index].accuracy[result], 4).text);
        lathe_log(study->run, "repeat %d:%s", index + 1, line.data);
        lathe_buffer_free(&line);
    }
}

/* Whether a copy of the artefact `base` would land on the input of that name. */
static bool out_holds_base(const lathe_config *config) {
    const char *out = lathe_config_text(config, "out"), *base = lathe_config_text(config, "base");
    char *copy = out && base ? lathe_path_join(out, "base.safetensors") : NULL;
    bool holds = copy && lathe_same_file(copy, base);
    free(copy);
    return holds;
}

void lathe_moe_report(const lathe_moe_study *study) {
    lathe_run *run = study->run;
    const lathe_moe_trial *trial = study->trials;
    const double *accuracy = trial->accuracy;
    lathe_moe_pruning whole = {0};
    lathe_moe_report_accuracies(study);
    log_repeats(study);
    if (!out_holds_base(study->config))
        save_model(study, "base", &trial->base, whole, accuracy[LATHE_MOE_ACC_PRETRAINED]);
    save_model(study, "finetuned", &trial->tuned, whole, accuracy[LATHE_MOE_ACC_FINETUNED]);
    if (!study->cut)
        return;
    lathe_moe_pruning pruning = lathe_moe_pruning_of(study, trial);
    lathe_result(run, "params_removed",
                 (double)lathe_moe_removed_parameters(&study->design, pruning));
    if (!isnan(accuracy[LATHE_MOE_ACC_PRUNED]))
        lathe_result(run, "flops_ratio", trial->pruned_products / trial->products);
    lathe_moe_report_kept(run, study->design.shape, trial->kept);
    save_pruned(study, trial);
    lathe_moe_save_scores(run, &(lathe_moe_board){.scores = &trial->scores}, trial->kept, NULL);
    lathe_artifact_view(run, "curve", "curve.csv", "curve");
    lathe_moe_show_trial(study, trial, true);
}

/* The fine-tuned model that the run saved, on the images that its keys name. */
static double retest(const lathe_inspection *request, lathe_moe_shape shape, const bool *kept) {
    lathe_context context = {.cancel = request->cancel};
    lathe_moe_network network = {0};
    lathe_moe_images images = {0};
    char *path = lathe_path_join(request->dir, "artifacts/finetuned.safetensors");
    lathe_json *about = lathe_moe_network_load(&context, &network, path);
    double accuracy = NAN;
    if (about && memcmp(&network.design.shape, &shape, sizeof shape) == 0) {
        lathe_moe_source source = lathe_moe_source_of(request->config, &network.design);
        if (lathe_same(source.source, "digits") && !source.classes && network.design.classes == 5)
            source.classes = LATHE_MOE_LATER_DIGITS;
        lathe_moe_exam exam = {{kept, lathe_config_is(request->config, "router", "drop")},
                               .batch = lathe_config_int(request->config, "batch")};
        if (lathe_moe_images_load(&context, &images, &source))
            accuracy = lathe_moe_accuracy(&context, &network, &images, &exam);
    }
    free(path);
    lathe_json_free(about);
    lathe_moe_images_free(&images);
    lathe_moe_network_free(&network);
    lathe_context_free(&context);
    return accuracy;
}

lathe_view *lathe_moe_vision_experts(const lathe_inspection *request, lathe_error *error) {
    return lathe_moe_board_view(request, retest, error);
}
