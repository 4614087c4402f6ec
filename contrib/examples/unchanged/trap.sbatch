#!/bin/bash
# A script that passes the signal on by itself. B: leaves it in charge:
#   sbatch --auto-resume --ckpt-dir=out --ckpt-signal=B:USR1 trap.sbatch
#SBATCH --time=24:00:00

pass_on() {
    echo "the script passes the signal on"
    kill -USR1 "$trainer"
    wait "$trainer"
    exit
}

python3 on_signal.py --out out ${AUTORESUME_CHECKPOINT:+--resume "$AUTORESUME_CHECKPOINT"} "$@" &
trainer=$!
trap pass_on USR1
wait "$trainer"
echo "training is done"
