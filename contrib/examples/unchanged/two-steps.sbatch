#!/bin/sh
# Preparation, then training. Every attempt runs both; stages.sbatch prepares only once.
#   sbatch --auto-resume --ckpt-dir=out two-steps.sbatch
#SBATCH --time=24:00:00
set -e

python3 prepare.py "$@"
python3 on_signal.py --out out ${AUTORESUME_CHECKPOINT:+--resume "$AUTORESUME_CHECKPOINT"}
echo "training is done"
