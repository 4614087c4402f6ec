#!/bin/bash
# Plain Lightning. With our Python package it gets our callback; without, it uses its own requeue.
# Give each run a root folder of its own:
#   sbatch --auto-resume --ckpt-dir=out lightning.sbatch --root out
#SBATCH --time=24:00:00
#SBATCH --ntasks-per-node=1

srun python lightning_train.py "$@"
echo "training is done"
