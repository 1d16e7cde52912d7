#include "support/check.h"

#include "base/files.h"
#include "io/arrays.h"
#include "learn/encoding.h"

#include <zlib.h>

#define BYTES(text) text, sizeof(text) - 1

static void add_little(lathe_buffer *out, uint64_t value, int size) {
    for (int i = 0; i < size; i++)
        lathe_buffer_char(out, (char)(i < 8 ? value >> 8 * i : 0));
}

static lathe_buffer npy(const char *type, const char *shape, bool fortran, const void *data,
                        size_t size) {
    char *header = lathe_format("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", type,
                                fortran ? "True" : "False", shape);
    lathe_buffer out = {0};
    lathe_buffer_bytes(&out, BYTES("\x93NUMPY\1\0"));
    add_little(&out, strlen(header), 2);
    lathe_buffer_add(&out, header);
    lathe_buffer_bytes(&out, data, size);
    free(header);
    return out;
}

static void save(const char *path, lathe_buffer file) {
    assert_true(lathe_file_write(path, file.data, file.length, LATHE_WRITE_QUICK, NULL));
    lathe_buffer_free(&file);
}

typedef struct {
    const char *name;
    lathe_buffer file;
} entry;

/* Every second member is deflated, and all sizes are in zip64 fields. */
static lathe_buffer npz(entry *entries, int count) {
    lathe_buffer out = {0}, directory = {0};
    for (int i = 0; i < count; i++) {
        lathe_buffer *file = &entries[i].file;
        Bytef packed[512];
        uLongf size = sizeof packed;
        assert_int_equal(compress(packed, &size, (Bytef *)file->data, file->length), Z_OK);
        size = i % 2 ? size - 6 : file->length; /* without zlib's own header and checksum */
        lathe_buffer_add(&directory, "PK\1\2");
        add_little(&directory, 0, 6);
        add_little(&directory, i % 2 ? Z_DEFLATED : 0, 6);
        add_little(&directory, crc32(0, (Bytef *)file->data, (uInt)file->length), 4);
        add_little(&directory, UINT64_MAX, 8);
        add_little(&directory, strlen(entries[i].name), 2);
        add_little(&directory, 20, 12);
        add_little(&directory, out.length, 4);
        lathe_buffer_add(&directory, entries[i].name);
        add_little(&directory, 1 | 16 << 16, 4);
        add_little(&directory, file->length, 8);
        add_little(&directory, size, 8);
        lathe_buffer_add(&out, "PK\3\4");
        add_little(&out, 0, 22);
        add_little(&out, strlen(entries[i].name), 4);
        lathe_buffer_add(&out, entries[i].name);
        lathe_buffer_bytes(&out, i % 2 ? (char *)packed + 2 : file->data, size);
        lathe_buffer_free(file);
    }
    size_t start = out.length;
    lathe_buffer_bytes(&out, directory.data, directory.length);
    lathe_buffer_add(&out, "PK\5\6");
    add_little(&out, 0, 6);
    add_little(&out, (uint64_t)count, 2);
    add_little(&out, directory.length, 4);
    add_little(&out, start, 6);
    lathe_buffer_free(&directory);
    return out;
}

static void assert_values(lathe_buffer file, const double *wanted, int64_t count) {
    save("a.npy", file);
    lathe_arrays arrays = {0};
    lathe_error error = {0};
    assert_ok(lathe_arrays_read(&arrays, "a.npy", NULL, &error), &error);
    double got[12];
    assert_int_equal(lathe_array_count(&arrays.items[0].array), count);
    lathe_array_to_doubles(&arrays.items[0].array, 0, count, got);
    assert_memory_equal(got, wanted, (size_t)count * sizeof(double));
    lathe_arrays_free(&arrays);
}

static void assert_refused(lathe_buffer file, const char *part) {
    save("bad.npy", file);
    lathe_arrays arrays = {0};
    lathe_error error = {0};
    assert_false(lathe_arrays_read(&arrays, "bad.npy", NULL, &error));
    assert_contains(error.message, "bad.npy");
    assert_contains(error.message, part);
    lathe_arrays_free(&arrays);
}

TEST(each_dtype_and_order_gives_its_values) {
    assert_values(npy("|b1", "2,", false, BYTES("\0\1")), (double[]){0, 1}, 2);
    assert_values(npy("|i1", "2,", false, BYTES("\xff\2")), (double[]){-1, 2}, 2);
    assert_values(npy(">i2", "", false, BYTES("\xff\0")), (double[]){-256}, 1);
    assert_values(npy("<u2", "1,", false, BYTES("\0\xff")), (double[]){65280}, 1);
    assert_values(npy("<u4", "1,", false, BYTES("\0\0\0\x80")), (double[]){2147483648.0}, 1);
    assert_values(npy(">i8", "1,", false, BYTES("\0\0\0\0\0\0\1\2")), (double[]){258}, 1);
    assert_values(npy("<f2", "2,", false, BYTES("\0\xbe\1\0")), (double[]){-1.5, 0x1p-24}, 2);
    assert_values(npy(">f4", "1,", false, BYTES("\x3f\xc0\0\0")), (double[]){1.5}, 1);
    assert_values(npy("<f8", "1,", false, BYTES("\0\0\0\0\0\0\xf8\x3f")), (double[]){1.5}, 1);
    assert_values(npy("|u1", "2, 3, 2", true, BYTES("\0\6\2\10\4\12\1\7\3\11\5\13")),
                  (double[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 12);
}

TEST(lying_headers_and_pickles_are_refused) {
    assert_refused(npy("|O", "1,", false, BYTES("x")), "object array");
    assert_refused(npy("<c16", "1,", false, BYTES("x")), "dtype '<c16'");
    assert_refused(npy("<f4", "3,", false, BYTES("12345678")), "cut short");
    assert_refused(npy("<f4", "4294967296, 4294967296", false, BYTES("1234")), "cut short");
    assert_refused(npy("<f4", "-1,", false, BYTES("1234")), "shape");
    assert_refused(npy("<u8", "1,", false, BYTES("1234567\xff")), "too large");
    lathe_buffer idx = {0};
    lathe_buffer_bytes(&idx, BYTES("\0\0\x08\1\xff\xff\xff\xff..."));
    assert_refused(idx, "cut short");
    lathe_buffer zip = npz(&(entry){"x.npy", npy("|u1", "2,", false, BYTES("ab"))}, 1);
    *(char *)memmem(zip.data, zip.length, "ab", 2) = 'c';
    assert_refused(zip, "array 'x': the archive is cut short or damaged");
}

static lathe_examples load_test_side(lathe_dataset *data, lathe_dataset_options options) {
    lathe_error error = {0};
    lathe_encoding encoding;
    lathe_examples examples;
    assert_ok(lathe_dataset_load(data, &options, &error), &error);
    assert_true(lathe_encoding_fit(&encoding, data, data->split.train, NULL, NULL));
    lathe_rows rows = data->own_test_set ? data->split.test : data->usable;
    assert_true(lathe_encode(&examples, &encoding, data, rows, LATHE_F64, NULL));
    lathe_encoding_free(&encoding);
    return examples;
}

TEST(an_npz_with_four_arrays_keeps_its_test_set) {
    entry entries[] = {{"y_test.npy", npy("<U2", "1,", false, BYTES("\xe9\0\0\0\0\0\0\0"))},
                       {"x_test.npy", npy("|u1", "1, 1, 2", false, BYTES("\xff\0"))},
                       {"X_train.npy", npy("|u1", "2, 1, 2", false, BYTES("abcd"))},
                       {"y_train.npy", npy("|S2", "2,", false, BYTES("\xc3\xa9z\0"))},
                       {"metadata.npy", npy("|O", "", false, BYTES("x"))}};
    save("set.npz", npz(entries, 5));
    lathe_dataset data;
    lathe_examples test = load_test_side(&data, (lathe_dataset_options){.data = "set.npz"});
    assert_true(data.own_test_set && data.split.train.count == 2 && test.count == 1);
    assert_memory_equal(test.x.data, ((double[]){1, -1}), 2 * sizeof(double));
    assert_string_equal(data.classes.items[test.labels[0]], "é");
    lathe_examples_free(&test);
    lathe_dataset_free(&data);
}

static void save_gzip(const char *path, const char *bytes, size_t size) {
    gzFile file = gzopen(path, "wb");
    gzwrite(file, bytes, (unsigned)size);
    gzclose(file);
}

TEST(idx_files_are_paired_by_name) {
    assert_true(lathe_folder_make("set", NULL));
    save_gzip("set/train-images-idx3-ubyte.gz", BYTES("\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\1\0\xff"));
    save_gzip("set/train-labels-idx1-ubyte.gz", BYTES("\0\0\x08\1\0\0\0\2\12\2"));
    save_gzip("set/t10k-images-idx3-ubyte.gz", BYTES("\0\0\x08\3\0\0\0\1\0\0\0\1\0\0\0\1\xff"));
    save_gzip("set/t10k-labels-idx1-ubyte.gz", BYTES("\0\0\x08\1\0\0\0\1\12"));
    setenv("LATHE_FASHION_MNIST", "set", 1);
    const char *sources[] = {"set", "fashion-mnist", "set/train-images-idx3-ubyte.gz"};
    for (int i = 0; i < 3; i++) {
        lathe_dataset data;
        lathe_examples test = load_test_side(&data, (lathe_dataset_options){.data = sources[i]});
        assert_int_equal(test.count, i < 2 ? 1 : 2);
        assert_int_equal(data.files.count, ((size_t[]){4, 0, 2})[i]);
        assert_string_equal(data.classes.items[1], "10");
        assert_int_equal(test.labels[0], 1);
        assert_near(((double *)test.x.data)[0], i < 2 ? 1 : -1, 0);
        lathe_examples_free(&test);
        lathe_dataset_free(&data);
    }
    setenv("LATHE_FASHION_MNIST", "absent", 1);
    lathe_dataset data;
    lathe_error error = {0};
    assert_false(lathe_dataset_load(&data, &(lathe_dataset_options){.data = sources[1]}, &error));
    assert_contains(error.message, "dataset-fashion-mnist");
    lathe_dataset_free(&data);
}

TEST(a_matrix_takes_its_labels_from_a_file_or_its_last_column) {
    save("m.npy", npy("|u1", "2, 2", false, BYTES("\1\7\3\4")));
    save("answers.npy", npy("|u1", "2, 2", false, BYTES("\1\0\0\1")));
    for (int named = 0; named < 2; named++) {
        lathe_dataset data;
        lathe_examples all = load_test_side(
            &data, (lathe_dataset_options){.data = "m.npy", .target = named ? "answers.npy" : ""});
        assert_int_equal(all.width, 1 + named);
        assert_int_equal(all.labels[0], !named);
        assert_near(((double *)all.x.data)[0], -1, 1e-12);
        lathe_examples_free(&all);
        lathe_dataset_free(&data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dtype_and_order_gives_its_values),
        cmocka_unit_test(lying_headers_and_pickles_are_refused),
        cmocka_unit_test(an_npz_with_four_arrays_keeps_its_test_set),
        cmocka_unit_test(idx_files_are_paired_by_name),
        cmocka_unit_test(a_matrix_takes_its_labels_from_a_file_or_its_last_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
