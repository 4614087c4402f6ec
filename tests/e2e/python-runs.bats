#!/usr/bin/env bats
# Several trainings in one Python process, each with a dir= of its own.

load helpers

# bats test_tags=long
@test "two fits and two Trainers in one process each resume their own run" {
    heavy
    export HF_HUB_OFFLINE=1 DEADLINE=500
    job=$(submit_long --wrap "python $JOBS/two_fits.py")
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    refute_log "$job" Traceback

    starts=$(logged "$job" '^\w+ starts at \d+ with \d' | sed -E 's/at [1-9][0-9]*/later/' | paste -sd ,)
    assert_equal "${starts// starts/}" "fit1 at 0 with 1,fit2 at 0 with 2,fit2 later with 2,\
train1 at 0 with 3,train2 at 0 with 4,train2 later with 4"
    ends=$(logged "$job" '^\w+ ends \K.*' | tail -n 4 | paste -sd ,)
    assert_equal "$ends" 'at 40 with 1,at 40 with 2,at 40 with 3,at 40 with 4'
    assert_equal "$(logged "$job" ' starts at .* as \K\w+' | uniq | sort -u | wc -l)" 4 "the number of ids"
    assert_equal "$(logged "$job" ' starts at .* as \K\w+' | uniq | wc -l)" 4 "the ids in a row"
}
