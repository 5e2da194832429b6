import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import processing
import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QBuffer, QIODevice
from qgis.PyQt.QtGui import QColor, QImage, QPainter
from qgis_scenes import (
    SLIDES,
    areas,
    features,
    make_profile,
    profile_environment,
    rectangle,
    square,
    write_array,
    write_image,
)

from scarpline.plugin.runtime import location
from scarpline.plugin.runtime.client import workers

ALL = [3600, 1600, 400]


def test_a_run_loads_a_styled_editable_layer_and_no_native_library(extract, project):
    results = extract(load=True, OUTPUT="TEMPORARY_OUTPUT")
    (layer,) = project.mapLayersByName("Landslides")
    assert (areas(layer), areas(results["OUTPUT"]), results["COUNT"]) == (ALL, ALL, 3)
    assert [category.value() for category in layer.renderer().categories()][:3] == [
        "unreviewed",
        "accepted",
        "rejected",
    ]
    assert layer.editorWidgetSetup(layer.fields().indexOf("type")).type() == "ValueMap"
    assert layer.startEditing()
    assert Path(results["PROBABILITY"]).exists()
    assert not {"torch", "rasterio", "openvino"} & set(sys.modules)


def test_the_file_opens_styled_without_the_plugin(extract):
    layer = QgsVectorLayer(extract()["OUTPUT"])
    assert layer.renderer().classAttribute() == "status"
    assert layer.attributeDisplayName(layer.fields().indexOf("area_m2")) == "Area (m²)"


def test_parameters(tmp_path, extract, project):
    assert areas(extract(MIN_AREA=500, PROBABILITY=str(tmp_path / "p.tif"))["OUTPUT"]) == ALL[:2]
    assert QgsRasterLayer(str(tmp_path / "p.tif")).width() == 200
    assert areas(extract(EXTENT=rectangle(90, 0, 110, 200), OVERWRITE=True)["OUTPUT"]) == ALL[1:]
    chosen = project.addMapLayer(QgsVectorLayer("MultiPolygon?crs=EPSG:32654", "chosen", "memory"))
    for corner in ((0, 0, 60), (140, 110, 40)):
        feature = QgsFeature()
        feature.setGeometry(square(*corner))
        chosen.dataProvider().addFeature(feature)
    chosen = project.addMapLayer(
        processing.run("native:reprojectlayer", {"INPUT": chosen, "TARGET_CRS": "EPSG:4326", "OUTPUT": "memory:"})[
            "OUTPUT"
        ]
    )
    chosen.selectByIds([2])
    assert areas(extract(AOI=QgsProcessingFeatureSourceDefinition(chosen.id(), True), OVERWRITE=True)["OUTPUT"]) == [
        400
    ]


def test_the_worker_stays_warm_and_a_second_run_updates_the_open_layer(extract, project):
    extract(load=True, MIN_AREA=1000)
    first, (layer,) = workers.warm.process.pid, project.mapLayersByName("Landslides")
    extract(load=True)
    assert (workers.warm.process.pid, project.mapLayersByName("Landslides"), areas(layer)) == (first, [layer], ALL)
    layer.startEditing()
    layer.deleteFeature(features(layer)[0].id())
    with pytest.raises(QgsProcessingException, match="unsaved edits"):
        extract()


def test_other_layers_of_the_geopackage_stay(tmp_path, extract):
    path = str(tmp_path / "out.gpkg")
    processing.run(
        "native:extenttolayer",
        {"INPUT": "0,1,0,1 [EPSG:4326]", "OUTPUT": f"ogr:dbname='{path}' table=\"geology\" (geom)"},
    )
    assert areas(extract()["OUTPUT"]) == ALL
    assert len(features(f"{path}|layername=geology")) == 1


def test_the_crs_and_bands_set_in_qgis_count(tmp_path, extract):
    layer = QgsRasterLayer(write_image(tmp_path / "odd.tif", SLIDES, order=(2, 1, 0, 1, 1), epsg=4326), "odd")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32654"))
    layer.renderer().setRedBand(3)
    layer.renderer().setBlueBand(1)
    assert areas(extract(INPUT=layer)["OUTPUT"]) == ALL


def test_a_format_that_only_qgis_opens(tmp_path, extract):
    # Our QGIS has no ECW driver, but the name alone decides who reads the file.
    assert areas(extract(INPUT=write_image(tmp_path / "image.ecw", SLIDES))["OUTPUT"]) == ALL


def test_cancel(tmp_path, extract):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: percent > 2 and feedback.cancel())
    assert not extract(feedback=feedback, RESOLUTION=0.13).get("OUTPUT")
    assert not [path for path in tmp_path.iterdir() if "out" in path.name]


def test_in_the_model_designer(tmp_path, image, red_model):
    source = QgsProcessingModelChildParameterSource
    model = QgsProcessingModelAlgorithm("chain", "tests")
    first, second = (
        QgsProcessingModelChildAlgorithm("scarpline:extractlandslides"),
        QgsProcessingModelChildAlgorithm("native:centroids"),
    )
    first.setChildId("first")
    first.addParameterSources("INPUT", [source.fromStaticValue(image.source())])
    first.addParameterSources("MODEL", [source.fromStaticValue(red_model)])
    second.setChildId("second")
    second.addParameterSources("INPUT", [source.fromChildOutput("first", "OUTPUT")])
    output = QgsProcessingModelOutput("points")
    output.setChildOutputName("OUTPUT")
    second.setModelOutputs({"points": output})
    for child in (first, second):
        model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    (name,) = (parameter.name() for parameter in model.destinationParameterDefinitions())
    assert processing.run(model, {name: "memory:"})[name].featureCount() == 3


def test_qgis_process(tmp_path, image, red_model):
    make_profile(tmp_path / "profile")
    words = [
        "qgis_process",
        "--json",
        "run",
        "scarpline:extractlandslides",
        "--",
        f"INPUT={image.source()}",
        f"MODEL={red_model}",
        "THRESHOLD=0.5",
        "OUTPUT=out.gpkg",
    ]
    said = subprocess.check_output(words, env=profile_environment(tmp_path / "profile"), cwd=tmp_path)
    assert areas(json.loads(said)["results"]["OUTPUT"]) == areas(str(tmp_path / "out.gpkg")) == ALL


def test_without_a_runtime_the_algorithms_say_what_to_do(tmp_path, extract, monkeypatch):
    monkeypatch.setattr(location, "PACKAGE", tmp_path)
    for algorithm in QgsApplication.processingRegistry().providerById("scarpline").algorithms():
        assert algorithm.shortHelpString()
        assert algorithm.name().endswith("runtime") or "Install runtime" in algorithm.canExecute()[1]
    with pytest.raises(QgsProcessingException, match="Install runtime"):
        extract()


def test_slope_and_aspect_agree_with_gdaldem(tmp_path, extract):
    rows, columns = np.indices((200, 200))
    dem = write_array(
        tmp_path / "dem.tif",
        (500 + 20 * np.sin(columns / 25) + 0.7 * rows + 3 * np.sin(rows / 4))[None].astype(np.float32),
    )
    slope, aspect = (gdal.DEMProcessing("", dem, kind, format="MEM").ReadAsArray() for kind in ("slope", "aspect"))
    for feature, (left, top, side) in zip(features(extract(DEM=dem)["OUTPUT"]), SLIDES, strict=True):
        under = np.s_[top : top + side, left : left + side]
        downhill = (np.tan(np.radians(slope[under])) * np.exp(1j * np.radians(aspect[under]))).mean()
        assert feature["slope_deg"] == pytest.approx(slope[under].mean(), abs=0.3)
        assert feature["aspect_deg"] == pytest.approx(np.degrees(np.angle(downhill)) % 360, abs=1)


def test_compare_and_train(tmp_path, extract, image, red_model, project):
    inventory = extract()["OUTPUT"]
    assert processing.run("scarpline:compare", {"INPUT": inventory, "REFERENCE": inventory})["IOU"] == pytest.approx(1)
    training = {
        "RECIPE": "fine-tune",
        "FROM": red_model,
        "IMAGE": image,
        "LABELS": inventory,
        "CHANGES": "crop=64\nsamples_per_epoch=8\nfreeze_norms=true",
    }
    assert processing.run("scarpline:trainmodel", {"NEW_NAME": "from polygons", **training})["NAME"] == "from polygons"
    assert len(areas(extract(MODEL="from polygons")["OUTPUT"])) == 3


HALF_WORLD = 20037508.342789244
SLIDE = (1000, 1000, 1100, 1100)  # metres in Web Mercator, on the equator
CAPABILITIES = """<WMT_MS_Capabilities version="1.1.1"><Service><Name>OGC:WMS</Name></Service><Capability><Request>
<GetMap>
<Format>image/png</Format><DCPType><HTTP><Get>
<OnlineResource xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="{url}"/></Get></HTTP></DCPType>
</GetMap></Request><Layer><Name>image</Name><Title>image</Title><SRS>EPSG:3857</SRS>
<BoundingBox SRS="EPSG:3857" minx="0" miny="0" maxx="5000" maxy="5000"/></Layer></Capability></WMT_MS_Capabilities>"""


def drawn(west, south, east, north, width, height):
    picture = QImage(width, height, QImage.Format.Format_RGB32)
    picture.fill(QColor(40, 90, 40))
    across, down = width / (east - west), height / (north - south)
    with QPainter(picture) as painter:
        painter.fillRect(
            round((SLIDE[0] - west) * across),
            round((north - SLIDE[3]) * down),
            round(100 * across),
            round(100 * down),
            QColor(200, 120, 80),
        )
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    picture.save(buffer, "PNG")
    return bytes(buffer.data())


@pytest.fixture
def map_server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            asked, kind = {key.upper(): value for key, value in parse_qsl(query)}, "image/png"
            if asked.get("REQUEST") == "GetCapabilities":
                body, kind = CAPABILITIES.format(url=f"http://{self.headers['Host']}{path}?").encode(), "text/xml"
            elif "broken" in path:
                self.send_error(500)
                return
            elif "BBOX" in asked:
                body = drawn(*map(float, asked["BBOX"].split(",")), int(asked["WIDTH"]), int(asked["HEIGHT"]))
            else:
                zoom, column, row = map(int, path.split("/")[2:])
                size = 2 * HALF_WORLD / 2**zoom
                west, north = column * size - HALF_WORLD, HALF_WORLD - row * size
                body = drawn(west, north - size, west + size, north, 256, 256)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


SERVICES = [
    "type=xyz&url={}/%7Bz%7D/%7Bx%7D/%7By%7D?key%3Dhunter2&zmax=19",
    "crs=EPSG:3857&format=image/png&layers=image&styles&username=ann&password=hunter2&url={}",
]


@pytest.mark.parametrize("source", SERVICES)
def test_map_services(tmp_path, extract, map_server, source):
    layer = QgsRasterLayer(source.format(f"{map_server}/good"), "service", "wms")
    (slide,) = features(extract(INPUT=layer, EXTENT="900,1300,900,1200 [EPSG:3857]")["OUTPUT"])
    assert slide["area_m2"] == pytest.approx(10_000, rel=0.04)
    assert slide.geometry().centroid().asPoint().distance(1050, 1050) < 2
    assert b"hunter2" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("source", SERVICES)
def test_a_map_service_that_fails(tmp_path, extract, map_server, source):
    layer = QgsRasterLayer(source.format(f"{map_server}/broken"), "service", "wms")
    with pytest.raises(QgsProcessingException, match="could not read all") as refusal:
        extract(INPUT=layer, EXTENT="900,1300,900,1200 [EPSG:3857]")
    assert "hunter2" not in str(refusal.value)
    assert not (tmp_path / "out.gpkg").exists()


def test_a_world_wide_layer_is_refused(extract, map_server):
    with pytest.raises(QgsProcessingException, match="past the limit"):
        extract(INPUT=QgsRasterLayer(SERVICES[0].format(f"{map_server}/good"), "world", "wms"))


def test_qgiss_proxy_reaches_the_runtime():
    from qgis.core import QgsNetworkAccessManager
    from qgis.PyQt.QtNetwork import QNetworkProxy

    from scarpline.plugin.runtime.network import proxy_environment

    manager = QgsNetworkAccessManager.instance()
    manager.setFallbackProxyAndExcludes(
        QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", 3128, "ann", "p@ss"),
        [],
        ["https://intranet.invalid/"],
    )
    found = proxy_environment()
    manager.setupDefaultProxyAndCache()
    assert found["HTTPS_PROXY"] == "http://ann:p%40ss@127.0.0.1:3128"
    assert "intranet.invalid" in found["NO_PROXY"]
    assert proxy_environment() == {}
