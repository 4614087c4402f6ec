#!/usr/bin/env bats
# Real programs, from their packages and unedited, with our two flags. This is the proof of the table
# "Real programs" in docs/unchanged-programs.md. Run it with tests/programs/run.
# shellcheck disable=SC2016,SC2154 # The jobs expand these, and matrix.bash sets job.

load ../e2e/helpers
load matrix

# A program that we can ask to save gets 20 s for each attempt, and minutes in which to stop.
SHORT=(--time=5 --ckpt-lead=280s)

GROMACS=(gromacs '^step \K\d+')
LAMMPS=(lammps '^reached step \K\d+')
TRAINER=(trainer "^\{'loss'.*'epoch': '?\K[\d.]+")
TRL=(trl "${TRAINER[1]}")
LIGHTNING=(lightning '^step \K\d+(?=: loss)')
KERAS=(keras "${LIGHTNING[1]}")
SB3=(sb3 '^Saving model checkpoint to \D*\K\d+(?=_steps)')
ULTRALYTICS=(ultralytics '^\S* +\K\d+(?=/30 .* 100%)')

# What the user adds, as our advice has it

resume_lammps() {
    edit job.sh 'in.melt' 'in.melt -var ckpt "${AUTORESUME_CHECKPOINT:-none}"'
    edit in.melt 'include system.lmp' 'variable saved equal is_file(${ckpt})
if ${saved} then "read_restart ${ckpt}" else "include system.lmp"'
}

resume_sb3() {
    edit train.py 'from pathlib' $'import os\nfrom pathlib'
    edit train.py 'model.learn(total,' 'if os.environ["AUTORESUME_CHECKPOINT"]:
    model = PPO.load(os.environ["AUTORESUME_CHECKPOINT"], env)
model.learn(total - model.num_timesteps, reset_num_timesteps=False,'
}

resume_ultralytics() {
    edit job.sh 'plots=False' \
        'plots=False ${AUTORESUME_CHECKPOINT:+resume=True "model=$AUTORESUME_CHECKPOINT"}'
}

resume_trainer() {
    edit train.py 'trainer.train()' 'import os
trainer.train(resume_from_checkpoint=os.environ.get("AUTORESUME_CHECKPOINT") or None)'
}

# Across time limits. Those that we only watch take longest, and mostly sleep, so they come first.

@test "ultralytics, with resume=True, trains each epoch once" {
    use "${ULTRALYTICS[@]}"
    resume_ultralytics
    cross_limits --time=1
    assert_said "$job" 3 has_read name=train/weights/last.pt
    assert_equal "$(xargs <marks)" "$(seq 30 | xargs)" "the list of epochs"
    assert_equal "$(tail -n +2 outputs/train/results.csv | cut -d, -f1)" "$(seq 30)" "its record"
}

@test "Stable-Baselines3, with load(), takes each step once" {
    use "${SB3[@]}"
    resume_sb3
    cross_limits --time=1
    assert_loaded_newest
    assert_equal "$(xargs <marks)" "$(seq 128 128 5120 | xargs)" "the list of saves"
    assert_equal "$(<result)" '5120 steps'
}

@test "LAMMPS, with read_restart, ends bit for bit" {
    use "${LAMMPS[@]}"
    resume_lammps
    cross_limits --time=1
    assert_loaded_newest
    assert_unbroken_result
}

@test "GROMACS, with -cpi, ends bit for bit" {
    use "${GROMACS[@]}"
    edit job.sh ' -nt' ' -cpi outputs/md.cpt -nt'
    cross_limits "${SHORT[@]}"
    assert_said "$job" 3 signal_sent signal=TERM
    assert_unbroken_result
}

assert_exact_with_no_edit() {
    heavy
    use "$@"
    cross_limits "${SHORT[@]}"
    assert_event "$job" 3 commit for_stop=true
    assert_silent uniq --repeated marks
    assert_unbroken_result
}

@test "TRL with LoRA, with no edit, ends bit for bit" {
    assert_exact_with_no_edit "${TRL[@]}"
}

@test "the Trainer, with no edit, ends bit for bit" {
    assert_exact_with_no_edit "${TRAINER[@]}"
}

@test "Lightning under Hydra, with no edit, ends bit for bit" {
    assert_exact_with_no_edit "${LIGHTNING[@]}"
}

@test "Keras, with no edit, ends bit for bit" {
    assert_exact_with_no_edit "${KERAS[@]}"
}

# With nothing that makes them load

@test "GROMACS without -cpi is stopped, and told" {
    use "${GROMACS[@]}"
    argument='${AUTORESUME_CHECKPOINT:+-cpi "$AUTORESUME_CHECKPOINT"}'
    assert_stopped_intact "$argument"
    edit job.sh ' -nt' " $argument -nt"
    assert_goes_on
    assert_unbroken_result
}

@test "LAMMPS without read_restart is stopped, and told" {
    use "${LAMMPS[@]}"
    assert_stopped_intact '-var ckpt "${AUTORESUME_CHECKPOINT:-none}"' '"read_restart ${ckpt}"'
    resume_lammps
    assert_goes_on
}

@test "Stable-Baselines3 without load() is stopped, and told" {
    heavy
    use "${SB3[@]}"
    assert_stopped_intact 'PPO.load(os.environ["AUTORESUME_CHECKPOINT"], env)'
    resume_sb3
    assert_goes_on
}

@test "ultralytics without resume=True is stopped, and told" {
    heavy
    use "${ULTRALYTICS[@]}"
    assert_stopped_intact '${AUTORESUME_CHECKPOINT:+resume=True "model=$AUTORESUME_CHECKPOINT"}'
    resume_ultralytics
    assert_goes_on
}

use_without_hook() {
    heavy
    use "$@"
    export AUTORESUME_HOOKS=off
}

@test "TRL without the hook is stopped, and told" {
    use_without_hook "${TRL[@]}"
    assert_stopped_intact 'resume_from_checkpoint=os.environ.get("AUTORESUME_CHECKPOINT") or None'
    resume_trainer
    assert_goes_on
}

@test "the Trainer without the hook is stopped, and told" {
    use_without_hook "${TRAINER[@]}"
    assert_stopped_intact 'resume_from_checkpoint=os.environ.get("AUTORESUME_CHECKPOINT") or None'
    resume_trainer
    assert_goes_on
}

@test "Lightning under Hydra without the hook is stopped, and told" {
    use_without_hook "${LIGHTNING[@]}"
    argument=$'${AUTORESUME_CHECKPOINT:+"ckpt_path=\'$AUTORESUME_CHECKPOINT\'"}'
    assert_stopped_intact "$argument"
    edit job.sh train.py "train.py $argument"
    assert_goes_on
}

@test "Keras without the hook is stopped, and told" {
    use_without_hook "${KERAS[@]}"
    build='model.optimizer.build(model.trainable_variables)'
    load='model.load_weights(os.environ["AUTORESUME_CHECKPOINT"])'
    epoch='initial_epoch=int(model.optimizer.iterations) //'
    assert_stopped_intact "$build" "$load" "$epoch"
    edit train.py 'model.fit(inputs, targets,' "import os
if os.environ['AUTORESUME_CHECKPOINT']:
    $build
    $load
model.fit(inputs, targets, $epoch 10,"
    assert_goes_on
}
