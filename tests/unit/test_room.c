#include "base/arena_gauge.h"
#include "base/files.h"
#include "base/room.h"
#include "support/check.h"

static void put(const char *path, const char *text) {
    char *folder = lathe_path_parent(path);
    assert_true(lathe_folder_make(folder, NULL) &&
                lathe_file_write(path, text, strlen(text), LATHE_WRITE_QUICK, NULL));
    free(folder);
}

static void expect_room(const char *root, size_t bytes, const char *source) {
    lathe_room room = lathe_room_of_system(root);
    assert_int_equal(room.bytes, bytes);
    assert_contains(room.source, source);
}

static void leave_slurm(void) {
    unsetenv("SLURM_MEM_PER_NODE");
    unsetenv("SLURM_MEM_PER_CPU");
}

TEST(the_least_limit_among_a_group_and_its_ancestors_holds) {
    leave_slurm();
    size_t machine = lathe_room_of_system("none").bytes;
    put("two/proc/self/cgroup", "0::/user/job/step\n");
    put("two/sys/fs/cgroup/user/job/step/memory.max", "max\n");
    expect_room("two", machine, "machine");
    put("two/sys/fs/cgroup/user/job/memory.max", "300000000\n");
    put("two/sys/fs/cgroup/user/memory.max", "200000000\n");
    expect_room("two", 200000000, "control group");

    put("one/proc/self/cgroup", "5:cpu:/small\n4:blkio,memory:/docker/a\n0::/\n");
    put("one/sys/fs/cgroup/memory/small/memory.limit_in_bytes", "1000\n");
    put("one/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    expect_room("one", machine, "machine");
    put("one/sys/fs/cgroup/memory/memory.limit_in_bytes", "100000000\n");
    expect_room("one", 100000000, "control group");
}

TEST(a_slurm_job_has_its_allocation) {
    leave_slurm();
    setenv("SLURM_MEM_PER_NODE", "0", 1); /* all of the node */
    assert_contains(lathe_room_of_system("none").source, "machine");
    setenv("SLURM_MEM_PER_CPU", "50", 1);
    setenv("SLURM_CPUS_ON_NODE", "4", 1);
    expect_room("none", 200 << 20, "Slurm");
    setenv("SLURM_MEM_PER_NODE", "300", 1);
    expect_room("none", 300 << 20, "Slurm");
    leave_slurm();
}

TEST(a_limit_is_read_as_people_write_sizes) {
    static const char *const sizes[] = {"8G", "8g", "8GB", "8 GB", "8000m", "8e9", "8000000000B"};
    for (size_t i = 0; i < LATHE_COUNT(sizes); i++)
        assert_true(lathe_room_parse(sizes[i]) == 8e9);
    assert_true(lathe_room_parse("1.5GiB") == 0x1.8p30 && lathe_room_parse("2Mi") == 0x1p21);
    static const char *const others[] = {"", "G", "lots", "-1G", "8Gx", "0"};
    for (size_t i = 0; i < LATHE_COUNT(others); i++)
        assert_true(lathe_room_parse(others[i]) == 0);
}

TEST(blocks_that_each_fit_are_refused_together_until_one_is_freed) {
    lathe_error error = {0};
    lathe_arena arena = {0};
    setenv("LATHE_MEMORY", "100M", 1);
    void *first = lathe_alloc_data(60000000, 1, &error);
    assert_ok(first, &error);
    assert_null(lathe_alloc_data(60000000, 1, NULL));
    assert_null(lathe_arena_alloc(&arena, 60000000, 1, &error));
    assert_true(lathe_room_was_lacking(&error));
    assert_contains(error.message, "limit is 100 MB (set by LATHE_MEMORY)");
    free(first);
    assert_non_null(lathe_arena_alloc(&arena, 60000000, 1, NULL));
    lathe_arena_free(&arena);
    unsetenv("LATHE_MEMORY");
}

TEST(an_arena_remembers_its_peak_when_blocks_come_and_go) {
    lathe_arena arena = {0};
    lathe_arena_mark start = lathe_arena_here(&arena);
    for (int i = 0; i < 5; i++)
        lathe_arena_alloc(&arena, 640000, 1, NULL);
    lathe_arena_release(&arena, start);
    lathe_arena_alloc(&arena, 2000000, 1, NULL); /* which no spare block holds */
    assert_in_range(lathe_arena_peak(&arena), 3200000, 3201000);
    lathe_arena_alloc(&arena, 2000000, 1, NULL);
    assert_in_range(lathe_arena_peak(&arena), 4000000, 4001000);
    lathe_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_limit_among_a_group_and_its_ancestors_holds),
        cmocka_unit_test(a_slurm_job_has_its_allocation),
        cmocka_unit_test(a_limit_is_read_as_people_write_sizes),
        cmocka_unit_test(blocks_that_each_fit_are_refused_together_until_one_is_freed),
        cmocka_unit_test(an_arena_remembers_its_peak_when_blocks_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
