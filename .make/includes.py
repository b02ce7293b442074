"""Checks that includes point one way, as docs/architecture.md lays down, and that the core never sees SQLite."""

import re
import sys
from pathlib import Path

# Each folder of the core may include itself, those listed, and whatever they may.
USES = {
    "base": [],
    "codec": ["base"],
    "type": ["codec"],
    "io": ["codec"],
    "column": ["type"],
    "meta": ["type"],
    "expr": ["column"],
    "format": ["expr", "io"],
    "manifest": ["format", "catalog"],
    "catalog": ["meta", "io"],
    "scan": ["manifest"],
    "write": ["manifest"],
    "arrange": ["scan", "write"],
    "txn": ["scan", "write", "catalog"],
    "ops": ["txn"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def reach(folder):
    return {folder}.union(*map(reach, USES[folder]))


def may_include(source, quote, header):
    top = header.split("/")[0]
    if source.parts[0] != "core":
        return top != "test"
    if quote == "<":
        return top not in USES and not top.startswith("sqlite3") and not Path(header).is_file()
    return source.parts[1] in USES and top in reach(source.parts[1]) and ".." not in header


def faults():
    for source in sorted(path for top in ("core", "ext", "tcl") for path in Path(top).rglob("*")):
        if source.suffix not in (".c", ".h", ".cc", ".hh"):
            continue
        for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and not may_include(source, *match.groups()):
                yield f"{source}:{number}: {source.parent} may not include {match[2]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
