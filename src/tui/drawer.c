#include "tui/drawer.h"

#include "script/console.h"
#include "tui/facts.h"
#include "tui/terminal.h"

enum { KEPT_LINES = 500, KEPT_HISTORY = 200, EVENTS_A_TURN = 200 };

struct lathe_drawer {
    lathe_console *console;
    bool open;
    lathe_json *transcript; /* a listing */
    int scrolled;           /* lines back from its end */
    lathe_field field;
    lathe_buffer chunk;  /* the lines before this one */
    lathe_json *history; /* chunks, oldest first */
    size_t recalled;     /* how far back in it; 0 is the line being typed */
    char *draft;         /* that line, meanwhile */
};

static const char *run_dir(const lathe_ui *ui) {
    return ui->top->run && !ui->top->run->damage ? ui->top->run->dir : NULL;
}

static void print(lathe_drawer *drawer, int style, const char *prompt, const char *text) {
    lathe_buffer line = {0};
    for (const char *at = text; *at && line.length < 20000; at++)
        if (*at == '\t')
            lathe_buffer_add(&line, "  ");
        else if (*at != '\n' || at[1])
            lathe_buffer_char(&line, *at);
    lathe_listing_line(drawer->transcript, NULL, style, "%s%s", prompt, lathe_buffer_text(&line));
    lathe_buffer_free(&line);
    if (lathe_json_count(drawer->transcript) > KEPT_LINES)
        lathe_json_free(lathe_json_take_at(drawer->transcript, 0));
}

/* History, kept between sessions. */

/* Adds the job's "chunk", if it has one, to the file, which other workbenches write too. */
static void sync_history(lathe_ui_job *job) {
    char *folder = lathe_path_user("XDG_STATE_HOME", ".local/state");
    char *path = lathe_path_join(folder, "console-history.json");
    lathe_json *stored = lathe_json_load(path, NULL);
    lathe_json *chunks = lathe_json_set(job->out, "chunks", lathe_json_array());
    LATHE_JSON_EACH (chunk, lathe_json_get(stored, "chunks"))
        lathe_json_push(chunks, lathe_json_copy(chunk));
    if (job->in) {
        lathe_json_push(chunks, lathe_json_take(job->in, "chunk"));
        while (lathe_json_count(chunks) > KEPT_HISTORY)
            lathe_json_free(lathe_json_take_at(chunks, 0));
        lathe_json_set_number(job->out, "format", 1);
        if (lathe_folder_make(folder, NULL))
            lathe_json_save(job->out, path, LATHE_WRITE_QUICK, NULL);
    }
    lathe_json_free(stored);
    free(path);
    free(folder);
}

static void history_read(lathe_ui *ui, lathe_ui_job *job) {
    if (!lathe_json_count(ui->drawer->history) && !job->error.code)
        lathe_json_replace(&ui->drawer->history, lathe_json_take(job->out, "chunks"));
}

static void remember(lathe_ui *ui, const char *chunk) {
    lathe_json *history = ui->drawer->history;
    const lathe_json *last = lathe_json_at(history, lathe_json_count(history) - 1);
    if (lathe_same(lathe_json_to_text(last, NULL), chunk))
        return;
    lathe_json_push(history, lathe_json_string(chunk));
    lathe_json *in = lathe_json_object();
    lathe_json_set_text(in, "chunk", chunk);
    lathe_jobs_add(ui->jobs, LATHE_LANE_FILES, &(lathe_ui_job){.work = sync_history, .in = in});
}

static void recall(lathe_drawer *drawer, int back) {
    size_t count = lathe_json_count(drawer->history);
    if (!drawer->recalled)
        lathe_replace(&drawer->draft, lathe_field_value(&drawer->field));
    drawer->recalled = (size_t)lathe_clamp((int)drawer->recalled + back, 0, (int)count);
    lathe_field_set(&drawer->field,
                    lathe_json_to_text(lathe_json_at(drawer->history, count - drawer->recalled),
                                       drawer->draft));
}

void lathe_drawer_start(lathe_ui *ui) {
    lathe_drawer *drawer = ui->drawer = LATHE_NEW(lathe_drawer);
    drawer->transcript = lathe_json_array();
    drawer->history = lathe_json_array();
    drawer->console = lathe_console_open(ui->runs, true, lathe_terminal_wake, NULL);
    print(drawer, LATHE_INK_FAINT, "", "`run` is the run on screen. Try run:set{ lr = 0.1 }");
    lathe_jobs_add(ui->jobs, LATHE_LANE_FILES,
                   &(lathe_ui_job){.work = sync_history, .done = history_read, .quiet = true});
}

void lathe_drawer_end(lathe_ui *ui) {
    lathe_drawer *drawer = ui->drawer;
    lathe_console_close(drawer->console);
    lathe_json_free(drawer->transcript);
    lathe_json_free(drawer->history);
    lathe_field_free(&drawer->field);
    lathe_buffer_free(&drawer->chunk);
    free(drawer->draft);
    free(drawer);
    ui->drawer = NULL;
}

/* Events. */

static void complete(lathe_drawer *drawer, const lathe_json *event) {
    const char *line = lathe_json_get_text(event, "line", "");
    const lathe_json *items = lathe_json_get(event, "items");
    if (!lathe_json_count(items) || !lathe_same(line, lathe_field_value(&drawer->field)))
        return;
    char *longer = lathe_format("%.*s%.*s", (int)lathe_json_get_int(event, "start", 0), line,
                                (int)lathe_common_prefix(items),
                                lathe_json_to_text(lathe_json_at(items, 0), ""));
    if (strlen(longer) > strlen(line))
        lathe_field_set(&drawer->field, longer);
    if (lathe_json_count(items) > 1) {
        lathe_buffer all = {0};
        LATHE_JSON_EACH (item, items)
            lathe_buffer_format(&all, "%s  ", lathe_json_to_text(item, ""));
        print(drawer, LATHE_INK_FAINT, "", lathe_buffer_text(&all));
        lathe_buffer_free(&all);
    }
    free(longer);
}

static void open_screen(lathe_ui *ui, const lathe_json *event) {
    const char *dir = lathe_json_get_text(event, "dir", NULL);
    lathe_error error = {0};
    const lathe_task *task =
        dir ? NULL : lathe_task_find(lathe_json_get_text(event, "task", ""), &error);
    if (dir)
        lathe_open_run(ui, dir, false);
    else if (!lathe_ui_complain(ui, &error))
        lathe_open_task(ui, task, lathe_json_get(event, "settings"));
}

static void take_event(lathe_ui *ui, const lathe_json *event) {
    const char *kind = lathe_json_get_text(event, "kind", "");
    const char *text = lathe_json_get_text(event, "text", "");
    const char *name = lathe_json_get_text(event, "name", "");
    if (lathe_listed("output,error", kind)) {
        int style = lathe_same(kind, "error") ? LATHE_INK_BAD : LATHE_INK_PLAIN;
        print(ui->drawer, style, "", text);
        if (!ui->drawer->open)
            lathe_ui_say(ui, style, "lua: %.*s", (int)strcspn(text, "\n"), text);
    } else if (lathe_same(kind, "completions"))
        complete(ui->drawer, event);
    else if (lathe_same(kind, "bind"))
        lathe_action_bind(ui, event);
    else if (lathe_same(kind, "action"))
        lathe_action_do(ui, name);
    else if (lathe_same(kind, "open"))
        open_screen(ui, event);
    else if (lathe_same(kind, "option"))
        lathe_ui_set_option(ui, name, lathe_json_get(event, "value"));
    ui->news = true;
}

void lathe_drawer_poll(lathe_ui *ui) {
    for (int taken = 0; taken < EVENTS_A_TURN; taken++) {
        lathe_json *event = lathe_console_event(ui->drawer->console);
        if (!event)
            return;
        take_event(ui, event);
        lathe_json_free(event);
    }
    lathe_terminal_wake(NULL); /* a loop that prints must not keep Ctrl-C from being read */
}

void lathe_drawer_call(lathe_ui *ui, int function) {
    lathe_console_call(ui->drawer->console, function, run_dir(ui));
}

bool lathe_drawer_interrupt(lathe_ui *ui) {
    bool busy = lathe_console_busy(ui->drawer->console);
    if (busy)
        lathe_console_interrupt(ui->drawer->console);
    return busy;
}

lathe_strings lathe_drawer_hooks(lathe_ui *ui) {
    return lathe_console_hooks(ui->drawer->console);
}

/* Typing. */

void lathe_drawer_show(lathe_ui *ui) {
    ui->drawer->open = true;
}

bool lathe_drawer_is_open(const lathe_ui *ui) {
    return ui->drawer && ui->drawer->open;
}

static const char *prompt(const lathe_drawer *drawer) {
    return drawer->chunk.length ? " ... " : "lua> ";
}

static void hold_line(lathe_drawer *drawer) {
    print(drawer, LATHE_STRONG, prompt(drawer), lathe_field_value(&drawer->field));
    lathe_buffer_format(&drawer->chunk, "%s\n", lathe_field_value(&drawer->field));
    lathe_field_set(&drawer->field, "");
    drawer->recalled = 0;
    drawer->scrolled = 0;
}

static void enter(lathe_ui *ui) {
    lathe_drawer *drawer = ui->drawer;
    hold_line(drawer);
    if (lathe_console_wants_more(drawer->chunk.data))
        return;
    char *chunk = lathe_buffer_take(&drawer->chunk), *code = lathe_trim(chunk);
    if (*code) {
        remember(ui, code);
        lathe_console_eval(drawer->console, code, run_dir(ui));
    }
    free(chunk);
}

/* Pasted lines keep their breaks, and nothing runs until Enter. */
static void paste(lathe_drawer *drawer, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\r\n");
        lathe_press line = {.code = LATHE_KEY_PASTE, .text = lathe_copy_bytes(text, length)};
        lathe_field_key(&drawer->field, &line);
        free(line.text);
        text += length + (lathe_starts_with(text + length, "\r\n") ? 2 : text[length] != '\0');
        if (*text)
            hold_line(drawer);
    }
}

static void cancel(lathe_ui *ui) {
    lathe_drawer *drawer = ui->drawer;
    if (lathe_drawer_interrupt(ui))
        return;
    drawer->open = drawer->chunk.length || drawer->field.text.length;
    lathe_buffer_free(&drawer->chunk);
    lathe_field_set(&drawer->field, "");
}

void lathe_drawer_key(lathe_ui *ui, const lathe_press *key) {
    lathe_drawer *drawer = ui->drawer;
    int32_t code = key->code;
    if (code == LATHE_KEY_ENTER)
        enter(ui);
    else if (code == LATHE_KEY_ESCAPE)
        drawer->open = false;
    else if (code == LATHE_CONTROL('c'))
        cancel(ui);
    else if (code == LATHE_KEY_TAB)
        lathe_console_complete(drawer->console, lathe_field_value(&drawer->field), run_dir(ui));
    else if (code == LATHE_KEY_UP || code == LATHE_CONTROL('p'))
        recall(drawer, 1);
    else if (code == LATHE_KEY_DOWN || code == LATHE_CONTROL('n'))
        recall(drawer, -1);
    else if (code == LATHE_KEY_PAGE_UP || code == LATHE_KEY_WHEEL_UP)
        drawer->scrolled += 4;
    else if (code == LATHE_KEY_PAGE_DOWN || code == LATHE_KEY_WHEEL_DOWN)
        drawer->scrolled -= 4;
    else if (code == LATHE_KEY_PASTE)
        paste(drawer, key->text);
    else
        lathe_field_key(&drawer->field, key);
}

void lathe_drawer_draw(lathe_ui *ui, lathe_cells *cells, lathe_box box) {
    lathe_drawer *drawer = ui->drawer;
    bool busy = lathe_console_busy(drawer->console);
    lathe_box inside = lathe_paint_frame(cells, box, busy ? "Lua, running" : "Lua", true);
    lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_bottom(&inside, 1), 0);
    lathe_pen_write(&pen, LATHE_INK_ACCENT | LATHE_STRONG, "%s", prompt(drawer));
    ui->caret_x = lathe_field_draw(&drawer->field, pen);
    ui->caret_y = pen.y;
    lathe_box nowhere = {.width = inside.width};
    int hidden = lathe_paint_listing(cells, nowhere, drawer->transcript, 0) - inside.height;
    drawer->scrolled = lathe_clamp(drawer->scrolled, 0, hidden);
    lathe_paint_listing(cells, inside, drawer->transcript, hidden - drawer->scrolled);
}

const char *lathe_drawer_hint(const lathe_ui *ui) {
    return lathe_console_busy(ui->drawer->console)
               ? "Ctrl-C=break,Esc=close"
               : "Enter=run,Tab=complete,Up/Down=history,PgUp=scroll,Esc=close";
}
