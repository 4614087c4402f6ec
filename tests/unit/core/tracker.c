/* How cgroup.conf is read. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "slurmtools/tracker.h"
#include "util/files.h"

static int read_with(const char *content)
{
    char dir[] = "/tmp/autoresume-tracker.XXXXXX";
    char path[PATH_MAX];
    char slurm_conf[PATH_MAX];
    assert_non_null(mkdtemp(dir));
    files_join(path, dir, "cgroup.conf");
    files_join(slurm_conf, dir, "slurm.conf");
    FILE *file = content ? fopen(path, "we") : NULL;
    if (file)
        assert_true(fputs(content, file) >= 0 && fclose(file) == 0);
    int result = tracker_signals_children(slurm_conf);
    unlink(path);
    rmdir(dir);
    return result;
}

TEST(the_setting_is_found_however_it_is_spelled)
{
    assert_int_equal(read_with("CgroupPlugin=cgroup/v1\nSignalChildrenProcesses=yes\n"), 1);
    assert_int_equal(read_with("ConstrainCores=no signalchildrenprocesses = \"True\"\r\n"), 1);
}

TEST(it_is_off_unless_it_is_set)
{
    assert_int_equal(read_with("ConstrainCores=yes\n"), 0);
    assert_int_equal(read_with("#SignalChildrenProcesses=yes\n"), 0);
    assert_int_equal(read_with("SignalChildrenProcesses=no # yes\n"), 0);
    assert_int_equal(read_with("SignalChildrenProcesses="), 0);
}

TEST(a_missing_file_is_no_answer)
{
    assert_int_equal(read_with(NULL), -1);
    assert_int_equal(tracker_signals_children(NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_setting_is_found_however_it_is_spelled),
        cmocka_unit_test(it_is_off_unless_it_is_set),
        cmocka_unit_test(a_missing_file_is_no_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
