# Gives the sandbox slurmdbd and MariaDB, which has only a socket, in a folder closed to others.
# shellcheck disable=SC2154 # contrib/sandbox sets the variables.

ask_database() {
    mariadb --no-defaults --socket="$dir/db/socket" --execute="$1"
}

accounting_conf() {
    cat <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$((port + 4))
AccountingStoragePass=$dir/run/munge.socket
END
}

# Up to 23.02 slurmdbd wants a name, and from 25.11 it does not know the name nobody.
slurmdbd_user() {
    if (($(slurm_year) < 24)); then id -un; else echo "$EUID"; fi
}

write_slurmdbd_conf() {
    install -m 600 /dev/stdin "$dir/slurmdbd.conf" <<END
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.socket
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$((port + 4))
SlurmUser=$(slurmdbd_user)
PidFile=$dir/run/dbd.pid
LogFile=$dir/log/dbd.log
MessageTimeout=30
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=$(id -un)
END
}

start_accounting() {
    database_options=(--no-defaults --datadir="$dir/db" --tmpdir="$dir/db"
        --innodb-buffer-pool-size=16M --innodb-log-file-size=8M --innodb-use-native-aio=0
        --innodb-flush-log-at-trx-commit=0 --loose-innodb-snapshot-isolation=0)
    write_slurmdbd_conf
    mkdir -m 700 "$dir/db"
    logged_step db-install mariadb-install-db "${database_options[@]}" --skip-name-resolve \
        --skip-test-db
    bring_up db
    # Where slurmdbd has to create it, MariaDB 11.8's client library fails its next query.
    logged_step db-install ask_database 'create database slurm_acct_db'
    bring_up dbd
    logged_step accounts add_accounts
}

# sreport counts a user's time only under an account. From 25.11 nobody's jobs get none.
add_accounts() {
    sacctmgr --immediate add cluster "$(sed -n 's/^ClusterName=//Ip' "$dir/slurm.conf")" &&
        sacctmgr --immediate add account sandbox &&
        sacctmgr --immediate add user "$user" Account=sandbox
}

# logged_step NAME COMMAND...
logged_step() {
    PATH=$daemon_path "${@:2}" &>>"$dir/log/$1.out" && return
    tail -n 15 "$dir/log/$1.out" >&2
    die "$2 failed; its log is $dir/log/$1.out"
}
