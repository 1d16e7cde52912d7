#include "methods/pivot/items.h"

#include "methods/pivot/lines.h"
#include "methods/pivot/scene.h"
#include "run/activity.h"

#include <math.h>

typedef struct {
    lathe_pivot_items *items;
    lathe_run *run;
    char *folder;
} reading;

static bool measure(const reading *self, lathe_pivot_item *item, lathe_error *error) {
    for (const lathe_pivot_item *other = item; other-- > self->items->items;)
        if (lathe_same(other->path, item->path)) {
            item->width = other->width;
            item->height = other->height;
            return true;
        }
    if (!lathe_activity(self->run, "checking the pictures", -1))
        return lathe_fail(error, LATHE_CANCELLED, "interrupted");
    lathe_bitmap picture = {0};
    bool ok = lathe_bitmap_read(&picture, item->path, LATHE_ALPHA_DROPPED, error);
    item->width = picture.width;
    item->height = picture.height;
    lathe_bitmap_free(&picture);
    return ok && lathe_pivot_scene_frame(&(lathe_pivot_scene){0}, item->width, item->height,
                                         lathe_run_config(self->run), error);
}

static bool take_item(void *context, const lathe_json *line, lathe_error *error) {
    const reading *self = context;
    const char *image = lathe_json_get_text(line, "image", "");
    const char *instruction = lathe_json_get_text(line, "instruction", "");
    const lathe_json *corners = lathe_json_get(line, "box");
    const lathe_json *list = corners ? corners : lathe_json_get(line, "bbox");
    if (!*image || !*instruction)
        return lathe_refuse(error, "has no text for \"%s\"", *image ? "instruction" : "image");
    if (!lathe_json_is(list, LATHE_JSON_ARRAY) || list->count != 4)
        return lathe_refuse(error, "needs \"box\": [x0, y0, x1, y1], or \"bbox\": [x, y, w, h]");
    lathe_pivot_item *item = LATHE_PUSH(self->items->items, self->items->count);
    item->image = lathe_copy(image);
    item->path = *image == '/' ? lathe_copy(image) : lathe_path_join(self->folder, image);
    if (!lathe_path_exists(item->path)) /* as Windows writes a path */
        for (char *at = item->path + strlen(item->path) - strlen(image); (at = strchr(at, '\\'));)
            *at = '/';
    item->instruction = lathe_copy(instruction);
    for (size_t i = 0; i < 4; i++)
        item->box[i] =
            lathe_json_to_number(list->items[i], NAN) + (!corners && i >= 2 ? item->box[i - 2] : 0);
    return measure(self, item, error) &&
           lathe_pivot_box_check(item->box, item->width, item->height, error);
}

bool lathe_pivot_items_read(lathe_pivot_items *items, lathe_run *run) {
    const char *path = lathe_config_text(lathe_run_config(run), "data");
    reading self = {items, run, lathe_path_parent(path)};
    bool ok = lathe_pivot_read_lines(path, take_item, &self, lathe_run_error(run));
    lathe_activity(run, "", -1);
    free(self.folder);
    return ok || lathe_error_at(lathe_run_error(run), "data");
}

void lathe_pivot_items_free(lathe_pivot_items *items) {
    for (size_t i = 0; i < items->count; i++) {
        free(items->items[i].image);
        free(items->items[i].path);
        free(items->items[i].instruction);
    }
    free(items->items);
    *items = (lathe_pivot_items){0};
}
