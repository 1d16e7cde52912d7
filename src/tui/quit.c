#include "tui/quit.h"

#include "base/clock.h"
#include "base/escape.h"
#include "run/control.h"
#include "run/slurm.h"
#include "tui/drawer.h"
#include "tui/popup.h"
#include "tui/terminal.h"

#include <math.h>
#include <sys/wait.h>

static void leave(lathe_screen *screen, const char *answer, const lathe_json *context) {
    (void)context;
    screen->ui->leaving = lathe_same(answer, "keep")   ? LATHE_LEAVE_RUNNING
                          : lathe_same(answer, "stop") ? LATHE_LEAVE_STOPPED
                                                       : LATHE_STAY;
}

static void ask(lathe_ui *ui, const lathe_strings *ids, const lathe_strings *hooks) {
    lathe_buffer text = {0};
    char *names = lathe_strings_join(ids, ", ");
    if (ids->count)
        lathe_buffer_format(&text, "%zu %s live: %s.%s", ids->count,
                            ids->count == 1 ? "run is" : "runs are", names,
                            hooks->count ? "\n" : "");
    if (hooks->count)
        lathe_buffer_add(&text, "Quitting drops these Lua hooks:");
    for (size_t i = 0; i < hooks->count; i++)
        lathe_buffer_format(&text, "\n- %s", hooks->items[i]);
    lathe_popup *popup = lathe_popup_open(ui, LATHE_POPUP_MENU, "Quit", text.data, leave, NULL);
    if (ids->count) {
        lathe_popup_add(popup, (lathe_choice){"keep", "r", "keep running",
                                              "in the background; paused ones stop", false});
        lathe_popup_add(popup, (lathe_choice){"stop", "s", "checkpoint and stop",
                                              "Space resumes them later", false});
    } else {
        lathe_popup_add(popup, (lathe_choice){.value = "stop", .key = "s", .label = "quit"});
    }
    lathe_popup_add(popup, (lathe_choice){.value = "stay", .key = "Esc"});
    free(names);
    lathe_buffer_free(&text);
}

void lathe_ask_to_quit(lathe_ui *ui) {
    lathe_strings ids = lathe_active_runs(), hooks = lathe_drawer_hooks(ui);
    if (ids.count || hooks.count)
        ask(ui, &ids, &hooks);
    else
        ui->leaving = LATHE_LEAVE_RUNNING; /* a run that is just starting goes on */
    lathe_strings_free(&ids);
    lathe_strings_free(&hooks);
}

/* Waits until the run is live again, or the process that was to resume it has ended. Returns
 * whether that refused, as it does if an input has changed since the run began. */
static bool was_refused(pid_t child, const char *dir) {
    lathe_record *record = lathe_record_open(dir, 0);
    int status = 0;
    for (double deadline = lathe_clock() + 10;
         !lathe_status_is_live(record->status) && lathe_clock() < deadline &&
         waitpid(child, &status, WNOHANG) == 0;
         lathe_record_refresh(record, 0))
        lathe_sleep(0.01);
    lathe_record_refresh(record, 0);
    bool refused = status && record->status == LATHE_STOPPED;
    lathe_record_free(record);
    return refused;
}

/* Prints why not, if it could not. */
static bool resume_detached(const char *runs, const char *dir) {
    char *program = lathe_own_program();
    const char *arguments[] = {program, "resume", dir, "--runs", runs, "--quiet", NULL};
    FILE *complaints = tmpfile();
    lathe_error error = {0};
    pid_t child;
    bool going = lathe_spawn(arguments, -1, complaints ? fileno(complaints) : -1, &child, &error) &&
                 !was_refused(child, dir);
    if (error.code) {
        char *message = lathe_printable(error.message);
        fprintf(stderr, "lathe: %s\n", message);
        free(message);
    }
    if (!going && complaints && fseek(complaints, 0, SEEK_SET) == 0)
        for (int byte; (byte = fgetc(complaints)) != EOF;)
            fputc(byte, stderr);
    if (complaints)
        fclose(complaints);
    free(program);
    return going;
}

static void order(lathe_run *run, lathe_order_kind kind) {
    lathe_run_order(run, (lathe_order){.kind = kind, .origin = "keyboard"}, NULL);
}

static void see_off(lathe_run *run, bool keep_running, const char *runs) {
    const char *id = lathe_run_id(run);
    if (!lathe_run_wait(run, 1))
        fprintf(stderr, "lathe: waiting for run %s to write its checkpoint\n", id);
    lathe_run_wait(run, INFINITY);
    if (lathe_run_status(run) != LATHE_STOPPED)
        return;
    if (keep_running && resume_detached(runs, lathe_run_dir(run)))
        printf("Run %s goes on in the background; `lathe` shows it.\n", id);
    else
        printf("Run %s is stopped; `lathe resume %s` continues it.\n", id, id);
}

void lathe_leave_runs(bool keep_running, const char *runs) {
    lathe_strings ids = lathe_active_runs();
    struct {
        lathe_run *run;
        bool paused;
    } *live = lathe_alloc(ids.count, sizeof *live);
    for (size_t i = 0; i < ids.count; i++)
        if ((live[i].run = lathe_run_find(ids.items[i]))) {
            live[i].paused = lathe_run_status(live[i].run) == LATHE_PAUSED;
            order(live[i].run, LATHE_DO_INTERRUPT);
        }
    for (size_t i = 0; i < ids.count; i++)
        if (live[i].run) {
            see_off(live[i].run, keep_running && !live[i].paused, runs);
            lathe_run_release(live[i].run);
        }
    free(live);
    lathe_strings_free(&ids);
}

bool lathe_finish_runs(void) {
    lathe_strings ids = lathe_active_runs();
    for (size_t i = 0; i < ids.count; i++) {
        lathe_run *run = lathe_run_find(ids.items[i]);
        if (!run)
            continue;
        order(run, lathe_run_status(run) == LATHE_PAUSED ? LATHE_DO_INTERRUPT : LATHE_DO_UNWATCH);
        lathe_run_release(run);
    }
    bool terminated = false;
    while (ids.count && !terminated) {
        terminated = lathe_terminal_wait(0.25).terminated;
        lathe_strings_free(&ids);
        ids = lathe_active_runs();
    }
    lathe_strings_free(&ids);
    return !terminated;
}
