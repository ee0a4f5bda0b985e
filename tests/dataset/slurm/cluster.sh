#!/bin/bash
# A one-node Slurm on loopback, for tests. Needs root, slurm-wlm and munge.
#   cluster.sh start FOLDER CONTROLLER_PORT NODE_PORT     then: export SLURM_CONF=FOLDER/slurm.conf
#   cluster.sh stop FOLDER
set -eu
folder=$(realpath -m "$2")
export SLURM_CONF=$folder/slurm.conf

# Runs a command until it succeeds, for a number of tenths of a second.
await() {
    local tenths=$1
    shift
    for _ in $(seq "$tenths"); do
        "$@" && return
        sleep 0.1
    done
    return 1
}

launch() {
    "$@" >"$folder/$1.log" 2>&1 &
    echo $! >>"$folder/pids"
}

is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null | sort -u)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }
has_ended() { ! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"; }

start() {
    # The daemons bind to whatever the host name resolves to, and must not face a network.
    if ! getent ahostsv4 "$(hostname)" >/dev/null || getent ahostsv4 "$(hostname)" | grep -qv '^127\.0\.0\.1 '; then
        echo "the host name must resolve to 127.0.0.1 alone" >&2
        exit 3
    fi
    mkdir -p "$folder/state" "$folder/spool"
    chmod 755 "$folder"
    sed "s|@FOLDER@|$folder|; s|@HOST@|$(hostname -s)|; s|@CONTROLLER_PORT@|$1|; s|@NODE_PORT@|$2|" \
        "$(dirname "$0")/slurm.conf.in" >"$SLURM_CONF"
    mungekey --create --keyfile="$folder/munge.key"
    launch munged --foreground --socket="$folder/munge.sock" --key-file="$folder/munge.key" \
        --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed"
    await 50 test -S "$folder/munge.sock"
    launch slurmctld -D -c
    launch slurmd -D
    await 300 is_idle || {
        tail -n 20 "$folder"/*.log >&2
        exit 1
    }
}

stop() {
    [ -e "$folder/pids" ] || return 0
    squeue --noheader --format=%F | sort -u | xargs -r scancel || true
    await 300 queue_is_empty || true
    tac "$folder/pids" | while read -r pid; do
        if kill "$pid" 2>/dev/null; then await 100 has_ended "$pid" || true; fi
    done
    rm "$folder/pids"
}

case $1 in
start) start "$3" "$4" ;;
stop) stop ;;
*) exit 2 ;;
esac
