# shellcheck shell=bash
# A real Slurm of one node for a test file: munged, slurmctld and slurmd on loopback, with their
# key, configuration and state in a scratch folder. Jobs of the partition "urgent" pre-empt others.
PATH=$PATH:/usr/sbin

# With NoInAddrAny, Slurm listens on the address of the host's name. Where that is not loopback, the
# file starts again under a host name of its own.
if [[ $(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') != 127.0.0.1 ]]; then
    if [[ $(hostname) == localhost ]] || ! unshare --uts true; then
        echo "These tests need a host name that resolves to 127.0.0.1, or root to take one." >&2
        exit 1
    fi
    # shellcheck disable=SC2016 # the inner shell expands $0
    exec unshare --uts bash -c 'hostname localhost && exec bash "$0"' "$0"
fi

listeners() { awk '$4 == "0A" { print $2 }' /proc/net/tcp /proc/net/tcp6 2>/dev/null; }

# free_port FROM
free_port() {
    local port=$(($1 + RANDOM % 4000))
    while listeners | grep -q ":$(printf %04X $port)$"; do port=$((port + 1)); done
    echo $port
}

write_configuration() {
    local host
    host=$(hostname -s)
    cat >"$SLURM_CONF" <<CONF
ClusterName=lathe
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$cluster/munge.socket
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
EnforcePartLimits=ALL
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=2000
PartitionName=usual Nodes=$host Default=YES PriorityTier=1
PartitionName=urgent Nodes=$host PriorityTier=2 PreemptMode=OFF
CONF
}

node_is_idle() { [[ $(sinfo --noheader --partition usual --format %T) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
cancel_all_jobs() { scancel --user "$(id -un)" && eventually queue_is_empty; }

stop_cluster() {
    [[ -z ${cluster_is_up-} ]] || (cancel_all_jobs)
    kill "${daemons[@]}" 2>/dev/null
    wait "${daemons[@]}" 2>/dev/null
    rm -rf "$cluster"
}

start_cluster() {
    unset "${!SLURM_@}" "${!SBATCH_@}"
    cluster=$(mktemp -d /tmp/lathe-slurm.XXXXXX) # short, for the socket
    export SLURM_CONF=$cluster/slurm.conf
    daemons=()
    trap stop_cluster EXIT
    trap 'exit 1' TERM INT
    controller_port=$(free_port 20000) node_port=$(free_port 25000)
    chmod 755 "$cluster"
    mkdir "$cluster/state" "$cluster/spool"
    write_configuration
    mungekey --create --keyfile "$cluster/munge.key"
    munged --foreground --key-file "$cluster/munge.key" --socket "$cluster/munge.socket" \
        --pid-file "$cluster/munged.pid" --seed-file "$cluster/munged.seed" 2>"$cluster/munged.log" &
    daemons+=($!)
    eventually test -S "$cluster/munge.socket"
    slurmctld -D 2>"$cluster/slurmctld.log" &
    daemons+=($!)
    slurmd -D 2>"$cluster/slurmd.log" &
    daemons+=($!)
    (eventually node_is_idle) || fail "Slurm did not start: $(tail -n 20 "$cluster"/*.log)"
    cluster_is_up=true
}
