/* Which dir= arguments mean the same run, and what the others' folders are called. */
#include "protocol/claim.h"
#include "check.h"
#include "config/stage.h"

#define SINCE 1798761600 /* 2027-01-01, 00:00 UTC */

static bool is_same(const char *first, const char *later)
{
    struct claim claim = claim_make(&(struct claimant){ "/p/out", first, 4711 }, SINCE);
    return claim_covers(&claim, &(struct claimant){ "/p/out", later, 5000 });
}

static const char *name_of(const char *dir, int turn)
{
    static char name[CLAIM_NAME_MAX];
    struct fault fault;
    claim_name_run(&(struct claim){ .since = SINCE }, &(struct claimant){ "/p/out", dir, 4711 },
                   turn, name);
    assert_int_equal(stage_check_name(name, &fault), 0);
    return name;
}

TEST(spellings_of_one_path_are_one_run)
{
    assert_true(is_same("/p/out/a", "/p/./out//a/"));
    assert_true(is_same("/p/out/a", "/p/src/../out/a"));
    assert_true(is_same("/p/out", "/p/out/."));
}

TEST(what_differs_from_start_to_start_is_one_run)
{
    assert_true(is_same("/p/runs/2027-01-01/09-15-00", "/p/runs/2027-02-11/23-01-59"));
    assert_true(is_same("/p/gpt_20261231_235959", "/p/gpt_20270102_000001"));
    assert_true(is_same("/p/20270101091500/a", "/p/20270103101010/a"));
    assert_true(is_same("/p/2027-01-01T09:15:00.123456", "/p/2027-01-02T10:16:01.654321"));
    assert_true(is_same("/p/01.01.2027 09:15", "/p/14.01.2027 10:00"));
    assert_true(is_same("/p/1798761700.25", "/p/1798861700.1234567"));
    assert_true(is_same("/p/t1798761700000", "/p/t1798861700123"));
    assert_true(is_same("/scratch/4711/ckpt", "/scratch/5000/ckpt"));
}

TEST(a_setting_in_the_path_makes_another_run)
{
    assert_false(is_same("/p/out/seed1", "/p/out/seed2"));
    assert_false(is_same("/p/out/lr0.001", "/p/out/lr0.0001"));
    assert_false(is_same("/p/out/a", "/p/a"));
    assert_false(is_same("/p/2027-01-01/seed1", "/p/2027-01-01/seed2"));
    assert_false(is_same("/p/2027-01-01_1", "/p/2027-01-01_2"));
    assert_false(is_same("/p/until-2024-01-01", "/p/until-2025-01-01"));
    assert_false(is_same("/p/tokens-1000000000", "/p/tokens-2000000000"));
}

TEST(a_moved_project_or_folder_keeps_its_run)
{
    struct claim claim = claim_make(&(struct claimant){ "/p/out", "/p/ckpt", 1 }, SINCE);
    assert_true(claim_covers(&claim, &(struct claimant){ "/new/p/out", "/new/p/ckpt", 1 }));
    assert_true(claim_covers(&claim, &(struct claimant){ "/scratch/out", "/p/ckpt", 1 }));
}

/* Stored runs are found by these names, so they may never change. */
TEST(names_are_plain_distinct_and_fixed)
{
    assert_string_equal(name_of("/p/out/seed2", 1), "seed2");
    assert_string_equal(name_of("/p/seed2/ckpt", 1), "ckpt-bac21baf5767");
    assert_string_equal(name_of("/p/seed3/ckpt", 1), "ckpt-80d118cae0eb");
    assert_string_equal(name_of("/p/out/2027-01-01", 2), "run-296235318601-2");
    const char *awkward[] = { "/",           "/p",
                              "/p/out",      "/p/out/.autoresume",
                              "/p/out/STOP", "/p/out/latest",
                              "/p/out/-rf",  "/p/out/a\nb" };
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        assert_true(text_starts_with(name_of(awkward[i], 1), "run-"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_path_are_one_run),
        cmocka_unit_test(what_differs_from_start_to_start_is_one_run),
        cmocka_unit_test(a_setting_in_the_path_makes_another_run),
        cmocka_unit_test(a_moved_project_or_folder_keeps_its_run),
        cmocka_unit_test(names_are_plain_distinct_and_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
