#include "tui/lesson.h"

#include "base/clock.h"
#include "base/escape.h"
#include "script/script.h"
#include "tui/facts.h"
#include "tui/popup.h"
#include "tui/stage.h"
#include "tui/steering.h"
#include "tui/terminal.h"

#include <math.h>

enum { EVENTS_A_TURN = 50 };

static void close_console(lathe_ui_job *job) {
    lathe_console_close(job->data);
    job->data = NULL;
}

static void drop_console(void *console) {
    lathe_console_close(console);
}

void lathe_lesson_end(lathe_ui *ui) {
    lathe_lesson *lesson = ui->lesson;
    if (!lesson)
        return;
    lathe_jobs_add(
        ui->jobs, LATHE_LANE_FILES,
        &(lathe_ui_job){.work = close_console, .data = lesson->console, .free_data = drop_console});
    lathe_json_free(lesson->strip);
    free(lesson->out);
    free(lesson);
    ui->lesson = NULL;
    ui->dirty = true;
}

void lathe_lesson_start(lathe_ui *ui, const lathe_json *request, lathe_error *unseen) {
    lathe_lesson_end(ui);
    lathe_lesson *lesson = ui->lesson = LATHE_NEW(lathe_lesson);
    lesson->console = lathe_console_open(ui->runs, false, lathe_terminal_wake, NULL);
    lesson->strip = lathe_json_object();
    lesson->unseen = unseen;
    lesson->out = lathe_copy(lathe_json_get_text(request, "out", NULL));
    lathe_json *job = lathe_json_copy(request);
    lathe_json_set(job, "actions", lathe_action_names());
    lathe_console_teach(lesson->console, job);
    ui->dirty = true;
}

bool lathe_lesson_leads(const lathe_ui *ui) {
    return ui->lesson && !ui->lesson->exploring;
}

bool lathe_lesson_is_unseen(const lathe_ui *ui) {
    return ui->lesson && ui->lesson->unseen;
}

bool lathe_lesson_allows(const lathe_ui *ui, const char *action) {
    if (lathe_lesson_is_unseen(ui) && lathe_listed("suspend,repaint", action))
        return false;
    const lathe_json *allowed = lathe_lesson_leads(ui) && !ui->lesson->free
                                    ? lathe_json_get(ui->lesson->strip, "allow")
                                    : NULL;
    LATHE_JSON_EACH (name, allowed)
        if (lathe_same(name->text, action))
            return true;
    return !allowed || (ui->presenting && lathe_listed("next_pane,previous_pane", action)) ||
           lathe_listed("lesson,lessons,next_step,previous_step,help,quit,repaint,suspend", action);
}

/* Messages. */

static void tell(lathe_lesson *lesson, const char *kind, lathe_json *message) {
    message = message ? message : lathe_json_object();
    lathe_json_set_text(message, "kind", kind);
    lathe_console_tell(lesson->console, message);
}

static void serve_command(lathe_ui *ui, const lathe_json *command) {
    lathe_lesson *lesson = ui->lesson;
    const char *verb = lathe_json_get_text(command, "verb", NULL);
    lathe_error error = {0};
    lesson->driving = true;
    lesson->free = !lathe_same(verb, "press");
    if (verb)
        lathe_stage_do(ui, command, &error);
    lesson->driving = lesson->free = false;
    lathe_json *state = lathe_stage_state(ui);
    lathe_json_set_text(state, "error", error.code ? error.message : NULL);
    tell(lesson, "state", state);
}

static void save_screen(lathe_ui *ui, const char *name) {
    lathe_cells cells = lathe_lesson_cells(ui);
    lathe_ui_draw(ui, &cells);
    char *text = lathe_cells_dump(&cells);
    char *path = ui->lesson->out ? lathe_format("%s/%s.txt", ui->lesson->out, name) : NULL;
    if (!path)
        printf("== %s\n%s\n", name, text);
    else if (!lathe_file_write(path, text, strlen(text), LATHE_WRITE_QUICK, ui->lesson->unseen))
        ui->leaving = LATHE_LEAVE_STOPPED;
    free(path);
    free(text);
    lathe_cells_free(&cells);
}

static void show_text(lathe_ui *ui, const char *text, bool failed) {
    if (!ui->lesson->unseen) {
        lathe_ui_say(ui, failed ? LATHE_INK_BAD : LATHE_INK_PLAIN, "%s", text);
    } else if (failed) {
        lathe_refuse(ui->lesson->unseen, "%s", text);
        ui->leaving = LATHE_LEAVE_STOPPED;
    } else {
        char *line = lathe_printable(text);
        puts(line);
        fflush(stdout);
        free(line);
    }
}

/* Takes `event`, and returns whether more may follow in this turn. */
static bool take_event(lathe_ui *ui, lathe_json *event) {
    const char *kind = lathe_json_get_text(event, "kind", "");
    const char *name = lathe_json_get_text(event, "name", "");
    bool command = lathe_same(kind, "stage");
    if (lathe_same(kind, "strip")) {
        lathe_json_replace(&ui->lesson->strip, event);
        ui->dirty = true;
        return true;
    }
    if (command)
        serve_command(ui, event);
    else if (lathe_same(kind, "screen") && ui->lesson->unseen)
        save_screen(ui, name);
    else if (lathe_listed("output,error", kind))
        show_text(ui, lathe_json_get_text(event, "text", ""), lathe_same(kind, "error"));
    else if (lathe_same(kind, "bind") && lathe_json_get(event, "action"))
        lathe_action_bind(ui, event);
    else if (lathe_same(kind, "option"))
        lathe_ui_set_option(ui, name, lathe_json_get(event, "value"));
    else if (lathe_listed("action,open,bind", kind))
        show_text(ui, "a lesson works the screens with l:action and l:open, not lathe's", true);
    else if (lathe_same(kind, "done") && ui->lesson->unseen)
        ui->leaving = LATHE_LEAVE_STOPPED;
    else if (lathe_same(kind, "done"))
        lathe_lesson_end(ui);
    lathe_json_free(event);
    return ui->lesson && !ui->leaving && !command;
}

double lathe_lesson_tick(lathe_ui *ui) {
    if (*ui->echo.text && lathe_clock() >= ui->echo_end) {
        *ui->echo.text = '\0';
        ui->dirty = true;
    }
    for (int taken = 1; ui->lesson; taken++) {
        lathe_json *event = lathe_console_event(ui->lesson->console);
        if (!event)
            break;
        if (!take_event(ui, event) || taken == EVENTS_A_TURN)
            return 0;
    }
    return *ui->echo.text ? ui->echo_end - lathe_clock() : INFINITY;
}

/* Keys and actions. */

static void explore(lathe_ui *ui, bool exploring) {
    ui->lesson->exploring = exploring;
    tell(ui->lesson, exploring ? "explore" : "return", NULL);
}

bool lathe_lesson_key(lathe_ui *ui, const lathe_press *key) {
    if (!lathe_lesson_leads(ui) || ui->lesson->driving || ui->top->typing)
        return false;
    const lathe_json *strip = ui->lesson->strip;
    size_t choices = lathe_json_count(lathe_json_get(strip, "choices"));
    int32_t code = key->code;
    if (choices && !lathe_json_get(strip, "picked") && code >= '1' && code <= '9') {
        lathe_json *message = lathe_json_object();
        lathe_json_set_number(message, "choice", code - '0');
        tell(ui->lesson, "pick", message);
    } else if (code == LATHE_KEY_PAGE_DOWN || code == LATHE_KEY_PAGE_UP) {
        lathe_action_do(ui, code == LATHE_KEY_PAGE_UP ? "previous_step" : "next_step");
    } else if (code == LATHE_KEY_ESCAPE) {
        explore(ui, true);
    } else {
        return code >= LATHE_KEY_CLICK && lathe_json_get(strip, "allow");
    }
    return true;
}

static void turn(lathe_screen *screen, int forwards) {
    if (screen->ui->lesson->exploring)
        explore(screen->ui, false);
    else
        tell(screen->ui->lesson, forwards ? "next" : "back", NULL);
}

static const char *needs_lesson(lathe_screen *screen) {
    return screen->ui->lesson ? NULL : "no lesson is open; T opens one";
}

static void lesson_chosen(lathe_screen *screen, const char *source, const lathe_json *context) {
    (void)context;
    if (lathe_same(source, ":file")) {
        lathe_popup_open(screen->ui, LATHE_POPUP_PROMPT, "Lesson",
                         "The path of a lesson's Lua file.", lesson_chosen, NULL);
    } else if (lathe_same(source, ":end")) {
        lathe_lesson_end(screen->ui);
    } else if (*source) {
        lathe_json *request = lathe_json_object();
        lathe_json_set_text(request, "source", source);
        lathe_lesson_start(screen->ui, request, NULL);
        lathe_json_free(request);
    }
}

/* The method that is selected at home, or whose task is on the screen. The caller frees it. */
static char *method_on(lathe_screen *screen, bool *selected) {
    lathe_json *state = lathe_stage_state(screen->ui);
    const char *name = lathe_json_get_text(state, "task", lathe_json_get_text(state, "method", ""));
    char *method = lathe_copy_bytes(name, strcspn(name, "."));
    *selected = !screen->below && !lathe_json_get_bool(state, "in_runs", false);
    lathe_json_free(state);
    return method;
}

static void list_lessons(lathe_ui *ui, const char *suggested) {
    lathe_popup *popup =
        lathe_popup_open(ui, LATHE_POPUP_SEARCH, "Lessons", NULL, lesson_chosen, NULL);
    if (ui->lesson)
        lathe_popup_add(popup, (lathe_choice){":end", NULL, "end", "close this lesson", false});
    lathe_json *lessons = lathe_script_lessons();
    LATHE_JSON_EACH (lesson, lessons)
        lathe_popup_add(popup, (lathe_choice){.value = lathe_json_get_text(lesson, "name", ""),
                                              .detail = lathe_json_get_text(lesson, "title", "")});
    lathe_json_free(lessons);
    lathe_popup_add(popup, (lathe_choice){":file", NULL, "file", "open a teacher's own", false});
    lathe_popup_suggest(popup, suggested);
}

static void open_lesson(lathe_screen *screen, int always_list) {
    lathe_ui *ui = screen->ui;
    bool selected;
    char *method = method_on(screen, &selected);
    if (!always_list && ui->lesson && ui->lesson->exploring)
        explore(ui, false);
    else if (!always_list && !ui->lesson && selected && lathe_script_has_lesson(method))
        lesson_chosen(screen, method, NULL);
    else
        list_lessons(ui, screen->below && !ui->lesson ? method : NULL);
    free(method);
}

/* A lesson that opened another would free itself under its own command. */
static const char *needs_person(lathe_screen *screen) {
    const lathe_lesson *lesson = screen->ui->lesson;
    return lesson && lesson->driving ? "a lesson cannot open another" : NULL;
}

static void write_draft(lathe_ui_job *job) {
    char *path = lathe_script_draft_lesson(job->in->text, NULL, &job->error);
    lathe_json_set_text(job->out, "path", path);
    free(path);
}

static void drafted(lathe_ui *ui, lathe_ui_job *job) {
    const char *path = lathe_json_get_text(job->out, "path", "");
    if (!lathe_ui_complain(ui, &job->error))
        lathe_ui_say(ui, LATHE_INK_GOOD, "saved a draft; `lathe lesson %s` plays it", path);
}

static void draft(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_FILES,
                   &(lathe_ui_job){.work = write_draft,
                                   .done = drafted,
                                   .in = lathe_json_string(screen->run->dir)});
}

const lathe_handler lathe_lesson_handlers[] = {
    {"lesson", open_lesson, needs_person, false},
    {"lessons", open_lesson, needs_person, true},
    {"next_step", turn, needs_lesson, true},
    {"previous_step", turn, needs_lesson, false},
    {"draft_lesson", draft, lathe_needs_known_task, 0},
    {0},
};
