#!/usr/bin/env bats
# The site's limits, its off switch, its syslog and its name for the option.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers
load site

ENDLESS='probe --steps 90000 --step-ms 50'
ONE_RESUME='probe --steps 9000 --step-ms 50 --last-attempt 1'

# bats test_tags=long
@test "limits hold by partition, users hear of them, and the run can go on in a new job" {
    cat >site.yaml <<END
limits: {max_resumes: 1}
partitions:
  main:
    defaults: {ckpt-dir: $WORK/main-%j}
  debug:
    limits: {resume: false}
  brief:
    limits: {max_resumes: unlimited, total_time: 1s}
  free:
    defaults: {auto-resume-max: 7}
    limits: {max_resumes: unlimited, total_time: 10h}
END
    private_sandbox --site-file=site.yaml --conf=PartitionName={debug,brief,free}' Nodes=ALL'
    short=(--auto-resume --time=5 --ckpt-lead=295s --ckpt-interval=off)
    capped=$(submit "${short[@]}" --auto-resume-max=50 --wrap "$ENDLESS" 2>capped.said)
    debug=$(submit_short -p debug --ckpt-dir=debug --wrap "$ENDLESS" 2>debug.said)
    brief=$(submit_short -p brief --ckpt-dir=brief --wrap "$ENDLESS" 2>brief.said)
    free=$(submit_short -p free --ckpt-dir=free --wrap "$ENDLESS --last-attempt 2")
    moved=$(submit "${short[@]}" --hold --wrap "$ENDLESS" 2>moved.said)
    await scontrol update JobId="$moved" Partition=debug
    scontrol release "$moved"
    submit_long --hold -p free,debug --ckpt-dir=either --wrap true 2>either.said
    submit --hold -p debug --ckpt-dir=once --wrap true 2>once.said

    # What sbatch tells the user is the subject here.
    cap='the site allows at most 1 resume, in place of --auto-resume-max=50'
    ban='the site forbids resuming in partition debug'
    total='the site allows 1(\.0)? s for all attempts together in partition brief'
    assert_equal "$(<capped.said)" "autoresume: $cap"
    assert_match "$(<debug.said)" "^autoresume: $ban, where the job will save"
    assert_match "$(<brief.said)" "^autoresume: $total\$"
    assert_match "$(<either.said)" "10 h .* partition free.*$ban"
    assert_equal "$(<moved.said)$(<once.said)" ''

    assert_ends_unfinished "$capped" 2 @site_resumes_used_up "main-$capped"
    assert_log_count "$capped" "$cap" 2
    assert_ends_unfinished "$debug" 1 "$ban" debug
    assert_said "$debug" keeps_folder why="$ban"
    assert_ends_unfinished "$moved" 1 "$ban" "main-$moved"
    assert_ends_unfinished "$brief" 1 @site_time_used_up brief
    assert_log "$brief" "$total"
    await_state "$free" COMPLETED
    assert_said "$free" resuming number=2 max=7

    next=$(submit_long --ckpt-dir=debug --wrap 'probe --steps 9000')
    await_state "$next" COMPLETED
    assert_log "$next" "started at step $(logged "$debug" 'saved step \K\d+'),"

    # The time of earlier attempts counts, even if no limit held while they ran.
    site_file </dev/null
    job=$(submit_short --wrap "$ENDLESS --at ready:gate=go --at ready:sleep=8000")
    await_log "$job" 'gate=go'
    site_file <<<'limits: {total_time: 8s}'
    touch go
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_attempts "$job" 2
    assert_event "$job" refused detail=@site_time_used_up
}

@test "the off switch refuses new jobs, and those that wait or run lose nothing" {
    private_sandbox
    write_script train.sh <<END
echo "folder \$AUTORESUME_CKPT_DIR"
srun $ENDLESS --at ready:gate=go
echo later line
END
    running=$(submit_short --ckpt-dir=running train.sh)
    queued=$(submit_short --hold --ckpt-dir=queued train.sh)
    by_step=$(submit --hold --time=5 --wrap \
        "srun --auto-resume --ckpt-dir=by-step --ckpt-lead=295s $ENDLESS")
    await_log "$running" 'gate=go'
    site_file <<<'enabled: false'
    scontrol release "$queued,$by_step"
    touch go

    for command in 'sbatch --auto-resume --wrap' 'sbatch --ckpt-dir=run --wrap' \
        'srun --auto-resume' 'salloc --auto-resume'; do
        read -ra words <<<"$command"
        run -1 as_user "${words[@]}" true
        assert_says "${lines[0]}" site_off
    done
    plain=$(submit --auto-resume=0 --wrap 'srun echo ran' 2>said)
    await_state "$plain" COMPLETED
    assert_equal "$(<said)$(<"$(log_of "$plain")")" ran

    assert_ends_unfinished "$queued" 1 @site_off queued
    assert_log "$queued" "^folder $WORK/queued\$"
    assert_ends_unfinished "$running" 2 @site_off running
    refute_log "$running" 'later line'
    await_state "$by_step" FAILED
    assert_said "$by_step" not_resuming why=@site_off
    assert_equal "$(checkpoints by-step)" "$(logged "$by_step" 'saved step \K\d+')"

    site_file <<<'enabled: true'
    next=$(submit_long --ckpt-dir=running --wrap 'probe --steps 9000')
    await_state "$next" COMPLETED
    assert_log "$next" "started at step $(logged "$running" 'saved step \K\d+' | last_line),"
    assert_result "$next" 9000
}

@test "option=NAME leaves --auto-resume to its owner, and jobs from before the rename resume" {
    private_sandbox
    build_other_plugin other.so
    write_script child.sh <<<'env >"child-$1.env"'
    write_script train.sh <<END
look='echo "\$0 other=[\$OTHER_PLUGIN] folder=[\${AUTORESUME_CKPT_DIR##*/}]"'
if ((AUTORESUME_ATTEMPT == 0)); then
    srun bash -c "\$look" inner
    srun --auto-resume=0 bash -c "\$look" theirs-off
    srun --ckpt-resume=0 bash -c "\$look" ours-off
    srun --ckpt-resume=maybe true
    sbatch --parsable child.sh "\$1" >"child-\$1"
fi
srun $ONE_RESUME
END
    before=$(submit_short --hold --ckpt-dir=before train.sh before)
    plugstack "$(our_line option=first-name)"
    short=(--time=5 --ckpt-lead=295s)
    between=$(submit --hold --first-name "${short[@]}" --ckpt-dir=between train.sh between)
    plugstack "optional $WORK/other.so" "$(our_line option=ckpt-resume)"
    scontrol release "$before,$between"
    after=$(submit --ckpt-resume --auto-resume=1 "${short[@]}" --ckpt-dir=after train.sh after)
    theirs=$(submit --auto-resume=1 --wrap 'srun env')
    once=$(submit "${short[@]}" --ckpt-dir=once --wrap "$ENDLESS")

    run -1 submit --ckpt-keep=3 --auto-resume=1 --wrap true
    assert_match "$output" 'does nothing by itself; add --ckpt-resume$'
    run -1 submit --ckpt-resume=yes --wrap true
    assert_match "$output" 'autoresume: --ckpt-resume=yes is neither'
    run -1 submit --ckpt-resume --no-requeue --wrap true
    assert_match "$output" 'autoresume: --ckpt-resume needs to requeue'

    for entry in "before $before" "between $between" "after $after 1"; do
        read -r name job other <<<"$entry"
        await_state "$job" COMPLETED
        assert_attempts "$job" 2
        assert_result "$job" 9000
        assert_log "$job" "^inner other=\\[$other\\] folder=\\[$name\\]"
        assert_log "$job" "^theirs-off other=\\[0\\] folder=\\[$name\\]"
        assert_log "$job" '^ours-off .* folder=\[\]'
        assert_log "$job" '^autoresume: --ckpt-resume=maybe is neither'
        await_state "$(<"child-$name")" COMPLETED
        grep -q ^SLURM_JOB_ID= "child-$name.env"
        refute grep -E '^[^=]*(AUTORESUME_|SPANK_OPTION_autoresume)' "child-$name.env"
    done
    await_state "$theirs" COMPLETED
    assert_log "$theirs" '^OTHER_PLUGIN=1$'
    refute_log "$theirs" '^[^=]*AUTORESUME_|^autoresume:'
    assert_ends_unfinished "$once" 1 "$(pattern_of unasked option=ckpt-resume)" once
}

@test "an salloc from before a rename keeps its option, and a bad name takes nobody's" {
    private_sandbox
    build_other_plugin other.so
    write_script session.sh <<'END'
touch ready
until [[ -e renamed ]]; do sleep 0.2; done
srun printenv AUTORESUME_CKPT_DIR
END
    as_user salloc --quiet --auto-resume ./session.sh >said 3>&- &
    await test -e ready
    plugstack "$(our_line option=ckpt-resume)"
    touch renamed
    wait $!
    assert_match "$(<said)" "^$WORK/autoresume-[0-9]+\$"

    plugstack "$(our_line option=Bad_Name)" "optional $WORK/other.so"
    run -0 as_user srun --auto-resume=1 env
    assert_match "$output" 'OTHER_PLUGIN=1'
    refute grep -E '^[^=]*AUTORESUME_|provided by both' <<<"$output"
}

@test "each attempt's ending goes to syslog as one JSON line, unless the site says not" {
    ((EUID == 0)) || skip "a /dev/log of the sandbox's own needs root"
    "$PYTHON" "$JOBS/syslogd.py" "$WORK/log.socket" >syslog 3>&- &
    await test -S log.socket
    # Only the sandbox's daemons, and so its jobs, see this /dev.
    mkdir dev
    write_script own-dev <<END
exec unshare --mount --propagation slave bash -ec '
    mount -t tmpfs -o mode=755 dev dev
    for name in null zero random urandom; do touch dev/\$name; mount --bind {/,}dev/\$name; done
    ln -s /proc/self/fd dev/fd
    ln -s "$WORK/log.socket" dev/log
    mount --rbind dev /dev
    exec "$SANDBOX" "\$@"' bash "\$@"
END
    SANDBOX=$WORK/own-dev private_sandbox
    job=$(submit_short --job-name='a "name"' --wrap "$ONE_RESUME")
    await_state "$job" COMPLETED
    site_file <<<'syslog: false'
    quiet=$(submit_long --ckpt-dir=quiet --wrap true)
    await_state "$quiet" COMPLETED
    site_file </dev/null
    last=$(submit_long --ckpt-dir=last --wrap 'autoresume doctor')
    await_state "$last" COMPLETED
    assert_log "$last" '^ok +syslog +each attempt'

    await grep -q "$WORK/last" syslog
    run -0 "$PYTHON" -c 'import json, sys
for line in sys.stdin:
    print("{job} {attempt} {ending} {resumes} {name}".format(**json.loads(line)))' \
        < <(grep -oP ' autoresume\[\d+\]: \K.*' syslog)
    assert_match "${lines[0]}" "^$job 0 timeout True a \"name\"\$"
    assert_match "${lines[1]}" "^$job 1 [a-z]+ False a \"name\"\$"
    assert_match "${lines[2]}" "^$last 0 "
    assert_equal "${#lines[@]}" 3
}
