/* Where --ckpt-dir leads. */
#include "check.h"

#include "config/folder.h"

static const struct folder_job plain = {
    .work_dir = "/work", .name = "train", .user = "ada", .home = "/home/ada", .id = 42
};

static void expect(const struct folder_job *job, const char *pattern, const char *expected_dir,
                   const char *expected_common)
{
    char dir[VALUE_MAX];
    char common[VALUE_MAX];
    struct fault fault;
    assert_int_equal(folder_expand(pattern, job, dir, common, &fault), 0);
    assert_string_equal(dir, expected_dir);
    assert_string_equal(common, expected_common);
}

TEST(fields_are_filled_in)
{
    expect(&plain, "/s/%u/%x-%j", "/s/ada/train-42", "");
    expect(&plain, "%A_%a 100%%", "/work/42_0 100%", "");
}

TEST(a_relative_folder_is_below_the_working_directory)
{
    expect(&plain, "./out//run/", "/work/out/run", "");
    expect(&plain, ".", "/work", "");
    expect(&plain, "../run", "/work/../run", "");
    expect(&plain, "~/run", "/home/ada/run", "");
    expect(&plain, "~run", "/work/~run", "");
}

TEST(array_tasks_never_share_a_folder)
{
    struct folder_job task = plain;
    task.in_array = true;
    task.array_id = 40;
    task.task_id = 7;
    expect(&task, "sweep-%A", "/work/sweep-40/7", "/work/sweep-40");
    expect(&task, "sweep/task-%a/out", "/work/sweep/task-7/out", "/work/sweep");
    expect(&task, "autoresume-%j", "/work/autoresume-42", "");
    expect(&task, "100%%a", "/work/100%a/7", "/work/100%a");
}

TEST(a_job_name_stays_one_part_of_the_path)
{
    struct folder_job job = plain;
    job.name = "a/b";
    expect(&job, "runs/%x", "/work/runs/a_b", "");
    job.name = "..";
    expect(&job, "runs/%x", "/work/runs/__", "");
}

TEST(a_pinned_name_outlasts_a_rename)
{
    char pinned[VALUE_MAX];
    struct fault fault;
    struct folder_job job = plain;
    job.name = "top-1%j";
    assert_int_equal(folder_pin("%x-%j-%%", &job, pinned, &fault), 0);
    expect(&plain, pinned, "/work/top-1%j-42-%", "");
}

TEST(a_later_job_with_the_same_id_counts_on_from_it)
{
    struct folder_job job = plain;
    job.namesake = 1;
    expect(&job, "%j/out-%A", "/work/42.2/out-42.2", "");
}

TEST(a_settled_name_gives_another_job_the_same_folder)
{
    char settled[VALUE_MAX];
    struct fault fault;
    struct folder_job job = plain;
    job.name = "-1%j";
    job.id = 7;
    job.namesake = 2;
    assert_int_equal(folder_settle("%x-%j-%a-%%", &job, settled, &fault), 0);
    assert_string_equal(settled, "./-1%%j-7.3-0-%%");
    expect(&plain, settled, "/work/-1%j-7.3-0-%", "");
}

TEST(a_path_that_grows_too_long_is_refused)
{
    char pattern[VALUE_MAX] = "";
    char dir[VALUE_MAX];
    char common[VALUE_MAX];
    struct fault fault;
    for (int i = 0; i < 500; i++)
        text_append(pattern, sizeof pattern, "%%x");
    assert_int_equal(folder_expand(pattern, &plain, dir, common, &fault), -1);
    assert_contains(fault.text, "too long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_filled_in),
        cmocka_unit_test(a_relative_folder_is_below_the_working_directory),
        cmocka_unit_test(array_tasks_never_share_a_folder),
        cmocka_unit_test(a_job_name_stays_one_part_of_the_path),
        cmocka_unit_test(a_pinned_name_outlasts_a_rename),
        cmocka_unit_test(a_later_job_with_the_same_id_counts_on_from_it),
        cmocka_unit_test(a_settled_name_gives_another_job_the_same_folder),
        cmocka_unit_test(a_path_that_grows_too_long_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
