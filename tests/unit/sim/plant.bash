# Links a program of the simulation with one line changed in a copy of a file of one of the two
# cores. For the planted-bugs scripts, which each define `catches`.

read -ra compile <<<"${SIM_COMPILE:?run this with make check}"
read -ra link <<<"${SIM_LINK:?}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
core=coordinator cases=0 failed=0

# link_with FILE RIGHT WRONG LIB...: makes $work/planted.
link_with() {
    local source
    source=$(<"${srcdir:?}/plugin/$core/core/$1")
    if [[ $source != *"$2"* ]]; then
        echo "# $1 no longer has '$2'; plant this bug in what has replaced it"
        return 1
    fi
    printf '%s\n' "${source/"$2"/"$3"}" >"$work/planted.c"
    # The copy comes before the library, so the linker leaves the library's own file out.
    "${compile[@]}" -w -O0 -g0 -c -o "$work/planted.o" "$work/planted.c" &&
        "${link[@]}" -Wl,--strip-debug -o "$work/planted" "$work/planted.o" "${@:4}"
}

# plant NAME FILE RIGHT WRONG EXPECTATION...
plant() {
    local verdict=ok
    catches "${@:2}" || verdict='not ok' failed=1
    echo "$verdict $((++cases)) - the simulation catches $1"
}

conclude() {
    echo "1..$cases"
    exit "$failed"
}
