#include "fuzz/fuzz.h"

#include "tui/keys.h"
#include "tui/markdown.h"

/* A terminal's bytes, in pieces of any size; and the same as a report's Markdown. */
bool fuzz_keys(const char *text, size_t size) {
    lathe_buffer input = {0};
    for (size_t at = 0, piece = 1 + size % 7; at < size; at += piece) {
        lathe_buffer_bytes(&input, text + at, size - at < piece ? size - at : piece);
        size_t before = input.length;
        for (lathe_press key; lathe_key_decode(&input, at + piece >= size, &key);) {
            REQUIRE(input.length < before && key.code >= 0);
            before = input.length;
            fuzz_require_printable(lathe_key_name(key.code).text);
            free(key.text);
        }
    }
    REQUIRE(!input.length || lathe_key_is_pasting(&input));
    lathe_buffer_free(&input);
    lathe_cells cells = lathe_cells_new(40, 8, LATHE_GLYPHS_BRAILLE, true);
    lathe_markdown_draw(&cells, (lathe_box){1, 1, 1 + (int)(size % 38), 6}, text, &(int){0});
    lathe_cells_free(&cells);
    return true;
}
