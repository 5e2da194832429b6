import json
import runpy
import subprocess
import zipfile

import pytest
from qgis_scenes import CHECKOUT, SLIDES, areas, make_profile, profile_environment, write_image

WHEELS = CHECKOUT / "build/wheels"


@pytest.mark.skipif(not (WHEELS / "ready").exists(), reason="`make test` downloads the wheels that this needs")
def test_from_the_zip_in_an_empty_profile_to_a_map(tmp_path, red_model):
    folder = tmp_path / "王 小明"
    with zipfile.ZipFile(
        runpy.run_path(CHECKOUT / "tools/plugin_zip.py")["build_zip"](tmp_path / "scarpline.zip")
    ) as archive:
        archive.extractall(make_profile(folder, link=False))
    # The runtime's Python is that of the wheels, which need not be QGIS's.
    python = (CHECKOUT / ".venv/bin/python").resolve().parent
    environment = {**profile_environment(folder), "SCARPLINE_HOME": str(folder / "滑坡 home")}
    environment["PATH"] += f":{python}"

    def run(name, *values):
        words = ["qgis_process", "--json", "run", f"scarpline:{name}", "--", *values]
        return subprocess.run(words, env=environment, capture_output=True, text=True, check=False)

    job = f"INPUT={write_image(folder / '影像.tif', SLIDES)}", f"MODEL={red_model}", f"OUTPUT={folder / '结果.gpkg'}"
    refused = run("extractlandslides", *job)
    assert refused.returncode
    assert "Install runtime" in refused.stderr
    try:
        installed = run("installruntime", f"WHEELS={WHEELS}")
        assert installed.returncode == 0, installed.stderr
        assert "滑坡 home" in json.loads(installed.stdout)["results"]["SUMMARY"]
        assert run("extractlandslides", *job).returncode == 0
        assert areas(str(folder / "结果.gpkg")) == [3600, 1600, 400]
    finally:
        run("removeruntime")
    assert not (folder / "滑坡 home/scarpline-runtime").exists()
