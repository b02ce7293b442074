#!/bin/sh
# Makes the archive, the wheel and, where there is dpkg, the Debian package. Run by make, from the top folder.
set -eu
umask 022

out=$(realpath "$BUILD")/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$out"
mkdir "$out"

make_archive() {
    name=sqlite-iceberg-$VERSION-linux-$(uname -m)
    .make/install.sh bundle "$work/$name"
    tar -C "$work" --sort=name --owner=0 --group=0 -czf "$out/$name.tar.gz" "$name"
}

# What iceberg.so needs, as dpkg works it out. ORC brings its own libraries, but for the C++ runtime.
debian_depends() (
    cd "$work"
    mkdir debian
    touch debian/control
    dpkg-shlibdeps -O deb/usr/lib/iceberg.so 2>log | sed 's/^shlibs:Depends=//' | grep . || { cat log >&2 && false; }
)

make_deb() {
    .make/install.sh all "$work/deb/usr"
    cp LICENSE "$work/deb/usr/share/doc/sqlite-iceberg/copyright"
    depends=$(debian_depends)
    [ ! -e "$work/deb/usr/lib/iceberg_orc.so" ] || depends="$depends, libstdc++6 (>= 12), tzdata"
    mkdir "$work/deb/DEBIAN"
    cat >"$work/deb/DEBIAN/control" <<END
Package: sqlite-iceberg
Version: $VERSION
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-sqlite-iceberg} <${DEBEMAIL:-maintainers@sqlite-iceberg.invalid}>
Section: database
Priority: optional
Installed-Size: $(du -sk "$work/deb/usr" | cut -f 1)
Depends: $depends
Recommends: sqlite3 (>= 3.40), libcurl4, ca-certificates
Suggests: libsqlite3-tcl, tk
Description: Apache Iceberg tables in SQLite
 A loadable extension that reads, writes and maintains Iceberg tables, with a
 static library, a Tcl package and a table browser.
END
    dpkg-deb --root-owner-group -Zgzip --build "$work/deb" "$out" >/dev/null
}

make_archive
! command -v dpkg-shlibdeps >/dev/null || make_deb
python3 -B ext/python/backend.py "$out"
