#!/bin/bash
set -e
paced 0.5 "'loss'" python train.py
sha256sum final/model.safetensors >result
