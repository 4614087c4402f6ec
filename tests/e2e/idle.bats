#!/usr/bin/env bats
# Agents sleep while a program only trains.

load helpers
load command
load faults

# Each thread's context switches, for the script's agent and those of the ranks.
wake_ups() {
    local agents rank agent
    agents=("$(logged "$1" 'script: below agent \K\d+')")
    for rank in 0 1 2; do
        agents+=("$(grep -oP '^PPid:\s+\K\d+' "/proc/$(probe_pid "$1" "$rank")/status")")
    done
    for agent in "${agents[@]}"; do
        grep -q '^autoresume-agen' "/proc/$agent/comm" || return
        grep -H ctxt_switches /proc/"$agent"/task/*/status || return
    done
}

# Thirty steps span three glances for hangs. The looks of a start may still be ebbing, so this is awaited.
sleeps_for_thirty_steps() {
    local before step
    step=$(shown_step "$1") && before=$(wake_ups "$1") || return
    await has_passed "$1" $((step + 30))
    [[ $(wake_ups "$1") == "$before" ]]
}

@test "no thread of any agent wakes while ranks train, and the status follows their steps" {
    job=$(submit --nodes=3 --auto-resume --ckpt-interval=off --auto-resume-hang=4s go-on.sh \
        srun probe --steps 100000 --step-ms 100)
    await_log "$job" 'probe\[[012]\]: started' 3
    await sleeps_for_thirty_steps "$job"
}
