#!/bin/sh
# Runs the pinned release of ruff, which Debian does not package, installing it into the user's cache at first use.
set -eu

version=0.17.8
folder=${XDG_CACHE_HOME:-$HOME/.cache}/sqlite-iceberg/ruff-$version
if [ ! -x "$folder/bin/ruff" ]; then
    echo "  INSTALL ruff $version into $folder"
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "ruff==$version"
fi
exec "$folder/bin/ruff" "$@"
