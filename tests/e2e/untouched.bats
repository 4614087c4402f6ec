#!/usr/bin/env bats
# A job without our options runs as it would on a cluster without the plugin.
load helpers

# All that a job's commands could ask of the controller; the rest is the daemons' own traffic.
count_rpcs() {
    sdiag | awk '$1 ~ /^REQUEST_/ && $1 !~ /STATS_INFO|PING|COMPLETE|CONTROL_STATUS/ {
        match($0, /count:[0-9]+/); print $1, substr($0, RSTART, RLENGTH) }' | grep -v ':0$' | sort
}

# observe NAME [SBATCH OPTION...]: writes NAME.rpcs, NAME.script and NAME.task. It waits on a file,
# since asking Slurm would be counted.
observe() {
    local job
    sdiag --reset
    job=$(submit --nodelist="${SANDBOX_NODES%% *}" "${@:2}" job.sh "$1")
    await test -e "$1.done"
    count_rpcs >"$1.rpcs"
    await_state "$job" COMPLETED
    job_field "$job" Requeue >>"$1.script"
    cat "$(log_of "$job")" >>"$1.script"
}

# bats test_tags=promise:5
@test "a job without our options has no extra process, variable or RPC" {
    private_sandbox --conf=JobRequeue=0
    write_script look <<'END'
stepd=$1
until [[ $(<"/proc/$stepd/comm") == slurmstepd ]]; do
    echo "below $(<"/proc/$stepd/comm")"
    stepd=$(($(ps -o ppid= "$stepd")))
done
ps -o comm= --ppid "$stepd" | sort
compgen -e | sort
ls /proc/self/fd
END
    write_script job.sh <<'END'
./look $$ >"$1.script"
srun bash -c './look $$; true' >"$1.task"
touch "$1.done"
END
    observe loaded
    observe resuming --auto-resume
    : >"$SANDBOX_DIR/plugstack.conf"
    refute submit --auto-resume job.sh
    observe absent

    grep REQUEST_SUBMIT_BATCH_JOB absent.rpcs
    for part in script task rpcs; do
        diff {absent,loaded}."$part"
        refute cmp --quiet {absent,resuming}."$part"
    done
}

@test "sbatch without our options starts no program of ours, and reads no site file" {
    as_user strace -f -o plain -e trace=%file sbatch --hold --wrap true
    as_user strace -f -o ours -e trace=%file sbatch --hold --auto-resume --wrap true
    grep -q autoresume.so plain
    for name in autoresume-preflight autoresume.yaml; do
        refute grep "$name" plain
        grep -q "$name" ours
    done
}
