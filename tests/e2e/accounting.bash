# What the tests on a real slurmdbd share; a .bats file loads it after helpers.

need_accounting() {
    PATH=$PATH:/usr/sbin hash slurmdbd mariadbd || skip "accounting needs slurmdbd and MariaDB"
}

# accounting_sandbox [OPTION...]: private_sandbox, with slurmdbd.
accounting_sandbox() {
    need_accounting
    private_sandbox --accounting "$@"
}

# rows_of JOB FIELDS: a line for each attempt, oldest first, with sacct's FIELDS parted by |, and
# times as seconds since 1970.
rows_of() {
    SLURM_TIME_FORMAT=%s sacct --allocations --duplicates --noheader --parsable2 --jobs="$1" \
        --format="$2"
}

# await_rows JOB ATTEMPTS: slurmctld tells slurmdbd of an attempt's end some seconds after it.
await_rows() {
    await has_ended_rows "$@"
}

has_ended_rows() {
    (($(rows_of "$1" End | grep -c '^[0-9]') >= $2))
}
