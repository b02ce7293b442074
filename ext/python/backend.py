"""Builds the wheel, for pip (PEP 517) or as `python3 backend.py FOLDER`. It needs the whole repository around it."""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PACKAGE = "sqlite_iceberg"

METADATA = """\
Metadata-Version: 2.1
Name: sqlite-iceberg
Version: {version}
Summary: Apache Iceberg tables in SQLite
License: Apache-2.0
Requires-Python: >=3.9
"""
WHEEL = """\
Wheel-Version: 1.0
Generator: sqlite-iceberg
Root-Is-Purelib: false
Tag: {tag}
"""


def _version() -> str:
    header = (ROOT / "ext" / "sqlite_iceberg.h").read_text(encoding="utf-8")
    return str(re.findall(r'define SQLITE_ICEBERG_VERSION "(.*)"', header)[0])


def _files_under(folder: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {f"{PACKAGE}/{path.relative_to(folder)}": path.read_bytes() for path in paths}


def _built_files() -> dict[str, bytes]:
    settings = {"BUILD": "build", "ORC": "", **os.environ}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([".make/install.sh", "runtime", folder], cwd=ROOT, env=settings, check=True)
        return _files_under(Path(folder))


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def _pack(folder: str) -> str:
    version = _version()
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"{PACKAGE}-{version}.dist-info"
    files = {**_files_under(HERE / PACKAGE), **_built_files()}
    files[f"{info}/METADATA"] = METADATA.format(version=version).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(tag=tag).encode()
    record = "".join(_record_line(*item) for item in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()

    name = f"{PACKAGE}-{version}-{tag}.whl"
    with zipfile.ZipFile(Path(folder) / name, "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    subprocess.run(["make", "all"], cwd=ROOT, check=True)
    return _pack(wheel_directory)


class UnsupportedOperation(Exception):
    """What PEP 517 has a back end raise when it cannot make a source distribution."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("the sources are the whole repository: install from its git URL, or build a wheel")


if __name__ == "__main__":
    _pack(sys.argv[1])
