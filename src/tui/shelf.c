#include "tui/shelf.h"

#include "run/store.h"
#include "tui/popup.h"
#include "tui/steering.h"

/* Labels. */

/* Tags for several runs join those that each has. */
static void write_labels(lathe_ui_job *job) {
    LATHE_JSON_EACH (dir, lathe_json_get(job->in, "dirs")) {
        lathe_json *labels = lathe_json_copy(lathe_json_get(job->in, "labels"));
        lathe_record *record = lathe_record_open(dir->text, 0);
        lathe_json *tags = lathe_json_get(labels, "tags");
        bool adding = tags && lathe_json_count(lathe_json_get(job->in, "dirs")) > 1;
        LATHE_JSON_EACH (old, adding ? lathe_json_get(record->labels, "tags") : NULL) {
            bool has = false;
            LATHE_JSON_EACH (tag, tags)
                has |= lathe_json_equal(tag, old);
            if (!has)
                lathe_json_push(tags, lathe_json_copy(old));
        }
        lathe_label_run(dir->text, labels, &job->error);
        lathe_record_free(record);
        lathe_json_free(labels);
    }
}

static void label_typed(lathe_screen *screen, const char *answer, const lathe_json *context) {
    lathe_json *in = lathe_json_copy(context);
    lathe_json *labels = lathe_json_set(in, "labels", lathe_json_object());
    const char *key = lathe_json_get_text(context, "key", "");
    if (lathe_same(key, "tags")) {
        lathe_strings words = lathe_split(answer, ' ');
        lathe_json *tags = lathe_json_set(labels, key, lathe_json_array());
        for (size_t i = 0; i < words.count; i++)
            if (*words.items[i])
                lathe_json_push(tags, lathe_json_string(words.items[i]));
        lathe_strings_free(&words);
    } else {
        lathe_json_set(labels, key, lathe_json_string(*answer ? answer : NULL));
    }
    lathe_queue_order(screen, write_labels, in);
}

static void ask_label(lathe_screen *screen, lathe_json *dirs, const char *key, const char *question,
                      const char *present) {
    lathe_json *context = lathe_json_object();
    lathe_json_set(context, "dirs", dirs);
    lathe_json_set_text(context, "key", key);
    lathe_popup_suggest(
        lathe_popup_open(screen->ui, LATHE_POPUP_PROMPT, key, question, label_typed, context),
        present);
}

static lathe_json *this_run(const lathe_screen *screen) {
    lathe_json *dirs = lathe_json_array();
    lathe_json_push(dirs, lathe_json_string(screen->run->dir));
    return dirs;
}

void lathe_tag_runs(lathe_screen *screen, lathe_json *dirs) {
    bool alone =
        lathe_json_count(dirs) == 1 && lathe_same(lathe_json_at(dirs, 0)->text, screen->run->dir);
    ask_label(screen, dirs, "tags",
              lathe_json_count(dirs) > 1 ? "Tags to add to the marked runs, with spaces between."
                                         : "The run's tags, with spaces between.",
              alone ? screen->run->tags : NULL);
}

void lathe_label_this_run(lathe_screen *screen, int which) {
    if (which == LATHE_LABEL_TAGS)
        lathe_tag_runs(screen, this_run(screen));
    else if (which == LATHE_LABEL_NAME)
        ask_label(screen, this_run(screen), "name", "Commands take the name in place of the id.",
                  screen->run->name);
    else
        ask_label(screen, this_run(screen), "note", "A note to keep with the run.",
                  screen->run->note);
}

/* The trash. */

static void move_to_trash(lathe_ui_job *job) {
    lathe_json *moved = lathe_json_set(job->out, "dirs", lathe_json_array());
    LATHE_JSON_EACH (dir, lathe_json_get(job->in, "dirs"))
        if (lathe_run_trash(dir->text, &job->error))
            lathe_json_push(moved, lathe_json_copy(dir));
}

static void trashed(lathe_ui *ui, lathe_ui_job *job) {
    lathe_json *dirs = lathe_json_take(job->out, "dirs");
    size_t count = lathe_json_count(dirs);
    if (count) {
        lathe_json_push(ui->trashed, dirs);
        lathe_ui_say(ui, LATHE_INK_GOOD, "moved %zu run%s to the trash; u undoes it", count,
                     count == 1 ? "" : "s");
    } else {
        lathe_json_free(dirs);
    }
    lathe_ui_complain(ui, &job->error);
    ui->runs_changed = true;
}

void lathe_trash_runs(lathe_screen *screen, lathe_json *dirs) {
    lathe_ui *ui = screen->ui;
    lathe_json *in = lathe_json_object();
    lathe_json_set(in, "dirs", dirs);
    lathe_jobs_add(ui->jobs, LATHE_LANE_ORDERS,
                   &(lathe_ui_job){.work = move_to_trash, .done = trashed, .in = in});
    while (ui->top->below)
        lathe_ui_pop(ui);
}

void lathe_trash_this_run(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_trash_runs(screen, this_run(screen));
}

static void bring_back(lathe_ui_job *job) {
    LATHE_JSON_EACH (dir, job->in) {
        char *runs = lathe_path_parent(dir->text);
        lathe_run_untrash(runs, lathe_path_name(dir->text), &job->error);
        free(runs);
    }
}

void lathe_untrash_runs(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_json *batches = screen->ui->trashed;
    lathe_queue_order(screen, bring_back, lathe_json_take_at(batches, batches->count - 1));
}
