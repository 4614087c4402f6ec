#!/bin/bash
# Two ranks under srun and torchrun:
#   sbatch --auto-resume --ckpt-dir=out torchrun.sbatch
# For a trainer that listens only for SIGTERM:
#   sbatch --auto-resume --ckpt-dir=out --ckpt-signal=TERM torchrun.sbatch --save-on SIGTERM
#SBATCH --time=24:00:00

srun torchrun --standalone --nproc-per-node=2 ddp_train.py --out out "$@"
echo "training is done"
