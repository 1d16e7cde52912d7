#include "methods/pivot/human.h"

#include "methods/pivot/views.h"
#include "methods/pivot/words.h"
#include "run/activity.h"

bool lathe_pivot_person_answers(const lathe_json *values) {
    return lathe_json_get_bool(values, "take_over", false) ||
           lathe_same(lathe_json_get_text(values, "selector", NULL), "human");
}

bool lathe_pivot_is_pick(const char *typed) {
    return lathe_same(typed, "undo") ||
           (strpbrk(typed, "0123456789") && !typed[strspn(typed, "0123456789, ")]);
}

char *lathe_pivot_typed_reply(const char *typed, const lathe_pivot_round *round) {
    lathe_buffer text = {0};
    while ((typed = strpbrk(typed, "0123456789"))) {
        char *end;
        long label = strtol(typed, &end, 10);
        if (label > LATHE_PIVOT_MOST_MARKERS || lathe_pivot_find(round, (int)label) < 0) {
            lathe_buffer_free(&text);
            return NULL;
        }
        lathe_buffer_format(&text, "%s%ld", text.length ? ", " : "{\"points\": [", label);
        typed = end;
    }
    if (text.length)
        lathe_buffer_add(&text, "]}");
    return text.data;
}

void lathe_pivot_await_person(lathe_pivot_session *session, const lathe_pivot_round *round,
                              const char *complaint) {
    lathe_run *run = session->run;
    const char *path = lathe_artifact(run, "question", "question.png");
    if (!lathe_pivot_scene_save(&session->scene, (lathe_pivot_overlay){round, .digits = true}, path,
                                lathe_run_error(run)))
        return;
    char *labels = lathe_pivot_labels_text(round), *shown = lathe_path_short(path);
    char *text = lathe_format("%sInstruction: %s\nGive the best %d of the labels %s%s, or undo.\n"
                              "The picture is also in %s",
                              complaint, session->scene.instruction, round->wanted, labels,
                              round->wanted > 1 ? ", best first" : "", shown);
    lathe_pivot_show_question(session, round, text);
    lathe_await_command(run, "pick", "picture", text);
    free(text);
    free(shown);
    free(labels);
}

static lathe_json *ask(const lathe_action_request *request) {
    if (request->ended)
        return NULL;
    bool mine = lathe_pivot_person_answers(request->values);
    lathe_json *question = lathe_json_object();
    lathe_json_set_text(question, "title", mine ? "Your pick" : "Take over");
    lathe_json_set_text(question, "text",
                        !mine ? "Type yes to answer the next rounds yourself."
                        : lathe_json_get_bool(request->values, "take_over", false)
                            ? "Labels, best first; undo; or back, to hand the rest back."
                            : "Labels, best first, such as 7 12 3; or undo.");
    lathe_json_set_text(question, "value", "");
    if (mine)
        lathe_json_set_bool(question, "labels", true);
    return question;
}

static lathe_json *settings_of(const lathe_action_request *request, const char *typed) {
    bool mine = lathe_pivot_person_answers(request->values);
    if (mine ? !*typed : !lathe_same(typed, "yes") && !lathe_same(typed, "y"))
        return NULL;
    lathe_json *settings = lathe_json_object();
    if (!mine || lathe_same(typed, "back"))
        lathe_json_set_bool(settings, "take_over", !mine);
    else
        lathe_json_set_text(settings, "pick", typed);
    return settings;
}

const lathe_view_editor lathe_pivot_pick_editor = {.ask = ask, .settings = settings_of};
