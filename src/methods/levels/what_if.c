/* Edits to a sheet: [+][SYSTEM:]TASK[.COLUMN]=VALUE, separated by semicolons.
 *
 * Real names hold dots and colons (GPT-3.5, llama3:8b), so an edit is cut where the pieces are
 * names that the table knows. Double quotes keep a semicolon or an equals sign inside a name. */
#include "io/dictionary.h"
#include "methods/levels/sheet.h"

typedef struct {
    lathe_levels_sheet *sheet;
    lathe_dictionary systems, tasks;
    const char *chosen;
} editor;

typedef struct {
    const char *system; /* NULL if the edit names none */
    const char *task;
    lathe_levels_field field;
    bool adds; /* it may bring a new system or task */
} target;

/* Copies up to the first of `stops` outside double quotes, and leaves `*at` there. */
static char *take_until(const char **at, const char *stops) {
    lathe_buffer text = {0};
    for (bool quoted = false; **at && (quoted || !strchr(stops, **at)); ++*at) {
        if (**at == '"' && !(quoted && (*at)[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        *at += **at == '"';
        lathe_buffer_char(&text, **at);
    }
    return lathe_buffer_take(&text);
}

/* The table's own spelling of a name, or NULL. */
static const char *known(const lathe_dictionary *names, const char *name) {
    long index = lathe_levels_find(&names->words, name, NULL, NULL);
    return index < 0 ? NULL : names->words.items[index];
}

/* Cuts `path` in place. */
static void cut_system(const editor *e, char *path, target *to) {
    to->task = path;
    if (known(&e->tasks, path))
        return;
    char *cut = NULL;
    for (char *colon = path; (colon = strchr(colon, ':')); colon++) {
        *colon = '\0';
        if (!cut || known(&e->systems, path) || known(&e->tasks, colon + 1))
            cut = colon;
        bool settled = known(&e->systems, path) && known(&e->tasks, colon + 1);
        *colon = ':';
        if (settled)
            break;
    }
    if (!cut)
        return;
    *cut = '\0';
    to->system = lathe_trim(path);
    to->task = lathe_trim(cut + 1);
}

static bool resolve(lathe_dictionary *names, const char **name, const char *what, bool adds,
                    lathe_error *error) {
    long index = lathe_levels_find(&names->words, *name, what, adds && **name ? NULL : error);
    if (index < 0 && adds && **name)
        index = (long)lathe_dictionary_add(names, *name);
    if (index < 0)
        return lathe_error_at(error, "what_if");
    *name = names->words.items[index];
    return true;
}

/* In "essay.scor" the task is right and the column is not. */
static bool check_column(const editor *e, const target *to, lathe_error *error) {
    const char *dot = strrchr(to->task, '.');
    if (!dot || to->adds || known(&e->tasks, to->task))
        return true;
    char *task = lathe_copy_bytes(to->task, (size_t)(dot - to->task));
    bool misspelt = known(&e->tasks, task) != NULL;
    free(task);
    if (!misspelt)
        return true;
    lathe_strings fields = {0};
    for (int field = LATHE_FIELD_DOMAIN; field < LATHE_FIELD_COUNT; field++)
        lathe_strings_add(&fields, lathe_levels_field_names[field]);
    lathe_refuse_unknown(error, "column", dot + 1, &fields);
    lathe_strings_free(&fields);
    return lathe_error_at(error, "what_if");
}

static bool find_target(editor *e, char *path, target *to, lathe_error *error) {
    char *dot = strrchr(path, '.');
    to->field = dot ? lathe_levels_field_named(dot + 1) : LATHE_FIELD_COUNT;
    if (to->field <= LATHE_FIELD_TASK)
        return lathe_refuse(error, "what_if: cannot rename a system or a task");
    if (dot && to->field < LATHE_FIELD_COUNT)
        *dot = '\0';
    else
        to->field = LATHE_FIELD_PERCENTILE;
    cut_system(e, path, to);
    return (!to->system || resolve(&e->systems, &to->system, "system", to->adds, error)) &&
           check_column(e, to, error) && resolve(&e->tasks, &to->task, "task", to->adds, error);
}

static bool is_named(const lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                     const char *name) {
    return lathe_same(lathe_levels_cell(sheet, row, field), name);
}

/* A system's first row for a task takes what the task is, and its human references, from the row
 * of another system: without them a what-if score would mean nothing. */
static size_t add_row_like(lathe_levels_sheet *sheet, const char *system, const char *task) {
    size_t model = 0;
    while (model < sheet->rows && !is_named(sheet, model, LATHE_FIELD_TASK, task))
        model++;
    size_t row = lathe_levels_add_row(sheet, system, task);
    for (int field = LATHE_FIELD_DOMAIN; field < LATHE_FIELD_COUNT && model < row; field++) {
        long column = sheet->column_of[field];
        if (column >= 0 && (field < LATHE_FIELD_CONTAMINATED || field > LATHE_FIELD_SCORE))
            lathe_replace(&sheet->columns[column].items[row], sheet->columns[column].items[model]);
    }
    return row;
}

static bool apply(editor *e, const target *to, const char *value, lathe_error *error) {
    lathe_levels_sheet *sheet = e->sheet;
    /* All rows of a task must agree on its domain, kind and direction. */
    bool everyone =
        to->field <= (to->system ? LATHE_FIELD_HIGHER_IS_BETTER : LATHE_FIELD_NEEDS_DEPLOYMENT);
    const char *system = to->system ? to->system : e->chosen;
    if (!to->system && !resolve(&e->systems, &system, "system", to->adds, error))
        return false;
    bool found = false;
    for (size_t row = 0; row < sheet->rows; row++) {
        bool own = is_named(sheet, row, LATHE_FIELD_SYSTEM, system);
        if (!(own || everyone) || !is_named(sheet, row, LATHE_FIELD_TASK, to->task))
            continue;
        lathe_levels_set_cell(sheet, row, to->field, value);
        found |= own || !to->system;
    }
    if (!found)
        lathe_levels_set_cell(sheet, add_row_like(sheet, system, to->task), to->field, value);
    return true;
}

static bool apply_next(editor *e, const char **at, lathe_error *error) {
    target to = {.adds = **at == '+'};
    *at += to.adds;
    char *path = take_until(at, "=;\n"), *value = NULL;
    bool ok = **at == '=' || lathe_refuse(error,
                                          "what_if: '%.100s' has no value; write TASK=PERCENTILE "
                                          "or SYSTEM:TASK.COLUMN=VALUE",
                                          path);
    if (ok) {
        ++*at;
        value = take_until(at, ";\n");
        ok =
            find_target(e, lathe_trim(path), &to, error) && apply(e, &to, lathe_trim(value), error);
    }
    free(path);
    free(value);
    return ok;
}

static void note_idle_scores(lathe_levels_sheet *sheet) {
    for (size_t i = 0; i < sheet->change_count; i++) {
        size_t row = sheet->changes[i].row;
        const char *task = lathe_levels_cell(sheet, row, LATHE_FIELD_TASK);
        if (sheet->changes[i].field == LATHE_FIELD_SCORE &&
            *lathe_levels_cell(sheet, row, LATHE_FIELD_PERCENTILE))
            lathe_strings_take(&sheet->notes,
                               lathe_format("the stated percentile of '%s' comes before its new "
                                            "score; the edit '%s=' clears it",
                                            task, task));
    }
}

bool lathe_levels_what_if(lathe_levels_sheet *sheet, const char *edits, const char *system,
                          lathe_error *error) {
    if (!sheet->rows)
        return lathe_refuse(error, "what_if: the table has no rows to edit");
    editor e = {.sheet = sheet, .chosen = system};
    for (size_t row = 0; row < sheet->rows; row++) {
        lathe_dictionary_add(&e.systems, lathe_levels_cell(sheet, row, LATHE_FIELD_SYSTEM));
        lathe_dictionary_add(&e.tasks, lathe_levels_cell(sheet, row, LATHE_FIELD_TASK));
    }
    bool ok = true;
    while (ok && *(edits += strspn(edits, "; \t\r\n")))
        ok = apply_next(&e, &edits, error);
    note_idle_scores(sheet);
    lathe_dictionary_free(&e.systems);
    lathe_dictionary_free(&e.tasks);
    return ok;
}

/* Writing edits. */

static void add_quoted(lathe_buffer *edits, const char *text) {
    bool quoted = *text == '+' || strpbrk(text, "\";=\n");
    lathe_buffer_add(edits, quoted ? "\"" : "");
    for (; *text; text++)
        lathe_buffer_format(edits, *text == '"' ? "%c\"" : "%c", *text);
    lathe_buffer_add(edits, quoted ? "\"" : "");
}

/* Copies the edits that are not to `path`, and returns whether any was. */
static bool copy_others(lathe_buffer *kept, const char *edits, const char *path) {
    bool found = false;
    lathe_buffer_truncate(kept, 0);
    while (*(edits += strspn(edits, "; \t\r\n"))) {
        const char *start = edits;
        char *own = take_until(&edits, "=;\n");
        free(take_until(&edits, ";\n"));
        char *plain = lathe_copy(lathe_trim(own)), *full = lathe_format("%s.percentile", plain);
        if (*start != '+' && (lathe_same(plain, path) || lathe_same(full, path)))
            found = true;
        else
            lathe_buffer_format(kept, "%s%.*s", kept->length ? "; " : "", (int)(edits - start),
                                start);
        free(own);
        free(plain);
        free(full);
    }
    return found;
}

char *lathe_levels_what_if_with(const char *edits, const char *system, const char *task,
                                lathe_levels_field field, const char *value) {
    char *path = lathe_format("%s:%s.%s", system, task, lathe_levels_field_names[field]);
    lathe_buffer kept = {0};
    edits = edits ? edits : "";
    bool found = copy_others(&kept, edits, path);
    if (value) {
        lathe_buffer_add(&kept, kept.length ? "; " : "");
        add_quoted(&kept, path);
        lathe_buffer_char(&kept, '=');
        add_quoted(&kept, value);
    } else if (!found) { /* then it may be an edit that names no system */
        found = copy_others(&kept, edits, path + strlen(system) + 1);
    }
    char *result = value || found ? lathe_copy(lathe_buffer_text(&kept)) : NULL;
    lathe_buffer_free(&kept);
    free(path);
    return result;
}
