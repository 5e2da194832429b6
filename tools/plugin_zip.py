"""Builds the zip that QGIS installs: python tools/plugin_zip.py OUT.zip"""

from __future__ import annotations

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = (
    "__init__.py",
    "__main__.py",
    "metadata.txt",
    "LICENSE",
    "README.md",
    "cli",
    "core",
    "plugin",
    "resources",
    "training",
    "ui",
)
LARGEST = 25_000_000  # bytes, for the official repository


def build_zip(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(file for name in SHIPPED for file in (ROOT / name, *(ROOT / name).rglob("*"))):
            inner = file.relative_to(ROOT)
            if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in inner.parts):
                member = zipfile.ZipInfo(f"scarpline/{inner.as_posix()}")
                member.external_attr = 0o100644 << 16
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)
    if path.stat().st_size > LARGEST:
        raise SystemExit(f"{path} has {path.stat().st_size:,} bytes, over the limit of {LARGEST:,}.")
    return path


if __name__ == "__main__":
    print(build_zip(Path(sys.argv[1])))
