# Freezes the file system that a test has mounted on ./disk.

# A frozen file system holds its writers in the kernel, as a dead file server does. It thaws by
# itself should this test be killed.
freeze() {
    mountpoint --quiet disk
    mkfifo thaw
    setsid bash -c 'read -r _ <thaw; fsfreeze --unfreeze disk' 3>&- &
    thawer=$!
    exec {frozen}>thaw
    fsfreeze --freeze disk
}

thaw() {
    exec {frozen}>&-
    frozen=''
    wait "$thawer"
}
