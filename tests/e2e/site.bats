#!/usr/bin/env bats
# The site file and the cluster's settings. Each test changes them, so each has its own cluster.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

@test "the site's defaults hold unless the job says otherwise" {
    cat >site.yaml <<END
defaults:
  ckpt-dir: $WORK/site/%u-%j
  ckpt-lead: 292s
  ckpt-interval: 1s
  ckpt-keep: 1
  auto-resume-max: 7
END
    private_sandbox --site-file=site.yaml
    write_script train.sh <<<'probe --steps 9000 --step-ms 50 --last-attempt 1 --save-every 3000'
    job=$(submit --auto-resume --time=5 train.sh)
    own=$(submit_short --ckpt-interval=off --ckpt-keep=3 --auto-resume-max=5 train.sh)
    await_state "$job" COMPLETED
    await_state "$own" COMPLETED

    assert_event "$job" commit reason=interval
    assert_said "$job" resuming number=1 max=7
    assert_equal "$(checkpoints "site/$SANDBOX_USER-$job")" 9000
    refute_event "$own" commit reason=interval
    assert_said "$own" resuming number=1 max=5
    assert_equal "$(checkpoints)" '3000 6000 9000'
}

@test "poll_interval is how soon a job notices a change that no signal tells of" {
    echo 'poll_interval: 2s' >site.yaml
    private_sandbox --site-file=site.yaml
    job=$(submit_long --ckpt-lead=295s --wrap 'probe --steps 9000 --step-ms 50')
    await_log "$job" 'started at step'
    scontrol update JobId="$job" TimeLimit=5
    # With the default of two minutes this would come too late.
    DEADLINE=60 await_log "$job" 'saving step [0-9]+ \(timeout\)'
}

@test "a broken site file is named with its line, and troubles no job without our options" {
    private_sandbox
    site=$SANDBOX_DIR/autoresume.yaml
    while IFS='|' read -r content message; do
        printf '%b\n' "$content" >"$site"
        run submit --hold --auto-resume --wrap true
        assert_match "$output" "autoresume: .*$site, line [0-9]+: .*$message"
    done <<'END'
defaults: [|not YAML
pol_interval: 1m|no key pol_interval; the nearest is poll_interval
poll_interval: 30|write 30s or 30m
defaults:\n  ckpt-keep: none|ckpt-keep: none.*or all
END
    job=$(submit --wrap 'srun echo ran' 2>said)
    await_state "$job" COMPLETED
    assert_equal "$(<said)$(<"$(log_of "$job")")" ran
}

@test "a site file that breaks while a job waits is named in its log, and the run goes on" {
    private_sandbox --required
    job=$(submit_short --hold --wrap 'probe --steps 9000 --step-ms 50 --last-attempt 1')
    step=$(submit --hold --wrap 'srun --auto-resume --ckpt-dir=step probe --save-every 100')
    printf '%s\n' 'limits: {resume: false}' 'defaults: [' >"$SANDBOX_DIR/autoresume.yaml"
    scontrol release "$job,$step"
    await_state "$step" COMPLETED
    assert_equal "$(checkpoints step)" 100
    await_state "$job" COMPLETED
    assert_said "$job" site_file_ignored why='autoresume.yaml, line .*'
    assert_result "$job" 9000
}

@test "the site file may be absent" {
    private_sandbox
    rm "$SANDBOX_DIR/autoresume.yaml"
    job=$(submit_long --wrap 'probe --save-every 100' 2>said)
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" 100
    assert_equal "$(<said)" ''
}

@test "the coordinator listens as srun does: in SrunPortRange, and here on loopback only" {
    first=$(free_port)
    private_sandbox --conf="SrunPortRange=$first-$((first + 49))"
    job=$(submit_long -N2 --wrap 'echo "agent $PPID"; srun probe --save-every 100 --at exit:hang')
    await_log "$job" ': hang$' 2
    agent=$(logged "$job" '^agent \K\d+')
    coordinator=$(pgrep --parent "$agent" autoresume-coor)
    address=$(ss -Hltnp | awk -v pid="pid=$coordinator," 'index($0, pid) { print $4 }')
    assert_match "$address" '^127\.0\.0\.1:([0-9]+)$'
    ((BASH_REMATCH[1] >= first && BASH_REMATCH[1] <= first + 49))
    assert_equal "$(checkpoints)" 100
}
