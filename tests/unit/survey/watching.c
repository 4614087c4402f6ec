/* What a survey does across scans and attempts. Each test runs in an empty folder of its own. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "folder.h"

static void start(const char *pattern, const char *family)
{
    survey_destroy(survey);
    survey = survey_create(dir, pattern, family, &fault);
    assert_non_null(survey);
}

/* Scans, and names the offer. */
static const char *offer(void)
{
    assert_int_equal(survey_scan(survey, &fault), 0);
    return survey_offer(survey) ? survey_offer(survey)->name : "none";
}

static void a_run_stays_with_its_family(void **state)
{
    (void)state;
    save("actor_5.safetensors", 10, 100);
    save("critic_5.safetensors", 20, 200);
    start(NULL, "actor_#.safetensors");
    assert_string_equal(offer(), "actor_5.safetensors");
    assert_int_equal(survey_note_count(survey), 1);
    assert_non_null(strstr(survey_note(survey, 0), "--ckpt-pattern"));
    assert_int_equal(unlink("actor_5.safetensors"), 0);
    assert_string_equal(offer(), "critic_5.safetensors");
}

static void a_run_follows_its_state_to_a_newer_name(void **state)
{
    (void)state;
    save("interrupted.safetensors", 10, 100);
    save("epoch_6.safetensors", 10, 200);
    start(NULL, "interrupted.safetensors");
    assert_string_equal(offer(), "epoch_6.safetensors");
    assert_int_equal(survey_note_count(survey), 0);
}

static void what_was_seen_outranks_numbers_and_the_remembered_family(void **state)
{
    (void)state;
    save("pretrained.safetensors", 20, 100);
    save("step900.safetensors", 10, 200);
    save("step10.safetensors", 10, 300);
    start(NULL, "pretrained.safetensors");
    assert_string_equal(offer(), "pretrained.safetensors");
    survey_prefer(survey, "step10.safetensors");
    assert_string_equal(offer(), "step10.safetensors");
    save("step20.safetensors", 10, 400);
    save("best.safetensors", 10, 500);
    assert_string_equal(offer(), "step20.safetensors");
    assert_true(survey_at(survey, 0)->lesser);
    survey_prefer(survey, NULL);
    assert_string_equal(offer(), "pretrained.safetensors");
}

static void only_its_own_kind_stands_in_for_what_was_seen(void **state)
{
    (void)state;
    save("step1.safetensors", 10, 100);
    save("pretrained.safetensors", 20, 200);
    put("step2.safetensors", "", 0, 300);
    for (int gone = 0; gone < 2; gone++) {
        start(NULL, NULL);
        survey_prefer(survey, gone ? "step3.safetensors" : "step2.safetensors");
        assert_string_equal(offer(), "step1.safetensors");
    }
    assert_int_equal(unlink("step1.safetensors"), 0);
    assert_string_equal(offer(), "none");
    assert_false(survey_at(survey, 1)->usable);
    assert_non_null(strstr(survey_at(survey, 1)->reason, "step3.safetensors"));
}

static void an_export_that_was_seen_bars_nothing(void **state)
{
    (void)state;
    save("step1.safetensors", 10, 100);
    save("adapter_model.safetensors", 20, 200);
    start(NULL, NULL);
    survey_prefer(survey, "adapter_model.safetensors");
    assert_string_equal(offer(), "step1.safetensors");
}

static void a_second_program_does_not_displace_what_was_seen(void **state)
{
    (void)state;
    save("pre_5.safetensors", 10, 100);
    save("fine_9.safetensors", 20, 200);
    start(NULL, "pre_#.safetensors");
    survey_prefer(survey, "pre_5.safetensors");
    assert_string_equal(offer(), "pre_5.safetensors");
}

static void expect_files(const char *name, const char *expected)
{
    char files[PATH_MAX] = "";
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct survey_checkpoint *checkpoint = survey_at(survey, i);
        for (size_t j = 0; !strcmp(checkpoint->name, name) && j < checkpoint->file_count; j++)
            text_append(files, sizeof(files), "%s%s", j ? " " : "", checkpoint->files[j]);
    }
    assert_string_equal(files, expected);
}

/* A pickle, which holds no optimizer's state. */
static void save_plain(const char *name, time_t time)
{
    put(name, "\x80\2N.", 4, time);
}

static void a_numbered_save_lists_its_files_even_if_torn(void **state)
{
    (void)state;
    assert_int_equal(mkdir("nets", 0700) | mkdir("optimizers", 0700), 0);
    save_plain("nets/model_1.pt", 100);
    put("nets/meta_1.json", "{}", 2, 101);
    put("nets/eval_1.json", "{}", 2, 101);
    save_plain("optimizers/optim_1.pt", 102);
    save_plain("nets/model_2.pt", 200);
    put("optimizers/optim_2.pt", "", 0, 201);
    start(NULL, NULL);
    survey_prefer(survey, "optimizers/optim_2.pt");
    assert_string_equal(offer(), "nets/model_1.pt");
    expect_files("nets/model_1.pt", "nets/meta_1.json nets/model_1.pt optimizers/optim_1.pt");
    expect_files("nets/model_2.pt", "nets/model_2.pt optimizers/optim_2.pt");
}

static void folders_indexes_and_fixed_names_list_their_files(void **state)
{
    static const char index[] = "{\"weight_map\":{\"w\":\"big-1-of-1.safetensors\"}}";
    (void)state;
    assert_int_equal(mkdir("step_1", 0700) | mkdir("step_1/sub", 0700), 0);
    assert_int_equal(mkdir("big", 0700), 0);
    save("step_1/sub/a.safetensors", 10, 100);
    put("step_1/notes", "x", 1, 100);
    save("big/big-1-of-1.safetensors", 10, 100);
    put("big/big.safetensors.index.json", index, strlen(index), 100);
    save_plain("model.pt", 200);
    save_plain("optimizer.pt", 200);
    save_plain("best.pt", 200);
    start(NULL, NULL);
    offer();
    expect_files("step_1", "step_1/notes step_1/sub/a.safetensors");
    expect_files("big/big.safetensors.index.json",
                 "big/big-1-of-1.safetensors big/big.safetensors.index.json");
    expect_files("model.pt", "model.pt optimizer.pt");
    expect_files("best.pt", "best.pt");
}

static void a_save_is_seen_from_start_to_end(void **state)
{
    (void)state;
    save("step1.safetensors", 10, 100);
    start(NULL, NULL);
    assert_string_equal(offer(), "step1.safetensors");
    assert_false(survey_writing(survey));
    put("step2.safetensors", "", 0, NOW);
    for (int i = 0; i < 2; i++) {
        assert_string_equal(offer(), "step1.safetensors");
        assert_true(survey_writing(survey));
    }
    save("step2.safetensors", 10, NOW);
    assert_string_equal(offer(), "step2.safetensors");
    assert_false(survey_writing(survey));
}

static void only_a_temporary_that_is_alive_counts_as_writing(void **state)
{
    static const char *const names[] = { "last.pt.tmp", "tmp.pth.tar", "state.dat.part" };
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        put(names[i / 2], "x", 1, 100);
        start(i % 2 ? "*.dat" : NULL, NULL);
        assert_string_equal(offer(), "none");
        assert_false(survey_writing(survey));
        put(names[i / 2], "xx", 2, 101);
        assert_string_equal(offer(), "none");
        assert_true(survey_writing(survey));
    }
}

static void an_unknown_format_is_usable_once_it_rests(void **state)
{
    (void)state;
    put("dump1", "aaaa", 4, 100);
    start("dump*", NULL);
    assert_string_equal(offer(), "dump1");
    put("dump2", "bbbb", 4, NOW);
    assert_string_equal(offer(), "dump1");
    assert_true(survey_writing(survey));
    assert_string_equal(offer(), "dump2");
    assert_false(survey_writing(survey));
}

static void the_newest_finished_marker_is_found(void **state)
{
    (void)state;
    start("*.dat", NULL);
    offer();
    assert_null(survey_finished(survey));
    assert_int_equal(mkdir("weights", 0700) | mkdir("stage", 0700), 0);
    assert_int_equal(mkdir("stage/.autoresume", 0700), 0);
    put("old.finished", "", 0, 100);
    put("weights/model.finished", "", 0, 200);
    put("stage/other.finished", "", 0, 300);
    offer();
    assert_true(text_ends_with(survey_finished(survey)->path, "/weights/model.finished"));
    assert_int_equal(survey_finished(survey)->mtime_ns, 200000000007);
}

static void a_rescan_opens_only_what_changed(void **state)
{
    char events[1024];
    (void)state;
    save("step1.safetensors", 10, 100);
    start(NULL, NULL);
    offer();
    int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, "step1.safetensors", IN_OPEN) >= 0);
    for (int i = 0; i < 3; i++)
        assert_string_equal(offer(), "step1.safetensors");
    assert_int_equal(read(watch, events, sizeof(events)), -1);
    assert_int_equal(truncate("step1.safetensors", 20), 0);
    assert_string_equal(offer(), "none");
    assert_true(read(watch, events, sizeof(events)) > 0);
    close(watch);
}

static void a_folder_may_appear_later_but_may_not_be_a_file(void **state)
{
    (void)state;
    survey = survey_create("run/", NULL, NULL, &fault);
    assert_string_equal(offer(), "none");
    put("run", "", 0, NOW);
    assert_int_equal(survey_scan(survey, &fault), -1);
    assert_int_equal(errno, ENOTDIR);
    assert_int_equal(unlink("run"), 0);
    assert_int_equal(mkdir("run", 0700), 0);
    save("run/last.safetensors", 10, NOW);
    offer();
    assert_string_equal(survey_offer(survey)->path, "run/last.safetensors");
}

static void churn(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
        mkdir("step3", 0700);
        put("step2.safetensors", "\x70\0\0\0\0\0\0\0{\"a\":", 13, NOW);
        put("step3/model.pt", "PK\3\4", 4, NOW);
        unlink("step2.safetensors");
        unlink("step3/model.pt");
        rmdir("step3");
    }
}

static void files_that_come_and_go_harm_nothing(void **state)
{
    (void)state;
    save("step1.safetensors", 10, 100);
    start(NULL, NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        churn();
    int wrong = 0;
    for (int i = 0; i < 2000; i++)
        wrong += strcmp(offer(), "step1.safetensors") != 0;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(wrong, 0);
}

static void it_tells_when_it_first_read_a_file_that_had_changed(void **state)
{
    (void)state;
    save("last.safetensors", 10, 100);
    save("step_1.safetensors", 10, 50);
    start(NULL, NULL);
    offer();
    offer();
    assert_true(survey_read_anew_at(survey, "last.safetensors") == NEVER);
    save("last.safetensors", 10, 200);
    int64_t before = clock_wall_micros();
    offer();
    assert_in_range(survey_read_anew_at(survey, "last.safetensors"), before, clock_wall_micros());
    assert_true(survey_read_anew_at(survey, "step_1.safetensors") == NEVER);
}

/* It has its length, and only its header was written. */
static void save_with_holes(const char *name, time_t time)
{
    char data[128] = "";
    const int bytes = 1 << 20;
    text_format(data + 8, sizeof(data) - 8,
                "{\"optimizer.m\":{\"dtype\":\"U8\",\"shape\":[%d],\"data_offsets\":[0,%d]}}",
                bytes, bytes);
    size_t header = strlen(data + 8);
    data[0] = (char)header;
    put(name, data, 8 + header, time);
    assert_int_equal(truncate(name, (off_t)(8 + header) + bytes), 0);
    assert_int_equal(utimensat(AT_FDCWD, name, (struct timespec[]){ { time, 7 }, { time, 7 } }, 0),
                     0);
}

static void a_misfit_stays_torn_while_retries_move_its_time(void **state)
{
    (void)state;
    start(NULL, NULL);
    assert_int_equal(survey_add_misfit(survey, 1000 * NANOSECONDS), 0);
    save_with_holes("last.safetensors", 999);
    assert_string_equal(offer(), "last.safetensors");
    save_with_holes("last.safetensors", 1030);
    assert_string_equal(offer(), "none");
    save("last.safetensors", 10, 1031);
    assert_string_equal(offer(), "last.safetensors");
    save_with_holes("last.safetensors", 2000);
    assert_string_equal(offer(), "last.safetensors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_run_stays_with_its_family),
        IN_FOLDER(a_run_follows_its_state_to_a_newer_name),
        IN_FOLDER(what_was_seen_outranks_numbers_and_the_remembered_family),
        IN_FOLDER(only_its_own_kind_stands_in_for_what_was_seen),
        IN_FOLDER(an_export_that_was_seen_bars_nothing),
        IN_FOLDER(a_second_program_does_not_displace_what_was_seen),
        IN_FOLDER(a_numbered_save_lists_its_files_even_if_torn),
        IN_FOLDER(folders_indexes_and_fixed_names_list_their_files),
        IN_FOLDER(a_save_is_seen_from_start_to_end),
        IN_FOLDER(only_a_temporary_that_is_alive_counts_as_writing),
        IN_FOLDER(an_unknown_format_is_usable_once_it_rests),
        IN_FOLDER(the_newest_finished_marker_is_found),
        IN_FOLDER(a_rescan_opens_only_what_changed),
        IN_FOLDER(it_tells_when_it_first_read_a_file_that_had_changed),
        IN_FOLDER(a_folder_may_appear_later_but_may_not_be_a_file),
        IN_FOLDER(a_misfit_stays_torn_while_retries_move_its_time),
        IN_FOLDER(files_that_come_and_go_harm_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
