#!/bin/sh
# Usage: isolated.sh COMMAND...
# Runs the command in a new network namespace that has only loopback.
set -eu

PATH=$PATH:/usr/sbin:/sbin

if [ "$(id -u)" -eq 0 ]; then
    exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
# The capabilities are only for raising loopback: bubblewrap refuses a user who has any.
exec unshare --net --map-current-user --keep-caps \
    sh -c 'ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' sh "$@"
