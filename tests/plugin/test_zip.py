"""The official plugin repository's rules."""

import configparser
import json
import runpy
import subprocess
import sys
import zipfile

import pytest
from scenes import CHECKOUT

import scarpline


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip")
    with zipfile.ZipFile(
        runpy.run_path(CHECKOUT / "tools/plugin_zip.py")["build_zip"](folder / "scarpline.zip")
    ) as archive:
        archive.extractall(folder)
        return folder, archive.infolist()


def test_contents(plugin):
    folder, members = plugin
    assert (folder / "scarpline.zip").stat().st_size <= 25_000_000
    assert all(
        member.filename.startswith("scarpline/") and not member.external_attr >> 16 & 0o111 for member in members
    )
    assert not [member for member in members if "__pycache__" in member.filename or "/." in member.filename]
    assert (folder / "scarpline/LICENSE").exists()
    metadata = configparser.ConfigParser()
    metadata.read(folder / "scarpline/metadata.txt")
    assert metadata["general"]["version"] == scarpline.__version__
    assert {"name", "qgisminimumversion", "description", "about", "author", "email", "repository"} <= set(
        metadata["general"]
    )


def test_bandit_finds_nothing(plugin):
    found = subprocess.run(
        [sys.executable, "-m", "bandit", "-qr", "scarpline"], cwd=plugin[0], capture_output=True, text=True, check=False
    )
    assert found.returncode == 0, found.stdout


def test_detect_secrets_finds_nothing(plugin):
    command = [sys.executable, "-m", "detect_secrets", "scan", "--all-files", "--no-verify", "scarpline"]
    assert json.loads(subprocess.check_output(command, cwd=plugin[0]))["results"] == {}
