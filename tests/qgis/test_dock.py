import os
import shutil
import subprocess

import pytest
from qgis.core import Qgis
from qgis_scenes import CHECKOUT, features, make_profile, profile_environment

from scarpline.plugin.runtime.processes import child_environment


def test_from_extraction_to_report_in_the_desktop(tmp_path):
    support = CHECKOUT / "tests/support"
    script = [CHECKOUT / ".venv/bin/python", support / "sample_folder.py", tmp_path]
    subprocess.run(script, env=child_environment(os.environ), check=True)
    make_profile(tmp_path / "profile")
    environment = {**profile_environment(tmp_path / "profile"), "WALK_FOLDER": str(tmp_path), "WALK_QUICKLY": "1"}
    words = [
        "qgis",
        "--nologo",
        "--noversioncheck",
        "--profiles-path",
        tmp_path / "profile",
        "--code",
        support / "walk_through.py",
    ]
    if Qgis.versionInt() < 34400:  # whose desktop crashes offscreen before any plugin loads
        if not shutil.which("xvfb-run"):
            pytest.skip("this QGIS's desktop needs Xvfb")
        words, environment["QT_QPA_PLATFORM"] = ["xvfb-run", "--auto-servernum", *words], "xcb"
    subprocess.run(words, env=environment, timeout=900, check=True)
    assert (tmp_path / "outcome.txt").read_text(encoding="utf-8") == "done"
    assert len(features(str(tmp_path / "accepted.kml"))) == 6
    assert "2026-09-06" in (tmp_path / "report.html").read_text(encoding="utf-8")
