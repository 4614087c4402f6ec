/* Which dir= arguments mean the same run, and what the others' folders are called. */
#include "protocol/claim.h"
#include "check.h"
#include "config/stage.h"

#define SINCE 1798761600 /* 2027-01-01, 00:00 UTC */

static bool is_alike(const char *first, const char *later)
{
    struct claim one = claim_make(&(struct claimant){ "/p/out", first, 4711, SINCE });
    struct claim other = claim_make(&(struct claimant){ "/p/out", later, 5000, SINCE });
    return claim_is_alike(&one, &other);
}

static const char *name_of(const char *dir, bool further)
{
    static char name[CLAIM_NAME_MAX];
    struct fault fault;
    (further ? claim_name_further
             : claim_name_first)(&(struct claimant){ "/p/out", dir, 4711, SINCE }, name);
    assert_int_equal(stage_check_name(name, &fault), 0);
    return name;
}

TEST(spellings_of_one_path_are_one_run)
{
    assert_true(is_alike("/p/out/a", "/p/./out//a/"));
    assert_true(is_alike("/p/out/a", "/p/src/../out/a"));
    assert_true(is_alike("/p/out", "/p/out/."));
}

TEST(what_differs_from_start_to_start_is_alike)
{
    assert_true(is_alike("/p/runs/2027-01-01/09-15-00", "/p/runs/2027-02-11/23-01-59"));
    assert_true(is_alike("/p/gpt_20261231_235959", "/p/gpt_20270102_000001"));
    assert_true(is_alike("/p/20270101091500/a", "/p/20270103101010/a"));
    assert_true(is_alike("/p/2027-01-01T09:15:00.123456", "/p/2027-01-02T10:16:01.654321"));
    assert_true(is_alike("/p/01.01.2027 09:15", "/p/14.01.2027 10:00"));
    assert_true(is_alike("/p/1798761700.25", "/p/1798861700.1234567"));
    assert_true(is_alike("/p/t1798761700000", "/p/t1798861700123"));
    assert_true(is_alike("/p/runs/Jan01_09-15-00", "/p/runs/Feb11_23-01-59"));
    assert_true(is_alike("/p/0101_091500", "/p/0211_230159"));
    assert_true(is_alike("/p/270101_091500", "/p/270211_230159"));
    assert_true(is_alike("/scratch/4711/ckpt", "/scratch/5000/ckpt"));
}

TEST(a_setting_in_the_path_makes_another_run)
{
    assert_false(is_alike("/p/out/seed1", "/p/out/seed2"));
    assert_false(is_alike("/p/out/lr0.001", "/p/out/lr0.0001"));
    assert_false(is_alike("/p/out/a", "/p/a"));
    assert_false(is_alike("/p/2027-01-01/seed1", "/p/2027-01-01/seed2"));
    assert_false(is_alike("/p/2027-01-01_1", "/p/2027-01-01_2"));
    assert_false(is_alike("/p/until-2024-01-01", "/p/until-2025-01-01"));
    assert_false(is_alike("/p/1024_0512", "/p/1024_2048"));
    assert_false(is_alike("/p/tokens-1000000000", "/p/tokens-2000000000"));
}

TEST(a_moved_project_or_folder_keeps_its_run)
{
    struct claim claim = claim_make(&(struct claimant){ "/p/out", "/p/ckpt", 1, SINCE });
    struct claim whole = claim_make(&(struct claimant){ "/new/p/out", "/new/p/ckpt", 1, SINCE });
    struct claim folder = claim_make(&(struct claimant){ "/scratch/out", "/p/ckpt", 1, SINCE });
    assert_true(claim_is_same(&claim, &whole));
    assert_true(claim_is_same(&claim, &folder));
}

/* Stored runs are found by these names, so they may never change. */
TEST(names_are_plain_distinct_and_fixed)
{
    assert_string_equal(name_of("/p/out/seed2", false), "seed2");
    assert_string_equal(name_of("/p/seed2/ckpt", false), "ckpt-bac21baf5767");
    assert_string_equal(name_of("/p/seed3/ckpt", false), "ckpt-80d118cae0eb");
    assert_string_equal(name_of("/p/out/2027-01-01", false), "run-296235318601");
    assert_string_equal(name_of("/p/out/2027-01-01", true), "2027-01-01");
    assert_string_equal(name_of("/p/out/lr 0.1", false), "lr_0.1-c5b687032a6d");
    const char *awkward[] = {
        "/", "/p", "/p/out", "/p/out/.autoresume", "/p/out/STOP", "/p/out/latest", "/p/out/-rf",
    };
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        assert_true(text_starts_with(name_of(awkward[i], false), "run-"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_path_are_one_run),
        cmocka_unit_test(what_differs_from_start_to_start_is_alike),
        cmocka_unit_test(a_setting_in_the_path_makes_another_run),
        cmocka_unit_test(a_moved_project_or_folder_keeps_its_run),
        cmocka_unit_test(names_are_plain_distinct_and_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
