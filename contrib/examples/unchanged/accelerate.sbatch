#!/bin/bash
# Two ranks under accelerate launch. --multi_gpu picks the launcher that starts several processes.
#   sbatch --auto-resume --ckpt-dir=out accelerate.sbatch
#SBATCH --time=24:00:00

accelerate launch --multi_gpu --num_processes=2 accelerate_train.py --out out \
    ${AUTORESUME_CHECKPOINT:+--resume "$AUTORESUME_CHECKPOINT"} "$@"
echo "training is done"
