# Writes the sandbox's configuration.
# shellcheck disable=SC2154 # contrib/sandbox sets the variables.

# Starts that run at the same moment cannot yet see each other's ports. So each holds a folder of
# this name and its first port, until its daemons listen.
port_claim=/tmp/autoresume-sandbox-port

# Five ports, and one for each further node, rounded up to fives.
port_count() {
    echo $((5 + (${more_nodes:-0} + 4) / 5 * 5))
}

# claim_ports FIRST COUNT takes all or none.
claim_ports() {
    (($2 > 0)) || return 0
    mkdir "$port_claim.$1" 2>/dev/null || return
    claim_ports $(($1 + 5)) $(($2 - 5)) || ! rmdir "$port_claim.$1"
}

# Claims ports below the ephemeral range.
free_ports() {
    local try port count
    count=$(port_count)
    for ((try = 0; try < 100; try++)); do
        port=$((20000 + ($$ + try * 997) % (2401 - count / 5) * 5))
        claim_ports "$port" "$count" || continue
        if [[ -z $(ss -Htan "sport >= :$port and sport < :$((port + count))") ]]; then
            echo "$port"
            return
        fi
        release_ports
    done
    die "found no $count free ports between 20000 and 32000"
}

release_ports() {
    seq -f "$port_claim.%g" "$port" 5 $((port + $(port_count) - 1)) | xargs rmdir || true
}

default_conf() {
    cat <<END
ClusterName=sandbox
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
SlurmUser=$EUID
SlurmdUser=$EUID
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.socket,cred_expire=$cred_expire
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/ctld.pid
SlurmdPidFile=$dir/run/%n.pid
SlurmctldLogFile=$dir/log/ctld.log
SlurmdLogFile=$dir/log/%n.log
PlugStackConfig=$dir/plugstack.conf
ProctrackType=proctrack/$proctrack
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=100000
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=15
MessageTimeout=30
MinJobAge=3600
END
    [[ -z $accounting ]] || accounting_conf
    [[ -z $gpus ]] || echo GresTypes=gpu
    [[ -z $rename_host ]] || echo "TaskProlog=$dir/task-prolog"
}

# Copies slurm.conf's lines, but for those that a --conf replaces, and then adds those of --conf.
merge_conf() {
    local line key extra
    while read -r line; do
        key=${line%%=*}
        for extra in "${conf[@]}"; do
            [[ $key =~ ^(Node|Partition)Name$ || ${extra,,} != "${key,,}="* ]] || continue 2
        done
        echo "$line"
    done
    printf '%s\n' "${conf[@]}"
}

default_nodes() {
    local i
    for i in 0 1 2; do
        echo "NodeName=${nodes[i]} NodeHostname=localhost NodeAddr=127.0.0.1" \
            "Port=$((port + 1 + i)) CPUs=256 RealMemory=1000000${gpus:+ Gres=gpu:$gpus}"
    done
    echo "PartitionName=main Nodes=${nodes[0]%-1}-[1-3] Default=YES MaxTime=INFINITE State=UP"
}

# The nodes of each --partition. Their numbers go on from 4, and their ports from slurmdbd's.
partition_nodes() {
    local partition i last=3 first stem=${nodes[0]%-1}
    for partition in "${partitions[@]}"; do
        first=$((last + 1)) last=$((last + ${partition#*:}))
        for ((i = first; i <= last; i++)); do
            echo "NodeName=$stem-$i NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1 + i))"
        done
        echo "PartitionName=${partition%:*} Nodes=$stem-[$first-$last]"
        seq -f "$stem-%g" "$first" "$last" | tee "$dir/run/group-${partition%:*}.nodes" |
            env -C "$dir/spool" xargs mkdir
    done
}

slurm_year() {
    PATH=$daemon_path slurmd -V | sed -E 's/[^ ]* ([0-9]+).*/\1/'
}

# slurmd loads a cgroup plugin even when it tracks nothing with it, and v2's wants systemd.
write_cgroup_conf() {
    if [[ -n $cgroup_conf ]]; then
        cat "$cgroup_conf"
    elif [[ $proctrack == linuxproc ]] && (($(slurm_year) >= 25)); then
        echo CgroupPlugin=disabled
    else
        echo CgroupPlugin=cgroup/v1
    fi
}

write_files() {
    mkdir -p "$dir"/{run,log,state,home} "${nodes[@]/#/$dir/spool/}"
    [[ -z $preload ]] || ln -s "$preload" "$dir/preload"
    (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
    { default_conf && default_nodes && partition_nodes; } | merge_conf >"$dir/slurm.conf"
    write_cgroup_conf >"$dir/cgroup.conf"
    # Slurm ignores a GPU that has no device file.
    [[ -z $gpus ]] || cut -d, -f"1-$gpus" <<<'Name=gpu File=/dev/zero,/dev/full' >"$dir/gres.conf"
    cat "$site_file" >"$dir/autoresume.yaml"
    echo "${plugin:+$need $plugin config=$dir/autoresume.yaml ${plugin_args[*]}}" \
        >"$dir/plugstack.conf"
    # Gives the new host name to jobs that were submitted with --export=NONE.
    printf '%s\n' '#!/bin/sh' 'echo export LD_PRELOAD=libnss_wrapper.so' \
        'echo export NSS_WRAPPER_HOSTNAME=localhost' >"$dir/task-prolog"
    chmod +x "$dir/task-prolog"
    ((EUID)) || give_login
}

# For --export=NONE slurmd logs in as the job's user, and nobody has no login. Older versions then
# read a file. Newer ones hold the job, so their daemons are shown a passwd file of their own.
give_login() {
    chown "$user:" "$dir/home"
    if (($(slurm_year) < 25)); then
        mkdir "$dir/state/env_cache"
        printf '%s\n' PATH=/usr/local/bin:/usr/bin:/bin "HOME=$dir/home" "USER=$user" \
            "LOGNAME=$user" >"$dir/state/env_cache/$user"
    elif unshare --mount true 2>/dev/null; then
        sed -E "/^$user:/ s|[^:]*:[^:]*\$|$dir/home:/bin/bash|" /etc/passwd >"$dir/passwd"
    fi
}
