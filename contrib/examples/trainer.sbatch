#!/bin/bash
# The C trainer on three nodes. From the folder that holds it: sbatch trainer.sbatch [ITS OPTIONS]
#SBATCH --job-name=trainer
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --time=10:00
#SBATCH --auto-resume
#SBATCH --ckpt-dir=trainer-%j
set -euo pipefail

srun ./trainer "$@"

echo "training finished on attempt ${AUTORESUME_ATTEMPT:-0}; this line runs once"
