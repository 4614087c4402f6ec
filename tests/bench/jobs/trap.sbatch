#!/bin/bash
# The usual recipe. Submit it with --signal=B:USR1@MARGIN.
note-start

pass_on() {
    kill -USR1 "$trainer"
    wait "$trainer"
    (($? != 75)) || scontrol requeue "$SLURM_JOB_ID"
    exit
}

python -m with_trap &
trainer=$!
trap pass_on USR1
wait "$trainer"
