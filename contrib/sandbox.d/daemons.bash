# Starts the sandbox's daemons, and waits until they answer.
# shellcheck disable=SC2154 # contrib/sandbox sets the variables.

start_daemon() {
    local library='' wrap own_pids=(unshare --pid --fork --mount-proc)
    [[ ! -L $dir/preload ]] || library=$(readlink "$dir/preload")
    wrap=(env ${library:+"LD_PRELOAD=$library"})
    [[ -z $rename_host ]] ||
        wrap=(env "LD_PRELOAD=libnss_wrapper.so${library:+:$library}" NSS_WRAPPER_HOSTNAME=localhost)
    # shellcheck disable=SC2016 # The inner shell expands these.
    [[ ! -f $dir/passwd ]] || wrap+=(unshare --mount --propagation slave
        sh -c 'mount --bind "$0" /etc/passwd && exec "$@"' "$dir/passwd")
    case $1 in
    munge)
        launch munge munged --foreground --force --key-file="$dir/munge.key" \
            --socket="$dir/run/munge.socket" --pid-file="$dir/run/munge.pid" \
            --seed-file="$dir/run/munge.seed" --origin=127.0.0.1 --group-update-time=-1
        ;;
    db) launch db mariadbd "${database_options[@]}" --user="$(id -un)" --skip-networking \
        --socket="$dir/db/socket" ;;
    dbd) launch dbd env MYSQL_UNIX_PORT="$dir/db/socket" "${wrap[@]}" slurmdbd -D ;;
    ctld) launch ctld "${wrap[@]}" slurmctld -D ;;
    group-*)
        # All the nodes of a --partition. On a real node, /proc does not list the whole cluster.
        ! "${own_pids[@]}" true 2>/dev/null || wrap+=("${own_pids[@]}")
        launch "$1" "${wrap[@]}" xargs -a "$dir/run/$1.nodes" -P 0 -n 1 slurmd -D -N
        ;;
    *) launch "$1" "${wrap[@]}" slurmd -D -N "$1" ;;
    esac
}

answers() {
    case $1 in
    munge) munge --socket="$dir/run/munge.socket" --no-input ;;
    db) ask_database 'select 1' ;;
    dbd) grep -q 'slurmdbd version .* started' "$dir/log/dbd.out" && sacctmgr list cluster ;;
    ctld) grep -q 'Running as primary' "$dir/log/ctld.out" && sinfo ;;
    group-*) (($(grep -c 'slurmd started on' "$dir/log/$1.out") == $(wc -l <"$dir/run/$1.nodes"))) &&
        [[ $(sinfo -h -p "${1#group-}" -o %t) == idle ]] ;;
    *) grep -q 'slurmd started on' "$dir/log/$1.out" &&
        [[ $(sinfo -h -n "$1" -o %t) =~ ^(idle|mix|alloc|comp|drain|drng)$ ]] ;;
    esac
}

has_died() {
    [[ -s $dir/run/$1.daemon ]] && ! birth_of "$(<"$dir/run/$1.daemon")"
}

bring_up() {
    local name deadline=$((SECONDS + 60))
    for name; do
        [[ ! -e $dir/log/$name.out ]] || mv "$dir/log/$name.out" "$dir/log/$name.out.old"
        start_daemon "$name"
    done
    for name; do
        until answers "$name" &>/dev/null; do
            if has_died "$name" || ! is_kept "$name" || ((SECONDS > deadline)); then
                tail -n 15 "$dir/log/$name.out" >&2
                die "$name did not come up; its log is $dir/log/$name.out"
            fi
            sleep 0.1
        done
    done
}
