#!/bin/sh
# Usage: ensure-cluster.sh FOLDER
# Installs a Kubernetes control plane, Helm, Compose and an S3 server from conda-forge into FOLDER.
set -eu

folder=$1
packages="kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd kubernetes-helm seaweedfs docker-compose"

[ "$(cat "$folder/.packages" 2>/dev/null)" != "$packages" ] || exit 0

if ! command -v micromamba >/dev/null; then
    echo "The cluster tests need these from conda-forge: $packages" >&2
    echo "Install micromamba, which fetches them into $folder. Then run make again." >&2
    exit 1
fi

echo "Installing the test cluster's programs from conda-forge into $folder"
# micromamba refuses the folder that an interrupted run leaves.
rm -rf "$folder"
# shellcheck disable=SC2086
micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge $packages
echo "$packages" >"$folder/.packages"
