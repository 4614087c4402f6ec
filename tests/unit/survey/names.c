/* What names say, and which patterns are refused. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "survey/name.h"
#include "survey/survey.h"
#include "util/text.h"

static void names_give_their_family_and_step(void **state)
{
    static const struct {
        const char *text;
        const char *family;
        int64_t step;
    } cases[] = {
        { "model_epoch50.pth", "model_epoch#.pth", 50 },
        { "resnet50_epoch3.pth", "resnet50_epoch#.pth", 3 },
        { "resnet50_100.pth", "resnet50_#.pth", 100 },
        { "seed42_step7.pt", "seed42_step#.pt", 7 },
        { "epoch=3-step=400.ckpt", "epoch=#-step=#.ckpt", 400 },
        { "epoch=3-step=400-v2.ckpt", "epoch=#-step=#.ckpt", 400 },
        { "epoch=03-val_loss=0.25.ckpt", "epoch=#-val_loss=#.ckpt", 3 },
        { "epoch=4-reward=-1.50.ckpt", "epoch=#-reward=#.ckpt", 4 },
        { "epoch_3_step_20.pt", "epoch_#_step_#.pt", -1 },
        { "last-v12.ckpt", "last.ckpt", -1 },
        { "hpc_ckpt_2.ckpt", "hpc_ckpt_#.ckpt", 2 },
        { "checkpoint-7.pth.tar", "checkpoint-#.pth.tar", 7 },
        { "recovery-7-99.pth.tar", "recovery-#-#.pth.tar", -1 },
        { "checkpoint_3_1500.pt", "checkpoint_#_#.pt", 1500 },
        { "iter_0000100", "iter_#", 100 },
        { "global_step5", "global_step#", 5 },
        { "12.orbax-checkpoint-tmp-99", "#", 12 },
        { "ckpt_20310504_093000.pt", "ckpt_#_#.pt", -1 },
        { "2031-05-04_step_20310504.pt", "#-#-#_step_#.pt", 20310504 },
        { "model_2048000_steps.zip", "model_#_steps.zip", 2048000 },
        { "ckpt_20480000.pt", "ckpt_#.pt", 20480000 },
        { "cp-0009.weights.h5", "cp-#.weights.h5", 9 },
        { "md_prev.cpt", "md.cpt", -1 },
        { "step7_2.cpt", "step7_2.cpt", -1 },
        { "md_step500.cpt", "md_step#.cpt", 500 },
        { "last.pt.bak-2", "last.pt", -1 },
        { "tmp.restart.b", "tmp.restart.#", -1 },
        { "ckpt_99999999999999999999999.pt", "ckpt_#.pt", INT64_MAX },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct name name;
        name_read(cases[i].text, &name);
        assert_string_equal(name.family, cases[i].family);
        assert_int_equal(name.numbering.step, cases[i].step);
    }
}

static void numbers_order_names(void **state)
{
    static const char *const pairs[][2] = {
        { "ckpt_9.pt", "ckpt_10.pt" },
        { "step900_epoch1.pt", "step5_epoch2.pt" },
        { "loss=9.5-epoch=1.ckpt", "loss=0.5-epoch=2.ckpt" },
        { "model_9_0.99.pt", "model_10_0.5.pt" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct name earlier;
        struct name later;
        name_read(pairs[i][0], &earlier);
        name_read(pairs[i][1], &later);
        assert_string_equal(earlier.family, later.family);
        assert_true(name_compare(&earlier.numbering, &later.numbering) < 0);
    }
}

static void folders_lose_only_what_changes_with_each_start(void **state)
{
    static const char *const cases[][2] = {
        { "2031-05-04", "*" },
        { "09-30-00", "*" },
        { "May04_09-30-00_node12", "*" },
        { "pretrain_20310504_0930", "pretrain_*" },
        { "20310504-093000-finetune", "*-finetune" },
        { "job-471100", "job-*" },
        { "version_3", "version_*" },
        { "3x8f2kq1", "*" },
        { "run1", "run1" },
        { "resnet50", "resnet50" },
        { "seed_12345", "seed_12345" },
        { "lr0.00001", "lr0.00001" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char masked[NAME_MAX + 1];
        name_mask_folder(cases[i][0], masked);
        assert_string_equal(masked, cases[i][1]);
    }
}

static void a_bad_pattern_is_refused_with_its_fix(void **state)
{
    static const char *const cases[][2] = {
        { "", "write something like" },
        { "a/**", "write something like" },
        { "/scratch/*.pt", "relative to --ckpt-dir" },
        { "../*.pt", "a folder above" },
        { "*.{pt,pth}", "braces" },
        { "ckpt_[0-9", "never closed" },
        { "a\nb", "control character" },
        { "1/2/3/4/5/6/7/8/9", "8 levels" },
    };
    struct fault fault;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(survey_check_pattern(cases[i][0], &fault), -1);
        assert_non_null(strstr(fault.text, cases[i][1]));
    }
    char longest[SURVEY_PATTERN_MAX + 1] = "";
    memset(longest, 'x', SURVEY_PATTERN_MAX - 1);
    assert_int_equal(survey_check_pattern(longest, &fault), 0);
    longest[SURVEY_PATTERN_MAX - 1] = 'x';
    assert_int_equal(survey_check_pattern(longest, &fault), -1);
    assert_int_equal(survey_check_pattern("./**/it_[0-9]*/", &fault), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_give_their_family_and_step),
        cmocka_unit_test(numbers_order_names),
        cmocka_unit_test(folders_lose_only_what_changes_with_each_start),
        cmocka_unit_test(a_bad_pattern_is_refused_with_its_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
