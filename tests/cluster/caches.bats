#!/usr/bin/env bats
# No decision rests on what NFS has cached, and what a program does on n2 is known on n1.
#
# Here the machines keep what they have learned of the work folders for an hour, where NFS's default is 3 to
# 60 s, so a look that trusts the cache is always wrong. $WORK is on NFS 4.2, and `in_version 3` on NFS 3.
# shellcheck disable=SC2016 # the machines' shells expand these

load cluster

SPARE=.autoresume/spare/whole/files
LAST=last.safetensors

setup_file() {
    local machine
    for machine in head n1 n2; do
        on "$machine" sh -ec 'long=actimeo=3600,nosharecache
            mount -t nfs -o vers=4.2,$long head:/srv/export/work /mnt/nfs/work
            mount -t nfs -o vers=3,$long head:/srv/export/work /mnt/nfs3/work'
    done
}

teardown_file() {
    local machine
    for machine in head n1 n2; do
        on "$machine" umount --lazy /mnt/nfs/work /mnt/nfs3/work
    done
}

# in_version 3|4 PATH: its absolute path through that mount.
in_version() {
    if (($1 == 3)); then echo "/mnt/nfs3/${WORK#/mnt/nfs/}/$2"; else echo "$WORK/$2"; fi
}

make_folders() {
    mkdir -p "$@"
    chown --reference="$WORK" "$@"
}

make_puppets() {
    local name
    cp "$BATS_TEST_DIRNAME/puppet" .
    for name; do
        make_folders "$name".{orders,done}
    done
}

# make_checkpoints FOLDER...: one of step 1, as an earlier job has left it.
make_checkpoints() {
    local folder
    make_folders "$@"
    make_puppets earlier
    for folder; do
        ./puppet earlier "save $folder/$LAST 1" exit
        chown --reference="$WORK" "$folder/$LAST"
    done
}

# submit_to_n2 DIR PUPPET [ORDER...]: a job on both nodes, whose program runs on n2.
submit_to_n2() {
    make_puppets "$2"
    submit_long --nodes=2 --ckpt-dir="$1" --wrap "srun -N1 -n1 -w n2 ./puppet $(printf "'%s' " "${@:2}")"
}

# order PUPPET ORDER...: returns when it has done that.
order() {
    local number
    number=$(($(find "$1.orders" -type f | wc -l) + 1))
    printf '%s\n' "${@:2}" >order.new
    mv order.new "$1.orders/$number"
    await test -s "$1.done/$number"
}

# assert_began PUPPET ANSWER: its arguments' last load gave that.
assert_began() {
    await test -s "$1.done/0"
    assert_equal "$(<"$1.done/0")" "$2" "what $1 has loaded"
}

is_saving() {
    grep -q '"state": *"saving"' "$1/.autoresume/status.json"
}

# has_status_after DIR SECONDS: the job has written its status since that time.
has_status_after() {
    (($(grep -oP '"time_ms": *\K\d+' "$1/.autoresume/status.json") / 1000 > $2))
}

@test "each save that another node makes in place is seen and has a spare, and none is cut" {
    local -a jobs
    for version in 3 4; do
        jobs[version]=$(submit_to_n2 "$(in_version "$version" "run$version")" "p$version")
    done
    for step in 1 2 3; do
        for version in 3 4; do
            order "p$version" "save $(in_version "$version" "run$version/$LAST") $step"
        done
        for version in 3 4; do
            await_event "${jobs[version]}" "$step" seen
            await cmp -s "run$version/"{,"$SPARE/"}"$LAST"
        done
    done

    order p4 "begin run4/$LAST 4"
    as_user autoresume requeue --no-wait "${jobs[4]}"
    await_job "${jobs[4]}" is_saving run4

    # Meanwhile the other is torn, and the next job finds the save before.
    order p3 "begin $(in_version 3 "run3/$LAST") 4" sync
    scancel "${jobs[3]}"
    await_state "${jobs[3]}" CANCELLED
    next=$(submit_to_n2 "$(in_version 3 run3)" next "load $(in_version 3 "run3/$LAST")")
    assert_began next 3
    await_event "$next" loaded

    refute_event "${jobs[4]}" requeue
    order p4 end
    await_event "${jobs[4]}" requeue
    assert_event "${jobs[4]}" 4 seen
}

@test "a save that another node makes in place on the signal is progress" {
    local -a jobs
    make_checkpoints run3 run4
    for version in 3 4; do
        file=$(in_version "$version" "run$version/$LAST")
        jobs[version]=$(submit_to_n2 "${file%/*}" "p$version" "arm $file 2" "load $file")
    done
    for version in 3 4; do
        assert_began "p$version" 1
        as_user autoresume requeue --no-wait "${jobs[version]}"
    done
    for version in 3 4; do
        await_event "${jobs[version]}" ended
        assert_event "${jobs[version]}" signal
        assert_event "${jobs[version]}" loaded
        assert_event "${jobs[version]}" seen
    done
}

@test "a program on another node is stopped if it has not loaded, and only then, whatever that node's clock says" {
    make_checkpoints ahead/{loads,skips} behind
    sandbox skew n2 60
    loads=$(submit_to_n2 ahead/loads loads "load ahead/loads/$LAST")
    skips=$(submit_to_n2 ahead/skips skips)
    before=$(cksum "ahead/skips/$LAST")
    await test -e "ahead/skips/$SPARE/$LAST"
    order loads "save ahead/loads/$LAST 2"
    order skips "save ahead/skips/$LAST 2"
    await_event "$loads" seen
    assert_event "$loads" loaded
    await_event "$skips" unloaded
    await_state "$skips" FAILED
    assert_exit_code "$skips" 75
    refute_event "$skips" loaded
    assert_equal "$(cksum "ahead/skips/$LAST")" "$before"
    assert_state "$loads" RUNNING
    scancel "$loads"
    await_state "$loads" CANCELLED

    # The load is on n1, and the save on n2, by whose clock it comes first.
    sandbox skew n2 -60
    make_puppets both
    job=$(submit_long --nodes=2 --ckpt-dir=behind --wrap 'srun -N1 -n1 -w n2 ./puppet both')
    assert_began both ''
    as_user_on n1 cat "behind/$LAST" >/dev/null
    order both "save behind/$LAST 2"
    await_event "$job" seen
    assert_event "$job" loaded
    refute_event "$job" unloaded
}

@test "a save is not cut while a node writes in a folder that another has made" {
    make_puppets first second
    job=$(submit_long --nodes=2 --wrap './puppet first & srun -N1 -n1 -w n2 ./puppet second')
    assert_began second ''
    order first 'mkdir run/step_5' 'save run/step_5/model.safetensors 5'
    await_event "$job" seen
    as_user autoresume requeue --no-wait "$job"
    await_said "$job" request_taken
    order first 'mkdir run/step_10'
    order second 'begin run/step_10/rank1.dat 10'
    order first 'save run/step_10/model.safetensors 10'
    await_event "$job" seen detail=step_10
    await_job "$job" has_status_after run $((EPOCHSECONDS + 5))
    refute_event "$job" requeue
    order second end
    await_event "$job" requeue
}

@test "the command finds a folder that it had looked for too early, and sees a file change" {
    run -0 as_user autoresume list runs/one
    assert_match "$output" 'does not exist'
    job=$(submit_long --ckpt-dir=runs/one --wrap 'probe --steps 3 --save-every 2 --step-ms 0')
    await_state "$job" COMPLETED
    assert_equal "$(as_user autoresume latest runs/one)" "$WORK/runs/one/step-000000002"
    echo more >>runs/one/step-000000002/rank-0
    run -1 as_user autoresume latest runs/one
}

@test "STOP and an end file count, though the job had looked for them before they were made" {
    make_folders tasks results
    make_puppets task
    stops=$(submit_long --array=0 --ckpt-dir=tasks --nodelist=n1 --wrap "./puppet task 'arm tasks/0/$LAST 1'")
    make_puppets timer
    ends=$(submit_long --nodes=2 --auto-resume-until=results/final.safetensors \
        --wrap 'srun -N1 -n1 -w n2 ./puppet timer')
    assert_began task ''
    assert_began timer ''
    as_user touch tasks/STOP
    scancel --signal=USR1 --batch "${stops}_0"
    printf '%s\n' 'save results/final.safetensors 1' exit >timer.orders/1
    await_event "$ends" ended
    assert_event "$ends" ended resumes=false
    await_event "${stops}_0" ended
    assert_event "${stops}_0" end detail=@stop_file
}

@test "ranks and programs find what another node has made since they looked for it" {
    make_folders found
    make_puppets looks
    refute as_user_on n2 test -e "found/$LAST"
    make_checkpoints found
    submit_to_n2 found looks "load found/$LAST"

    # Rank 1 looks for each checkpoint before it is committed, and rank 0 comes late to the meeting.
    write_script late.sh <<'END'
((SLURM_PROCID == 1)) || until : ./*; [[ -e waiting ]]; do sleep 1; done
((SLURM_PROCID == 0)) || { test -e "$AUTORESUME_CKPT_DIR/.meet-$SLURM_JOB_ID-0-$SLURM_STEP_ID" || touch waiting; }
exec trainer --steps 3
END
    meets=$(submit_long --nodes=2 --ckpt-dir=meets --wrap 'srun ./late.sh')
    commits=$(submit_long --nodes=2 --ckpt-dir=commits --wrap 'srun probe --steps 3 --save-every 2 \
        --at "save,rank=1:run=test -e commits/step-000000002" \
        --at "saved,rank=1:run=cp commits/step-000000002/rank-0 seen-on-n2"')
    assert_began looks 1
    await_state "$commits" COMPLETED
    [[ -s seen-on-n2 ]]
    await_state "$meets" COMPLETED
}
