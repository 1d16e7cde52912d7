#include "methods/moe/images.h"

#include "base/number.h"
#include "tensor/op.h"

#include <math.h>

enum { OWN_TEST_ROWS = 1000, MOST_HELD_PIXELS = 1 << 25, TOKENS_AT_ONCE = 1024 };

/* By its name. Where no name is a number, as in fashion-mnist, also by its place from 0. */
static long class_named(const lathe_strings *classes, const char *name) {
    long found = lathe_strings_find(classes, name);
    double number, other;
    if (found >= 0 || !lathe_number_parse(name, &number))
        return found;
    bool numbered = false;
    for (size_t i = 0; i < classes->count; i++)
        if (lathe_number_parse(classes->items[i], &other)) {
            numbered = true;
            found = other == number ? (long)i : found;
        }
    bool is_place = number >= 0 && number < (double)classes->count && number == floor(number);
    return !numbered && is_place ? (long)number : found;
}

static bool choose_classes(lathe_moe_images *images, const lathe_moe_source *source,
                           lathe_error *error) {
    const lathe_image_set *set = images->set;
    lathe_strings wanted = lathe_split(source->classes, ',');
    int64_t *places = lathe_alloc(set->classes.count, sizeof *places);
    for (size_t i = 0; i < wanted.count && !error->code; i++) {
        long found = class_named(&set->classes, wanted.items[i]);
        if (found >= 0)
            places[found] = 1;
        else if (!lathe_refuse_unknown(error, "label", wanted.items[i], &set->classes))
            lathe_error_at(error, "classes");
    }
    for (size_t i = 0; i < set->classes.count; i++) {
        places[i] = !wanted.count || places[i] ? (int64_t)images->classes.count : -1;
        if (places[i] >= 0)
            lathe_strings_add(&images->classes, set->classes.items[i]);
    }
    if (images->classes.count < 2)
        lathe_refuse(error, "%s: at least two classes are needed",
                     wanted.count ? "classes" : source->key);
    images->labels = lathe_alloc_data((size_t)set->count, sizeof *images->labels, error);
    for (int64_t row = 0; images->labels && row < set->count; row++)
        images->labels[row] = set->labels[row] < 0 ? -1 : places[set->labels[row]];
    free(places);
    lathe_strings_free(&wanted);
    return !error->code;
}

void lathe_moe_spread(const int64_t *rows, int64_t total, int64_t count, int64_t *to) {
    for (int64_t i = 0; i < count; i++)
        to[i] = rows[i * total / count];
}

/* Keeps the first rows. If they come class by class, that would lose classes: then it spreads. */
static int64_t limited(const lathe_moe_images *images, int64_t *rows, int64_t count,
                       int64_t limit) {
    if (count <= limit)
        return count;
    size_t changes = 0;
    for (int64_t i = 1; i < count; i++)
        changes += images->labels[rows[i]] != images->labels[rows[i - 1]];
    if (changes < images->classes.count)
        lathe_moe_spread(rows, count, limit, rows);
    return limit;
}

/* Tests on the set's own split, or on every fifth row: of all, or if `by_class` of each class. */
static void deal(lathe_moe_images *images, bool own_test, bool by_class) {
    int64_t *seen = lathe_alloc(images->classes.count, sizeof *seen);
    images->train_count = images->test_count = 0;
    for (int64_t row = 0; row < images->set->count; row++) {
        int64_t label = images->labels[row];
        if (label < 0)
            continue;
        if (own_test ? row >= images->set->train_count : seen[by_class ? label : 0]++ % 5 == 4)
            images->test[images->test_count++] = row;
        else
            images->train[images->train_count++] = row;
    }
    free(seen);
}

/* As when the labels go round in fives or tens. A class of one row would be lost either way. */
static bool tests_a_whole_class(const lathe_moe_images *images) {
    int64_t *unseen = lathe_alloc(images->classes.count, sizeof *unseen);
    for (int64_t i = 0; i < images->test_count; i++)
        unseen[images->labels[images->test[i]]]++;
    for (int64_t i = 0; i < images->train_count; i++)
        unseen[images->labels[images->train[i]]] = 0;
    bool whole = false;
    for (size_t i = 0; i < images->classes.count; i++)
        whole = whole || unseen[i] > 1;
    free(unseen);
    return whole;
}

static bool split(lathe_moe_images *images, const lathe_moe_source *source, lathe_error *error) {
    const lathe_image_set *set = images->set;
    images->train = lathe_alloc_data((size_t)set->count, sizeof *images->train, error);
    images->test = lathe_alloc_data((size_t)set->count, sizeof *images->test, error);
    if (error->code)
        return false;
    bool own_test = false;
    for (int64_t row = set->train_count; row < set->count; row++)
        own_test = own_test || images->labels[row] >= 0;
    deal(images, own_test, false);
    if (!own_test && tests_a_whole_class(images))
        deal(images, false, true);
    int64_t train = images->train_count, test = images->test_count;
    if (!train || !test)
        return lathe_refuse(
            error, "%s: %s", source->key,
            train ? "at least five labelled images of a class are needed, to test on one"
                  : "there is no labelled image to train on");
    int64_t most = source->test_limit ? source->test_limit : own_test ? OWN_TEST_ROWS : test;
    images->train_count = limited(images, images->train, train, source->limit);
    images->test_count = limited(images, images->test, test, most);
    return true;
}

bool lathe_moe_images_load(lathe_context *context, lathe_moe_images *images,
                           const lathe_moe_source *source) {
    lathe_error *error = &context->error;
    lathe_image_request request = {
        source->key, source->source, LATHE_LABELS_NEEDED,
        .fit = {source->size, source->size, .channels = source->channels, .filter = LATHE_BILINEAR},
        .cancel = context->cancel};
    const lathe_image_set *set = images->set = source->loaded ? source->loaded : &images->own;
    if ((!source->loaded && !lathe_image_set_load(&images->own, &request, error)) ||
        !choose_classes(images, source, error) || !split(images, source, error))
        return false;
    if (images->test_count * set->channels * set->height * set->width > MOST_HELD_PIXELS)
        return true;
    lathe_arena_mark scope = lathe_scope_open(context);
    images->test_pixels = lathe_tensor_own(
        context, lathe_image_set_batch(context, set, images->test, 0, images->test_count));
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

void lathe_moe_images_free(lathe_moe_images *images) {
    lathe_image_set_free(&images->own);
    lathe_strings_free(&images->classes);
    lathe_tensor_free(images->test_pixels);
    free(images->labels);
    free(images->train);
    free(images->test);
    *images = (lathe_moe_images){0};
}

/* How many of the exam's rows from `first` to `end` are right. */
static int64_t mark(lathe_context *context, const lathe_moe_network *network,
                    const lathe_moe_images *images, const lathe_moe_exam *exam, int64_t first,
                    int64_t end) {
    const int64_t *rows = exam->rows ? exam->rows : images->test;
    lathe_tensor *pixels =
        !exam->rows && images->test_pixels
            ? lathe_op_slice(context, images->test_pixels, 0, first, end)
            : lathe_image_set_batch(context, images->set, rows + first, 0, end - first);
    lathe_moe_pass pass = {exam->pruning, .tally = exam->tally};
    lathe_tensor *p =
        lathe_op_softmax(context, lathe_moe_forward(context, network, pixels, &pass), 1);
    p = lathe_op_reshape(context, p, LATHE_SHAPE(-1, end - first, network->design.classes));
    p = lathe_op_mean(context, p, 0, false);
    lathe_tensor *picks = lathe_op_argmax(context, p, 1, false);
    int64_t right = 0;
    for (int64_t i = 0; i < picks->count; i++) {
        int64_t pick = ((int64_t *)picks->data)[i];
        right += pick == images->labels[rows[first + i]];
        if (exam->predicted) {
            exam->predicted[first + i] = pick;
            exam->probability[first + i] = lathe_tensor_at(p, i * network->design.classes + pick);
        }
    }
    return right;
}

double lathe_moe_accuracy(lathe_context *context, const lathe_moe_network *network,
                          const lathe_moe_images *images, const lathe_moe_exam *exam) {
    const lathe_moe_routing *routing = &network->design.routing;
    int64_t count = exam->count ? exam->count : images->test_count, right = 0;
    int64_t batch = routing->capacity > 0 && !routing->by_expert
                        ? exam->batch
                        : (TOKENS_AT_ONCE - 1) / routing->tokens + 1;
    bool before = lathe_no_grad(context, true);
    for (int64_t first = 0; first < count && lathe_ok(context); first += batch) {
        lathe_arena_mark scope = lathe_scope_open(context);
        right += mark(context, network, images, exam, first,
                      first + batch < count ? first + batch : count);
        lathe_scope_close(context, scope);
    }
    lathe_no_grad(context, before);
    return lathe_ok(context) ? (double)right / (double)count : NAN;
}
