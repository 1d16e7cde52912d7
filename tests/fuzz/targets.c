/* The list of targets, and the checks that they share. */
#include "fuzz/fuzz.h"

#include "base/escape.h"
#include "methods/registry.h"
#include "plot/cells.h"
#include "run/control.h"

#include <utf8proc.h>

const fuzz_target fuzz_targets[] = {
    {"json", .run = fuzz_json},
    {"records", fuzz_records, .json = true},
    {"arrays", .run = fuzz_arrays},
    {"safetensors", .run = fuzz_safetensors},
    {"picture", .run = fuzz_picture},
    {"number", .run = fuzz_number},
    {"formula", .run = fuzz_formula},
    {"arch", .run = fuzz_arch},
    {"reply", fuzz_reply, .json = true},
    {"hub", .run = fuzz_hub},
    {"keys", .run = fuzz_keys},
    {"tokenizer", fuzz_tokenizer, .json = true},
    {"encode", .run = fuzz_encode},
    {"robot", .run = fuzz_robot},
    {"view", fuzz_view, .json = true},
    {"config", fuzz_config, .json = true},
    {"folder", fuzz_folder, .json = true, .unsteady = true},
    {"resume", fuzz_resume, .json = true, .unsteady = true},
    {"inputs", fuzz_inputs, .json = true, .unsteady = true},
    {"models", fuzz_models, .json = true, .unsteady = true},
    {"table", .run = fuzz_table},
    {0},
};

/* A full-size picture takes longer than a whole small run. */
static bool draw_instead_of_png(const lathe_view *view, const char *path, lathe_error *error) {
    fuzz_draw(view, 0);
    return lathe_file_write(path, "", 0, LATHE_WRITE_QUICK, error);
}

void fuzz_prepare(void) {
    static const char *const settings[][2] = {
        {"LATHE_MEMORY", "256M"}, {"LATHE_THREADS", "1"},
        {"LATHE_RUNS", "runs"},   {"HF_ENDPOINT", "no-hub-in-tests"},
        {"HF_HUB_OFFLINE", "1"},  {"HF_HUB_CACHE", "hub"},
        {"PATH", "no-programs"}};
    for (size_t i = 0; i < LATHE_COUNT(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    lathe_engine_services.save_png = draw_instead_of_png;
    lathe_add_builtin_methods();
}

bool fuzz_run(const fuzz_target *target, const void *bytes, size_t size) {
    char *text = lathe_alloc(size + 1, 1);
    bool accepted = target->run(size ? memcpy(text, bytes, size) : text, size);
    free(text);
    return accepted;
}

void fuzz_broken(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

bool fuzz_outcome(bool accepted, const lathe_error *error) {
    if (error->code && (accepted || getenv("FUZZ_REASONS")))
        fprintf(stderr, "%s\n", error->message);
    REQUIRE(accepted ? !error->code : error->code && *error->message);
    return accepted;
}

bool fuzz_is_utf8(const char *text, size_t size) {
    int32_t code;
    for (ssize_t length; size; text += length, size -= (size_t)length)
        if ((length = utf8proc_iterate((const uint8_t *)text, (ssize_t)size, &code)) < 1)
            return false;
    return true;
}

static bool is_control(int32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

void fuzz_require_printable(const char *text) {
    while (*text)
        REQUIRE(!is_control(lathe_utf8_next(&text)));
}

void fuzz_draw(const lathe_view *view, uint32_t look) {
    static const lathe_box boxes[] = {{0, 0, 78, 20}, {0, 0, 38, 9}, {0, 0, 9, 4}, {0, 0, 130, 36}};
    lathe_box box = boxes[look & 3];
    bool selects = look >> 2 & 1;
    lathe_plot_options options = {
        .flip_log = look >> 3 & 1,
        .smoothing = look >> 4 & 1 ? 0.8 : 0,
        .has_cursor = selects,
        .has_row = selects,
        .graph = {.variant = look >> 5 & 3, .has_node = selects, .with_list = selects},
        .mask = {.zoom = look >> 5 & 3},
        .enlarged = selects};
    lathe_cells cells = lathe_cells_new(box.width, box.height, (look >> 7) % 3, !(look >> 9 & 1));
    cells.rich = cells.colour && selects;
    lathe_plot_cells(&cells, box, view, &options);
    for (int i = 0; i < box.width * box.height; i++)
        REQUIRE(!cells.cells[i].glyph || !is_control(cells.cells[i].glyph));
    lathe_cells_free(&cells);
}
