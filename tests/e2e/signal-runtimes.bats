#!/usr/bin/env bats
# Runtimes and tools that keep a signal for themselves never get it by default.
# shellcheck disable=SC2016 # The scripts expand these.

load helpers
load unchanged

# Should a signal get through, the debugger opens on loopback, on a port that nothing else wants.
export NODE_OPTIONS=--inspect-port=127.0.0.1:0

setup() {
    e2e_setup
    cat >idle.js <<'END'
if (process.argv[2]) process.title = process.argv[2];
console.log(`idle as pid ${process.pid}`);
setInterval(() => {}, 1000);
END
}

# write_beside: each line of standard input runs in the background, and is up before the trainer.
write_beside() {
    {
        sed 's/$/ >>"idle-$AUTORESUME_ATTEMPT" \& ((++started))/'
        cat <<'END'
until (($(grep -sc ^idle "idle-$AUTORESUME_ATTEMPT") == started)); do sleep 0.1; done
saver.py --on "${1:-USR1}"
echo "training is done"
END
    } | write_script train.sh
}

assert_only_saver_signalled() {
    await_requeue "$job"
    refute_log "$job" '^Debugger'
    assert_signalled "$job" "$(saver_pid "$job")"
    await_one_resume "$job"
    assert_resumed "$job"
    assert_done_once "$job"
}

# bats test_tags=long
@test "Node.js beside a trainer does not get USR1, and the log says why" {
    write_beside <<<'node idle.js'
    job=$(submit_short train.sh)
    assert_only_saver_signalled
    pid=$(grep -oP 'pid \K\d+' idle-0)
    assert_said "$job" signal_spared name=node pid="$pid" signal=USR1 why='.*@opens_debugger'
}

# bats test_tags=promise:6
@test "nor does one that is renamed, retitled, deleted, started by the loader or exports nothing" {
    node=$(realpath "$(command -v node)")
    cp "$node" server
    sed 's/napi_module_register/napi_module_unknown_/g' server >bundled
    chmod 755 server bundled
    write_beside <<END
./server idle.js trainer
./bundled idle.js
cp server gone && ./gone -e 'fs.unlinkSync("gone"); require("./idle.js")'
$(patchelf --print-interpreter server) ./server idle.js
END
    job=$(submit_short train.sh)
    assert_only_saver_signalled
}

@test "nor does one in a container" {
    make_image
    mkdir image/opt
    cp "$(realpath "$(command -v node)")" image/opt/server
    write_beside <<<"apptainer exec $IMAGE /opt/server $WORK/idle.js dashboard"
    APPTAINER_BIND+=,$WORK
    job=$(submit_short train.sh)
    assert_only_saver_signalled
}

@test "a trainer that Node.js has started, in a step, gets the signal in its place" {
    job=$(submit_short --wrap "srun node -e 'child_process.spawnSync(\"saver.py\", [\"--on\", \"USR1\"],
        {stdio: \"inherit\"})'; echo training is done")
    assert_only_saver_signalled
}

@test "USR1 from outside is not routed to Node.js either" {
    write_script train.sh <<<'exec node idle.js'
    job=$(submit_long train.sh)
    await_log "$job" '^idle'
    as_user scancel --signal=USR1 --batch "$job"
    await_said "$job" no_handler signal=USR1
    refute_log "$job" '^Debugger'
    as_user scancel --signal=USR1 --full "$job"
    await_said "$job" 2 no_handler signal=USR1
    refute_log "$job" '^Debugger'
}

@test "a site's default is no word of the user's, even for the batch script" {
    echo 'defaults: {ckpt-signal: "B:USR1"}' >site.yaml
    private_sandbox --site-file=site.yaml
    write_script train.sh <<<'exec node idle.js'
    job=$(submit_long train.sh)
    await_log "$job" '^idle'
    as_user scancel --signal=USR1 --batch "$job"
    await_said "$job" no_handler signal=USR1
    refute_log "$job" '^Debugger'
}

@test "autoresume run spares Node.js too" {
    write_beside <<<'node idle.js'
    job=$(submit --time=1 --open-mode=append \
        --wrap='exec autoresume run --ckpt-dir=run --ckpt-lead=52s -- ./train.sh')
    assert_only_saver_signalled
}

@test "a user who names USR1 has it sent to Node.js, in a step too" {
    cat >train.js <<'END'
const fs = require("fs");
const out = `${process.env.AUTORESUME_CKPT_DIR}/state-1.txt`;
process.on("SIGUSR1", () => { fs.writeFileSync(out, "1"); console.log("node saved"); process.exit(); });
if (!process.env.AUTORESUME_CHECKPOINT) setInterval(() => {}, 1000);
END
    job=$(submit_short --ckpt-signal=USR1 --ckpt-pattern='state-*.txt' --wrap 'srun node train.js')
    await_one_resume "$job"
    assert_log_count "$job" '^node saved' 1
    refute_said "$job" signal_spared
}

@test "make keeps USR1, so its recipe gets it, and the next recipe waits for the run's end" {
    printf 'all:\n\tsaver.py --on USR1\n\t@echo training is done\n' >Makefile
    job=$(submit_short --wrap 'MAKEFLAGS= make')
    assert_only_saver_signalled
    assert_said "$job" signal_spared name=make signal=USR1
}

@test "so does GNU parallel, which does not take the stopped command for done" {
    job=$(submit_short --wrap "PARALLEL_HOME=. parallel --will-cite --ungroup --jobs 1 --joblog done \
        --resume ::: 'saver.py --on USR1' 'echo training is done'")
    assert_only_saver_signalled
}
