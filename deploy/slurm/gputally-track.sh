#!/bin/sh
# Tells which job has which GPU, with no change to anybody's scripts: it records each job's GPUs, or
# writes dcgm-exporter's job mapping, or both. Install it as root's on each GPU node, in both of the
# folders that slurm.conf names here:
#
#     Prolog=/etc/slurm/prolog.d/*
#     Epilog=/etc/slurm/epilog.d/*
#     PrologFlags=Alloc
#
# It always succeeds, within 16 s, so it never drains a node. docs/slurm.md says more.

# Each path must be absolute, hold no link, and be writable by root alone. An empty one is off.
: "${GPUTALLY_RECORDINGS=/var/lib/gputally/recordings}"
# dcgm-exporter's --hpc-job-mapping-dir, on a local disk: /run/dcgm-jobs, say.
: "${GPUTALLY_DCGM_JOBS=}"
# On a local disk too.
: "${GPUTALLY_TRACKED:=/run/gputally-jobs}"
: "${GPUTALLY:=gputally}"
: "${GPUTALLY_LOG:=logger -t gputally-track[$SLURM_JOB_ID]}"
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PATH
umask 022

log() {
    head -n 100 | (set -f && exec $GPUTALLY_LOG)
    cat >/dev/null
}

# Whether nobody but root can put anything in its place. Under a sticky folder, nobody can.
is_roots() {
    [ -n "$(find "$1" -maxdepth 0 -type d -user 0 \( ! -perm /022 -o -perm -1000 \))" ] &&
        { [ "$1" = / ] || is_roots "$(dirname "$1")"; }
}

# Makes the folder if need be. Fails if a user could plant a link in it, or on the way to it.
claim() {
    case $1 in
    */ | */.*) ;;
    /*)
        known=$1
        while [ ! -e "$known" ]; do known=$(dirname "$known"); done
        is_roots "$known" && mkdir -p "$1" && is_roots "$1" &&
            [ -z "$(find "$1" -maxdepth 0 -perm /022)" ] && return
        ;;
    esac
    echo "$1 is not used: it must be a plain path of folders that only root can write to." >&2
    return 1
}

# A GPU's file is named after its index, and has a line for each job. $1 lists this job's GPUs.
map_job() (
    claim "$GPUTALLY_DCGM_JOBS" && cd "$GPUTALLY_DCGM_JOBS" && flock -w 3 9 || exit
    gpus=$(echo "$1" | tr , '\n' | grep -x '[0-9][0-9]*')
    for gpu in $gpus $(grep -lsx "$SLURM_JOB_ID" [0-9]*); do
        grep -svx "$SLURM_JOB_ID" "$gpu" >.draft
        if echo "$gpus" | grep -qx "$gpu"; then echo "$SLURM_JOB_ID" >>.draft; fi
        mv .draft "$gpu"
    done
) 9>"$GPUTALLY_TRACKED/mapping"

# The recorder has a lock on the file that holds its process id, so a stale id is never signalled.
stop_recorder() {
    [ -f "$pid_file" ] || return
    for signal in TERM KILL; do
        flock -n "$pid_file" true || kill -s "$signal" "$(cat "$pid_file")"
        flock -w 5 "$pid_file" true && break
    done
    rm -f "$pid_file"
}

# Slurm kills the prolog's process group, so this waits until the recorder has left it.
start_recorder() {
    setsid "$0" detach </dev/null >/dev/null 2>&1 &
    until [ -s "$pid_file" ]; do sleep 0.02; done
}

# Only this touches the recordings, whose file system may hang.
record() {
    exec 9>"$pid_file" && flock 9 && echo $$ >&9 && claim "$GPUTALLY_RECORDINGS" || exit
    CUDA_DEVICE_ORDER=PCI_BUS_ID exec "$GPUTALLY" watch --quiet --record "$GPUTALLY_RECORDINGS"
}

track() {
    # Whoever can open a file there can hold its lock.
    claim "$GPUTALLY_TRACKED" && chmod 700 "$GPUTALLY_TRACKED" || return
    gpus=
    if [ "$SLURM_SCRIPT_CONTEXT" = prolog_slurmd ]; then
        gpus=${CUDA_VISIBLE_DEVICES:-$SLURM_JOB_GPUS}
    fi
    if [ -n "$GPUTALLY_DCGM_JOBS" ]; then map_job "$gpus"; fi
    stop_recorder
    if [ -n "$GPUTALLY_RECORDINGS" ] && [ -n "$gpus" ]; then start_recorder; fi
}

case $SLURM_JOB_ID in '' | *[!0-9]*) exit 0 ;; esac
pid_file=$GPUTALLY_TRACKED/$SLURM_JOB_ID
case $1 in
record) record ;;
detach) "$0" record 2>&1 | log ;;
track) track 2>&1 | log ;;
*) timeout -k 1 15 "$0" track </dev/null >/dev/null 2>&1 ;;
esac
exit 0
