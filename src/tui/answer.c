#include "tui/answer.h"

static int height_of(const lathe_cells *cells, const lathe_strings *texts, int width) {
    int height = 0;
    for (size_t i = 0; i < texts->count; i++)
        height += lathe_paint_text_height(cells, texts->items[i], width);
    return height;
}

/* Returns how many rows it is short of. */
static int draw_words(lathe_cells *cells, lathe_box box, const lathe_answer *answer, bool old,
                      bool can_zoom) {
    const lathe_strings *warnings = &answer->warnings, *notes = &answer->notes;
    int lacking = lathe_paint_text_height(cells, answer->headline, box.width) +
                  height_of(cells, warnings, box.width) + height_of(cells, notes, box.width) -
                  box.height;
    int to_save = can_zoom ? lacking : 0;
    lathe_paint_text(cells, &box, old ? LATHE_INK_FAINT : LATHE_INK_GOOD | LATHE_STRONG,
                     answer->headline);
    for (size_t i = 0; i < warnings->count; i++) {
        int rows = lathe_paint_text_height(cells, warnings->items[i], box.width);
        int kept = lathe_clamp(rows - to_save, 1, rows);
        int ink = old ? LATHE_INK_FAINT : LATHE_INK_WARNING;
        lathe_box own = lathe_box_cut_top(&box, kept);
        lathe_pen pen = lathe_pen_at(cells, own, 0);
        if (kept == 1)
            lathe_pen_write(&pen, ink, "%s", warnings->items[i]);
        else
            lathe_paint_text(cells, &own, ink, warnings->items[i]);
        to_save -= rows - kept;
    }
    for (size_t i = 0; i < notes->count; i++)
        lathe_paint_text(cells, &box, old ? LATHE_INK_FAINT : LATHE_INK_PLAIN, notes->items[i]);
    return lacking;
}

void lathe_answer_draw(lathe_cells *cells, lathe_box box, lathe_box frame,
                       const lathe_answer *answer, const char *refusal, bool old, bool can_zoom) {
    int lacking = lathe_paint_text_height(cells, refusal, box.width) - box.height;
    lathe_paint_text(cells, &box, LATHE_INK_BAD, refusal);
    if (answer && lacking <= 0)
        lacking = draw_words(cells, box, answer, old, can_zoom);
    lathe_pen pen = lathe_pen_at(cells, frame, frame.height - 1);
    pen.end -= 2;
    if (lacking > 0)
        lathe_pen_right(&pen, LATHE_INK_ACCENT,
                        can_zoom ? " z shows %d more line%s " : " %d more line%s ", lacking,
                        lacking == 1 ? "" : "s");
}

void lathe_answer_fade(lathe_cells *cells, lathe_box box) {
    for (int y = lathe_most(box.y, 0); y < lathe_least(box.y + box.height, cells->height); y++)
        for (int x = lathe_most(box.x - 1, 0);
             x <= lathe_least(box.x + box.width, cells->width - 1); x++) {
            lathe_cell *cell = &cells->cells[y * cells->width + x];
            cell->attributes = (uint8_t)((cell->attributes & ~LATHE_BOLD) | LATHE_DIM);
        }
}
