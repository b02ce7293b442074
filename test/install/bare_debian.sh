#!/usr/bin/env bash
# bare_debian.sh FOLDER DIST: makes a Debian root of this system's release, then tries in it the archive, the wheel, the
# package, and the README's two commands in a clone. Needs root, and a mount namespace of its own.
set -euxo pipefail
debian=$1 dist=$2
here=$(dirname "$(realpath "$0")")

inside() {
    chroot "$debian" env -i HOME=/root PATH=/usr/lib/ccache:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
        bash -euo pipefail -c "$1"
}

install_packages() {
    inside "apt-get install -qq --yes --no-install-recommends $* >/dev/null"
}

check_formats() {
    inside "cd \$(mktemp -d); sqlite3 -bail -cmd '.load $1' </checks/formats.sql | grep -x 'PARQUET AVRO ORC'"
}

# shellcheck source=/dev/null
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016 # apt's own notation
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" 'Origin: Debian' | sed -n 1p)
/usr/sbin/debootstrap --variant=minbase "$release" "$debian" "$mirror" >/dev/null
cp /etc/hosts "$debian/etc"
apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date Acquire::http >"$debian/etc/apt/apt.conf.d/host"
echo force-unsafe-io >"$debian/etc/dpkg/dpkg.cfg.d/throwaway"
mount -t proc proc "$debian/proc"
mount -t devpts -o newinstance devpts "$debian/dev/pts"
cp -r "$dist" "$debian/dist"
cp -r "$here" "$debian/checks"

# The archive and the wheel come first, while none of the libraries that they carry has been installed for them.
install_packages sqlite3 tzdata
inside 'mkdir /opt/ice; tar -xf /dist/*.tar.gz -C /opt/ice --strip-components=1'
check_formats /opt/ice/lib/iceberg
install_packages python3-venv
inside 'python3 -m venv /venv; /venv/bin/pip install -q --no-index /dist/*.whl'
inside '/venv/bin/python /checks/python_check.py'
install_packages '/dist/*.deb'
check_formats iceberg
inside 'apt-get purge -qq --yes --autoremove sqlite-iceberg sqlite3 python3-venv >/dev/null'

if command -v ccache >/dev/null; then
    install_packages ccache
    inside 'mkdir -p /root/.cache/ccache; ccache -o hash_dir=false'
    mount --bind "$(ccache -k cache_dir)" "$debian/root/.cache/ccache"
fi
install_packages make
git clone --quiet "file://$(git -C "$here" rev-parse --show-toplevel)" "$debian/src"
inside 'cd /src; make demo; make test'
