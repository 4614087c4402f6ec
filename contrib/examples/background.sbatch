#!/bin/bash
# Background saves on two nodes. From the folder that holds background.py:
# sbatch background.sbatch [ITS OPTIONS]
#SBATCH --job-name=background
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=10:00
#SBATCH --auto-resume
#SBATCH --ckpt-dir=background-%j
set -euo pipefail

# The ranks find each other through a file, which must be new in each attempt.
meet=$(mktemp "$SLURM_SUBMIT_DIR/.meet-XXXXXX")
trap 'rm -f "$meet"' EXIT

srun --kill-on-bad-exit python "$SLURM_SUBMIT_DIR/background.py" --meet="$meet" "$@"

echo "training finished on attempt ${AUTORESUME_ATTEMPT:-0}"
