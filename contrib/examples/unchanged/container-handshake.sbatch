#!/bin/bash
# A program that uses the library, in a container. It needs the run's folder bound, and no more:
#   IMAGE=debian.sif sbatch --auto-resume --ckpt-dir=out container-handshake.sbatch
#SBATCH --time=24:00:00

apptainer exec --bind "$AUTORESUME_CKPT_DIR" "$IMAGE" ./trainer "$@"
echo "training is done"
