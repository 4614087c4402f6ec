# The sandbox as three virtual machines. Each qemu has a keeper, as a daemon has. Their network is a
# fourth qemu that only passes frames between Unix sockets, and commands go in by ssh over a serial
# port, so nothing listens on any address of this host.
# shellcheck disable=SC2154 # contrib/sandbox sets the variables.

machines=(head n1 n2)
setup=${self%/*}/setup

check_vm_host() {
    local tool
    ((EUID == 0)) || die "--machines makes a Debian root, so it needs root"
    for tool in qemu-system-x86_64 qemu-img ssh ssh-keygen socat tini flock setsid mke2fs; do
        PATH=$daemon_path command -v "$tool" >/dev/null ||
            die "$tool is missing; run: apt-get install qemu-system-x86 qemu-utils openssh-client socat tini"
    done
    [[ -z $debs ]] || compgen -G "$debs/autoresume_*.deb" >/dev/null ||
        die "$debs holds no autoresume_*.deb; run make deb on Debian $suite"
    [[ -z $plugin$gpus$cgroup_conf$proctrack ]] ||
        die "--machines takes --debs, --show, --site-file, --conf and --owner, and no other option"
}

# In a subshell, since that file has a die of its own.
make_disks() (
    local name IFS=,
    # shellcheck source=contrib/setup/debian-packages.bash
    source "$setup/debian-packages.bash"
    ssh-keygen -q -t ed25519 -N '' -f "$dir/run/key"
    machines_conf | merge_conf >"$dir/slurm.conf"
    cat "$site_file" >"$dir/autoresume.yaml"
    printf '%s\n' "$shown" >"$dir/shown"
    logged_step image "$setup/debian-root" "$suite" --with="${vm_packages[*]}" --read="${self%/*}" \
        ${debs:+"--read=$debs"} --write="$dir" -- "$self.d/make-image" "$dir" "$debs"
    for name in "${machines[@]}"; do
        qemu-img create -q -f qcow2 -b root.img -F raw "$dir/disks/$name.qcow2"
    done
    PATH=$daemon_path mke2fs -q -t ext4 -O quota -E lazy_journal_init=1 "$dir/disks/export.img" 20G >/dev/null
)

# All that is not here is as Slurm has it by default, the delays above all.
machines_conf() {
    cat <<END
ClusterName=sandbox
SlurmctldHost=head
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=head
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
Prolog=/etc/slurm/prolog
Epilog=/etc/slurm/epilog
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
NodeName=n[1-2] CPUs=64 RealMemory=3000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
END
}

# Some hosts have a /dev/kvm that boots no ordinary kernel. With no root to mount, one that works
# panics within a second or two, and qemu ends.
find_accelerator() {
    if timeout 5 qemu-system-x86_64 -accel kvm -cpu host -nodefaults -display none -no-reboot \
        -kernel "$dir/disks/vmlinuz" -append panic=-1 </dev/null &>"$dir/log/kvm.out"; then
        echo -accel kvm -cpu host -smp 2
    else
        echo -accel tcg -cpu Westmere
    fi
}

start_switch() {
    local name ports=()
    for name in "${machines[@]}"; do
        ports+=(-netdev "stream,id=$name,server=on,addr.type=unix,addr.path=$dir/run/$name.net"
            -netdev "hubport,id=to-$name,hubid=0,netdev=$name")
    done
    launch switch qemu-system-x86_64 -machine none -nodefaults -display none "${ports[@]}"
    await_socket switch "$dir/run/n2.net"
}

# await_socket KEEPER PATH
await_socket() {
    local deadline=$((SECONDS + 600))
    until [[ -S $2 ]]; do
        if has_died "$1" || ! is_kept "$1" || ((SECONDS > deadline)); then
            tail -n 15 "$dir/log/$1.out" >&2
            die "$1 did not come up; its logs are in $dir/log"
        fi
        sleep 0.2
    done
}

power_on() {
    local name=$1 number options shown
    number=${name/head/0} number=${number#n}
    read -ra options <"$dir/accelerator"
    read -r shown <"$dir/shown"
    [[ $name != head ]] || options+=(-drive "file=$dir/disks/export.img,format=raw,if=virtio")
    [[ -z $shown ]] ||
        options+=(-virtfs "local,path=$shown,mount_tag=shown,security_model=none,readonly=on,multidevs=remap")
    rm -f "$dir/run/$name".{serial,ssh}
    launch "$name" qemu-system-x86_64 -m 3G -nodefaults -display none -device virtio-rng-pci \
        -kernel "$dir/disks/vmlinuz" -initrd "$dir/disks/initrd" \
        -append "console=ttyS0 quiet net.ifnames=0 mitigations=off systemd.hostname=$name" \
        -drive "file=$dir/disks/$name.qcow2,format=qcow2,if=virtio" -serial "file:$dir/log/$name.console" \
        -netdev "stream,id=net,server=off,addr.type=unix,addr.path=$dir/run/$name.net" \
        -device "virtio-net-pci,netdev=net,mac=52:54:00:00:00:0$number,romfile=" \
        -chardev "socket,id=ssh,path=$dir/run/$name.serial,server=on,wait=off" \
        -device virtio-serial-pci -device virtserialport,chardev=ssh,name=ssh "${options[@]}"
    await_socket "$name" "$dir/run/$name.serial"
    # The last bytes on a serial port may wait there until more follow.
    launch "$name-ssh" ssh -F /dev/null -M -N -S "$dir/run/$name.ssh" -i "$dir/run/key" \
        -o "ProxyCommand=socat - UNIX-CONNECT:$dir/run/$name.serial" -o BatchMode=yes \
        -o ServerAliveInterval=1 -o ServerAliveCountMax=3600 \
        -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -c chacha20-poly1305@openssh.com "root@$name"
}

boot() {
    local name
    for name; do power_on "$name"; done
    for name; do
        await_socket "$name-ssh" "$dir/run/$name.ssh"
        on "$name" timeout 600 systemctl start sandbox </dev/null ||
            die "$name did not come up: $(on "$name" journalctl --boot --lines=15 --unit=sandbox)"
    done
}

machines_start() {
    user=ada
    check_vm_host
    claim_folder
    nodes=(n1 n2)
    mkdir -m 700 "$dir"/{run,disks}
    mkdir -p "$dir"/{log,bin}
    echo "${nodes[*]},$user,cgroup,,$owner,$owner_birth,$suite" >"$dir/sandbox.state"
    trap machines_stop EXIT
    trap 'exit 130' INT TERM HUP
    write_commands
    make_disks
    find_accelerator >"$dir/accelerator"
    start_switch
    boot "${machines[@]}"
    trap - EXIT
}

# Slurm's commands, for this host's PATH. They run on the head, as root.
write_commands() {
    local name
    for name in sacct sacctmgr scancel scontrol sinfo squeue; do
        printf '#!/usr/bin/env bash\nexec %q on %q head -- %s "$@" </dev/null\n' "$self" "$dir" "$name" |
            install /dev/stdin "$dir/bin/$name"
    done
}

machines_stop() {
    dismiss kill "${machines[@]/%/-ssh}" "${machines[@]}" switch
    rm -rf "$dir/disks"
}

machines_env() {
    printf 'export %s=%q\n' SANDBOX_DIR "$dir" SANDBOX_USER "$user" SANDBOX_NODES "${nodes[*]}" \
        SANDBOX_PROCTRACK "$proctrack" PATH "$dir/bin:$PATH"
}

need_machine() {
    [[ " ${machines[*]} " == *" ${1-} "* ]] || die "'${1-}' is not one of: ${machines[*]}"
}

# on MACHINE COMMAND...: ssh hands its words to a shell, so each is quoted.
on() {
    local name=$1 word words=()
    for word in "${@:2}"; do words+=("'${word//\'/\'\\\'\'}'"); done
    [[ -S $dir/run/$name.ssh ]] || die "$name is off"
    ssh -F /dev/null -S "$dir/run/$name.ssh" -o ProxyCommand=false "$name" "${words[@]}"
}

machines_on() {
    need_machine "${1-}"
    [[ ${2-} != -- ]] || set -- "$1" "${@:3}"
    (($# > 1)) || die "on needs a command, as in: sandbox on $dir n1 -- uptime"
    on "$@"
}

machines_run() {
    [[ ${1-} != -- ]] || shift
    (($#)) || die "run needs a command, as in: sandbox run $dir -- sinfo"
    on head /usr/local/sbin/as-user "$PWD" "$@"
}

machines_down() {
    case ${1-} in
    ctld | dbd) on head systemctl stop "slurm$1" ;;
    nfs) on head nft add element inet sandbox paused '{ 2049 }' ;;
    *) need_machine "${1-}" && dismiss kill "$1" "$1-ssh" && rm -f "$dir/run/$1.ssh" ;;
    esac
}

machines_up() {
    case ${1-} in
    ctld | dbd) on head systemctl start "slurm$1" ;;
    nfs) on head nft flush set inet sandbox paused ;;
    *)
        need_machine "${1-}"
        ! is_kept "$1" || has_died "$1" || die "$1 is already up"
        dismiss kill "$1" "$1-ssh"
        boot "$1"
        ;;
    esac
}

# machines_part MACHINE [OTHER...]
machines_part() {
    local name others=("${@:2}")
    (($# > 1)) || others=("${machines[@]}")
    for name in "${1-}" "${others[@]}"; do need_machine "$name"; done
    for name in "${others[@]}"; do
        [[ $name == "$1" ]] || on "$1" nft add element inet sandbox parted "{ $name }"
    done
}

machines_join() {
    need_machine "${1-}"
    on "$1" nft flush set inet sandbox parted
}

machines_skew() {
    need_machine "${1-}"
    [[ ${2-} =~ ^[+-]?[0-9]+$ ]] || die "skew needs a number of seconds, as in: sandbox skew $dir n1 -120"
    on "$1" date --set="@$((EPOCHSECONDS + $2))" >/dev/null
}
