#!/usr/bin/env bats
# A checkpoint folder that fills or blocks. Each is a file system of the test's own, at `disk`.
# Such a folder may lose events, so the log is the witness.

load helpers
load freeze
load faults

teardown() {
    [[ -z ${frozen-} ]] || thaw
    e2e_teardown
    for place in disk disk backing; do
        ! grep -qF " $WORK/$place " /proc/mounts || umount --lazy "$WORK/$place"
    done
}

mount_disk() {
    need_root 'a file system of its own'
    mkdir disk
    mount "$@" disk || skip "cannot mount a file system here"
    chown "$SANDBOX_USER:" disk
}

@test "a disk that fills is warned of, fails only the saves, and is used again once it has room" {
    mount_disk -t tmpfs -o size=8m tmpfs
    job=$(submit --auto-resume --ckpt-dir=disk/run --ckpt-keep=all go-on.sh probe --steps 40 \
        --save-every 10 --save-bytes 3000000 --at step,step=25:gate=warned \
        --at step,step=35:gate=roomy)
    await_said "$job" low_space
    touch warned
    await_log "$job" 'at step of step 35'
    assert_log "$job" 'save of step 30 failed: No space left'
    assert_equal "$(autoresume latest disk/run)" "$WORK/disk/run/step-000000020"
    mount -o remount,size=16m disk
    touch roomy
    await_state "$job" COMPLETED
    assert_equal "$(autoresume latest disk/run)" "$WORK/disk/run/step-000000040"
}

# bats test_tags=long
@test "with no byte free at the deadline, the job is requeued, and loses no checkpoint" {
    mount_disk -t tmpfs -o size=2m tmpfs
    job=$(submit --time=1 --auto-resume --ckpt-lead=15s --ckpt-interval=2s --ckpt-dir=disk/run \
        go-on.sh "${PROBE[@]}" --at 'saved,once:run=cat /dev/zero >disk/ballast')
    await_requeue "$job"
    rm disk/ballast
    await_said "$job" abandoned why='.*No space left'
    refute_log "$job" 'TIME LIMIT'
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
}

# bats test_tags=long
@test "a folder that blocks does not keep the job from being requeued before its limit" {
    truncate --size=32M disk.img
    mkfs.ext4 -q disk.img
    mount_disk -o loop disk.img
    own_cluster "$(best_tracker)"
    job=$(submit --time=1 --auto-resume --ckpt-lead=20s --ckpt-interval=2s --ckpt-dir=disk/run \
        go-on.sh "${PROBE[@]}")
    await_commit "$job"
    freeze
    await_requeue "$job"
    thaw
    refute_log "$job" 'TIME LIMIT'
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
    assert_no_node_drained
}

check_stuck_save() {
    common_cluster "$1"
    job=$(submit --nodes=2 --time=1 --auto-resume --ckpt-lead=20s go-on.sh srun "${PROBE[@]}" \
        --save-every 10 --steps 500 --at save,step=20,rank=1,attempt=0:hang)
    await_requeue "$job"
    await_said "$job" last_call what=@save_not_done
    refute_log "$job" 'TIME LIMIT'
    STEPS=500 assert_finishes "$job" 2
    assert_equal "$(start_step "$job" 1)" 10
    assert_ranks_gone "$job"
}

# bats test_tags=long
@test "cgroup: a save that is stuck ends in a requeue before the limit" {
    check_stuck_save cgroup
}

# bats test_tags=long
@test "linuxproc: a save that is stuck ends in a requeue before the limit" {
    check_stuck_save linuxproc
}

# An ext4 at `disk` whose device can store only what `backing` has room for. Once that is full,
# writes succeed, and fail later, when the kernel writes them out.
mount_thin_disk() {
    need_root 'a file system of its own'
    mkdir backing
    mount -t tmpfs -o size=48m tmpfs backing || skip "cannot mount a file system here"
    truncate --size=256M backing/disk.img
    mkfs.ext4 -q -b 4096 -N 4096 -O ^has_journal -E lazy_itable_init=0 backing/disk.img
    # Its inodes and bitmaps always have room: an error in those would be every file's own.
    fallocate --length=4M backing/disk.img
    mount_disk -o loop,errors=continue backing/disk.img
}

@test "another file's write error does not cost a checkpoint; one in its own files does" {
    mount_thin_disk
    # Leaves the file with a write error that nobody has been told of.
    write_script scribble.sh <<'END'
: >"$1" && sync -f disk # the folders' blocks get their room first
head -c 64M /dev/zero >"$1"
python -c 'import ctypes, os, sys
start, whole, WRITE = ctypes.c_long(0), ctypes.c_long(0), 2
ctypes.CDLL(None).sync_file_range(os.open(sys.argv[1], os.O_RDONLY), start, whole, WRITE)' "$1"
sync
((!TAKEN)) || ! sync -f disk
END
    cat >save.py <<'END'
import os, subprocess, sys, time
import autoresume

def scribble(path):
    subprocess.run(["./scribble.sh", path], check=True)
    os.truncate(path, 0)
    open("scribbled", "w").close()
    while os.path.exists("scribbled"):
        time.sleep(0.1)

run = autoresume.attach()
for step in (1, 2):
    try:
        with run.checkpoint(step) as folder:
            if run.rank == run.world_size - 1:
                scribble("disk/unrelated" if step == 1 else folder / "model")
                for number in range(int(sys.argv[1])):
                    (folder / str(number)).write_text("weights")
    except Exception as error:
        print(f"step {step} failed: {error}")
END
    # Nodes, files, and whether another program's syncfs() has taken the news of the error first.
    for setting in 2,1,0 2,100,0 1,1,0 1,100,0 1,100,1; do
        IFS=, read -r count files taken <<<"$setting"
        job=$(TAKEN=$taken submit_long -N"$count" --ckpt-dir="disk/$setting" \
            --wrap="srun python save.py $files")
        for _ in 1 2; do
            await_job "$job" test -e scribbled
            fstrim disk
            rm scribbled
        done
        await_state "$job" COMPLETED
        assert_equal "$(checkpoints "disk/$setting")" 1
        assert_log_count "$job" 'step 2 failed: .*(Input/output error|No space left)' "$count"
    done
}

@test "a disk that is full for a while as an attempt starts does not end the run" {
    mount_disk -t tmpfs -o size=2m tmpfs
    job=$(submit_long --ckpt-dir=disk/run --wrap='probe --steps 10 --save-every 10')
    await_state "$job" COMPLETED
    refute dd if=/dev/zero of=disk/ballast status=none
    job=$(submit_long --ckpt-dir=disk/run --wrap='probe --steps 20')
    await_said "$job" folder_retry why='No space left.*'
    rm disk/ballast
    await_state "$job" COMPLETED
    assert_log "$job" 'started at step 10,'
    assert_result "$job" 20
}

@test "nor does one that gives I/O errors for a while" {
    truncate --size=32M disk.img
    mkfs.ext4 -q disk.img
    mount_disk -o loop disk.img
    job=$(submit_long --ckpt-dir=disk/run --wrap='probe --steps 10 --save-every 10')
    await_state "$job" COMPLETED
    job=$(submit_long --hold --ckpt-dir=disk/run --wrap='probe --steps 20')
    python -c 'import fcntl, os
EXT4_IOC_SHUTDOWN = 0x8004587D
fcntl.ioctl(os.open("disk", os.O_RDONLY), EXT4_IOC_SHUTDOWN, bytes(4))'
    scontrol release "$job"
    await_said "$job" 'folder_retry|name_retry' why='Input/output error.*'
    # A copy is mounted over it, so that the folder is never missing.
    cp disk.img mended.img
    mount -o loop mended.img disk
    await_state "$job" COMPLETED
    assert_log "$job" 'started at step 10,'
    assert_result "$job" 20
}

# bats test_tags=long
@test "a disk that stays full as an attempt starts leaves the run unfinished" {
    mount_disk -t tmpfs -o size=2m tmpfs
    job=$(submit_long --ckpt-dir=disk/run --wrap='probe --steps 10 --save-every 10')
    await_state "$job" COMPLETED
    refute dd if=/dev/zero of=disk/ballast status=none
    job=$(submit_long --time=1 --ckpt-dir=disk/run --wrap='probe --steps 20')
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" folder_retry why='No space left.*' time='30 s'
    assert_equal "$(checkpoints disk/run)" 10
}

@test "no spare takes the room that another program's save needs" {
    mount_disk -t tmpfs -o size=3m tmpfs
    job=$(submit --auto-resume --ckpt-dir=disk/run \
        --wrap "picker.py --dir disk/run --saves 5 15 25 --pad 2000000 --files 'ckpt_{step}.pt' --rotate")
    await_log "$job" 'saved step 25'
    assert_said "$job" 1 no_spare
}

@test "what an attempt resumed from does not take the room that its next save needs" {
    mount_disk -t tmpfs -o size=8m tmpfs
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT)) || { probe --steps 10 --save-every 10 --save-bytes 3000000; exit 1; }
probe --steps 30 --save-every 10 --save-bytes 3000000 --at saved,step=20:gate=pruned
END
    job=$(submit_long --ckpt-dir=disk/run --ckpt-keep=1 --auto-resume-on=failure train.sh)
    await_said "$job" makes_room
    await_job "$job" assert_silent ls -A disk/run/.autoresume/trash
    touch pruned
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints disk/run)" 30
}

@test "another program's save that did not fit is not offered, though it has its full length" {
    mount_disk -t tmpfs -o size=6m tmpfs
    trainer=(careless.py --dir disk/run --name 'ckpt_{step}.safetensors' --steps 2)
    touch go-1
    job=$(submit_long --ckpt-dir=disk/run --wrap="${trainer[*]} --gate go")
    await_said "$job" no_spare
    touch go-2
    await_said "$job" no_room why='No space left.*'
    touch go-end
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" not_resuming why='.*did not fit'

    mount -o remount,size=64m disk
    job=$(submit_long --ckpt-dir=disk/run --wrap="${trainer[*]}")
    await_state "$job" COMPLETED
    assert_said "$job" cut_short name=ckpt_2.safetensors how='was cut short for want of room'
    assert_log "$job" 'starts from step 1$'
}

@test "a handler that finds no room is not blamed, and gets the signal again" {
    mount_disk -t tmpfs -o size=2m tmpfs
    job=$(submit_long --ckpt-dir=disk/run --wrap='saver.py --on USR1 --save-at 2 --steps 9000')
    await_job "$job" test -e disk/run/.autoresume/spare/whole
    run -1 dd if=/dev/zero of=disk/ballast bs=4K
    as_user scancel --signal=USR1 --batch "$job"
    await_said "$job" no_room
    await_requeue "$job"
    rm disk/ballast
    refute_said "$job" signal_harms
    await_log "$job" '^saver: starts' 2
    as_user scancel --signal=USR1 --batch "$job"
    await_log "$job" '^saver: got' 2
}
