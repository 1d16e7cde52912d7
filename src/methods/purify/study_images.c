/* Reading a study's images, and matching their labels to the classifier's. */
#include "methods/purify/study.h"

#include "base/number.h"
#include "run/reporting.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { FASHION_SIDE = 28, HELD_OUT_ONE_IN = 5 };

/* Grey pictures often come in three equal channels: all BMP files, and the JPEG files that
 * purify.apply writes. */
static bool only_looks_grey(const lathe_image_set *set) {
    bool grey = set->names.count && set->channels == 3;
    for (int64_t row = 0; grey && row < set->count; row++) {
        lathe_bitmap image = {0};
        grey = lathe_image_set_bitmap(&image, set, row, NULL);
        for (int64_t i = 0; grey && i < 3L * image.width * image.height; i += 3)
            grey = image.pixels[i] == image.pixels[i + 1] && image.pixels[i] == image.pixels[i + 2];
        lathe_bitmap_free(&image);
    }
    return grey;
}

static bool read_set(const lathe_purify_study *study, lathe_image_set *set, const char *key,
                     const char *source, lathe_labelling labels, lathe_fit fit,
                     lathe_error *error) {
    lathe_image_set_free(set);
    *set = (lathe_image_set){0};
    fit.channels = 0; /* a count that the model does not take is refused, not converted */
    lathe_image_request request = {key, source, labels, fit, .cancel = study->context->cancel};
    if (!lathe_image_set_load(set, &request, error))
        return false;
    bool takes_grey =
        study->classifier.preprocess.fit.channels == 1 || study->denoiser.design.shape[0] == 1;
    if (!takes_grey || !only_looks_grey(set))
        return true;
    lathe_image_set_free(set);
    request.fit.channels = 1;
    return lathe_image_set_load(set, &request, error);
}

static bool has_size(lathe_fit fit) {
    return fit.width || fit.shortest_edge || fit.crop_width;
}

static bool exceeds(const lathe_image_set *set, const lathe_fit *fit) {
    lathe_bitmap form =
        lathe_fit_form(fit, &(lathe_bitmap){set->width, set->height, set->channels, NULL});
    return set->width > form.width && set->height > form.height;
}

/* Images keep their size, and the classifier resizes them inside. Only if they differ in size, or
 * are larger than it looks at, do they get its size as they are read. */
static bool read_sized(lathe_purify_study *study, lathe_image_set *set, const char *key,
                       lathe_labelling labels, lathe_fit fit) {
    const char *source = lathe_config_text(study->config, key);
    lathe_fit models = study->classifier.preprocess.fit;
    lathe_error error = {0};
    bool ok = read_set(study, set, key, source, labels, fit, &error);
    if (!ok && lathe_same(source, "fashion-mnist") && !lathe_config_has_own_input(study->config) &&
        !lathe_json_get(study->config->given, key) && error.code == LATHE_BAD_INPUT) {
        lathe_warn(study->run, "%s. This run uses digits, enlarged, in its place", error.message);
        error = (lathe_error){0};
        fit = has_size(fit) ? fit : (lathe_fit){.width = FASHION_SIDE, .height = FASHION_SIDE};
        ok = read_set(study, set, key, "digits", labels, fit, &error);
    } else if (!has_size(fit) && has_size(models) && (!ok || exceeds(set, &models))) {
        error = (lathe_error){0};
        ok = read_set(study, set, key, source, labels, models, &error);
        if (ok)
            lathe_warn(study->run, "%s: the images were brought to the model's %dx%d pixels", key,
                       set->width, set->height);
    }
    if (ok)
        lathe_warn_each(study->run, &set->notes);
    if (!ok && lathe_ends_with(error.message, "of one size"))
        return lathe_refuse(&study->context->error, "%s, or else set image_size", error.message);
    return ok || lathe_fail_from(&study->context->error, &error);
}

static bool take_rows(lathe_purify_images *images, const lathe_image_set *set, const int64_t *order,
                      int64_t first, int64_t end, lathe_error *error) {
    *images = (lathe_purify_images){
        set, lathe_alloc_data((size_t)(end - first + 1), sizeof(int64_t), error),
        .count = end - first};
    for (int64_t i = 0; images->rows && i < images->count; i++)
        images->rows[i] = order ? order[first + i] : first + i;
    return images->rows;
}

/* Data without a test set of its own gives a fifth of its images, the same whatever the seed. */
static bool split_data(lathe_purify_study *study, bool needs_test) {
    const lathe_image_set *data = &study->data;
    lathe_error *error = &study->context->error;
    bool has_both = data->train_count > 0 && data->train_count < data->count;
    int64_t cut = has_both ? data->train_count : data->count, *order = NULL;
    if (needs_test && !has_both) {
        if (data->count < HELD_OUT_ONE_IN)
            return lathe_refuse(
                error, "data: %" PRId64 " images are too few to hold some out; give test too",
                data->count);
        if (!(order = lathe_alloc_data((size_t)data->count, sizeof *order, error)))
            return false;
        lathe_rng rng = lathe_rng_seeded(0, "split");
        lathe_rng_permutation(&rng, order, data->count);
        cut -= data->count / HELD_OUT_ONE_IN;
        lathe_log(study->run, "data has no test set, so a fifth of it is held out");
    }
    bool ok = take_rows(&study->train, data, order, 0, cut, error) &&
              (!needs_test || take_rows(&study->test, data, order, cut, data->count, error));
    free(order);
    return ok;
}

/* Class folders come one after another, so a limit takes the first images of each in turn. */
static bool apply_limit(lathe_purify_images *images, int64_t limit, lathe_error *error) {
    const lathe_image_set *set = images->set;
    if (!limit || limit >= images->count)
        return true;
    if (set->names.count && set->labels) {
        int64_t *chosen = lathe_alloc_data((size_t)limit, sizeof *chosen, error), taken = 0;
        if (!chosen)
            return false;
        int64_t *turns = lathe_alloc(set->classes.count + 1, sizeof *turns);
        for (int64_t turn = 0; taken < limit; turn++) {
            memset(turns, 0, (set->classes.count + 1) * sizeof *turns);
            for (int64_t i = 0; i < images->count && taken < limit; i++)
                if (turns[set->labels[images->rows[i]] + 1]++ == turn)
                    chosen[taken++] = images->rows[i];
        }
        free(turns);
        free(images->rows);
        images->rows = chosen;
    }
    images->count = limit;
    return true;
}

static lathe_fit fit_asked(const lathe_purify_study *study) {
    int side = (int)lathe_config_int(study->config, "image_size");
    return (lathe_fit){.width = side, .height = side};
}

bool lathe_purify_read_images(lathe_purify_study *study) {
    const lathe_purify_needs *needs = &study->needs;
    lathe_error *error = &study->context->error;
    bool has_own = lathe_config_has(study->config, needs->key),
         is_input = lathe_same(needs->key, "input");
    lathe_fit fit = fit_asked(study);
    lathe_image_set *own = &study->own;
    if (has_own) {
        if (!read_sized(study, own, needs->key,
                        !needs->classifier ? LATHE_LABELS_IGNORED
                        : is_input         ? LATHE_LABELS_OPTIONAL
                                           : LATHE_LABELS_NEEDED,
                        fit))
            return false;
        int64_t first = !is_input && own->train_count < own->count ? own->train_count : 0;
        if (!take_rows(&study->test, own, NULL, first, own->count, error))
            return false;
        fit =
            has_size(own->fit) ? own->fit : (lathe_fit){.width = own->width, .height = own->height};
    }
    bool labelled =
        study->trains_classifier || needs->labelled_training || (!has_own && needs->classifier);
    if (labelled || study->trains_denoiser || !has_own) {
        if (!read_sized(study, &study->data, "data",
                        labelled ? LATHE_LABELS_NEEDED : LATHE_LABELS_IGNORED, fit) ||
            !split_data(study, !has_own))
            return false;
    }
    return apply_limit(&study->test, needs->limit, error);
}

/* The class that a name stands for, by the first rule that fits all of a set's names. */
typedef enum { BY_NAME, BY_NUMBER, BY_SYNONYM, BY_ORDER, NO_RULE } matching;

/* ImageNet's classes are lists, such as "tench, Tinca tinca". -1 unless just one has the name. */
static int64_t class_listing(const lathe_strings *known, const char *name) {
    int64_t found = -1, count = 0;
    for (size_t i = 0; i < known->count; i++) {
        lathe_strings synonyms = lathe_split(known->items[i], ',');
        for (size_t j = 0; j < synonyms.count; j++)
            if (strcasecmp(synonyms.items[j], name) == 0 && found != (int64_t)i) {
                found = (int64_t)i;
                count++;
            }
        lathe_strings_free(&synonyms);
    }
    return count == 1 ? found : -1;
}

static int64_t class_of(const lathe_strings *known, const lathe_strings *names, size_t index,
                        matching rule) {
    if (rule == BY_NAME)
        return lathe_strings_find(known, names->items[index]);
    if (rule == BY_SYNONYM)
        return class_listing(known, names->items[index]);
    char *end;
    double number = lathe_strtod(names->items[index], &end);
    bool is_number = end > names->items[index] && !*end;
    if (rule == BY_ORDER)
        return !is_number && names->count == known->count ? (int64_t)index : -1;
    return is_number && number >= 0 && number < (double)known->count && number == floor(number)
               ? (int64_t)number
               : -1;
}

bool lathe_purify_match_labels(lathe_purify_study *study, lathe_purify_images *images,
                               const char *key) {
    const lathe_image_set *set = images->set;
    if (!set || !set->labels)
        return true;
    const lathe_strings *known = &study->classifier.classes, *names = &set->classes;
    lathe_error *error = &study->context->error;
    int64_t *classes = lathe_alloc(names->count + 1, sizeof *classes);
    size_t most_matched = 0;
    matching rule = BY_NAME;
    for (; rule < NO_RULE; rule++) {
        size_t matched = 0;
        while (matched < names->count &&
               (classes[matched] = class_of(known, names, matched, rule)) >= 0)
            matched++;
        if (matched == names->count)
            break;
        most_matched = matched > most_matched ? matched : most_matched;
    }
    bool optional = lathe_same(key, "input");
    if (rule == NO_RULE && optional)
        lathe_warn(study->run,
                   "input: '%s' is not one of the model's classes, so accuracy is not measured",
                   names->items[most_matched]);
    else if (rule == NO_RULE)
        lathe_refuse(
            error,
            "%s: the label '%s' is not one of the model's %zu classes, by name or by number from 0",
            key, names->items[most_matched], known->count);
    else
        images->labels = lathe_alloc_data((size_t)images->count + 1, sizeof *images->labels, error);
    if (rule == BY_ORDER)
        lathe_warn(
            study->run,
            "%s: its classes are not named as the model's, and were matched in order: '%s' is '%s'",
            key, names->items[0], known->items[0]);
    for (int64_t i = 0; images->labels && i < images->count; i++) {
        int64_t label = set->labels[images->rows[i]];
        images->labels[i] = label < 0 ? -1 : classes[label];
        if (label < 0 && !optional)
            lathe_refuse(error, "%s: image %" PRId64 " has no label", key, images->rows[i]);
    }
    free(classes);
    return !error->code;
}

lathe_tensor *lathe_purify_images_at(lathe_context *context, const lathe_purify_images *images,
                                     const lathe_tensor *places) {
    int64_t *rows = lathe_scratch(context, places->count, sizeof *rows);
    if (!rows)
        return lathe_poison();
    for (int64_t i = 0; i < places->count; i++)
        rows[i] = images->rows[((const int64_t *)places->data)[i]];
    return lathe_image_set_batch(context, images->set, rows, 0, places->count);
}

lathe_tensor *lathe_purify_images_from(lathe_context *context, const lathe_purify_images *images,
                                       int64_t first, int64_t count) {
    return lathe_image_set_batch(context, images->set, images->rows + first, 0,
                                 count < images->count - first ? count : images->count - first);
}

lathe_tensor *lathe_purify_labels(lathe_context *context, const lathe_purify_images *images) {
    return images->labels
               ? lathe_tensor_view(context, lathe_vector(LATHE_I64, images->labels, images->count))
               : NULL;
}
