#include "methods/otm/forbid.h"

#include <math.h>

typedef struct {
    char *ends[2]; /* NULL for * */
} named_edge;

typedef struct {
    named_edge *items;
    size_t count;
} edge_list;

static void free_list(edge_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].ends[0]);
        free(list->items[i].ends[1]);
    }
    free(list->items);
}

/* Reads up to the next comma or arrow outside quotes. False if there is no name. */
static bool read_name(const char **cursor, char **name) {
    const char *at = *cursor + strspn(*cursor, " ");
    bool quoted = *at == '"', open = quoted;
    lathe_buffer text = {0};
    for (at += quoted; *at && (open || (*at != ',' && !lathe_starts_with(at, "->"))); at++) {
        if (open && at[0] == '"' && at[1] != '"') {
            open = false;
            continue;
        }
        lathe_buffer_char(&text, *at);
        at += open && *at == '"';
    }
    char *whole = lathe_buffer_take(&text);
    const char *trimmed = lathe_trim(whole);
    bool ok = *trimmed && !open;
    *name = !quoted && lathe_same(trimmed, "*") ? NULL : lathe_copy(trimmed);
    *cursor = at;
    free(whole);
    return ok;
}

static bool read_list(const char *text, edge_list *list) {
    for (const char *at = text ? text : ""; at[strspn(at, " ")]; at += *at == ',') {
        named_edge *edge = LATHE_PUSH(list->items, list->count);
        if (!read_name(&at, &edge->ends[0]) || *at != '-')
            return false;
        at += 2;
        if (!read_name(&at, &edge->ends[1]) || *at == '-')
            return false;
    }
    return true;
}

bool lathe_otm_edges_check(const char *key, const char *text, lathe_error *error) {
    edge_list list = {0};
    bool ok = read_list(text, &list);
    free_list(&list);
    return ok || lathe_refuse(error,
                              "%s: needs edges such as 'Ozone->Wind,*->Month' (in quotes for a "
                              "shell), not '%.200s'",
                              key, text);
}

/* Sets the places that a name stands for: all, one, or none for a column that is left out. */
static bool find_range(const lathe_otm_data *data, const char *name, int64_t range[2],
                       lathe_error *error) {
    const lathe_column *column = name ? lathe_table_column(data->table, name, error) : NULL;
    int64_t place = column ? data->place[column - data->table->columns] : -1;
    range[0] = place < 0 ? 0 : place;
    range[1] = name ? place + 1 : data->d;
    return column || !name;
}

bool lathe_otm_edges_apply(const char *key, const char *text, const lathe_otm_data *data,
                           bool value, bool *mask, lathe_error *error) {
    edge_list list = {0};
    bool ok = true;
    read_list(text, &list);
    for (size_t k = 0; k < list.count; k++) {
        int64_t from[2], to[2];
        ok = find_range(data, list.items[k].ends[0], from, error) && ok;
        ok = find_range(data, list.items[k].ends[1], to, error) && ok;
        for (int64_t i = from[0]; i < from[1]; i++)
            for (int64_t j = to[0]; j < to[1]; j++)
                mask[i * data->d + j] = value && i != j;
    }
    free_list(&list);
    return ok || lathe_error_at(error, "%s", key);
}

/* Actions. */

static void write_edge(lathe_buffer *out, const char *from, const char *to) {
    lathe_buffer_add(out, out->length ? "," : "");
    for (int end = 0; end < 2; end++) {
        const char *name = end ? to : from;
        bool quoted = name && (strpbrk(name, ",\"") || strstr(name, "->") || lathe_same(name, "*"));
        lathe_buffer_format(out, "%s%s", end ? "->" : "", quoted ? "\"" : "");
        for (const char *at = name ? name : "*"; *at; at++)
            lathe_buffer_bytes(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
        lathe_buffer_add(out, quoted ? "\"" : "");
    }
}

/* Puts the key's list into `settings` with or without one edge, if that is a change. Returns
 * whether the list named the edge, and has no * that might still cover it. */
static bool edit_list(const lathe_json *values, const char *key, const char *from, const char *to,
                      bool wanted, lathe_json *settings) {
    edge_list list = {0};
    lathe_buffer text = {0};
    bool found = false, wild = false;
    read_list(lathe_json_get_text(values, key, NULL), &list);
    for (size_t i = 0; i < list.count; i++) {
        char **ends = list.items[i].ends;
        bool same = lathe_same(ends[0], from) && lathe_same(ends[1], to);
        found = found || same;
        wild = wild || !ends[0] || !ends[1];
        if (!same)
            write_edge(&text, ends[0], ends[1]);
    }
    if (wanted)
        write_edge(&text, from, to);
    if (found != wanted)
        lathe_json_set_text(settings, key, lathe_buffer_text(&text));
    lathe_buffer_free(&text);
    free_list(&list);
    return found && !wild;
}

static lathe_json *set_forbidden(const lathe_action_request *request, bool forbid) {
    const lathe_json *cursor = request->cursor, *values = request->values;
    bool cell = lathe_cursor_is(cursor, "cell");
    const char *from = lathe_json_get_text(cursor, cell ? "row_name" : "from_name", NULL);
    const char *to = lathe_json_get_text(cursor, cell ? "column_name" : "to_name", NULL);
    bool is_forbidden = cell ? isnan(lathe_json_get_number(cursor, "value", NAN))
                             : lathe_same(lathe_json_get_text(cursor, "verdict", ""), "forbidden");
    if (!from || !to || lathe_same(from, to) || is_forbidden == forbid)
        return NULL;
    lathe_json *settings = lathe_json_object();
    bool only_listed = edit_list(values, "forbid_edges", from, to, forbid, settings) &&
                       !lathe_json_get(values, "forbid");
    edit_list(values, "allow_edges", from, to, !forbid && !only_listed, settings);
    if (!settings->count) /* the picture is a step behind the keys */
        lathe_json_replace(&settings, NULL);
    return settings;
}

static lathe_json *forbid_edge(const lathe_action_request *request) {
    return set_forbidden(request, true);
}

static lathe_json *free_edge(const lathe_action_request *request) {
    return set_forbidden(request, false);
}

const lathe_view_action lathe_otm_edge_actions[] = {
    {"forbid", "Hold this edge at zero, so that the model must do without it", forbid_edge},
    {"free", "Let this edge be learnt again", free_edge},
    {0},
};
