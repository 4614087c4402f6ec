#!/bin/bash
set -e
paced 5 'Saving model' python train.py
