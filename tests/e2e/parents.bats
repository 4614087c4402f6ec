#!/usr/bin/env bats
# No parent, of whatever kind, sees a stopped program end.

load helpers
load unchanged

# stop_below SBATCH_ARGUMENT...: stops the first attempt once its program is there.
stop_below() {
    job=$(submit_long "$@")
    await_log "$job" '^saver: starts'
    as_user scancel --signal=USR1 --batch "$job"
    await_one_resume "$job"
    assert_resumed "$job"
    assert_done_once "$job"
}

# write_driver CALL: a Python driver, which makes that call and then says that it is done.
write_driver() {
    cat >driver.py <<END
import os, signal, subprocess
$1
print("training is done")
END
}

@test "a Python driver that reads its program's output does not go on" {
    write_driver 'with subprocess.Popen(["saver.py", "--on=USR1"], stdout=subprocess.PIPE) as p:
    for line in p.stdout:
        os.write(1, line)'
    stop_below --wrap 'python driver.py'
}

@test "a driver that ignores SIGTERM and its shell's status does not go on" {
    write_driver 'signal.signal(signal.SIGTERM, lambda *_: None)
os.system("saver.py --on USR1; true")'
    stop_below --wrap 'python driver.py'
}

@test "a driver does not see its srun end" {
    write_driver 'subprocess.run(["srun", "saver.py", "--on=USR1"])'
    stop_below --wrap 'python driver.py'
}

# bats test_tags=long
@test "a driver inside a step does not see its launcher end" {
    write_driver 'subprocess.run(["timeout", "600", "saver.py", "--on=USR1"])'
    stop_below --wrap 'srun python driver.py'
}

# bats test_tags=long
@test "a batch script in Perl does not go on" {
    printf '%s\n' '#!/usr/bin/perl' 'system("saver.py", "--on=USR1");' \
        'print "training is done\n";' >train.pl
    stop_below train.pl
}

# bats test_tags=long
@test "make does not run its next command, nor xargs its next item" {
    printf 'all:\n\t@saver.py --on USR1\n\t@echo training is done\n' >Makefile
    stop_below --wrap make
    printf '%s\n' 'saver.py --on USR1' 'echo training is done' >items
    stop_below --ckpt-dir=other --wrap 'xargs -L 1 env <items'
}

@test "an interactive bash, which ignores SIGTERM, runs its EXIT trap and not its next line" {
    write_script train.sh <<'END'
trap 'echo the trap has run' EXIT
saver.py --on USR1
echo training is done
END
    stop_below --wrap 'bash --norc -i train.sh'
    assert_log_count "$job" '^the trap has run' 2
}

@test "a driver does not see a program of the library end" {
    write_driver 'subprocess.run(["probe", "--steps=90000", "--step-ms=10", "--until=enough"])'
    job=$(submit_long --wrap 'python driver.py')
    await_event "$job" training
    as_user autoresume requeue "$job"
    touch enough
    await_one_resume "$job"
    assert_result "$job" 90000
    assert_done_once "$job"
}

@test "a shell that somebody wakes in a stop still does not see its program end" {
    write_script train.sh <<'END'
echo "shell $$"
saver.py --on USR1 --gate gate
echo training is done
END
    job=$(submit_long train.sh)
    await_log "$job" '^saver: starts'
    shell=$(from_log "$job" '^shell \K\d+')
    as_user scancel --signal=USR1 --batch "$job"
    await_log "$job" '^saver: got'
    touch gate
    while ! is_gone "$shell"; do kill -CONT "$shell" 2>/dev/null || true; done
    await_one_resume "$job"
    assert_done_once "$job"
}

@test "a driver goes on after a program that has finished in the stop" {
    write_driver 'subprocess.run(["saver.py", "--on=USR1", "--then=finish"], check=True)'
    job=$(submit_long --wrap 'python driver.py')
    await_log "$job" '^saver: starts'
    as_user scancel --signal=USR1 --batch "$job"
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_done_once "$job"
}

# bats test_tags=long
@test "where a debugger has the program, the log says that its driver is not held back" {
    write_driver 'subprocess.run(["strace", "-D", "-o/dev/null", "saver.py", "--on=USR1"])'
    job=$(submit_long --wrap 'python driver.py')
    await_log "$job" '^saver: starts'
    as_user scancel --signal=USR1 --batch "$job"
    await_one_resume "$job"
    assert_said "$job" unheld
    assert_resumed "$job"
}
