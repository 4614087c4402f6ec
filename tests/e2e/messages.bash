# Matches the product's words by their codes in messages.txt. Loaded by helpers.bash.
#
# A MESSAGE is `CODE [NAME=PATTERN...]`, and CODE may be a choice, as in 'one|other'. A PATTERN is
# Perl's, and fills the message's <NAME>; @CODE in it stands for that message. An unknown code or
# name is a failure, also in a refutation.

MESSAGES=${BASH_SOURCE[0]%/*}/messages.txt

# The table's text, with all that is special in a pattern escaped.
text_of() {
    sed -n "/^$1  */ { s///; s/[][\\\\.*+?^\$(){}|]/\\\\&/g; p; }" "$MESSAGES" | grep . ||
        fail "$MESSAGES has no code '$1'"
}

# Prints a PATTERN with each @CODE written out.
expand_codes() {
    local pattern=$1 code words
    while [[ $pattern =~ @([a-z_]+) ]]; do
        code=${BASH_REMATCH[1]}
        words=$(pattern_of "$code") || return
        pattern=${pattern/"@$code"/"$words"}
    done
    echo "$pattern"
}

# pattern_of MESSAGE: prints its Perl pattern. With NAME=?, only that part is the match.
pattern_of() {
    local code text name detail pattern='' closing whole_number='(?!(?<=\d)\d)'
    local -A details=()
    for detail in "${@:2}"; do
        details[${detail%%=*}]=$(expand_codes "${detail#*=}") || return
    done
    for code in ${1//|/ }; do
        text=$(text_of "$code") || return
        for name in "${!details[@]}"; do
            [[ $text == *"<$name>"* ]] || fail "the message $code has no <$name>" || return
        done
        pattern+=${pattern:+|} closing=''
        [[ $text != '\^'* ]] || pattern+='(?<=autoresume: )' text=${text#'\^'}
        while [[ $text =~ ^([^\<]*)\<([a-z]+)\>(.*) ]]; do
            pattern+=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]} text=${BASH_REMATCH[3]}
            case ${details[$name]-} in
            '') pattern+='.*' ;;
            '?') pattern+='\K[^\r]+(?=' closing=')' ;;
            *) pattern+="$whole_number(?:${details[$name]})$whole_number" ;;
            esac
        done
        pattern+=$text$closing
    done
    echo "(?:${pattern:?no code was given})"
}

# In a job's log. As for events, assert_ takes an exact COUNT, and await_ a least one.

# said JOB MESSAGE: prints each match, and fails if there is none. `said 7 saved step=?` prints steps.
said() {
    local pattern
    pattern=$(pattern_of "${@:2}") && logged "$1" "autoresume: .*?$pattern"
}

# count_said JOB MESSAGE
count_said() {
    local pattern
    pattern=$(pattern_of "${@:2}") || return
    [[ -f $WORK/slurm-$1.out ]] || fail "job $1 has no log" || return
    count_lines "autoresume: .*$pattern" "$WORK/slurm-$1.out"
}

# has_said JOB MESSAGE: for a wait that must not ask Slurm.
has_said() {
    said "$@" &>/dev/null
}

# assert_said JOB [COUNT] MESSAGE
assert_said() {
    assert_counted count_said "$@"
}

# refute_said JOB MESSAGE
refute_said() {
    assert_said "$1" 0 "${@:2}"
}

# await_said JOB [COUNT] MESSAGE
await_said() {
    local job=$1 count=1 pattern
    [[ $2 != [0-9]* ]] || { count=$2 && shift; }
    pattern=$(pattern_of "${@:2}") || return
    await_job "$job" has_lines "$count" "autoresume: .*$pattern" "$WORK/slurm-$job.out"
}

# In what a command has printed

# assert_says TEXT MESSAGE
assert_says() {
    local pattern
    pattern=$(pattern_of "${@:2}") || return
    grep -qaP -- "$pattern" <<<"$1" || fail "no '${*:2}' in: $1"
}

# refute_says TEXT MESSAGE
refute_says() {
    local pattern
    pattern=$(pattern_of "${@:2}") && refute grep -aP -- "$pattern" <<<"$1"
}
