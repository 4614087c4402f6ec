#!/usr/bin/env bats
# `autoresume run` in a job, mostly on a cluster that has no plugin.

# shellcheck disable=SC2016 # The jobs' own shells expand these.

load helpers
load faults
load run

# Neither an agent too many, nor one too few.
assert_one_agent_above() {
    local parent grandparent
    parent=$(($(ps -o ppid= "$1")))
    grandparent=$(($(ps -o ppid= "$parent")))
    assert_equal "$(<"/proc/$parent/comm") $(<"/proc/$grandparent/comm")" 'autoresume-agen slurmstepd'
}

@test "no plugin: three nodes save together at two limits, and each attempt's log is kept" {
    common_bare_cluster
    write_script train.sh <<<'exec autoresume run "$@"'
    job=$(submit --time=5 --nodes=3 --no-requeue train.sh "${SHORT[@]}" -- go-on.sh \
        srun -K -N 3 --ntasks 3 --export=NONE --chdir "$WORK" "$STAGE/programs/probe" \
        "${PROBE[@]:1}" --collective --last-attempt 2)
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    refute_said "$job" attempt attempt='[01]'
    cat "slurm-$job.out".{0,1} "slurm-$job.out" >slurm-all.out
    assert_result all "$STEPS" 3
    assert_said all 2 saved ranks=3
    assert_log all "probe\[2\]: stopping at step $(start_step all 2)\$"
    assert_log_count all 'script: went on' 1
    refute_said all warning
}

# bats test_tags=long
@test "no plugin: the manual's scripts save on scancel's signal, and end as an unbroken run" {
    common_bare_cluster
    for example in last-line whole-script; do
        as_user mkdir "$example"
        ln -s "$STAGE/programs/trainer" "$example"
        jobs+=("$(submit --chdir="$example" "$EXAMPLES/run/$example.sbatch" --steps 200 --step-ms 100)")
    done
    for job in "${jobs[@]}"; do
        await_log "$job" 'step [1-9]'
        scancel --batch --signal=USR1 "$job"
    done
    result=$(laptop trainer --steps 200 --step-ms 0 | grep '^result: ')
    for job in "${jobs[@]}"; do
        await_state "$job" COMPLETED
        assert_attempts "$job" 2
        assert_said "$job" 1 saved ranks=3
        assert_log "$job" "$result"
        refute test -e "slurm-$job.out.0"
    done
    assert_log_count "$job" 'this line runs once' 1
}

# bats test_tags=long
@test "no plugin: without exec, the script's later lines run only after a run that finished" {
    common_bare_cluster
    write_script train.sh <<<'trap "echo the trap ran" EXIT; autoresume run "$@"; echo later line'
    set -- --time=5 --nodes=2 --open-mode=append train.sh "${SHORT[@]}"
    resumed=$(submit "$@" -- srun "${PROBE[@]}" --collective --last-attempt 2)
    capped=$(submit "$@" --ckpt-dir=capped --auto-resume-max=0 -- "${PROBE[@]}")
    refused=$(submit "$@" --ckpt-dir=/proc/run -- "${PROBE[@]}")
    signalled=$(submit "$@" --ckpt-dir=signal --ckpt-pattern='state-*' -- srun -N1 -n1 saves-on.py USR1)
    await_state "$resumed" COMPLETED
    assert_result "$resumed" "$STEPS" 2
    assert_attempts "$resumed" 3
    assert_log_count "$resumed" 'later line' 1
    for job in "$capped" "$refused"; do
        await_state "$job" 'FAILED|CANCELLED'
        refute_log "$job" 'later line'
        assert_log_count "$job" 'the trap ran' 1
    done
    assert_log "$capped" 'stopping at step'
    await_log "$signalled" 'listening from step [1-9]'
    refute_log "$signalled" 'later line'
}

@test "no plugin: two runs side by side are warned, and history names an array's task" {
    common_bare_cluster
    write_script train.sh <<'END'
autoresume run --ckpt-dir=first -- true
autoresume run --ckpt-dir=a -- bash -c 'touch up; until [[ -e over ]]; do sleep 0.1; done' &
until [[ -e up ]]; do sleep 0.1; done
autoresume run --ckpt-dir=b -- touch over
wait
END
    job=$(submit --time=5 --array=7 train.sh)
    await_state "$job" COMPLETED
    assert_said "$job" 1 watched_separately
    run -0 as_user autoresume history b/7
    assert_match "$output" "Job ${job}_7 on"
}

# bats test_tags=long
@test "no plugin: a cancelled job stays cancelled, and keeps its log" {
    common_bare_cluster
    for how in exec command; do
        write_script "$how.sh" <<<"$how autoresume run \"\$@\""
        jobs+=("$(submit --time=5 --nodes=2 "$how.sh" "${SHORT[@]}" --ckpt-dir="$how" -- \
            srun "${PROBE[@]}" --at save:hang)")
    done
    for job in "${jobs[@]}"; do
        await_log "$job" 'at save of step' 2
        assert_one_agent_above "$(probe_pid "$job" 1)"
        scancel "$job"
    done
    for job in "${jobs[@]}"; do
        await_state "$job" CANCELLED
        assert_attempts "$job" 1
        assert_ranks_gone "$job"
    done
    assert_no_node_drained
}

# bats test_tags=long
@test "no plugin: a preempted job saves, with exec always, and without it in its grace" {
    bare_cluster cgroup --conf=PreemptType=preempt/partition_prio --conf=PreemptMode=REQUEUE \
        --conf='PartitionName=grace Nodes=ALL PreemptMode=CANCEL GraceTime=600' \
        --conf='PartitionName=none Nodes=ALL PreemptMode=REQUEUE' \
        --conf='PartitionName=urgent Nodes=ALL PreemptMode=OFF PriorityTier=2'
    for how in exec command; do write_script "$how.sh" <<<"$how autoresume run \"\$@\""; done
    victim() {
        submit --nodes=2 --partition="$1" "${@:3}" "$2.sh" --ckpt-interval=4s -- \
            go-on.sh srun "${PROBE[@]}" --collective
    }
    jobs=("$(victim grace exec --open-mode=append)" "$(victim grace command --open-mode=append)")
    truncated=$(victim none exec)
    exposed=$(victim none command --open-mode=append)
    for job in "${jobs[@]}" "$truncated" "$exposed"; do await_commit "$job"; done
    urgent=$(submit --partition=urgent --nodes=3 --exclusive --wrap=true)
    await_state "$urgent" COMPLETED
    for job in "${jobs[@]}"; do
        await_start "$job" 1
        assert_log "$job" "probe\[0\]: stopping at step $(start_step "$job" 1)\$"
    done
    await_start "$truncated" 1
    grep -q "probe\[0\]: stopping at step $(start_step "$truncated" 1)\$" "slurm-$truncated.out.0"
    assert_resumed_from_last "$exposed"
    assert_said "$exposed" no_exec
    for job in "${jobs[@]}" "$truncated" "$exposed"; do assert_finishes "$job" 2; done
}

@test "no plugin: our srun finds the command, whatever options come before it" {
    common_bare_cluster
    write_script show <<<'echo "$1: $(</proc/$PPID/comm) $# ${*:2} ${AUTORESUME_ATTEMPT-unset}"'
    printf '%s\n' '0 ./show multi' "1 $STAGE/libexec/autoresume-task ./show mended" >multi.conf
    write_script steps.sh <<'END'
srun ./show plain -n 2 --label
srun -n1 -Q --exclusive -J show --cpus-per-t 1 --comment -x -uc 1 -- show apart 'a b'
srun --auto-resume=0 ./show out
srun -O -n2 --multi-prog multi.conf
"$1" autoresume run -- ./show explicit
srun autoresume run --ckpt-dir=inner -- ./show twice
srun sh -c 'exit 7'; echo "code $?"
srun --no-such-option ./show never; echo "refused $?"
sbatch --wait --output=nested.out --wrap='env | grep -c AUTORESUME; command -v srun'
END
    job=$(submit --wrap="exec autoresume run -- ./steps.sh $(command -v srun)")
    await_state "$job" COMPLETED
    assert_log "$job" '^plain: autoresume-agen 4 -n 2 --label 0$'
    assert_log "$job" '^apart: autoresume-agen 2 a b 0$'
    assert_log "$job" '^out: slurmstepd 1  unset$'
    assert_log "$job" '^multi: slurmstepd'
    assert_log "$job" '^autoresume: with --multi-prog we cannot give .* started as: /.*/autoresume-task'
    assert_log "$job" '^mended: autoresume-agen'
    assert_log "$job" '^explicit: autoresume-agen'
    assert_log "$job" '^twice: autoresume-agen'
    assert_said "$job" 1 watched_already
    assert_log "$job" '^code 7'
    assert_log "$job" '^refused [1-9]'
    refute_log "$job" '^never'
    refute_said "$job" warning
    assert_equal "$(paste -sd ' ' nested.out)" "0 $(command -v srun)"
}

@test "no plugin: a step's own limit and a heterogeneous step are minded" {
    common_bare_cluster
    write_script train.sh <<<'exec autoresume run "$@"'
    job=$(submit --time=60 --nodes=2 --open-mode=append train.sh "${SHORT[@]}" -- \
        srun -t 5 -N1 -n1 "${PROBE[@]}" --last-attempt 1)
    write_script show <<<'echo "$1 $(</proc/$PPID/comm)"'
    parts=$(submit --nodes=2 --wrap='exec autoresume run -- srun -N1 -n1 ./show a : -N 1 -n 1 ./show b')
    await_state "$job" COMPLETED
    assert_said "$job" limit_near whose=step
    assert_result "$job" "$STEPS"
    await_state "$parts" COMPLETED
    assert_log_count "$parts" '^[ab] autoresume-agen' 2
}

@test "no plugin: autoresume run after srun, and an srun that goes round ours, are told the fix" {
    common_bare_cluster
    after=$(submit --nodes=2 --wrap='srun autoresume run --ckpt-dir=run -- touch ran')
    stray=$(submit --wrap="exec autoresume run -- go-on.sh $(command -v srun) sleep 600")
    direct=$(submit --wrap="exec autoresume run -- $(command -v srun) ${PROBE[*]}")
    await_state "$after" FAILED
    assert_log_count "$after" 'autoresume run goes before srun' 1
    refute test -e ran -o -e run
    await_said "$stray" bare_srun
    await_start "$direct"
    assert_one_agent_above "$(probe_pid "$direct")"
}

@test "no plugin: under salloc and inside a step, it saves and says why it cannot resume" {
    common_bare_cluster
    run -75 as_user salloc --time=5 --nodes=2 autoresume run "${SHORT[@]}" -- srun "${PROBE[@]}"
    assert_says "$output" saved ranks=2
    assert_says "$output" not_resuming why=@under_salloc
    run -75 as_user srun --time=5 go-on.sh autoresume run "${SHORT[@]}" --ckpt-dir=in -- "${PROBE[@]}"
    assert_says "$output" saved ranks=1
    assert_says "$output" not_resuming why='@inside_step.*'
    assert_match "$output" 'went on after status 75'
}

@test "no plugin: checkpoint, requeue and stop reach a job that has no step" {
    common_bare_cluster
    for how in exec command; do
        write_script "$how.sh" <<<"$how autoresume run \"\$@\"; echo later line"
        jobs+=("$(submit --open-mode=append "$how.sh" --ckpt-dir="$how" -- go-on.sh "${PROBE[@]}")")
    done
    for job in "${jobs[@]}"; do
        await_start "$job"
        as_user autoresume checkpoint "$job"
        as_user autoresume requeue "$job"
    done
    for job in "${jobs[@]}"; do
        await_start "$job" 1
        assert_log "$job" "stopping at step $(start_step "$job" 1)\$"
        as_user autoresume stop "$job"
        await_state "$job" FAILED
        assert_said "$job" 3 saved ranks=1
        refute_log "$job" 'later line|went on'
    done
    assert_exit_code "${jobs[0]}" 75
}

@test "no plugin: a request sends no SIGCONT to the shells, which a stop may have paused" {
    common_bare_cluster
    write_script train.sh <<<'autoresume run "$@"; echo later line'
    write_script inner.sh <<<'trap "echo woken" CONT; "$@"; echo inner is done'
    job=$(submit train.sh --ckpt-dir=run -- ./inner.sh "${PROBE[@]}")
    await_start "$job"
    as_user autoresume checkpoint "$job"
    touch finish
    await_state "$job" COMPLETED
    assert_log "$job" '^inner is done'
    refute_log "$job" '^woken'
}

@test "no plugin: a mistake in the site file never sends a later attempt to another folder" {
    common_bare_cluster
    printf '%s\n' 'defaults: {ckpt-dir: site-%j}' >site.yaml
    write_script train.sh <<<'exec autoresume run --site-file=site.yaml "$@"'
    by_site=$(submit --open-mode=append train.sh -- "${PROBE[@]}")
    named=$(submit --open-mode=append train.sh --ckpt-dir=run -- "${PROBE[@]}")
    await_start "$by_site"
    await_start "$named"
    echo 'syslgo: true' >>site.yaml
    for job in "$by_site" "$named"; do scancel --batch --signal=USR1 "$job"; done
    await_state "$by_site" FAILED
    assert_exit_code "$by_site" 75
    assert_log "$by_site" 'syslgo.*mend the site file'
    [[ -n $(checkpoints "site-$by_site") && ! -e autoresume-$by_site ]]
    await_start "$named" 1
    assert_resumed_from_last "$named"
    refute_said "$named" holds_run
}

@test "no plugin: a job that resumes in another partition keeps its folder" {
    bare_cluster linuxproc --conf='PartitionName=other Nodes=ALL'
    printf '%s\n' 'defaults: {ckpt-dir: site-%j}' \
        'partitions: {other: {defaults: {ckpt-dir: other-%j}}}' >site.yaml
    write_script train.sh <<<'exec autoresume run --site-file=site.yaml "$@"'
    job=$(submit --open-mode=append train.sh -- "${PROBE[@]}")
    await_start "$job"
    scontrol requeuehold "$job"
    await_state "$job" 'PENDING|REQUEUE_HOLD'
    # Slurm 26.05 refuses for a moment after a requeue. A start within its second would be killed.
    await scontrol update JobId="$job" Partition=other StartTime=now+3
    scontrol release "$job"
    await_start "$job" 1
    [[ -d site-$job && ! -e other-$job ]]
}

@test "with the plugin, autoresume run never doubles an agent" {
    write_script train.sh <<<'exec autoresume run "$@"'
    alone=$(submit --time=5 --nodes=2 --open-mode=append train.sh --ckpt-dir=alone -- srun "${PROBE[@]}")
    both=$(submit_long --nodes=2 train.sh --ckpt-dir=other -- srun autoresume run -- "${PROBE[@]}")
    for job in "$alone" "$both"; do
        await_start "$job" 0 2
        assert_one_agent_above "$(probe_pid "$job" 1)"
        scancel --batch --signal=USR1 "$job"
    done
    for job in "$alone" "$both"; do await_start "$job" 1 2; done
    touch finish
    for job in "$alone" "$both"; do
        await_state "$job" COMPLETED
        assert_result "$job" "$STEPS" 2
        refute_said "$job" warning
    done
    assert_said "$both" watched_already dir="$WORK/run"
    refute test -e other
}
