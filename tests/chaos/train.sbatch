#!/bin/bash
# train.sbatch STEPS [WRAPPER...]: the C trainer, at the pace that the file step-ms gives.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=60
#SBATCH --auto-resume
#SBATCH --auto-resume-on=all
#SBATCH --auto-resume-max=10000
#SBATCH --auto-resume-hang=8s
#SBATCH --ckpt-lead=52s
#SBATCH --ckpt-interval=2s
set -euo pipefail

# shellcheck disable=SC2016 # The inner shell expands these.
"${@:2}" srun sh -c 'exec trainer --steps "$0" --step-ms "$(cat step-ms)"' "$1"

echo "the script's last line"
