#!/bin/bash
set -e
export KERAS_BACKEND=jax
paced 0.5 'step \d+: loss' python train.py
sha256sum final.npy >result
