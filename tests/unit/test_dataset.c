#include "support/check.h"

#include "learn/encoding.h"
#include "learn/metrics.h"

#define PETS ",colour,age,kind\n0,red,1,dog\n1,?,3,cat\n2,blue,,cat\n3,red,100,\n4,blue,5,dog\n"

static lathe_dataset load(lathe_dataset_options options) {
    lathe_dataset data;
    lathe_error error = {0};
    assert_ok(lathe_dataset_load(&data, &options, &error), &error);
    return data;
}

static void assert_refused(lathe_dataset_options options, const char *part) {
    lathe_dataset data;
    lathe_error error = {0};
    assert_false(lathe_dataset_load(&data, &options, &error));
    assert_int_equal(error.code, LATHE_BAD_INPUT);
    assert_contains(error.message, part);
    lathe_dataset_free(&data);
}

static void assert_listed(const lathe_strings *list, const char *part) {
    char *all = lathe_strings_join(list, "|");
    assert_contains(all, part);
    free(all);
}

static void assert_matrix(const lathe_examples *examples, const double *wanted) {
    for (int64_t i = 0; i < examples->count * examples->width; i++)
        assert_near(((float *)examples->x.data)[i], wanted[i], 1e-6);
}

TEST(built_in_tables_have_their_known_contents) {
    static const struct {
        const char *name, *target, *first_class;
        int64_t rows, features;
        double first_value;
    } sets[] = {{"digits", "digit", "0", 1797, 64, 0},
                {"wine", "cultivar", "class_0", 178, 13, 14.23},
                {"breast-cancer", "diagnosis", "malignant", 569, 30, 17.99},
                {"diabetes", "progression", NULL, 442, 10, 59},
                {"moons", "moon", "upper", 1000, 2, NAN}};
    for (size_t i = 0; i < LATHE_COUNT(sets); i++) {
        lathe_target_kind kind = sets[i].first_class ? LATHE_TARGET_CLASSES : LATHE_TARGET_NUMBER;
        lathe_dataset data = load((lathe_dataset_options){
            .data = sets[i].name, .target_kind = kind, .test_fraction = .2});
        assert_string_equal(data.target, sets[i].target);
        assert_int_equal(data.feature_count, sets[i].features);
        assert_int_equal(data.split.test.count, sets[i].rows / 5);
        assert_int_equal(data.split.train.count, sets[i].rows - sets[i].rows / 5);
        assert_true(data.builtin && !data.notes.count && !data.files.count);
        assert_near(data.range.high, i == 0 ? 16 : 0, 0);
        if (sets[i].first_class)
            assert_string_equal(data.classes.items[data.labels[0]], sets[i].first_class);
        else
            assert_near(data.values[0], 151, 0);
        if (!isnan(sets[i].first_value))
            assert_near(data.features[0].column->numbers[0], sets[i].first_value, 0);
        lathe_dataset_free(&data);
        lathe_table *preview = lathe_dataset_preview(sets[i].name, 3, NULL, NULL);
        assert_true(preview && preview->rows == 3 && preview->width == sets[i].features + 1);
        lathe_table_free(preview);
    }
}

TEST(refusals_name_the_key) {
    write_text("t.csv", "a,b,one,kind\n1,1,x,p\n2,oops,x,q\n3,,x,p\n4,4,x,q\n");
    assert_refused((lathe_dataset_options){.data = "digit"}, "did you mean 'digits'");
    assert_refused((lathe_dataset_options){.data = "diabetes"}, "is continuous");
    assert_refused((lathe_dataset_options){.data = "t.csv", .target = "kidn"}, "target: t.csv");
    assert_refused((lathe_dataset_options){.data = "t.csv", .target = "one"}, "only one class");
    assert_refused((lathe_dataset_options){.data = "t.csv", .drop = "a,z"}, "drop: t.csv");
    assert_refused((lathe_dataset_options){.data = "t.csv"}, "line 3, column 'b': 'oops'");
    assert_refused((lathe_dataset_options){.data = "t.csv", .drop = "a,b,one"},
                   "no column is left");
    assert_refused((lathe_dataset_options){.data = "t.csv", .group_column = "b"},
                   "group_column: t.csv, line 4");
    lathe_dataset data = load((lathe_dataset_options){.data = "t.csv", .drop = "B"});
    assert_int_equal(data.feature_count, 2);
    lathe_dataset_free(&data);
}

TEST(doubtful_columns_are_noted_and_groups_stay_whole) {
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "Label,name,visit_id,patient,sex,blank,\"a,b\"\n");
    for (int i = 0; i < 100; i++)
        lathe_buffer_format(&text, "%d,n%d,%d,%d,%s,,1\n", 9 + i % 2, i, 3 * i, i / 4,
                            i ? "male" : "Male");
    write_text("t.csv", text.data);
    lathe_buffer_free(&text);
    lathe_dataset data = load((lathe_dataset_options){
        .data = "t.csv", .drop = "a,b", .group_column = "patient", .test_fraction = 0.2});
    assert_listed(&data.notes, "predicting column 'Label'");
    assert_listed(&data.notes, "left out column 'name'");
    assert_listed(&data.notes, "left out column 'blank'");
    assert_listed(&data.notes, "'visit_id' looks like an identifier");
    assert_listed(&data.notes, "'Male' and 'male'");
    assert_listed(&data.classes, "9|10");
    assert_int_equal(data.feature_count, 2);
    assert_int_equal(data.split.test.count, 20);
    for (int64_t i = 0; i < 20; i++)
        assert_int_equal(data.split.test.items[i],
                         data.split.test.items[i / 4 * 4] / 4 * 4 + i % 4);
    lathe_dataset_free(&data);
}

TEST(a_given_range_takes_nothing_from_the_data) {
    write_text("pets.csv", PETS);
    lathe_dataset data = load((lathe_dataset_options){.data = "pets.csv"});
    assert_listed(&data.notes, "left out 1 row with no value for 'kind'");
    lathe_encoding encoding;
    lathe_examples all;
    assert_true(lathe_encoding_fit(&encoding, &data, data.usable, &(lathe_range){0, 4}, NULL));
    assert_false(lathe_encoding_from_data(&encoding));
    assert_true(lathe_encode(&all, &encoding, &data, data.usable, LATHE_F32, NULL));
    assert_matrix(&all, (double[]){0, 0, 1, -0.5, 1, 0, 0, 0.5, 0, 1, 0, 0, 0, 1, 0, 1});
    assert_memory_equal(all.rows, ((int64_t[]){0, 1, 2, 4}), 4 * sizeof(int64_t));
    assert_memory_equal(all.labels, ((int64_t[]){1, 0, 0, 1}), 4 * sizeof(int64_t));
    assert_listed(&all.notes, "clamped 1 value");
    lathe_strings names = lathe_encoding_input_names(&encoding);
    assert_listed(&names, "colour=?|colour=blue|colour=red|age");
    lathe_strings_free(&names);
    lathe_examples_free(&all);
    lathe_encoding_free(&encoding);
    lathe_dataset_free(&data);
}

TEST(a_stored_encoding_applies_to_a_new_table_by_name) {
    write_text("pets.csv", PETS);
    lathe_dataset data = load((lathe_dataset_options){.data = "pets.csv"});
    lathe_encoding encoding;
    assert_true(
        lathe_encoding_fit(&encoding, &data, (lathe_rows){data.usable.items, 3}, NULL, NULL));
    lathe_json *json = lathe_encoding_to_json(&encoding);
    lathe_encoding_free(&encoding);
    lathe_dataset_free(&data);
    assert_true(lathe_encoding_from_json(&encoding, json, NULL));
    assert_true(lathe_encoding_from_data(&encoding));

    write_text("new.csv", "Kind;AGE;extra;colour\ndog;4,5;x;green\nfox;;y;red\n");
    write_text("lacking.csv", "colour,kind\nred,dog\n");
    lathe_table *table = lathe_table_read("new.csv", NULL, NULL);
    lathe_examples examples;
    assert_true(lathe_encode_table(&examples, &encoding, table, LATHE_F32, NULL));
    assert_matrix(&examples, (double[]){0, 0, 0, 2.5, 0, 0, 1, 0}); /* mean 2, deviation 1 */
    assert_memory_equal(examples.labels, ((int64_t[]){1, -1}), 2 * sizeof(int64_t));
    assert_listed(&examples.notes, "such as 'green'");
    lathe_examples_free(&examples);
    lathe_table_free(table);

    lathe_error error = {0};
    table = lathe_table_read("lacking.csv", NULL, NULL);
    assert_false(lathe_encode_table(&examples, &encoding, table, LATHE_F32, &error));
    assert_contains(error.message, "needs a column 'age'");
    lathe_examples_free(&examples);
    lathe_table_free(table);
    lathe_encoding_free(&encoding);

    lathe_json_set_number(lathe_json_at(lathe_json_get(json, "columns"), 1), "deviation", 0);
    assert_false(lathe_encoding_from_json(&encoding, json, NULL));
    lathe_encoding_free(&encoding);
    lathe_json_free(json);
}

TEST(a_holdout_has_the_exact_size_and_follows_its_seed) {
    lathe_rows rows = lathe_rows_range(0, 100);
    lathe_split_rows splits[3];
    for (int i = 0; i < 3; i++) {
        assert_true(lathe_split_holdout(&splits[i], rows, NULL, 0.29, i / 2, NULL));
        assert_true(splits[i].test.count == 29 && splits[i].train.count == 71);
    }
    assert_memory_equal(splits[0].test.items, splits[1].test.items, 29 * sizeof(int64_t));
    assert_memory_not_equal(splits[0].test.items, splits[2].test.items, 29 * sizeof(int64_t));
    for (int i = 0; i < 3; i++)
        lathe_split_free(&splits[i]);
    assert_false(lathe_split_holdout(splits, rows, (int64_t[100]){0}, 0.2, 0, NULL));
    free(rows.items);
}

TEST(a_holdout_by_class_takes_each_share_and_empties_no_class) {
    int64_t labels[46], held[3] = {0};
    for (int i = 0; i < 46; i++)
        labels[i] = i < 35 ? 0 : i < 45 ? 1 : 2;
    lathe_rows rows = lathe_rows_range(5, 41);
    lathe_split_rows split;
    lathe_split_by_class(&split, rows, labels, 0.5, lathe_rng_seeded(0, "test"));
    for (int64_t i = 0; i < split.test.count; i++)
        held[labels[split.test.items[i]]]++;
    assert_true(held[0] == 15 && held[1] == 5 && held[2] == 0 && split.train.count == 21);
    lathe_split_free(&split);
    free(rows.items);
}

TEST(folds_cover_each_row_once_and_share_out_each_class) {
    enum { ROWS = 60, FOLDS = 5 };
    int64_t labels[ROWS], groups[ROWS];
    for (int i = 0; i < ROWS; i++) {
        labels[i] = i < 10;
        groups[i] = i / 2;
    }
    lathe_rows rows = lathe_rows_range(0, ROWS);
    lathe_split_rows split;
    for (int grouped = 0; grouped < 2; grouped++) {
        int fold_of[ROWS] = {0};
        for (int fold = 0; fold < FOLDS; fold++) {
            assert_true(lathe_split_fold(&split, rows, labels, grouped ? groups : NULL, FOLDS, fold,
                                         3, NULL));
            int64_t rare = 0;
            for (int64_t i = 0; i < split.test.count; i++) {
                assert_int_equal(fold_of[split.test.items[i]], 0);
                fold_of[split.test.items[i]] = fold + 1;
                rare += labels[split.test.items[i]];
            }
            assert_true(split.test.count == 12 && rare == 2);
            lathe_split_free(&split);
        }
        for (int i = 0; grouped && i < ROWS; i += 2)
            assert_int_equal(fold_of[i], fold_of[i + 1]);
    }
    assert_false(lathe_split_fold(&split, rows, labels, groups, 31, 0, 3, NULL));
    free(rows.items);
}

TEST(metrics_skip_unknown_labels_and_absent_classes) {
    int64_t truth[] = {0, 0, 0, 2, -1}, predicted[] = {0, 0, 1, 2, 0};
    assert_near(lathe_accuracy(truth, predicted, 5), 0.75, 0);
    assert_near(lathe_balanced_accuracy(truth, predicted, 5, 3), 5.0 / 6, 1e-15);
    assert_true(isnan(lathe_accuracy(truth, predicted, 0)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_in_tables_have_their_known_contents),
        cmocka_unit_test(refusals_name_the_key),
        cmocka_unit_test(doubtful_columns_are_noted_and_groups_stay_whole),
        cmocka_unit_test(a_given_range_takes_nothing_from_the_data),
        cmocka_unit_test(a_stored_encoding_applies_to_a_new_table_by_name),
        cmocka_unit_test(a_holdout_has_the_exact_size_and_follows_its_seed),
        cmocka_unit_test(a_holdout_by_class_takes_each_share_and_empties_no_class),
        cmocka_unit_test(folds_cover_each_row_once_and_share_out_each_class),
        cmocka_unit_test(metrics_skip_unknown_labels_and_absent_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
