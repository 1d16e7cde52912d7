#include "cli/view_files.h"

#include "base/number.h"
#include "cli/print.h"
#include "plot/cells.h"
#include "plot/png.h"
#include "run/graph_export.h"

enum { PNG, CSV, DOT, GRAPHML, FORMATS };
/* Each has the option of the same name. Those from DOT on hold only graphs. */
static const char *const endings[FORMATS] = {".png", ".csv", ".dot", ".graphml"};

typedef struct {
    lathe_arguments *arguments;
    const lathe_view_source *source;
    lathe_plot_options looks;
    int width, height;
    const char *out;
    bool out_is_file, text, wanted[FORMATS];
    size_t views; /* exported so far */
    lathe_strings written;
} export_job;

static bool read_looks(export_job *job) {
    lathe_arguments *arguments = job->arguments;
    const char *size = lathe_option_text(arguments, "size"),
               *smooth = lathe_option_text(arguments, "smooth");
    job->looks.flip_log = lathe_has_option(arguments, "log");
    double *share = &job->looks.smoothing;
    if (smooth && (!lathe_number_parse(smooth, share) || *share < 0 || *share >= 1))
        return lathe_refuse(&arguments->error,
                            "--smooth needs a number from 0 to below 1, not '%s'", smooth);
    job->text = lathe_has_option(arguments, "text");
    job->width = job->text ? 100 : LATHE_PNG_WIDTH;
    job->height = job->text ? 24 : LATHE_PNG_HEIGHT;
    if (!size)
        return true;
    char *end;
    long width = strtol(size, &end, 10), height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    long narrowest = job->text ? 20 : 200, lowest = job->text ? 6 : 150,
         most = job->text ? 1000 : 8000;
    job->width = (int)width;
    job->height = (int)height;
    return (!*end && width >= narrowest && height >= lowest && width <= most && height <= most) ||
           lathe_refuse(&arguments->error,
                        "--size needs WIDTHxHEIGHT, from %ldx%ld to %ldx%ld, not '%s'", narrowest,
                        lowest, most, most, size);
}

static void print_view(const export_job *job, const lathe_view *view) {
    const char *chosen = lathe_option_text(job->arguments, "glyphs");
    bool ascii = chosen ? lathe_same(chosen, "ascii") : !lathe_locale_is_utf8();
    lathe_glyphs glyphs = ascii                         ? LATHE_GLYPHS_ASCII
                          : lathe_same(chosen, "block") ? LATHE_GLYPHS_BLOCK
                                                        : LATHE_GLYPHS_BRAILLE;
    lathe_cells cells = lathe_cells_new(job->width, job->height, glyphs, false);
    lathe_cells_text(&cells, 0, 0, job->width, view->title ? view->title : "", LATHE_INK_PLAIN, 0);
    lathe_plot_cells(&cells, (lathe_box){0, 1, job->width, job->height - 1}, view, &job->looks);
    char *text = lathe_cells_dump(&cells);
    for (size_t length = strlen(text); length && text[length - 1] == '\n';)
        text[--length] = '\0';
    printf("%s%s\n", job->views ? "\n" : "", text);
    free(text);
    lathe_cells_free(&cells);
}

/* --out is a file if it ends like one, else a folder. A series may be named anything. */
static char *path_for(const export_job *job, const char *name, const char *ending) {
    if (job->out_is_file)
        return lathe_format("%.*s%s", (int)(strrchr(job->out, '.') - job->out), job->out, ending);
    char *file = lathe_format("%s-%s%s", job->source->stem, name, ending);
    for (char *at = file; *at; at++)
        if (*at == '/' || (unsigned char)*at <= ' ')
            *at = '_';
    char *path = job->out ? lathe_path_join(job->out, file) : lathe_copy(file);
    free(file);
    return path;
}

static bool write_file(export_job *job, const lathe_view *view, const char *name, int format) {
    lathe_error *error = &job->arguments->error;
    char *path = path_for(job, name, endings[format]), *folder = lathe_path_parent(path);
    LATHE_JSON_EACH (input, job->source->inputs)
        if (lathe_same_file(path, lathe_json_get_text(input, "path", "")))
            lathe_refuse(error, "%s is a run's input '%s', and is never overwritten", path,
                         input->key);
    bool ok =
        !error->code && lathe_folder_make(folder, error) &&
        (format == PNG   ? lathe_plot_png(view, &job->looks, job->width, job->height, path, error)
         : format == CSV ? lathe_view_save_csv(view, path, error)
                         : lathe_graph_save(view, path, error));
    if (ok)
        lathe_strings_add(&job->written, path);
    free(folder);
    free(path);
    return ok;
}

static bool wants_graph(const export_job *job) {
    return job->wanted[DOT] || job->wanted[GRAPHML];
}

/* A view that was not `chosen` by name gets only the formats that can hold it. */
static bool export_view(export_job *job, const char *name, bool chosen, lathe_error *error) {
    lathe_view *view = job->source->make(job->source->context, name, error);
    if (!view)
        return false;
    bool ok = true, graph = view->kind == LATHE_VIEW_GRAPH;
    if (!graph && wants_graph(job) && (chosen || job->out_is_file))
        ok = chosen &&
             lathe_refuse(error, "the view '%s' is not a graph, so it has no DOT or GraphML", name);
    size_t before = job->written.count;
    for (int format = 0; ok && format < (graph ? FORMATS : DOT); format++)
        ok = !job->wanted[format] || write_file(job, view, name, format);
    if (ok && job->text)
        print_view(job, view);
    job->views += ok && (job->text || job->written.count > before);
    lathe_view_free(view);
    return ok;
}

static void export_views(export_job *job, const char *only) {
    lathe_arguments *arguments = job->arguments;
    const lathe_json *views = job->source->views;
    if (!only && job->out_is_file && !wants_graph(job))
        only = lathe_json_get_text(lathe_json_at(views, 0), "name", NULL);
    if (!job->wanted[PNG] && !job->wanted[CSV] && !wants_graph(job) && !job->text)
        lathe_refuse(&arguments->error, "say what to write: --png or --csv, --dot or --graphml for "
                                        "a graph, or --text to draw it here");
    else if (job->text && (job->wanted[PNG] || lathe_has_option(arguments, "json")))
        lathe_refuse(&arguments->error, "--text goes with neither --png nor --json");
    else if (only)
        export_view(job, only, true, &arguments->error);
    else
        LATHE_JSON_EACH (view, views) {
            const char *name = lathe_json_get_text(view, "name", "");
            lathe_error error = {0};
            if (arguments->error.code || (job->out_is_file && job->views))
                break;
            if (!export_view(job, name, false, &error) && error.code)
                lathe_print(stderr, "lathe: passed over the view '%s': %s", name, error.message);
        }
    if (!job->views)
        lathe_refuse(&arguments->error, "%s has no %s to export", job->source->stem,
                     wants_graph(job) ? "graph" : "view");
}

bool lathe_wants_view_files(const lathe_arguments *arguments) {
    LATHE_JSON_EACH (option, arguments->options)
        if (lathe_listed("png,csv,dot,graphml,text,out", option->key))
            return true;
    return false;
}

void lathe_print_written(const lathe_arguments *arguments, const lathe_strings *paths) {
    if (lathe_has_option(arguments, "json") && paths->count) {
        lathe_json *outcome = lathe_json_object();
        lathe_json_set(outcome, "files", lathe_json_strings(paths));
        lathe_print_json(outcome);
    } else {
        for (size_t i = 0; i < paths->count; i++)
            lathe_print(stdout, "%s", paths->items[i]);
    }
}

void lathe_write_view_files(lathe_arguments *arguments, const lathe_view_source *source,
                            const char *only) {
    export_job job = {
        .arguments = arguments, .source = source, .out = lathe_option_text(arguments, "out")};
    for (int format = 0; format < FORMATS; format++) {
        bool named = job.out && lathe_ends_with(job.out, endings[format]);
        job.out_is_file |= named;
        job.wanted[format] = named || lathe_has_option(arguments, endings[format] + 1);
    }
    if (read_looks(&job))
        export_views(&job, only ? only : lathe_option_text(arguments, "view"));
    lathe_print_written(arguments, &job.written);
    lathe_strings_free(&job.written);
}
