#!/bin/bash
# A script that resubmits itself until its trainer has finished. It needs no edit:
#   sbatch --auto-resume --ckpt-dir=out/run1 selfsup.sbatch
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@60
set -e

trap '[[ -e out/run1/weights/model.finished ]] || sbatch "$0" "$@"' EXIT

python selfsup.py --out out/run1 --resume auto "$@"
echo "training is done"
