#!/bin/sh
# `sudo tpuyard ...` on the VM: the command as the service's user, with the service's settings.
exec systemd-run --quiet --wait --collect --pty --pipe --uid tpuyard \
    --property EnvironmentFile=/etc/tpuyard/installed.env --property EnvironmentFile=/etc/tpuyard/local.env \
    /opt/tpuyard/current/bin/tpuyard "$@"
