#include "tui/pins.h"

#include "tui/panel.h"

void lathe_pins_add(lathe_json *pins, const lathe_config *config, const lathe_answer *answer) {
    lathe_json *added = lathe_json_push(pins, lathe_json_object());
    lathe_json *values = lathe_json_set(added, "values", lathe_json_object());
    const lathe_json *sources[] = {config->values, answer->results};
    lathe_json_set_text(added, "headline", answer->headline);
    for (size_t i = 0; i < LATHE_COUNT(sources); i++)
        LATHE_JSON_EACH (value, sources[i]) {
            char *text = lathe_task_format(config->task, value->key, value, 4);
            text = value->kind == LATHE_JSON_NUMBER ? lathe_panel_spell(text) : text;
            lathe_json_set_text(values, value->key, text);
            free(text);
        }
}

static const lathe_json *pinned_value(const lathe_json *pins, size_t pin, const char *name) {
    return lathe_json_get(lathe_json_get(lathe_json_at(pins, pin), "values"), name);
}

lathe_view *lathe_pins_compare(const lathe_json *pins) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, "pinned answers");
    lathe_json *names = lathe_json_object();
    size_t count = lathe_json_count(pins);
    lathe_strings_add(&view->columns, "");
    for (size_t pin = 0; pin < count; pin++) {
        lathe_strings_take(&view->columns, lathe_format("pin %zu", pin + 1));
        lathe_json_merge(names, lathe_json_get(lathe_json_at(pins, pin), "values"));
    }
    for (int differing = 1; differing >= 0; differing--)
        LATHE_JSON_EACH (name, names) {
            bool differs = false;
            for (size_t pin = 0; pin < count; pin++)
                differs |= !lathe_json_equal(name, pinned_value(pins, pin, name->key));
            if (differs != differing)
                continue;
            lathe_json *row = lathe_view_add_row(view);
            lathe_json_push(row, lathe_json_string(name->key));
            for (size_t pin = 0; pin < count; pin++)
                lathe_json_push(row, lathe_json_string(lathe_json_to_text(
                                         pinned_value(pins, pin, name->key), NULL)));
        }
    lathe_json_free(names);
    return view;
}
