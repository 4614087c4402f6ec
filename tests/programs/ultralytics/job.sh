#!/bin/bash
set -e
paced 7 GPU_mem yolo detect train model=tiny.yaml data=squares.yaml project="$PWD/outputs" \
    epochs=30 imgsz=64 batch=4 workers=0 pretrained=False amp=False plots=False
