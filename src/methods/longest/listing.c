#include "methods/longest/listing.h"

#include "base/escape.h"
#include "run/activity.h"

enum { CELL_CHARACTERS = 100, PAGE_CHARACTERS = 8000 };

static const char PAGES[] = "pages.json";

lathe_longest_listing lathe_longest_listing_new(const char *title, const char *columns) {
    lathe_longest_listing self = {lathe_view_new(LATHE_VIEW_TABLE, title),
                                  .pages = lathe_json_array()};
    self.table->columns = lathe_split(columns, ',');
    return self;
}

static void end_page(lathe_longest_listing *self) {
    lathe_json *last = lathe_json_at(self->pages, self->pages->count - 1);
    if (last)
        lathe_json_set_text(last, "text", lathe_buffer_text(&self->page));
    lathe_buffer_free(&self->page);
}

lathe_json *lathe_longest_listing_row(lathe_longest_listing *self, lathe_json *name) {
    end_page(self);
    lathe_json_set(lathe_json_push(self->pages, lathe_json_object()), "name",
                   lathe_json_copy(name));
    lathe_json *row = lathe_view_add_row(self->table);
    lathe_json_push(row, name);
    return row;
}

static void add_start(lathe_buffer *out, const char *text, int characters, bool one_line) {
    const char *end = text;
    for (; *end && characters > 0; characters--)
        lathe_utf8_next(&end);
    for (const char *at = text; at < end; at++)
        if (*at != '\r')
            lathe_buffer_char(out, *at == '\t' || (one_line && *at == '\n') ? ' ' : *at);
    lathe_buffer_add(out, *end ? "..." : "");
}

void lathe_longest_listing_text(lathe_longest_listing *self, const char *heading, const char *text,
                                bool cell) {
    lathe_buffer_format(&self->page, "%s%s\n", self->page.length ? "\n\n" : "", heading);
    add_start(&self->page, text, PAGE_CHARACTERS, false);
    if (!cell)
        return;
    lathe_buffer start = {0};
    add_start(&start, text, CELL_CHARACTERS, true);
    lathe_json_push(lathe_json_at(self->table->cells, self->pages->count - 1),
                    lathe_json_string(lathe_buffer_text(&start)));
    lathe_buffer_free(&start);
}

void lathe_longest_listing_show(lathe_run *run, const char *name, lathe_longest_listing *self,
                                size_t all) {
    end_page(self);
    if (all > self->pages->count)
        self->table->caption = lathe_format("The first %zu of %zu.", self->pages->count, all);
    char *path = lathe_path_join(lathe_run_dir(run), PAGES);
    lathe_json_save(self->pages, path, LATHE_WRITE_QUICK, lathe_run_error(run));
    lathe_show(run, name, self->table);
    lathe_json_free(self->pages);
    free(path);
}

lathe_view *lathe_longest_page(const lathe_inspection *request, lathe_error *error) {
    (void)error;
    char *path = lathe_path_join(request->dir, PAGES);
    lathe_json *pages = lathe_json_load(path, NULL);
    const lathe_json *name = lathe_json_at(lathe_json_get(request->cursor, "cells"), 0);
    const lathe_json *found = name ? NULL : lathe_json_at(pages, 0);
    LATHE_JSON_EACH (page, name ? pages : NULL)
        if (lathe_json_equal(lathe_json_get(page, "name"), name))
            found = page;
    char *shown = lathe_json_plain(lathe_json_get(found, "name"), 0);
    char *title = lathe_format("Record %s", shown);
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, title);
    lathe_replace(&view->text, lathe_json_get_text(found, "text", "No record is selected."));
    free(title);
    free(shown);
    lathe_json_free(pages);
    free(path);
    return view;
}
