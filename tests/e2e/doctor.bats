#!/usr/bin/env bats
# `autoresume doctor`: each finding is provoked on a real cluster, and comes with its fix.
# shellcheck disable=SC2016 # the backquotes are in the messages
load helpers
load faults
load site
load accounting
load ../cuda/helpers

teardown() {
    [[ ! -d ${WORK-}/small ]] || umount --lazy "$WORK/small" || true
    e2e_teardown
}

@test "doctor: a sound installation passes, and each fault in plugstack.conf is named" {
    private_sandbox
    release=$(autoresume --version | cut -d ' ' -f 2)
    series=$(sinfo --version | grep -oP ' \K\d+\.\d+')
    doctor 0
    for check in slurm plugin programs plugstack option clock site preemption; do
        assert_finding "ok $check: "
    done
    assert_finding "ok plugin: sbatch loads $(realpath "$PLUGIN"), release $release for Slurm $series"

    plugstack
    doctor 1
    assert_finding 'problem plugin: sbatch does not load it => add to /.*/plugstack.conf: optional /'
    for need in optional required; do
        plugstack "$need $WORK/autoresume.so"
        rm -f autoresume.so
        doctor 1
        assert_finding 'problem plugin: sbatch cannot load it: .*(No such file|not found)'
        echo 'not a library' >autoresume.so
        doctor 1
        assert_finding 'problem plugin: .*(sbatch cannot load it|sbatch passes over it)'
        build_other_plugin autoresume.so -DBUILT_FOR=0x150800
        doctor 1
        assert_finding 'problem plugin: it was built for another Slurm.*21\.08.* => install the'
    done
    build_other_plugin autoresume.so -DOPTION='"ckpt-dir"'
    doctor 1
    assert_finding 'problem plugin: the plugin is of a release from before'

    build_other_plugin other.so
    for order in "optional $WORK/other.so|$(our_line)" "$(our_line)|optional $WORK/other.so"; do
        plugstack "${order%|*}" "${order#*|}"
        doctor 1
        assert_finding 'problem option: --auto-resume is provided by both .*other.so.* => .*option='
    done
    plugstack "optional $WORK/other.so" "$(our_line option=ckpt-resume)"
    doctor 0
    assert_finding 'ok option: --ckpt-resume '
    plugstack "$(our_line option=requeue)"
    doctor 1
    assert_finding "problem option: --requeue is one of Slurm's own"
    mv autoresume.so keeper.so
    plugstack "optional $WORK/keeper.so" "$(our_line)"
    doctor 1
    assert_finding 'problem option: --ckpt-dir is provided by both .* => load only one'

    plugstack "$(our_line option=ckpt-dir confg=/etc/x.yaml)"
    doctor 1
    assert_finding 'problem plugstack: .*"option=ckpt-dir" is another of our options => write'
    assert_finding 'problem plugstack: .*"confg=/etc/x.yaml" is ignored => the arguments are'
    plugstack "$(our_line)"$'\r'
    doctor 1
    assert_finding 'warning plugstack: .*line 1 ends in a carriage return'
    plugstack "$(our_line)" "$(our_line)"
    doctor 1
    assert_finding 'problem plugstack: the plugin is named twice: .*line 1, and .*line 2'

    mkdir "$SANDBOX_DIR/conf.d"
    build_other_plugin spank_pyxis.so -DOPTION='"container-image"'
    echo "optional $WORK/spank_pyxis.so" >"$SANDBOX_DIR/conf.d/pyxis.conf"
    plugstack "# optional $PLUGIN" 'include conf.d/*.conf' "$(our_line)"
    doctor 1
    assert_finding 'problem plugstack: pyxis \(.*/pyxis.conf, line 1\) comes before us .*line 3'
    plugstack "$(our_line)" 'include conf.d/*.conf'
    doctor 0
    assert_finding 'ok plugstack: .*before pyxis \(.*/pyxis.conf, line 1\).*--container-mounts=DIR:DIR'

    # A copy of the installation, to damage.
    cp -a "$STAGE/root" copy
    copied=$WORK/copy/$(realpath --relative-to="$STAGE/root" "$PLUGIN")
    programs=$WORK/copy/$(realpath --relative-to="$STAGE/root" "$STAGE/libexec")
    plugstack "optional $copied"
    patchelf --add-needed libslurm.so.1 "$programs/autoresume-coordinator"
    rm "$programs/autoresume-preflight"
    doctor 1
    assert_finding 'problem programs: autoresume-coordinator does not start: .*libslurm.so.1'
    assert_finding 'problem programs: cannot run .*/autoresume-preflight: No such file'
    cp "$STAGE/libexec/autoresume-preflight" "$programs"
    other=${release//[0-9]/9}
    LC_ALL=C sed -i "s/${release//./\\.}\\x00/$other\\x00/g" "$copied"
    doctor 1
    assert_finding "problem plugin: .* is of release $other, and this command of $release"
    assert_finding "problem programs: .*preflight is of release $release, and the plugin of $other"
}

@test "doctor: the tracker, the time to save, the site file and the folder" {
    private_sandbox --proctrack=linuxproc --conf=KillWait=2 --conf=PreemptMode=REQUEUE \
        --conf=PreemptType=preempt/partition_prio \
        --conf='PartitionName=hasty Nodes=ALL PriorityTier=0' \
        --conf='PartitionName=kind Nodes=ALL PriorityTier=0 GraceTime=120' \
        --conf='PartitionName=final Nodes=ALL PriorityTier=0 GraceTime=600 PreemptMode=CANCEL' \
        --conf='PartitionName=safe Nodes=ALL PriorityTier=0 PreemptMode=OFF'
    job=$(submit_long --ckpt-interval=1s \
        --wrap 'probe --steps 9000 --step-ms 50 --max-saves 1 --save-ms 2500')
    doctor 0
    assert_finding 'warning tracker: proctrack/linuxproc .* => set ProctrackType=proctrack/cgroup'
    assert_finding 'warning preemption: in partition hasty .* has 2(\.0)? s .*below .* => raise'
    assert_finding 'warning preemption: in partition kind .* every 2 min => set `poll_interval: 30s`'
    refute grep -E 'partition (main|safe)' <<<"$output"
    if slurm_is_at_least 24.05 && ! slurm_is_at_least 26.05.5; then
        assert_finding 'warning preemption: in partition final .* PREEMPTED.* => use PreemptMode='
    else
        assert_finding 'ok preemption: in partition final '
    fi

    await_state "$job" COMPLETED
    site_file <<<$'poll_interval: 30s\nsyslog: false'
    find run >before
    doctor 0 run
    assert_finding "warning preemption: in partition hasty .* this run's saves have taken"
    assert_finding 'ok preemption: in partition kind '
    assert_finding 'ok syslog: the site file turns it off'
    find run | diff before -

    site_file <<<$'limits:\n  max_resume: 3'
    doctor 1
    assert_finding 'problem site: .*autoresume.yaml, line 2: .* the nearest is max_resumes'
    site_file <<END
enabled: false
limits: {max_resumes: 5}
defaults: {auto-resume-max: 6}
partitions:
  knid:
    defaults: {ckpt-dir: $WORK/closed/%u}
  main: {defaults: {ckpt-dir: \$SCRATCH/%j}}
qos:
  long: {limits: {resume: no}}
END
    chmod 666 "$SANDBOX_DIR/autoresume.yaml"
    mkdir -m 555 closed
    doctor 1
    assert_finding 'problem site: .* switches autoresume off'
    assert_finding 'warning site: any user can write'
    assert_finding 'warning site: .*line 3 gives jobs 6 resumes, but the site allows at most 5'
    assert_finding 'warning site: .*line 5 is for the partition knid,.* the nearest is kind$'
    assert_finding 'warning site: .*line 9 is for the QOS long,.* set up slurmdbd$'
    assert_finding 'warning site: .*line 6 gives unrelated jobs one folder.* => put %j in it'
    assert_finding 'warning site: .*line 7 has a \$ in ckpt-dir.* => write the path out'
    refute grep 'line 7 gives unrelated' <<<"$output"
    assert_finding "problem folder: cannot make a folder in $WORK/closed: Permission denied"
    chmod 0 "$SANDBOX_DIR/autoresume.yaml"
    doctor 1
    assert_finding 'problem site: cannot read .* => let all users read it'
    as_user install -m 600 /dev/null private.yaml
    doctor 0 --site-file=private.yaml
    assert_finding 'warning site: not all users can read private.yaml'
    doctor 1 --site-file=absent.yaml $'run\e[2J'
    assert_finding 'problem site: absent.yaml: No such file'
    assert_finding 'problem folder: run\?\[2J: has a control character'
    echo 'limit: {}' >draft.yaml
    doctor 1 --site-file=draft.yaml
    assert_finding 'problem site: draft.yaml, line 1: .* => mend the file before you put it in place'
    site_file <<<'defaults: {ckpt-dir: $SCRATCH/%j}'
    run -0 as_user sbatch --test-only --auto-resume --wrap true
    assert_match "$output" "in the site's ckpt-dir, .SCRATCH/%j, is taken as it stands"
    mv "$SANDBOX_DIR"/autoresume.{yaml,yml}
    doctor 0
    assert_finding 'warning site: .*/autoresume.yml is not read, .* => move it to .*/autoresume.yaml'
    rm "$SANDBOX_DIR/autoresume.yml"
    doctor 0
    assert_finding 'ok site: there is no .*, so the built-in values hold'

    "$SANDBOX" down "$SANDBOX_DIR" ctld
    sed -i 's/^MessageTimeout=.*/MessageTimeout=1/' "$SANDBOX_DIR/slurm.conf"
    doctor 1
    assert_finding 'problem slurm: Slurm does not answer: .* => see that slurmctld'
    assert_finding 'ok plugin: '
}

@test "doctor: a cgroup.conf that has Slurm signal every process" {
    need_tracker cgroup
    private_sandbox --proctrack=cgroup
    echo 'SignalChildrenProcesses=Yes # for MPI' >>"$SANDBOX_DIR/cgroup.conf"
    doctor 0
    assert_finding 'warning tracker: SignalChildrenProcesses .* => set .*=no in cgroup.conf'
    sed -i 's/^Signal/#&/' "$SANDBOX_DIR/cgroup.conf"
    doctor 0
    assert_finding 'ok tracker: '
}

@test "doctor: a machine with no syslog" {
    [[ ! -w /dev/log ]] || does_not_apply "this machine has a /dev/log"
    doctor 0
    assert_finding 'warning syslog: .* => run journald'
}

@test "doctor: a folder on the machine's own disk" {
    [[ $(stat --file-system --format=%T .) =~ ^(ext|xfs|btrfs|overlay) ]] ||
        does_not_apply "$STAGE is not on a disk"
    doctor 0
    assert_finding "warning folder: $WORK is on this machine's own disk"
}

@test "doctor: the wait after a requeue, and fast_requeue where it does no harm" {
    private_sandbox --cred-expire=30 --conf=Epilog=/bin/true --conf=PrologSlurmctld=/bin/true
    way=AuthInfo=cred_expire
    ! slurm_is_at_least 25.11 || way=SchedulerParameters=requeue_delay
    for fast in '' 'fast_requeue: 31s'; do
        site_file <<<"$fast"
        doctor 0
        assert_finding "ok requeue: a requeued job waits 31 s; to change that, set $way=SECONDS"
    done
    site_file <<<'fast_requeue: 30s'
    doctor 0
    assert_finding 'ok requeue: fast_requeue cuts .* from 31 s to 30 s; there is no accounting'

    site_file </dev/null
    sed -i 's/,cred_expire=30//; s/^SchedulerParameters=.*/&,requeue_delay=7/' "$SLURM_CONF"
    sed -i 's/^MessageTimeout=.*/MessageTimeout=1/' "$SLURM_CONF"
    "$SANDBOX" down "$SANDBOX_DIR" ctld
    doctor 1
    assert_finding 'skipped requeue: '
    sed -i 's/^MessageTimeout=.*/MessageTimeout=30/' "$SLURM_CONF"
    "$SANDBOX" up "$SANDBOX_DIR" ctld
    doctor 0
    if slurm_is_at_least 25.11; then
        assert_finding 'ok requeue: a requeued job waits 8(\.0)? s;'
    else
        assert_finding 'ok requeue: a requeued job waits 2 min( 1 s)?;'
    fi
}

@test "doctor: fast_requeue beside accounting is a problem, and the sample site file is none" {
    accounting_sandbox --cred-expire=120 --site-file="$EXAMPLES/autoresume.yaml"
    doctor 0 run
    assert_finding 'ok requeue: a requeued job waits'
    site_file <<<'fast_requeue: 10s'
    doctor 1
    assert_finding 'problem requeue: .*falsify accounting.* => take fast_requeue out.*requeue_delay'
    refute grep -E 'requeue: .*skip the Prolog' <<<"$output"
}

# assert_prolog_is_safe_from RELEASE [OPTION...]: on a cluster that has a Prolog.
assert_prolog_is_safe_from() {
    private_sandbox --cred-expire=120 --conf=Prolog=/bin/true "${@:2}"
    doctor 0
    site_file <<<'fast_requeue: 10s'
    if slurm_is_at_least "$1"; then
        doctor 0
        assert_finding 'ok requeue: fast_requeue cuts .* no Prolog that it would skip'
    else
        doctor 1
        assert_finding 'problem requeue: .*skip the Prolog.* => take fast_requeue out.*cred_expire'
        refute grep 'falsify accounting' <<<"$output"
    fi
    stop_private_sandbox test
}

@test "doctor: fast_requeue beside a Prolog that it would skip is a problem" {
    assert_prolog_is_safe_from 25.11
    assert_prolog_is_safe_from 23.11 --conf=PrologFlags=Alloc
}

@test "doctor: root checks with a user's rights, and sees a full file system" {
    need_root "another user, and a file system of the test's own,"
    mkdir small
    mount -t tmpfs -o size=4m,mode=1777 small small
    private_sandbox --conf=KillWait=1
    job=$(submit_long --ckpt-dir=small/run --ckpt-interval=1s \
        --wrap 'probe --steps 9000 --step-ms 50 --max-saves 1 --save-ms 1500 --save-bytes 3000000')
    await_state "$job" COMPLETED
    site_file <<<"defaults: {ckpt-dir: $WORK/small/%u/%j}"
    run -0 autoresume doctor
    assert_match "$output" "warning +folder +$WORK/small is in this machine's memory"$'\n +fix: give'
    assert_finding 'warning +folder .* has only [0-9.]+ .iB free'
    assert_match "$output" 'skipped +folder +whether users can write .*add --user=NAME'
    site_file <<<"defaults: {ckpt-dir: $WORK/unmounted/%u}"
    run -1 autoresume doctor
    assert_finding "problem +folder +$WORK/unmounted: No such file"

    # An admin works in root's home, which no user can enter.
    site_file </dev/null
    mkdir -m 700 home
    touch home/draft.yaml
    run -0 env -C home autoresume doctor --user="$SANDBOX_USER"
    assert_finding 'skipped +folder +autoresume-%j is made where a job is submitted'
    run -1 env -C home autoresume doctor --site-file=draft.yaml
    assert_match "$output" 'fix: root checks as an ordinary user, so put the draft where'

    # The user may trace the commands that it starts, so they get none of root's descriptors.
    mkdir -m 777 wrappers
    printf '#!/bin/sh\nls -l /proc/$$/fd >>%s\nexec %s "$@"\n' "$WORK/wrappers/seen" \
        "$(command -v scontrol)" | install /dev/stdin wrappers/scontrol
    PATH=$WORK/wrappers:$PATH run -0 autoresume doctor 8<home/draft.yaml
    grep -q /dev/null wrappers/seen
    refute grep draft.yaml wrappers/seen

    run -2 autoresume doctor small/run
    assert_match "$output" "root does not open a user's folder; add --user=NAME"
    run -2 autoresume doctor --user=root small/run
    run -2 as_user autoresume doctor --user=root
    run -1 strace -E SECRET=of-root -f -v -s 200 -o trace -e trace=%file,setresuid \
        autoresume doctor --user="$SANDBOX_USER" small/run
    assert_finding "problem +folder .* free, and the run's last checkpoint took 2.9 MiB"
    assert_finding 'warning +preemption +after `scontrol requeue` a job has KillWait'
    # Root's own execve is the first line.
    sed -n '2,/setresuid/p' trace >as-root
    grep -q setresuid as-root
    refute grep -E 'small|autoresume\.yaml|plugstack|execve' as-root
    grep -q small/run/.autoresume trace
    assert_equal "$(grep -c SECRET=of-root trace)" 1
}

@test "doctor: GPUs that are sound, faulty, full or missing, on the stand-in for CUDA" {
    use_standin
    doctor 0
    assert_finding 'ok gpus: '
    steer cuMemAlloc 2
    doctor 0
    assert_finding 'warning gpus: .* => run this again while the devices are free'
    rm driver/cuMemAlloc
    steer cuCtxSynchronize.1 214
    doctor 1
    assert_finding 'problem gpus: .*ECC.* => empty and drain this node'
    steer devices 0
    doctor 0
    assert_finding 'skipped gpus: .* => srun --gpus=1 autoresume doctor'
    SLURM_JOB_GPUS=0 doctor 0
    assert_finding 'warning gpus: Slurm gave this job GPUs'
}

@test "doctor: without Slurm, and with a wrong command line" {
    run -1 as_user env PATH=/nonexistent "$STAGE/bin/autoresume" doctor
    assert_match "$output" 'problem +slurm +there is no scontrol in PATH'$'\n +fix: .*autoresume run'
    assert_match "${lines[-1]}" '^1 problem, [0-9]+ warnings?$'
    for wrong in --jsno -xy --user= --site-file 'one two'; do
        read -ra words <<<"$wrong"
        run -2 as_user autoresume doctor "${words[@]}"
        assert_match "$output" "^autoresume: (${wrong:0:2}|doctor takes one folder)"
    done
}
