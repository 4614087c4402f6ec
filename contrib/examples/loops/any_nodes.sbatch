#!/bin/bash
# Each attempt runs on the nodes that are free. From this folder: sbatch any_nodes.sbatch [OPTIONS]
#SBATCH --job-name=any-nodes
#SBATCH --nodes=1-3
#SBATCH --time=10:00
#SBATCH --auto-resume
#SBATCH --ckpt-dir=any-nodes-%j
set -euo pipefail

# The ranks meet in a file, which must be new for each attempt.
meet=$(mktemp "$PWD/.meet-XXXXXX")
trap 'rm -f "$meet"' EXIT
# Given to sbatch, --ntasks-per-node would have Slurm 22.05 give each attempt the fewest nodes.
srun --ntasks-per-node=1 --kill-on-bad-exit python any_nodes.py "$@" --meet="$meet"
