/* The general file formats. */
#include "fuzz/fuzz.h"

#include "io/arrays.h"
#include "io/bitmap.h"
#include "io/json_reader.h"
#include "io/safetensors.h"
#include "learn/dataset.h"
#include "methods/longest/record.h"

#include <zlib.h>

static void load_as_data(const char *path) {
    lathe_dataset data = {0};
    lathe_error error = {0};
    lathe_dataset_options options = {.data = path, .test_fraction = 0.25};
    if (fuzz_outcome(lathe_dataset_load(&data, &options, &error), &error))
        for (int64_t row = 0; data.labels && row < data.table->rows; row++)
            REQUIRE(data.labels[row] >= -1 && data.labels[row] < (int64_t)data.classes.count);
    lathe_dataset_free(&data);
}

static void check_column(const lathe_table *table, const lathe_column *column) {
    REQUIRE(*column->name && lathe_table_column(table, column->name, NULL) == column);
    const double *numbers = lathe_table_numbers(table, column, true, NULL);
    for (int64_t row = 0; row < table->rows; row++) {
        const char *cell = lathe_column_text(column, row, &(lathe_label){0});
        REQUIRE(table->lines[row] >= 1 && cell &&
                lathe_column_label(column, row, &(lathe_label){0}));
        REQUIRE(!numbers || !isinf(numbers[row]));
    }
}

/* Keeping the cells' text changes nothing else. */
static void compare_tables(const lathe_table *a, const lathe_table *b) {
    REQUIRE(b && a->rows == b->rows && a->width == b->width);
    for (int64_t i = 0; i < a->width; i++) {
        const lathe_column *x = &a->columns[i], *y = &b->columns[i];
        REQUIRE(lathe_same(x->name, y->name) && x->kind == y->kind && x->missing == y->missing);
        for (int64_t row = 0; row < a->rows; row++)
            REQUIRE(x->numbers[row] == y->numbers[row] ||
                    (isnan(x->numbers[row]) && isnan(y->numbers[row])));
    }
}

bool fuzz_table(const char *text, size_t size) {
    const char *path = fuzz_write("table", text, size);
    lathe_error error = {0};
    lathe_table *table = lathe_table_read(path, NULL, &error);
    if (size % 4 == 0)
        lathe_table_free(lathe_table_read(
            path,
            &(lathe_table_options){.preview_rows = 2, .missing = "-9", .keep_blank_rows = true},
            NULL));
    if (!fuzz_outcome(table, &error))
        return false;
    for (int64_t i = 0; i < table->width; i++)
        check_column(table, &table->columns[i]);
    lathe_table *with_text =
        lathe_table_read(path, &(lathe_table_options){.keep_text = true}, NULL);
    compare_tables(table, with_text);
    lathe_table_free(with_text);
    lathe_table_free(table);
    if (size % 2)
        load_as_data(path);
    return true;
}

static void require_round_trip(const lathe_json *value, bool indented) {
    char *text = lathe_json_text(value, indented);
    lathe_json *again = lathe_json_parse_spelled(text, strlen(text), NULL);
    char *second = lathe_json_text(again, indented);
    REQUIRE(again && lathe_json_equal(value, again) && fuzz_is_utf8(text, strlen(text)));
    /* Escaped bytes that are UTF-8 together come back as their character. */
    REQUIRE(lathe_same(text, second) || strstr(text, "\\udc"));
    if (!indented)
        fuzz_require_printable(text);
    lathe_json_free(again);
    free(second);
    free(text);
}

bool fuzz_json(const char *text, size_t size) {
    char *exact = lathe_duplicate(text, size, 1); /* the parser must not need the NUL */
    lathe_error error = {0};
    lathe_json *value = lathe_json_parse(exact, size, &error);
    lathe_json *spelled = lathe_json_parse_spelled(exact, size, NULL);
    REQUIRE(lathe_json_equal(value, spelled));
    if (value) {
        require_round_trip(value, size % 2);
        require_round_trip(spelled, size % 2);
        free(lathe_json_plain(value, (int)(size % 5)));
    }
    lathe_json_free(spelled);
    lathe_json_free(value);
    free(exact);
    return fuzz_outcome(value, &error);
}

static void use_record(const lathe_longest_record *record) {
    free(lathe_longest_joined(record, true));
    free(lathe_longest_transcript(record, record->turn_count));
    lathe_json *members = lathe_json_object();
    lathe_json_set_number(members, "score", 1);
    char *text = lathe_longest_extended(record, members);
    lathe_json *extended = lathe_json_parse(text, strlen(text), NULL);
    REQUIRE(extended && !strchr(text, '\n'));
    REQUIRE(lathe_longest_length(&(lathe_longest_ruler){.unit = LATHE_LONGEST_WORDS}, record) >= 0);
    lathe_json_free(extended);
    lathe_json_free(members);
    free(text);
}

/* JSON Lines and arrays, cut into records and read as conversations. */
bool fuzz_records(const char *text, size_t size) {
    lathe_longest_records records = {0};
    lathe_longest_census census = {0};
    lathe_error error = {0};
    bool ok = lathe_longest_load(&records, &census, fuzz_write("records", text, size),
                                 &(lathe_longest_fields){0}, NULL, &error);
    for (size_t i = 0; ok && i < records.count; i++) {
        REQUIRE(records.items[i].index == (int64_t)i && *records.items[i].text);
        if (!records.items[i].problem)
            use_record(&records.items[i]);
    }
    lathe_longest_records_free(&records);
    lathe_longest_census_free(&census);
    return fuzz_outcome(ok, &error);
}

/* NPY, NPZ and IDX. */
bool fuzz_arrays(const char *text, size_t size) {
    lathe_arrays arrays = {0};
    lathe_error error = {0};
    bool ok = lathe_arrays_parse(&arrays, &(lathe_contents){.bytes = text, .size = size}, "a", NULL,
                                 &error);
    for (size_t i = 0; ok && i < arrays.count; i++) {
        const lathe_stored_array *stored = &arrays.items[i];
        int64_t count = lathe_array_count(&stored->array);
        double last = 0;
        lathe_array_to_doubles(&stored->array, count - 1, count > 0, &last);
        REQUIRE(!stored->texts.count || last < (double)stored->texts.count);
    }
    lathe_arrays_free(&arrays);
    if (ok)
        load_as_data(fuzz_write("arrays", text, size));
    return fuzz_outcome(ok, &error);
}

/* An input that starts with a brace gets its header's length put before it: up to the first NUL. */
bool fuzz_safetensors(const char *text, size_t size) {
    lathe_buffer bytes = {0};
    lathe_buffer_bytes(&bytes, &(uint64_t){strlen(text)}, *text == '{' ? 8 : 0);
    lathe_buffer_bytes(&bytes, text, size);
    lathe_safetensors file;
    lathe_error error = {0};
    bool ok =
        lathe_safetensors_open(&file, fuzz_write("weights", bytes.data, bytes.length), &error);
    lathe_buffer_free(&bytes);
    for (size_t i = 0; ok && i < file.state.count; i++) {
        const lathe_array *array = &file.state.items[i].array;
        size_t start = (size_t)((char *)array->data - (char *)file.mapping);
        REQUIRE(start <= file.size && lathe_array_bytes(array) <= file.size - start);
    }
    lathe_safetensors_close(&file);
    return fuzz_outcome(ok, &error);
}

/* Mends a PNG's checksums, which no mutation would get right. */
static void mend_png(uint8_t *bytes, size_t size) {
    for (size_t at = 8; at + 12 <= size && memcmp(bytes, "\x89PNG", 4) == 0;) {
        uint32_t length;
        memcpy(&length, bytes + at, 4);
        if ((length = __builtin_bswap32(length)) > size - at - 12)
            return;
        uint32_t sum = __builtin_bswap32((uint32_t)crc32_z(0, bytes + at + 4, length + 4));
        memcpy(bytes + at + 8 + length, &sum, 4);
        at += length + 12;
    }
}

bool fuzz_picture(const char *text, size_t size) {
    uint8_t *bytes = lathe_duplicate(text, size, 1);
    mend_png(bytes, size);
    lathe_bitmap bitmap;
    lathe_error error = {0};
    bool ok = lathe_bitmap_parse(&bitmap, bytes, size, "picture", size % 2, &error);
    REQUIRE(!ok || (bitmap.width > 0 && bitmap.height > 0 && bitmap.channels % 2 == 1));
    lathe_bitmap_free(&bitmap);
    free(bytes);
    return fuzz_outcome(ok, &error);
}
