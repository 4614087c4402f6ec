#!/bin/bash
# PyTorch DDP on two nodes. From the folder that holds ddp.py: sbatch ddp.sbatch [ITS OPTIONS]
#SBATCH --job-name=ddp
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=10:00
#SBATCH --auto-resume
#SBATCH --ckpt-dir=ddp-%j
set -euo pipefail

# A node's name need not resolve, so ask Slurm for the first node's address.
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
address=$(scontrol show node "$first" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
# Jobs that share a node get different ports, below the range that Linux hands out.
port=${MASTER_PORT:-$((10000 + SLURM_JOB_ID % 10000))}
if [[ $address == 127.* ]]; then
    export GLOO_SOCKET_IFNAME=lo
fi

# shellcheck disable=SC2016 # SLURM_NODEID is set on each node, after srun has started
srun --kill-on-bad-exit bash -c 'exec torchrun --node-rank="$SLURM_NODEID" "$@"' torchrun \
    --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node=1 \
    --master-addr="$address" --master-port="$port" \
    "$SLURM_SUBMIT_DIR/ddp.py" "$@"

echo "training finished on attempt ${AUTORESUME_ATTEMPT:-0}"
