#!/usr/bin/env bats
# Mistakes are refused with their fix, and harm no node, under `optional` as under `required`.
load helpers

# assert_refused PATTERN SBATCH_ARGUMENT...
assert_refused() {
    run -1 submit "${@:2}"
    assert_match "$output" "autoresume: .*$1"
    assert_silent test_jobs
}

assert_bad_values_refused() {
    local option fix
    while read -r option fix; do
        assert_refused "${option%%=*}.*$fix" --auto-resume "$option" --wrap true
        write_script in-line.sh <<<"#SBATCH --auto-resume $option"
        assert_refused "${option%%=*}.*$fix" in-line.sh
    done <<'END'
--auto-resume=yes       write 1 or 0
--ckpt-lead=90          has no unit; write 90s or 90m
--ckpt-lead=soon        such as 90s
--ckpt-lead=-5m         such as 90s
--ckpt-interval=30      write 30s or 30m
--ckpt-interval=0s      or off
--ckpt-keep=0           from 1 to .*, or all
--ckpt-keep=two         or all
--auto-resume-max=-1    whole number
--auto-resume-max=99999999999999999999 whole number
--ckpt-dir=run-%q       use %j
END
    assert_refused 'ckpt-dir.*empty' --ckpt-dir= --wrap true
    assert_refused 'ckpt-dir.*too long' --ckpt-dir="$(printf '%05000d' 0)" --wrap true
    assert_refused 'ckpt-dir.*control character' --ckpt-dir=$'a\nb' --wrap true
    assert_refused '--auto-resume' --ckpt-keep=3 --wrap true
}

assert_conflicts_refused() {
    assert_refused '--ckpt-lead.*limit.*;' --auto-resume --time=5 --ckpt-lead=5m --wrap true
    assert_refused '--ckpt-lead.*limit.*;' --auto-resume --time=5 --ckpt-lead=1h --wrap true
    assert_refused '--no-requeue.*;' --auto-resume --no-requeue --wrap true
    write_script limit.sh <<<'#SBATCH --time=5'
    assert_refused '--ckpt-lead.*limit' --auto-resume --ckpt-lead=5m limit.sh
    write_script once.sh <<<'#SBATCH --no-requeue'
    assert_refused '--no-requeue' --auto-resume once.sh
    write_script resume.sh <<<'#SBATCH --auto-resume'
    assert_refused '--no-requeue' --no-requeue resume.sh
}

# The folder is closed only once the job is queued, as if the node alone could not write it.
assert_unwritable_folder_fails() {
    as_user mkdir closed
    job=$(submit --hold --auto-resume --ckpt-dir=closed/run --wrap 'echo the script ran')
    chmod 555 closed
    scontrol release "$job"
    await_state "$job" FAILED
    assert_attempts "$job" 1
    assert_log "$job" "autoresume: .*$WORK/closed.*Permission denied"
    refute_log "$job" '^the script ran'

    node=$(job_field "$job" NodeList)
    assert_match "$(sinfo --noheader --nodes="$node" --format=%T)" '^(idle|mixed|allocated|completing|planned)[-+]?$'
    next=$(submit --nodelist="$node" --auto-resume --wrap true)
    await_state "$next" COMPLETED
}

@test "optional: a bad value is refused with the fix" {
    assert_bad_values_refused
}

@test "optional: a lead not below the limit, and --no-requeue, are refused with the fix" {
    assert_conflicts_refused
}

@test "optional: a folder that the node cannot write fails the job, and the node stays up" {
    assert_unwritable_folder_fails
}

# bats test_tags=long
@test "required: the same mistakes get the same answers" {
    private_sandbox --required
    assert_bad_values_refused
    assert_conflicts_refused
    assert_unwritable_folder_fails
}

@test "srun and salloc refuse a bad value too" {
    for command in srun salloc; do
        run -1 as_user "$command" --auto-resume --ckpt-lead=90 touch ran
        assert_match "$output" 'autoresume: --ckpt-lead=90 has no unit'
    done
    [[ ! -e ran ]]
}

@test "a --ckpt-from that is gone fails the job before its script runs" {
    as_user touch start
    job=$(submit_long --hold --ckpt-from=start --wrap 'echo the script ran')
    rm start
    scontrol release "$job"
    await_state "$job" FAILED
    assert_log "$job" 'autoresume: --ckpt-from=.*start: No such file'
    refute_log "$job" '^the script ran'
}

# bats test_tags=long
@test "an option whose value is missing swallows no other option" {
    for option in --ckpt-{dir,from,lead,interval,keep,signal,pattern} --auto-resume-{on,max,hang}; do
        missing="$option has no value"
        assert_refused "$missing" "$option" --auto-resume --wrap true
        assert_refused "$missing" --auto-resume "$option" -N2 "$option=1" --wrap true
        write_script lines.sh <<<"#SBATCH $option"$'\n#SBATCH --auto-resume'
        assert_refused "$missing" lines.sh
        assert_refused "$option" --auto-resume "$option" '' --wrap true
        run -1 as_user srun "$option" --auto-resume touch ran
        assert_match "$output" "autoresume: $missing"
        run -2 as_user autoresume run "$option" --time=5m -- touch ran
        assert_match "$output" "autoresume: $missing"
    done
    job=$(submit_long --wrap 'srun --ckpt-dir -n1 touch ran')
    await_state "$job" FAILED
    assert_silent find . -name ran -o -name '-*'
}

@test "an option whose value is missing swallows no script or program" {
    write_script train.sh <<<'touch ran'
    for option in --ckpt-{dir,from,pattern,keep}; do
        assert_refused "$option has no value.*train.sh" --auto-resume "$option" train.sh <<<'#!/bin/sh'
    done
    assert_refused '--ckpt-dir has no value' --ckpt-dir train.sh --epochs 5
    for command in srun salloc; do
        run -1 as_user "$command" --auto-resume --ckpt-dir bash ./train.sh
        assert_match "$output" 'autoresume: --ckpt-dir has no value.*--ckpt-dir=bash'
    done
    [[ ! -e ran && ! -e bash ]]

    job=$(submit --auto-resume --ckpt-dir test train.sh --ckpt-dir train.sh)
    await_state "$job" COMPLETED
    as_user srun --ckpt-dir test true
    as_user srun --ckpt-dir=bash true --ckpt-dir bash
    as_user srun --ckpt-dir ./-x true
    [[ -d test && -d bash && -d -x ]]
}
