#!/bin/sh
# Runs the pinned release of ruff, mypy or gcovr, installing it into the user's cache at first use.
set -eu

tool=$1
shift
case $tool in
ruff) version=0.17.8 ;;
mypy) version=2.5.0 ;;
gcovr) version=8.3 ;;
esac
folder=${XDG_CACHE_HOME:-$HOME/.cache}/sqlite-iceberg/$tool-$version
if [ ! -x "$folder/bin/$tool" ]; then
    echo "  INSTALL $tool $version into $folder"
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$tool==$version"
fi
exec "$folder/bin/$tool" "$@"
