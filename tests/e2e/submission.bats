#!/usr/bin/env bats
# What a job knows of its submission, and how that tells its run from another job's.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

@test "every attempt of every task has its submission's facts, and a nested job has its own" {
    write_script show <<'END'
tr '\0' '\n' </proc/$1/environ | grep '^submi' | sort | paste -sd ' '
env | grep ^SLURM_SPANK_
exit 0
END
    write_script inner.sh <<<"$WORK/show \$PPID"
    write_script train.sh <<END
$WORK/show \$PPID
[[ \$SLURM_ARRAY_TASK_ID\$AUTORESUME_ATTEMPT != 10 ]] ||
    $(command -v sbatch) --parsable --auto-resume --export=ALL inner.sh >inner
$(command -v probe) --steps 9000 --step-ms 50 --last-attempt 1
END
    job=$(submit_short --export=NONE --array=1,2 --output=all.out train.sh)
    await_state "${job}_1" COMPLETED
    await_state "${job}_2" COMPLETED
    facts=$(grep -m 1 ^submi all.out)
    assert_match "$facts" '^submission=[0-9a-f]{16} submitted-limit=00:05:00$'
    assert_equal "$(grep -cx "$facts" all.out)" 4
    refute grep SLURM_SPANK_ all.out

    await_state "$(<inner)" COMPLETED
    assert_log "$(<inner)" '^submission=[0-9a-f]{16} submitted-limit=$'
    refute_log "$(<inner)" "${facts% *}"
}
