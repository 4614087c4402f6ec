#!/bin/bash
set -e
# Two tables of statistics lie between saves, so it waits before the next save, and not after it.
paced 5 'Saving model' python train.py
