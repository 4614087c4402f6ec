# Keeps the sandbox's daemons. Each runs under a keeper, whose parent (tini) adopts every orphan
# below it. So a keeper can find and end all that its daemon started, with no root, cgroup or PID
# namespace.
# shellcheck disable=SC2154 # contrib/sandbox sets the variables.

# Sets $birth to a live process's start time, which tells it from a later one with the same pid.
birth_of() {
    local stat fields
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    read -ra fields <<<"${stat##*) }"
    birth=${fields[19]}
    [[ ${fields[0]} != Z ]]
}

owner_lives() {
    [[ -z $owner ]] || { birth_of "$owner" && [[ $birth == "$owner_birth" ]]; }
}

# Lists all below tini but the keeper and its own helpers, which share its process group.
kept_processes() {
    ps -e -o pid=,ppid=,pgid= | awk -v top="$PPID" -v keeper=$$ '
        { parent[$1] = $2; if ($3 != keeper) other[$1] = 1 }
        END {
            for (pid in other) {
                for (up = parent[pid]; up != top && up in parent; up = parent[up]) {}
                if (up == top) print pid
            }
        }'
}

sweep() {
    local names=("$1") name cgroups=() pids
    [[ ! -f $dir/run/$1.nodes ]] || mapfile -t names <"$dir/run/$1.nodes"
    for name in "${names[@]}"; do
        [[ ! -d $freezer/slurm_$name ]] || cgroups+=("$freezer/slurm_$name")
    done
    while mapfile -t pids < <(kept_processes) && ((${#pids[@]})); do
        kill -KILL "${pids[@]}" 2>/dev/null
        # A frozen process dies only once it is thawed.
        ((${#cgroups[@]} == 0)) || find "${cgroups[@]}" -name freezer.state -exec \
            sh -c 'for state; do echo THAWED >"$state"; done' sh {} +
        sleep 0.05
    done
    ((${#cgroups[@]} == 0)) || find "${cgroups[@]}" -depth -type d -delete
}

keep() {
    local name=$1 own=$dir/run/$1 signalled='' daemon
    shift
    set +e
    trap 'signalled=1' TERM INT HUP
    # bash has a background command ignore SIGINT, which Slurm 26.05 would pass on to every task.
    setsid env --default-signal "$@" 8>&- 9>&- &
    daemon=$!
    echo "$daemon" >"$own.daemon"
    # The order is a file, and the pipe only wakes us: a read that times out may tear a word.
    while [[ -z $signalled && ! -e $own.term && ! -e $own.kill && -p $own.orders ]] && owner_lives; do
        read -r -t 1 -u 8
    done
    if [[ -e $own.term ]] && kill -TERM "$daemon"; then
        timeout --foreground 10 tail --pid="$daemon" -s 0.05 -f /dev/null
    fi
    sweep "$name"
}

is_kept() {
    [[ -e $dir/run/$1.lock ]] && ! flock -n -s "$dir/run/$1.lock" true
}

# The lock is held for as long as the keeper lives.
launch() (
    local name=$1 fd
    shift
    # A caller that waits for one of its pipes to close must not wait for a daemon.
    for fd in "/proc/$BASHPID/fd/"*; do
        fd=${fd##*/}
        ((fd < 3 || fd == 255)) || exec {fd}>&-
    done
    rm -f "$dir/run/$name".{orders,daemon,term,kill}
    mkfifo -m 600 "$dir/run/$name.orders"
    exec 8<>"$dir/run/$name.orders" 9>"$dir/run/$name.lock"
    flock 9
    cd /
    # slurmdbd sums usage by the hours of its time zone, which must be that of sreport.
    env -i PATH="$daemon_path" SLURM_CONF="$dir/slurm.conf" ${TZ:+"TZ=$TZ"} \
        setsid -f tini -s -- "$self" keep "$dir" "$name" "$@" </dev/null &>>"$dir/log/$name.out"
)

dismiss() {
    local order=$1 name
    shift
    for name; do
        is_kept "$name" || continue
        : >"$dir/run/$name.$order"
        echo 1<>"$dir/run/$name.orders"
    done
    for name; do
        [[ ! -e $dir/run/$name.lock ]] || flock -s -w 60 "$dir/run/$name.lock" true ||
            die "$name has processes that do not die; see $dir/log/$name.out"
    done
}
