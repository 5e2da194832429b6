"""Makes a QGIS profile in which this checkout is the plugin: python tools/qgis_profile.py FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Besides enabling the plugin, this keeps QGIS off the network.
SETTINGS = """\
[PythonPlugins]
scarpline=true
processing=true

[fonts]
downloadMissingFonts=false

[qgis]
checkVersion=false

[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true

[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true

[plugins]
automatically-check-for-updates=false
"""


def make_profile(folder: Path, link: bool = True) -> Path:
    """`folder` is what --profiles-path and QGIS_CUSTOM_CONFIG_PATH take. Returns its plugins folder."""
    profile = folder / "profiles" / "default"
    plugins, settings = profile / "python" / "plugins", profile / "QGIS" / "QGIS3.ini"
    for needed in (plugins, settings.parent):
        needed.mkdir(parents=True, exist_ok=True)
    if not settings.exists():
        settings.write_text(SETTINGS, encoding="utf-8")
    if link:
        (plugins / "scarpline").unlink(missing_ok=True)
        (plugins / "scarpline").symlink_to(ROOT)
    return plugins


if __name__ == "__main__":
    make_profile(Path(sys.argv[1]))
