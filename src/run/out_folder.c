#include "run/out_folder.h"

#include "base/escape.h"
#include "base/hash.h"
#include "base/plain_file.h"
#include "io/dictionary.h"
#include "run/folder.h"
#include "run/model_artifact.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Has a line "SHA256 TASK NAME" for each file. */
static const char RECORD[] = ".lathe-out";

typedef struct {
    const lathe_config *config;
    const char *out;
    lathe_error *error;
    lathe_strings lines;
    lathe_dictionary copies; /* "SHA256 NAME" */
    lathe_dictionary owned;  /* the names in the lines of this task */
} destination;

static char *entry_of(const char *start, const char *name) {
    char *shown = lathe_printable(name), *entry = lathe_format("%s%s", start, shown);
    free(shown);
    return entry;
}

static bool lists(const lathe_dictionary *entries, const char *start, const char *name) {
    char *entry = entry_of(start, name);
    bool found = lathe_dictionary_find(entries, entry) >= 0;
    free(entry);
    return found;
}

/* NULL for a damaged line. */
static const char *name_in(const char *line) {
    const char *task = strchr(line, ' '), *name = task ? strchr(task + 1, ' ') : NULL;
    return name && task - line == sizeof(lathe_digest) - 1 ? name + 1 : NULL;
}

static destination open_destination(const lathe_config *config, lathe_error *error) {
    destination self = {config, lathe_config_text(config, "out"), .error = error};
    char *text = lathe_plain_read(lathe_in(self.out, RECORD).text, NULL, NULL);
    char *task = lathe_format("%s ", config->task->name);
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        const char *name = name_in(line);
        if (!name)
            continue;
        char *copy = lathe_format("%.*s%s", (int)sizeof(lathe_digest), line, name);
        lathe_dictionary_add(&self.copies, copy);
        if (lathe_starts_with(line + sizeof(lathe_digest), task))
            lathe_dictionary_add(&self.owned, name);
        lathe_strings_add(&self.lines, line);
        free(copy);
    }
    free(task);
    free(text);
    return self;
}

static void close_destination(destination *self) {
    lathe_strings_free(&self->lines);
    lathe_dictionary_free(&self->copies);
    lathe_dictionary_free(&self->owned);
}

static lathe_place place_of(const destination *self, const char *name) {
    return lathe_in(self->out, "%s", name);
}

/* Refusals. */

static bool is_weights(const char *name) {
    const char *ending = strrchr(name, '.');
    return ending && lathe_listed(".safetensors,.bin,.pt,.pth,.ckpt,.gguf,.onnx", ending);
}

/* A key of text may name a file too, as prune's `metric` does. */
static bool spares_inputs(const destination *self, const char *name) {
    lathe_place place = place_of(self, name);
    if (!lathe_path_exists(place.text))
        return true;
    LATHE_JSON_EACH (value, self->config->values) {
        const lathe_param *param = lathe_task_param(self->config->task, value->key, NULL);
        bool names_file = param && value->text && !lathe_listed(param->choices, value->text) &&
                          (param->type == LATHE_INPUT ||
                           (param->type == LATHE_TEXT && !lathe_is_folder(place.text)));
        if (names_file && lathe_same_file(value->text, place.text))
            return lathe_refuse(self->error,
                                "out: its %s would overwrite the input '%s'; name another folder",
                                name, value->key);
    }
    return true;
}

static bool refuse_model(const destination *self, const char *name) {
    char *shown = lathe_path_short(self->out);
    lathe_refuse(self->error,
                 "out: %s holds %s, which %s did not save, and the new model would replace it; "
                 "name a new folder, or move that away",
                 shown, name, self->config->task->name);
    free(shown);
    return false;
}

/* `name` is where a model is to go: a file of weights, or a folder. */
static bool spares_model(const destination *self, const char *name) {
    if (!lathe_is_folder(place_of(self, name).text))
        return !is_weights(name) || !lathe_path_exists(place_of(self, name).text) ||
               lists(&self->owned, "", name) || refuse_model(self, name);
    lathe_strings there = lathe_folder_list(place_of(self, name).text, false);
    bool ok = true;
    for (size_t i = 0; ok && i < there.count; i++) {
        char *inner = lathe_path_join(name, there.items[i]);
        if (is_weights(inner) || lathe_same(there.items[i], "config.json"))
            ok = lists(&self->owned, "", inner) || refuse_model(self, inner);
        free(inner);
    }
    lathe_strings_free(&there);
    return ok;
}

bool lathe_out_spares(const lathe_config *config, const char *names, lathe_error *error) {
    if (!lathe_config_has(config, "out"))
        return true;
    destination self = open_destination(config, error);
    lathe_strings list = lathe_split(names, ',');
    bool ok = true;
    for (size_t i = 0; ok && i < list.count; i++)
        ok = spares_inputs(&self, list.items[i]) && spares_model(&self, list.items[i]);
    lathe_strings_free(&list);
    close_destination(&self);
    return ok;
}

/* The copy. */

typedef struct {
    destination to;
    const char *from;
    lathe_strings files;    /* to copy */
    lathe_strings in_place; /* the user's files among them */
    lathe_dictionary names; /* of `files`, as in the record */
    lathe_buffer record;
} delivery;

static void add_line(delivery *self, const lathe_digest *digest, const char *name) {
    lathe_buffer_format(&self->record, "%s %s ", digest->hex, self->to.config->task->name);
    lathe_escape_terminal(&self->record, name);
    lathe_buffer_char(&self->record, '\n');
}

static bool plan_file(delivery *self, const char *name) {
    const destination *to = &self->to;
    lathe_place place = place_of(to, name);
    lathe_digest new, old = {0};
    struct stat info;
    bool taken = stat(place.text, &info) == 0;
    if (!lathe_hash_file(lathe_in(self->from, "%s", name).text, &new, to->error) ||
        (taken && S_ISREG(info.st_mode) && !lathe_hash_file(place.text, &old, to->error)))
        return false;
    if (lathe_same(new.hex, old.hex))
        return true;
    char start[sizeof old.hex + 1];
    snprintf(start, sizeof start, "%s ", old.hex);
    bool ours = lists(&to->copies, start, name);
    if (taken && is_weights(name) && !(ours && lists(&to->owned, "", name)))
        return refuse_model(to, name);
    if (taken && !ours)
        lathe_strings_add(&self->in_place, name);
    if (ours) /* the copy may be cut short before it gets to this file */
        add_line(self, &old, name);
    add_line(self, &new, name);
    lathe_strings_add(&self->files, name);
    char *entry = entry_of("", name);
    lathe_dictionary_add(&self->names, entry);
    free(entry);
    return true;
}

static bool plan(delivery *self, const char *name) {
    lathe_place source = lathe_in(self->from, "%s", name);
    if (lathe_path_exists(lathe_in(source.text, "CACHEDIR.TAG").text))
        return true;
    if (!spares_inputs(&self->to, name))
        return false;
    if (!lathe_is_folder(source.text))
        return plan_file(self, name);
    lathe_strings names = lathe_folder_list(source.text, false);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        char *inner = lathe_path_join(name, names.items[i]);
        ok = (!is_weights(inner) || spares_model(&self->to, name)) && plan(self, inner);
        free(inner);
    }
    lathe_strings_free(&names);
    return ok;
}

/* scores.csv becomes scores.kept-1.csv, or the first such name that is free. */
static bool set_aside(lathe_run *run, const destination *to, const char *name) {
    const char *dot = strrchr(lathe_path_name(name), '.'), *ending = dot ? dot : strchr(name, '\0');
    char *kept = NULL;
    for (int number = 1; !kept || lathe_path_exists(place_of(to, kept).text); number++) {
        free(kept);
        kept = lathe_format("%.*s.kept-%d%s", (int)(ending - name), name, number, ending);
    }
    bool ok = rename(place_of(to, name).text, place_of(to, kept).text) == 0 ||
              lathe_fail_errno(to->error, LATHE_FAILED, "out: cannot rename %s", name);
    if (ok)
        lathe_warn(run, "out: the %s that was there is not as Lathe wrote it, and is kept as %s",
                   name, kept);
    free(kept);
    return ok;
}

static void carry_out(lathe_run *run, delivery *self) {
    const destination *to = &self->to;
    for (size_t i = 0; i < to->lines.count; i++)
        if (lathe_dictionary_find(&self->names, name_in(to->lines.items[i])) < 0)
            lathe_buffer_format(&self->record, "%s\n", to->lines.items[i]);
    bool ok = lathe_folder_make(to->out, to->error) &&
              lathe_file_write(place_of(to, RECORD).text, self->record.data, self->record.length,
                               LATHE_WRITE_DURABLE, to->error);
    for (size_t i = 0; ok && i < self->in_place.count; i++)
        ok = set_aside(run, to, self->in_place.items[i]);
    for (size_t i = 0; ok && i < self->files.count; i++) {
        lathe_place place = place_of(to, self->files.items[i]);
        char *folder = lathe_path_parent(place.text);
        ok = lathe_folder_make(folder, to->error) &&
             lathe_file_copy(lathe_in(self->from, "%s", self->files.items[i]).text, place.text, -1,
                             to->error);
        free(folder);
    }
}

static void say_work_is_safe(const char *artifacts, lathe_error *error) {
    lathe_error cause = *error;
    char *shown = lathe_path_short(artifacts);
    error->code = LATHE_OK;
    lathe_fail(error, cause.code, "%s; the run's files are safe in %s", cause.message, shown);
    free(shown);
}

/* Runs that end together copy in turn, so that the folder has one run's files and a true record.
 * Returns what to close, or -1. A file system without locks gets the copy all the same. */
static int await_turn(const char *out, lathe_error *error) {
    int lock = lathe_folder_make(out, error) ? open(out, O_RDONLY | O_CLOEXEC) : -1;
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return lock;
}

void lathe_out_deliver(lathe_run *run, const char *artifacts, bool as_model,
                       const lathe_json *inputs) {
    lathe_error *error = lathe_run_error(run);
    int lock = await_turn(lathe_config_text(lathe_run_config(run), "out"), error);
    delivery self = {open_destination(lathe_run_config(run), error), .from = artifacts};
    lathe_strings names = lathe_folder_list(artifacts, false);
    bool has_model = as_model && lathe_path_exists(lathe_in(artifacts, "model/config.json").text);
    bool ok = !error->code;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = (has_model && lathe_same(names.items[i], "model")) || plan(&self, names.items[i]);
    if (ok && has_model)
        ok = lathe_model_out_copy(lathe_in(artifacts, "model").text, self.to.out, inputs, error);
    if (ok && self.files.count)
        carry_out(run, &self);
    if (lock >= 0)
        close(lock);
    if (error->code && error->code != LATHE_CANCELLED)
        say_work_is_safe(artifacts, error);
    lathe_strings_free(&names);
    lathe_strings_free(&self.files);
    lathe_strings_free(&self.in_place);
    lathe_dictionary_free(&self.names);
    lathe_buffer_free(&self.record);
    close_destination(&self.to);
}
