# Counts single test cases across suites. The file $TALLY has a line for each: pass, fail or skip,
# then its name. Sourced by quickstart and .ci/.

failed_before=0

# Starts a tally, unless .ci/run has named one to add to. Takes the EXIT trap.
tally_open() {
    TALLY=${AUTORESUME_TALLY-}
    if [[ -z $TALLY ]]; then
        TALLY=$(mktemp)
        trap 'rm -f "$TALLY"' EXIT
    fi
    failed_before=$(tally_count fail)
}

tally_count() {
    grep -c "^$1 " "$TALLY" || true
}

# tally_suite NAME COMMAND...: runs a suite that adds its own lines. One that fails without naming
# a failed case, or that has no case at all, counts as a failure itself.
tally_suite() {
    local name=$1 failures cases status=0
    shift
    say "$name (at $SECONDS s)"
    failures=$(tally_count fail) cases=$(wc -l <"$TALLY")
    "$@" || status=$?
    if ((status != 0 && failures == $(tally_count fail) || cases == $(wc -l <"$TALLY"))); then
        echo "fail $name" >>"$TALLY"
    fi
}

# tally_check NAME COMMAND...: counts the command as one case.
tally_check() {
    local verdict=pass
    say "$1 (at $SECONDS s)"
    "${@:2}" || verdict=fail
    echo "$verdict $1" >>"$TALLY"
}

# tally_tap PREFIX FILE
tally_tap() {
    awk -v prefix="$1" '/^(not )?ok [0-9]/ {
        verdict = tolower($0) ~ /# skip/ ? "skip" : /^ok/ ? "pass" : "fail"
        sub(/^(not )?ok [0-9]+ (- )?/, "")
        print verdict, prefix ": " $0
    }' "$2" >>"$TALLY"
}

# unit_tests BUILD_DIR: cmocka's programs count case by case, and any other test as one.
unit_tests() {
    local result name before status=0
    find "$1" -name '*.trs' -delete
    CMOCKA_MESSAGE_OUTPUT=TAP VERBOSE=1 make -s -C "$1" -j "$(nproc)" check || status=$?
    while read -r result; do
        name=${result#"$1"/} name=${name%.trs} before=$(wc -l <"$TALLY")
        tally_tap "$name" "${result%.trs}.log"
        case $(sed -n 's/^:global-test-result: //p' "$result") in
        PASS) ((before < $(wc -l <"$TALLY"))) || echo "pass $name" >>"$TALLY" ;;
        SKIP) echo "skip $name: $(head -n 1 "${result%.trs}.log")" >>"$TALLY" ;;
        *) grep -qF "fail $name: " "$TALLY" || echo "fail $name" >>"$TALLY" ;;
        esac
    done < <(find "$1" -name '*.trs' | sort)
    return "$status"
}

# tally_junit PYTHON FILE
tally_junit() {
    "$1" - "$2" >>"$TALLY" <<'END'
import sys
from xml.etree import ElementTree

for case in ElementTree.parse(sys.argv[1]).iter("testcase"):
    name = f"{case.get('classname')}: {case.get('name')}"
    if case.find("failure") is not None or case.find("error") is not None:
        print("fail", name)
    elif (skipped := case.find("skipped")) is not None:
        print("skip", name, "#", *skipped.get("message", "").split())
    else:
        print("pass", name)
END
}

# Ends with the line "N passed, N failed", and fails if any case did since tally_open.
tally_report() {
    echo
    sed -n 's/^skip /skipped: /p; s/^fail /FAILED: /p' "$TALLY"
    echo "$(tally_count pass) passed, $(tally_count fail) failed"
    (($(tally_count fail) == failed_before))
}
