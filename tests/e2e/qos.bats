#!/usr/bin/env bats
# The sample site file and the doctor, on a cluster with real QOS: slurmdbd over MariaDB.
load helpers
load site
load accounting

controller_knows_qos() {
    [[ $(scontrol show assoc_mgr flags=qos) == *"QOS=$1("* ]]
}

@test "the sample's QOS limits hold, also where sbatch cannot know the QOS, and the doctor knows the QOS" {
    accounting_sandbox --site-file="$EXAMPLES/autoresume.yaml" \
        --conf=PartitionName={debug,scavenge}' Nodes=ALL' \
        --conf=PreemptType=preempt/qos --conf=PreemptMode=REQUEUE
    sacctmgr --immediate add qos interactive,long
    sacctmgr --immediate add qos urgent Preempt=long
    sacctmgr --immediate modify qos long set GraceTime=10
    await controller_knows_qos urgent

    endless='probe --steps 90000 --step-ms 50'
    named=$(submit_short --qos=Interactive --ckpt-dir=named --wrap "$endless" 2>named.said)
    moved=$(submit_short --hold --ckpt-dir=moved --wrap "$endless" 2>moved.said)
    await scontrol update JobId="$moved" QOS=interactive
    scontrol release "$moved"
    long=$(submit_short --qos=long -p scavenge --ckpt-dir=long \
        --wrap "$endless --last-attempt 1" 2>long.said)
    ban='the site forbids resuming in QOS interactive'
    assert_match "$(<named.said)" "^autoresume: $ban, where the job will save [a-z ]*\$"
    assert_match "$(<moved.said)" "together \\(the job's QOS may change that\\)\$"
    assert_match "$(<long.said)" 'the site allows 2160 h .* together in QOS long$'

    doctor 0 run
    assert_finding 'ok site: .* has no mistake'
    assert_finding 'warning preemption: in QOS long a preempted job has 25 s to save'
    refute grep -E 'QOS (normal|urgent|interactive)' <<<"$output"
    echo 'qos: {interactiv: {limits: {resume: no}}}' >draft.yaml
    doctor 0 run --site-file=draft.yaml
    assert_finding 'warning site: draft.yaml, line 1 .* QOS interactiv,.* nearest is interactive'

    assert_ends_unfinished "$named" 1 "$ban" named
    assert_ends_unfinished "$moved" 1 "$ban" moved
    await_state "$long" COMPLETED
    assert_said "$long" resuming number=1 max=1000
}
