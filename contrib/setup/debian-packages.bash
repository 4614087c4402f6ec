# The Debian packages that each kind of work needs. Sourced by host.bash.
# shellcheck disable=SC2034

build_packages=(gcc libc6-dev make autoconf automake libtool pkg-config libjson-c-dev libyaml-dev
    libxxhash-dev libsmartcols-dev libcmocka-dev patchelf)
slurm_packages=(slurmctld slurmd slurm-client munge)
accounting_packages=(slurmdbd mariadb-server-core mariadb-client-core)
sandbox_packages=(tini libnss-wrapper iproute2 procps)
e2e_packages=(bats parallel git strace xz-utils e2fsprogs python3 nodejs)
pytest_packages=(groff-base)
browser_packages=(chromium fonts-dejavu-core)
debootstrap_packages=(debootstrap debian-archive-keyring gpgv)
rpm_packages=(rpm cpio)
deb_packages=(debhelper build-essential)
fuzz_packages=(clang libclang-rt-dev)
lint_packages=(git clang-format clang-tidy clang-tools shellcheck)
programs_packages=(gromacs lammps)

# What a Debian root needs to build the tree and its deb, and to run the end-to-end tests.
root_packages=("${build_packages[@]}" "${slurm_packages[@]}" libslurm-dev "${sandbox_packages[@]}"
    "${e2e_packages[@]}" "${accounting_packages[@]}" "${deb_packages[@]}" python3-venv python3-dev)

# What the sandbox's virtual machines need of the host, and what they hold.
vm_host_packages=(qemu-system-x86 qemu-utils openssh-client socat sshfs)
vm_packages=(linux-image-amd64 busybox-static systemd-sysv udev dbus iproute2 procps nftables kmod e2fsprogs
    openssh-server nfs-kernel-server quota strace python3 "${slurm_packages[@]}" slurmdbd mariadb-server
    libslurm-dev libjson-c5 libyaml-0-2 libsmartcols1 libxxhash0)
