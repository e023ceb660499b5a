#!/bin/sh
# Usage: ensure-commands.sh COMMAND:PACKAGE...
# Installs the Debian package of each command that is not on PATH.
set -eu

packages=
for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || packages="$packages ${pair#*:}"
done
[ -n "$packages" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Missing:$packages. This system has no apt-get: install them with its package manager, then run make again." >&2
    exit 1
fi

give_up() {
    echo "Missing:$packages. $1 As root, run this, then run make again:" >&2
    echo "    apt-get update && apt-get install --no-install-recommends$packages" >&2
    exit 1
}

sudo=
if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || give_up "You are not root, and there is no sudo."
    sudo=sudo
fi

echo "Installing from Debian:$packages"
# One broken third-party source fails the update, though Debian's own lists arrived.
$sudo apt-get update -qq || echo "apt-get update failed; trying the package lists at hand." >&2
# shellcheck disable=SC2086  # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $packages ||
    give_up "The installation failed."
