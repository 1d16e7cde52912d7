#include "cli/follow.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/number.h"
#include "cli/print.h"
#include "cli/question.h"

#include <signal.h>
#include <unistd.h>

static atomic_bool interrupted;

static void on_signal(int number) {
    static atomic_int count;
    (void)number;
    interrupted = true;
    if (++count >= 3)
        _exit(130);
}

const atomic_bool *lathe_catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    return &interrupted;
}

/* On a terminal it is one line, redrawn; in a log it is a line now and then. */
typedef struct {
    lathe_record *record;
    bool quiet, on_terminal, drawn;
    double due;
} meter;

static meter meter_for(const lathe_arguments *arguments) {
    bool on_terminal = lathe_stderr_redraws();
    return (meter){.quiet = lathe_has_option(arguments, "quiet"),
                   .on_terminal = on_terminal,
                   .due = lathe_clock() + (on_terminal ? 0.2 : 1)};
}

static void add_activity(lathe_buffer *line, const lathe_progress *progress) {
    enum { WIDTH = 20 };
    if (progress->activity_done >= 0) {
        lathe_buffer_add(line, "  [");
        for (int i = 0; i < WIDTH; i++)
            lathe_buffer_char(line, i + 0.5 < progress->activity_done * WIDTH ? '#' : '.');
        lathe_buffer_char(line, ']');
    }
    lathe_buffer_format(line, "  %s", progress->activity);
}

static char *progress_line(const lathe_record *record) {
    const lathe_progress *progress = &record->progress;
    char *steps = lathe_progress_text(progress);
    lathe_buffer line = {0};
    lathe_buffer_format(&line, "%s %s  %s", record->id,
                        record->status == LATHE_RUNNING ? progress->stage
                                                        : lathe_status_name(record->status),
                        steps);
    bool waiting = record->status == LATHE_RUNNING && *progress->activity;
    if (waiting && !progress->step && !progress->steps)
        lathe_buffer_truncate(&line, strlen(record->id));
    if (waiting)
        add_activity(&line, progress);
    else if (progress->rate > 0 && progress->steps > progress->step)
        lathe_buffer_format(
            &line, "  %s left",
            lathe_format_duration((double)(progress->steps - progress->step) / progress->rate)
                .text);
    LATHE_JSON_EACH (last, record->last) {
        char *value = lathe_task_format(record->task, last->key, last, 4);
        lathe_buffer_format(&line, "  %s %s", last->key, value);
        free(value);
    }
    char *shown = lathe_printable(line.data);
    lathe_buffer_free(&line);
    free(steps);
    return shown;
}

static void meter_show(meter *display, const char *dir) {
    if (display->quiet || lathe_clock() < display->due)
        return;
    display->due = lathe_clock() + (display->on_terminal ? 0.1 : 10);
    if (!display->record)
        display->record = lathe_record_open(dir, 0);
    lathe_record_refresh(display->record, 0);
    char *line = progress_line(display->record);
    if (display->on_terminal) {
        int room, rows;
        lathe_stderr_size(&room, &rows);
        const char *end = line;
        for (const char *next = line;
             *next && (room -= lathe_glyph_width(lathe_utf8_next(&next))) > 0;)
            end = next;
        fprintf(stderr, "\r%.*s\033[K", (int)(end - line), line);
        display->drawn = true;
    } else {
        fprintf(stderr, "%s\n", line);
    }
    free(line);
}

static void meter_end(meter *display) {
    if (display->drawn)
        fputs("\r\033[K", stderr);
    lathe_record_free(display->record);
}

static int status_of(lathe_status status, const lathe_json *report) {
    if (status == LATHE_DONE)
        return lathe_json_get_bool(report, "identical", true) ? 0 : 1;
    return status == LATHE_RUN_FAILED || status == LATHE_CRASHED ? 1 : 130;
}

int lathe_follow(lathe_arguments *arguments, lathe_run *run) {
    if (!run)
        return 1;
    meter display = meter_for(arguments);
    lathe_questioner questioner = {.quiet = display.quiet};
    while (!lathe_run_wait(run, 0.05)) {
        if (atomic_exchange(&interrupted, false))
            lathe_run_order(run, (lathe_order){LATHE_DO_INTERRUPT, NULL, "signal"}, NULL);
        if (!lathe_questioner_serve(&questioner, run))
            meter_show(&display, lathe_run_dir(run));
    }
    meter_end(&display);
    lathe_json *report = lathe_run_report(run);
    lathe_error failure = lathe_run_failure(run);
    int status = status_of(lathe_run_status(run), report);
    bool has_verdict = lathe_json_get(report, "identical");
    if (lathe_has_option(arguments, "json"))
        lathe_print_json(lathe_json_copy(report));
    else if (!failure.code || has_verdict)
        lathe_print_run(arguments, lathe_run_dir(run), false);
    lathe_progress progress = lathe_run_progress(run);
    if (failure.code == LATHE_FAILED && progress.checkpoint >= 0 && progress.last_good < 0)
        lathe_fail(&arguments->error, LATHE_FAILED,
                   "%s; once that is mended, `lathe resume %s` goes on", failure.message,
                   lathe_run_id(run));
    else if (!has_verdict)
        arguments->error = failure;
    lathe_json_free(report);
    lathe_run_release(run);
    return status;
}

int lathe_follow_elsewhere(lathe_arguments *arguments, const char *dir) {
    meter display = meter_for(arguments);
    lathe_record *record = lathe_record_open(dir, 0);
    for (; lathe_status_is_live(record->status) && !interrupted; lathe_sleep(0.05)) {
        meter_show(&display, dir);
        lathe_record_refresh(record, 0);
    }
    meter_end(&display);
    lathe_print_run(arguments, dir, false);
    int status = status_of(record->status, record->document);
    if (record->status == LATHE_RUN_FAILED && record->message &&
        !lathe_json_get(record->document, "identical"))
        lathe_fail(&arguments->error, LATHE_FAILED, "%s", record->message);
    lathe_record_free(record);
    return status;
}
