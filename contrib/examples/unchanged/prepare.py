"""Writes the training data. It handles no signal, and keeps no checkpoint."""

import argparse
import time
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seconds", type=float, default=1)
args = parser.parse_args()

time.sleep(args.seconds)
Path("data.txt").write_text("1 2 3\n")
print("prepared the data", flush=True)
