#include "tui/popup.h"

enum { DETAIL_ROWS = 2 }; /* for the selected choice's detail, where rows cut theirs */

typedef struct {
    char *value, *key, *label, *detail;
    bool faint;
} item;

struct lathe_popup {
    lathe_popup_kind kind;
    char *title, *text;
    lathe_reply *reply;
    lathe_json *context;
    item *items;
    size_t count;
    lathe_field field;
    int at, top; /* among the items that match */
    lathe_box list;
};

static void free_popup(lathe_popup *popup) {
    if (!popup)
        return;
    for (size_t i = 0; i < popup->count; i++) {
        free(popup->items[i].value);
        free(popup->items[i].key);
        free(popup->items[i].label);
        free(popup->items[i].detail);
    }
    free(popup->items);
    free(popup->title);
    free(popup->text);
    lathe_json_free(popup->context);
    lathe_field_free(&popup->field);
    free(popup);
}

void lathe_popup_close(lathe_ui *ui) {
    free_popup(ui->popup);
    ui->popup = NULL;
}

lathe_popup *lathe_popup_open(lathe_ui *ui, lathe_popup_kind kind, const char *title,
                              const char *text, lathe_reply *reply, lathe_json *context) {
    lathe_popup_close(ui);
    ui->popup = LATHE_NEW(lathe_popup);
    *ui->popup = (lathe_popup){.kind = kind,
                               .title = lathe_copy(title),
                               .text = lathe_copy(text),
                               .reply = reply,
                               .context = context};
    ui->dirty = true;
    return ui->popup;
}

void lathe_popup_add(lathe_popup *popup, lathe_choice choice) {
    *LATHE_PUSH(popup->items, popup->count) =
        (item){lathe_copy(choice.value), lathe_copy(choice.key ? choice.key : ""),
               lathe_copy(choice.label ? choice.label : choice.value),
               lathe_copy(choice.detail ? choice.detail : ""), choice.faint};
}

void lathe_popup_suggest(lathe_popup *popup, const char *value) {
    if (value && popup->kind == LATHE_POPUP_PROMPT)
        lathe_field_set(&popup->field, value);
    for (size_t i = 0; i < popup->count; i++)
        if (lathe_same(popup->items[i].value, value))
            popup->at = (int)i;
}

/* The items that match what is typed: first by key or label, then by detail. The caller frees it.
 */
static const item **matches(const lathe_popup *popup, int *count) {
    const char *typed = lathe_field_value(&popup->field);
    const item **found = lathe_alloc(popup->count, sizeof *found);
    *count = 0;
    for (int rank = 0; rank < 3; rank++)
        for (size_t i = 0; i < popup->count; i++) {
            const item *each = &popup->items[i];
            bool exact = !*typed || lathe_same(each->key, typed) || lathe_same(each->label, typed);
            int own = exact ? 0 : strcasestr(each->label, typed) ? 1 : 2;
            if (own == rank && (rank < 2 || strcasestr(each->detail, typed)))
                found[(*count)++] = each;
        }
    return found;
}

static void answer(lathe_ui *ui, const char *value) {
    lathe_popup *popup = ui->popup;
    ui->popup = NULL;
    popup->reply(ui->top, value, popup->context);
    free_popup(popup);
}

static int rows_moved(const lathe_popup *popup, int32_t code) {
    bool letters = popup->kind == LATHE_POPUP_MENU;
    if (code == LATHE_KEY_UP || code == LATHE_KEY_BACK_TAB || code == LATHE_KEY_WHEEL_UP ||
        code == LATHE_CONTROL('p') || (letters && code == 'k'))
        return -1;
    if (code == LATHE_KEY_DOWN || code == LATHE_KEY_TAB || code == LATHE_KEY_WHEEL_DOWN ||
        code == LATHE_CONTROL('n') || (letters && code == 'j'))
        return 1;
    return code == LATHE_KEY_PAGE_UP ? -LATHE_PAGE : code == LATHE_KEY_PAGE_DOWN ? LATHE_PAGE : 0;
}

void lathe_popup_key(lathe_ui *ui, const lathe_press *key) {
    lathe_popup *popup = ui->popup;
    bool menu = popup->kind == LATHE_POPUP_MENU;
    int count, picked = key->code == LATHE_KEY_ENTER ? popup->at : -1;
    const item **found = matches(popup, &count);
    for (int i = 0; menu && i < count; i++)
        if (*found[i]->key && lathe_same(found[i]->key, lathe_key_name(key->code).text))
            picked = i;
    if (key->code == LATHE_KEY_CLICK && lathe_box_holds(popup->list, key->x, key->y))
        picked = popup->top + key->y - popup->list.y;

    if (key->code == LATHE_KEY_ENTER && popup->kind == LATHE_POPUP_PROMPT)
        answer(ui, lathe_field_value(&popup->field));
    else if (picked >= 0 && picked < count)
        answer(ui, found[picked]->value);
    else if (key->code == LATHE_KEY_ESCAPE || key->code == LATHE_CONTROL('c') ||
             (menu && key->code == 'q'))
        lathe_popup_close(ui);
    else if (!menu && lathe_field_key(&popup->field, key))
        popup->at = 0;
    else
        popup->at = lathe_clamp(popup->at + rows_moved(popup, key->code), 0, count - 1);
    free(found);
}

typedef struct {
    int key, label, detail;
} widths;

static widths measure(const lathe_popup *popup, const lathe_cells *cells) {
    widths most = {0};
    for (size_t i = 0; i < popup->count; i++) {
        const item *each = &popup->items[i];
        most.key = lathe_most(most.key, *each->key ? lathe_cells_measure(cells, each->key) + 2 : 0);
        most.label = lathe_most(most.label, lathe_cells_measure(cells, each->label) + 2);
        most.detail = lathe_most(most.detail, lathe_cells_measure(cells, each->detail));
    }
    return most;
}

static void draw_items(lathe_popup *popup, lathe_cells *cells, lathe_box list, widths most,
                       lathe_box detail) {
    int count;
    const item **found = matches(popup, &count);
    popup->list = list;
    lathe_paint_scroll(cells, list, popup->at, count, &popup->top);
    for (int i = popup->top; i < count && i - popup->top < list.height; i++) {
        lathe_pen pen = lathe_pen_at(cells, list, i - popup->top);
        int faint = found[i]->faint ? LATHE_INK_FAINT : 0;
        lathe_pen_column(&pen, most.key, faint ? faint : LATHE_INK_ACCENT | LATHE_STRONG,
                         found[i]->key);
        lathe_pen_column(&pen, most.label, faint ? faint : LATHE_STRONG, found[i]->label);
        lathe_pen_write(&pen, faint, "%s", found[i]->detail);
    }
    if (count)
        lathe_paint_text(cells, &detail, LATHE_INK_PLAIN, found[popup->at]->detail);
    if (count)
        lathe_paint_select(cells, list, popup->at - popup->top);
    else if (popup->kind != LATHE_POPUP_PROMPT)
        lathe_paint_text(cells, &list, LATHE_INK_FAINT, "nothing matches");
    free(found);
}

void lathe_popup_draw(lathe_ui *ui, lathe_cells *cells, lathe_box body) {
    lathe_popup *popup = ui->popup;
    widths most = measure(popup, cells);
    int width = lathe_most(most.key + most.label + most.detail, popup->text ? 60 : 40) + 4;
    width = lathe_least(width, body.width - 2);
    int text = popup->text ? lathe_paint_text_height(cells, popup->text, width - 4) + 1 : 0;
    int rows = (int)popup->count + (popup->kind != LATHE_POPUP_MENU);
    int cut = most.key + most.label + most.detail > width - 4 ? DETAIL_ROWS + 1 : 0;
    int height = lathe_least(text + rows + cut + 2, body.height);
    lathe_box box = {body.x + (body.width - width) / 2, body.y + (body.height - height) / 3, width,
                     height};
    lathe_paint_clear(cells, (lathe_box){box.x - 1, box.y, box.width + 2, box.height});
    lathe_box inside = lathe_paint_frame(cells, box, popup->title, true);
    lathe_box words =
        lathe_box_cut_top(&inside, lathe_least(text, inside.height - lathe_least(rows, 4)));
    lathe_paint_text(cells, &words, LATHE_INK_PLAIN, popup->text);
    ui->caret_x = -1;
    if (popup->kind != LATHE_POPUP_MENU) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(&inside, 1), 0);
        lathe_pen_write(&pen, LATHE_INK_FAINT, popup->kind == LATHE_POPUP_SEARCH ? "find " : "> ");
        ui->caret_x = lathe_field_draw(&popup->field, pen);
        ui->caret_y = pen.y;
    }
    lathe_box detail = lathe_box_cut_bottom(
        &inside, inside.height > 2 * cut || inside.height >= (int)popup->count + cut ? cut : 0);
    lathe_box_cut_top(&detail, 1);
    draw_items(popup, cells, inside, most, detail);
}

const char *lathe_popup_text(const lathe_popup *popup) {
    return popup->text;
}

const char *lathe_popup_hint(const lathe_popup *popup) {
    return popup->kind == LATHE_POPUP_PROMPT ? "Enter=accept,Esc=cancel"
           : popup->kind == LATHE_POPUP_MENU
               ? "Up/Down=move,Enter=choose,Esc=cancel"
               : "type=to search,Up/Down=move,Enter=choose,Esc=cancel";
}

void lathe_popup_select_text(lathe_popup *popup) {
    popup->field.selected = popup->field.text.length > 0;
}
