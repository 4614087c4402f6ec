#!/usr/bin/env bats
# The watch way: programs that handle no signal, and save now and then. A step takes 0.25 s.

load helpers
load unchanged

setup() {
    e2e_setup
    write_script train.sh <<'END'
"$@"
echo "training is done"
END
}

submit_watched() {
    submit --time=1 --auto-resume --ckpt-dir=run "$@"
}

# Checkpoints come at 20 s and 40 s; the third would come at the limit.
assert_stopped_after_second_checkpoint() {
    await_one_resume "$1"
    assert_said "$1" last_that_fits
    assert_log "$1" '^saver: starts from step 160 '
    assert_done_once "$1"
}

# bats test_tags=long
@test "the rhythm of a writer on another node is learned" {
    write_script remote.sh <<'END'
echo "script on $SLURMD_NODENAME"
srun --nodes=1 --ntasks=1 --relative=1 \
    sh -c 'echo "writer on $SLURMD_NODENAME"; exec saver.py --save-every 80'
echo "training is done"
END
    job=$(submit_watched --nodes=2 remote.sh)
    assert_stopped_after_second_checkpoint "$job"
    script_node=$(from_log "$job" '^script on \K.*' | head -n 1)
    writer_node=$(from_log "$job" '^writer on \K.*' | head -n 1)
    [[ -n $writer_node && $writer_node != "$script_node" ]]
}

# bats test_tags=long
@test "one file that is written again and again has a rhythm too" {
    job=$(submit_watched train.sh saver.py --save-every 80 --file last.pt)
    assert_stopped_after_second_checkpoint "$job"
}

@test "a program that saves but never loads is stopped before it reaches the good checkpoints" {
    make_checkpoints run 900 1000
    before=$(cksum run/model_epoch{900,1000}.pth)
    job=$(submit_long train.sh saver.py --resume '' --save-every 4)
    await_given_up "$job"
    assert_said "$job" never_loads offered='.*model_epoch1000.pth'
    refute_log "$job" '^training is done'
    assert_equal "$(cksum run/model_epoch{900,1000}.pth)" "$before"
}

# bats test_tags=long
@test "a TERM trap runs although the program in the foreground never ends by itself" {
    write_script train.sh <<'END'
exec > >(tee copy)
trap 'echo "the trap has run"; exit 1' TERM
saver.py --save-at 2
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^the trap has run' 1
}
