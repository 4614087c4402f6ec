#!/bin/sh
# two-steps.sbatch as stages: each has a folder of its own, and is skipped once it has succeeded.
#   sbatch --auto-resume --ckpt-dir=out stages.sbatch
#SBATCH --time=24:00:00
set -e

autoresume stage prepare -- python3 prepare.py "$@"
# The single quotes leave the variables to the inner shell, which has the stage's values.
# shellcheck disable=SC2016
autoresume stage train -- sh -c 'python3 on_signal.py --out "$AUTORESUME_CKPT_DIR" \
    ${AUTORESUME_CHECKPOINT:+--resume "$AUTORESUME_CHECKPOINT"}'
echo "training is done"
