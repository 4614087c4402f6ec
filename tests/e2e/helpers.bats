#!/usr/bin/env bats
# The helpers fail when they should, and the table of messages is true.

load helpers

codes() {
    grep -oP '^[a-z_]+' "$MESSAGES"
}

# The texts of the installed programs, in which the compiler has joined what the source splits over
# lines, and the Python package.
product_texts() {
    find "$STAGE/root" -type f \( -perm -u+x -o -name '*.so*' \) -exec strings --data {} + | sort -u
    find "$SOURCE_DIR/contrib/python/autoresume" -name '*.py' -exec cat {} +
}

in_product() {
    local text conversions='(?:%[.*\\d]*[lzh]*[a-z]|\\{[^}]*\\})+'
    text=$(text_of "$1" | sed -E "s/^.\^//; s/<[a-z]+>/$conversions/g")
    grep -qaP -- "${text:?}" texts
}

@test "the product has each message of the table" {
    product_texts >texts
    gone=$(for code in $(codes); do in_product "$code" || echo "$code"; done)
    assert_equal "$gone" '' 'what the product no longer says'

    echo 'reworded    step <step> was saved by <ranks> rank' >table
    MESSAGES=table refute in_product reworded
}

@test "each code is in the table once, and some case uses it" {
    assert_silent uniq --repeated <(codes | sort)
    grep -hE '_(said|says|stopped)|\bsaid |(pattern|text)_of |saved_step |check_|@[a-z]' \
        "$SOURCE_DIR"/tests/{e2e,vm,cluster}/*.bats "$SOURCE_DIR"/tests/e2e/*.bash \
        "$SOURCE_DIR"/tests/unit/scenarios/*.c | grep -oE '[a-z_]+' >words
    assert_equal "$(codes | grep -vxFf words)" '' 'what no case uses'
}

@test "the assertions on events and messages fail when they should" {
    job=$(submit_long --wrap='probe --steps 120 --save-every 60')
    await_state "$job" COMPLETED

    assert_event "$job" 2 commit attempt=0 for_stop=false
    assert_event "$job" ended ending=finished
    await_event "$job" 2 commit
    assert_equal "$(event_values "$job" step commit | xargs)" '60 120'
    assert_equal "$(event_values "$job" reason commit step=60)" unasked
    refute_event "$job" commit step=12
    refute_event "$job" requeue
    refute assert_event "$job" requeue
    refute assert_event "$job" 1 commit
    refute await_event "$job" 3 commit
    refute refute_event "$job" commit step=120
    refute refute_event "$job" comit
    refute refute_event "$job" commit setp=1
    refute refute_event "$job" end detail=@no_such_code
    refute refute_event "${job}0" requeue
    ONLY_IN=elsewhere refute refute_event "$job" requeue

    assert_said "$job" 2 saved ranks=1
    await_said "$job" 2 'warning|saved'
    assert_equal "$(said "$job" saved step='?' | xargs)" '60 120'
    refute_said "$job" saved step='12|20'
    refute assert_said "$job" warning
    refute assert_said "$job" 1 saved
    refute await_said "$job" 3 saved
    refute refute_said "$job" saved step=120
    refute refute_said "$job" no_such_code
    refute refute_said "$job" 'warning|no_such_code'
    refute refute_said "$job" saved setp=1
    refute refute_said "$job" saved rest=@no_such_code
    refute refute_said "${job}0" warning
    refute refute_says '' no_such_code
    refute assert_says 'job 17 is known' unknown_job job=17
}

@test "the log assertions fail when they should" {
    job=$(submit --wrap='echo one; echo one; exit 3')
    await_state "$job" FAILED
    assert_log_count "$job" '^one$' 2
    assert_exit_code "$job" 3
    assert_attempts "$job" 1
    refute assert_log "$job" two
    refute refute_log "$job" one
    refute refute_log 0 one
    refute await_log "$job" one 3
    refute await_state "$job" COMPLETED
    refute assert_attempts "$job" 2
    DEADLINE=0 refute await false
    refute refute grep one no-such-file
    refute refute is_gone ''
    refute assert_silent checkpoints no-such-folder
}
