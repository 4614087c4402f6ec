#!/bin/bash
set -e
paced 0.5 'step \d+: loss' python train.py epochs=15
sha256sum final.safetensors >result
