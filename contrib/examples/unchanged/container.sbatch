#!/bin/bash
# One command in a container. The variable stands where a path was edited by hand:
#   IMAGE=python.sif sbatch --auto-resume --ckpt-dir=out container.sbatch
#SBATCH --time=24:00:00

apptainer exec --bind "$PWD" "$IMAGE" \
    python3 on_signal.py --out out ${AUTORESUME_CHECKPOINT:+--resume "$AUTORESUME_CHECKPOINT"} "$@"
echo "training is done"
