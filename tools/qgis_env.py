"""Builds a QGIS from conda-forge with nothing but Python, and runs commands in it.

python tools/qgis_env.py 3.44                      build it under .qgis/
python tools/qgis_env.py 3.44 pytest tests/qgis    build it if need be, then run a command
"""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSIONS = {"3.44": "3.44.7", "3.40": "3.40.3"}
TEST_TOOLS = ("pytest==9.2.0", "pytest-qgis==5.0.2", "psutil==7.2.2")


async def _install(version: str, prefix: Path) -> None:
    import rattler

    specs = [f"qgis={VERSIONS[version]}", "pip"]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def ensure(version: str) -> Path:
    prefix = ROOT / ".qgis" / version
    if not (prefix / "ready").exists():
        print(f"Installing QGIS {VERSIONS[version]} into {prefix}", flush=True)
        asyncio.run(_install(version, prefix))
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--quiet", *TEST_TOOLS], check=True)
        (prefix / "ready").touch()
    return prefix


def environment(prefix: Path) -> dict[str, str]:
    """What conda's activation scripts would set."""
    python = prefix / "share/qgis/python"
    return {
        **os.environ,
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{python}{os.pathsep}{python / 'plugins'}",
        "QGIS_PREFIX_PATH": str(prefix),
        "QT_PLUGIN_PATH": str(prefix / "plugins"),
        "GDAL_DATA": str(prefix / "share/gdal"),
        "GDAL_DRIVER_PATH": str(prefix / "lib/gdalplugins"),
        "PROJ_DATA": str(prefix / "share/proj"),
        "PROJ_NETWORK": "OFF",
    }


if __name__ == "__main__":
    built, command = ensure(sys.argv[1]), sys.argv[2:]
    sys.stdout.flush()
    if command:
        os.execvpe(command[0], command, environment(built))
    os._exit(0)  # rattler's threads can crash an ordinary exit
