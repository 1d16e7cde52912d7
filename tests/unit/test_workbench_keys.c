#include "support/check.h"

#include "tui/panel.h"
#include "tui/steering.h"
#include "tui/viewer.h"

/* The names of the keys in `bytes`, which arrive one at a time, with a pause at the end. */
static char *keys_in(const char *bytes) {
    lathe_buffer input = {0}, names = {0};
    for (const char *at = bytes; *at; at++) {
        lathe_buffer_char(&input, *at);
        for (lathe_press key; lathe_key_decode(&input, !at[1], &key); free(key.text))
            lathe_buffer_format(&names, "<%s>",
                                key.text ? key.text : lathe_key_name(key.code).text);
    }
    lathe_buffer_free(&input);
    return lathe_buffer_take(&names);
}

static void keys_survive_arriving_in_pieces(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"a \r\x0c", "<a><Space><Enter><Ctrl-L>"},
        {"\033[A\033OB\033[1;5C\033[5~\033[Z", "<Up><Down><Right><PgUp><Shift-Tab>"},
        {"\033q\033", "<Esc><q><Esc>"},
        {"é世", "<é><世>"},
        {"\033[15~\033[[Ax", "<><><x>"},
        {"\033[200~q\033[A\033[201~z", "<q\033[A><z>"},
        {"\xc3", "<>"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        char *names = keys_in(cases[i][0]);
        assert_string_equal(names, cases[i][1]);
        free(names);
    }
}

static void type(lathe_field *field, int32_t code) {
    assert_true(lathe_field_key(field, &(lathe_press){.code = code}));
}

static void a_field_edits_whole_characters(void **state) {
    (void)state;
    lathe_field field = {0};
    lathe_field_set(&field, "data/größe");
    type(&field, LATHE_KEY_LEFT);
    type(&field, LATHE_KEY_BACKSPACE);
    assert_string_equal(lathe_field_value(&field), "data/gröe");
    type(&field, LATHE_CONTROL('w'));
    assert_string_equal(lathe_field_value(&field), "data/e");
    type(&field, LATHE_CONTROL('a'));
    type(&field, LATHE_CONTROL('y'));
    assert_string_equal(lathe_field_value(&field), "grödata/e");
    type(&field, LATHE_CONTROL('e'));
    field.selected = true;
    type(&field, '7');
    assert_string_equal(lathe_field_value(&field), "7");
    assert_false(lathe_field_key(&field, &(lathe_press){.code = LATHE_KEY_ENTER}));
    lathe_field_free(&field);
}

static void shared_handlers_name_known_actions(void **state) {
    (void)state;
    const lathe_handler *tables[] = {lathe_frame_handlers, lathe_panel_handlers,
                                     lathe_viewer_handlers, lathe_steering_handlers};
    for (size_t i = 0; i < LATHE_COUNT(tables); i++)
        for (const lathe_handler *handler = tables[i]; handler->action; handler++)
            assert_non_null(lathe_action_find(handler->action, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_survive_arriving_in_pieces),
        cmocka_unit_test(a_field_edits_whole_characters),
        cmocka_unit_test(shared_handlers_name_known_actions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
