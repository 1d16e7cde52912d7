#include "support/check.h"

#include "io/npy_writer.h"
#include "learn/image_set.h"
#include "nn/preprocess.h"
#include "tensor/op.h"

static void write_bytes(const char *path, const void *bytes, size_t size) {
    char *folder = lathe_path_parent(path);
    assert_true(lathe_folder_make(folder, NULL) &&
                lathe_file_write(path, bytes, size, LATHE_WRITE_QUICK, NULL));
    free(folder);
}

static void put(const char *path, const char *text) {
    write_bytes(path, text, strlen(text));
}

static void assert_pixels(const lathe_bitmap *bitmap, int width, int height, const char *pixels) {
    assert_int_equal(bitmap->width, width);
    assert_int_equal(bitmap->height, height);
    assert_memory_equal(bitmap->pixels, pixels, (size_t)(width * height * bitmap->channels));
}

static void assert_unreadable(const void *bytes, size_t size, const char *why) {
    lathe_error error = {0};
    lathe_bitmap bitmap;
    assert_false(lathe_bitmap_parse(&bitmap, bytes, size, "a.png", LATHE_ALPHA_DROPPED, &error));
    assert_int_equal(error.code, LATHE_BAD_INPUT);
    assert_contains(error.message, "a.png cannot be read");
    assert_contains(error.message, why);
}

static lathe_buffer png_of(int width, int height, int channels, const char *pixels) {
    lathe_buffer png = {0};
    assert_true(
        lathe_bitmap_png(&(lathe_bitmap){width, height, channels, (uint8_t *)pixels}, &png, NULL));
    return png;
}

TEST(exif_orientations_are_undone) {
    static const char *const upright[] = {"abcdef", "cbafed", "fedcba", "defabc",
                                          "adbecf", "daebfc", "fcebda", "cfbead"};
    char chunk[] = "\0\0\0\x16"
                   "eXIfMM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0crc.";
    lathe_buffer plain = png_of(3, 2, 1, "abcdef");
    for (int i = 0; i < 8; i++) {
        lathe_buffer png = {0};
        chunk[27] = (char)(i + 1);
        lathe_buffer_bytes(&png, plain.data, 33);
        lathe_buffer_bytes(&png, chunk, sizeof chunk - 1);
        lathe_buffer_bytes(&png, plain.data + 33, plain.length - 33);
        lathe_bitmap bitmap;
        assert_true(
            lathe_bitmap_parse(&bitmap, png.data, png.length, "a", LATHE_ALPHA_DROPPED, NULL));
        assert_pixels(&bitmap, i < 4 ? 3 : 2, i < 4 ? 2 : 3, upright[i]);
        lathe_bitmap_free(&bitmap);
        lathe_buffer_free(&png);
    }
    lathe_buffer_free(&plain);
}

TEST(alpha_is_dropped_or_laid_over_white) {
    lathe_buffer png = png_of(2, 1, 2, "\x10\x00\x10\xff");
    for (lathe_alpha alpha = 0; alpha < 2; alpha++) {
        lathe_bitmap bitmap;
        assert_true(lathe_bitmap_parse(&bitmap, png.data, png.length, "a", alpha, NULL));
        assert_pixels(&bitmap, 2, 1, alpha == LATHE_ALPHA_DROPPED ? "\x10\x10" : "\xff\x10");
        lathe_bitmap_free(&bitmap);
    }
    lathe_buffer_free(&png);
}

TEST(netpbm_files_scale_from_their_largest_value) {
    static const char *const files[] = {"P1 2 1 01", "P2 # a comment\r\n2 1\r\n15\r\n15 0",
                                        "P4 2 1\n\x40"};
    for (size_t i = 0; i < LATHE_COUNT(files); i++) {
        lathe_bitmap bitmap;
        assert_true(lathe_bitmap_parse(&bitmap, files[i], strlen(files[i]), "a",
                                       LATHE_ALPHA_DROPPED, NULL));
        assert_pixels(&bitmap, 2, 1, "\xff\x00");
        lathe_bitmap_free(&bitmap);
    }
}

TEST(damaged_enormous_and_foreign_pictures_are_refused) {
    lathe_buffer png = png_of(3, 2, 1, "abcdef");
    for (size_t size = 8; size < png.length; size++)
        assert_unreadable(png.data, size, "cut short");
    png.data[45] ^= 1;
    assert_unreadable(png.data, png.length, "damaged");
    png.data[17] = png.data[21] = 1;
    assert_unreadable(png.data, png.length, "too large, at 65539x65538");
    lathe_buffer_free(&png);
    assert_unreadable("P6 2 2 255\nabc", 14, "cut short");
    assert_unreadable("\xff\xd8\xff\xda\0\2abc", 9, "cut short");
    assert_unreadable("RIFF....WEBPVP8 ", 16, "WebP");
    assert_unreadable("", 0, "empty");
}

static void assert_fitted(int width, const char *pixels, lathe_fit fit, int wanted_width,
                          const char *wanted) {
    lathe_bitmap out;
    assert_true(
        lathe_bitmap_fit(&out, &(lathe_bitmap){width, 1, 1, (uint8_t *)pixels}, &fit, NULL));
    assert_pixels(&out, wanted_width, 1, wanted);
    lathe_bitmap_free(&out);
}

TEST(filters_widen_when_shrinking_and_crops_are_centred) {
    assert_fitted(2, "\0\x64", (lathe_fit){4, 1, .filter = LATHE_BILINEAR}, 4, "\0\x19\x4b\x64");
    assert_fitted(4, "\0\0\x46\x46", (lathe_fit){2, 1, .filter = LATHE_BILINEAR}, 2, "\x0a\x3c");
    assert_fitted(5, "abcde", (lathe_fit){.shortest_edge = 1, .crop_width = 2, .crop_height = 1}, 2,
                  "bc");
    assert_fitted(1, "a", (lathe_fit){.crop_width = 4, .crop_height = 1}, 4, "\0\0a\0");
}

static lathe_image_set load(const char *source, lathe_labelling labels, int side) {
    lathe_error error = {0};
    lathe_image_set set;
    assert_ok(lathe_image_set_load(
                  &set, &(lathe_image_request){"data", source, labels, .files_size = side}, &error),
              &error);
    return set;
}

static void assert_refused(const char *source, const char *why) {
    lathe_error error = {0};
    lathe_image_set set;
    assert_false(lathe_image_set_load(
        &set, &(lathe_image_request){"support", source, .labels = LATHE_LABELS_NEEDED}, &error));
    assert_int_equal(error.code, LATHE_BAD_INPUT);
    assert_contains(error.message, "support: ");
    assert_contains(error.message, why);
    lathe_image_set_free(&set);
}

static void assert_joined(const lathe_strings *list, const char *part) {
    char *text = lathe_strings_join(list, "|");
    assert_contains(text, part);
    free(text);
}

static double pixel(const lathe_image_set *set, int64_t row, int64_t place) {
    lathe_context context = {0};
    double value = lathe_tensor_at(lathe_image_set_batch(&context, set, &row, 0, 1), place);
    lathe_context_free(&context);
    return value;
}

TEST(folders_are_sorted_and_what_is_skipped_is_named) {
    put("f/cat/deep/1.pgm", "P5 1 1 255\n\x33");
    put("f/Dog/1.ppm", "P6 2 1 255\n\x66\x33\x33\x66\x33\x33");
    put("f/cat/._1.pgm", "a resource fork");
    put("f/empty/notes.txt", "x");
    put("f/loose.pgm", "P5 1 1 255\n\x33");
    assert_refused("f", "1.pgm is 1x1, but f/Dog/1.ppm is 2x1");
    lathe_image_set set = load("f", LATHE_LABELS_NEEDED, 2);
    assert_true(set.count == 2 && set.channels == 3 && set.width == 2 && set.labels[1] == 1);
    assert_joined(&set.classes, "Dog|cat");
    assert_joined(&set.notes,
                  "without pictures: empty|data: skipped 1 picture in no class folder: loose.pgm");
    assert_joined(&set.notes, "empty/notes.txt");
    for (int again = 0; again < 2; again++) { /* the second time from the files */
        assert_near(pixel(&set, 0, 0), 0.4, 1e-6);
        assert_near(pixel(&set, 1, 11), 0.2, 1e-6);
        free(set.stored.data);
        set.stored.data = NULL;
    }
    lathe_image_set_free(&set);
    set = load("f", LATHE_LABELS_OPTIONAL, 2);
    assert_true(set.count == 3 && set.labels[2] == -1);
    lathe_image_set_free(&set);
    assert_refused("f/Dog", "has no classes");
    assert_refused("f/empty", "only files such as notes.txt");
    put("f/Dog/0.png", "<html>");
    assert_refused("f", "Dog/0.png cannot be read");
}

static void save_arrays(lathe_array images) {
    lathe_npy_writer *writer = lathe_npy_open("a.npz", NULL);
    lathe_npy_put(writer, "images", images);
    lathe_npy_put(writer, "labels", lathe_vector(LATHE_I64, (int64_t[]){10, 9}, 2));
    assert_true(lathe_npy_commit(writer, NULL));
}

TEST(arrays_come_in_any_layout_and_floats_are_not_rounded) {
    float values[2 * 75];
    for (size_t i = 0; i < LATHE_COUNT(values); i++)
        values[i] = (float)i / 1000;
    const lathe_array forms[] = {{LATHE_F32, 4, {2, 3, 5, 5}, values},
                                 {LATHE_F32, 2, {2, 75}, values},
                                 {LATHE_F32, 4, {2, 5, 5, 3}, values}};
    for (size_t i = 0; i < LATHE_COUNT(forms); i++) {
        save_arrays(forms[i]);
        lathe_image_set set = load("a.npz", LATHE_LABELS_NEEDED, 32);
        assert_true(set.channels == 3 && set.height == 5 && set.labels[0] == 1);
        assert_near(pixel(&set, 1, 1), i < 2 ? 0.076 : 0.078, 1e-7);
        lathe_image_set_free(&set);
    }
    values[3] = -2;
    save_arrays(forms[0]);
    assert_refused("a.npz", "not standardised");
    save_arrays((lathe_array){LATHE_F32, 2, {2, 7}, values});
    assert_refused("a.npz", "no images");
}

TEST(cifar_binaries_tables_and_built_ins_are_read) {
    static uint8_t records[2 * 3074] = {3, 42, [2 + 1024] = 51};
    write_bytes("c/train.bin", records, sizeof records);
    write_bytes("c/test.bin", records, 3074);
    lathe_image_set set = load("c", LATHE_LABELS_NEEDED, 0);
    assert_true(set.count == 3 && set.train_count == 2 && set.labels[2] == 42 &&
                set.classes.count == 100);
    assert_near(pixel(&set, 0, 1024), 0.2, 1e-6);
    lathe_image_set_free(&set);
    write_bytes("c/test.bin", records, 3000);
    assert_refused("c", "test.bin ends inside a record");
    put("t.csv", "label;a;b;c;d\r\nx;0;51;0;255\r\ny;0;0;0;0\r\n");
    set = load("t.csv", LATHE_LABELS_NEEDED, 0);
    assert_true(set.width == 2 && set.labels[1] == 1);
    assert_near(pixel(&set, 0, 1), 0.2, 1e-6);
    lathe_image_set_free(&set);
    set = load("digits", LATHE_LABELS_NEEDED, 0);
    assert_true(set.count == 1797 && set.width == 8 && set.classes.count == 10);
    assert_near(pixel(&set, 0, 2), 5 / 16.0, 1e-7);
    lathe_image_set_free(&set);
}

TEST(preprocessing_follows_the_folder_and_has_a_gradient) {
    put("m/config.json", "{\"model_type\": \"resnet\"}");
    put("m/preprocessor_config.json", "{\"size\": 224, \"crop_pct\": 0.875, \"image_std\": 0.5}");
    lathe_preprocess steps;
    lathe_context own = {0}, *context = &own;
    assert_true(lathe_preprocess_read(&steps, "m", 7, &own.error));
    assert_true(steps.fit.shortest_edge == 8 && steps.fit.crop_width == 7);
    lathe_tensor *x = lathe_tensor_watch(
        context, lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(1, 1, 4, 6), 0.6));
    lathe_tensor *y = lathe_preprocess_apply(context, &steps, x);
    assert_true(lathe_has_shape(y, LATHE_SHAPE(1, 3, 7, 7)));
    assert_near(lathe_tensor_at(y, 0), (0.6 - 0.485) / 0.5, 1e-5);
    lathe_tensor *slope =
        lathe_grad_of(context, lathe_op_mean(context, y, LATHE_ALL_AXES, false), x, false);
    assert_near(lathe_tensor_item(context, lathe_op_sum(context, slope, LATHE_ALL_AXES, false)), 2,
                1e-5);
    put("m/preprocessor_config.json", "{\"size\": -3}");
    assert_false(lathe_preprocess_read(&steps, "m", 0, &own.error));
    assert_contains(own.error.message, "preprocessor_config.json: size");
    lathe_context_free(context);
}

static lathe_fit fit_without_resizing(const char *config, int image_size) {
    put("n/config.json", config);
    put("n/preprocessor_config.json", "{\"do_resize\": false, \"size\": 99, \"crop_size\": 28}");
    lathe_preprocess steps;
    assert_true(lathe_preprocess_read(&steps, "n", image_size, NULL));
    assert_int_equal(steps.fit.shortest_edge, 0);
    return steps.fit;
}

TEST(a_folder_can_turn_resizing_off) {
    lathe_fit fit = fit_without_resizing("{\"model_type\": \"resnet\"}", 0);
    assert_true(!fit.width && !fit.crop_width);
    fit = fit_without_resizing("{\"model_type\": \"dinov2\"}", 0);
    assert_true(!fit.width && fit.crop_width == 28);
    fit = fit_without_resizing("{\"model_type\": \"dinov2\"}", 14);
    assert_true(fit.width == 14 && !fit.crop_width);
    fit = fit_without_resizing("{\"model_type\": \"vit\", \"image_size\": 32}", 0);
    assert_true(fit.width == 32 && fit.height == 32 && !fit.crop_width);
}

TEST(what_lies_beside_train_and_test_is_named) {
    static const char *const files[] = {"s/train/steam/a.pgm", "s/test/steam/a.pgm", "s/bus/a.pgm",
                                        "s/val/steam/a.pgm", "s/loose.pgm"};
    for (size_t i = 0; i < LATHE_COUNT(files); i++)
        put(files[i], "P2 1 1 9 3");
    lathe_image_set set = load("s", LATHE_LABELS_NEEDED, 0);
    assert_true(set.count == 2 && set.train_count == 1);
    assert_joined(&set.notes, "beside train and its test set: bus, loose.pgm, val");
    lathe_image_set_free(&set);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_can_turn_resizing_off),
        cmocka_unit_test(what_lies_beside_train_and_test_is_named),
        cmocka_unit_test(exif_orientations_are_undone),
        cmocka_unit_test(alpha_is_dropped_or_laid_over_white),
        cmocka_unit_test(netpbm_files_scale_from_their_largest_value),
        cmocka_unit_test(damaged_enormous_and_foreign_pictures_are_refused),
        cmocka_unit_test(filters_widen_when_shrinking_and_crops_are_centred),
        cmocka_unit_test(folders_are_sorted_and_what_is_skipped_is_named),
        cmocka_unit_test(arrays_come_in_any_layout_and_floats_are_not_rounded),
        cmocka_unit_test(cifar_binaries_tables_and_built_ins_are_read),
        cmocka_unit_test(preprocessing_follows_the_folder_and_has_a_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
