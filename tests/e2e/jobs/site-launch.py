#!/usr/bin/env python3
"""A stand-in for a site's own launcher: it catches SIGUSR1, and does not pass it on."""

import signal
import subprocess
import sys

signal.signal(signal.SIGUSR1, lambda *_: print("launcher: got SIGUSR1", flush=True))
sys.exit(subprocess.call(sys.argv[1:]))
