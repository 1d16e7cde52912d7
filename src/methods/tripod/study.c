/* A run's inputs. */
#include "methods/tripod/study.h"

#include "methods/tripod/sprites.h"
#include "run/reporting.h"

#include <sys/stat.h>

enum { SPRITE_SIDE = 16, FILES_SIDE = 32, MOST_SIDE = 4096 };

lathe_tripod_study lathe_tripod_study_of(lathe_run *run) {
    return (lathe_tripod_study){run, .context = lathe_run_context(run)};
}

void lathe_tripod_study_free(lathe_tripod_study *study) {
    lathe_image_set_free(&study->images);
    lathe_tripod_sources_free(&study->sources);
    lathe_tripod_model_free(&study->model);
}

bool lathe_tripod_read_images(lathe_tripod_study *study) {
    const lathe_config *config = lathe_run_config(study->run);
    const lathe_tripod_design *design = &study->model.design;
    lathe_error *error = &study->context->error;
    const char *data = lathe_config_text(config, "data");
    int side = (int)lathe_config_int(config, "image_size");
    lathe_fit fit = {design->width ? design->width : side, design->height ? design->height : side,
                     .channels = design->channels};
    if (!data || lathe_same(data, "sprites")) {
        if (fit.width != fit.height || fit.channels == 1)
            return lathe_refuse(error, "data: sprites are square and in colour, and the model was "
                                       "trained on images that are not");
        return lathe_tripod_sprites(&study->images, &study->sources,
                                    fit.width ? fit.width : SPRITE_SIDE, error);
    }
    lathe_image_request request = {"data", data,       LATHE_LABELS_IGNORED,
                                   fit,    FILES_SIDE, study->context->cancel};
    if (!lathe_image_set_load(&study->images, &request, error))
        return false;
    lathe_warn_each(study->run, &study->images.notes);
    return (study->images.width <= MOST_SIDE && study->images.height <= MOST_SIDE) ||
           lathe_refuse(error, "image_size: is needed for images of over %d pixels a side",
                        MOST_SIDE);
}

/* It is looked into a second time, which a pipe would not allow. */
static bool is_archive(const char *path) {
    struct stat info;
    if (!path || *path != '/' || stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    lathe_contents start;
    bool zipped = lathe_read_bytes(&start, path, &(lathe_read_options){.limit = 64}, NULL) &&
                  lathe_starts_with(start.bytes, "PK");
    lathe_contents_free(&start);
    return zipped;
}

bool lathe_tripod_read_sources(lathe_tripod_study *study, const lathe_tripod_matching *matching) {
    const lathe_config *config = lathe_run_config(study->run);
    lathe_context *context = study->context;
    lathe_tripod_sources *sources = &study->sources;
    const char *given = lathe_config_text(config, "sources");
    const char *path = given ? given : lathe_config_text(config, "data");
    if (!given && !is_archive(path))
        return true;
    lathe_tripod_sources_free(sources);
    lathe_strings notes = {0};
    lathe_table *table =
        lathe_tripod_read_table(context, path, LATHE_TRIPOD_SOURCE_ARRAYS, "source", !given);
    if (table && (given || table->width > 1)) {
        lathe_warn_each(study->run, &table->notes);
        lathe_tripod_sources_of(context, sources, table, matching, lathe_config_int(config, "bins"),
                                &notes);
    }
    if (given && sources->names.count < 2)
        lathe_refuse(&context->error, "the scores need 2 factors that vary, and %s has %zu", path,
                     sources->names.count);
    if (sources->names.count < 2)
        lathe_tripod_sources_free(sources);
    if (lathe_ok(context))
        lathe_warn_each(study->run, &notes);
    lathe_strings_free(&notes);
    lathe_table_free(table);
    return lathe_ok(context) || lathe_error_at(&context->error, given ? "sources" : "data");
}

bool lathe_tripod_read_data(lathe_tripod_study *study) {
    const lathe_image_set *images = &study->images;
    if (!lathe_tripod_read_images(study))
        return false;
    if (images->count < 2)
        return lathe_refuse(&study->context->error, "data: training needs at least 2 images");
    if (!lathe_tripod_read_sources(
            study, &(lathe_tripod_matching){"images", images->count, &images->names}))
        return false;
    if (!study->sources.names.count)
        lathe_warn(study->run, "InfoMEC and DCI are left out: they compare latents with two or "
                               "more true factors (sources=). Judge by the traversals instead");
    lathe_result(study->run, "n_images", (double)images->count);
    return true;
}
