#!/usr/bin/env bash
# Installs Slurm and munge if they are missing. Debian enables and starts their services, which the
# tests do not use, so those of the packages that were installed just now are switched off again.
set -euo pipefail
PATH=$PATH:/usr/sbin

services=()
command -v munged >/dev/null || services+=(munge)
command -v slurmctld >/dev/null || services+=(slurmctld)
command -v slurmd >/dev/null || services+=(slurmd)
"$(dirname "$0")/../../tools/setup.sh" run test slurm

sudo=()
((EUID == 0)) || sudo=(sudo)
for service in "${services[@]}"; do
    if [[ -d /run/systemd/system ]]; then
        "${sudo[@]}" systemctl disable --now "$service"
    elif [[ -x /etc/init.d/$service ]]; then
        "${sudo[@]}" "/etc/init.d/$service" stop || true
    fi
done
