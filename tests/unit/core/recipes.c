/* The shipped recipes, and files of them as users write them and get them wrong. */
#include "check.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/message.h"
#include "recipe/advice.h"
#include "recipe/file.h"
#include "recipe/match.h"
#include "util/files.h"
#include "util/text.h"

_Static_assert(RECIPES_PACKED_MAX + 4096 <= MESSAGE_TEXT_MAX, "the additions fit in the welcome");

static struct recipes recipes;
static struct recipe_command command;
static struct fault fault;

static int load(const char *text)
{
    char path[] = "/tmp/autoresume-recipes-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(files_write_all(fd, text, strlen(text)), 0);
    close(fd);
    recipes_init(&recipes, "");
    int result = recipes_add_file(&recipes, path, &fault);
    unlink(path);
    return result;
}

static void refuse(const char *text, const char *message)
{
    assert_int_equal(load(text), -1);
    assert_contains(fault.text, message);
    assert_string_equal(recipes.added, "");
}

static const struct recipe *match(const char *line)
{
    static char words[512];
    text_copy(words, sizeof words, line);
    for (char *rest = words; rest;)
        strsep(&rest, " ");
    command = (struct recipe_command){ words, words, words, strlen(line) + 1 };
    return recipes_match(&recipes, &command);
}

static int signal_of(const char *line)
{
    const struct recipe *recipe = match(line);
    assert_non_null(recipe);
    return recipe_signal(recipe, &command);
}

static const char *end_of(const char *line)
{
    static char end[256];
    const struct recipe *recipe = match(line);
    assert_non_null(recipe_timer(recipe, &command));
    return recipe_end(recipe, &command, end, sizeof end) ? end : "";
}

static const char *advice(const char *recipe, const char *name, const char *path)
{
    static char text[1024];
    return recipes_resume_advice(&recipes, recipe, name, path, text, sizeof text);
}

TEST(a_known_program_has_its_own_signal)
{
    load("");
    assert_int_equal(signal_of("gmx_mpi_d -quiet mdrun -v"), SIGTERM);
    assert_int_equal(signal_of("mdrun_mpi -v"), SIGTERM);
    assert_int_equal(signal_of("lmp_mpi -in in.melt"), RECIPE_NO_SIGNAL);
    assert_int_equal(signal_of("cp2k.psmp -i md.inp"), RECIPE_NO_SIGNAL);
    assert_int_equal(signal_of("asr.py ++exp_manager.exp_dir=out"), SIGTERM);
    assert_int_equal(signal_of("fairseq-train data"), RECIPE_ANY_SIGNAL);
    assert_null(match("gmx grompp -f md.mdp"));
    assert_null(match("train.py --lr 1"));
}

TEST(a_handler_that_needs_a_flag_counts_only_with_it)
{
    load("");
    assert_int_equal(signal_of("gpt.py --train-iters 9"), RECIPE_ANY_SIGNAL);
    assert_int_equal(signal_of("gpt.py --train-iters 9 --exit-signal-handler"), SIGTERM);
    assert_int_equal(signal_of("gpt.py --exit-signal-handler --exit-signal SIGUSR1"),
                     RECIPE_ANY_SIGNAL);
}

TEST(the_end_file_follows_the_arguments)
{
    load("");
    assert_string_equal(end_of("gmx mdrun -maxh 1"), "confout.gro");
    assert_string_equal(end_of("gmx mdrun -maxh 1 -deffnm out/md"), "out/md.gro");
    assert_string_equal(end_of("gmx mdrun -maxh 1 -deffnm md -c last.pdb"), "last.pdb");
    assert_string_equal(end_of("gpt.py --exit-duration-in-mins 5 --save=o --train-iters 90"),
                        "o/iter_*90");
    assert_string_equal(end_of("gpt.py --exit-duration-in-mins 5 --save"), "");
}

TEST(a_timer_in_an_input_is_known_by_its_line)
{
    load("");
    const struct recipe *lammps = recipes_find(&recipes, "lammps");
    assert_true(recipe_is_timer_line(lammps, "timer  full timeout\t2:00:00 every 100"));
    assert_false(recipe_is_timer_line(lammps, "timer timeout  off"));
    assert_false(recipe_is_timer_line(lammps, "# timer timeout 60"));
    assert_true(recipe_is_timer_line(recipes_find(&recipes, "cp2k"), "walltime 3600"));
}

TEST(the_advice_is_the_process_s_or_else_the_checkpoint_s)
{
    load("");
    assert_contains(advice("gromacs", "a.ckpt", "/o/md.cpt"), "-cpi");
    assert_contains(advice("", "md.cpt", "/o/md.cpt"), "-cpi");
    assert_contains(advice("gromacs", "", ""), "Add ${AUTORESUME_CHECKPOINT:+-cpi ");
    assert_contains(advice("", "last.pt", "/runs/weights/last.pt"), "resume=True");
    assert_contains(advice("", "a/checkpoint-20", ""), "resume_from_checkpoint");
    assert_contains(advice("", "epoch=1-step=8.ckpt", ""), "ckpt_path=");
    assert_contains(advice("", "asr--val_wer=0.1-epoch=1-last.ckpt", ""), "resume_if_exists");
    assert_contains(advice("", "rl_model_500_steps.zip", ""), "reset_num_timesteps");
    assert_string_equal(advice("unknown", "x.dat", ""), "Have it load $AUTORESUME_CHECKPOINT");
}

TEST(launchers_and_runtimes_need_no_file)
{
    recipes_init(&recipes, "");
    assert_true(recipes_have_launcher(&recipes, "torchrun"));
    assert_false(recipes_have_launcher(&recipes, "torch"));
    assert_true(recipe_keeps(recipes_find(&recipes, "node"), SIGUSR1));
    assert_false(recipe_keeps(recipes_find(&recipes, "node"), SIGUSR2));
}

TEST(a_file_changes_only_the_keys_that_it_gives)
{
    assert_int_equal(load("gromacs:\n  signal: sigint\nlammps:\n  signal:\n"), 0);
    assert_int_equal(signal_of("gmx mdrun"), SIGINT);
    assert_int_equal(signal_of("lmp"), RECIPE_ANY_SIGNAL);
    assert_contains(advice("gromacs", "", ""), "-cpi");
}

TEST(keys_of_a_newer_release_are_skipped_on_the_wire)
{
    recipes_init(&recipes, "mine\tnews=1\tprogram=sim\tsignal=HUP\n");
    assert_int_equal(signal_of("sim"), SIGHUP);
}

TEST(it_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "mine:\n  program: sim\n  signal: USR2\n  resume: |\n    add -r\n    now\n",
        "\xef\xbb\xbfmine:\r\n  program: [sim]\r\n  signal: SIGUSR2\r\n  resume: add -r now\r\n",
        "---\nmine: {program: 'sim', signal: usr2, resume: \"add -r\\tnow\"} # ours\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_int_equal(load(forms[i]), 0);
        assert_string_equal(recipes.added, "mine\tprogram=sim\tsignal=USR2\tresume=add -r now\n");
    }
}

TEST(a_slip_is_named_with_its_line_and_its_fix)
{
    refuse("a:\n  program: x\n  singal: HUP\n",
           "line 3: a has no key singal; the nearest is signal");
    refuse("a:\n  program: x\n  signal: KILL\n", "line 3: signal: KILL is not a signal to save on");
    refuse("a:\n\tprogram: x\n", "use no tabs");
    refuse("a:\n  checkpoints: *.dat\n", "quote a value that begins with *");
    refuse("a:\n  program: gmx mdrun\n", "line 2: program has a space in a word");
    refuse("a:\n  program: ./sim\n", "without its folder");
    refuse("\na:\n  signal: HUP\n", "line 2: a does not say which process it is for");
    refuse("GROMACS:\n  signal: INT\n", "small letters");
    refuse("program: x\n", "must hold lines of the form");
    refuse("node:\n  keeps:\n", "cannot be changed");
}

TEST(a_file_beyond_the_limits_is_refused)
{
    static char text[RECIPES_BYTES_MAX];
    for (int i = 0; i < RECIPES_MAX; i++)
        text_append(text, sizeof text, "r%d: {program: x}\n", i);
    refuse(text, "more than 128 recipes");
    *text = '\0';
    for (int i = 0; i < 40; i++)
        text_append(text, sizeof text, "r%d: {program: %0390d}\n", i, i);
    refuse(text, "more than 12288 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_program_has_its_own_signal),
        cmocka_unit_test(a_handler_that_needs_a_flag_counts_only_with_it),
        cmocka_unit_test(the_end_file_follows_the_arguments),
        cmocka_unit_test(a_timer_in_an_input_is_known_by_its_line),
        cmocka_unit_test(the_advice_is_the_process_s_or_else_the_checkpoint_s),
        cmocka_unit_test(launchers_and_runtimes_need_no_file),
        cmocka_unit_test(a_file_changes_only_the_keys_that_it_gives),
        cmocka_unit_test(keys_of_a_newer_release_are_skipped_on_the_wire),
        cmocka_unit_test(it_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_slip_is_named_with_its_line_and_its_fix),
        cmocka_unit_test(a_file_beyond_the_limits_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
