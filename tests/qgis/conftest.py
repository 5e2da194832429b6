"""These tests run in QGIS's own Python, which has neither torch nor rasterio."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer

CHECKOUT = Path(__file__).resolve().parents[2]
_spec = importlib.util.spec_from_file_location("scarpline", CHECKOUT / "__init__.py")
sys.modules["scarpline"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["scarpline"])


@pytest.fixture(scope="session")
def red_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "red.safetensors"
    subprocess.run([CHECKOUT / ".venv/bin/python", "-I", CHECKOUT / "tests/support/red_model.py", path], check=True)
    return str(path)


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_iface, qgis_processing, private_home):
    import scarpline

    started = scarpline.classFactory(qgis_iface)
    started.initProcessing()
    yield started
    started.unload()
    assert QgsApplication.processingRegistry().providerById("scarpline") is None


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture
def image(tmp_path, project):
    """Three square slides, of 3,600, 1,600 and 400 m2."""
    from qgis_scenes import SLIDES, write_image

    return project.addMapLayer(QgsRasterLayer(write_image(tmp_path / "image.tif", SLIDES), "image"))


@pytest.fixture
def extract(tmp_path, image, red_model, monkeypatch):
    import processing

    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)  # pytest-qgis's has no layer tree

    def run(load=False, feedback=None, **parameters):
        values = {"INPUT": image, "MODEL": red_model, "OUTPUT": str(tmp_path / "out.gpkg"), **parameters}
        return (processing.runAndLoadResults if load else processing.run)(
            "scarpline:extractlandslides", values, feedback=feedback
        )

    return run
