/* Saves a pane in the working directory: a picture with its numbers beside it, or Markdown. A
 * graph is also saved as DOT and GraphML. */
#include "plot/graph_pane.h"
#include "plot/png.h"
#include "run/graph_export.h"
#include "tui/explorer.h"
#include "tui/popup.h"
#include "tui/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    const char *endings, *in_menu, *after_first;
} file_set;

static file_set files_of(const lathe_view *view) {
    if (view && view->kind == LATHE_VIEW_TEXT)
        return (file_set){"md", "Markdown", ""};
    if (view && view->kind == LATHE_VIEW_GRAPH)
        return (file_set){"png,csv,dot,graphml", "PNG, CSV, DOT and GraphML",
                          ", .csv, .dot and .graphml"};
    return (file_set){"png,csv", "PNG and CSV", " and .csv"};
}

static bool claim(const char *path, lathe_error *error) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0)
        close(file);
    else if (errno != EEXIST)
        lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", path);
    return file >= 0;
}

/* Makes STEM.ENDING for each ending, or STEM-2.ENDING and so on, where none of them exists. */
static lathe_strings claim_names(const char *stem, const lathe_strings *endings,
                                 lathe_error *error) {
    lathe_strings paths = {0};
    for (int number = 1; paths.count < endings->count && !error->code; number++)
        for (size_t i = 0; i < endings->count; i++) {
            char *path = number == 1 ? lathe_format("%s.%s", stem, endings->items[i])
                                     : lathe_format("%s-%d.%s", stem, number, endings->items[i]);
            if (claim(path, error)) {
                lathe_strings_take(&paths, path);
                continue;
            }
            free(path);
            for (size_t made = 0; made < paths.count; made++)
                unlink(paths.items[made]);
            lathe_strings_free(&paths);
            paths = (lathe_strings){0};
            break;
        }
    return paths;
}

static void write_files(lathe_ui_job *job) {
    const lathe_view *view = job->view;
    const char *text = view->text ? view->text : "";
    char *stem = lathe_path_absolute(lathe_json_get_text(job->in, "stem", "view"));
    lathe_strings endings = lathe_split(files_of(view).endings, ',');
    lathe_strings paths = claim_names(stem, &endings, &job->error);
    if (paths.count == 1)
        lathe_file_write(paths.items[0], text, strlen(text), LATHE_WRITE_QUICK, &job->error);
    else if (paths.count && lathe_plot_png(view, job->data, LATHE_PNG_WIDTH, LATHE_PNG_HEIGHT,
                                           paths.items[0], &job->error))
        lathe_view_save_csv(view, paths.items[1], &job->error);
    for (size_t i = 2; !job->error.code && i < paths.count; i++)
        lathe_graph_save(view, paths.items[i], &job->error);
    for (size_t i = 0; job->error.code && i < paths.count; i++)
        unlink(paths.items[i]);
    if (paths.count)
        lathe_json_set_text(job->out, "path", paths.items[0]);
    lathe_strings_free(&paths);
    lathe_strings_free(&endings);
    free(stem);
}

/* A mask on the screen is too coarse for a picture, so the same window is asked for again. */
static void write_finer(lathe_ui_job *job) {
    lathe_view_free(job->view);
    job->view = NULL;
    lathe_watch_compute(job);
    if (job->view)
        write_files(job);
}

static void written(lathe_ui *ui, lathe_ui_job *job) {
    if (lathe_ui_complain(ui, &job->error))
        return;
    const char *path = lathe_json_get_text(job->out, "path", "");
    char *folder = lathe_path_parent(path);
    lathe_ui_say(ui, LATHE_INK_GOOD, "saved %s%s in %s", lathe_path_name(path),
                 files_of(job->view).after_first, folder);
    free(folder);
}

static lathe_view *listing_as_table(const lathe_pane *pane) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, pane->title);
    lathe_strings_add(&view->columns, "name");
    lathe_strings_add(&view->columns, "value");
    LATHE_JSON_EACH (item, pane->listing) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_copy(lathe_json_at(item, 0)));
        lathe_json_push(row, lathe_json_copy(lathe_json_at(item, 1)));
    }
    return view;
}

static void save_pane(lathe_screen *screen, const lathe_pane *pane) {
    if (!pane || (!pane->view && !pane->listing)) {
        lathe_ui_say(screen->ui, LATHE_INK_WARNING, "export: %s",
                     pane && pane->problem ? pane->problem : "this view is not ready");
        return;
    }
    char *stem = lathe_format("%s-%s", screen->viewer->stem, lathe_pane_label(pane));
    for (char *at = stem; *at; at++)
        if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789._", *at | (*at >= 'A' && *at <= 'Z')
                                                                        << 5))
            *at = '-';
    lathe_json *in = lathe_json_object();
    bool finer = lathe_pane_shows_mask(pane) && pane->request;
    if (finer) {
        lathe_json_merge(in, pane->request);
        lathe_json_set(in, "cursor",
                       lathe_explorer_cursor(pane, lathe_json_copy(pane->cursor), true));
    }
    lathe_json_set_text(in, "stem", stem);
    lathe_plot_options options = pane->options;
    options.row = options.column = 0;
    options.has_cursor = false;
    options.graph.variant = options.graph.memory->shown;
    options.graph.memory = NULL;
    lathe_ui_say(screen->ui, LATHE_INK_FAINT, "saving %s", stem);
    lathe_jobs_add(
        screen->ui->jobs, LATHE_LANE_FILES,
        &(lathe_ui_job){.work = finer ? write_finer : write_files,
                        .done = written,
                        .in = in,
                        .view = pane->view ? lathe_view_copy(pane->view) : listing_as_table(pane),
                        .data = lathe_duplicate(&options, 1, sizeof options),
                        .free_data = free});
    free(stem);
}

static bool is_report(const lathe_screen *screen, const lathe_pane *pane) {
    const lathe_task *task = screen->run ? NULL : screen->viewer->task;
    return task && task->calculator && lathe_same(pane->name, task->calculator->report);
}

/* A calculator offers some hidden views too, and computes them once they are asked for. */
static bool is_offered(const lathe_screen *screen, const lathe_pane *pane) {
    const lathe_task *task = screen->run ? NULL : screen->viewer->task;
    return pane->shown || is_report(screen, pane) ||
           (task && task->calculator && lathe_listed(task->calculator->exports, pane->name));
}

static void export_pane(lathe_screen *screen, const char *name, const lathe_json *context) {
    (void)context;
    lathe_viewer *viewer = screen->viewer;
    const lathe_pane *pane = lathe_viewer_pane(viewer, name);
    bool outdated =
        pane &&
        (pane->stale || (pane->loading && (pane->behind || pane->source == LATHE_PANE_COMPUTED)));
    if (!outdated) {
        save_pane(screen, pane);
        return;
    }
    lathe_replace(&viewer->exporting, name);
    viewer->export_asked = !pane->stale;
    lathe_ui_say(screen->ui, LATHE_INK_PLAIN, "export: waiting for the view");
}

/* A live run's view may be stale again as it arrives, so any that was asked for since will do. */
void lathe_viewer_follow_export(lathe_screen *screen) {
    lathe_viewer *viewer = screen->viewer;
    if (!viewer || !viewer->exporting)
        return;
    const lathe_pane *pane = lathe_viewer_pane(viewer, viewer->exporting);
    viewer->export_asked |= pane && !pane->stale;
    if (pane && (viewer->export_asked ? pane->loading : is_offered(screen, pane)))
        return;
    save_pane(screen, viewer->export_asked ? pane : NULL);
    lathe_replace(&viewer->exporting, NULL);
}

void lathe_viewer_export(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_viewer *viewer = screen->viewer;
    int count = 0;
    for (size_t i = 0; i < viewer->count; i++)
        count += is_offered(screen, viewer->panes[i]);
    if (screen->in_viewer || viewer->tab || count == 1) {
        export_pane(screen, viewer->focus->name, NULL);
        return;
    }
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_MENU, "Export", NULL, export_pane, NULL);
    for (size_t i = 0; i < viewer->count; i++) {
        const lathe_pane *pane = viewer->panes[i];
        if (is_offered(screen, pane))
            lathe_popup_add(popup, (lathe_choice){.value = pane->name,
                                                  .label = pane->title,
                                                  .detail = is_report(screen, pane)
                                                                ? "Markdown"
                                                                : files_of(pane->view).in_menu});
    }
}
