#!/bin/bash
# A trainer that handles no signal and saves once an epoch, in a virtual environment:
#   sbatch --auto-resume --ckpt-dir=out venv.sbatch
#SBATCH --time=24:00:00

# shellcheck source=/dev/null
source .venv/bin/activate
python every_epoch.py --out out "$@"
echo "training is done"
