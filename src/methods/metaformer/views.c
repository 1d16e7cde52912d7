#include "methods/metaformer/views.h"

#include "numeric/order.h"

#include <inttypes.h>
#include <math.h>

enum { THUMBNAIL = 96, MOST_CLASSES = 20, MOST_SUPPORT = 2, MOST_QUERIES = 6 };

lathe_picture *lathe_metaformer_thumbnail(lathe_view *view, int row, int column,
                                          const lathe_image_set *set, int64_t image) {
    lathe_bitmap whole, small = {0};
    lathe_fit fit = {.shortest_edge =
                         set->height > THUMBNAIL && set->width > THUMBNAIL ? THUMBNAIL : 0};
    lathe_picture *picture = NULL;
    if (lathe_image_set_bitmap(&whole, set, image, NULL) &&
        lathe_bitmap_fit(&small, &whole, &fit, NULL) && small.width <= LATHE_PICTURE_MOST_SIDE &&
        small.height <= LATHE_PICTURE_MOST_SIDE)
        picture = lathe_view_add_picture(view, row, column, small.pixels, small.channels,
                                         small.height, small.width);
    lathe_bitmap_free(&whole);
    lathe_bitmap_free(&small);
    return picture;
}

static const char *class_name(const lathe_metaformer_episode *episode, int64_t label) {
    return episode->support_set->classes.items[episode->classes[label]];
}

static bool has_probe(const lathe_metaformer_labelling *labelling) {
    return labelling->trace.probe && labelling->model.pta;
}

/* A patch is tinted by how far its attention is above an even share, up to the strongest's. */
static void lay_probe(lathe_picture *picture, const lathe_metaformer_labelling *labelling,
                      int64_t image) {
    const lathe_image_set *set = labelling->episode->support_set;
    int patch = (int)labelling->model.vit->design.patch, columns = set->width / patch;
    int64_t tokens = lathe_metaformer_token_count(labelling->model.vit, set);
    int64_t all = labelling->episode->support.count * tokens;
    const double *probe = labelling->trace.probe;
    double even = 1 / (double)all, most = even * 1.001;
    for (int64_t i = 0; i < all; i++)
        most = i % tokens ? fmax(most, probe[i]) : most;
    for (int i = 0; i + 1 < tokens; i++) {
        int left = i % columns * patch, top = i / columns * patch;
        int x = left * picture->width / set->width, y = top * picture->height / set->height;
        lathe_picture_tint(picture, x, y, (left + patch) * picture->width / set->width - x,
                           (top + patch) * picture->height / set->height - y, lathe_picture_hue(0),
                           0.7 * fmax(probe[image * tokens + 1 + i] - even, 0) / (most - even));
    }
}

static int add_support(lathe_view *view, const lathe_metaformer_labelling *labelling, int label) {
    const lathe_metaformer_episode *episode = labelling->episode;
    int column = 0;
    for (int64_t i = 0; i < episode->support.count && column < MOST_SUPPORT; i++) {
        if (episode->support.labels[i] != label)
            continue;
        lathe_picture *picture = lathe_metaformer_thumbnail(
            view, label, column++, episode->support_set, episode->support_rows[i]);
        if (!picture)
            continue;
        picture->frame = LATHE_FRAME_ACCENT;
        if (has_probe(labelling))
            lay_probe(picture, labelling, i);
    }
    return column;
}

/* Those that the class got, evenly spread from its most confident to its least. */
static void add_queries(lathe_view *view, const lathe_metaformer_labelling *labelling, int label,
                        int first_column) {
    const lathe_metaformer_episode *episode = labelling->episode;
    int64_t classes = episode->support.classes;
    lathe_ranked *got = NULL;
    size_t count = 0;
    for (int64_t i = 0; i < episode->queries; i++) {
        const float *answer = labelling->answers + i * classes;
        if (!isnan(*answer) && lathe_metaformer_pick(answer, classes) == label)
            *LATHE_PUSH(got, count) = (lathe_ranked){exp((double)answer[label]), i};
    }
    lathe_rank_falling(got, count);
    for (size_t i = 0; i < count && i < MOST_QUERIES; i++) {
        lathe_ranked one = got[count > MOST_QUERIES ? i * (count - 1) / (MOST_QUERIES - 1) : i];
        int64_t truth = episode->truth[one.index];
        lathe_picture *picture = lathe_metaformer_thumbnail(
            view, label, first_column + (int)i, episode->query_set, episode->query_rows[one.index]);
        if (!picture)
            continue;
        picture->frame = truth < 0        ? LATHE_FRAME_NONE
                         : truth == label ? LATHE_FRAME_GOOD
                                          : LATHE_FRAME_BAD;
        picture->caption = picture->frame == LATHE_FRAME_BAD
                               ? lathe_copy(class_name(episode, truth))
                               : lathe_format("%.0f%%", 100 * one.value);
    }
    free(got);
}

static const char *mode_name(const lathe_metaformer_labelling *labelling) {
    return labelling->mode.transductive ? "transductive" : "inductive";
}

lathe_view *lathe_metaformer_grid(const lathe_metaformer_labelling *labelling) {
    const lathe_metaformer_episode *episode = labelling->episode;
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, NULL);
    lathe_metaformer_score score = lathe_metaformer_score_of(episode, labelling->answers);
    view->title = score.scored
                      ? lathe_format("Episode, %s: %.0f of %" PRId64 " right", mode_name(labelling),
                                     score.accuracy * (double)score.scored, score.scored)
                      : lathe_format("Episode, %s", mode_name(labelling));
    int shown =
            episode->support.classes < MOST_CLASSES ? (int)episode->support.classes : MOST_CLASSES,
        widest = 0;
    for (int label = 0; label < shown; label++) {
        int width = add_support(view, labelling, label);
        widest = width > widest ? width : widest;
        lathe_strings_add(&view->rows, class_name(episode, label));
    }
    for (int label = 0; label < shown; label++)
        add_queries(view, labelling, label, widest);
    int rows, columns;
    lathe_view_images_size(view, &rows, &columns);
    for (int i = 0; i < columns; i++)
        lathe_strings_add(&view->columns, i < widest ? "support" : "query");
    if (has_probe(labelling))
        lathe_view_add_series(view, "probe's attention", LATHE_STYLE_USUAL);
    view->caption =
        lathe_format("%s queries, most confident first.%s",
                     shown < episode->support.classes ? "The first classes, and some of their"
                                                      : "Some examples, then some of each class's",
                     score.scored ? " Errors show their true class." : "");
    return view;
}

lathe_view *lathe_metaformer_heatmap(const lathe_metaformer_labelling *labelling) {
    const lathe_metaformer_episode *episode = labelling->episode;
    const lathe_metaformer_trace *trace = &labelling->trace;
    if (!trace->attention) {
        lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "Sample attention");
        lathe_replace(&view->text,
                      trace->probe && labelling->model.msa
                          ? "There are too many support images to show."
                          : "Images attend to each other only with an adapter and msa=true.");
        return view;
    }
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    int64_t support = episode->support.count, side = trace->side, chunk = labelling->mode.chunk;
    view->title = lathe_format("Sample attention, %s", mode_name(labelling));
    lathe_replace(&view->caption,
                  "Support (s), then queries (q) as they were asked. Blank cells are masked.");
    lathe_replace(&view->value.label, "attention");
    lathe_view_label(view, "attended", "attending");
    for (int64_t i = 0; i < side; i++) {
        char *name = i < support
                         ? lathe_format("s %s", class_name(episode, episode->support.labels[i]))
                         : lathe_format("q%" PRId64, labelling->first_order[i - support]);
        lathe_strings_add(&view->rows, name);
        lathe_strings_take(&view->columns, name);
    }
    double *values = lathe_view_grid(view);
    for (int64_t i = 0; i < side; i++)
        for (int64_t j = 0; j < side; j++)
            if (j < support || j == i ||
                (i >= support && (j - support) / chunk < (i - support) / chunk))
                values[i * side + j] = trace->attention[i * side + j];
    return view;
}

static char *stored_path(const char *dir, const char *view, const char *mode) {
    return lathe_format("%s/%s-%s.json", dir, view, mode);
}

void lathe_metaformer_store_views(lathe_run *run, const lathe_metaformer_labelling *labelling) {
    for (int i = 0; i < 2; i++) {
        lathe_view *view =
            i ? lathe_metaformer_heatmap(labelling) : lathe_metaformer_grid(labelling);
        lathe_json *json = lathe_view_to_json(view);
        char *path =
            stored_path(lathe_run_dir(run), i ? "attention" : "episode", mode_name(labelling));
        lathe_json_save(json, path, LATHE_WRITE_QUICK, lathe_run_error(run));
        free(path);
        lathe_json_free(json);
        lathe_view_free(view);
    }
}

lathe_view *lathe_metaformer_stored_view(const lathe_inspection *request, lathe_error *error) {
    bool transductive = lathe_config_is(request->config, "mode", "transductive");
    char *path =
        stored_path(request->dir, request->view, transductive ? "transductive" : "inductive");
    lathe_view *view = NULL;
    if (lathe_path_exists(path)) {
        lathe_json *json = lathe_json_load(path, error);
        view = json ? lathe_view_from_json(json, error) : NULL;
        lathe_json_free(json);
    } else {
        view = lathe_view_new(LATHE_VIEW_TEXT, NULL);
        lathe_replace(&view->text, "Episodes appear once meta-tuning begins.");
    }
    free(path);
    return view;
}
