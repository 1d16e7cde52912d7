#include "methods/pivot/views.h"

#include "base/number.h"
#include "methods/pivot/words.h"
#include "run/view_images.h"

#include <math.h>

lathe_view *lathe_pivot_view_new(const lathe_pivot_session *session, lathe_view_kind kind,
                                 const char *title) {
    const char *mark = lathe_pivot_disclaimer(session);
    char *marked = mark ? lathe_format("%s (%s)", title, mark) : lathe_copy(title);
    lathe_view *view = lathe_view_new(kind, marked);
    free(marked);
    return view;
}

static lathe_picture *add_picture(lathe_pivot_session *session, lathe_view *view, int row,
                                  int column, lathe_pivot_picture_size size,
                                  lathe_pivot_overlay overlay) {
    lathe_bitmap drawn = {0};
    if (!lathe_pivot_scene_draw(&session->scene, size, overlay, &drawn,
                                lathe_run_error(session->run)))
        return NULL;
    lathe_picture *picture =
        lathe_view_add_picture(view, row, column, drawn.pixels, 3, drawn.height, drawn.width);
    lathe_bitmap_free(&drawn);
    return picture;
}

/* What a search came to, short enough for a title that also has the stand-in's mark. */
static void name_answer(const lathe_pivot_scene *scene, const double *answer, char name[48]) {
    if (scene->space.moves)
        snprintf(name, 48, "The move");
    else if (!scene->has_box)
        snprintf(name, 48, "The answer: x %.0f, y %.0f", answer[0], answer[1]);
    else if (lathe_pivot_scene_hit(scene, answer))
        snprintf(name, 48, "A hit");
    else
        snprintf(name, 48, "Missed by %.0f px", ceil(lathe_pivot_scene_outside(scene, answer)));
}

static char *caption_of(const lathe_pivot_session *session, const lathe_pivot_overlay *overlay) {
    const lathe_pivot_space *space = &session->scene.space;
    lathe_buffer text = {0};
    if (session->variant != LATHE_PIVOT_FULL)
        lathe_buffer_format(&text, "A smaller search, for comparison: %s. ",
                            lathe_pivot_variant_name(session->variant));
    if (!overlay->answer)
        lathe_buffer_add(&text, "Picks are highlighted, and their fit is magenta.");
    else
        lathe_buffer_format(&text, "The ring is the answer%s",
                            space->moves   ? ":"
                            : overlay->box ? ", the frame the target."
                                           : ".");
    for (int i = 0; overlay->answer && space->moves && i < lathe_pivot_size(space); i++)
        lathe_buffer_format(&text, " %s%s", lathe_format_short(overlay->answer[i], 2).text,
                            i + 1 < lathe_pivot_size(space) ? "," : " m.");
    return lathe_buffer_take(&text);
}

static void show_picture(lathe_pivot_session *session, lathe_pivot_overlay overlay) {
    const lathe_pivot_space *space = &session->scene.space;
    const lathe_pivot_round *round = overlay.round;
    char name[48] = "The scene";
    if (overlay.answer)
        name_answer(&session->scene, overlay.answer, name);
    else if (round)
        lathe_pivot_round_name(round, name);
    lathe_view *view = lathe_pivot_view_new(session, LATHE_VIEW_IMAGES, name);
    lathe_picture *picture = add_picture(session, view, 0, 0, LATHE_PIVOT_FOR_VIEW, overlay);
    if (picture)
        lathe_replace(&picture->caption, session->scene.instruction);
    for (int i = 0; picture && round && i < round->count; i++) {
        lathe_point at = lathe_pivot_disc_of(space, lathe_pivot_action(round, space, i)).centre;
        double scale = (double)picture->width / space->shown_width;
        bool picked = false;
        for (int n = 0; n < round->picked; n++)
            picked = picked || round->picks[n] == i;
        char label[16];
        snprintf(label, sizeof label, "%d", round->labels[i]);
        lathe_picture_add_label(picture, at.x * scale, at.y * scale, label, picked);
    }
    if (overlay.outcome)
        view->caption = caption_of(session, &overlay);
    lathe_show(session->run, "picture", view);
}

static void add_thumbnail(lathe_pivot_session *session, lathe_view *view, int row, int column,
                          const lathe_pivot_round *round) {
    lathe_picture *picture = add_picture(session, view, row, column, LATHE_PIVOT_THUMBNAIL,
                                         (lathe_pivot_overlay){round, .outcome = true});
    if (!picture)
        return;
    lathe_buffer caption = {0};
    for (int n = 0; n < round->picked; n++)
        lathe_buffer_format(&caption, "%s%d", n ? " " : "", round->labels[round->picks[n]]);
    lathe_replace(&picture->caption, round->picked  ? caption.data
                                     : round->tries ? "no label"
                                                    : "?");
    picture->frame = round->tries && !round->picked ? LATHE_FRAME_BAD : LATHE_FRAME_NONE;
    lathe_buffer_free(&caption);
}

static void show_grid(lathe_pivot_session *session) {
    const lathe_pivot_search *search = session->search;
    lathe_view *view = lathe_pivot_view_new(session, LATHE_VIEW_IMAGES, "Instances by rounds");
    int sampled = session->rules.iterations;
    for (int n = 0; n < search->count; n++)
        for (int turn = sampled; turn < search->instances[n].turns; turn++)
            if (search->instances[n].rounds[turn].kind == LATHE_PIVOT_SAMPLED)
                sampled = turn + 1;
    for (int turn = 0; turn < sampled; turn++)
        lathe_strings_take(&view->columns, lathe_format("round %d", turn + 1));
    if (session->rules.final_pick)
        lathe_strings_add(&view->columns, "final");
    for (int n = 0; n < search->count; n++) {
        lathe_strings_take(&view->rows, lathe_format("%d", n + 1));
        for (int turn = 0; turn < search->instances[n].turns; turn++) {
            const lathe_pivot_round *round = &search->instances[n].rounds[turn];
            add_thumbnail(session, view, n, round->kind == LATHE_PIVOT_FINAL ? sampled : turn,
                          round);
        }
    }
    if (search->voting) {
        add_thumbnail(session, view, 0, (int)view->columns.count, &search->vote);
        lathe_strings_add(&view->columns, "vote");
    }
    lathe_show(session->run, "rounds", view);
}

static void show_text(const lathe_pivot_session *session, const char *title, const char *text) {
    lathe_view *view = lathe_pivot_view_new(session, LATHE_VIEW_TEXT, title);
    lathe_replace(&view->text, text);
    lathe_show(session->run, "reply", view);
}

void lathe_pivot_show_search(lathe_pivot_session *session) {
    const lathe_pivot_search *search = session->search;
    const lathe_pivot_round *round = NULL;
    if (session->at.turn >= 0)
        round = session->at.instance == LATHE_PIVOT_MOST_INSTANCES
                    ? &search->vote
                    : &search->instances[session->at.instance].rounds[session->at.turn];
    double action[LATHE_PIVOT_MOST_SIZE];
    bool found = !lathe_pivot_questions_left(search, &session->rules) &&
                 lathe_pivot_conclusion(search, &session->rules, action);
    show_picture(session, (lathe_pivot_overlay){
                              round, .outcome = true, .answer = found ? action : NULL,
                              .box = found && session->scene.has_box ? session->scene.box : NULL});
    show_grid(session);
    const char *reasoning = lathe_json_get_text(session->latest, "reasoning", "");
    const char *reply = lathe_json_get_text(session->latest, "reply", "");
    bool thought = *reasoning && !lathe_same(reasoning, reply);
    char *text = lathe_format("%s%s%s%s", thought ? reasoning : "", thought ? "\n\n" : "", reply,
                              round && !round->picked ? "\n\n(This names no label on show.)" : "");
    show_text(session, "The reply", round ? text : "Nobody has answered yet.");
    free(text);
}

void lathe_pivot_show_question(lathe_pivot_session *session, const lathe_pivot_round *round,
                               const char *text) {
    show_picture(session, (lathe_pivot_overlay){.round = round});
    show_grid(session);
    char *told = lathe_format("%s\n\nIn the workbench, press Enter on the picture to answer. 2 "
                              "shows it larger, and M lets you click its labels.",
                              text);
    show_text(session, "Your turn", told);
    free(told);
}
