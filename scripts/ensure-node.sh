#!/bin/sh
# Usage: ensure-node.sh MAJOR FOLDER
# Installs that Node from conda-forge into FOLDER, unless FOLDER or PATH has one as new.
set -eu

major=$1
folder=$2

for node in "$folder/bin/node" node; do
    "$node" -e "process.exit(parseInt(process.versions.node) >= $major ? 0 : 1)" 2>/dev/null && exit 0
done

if ! command -v micromamba >/dev/null; then
    echo "The tests need Node $major or newer, and PATH has $(node --version 2>/dev/null || echo none)." >&2
    echo "Put one on PATH, or install micromamba, which fetches one into $folder. Then run make again." >&2
    exit 1
fi

echo "Installing Node $major from conda-forge into $folder"
# micromamba refuses the folder that an interrupted run leaves.
rm -rf "$folder"
micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "nodejs=$major"
