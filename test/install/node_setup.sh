#!/bin/sh
# Prints a folder for NODE_PATH that holds better-sqlite3, after installing it into the user's cache if need be.
set -eu

version=12.4.1
folder=${XDG_CACHE_HOME:-$HOME/.cache}/sqlite-iceberg/better-sqlite3-$version
if [ ! -e "$folder/.complete" ]; then
    mkdir -p "$folder"
    # From the registry's sources and this Node's own headers. Unoptimised, SQLite compiles in a fifth of the time.
    npm_config_nodedir=$(dirname "$(dirname "$(realpath "$(command -v node)")")") npm_config_build_from_source=true \
        CFLAGS=-O0 CXXFLAGS=-O0 npm install --prefix "$folder" --no-audit --no-fund --no-update-notifier \
        --loglevel=error "better-sqlite3@$version" >&2
    touch "$folder/.complete"
fi
echo "$folder/node_modules"
