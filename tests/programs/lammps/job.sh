#!/bin/bash
set -e
mkdir -p outputs
paced 5 'reached step' stdbuf -oL lmp -in in.melt
sha256sum final.dump >result
