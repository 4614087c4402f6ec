#!/bin/bash
# Runs its arguments, then a later line that an interrupted attempt must not reach.
echo "script: below agent $PPID"
"$@"
status=$?
echo "script: went on after status $status"
exit "$status"
