from multiprocessing import get_context

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pyproj import Geod
from rasterio.enums import ColorInterp
from scenes import FOREST, NORTH, SOIL, UTM, WEST, box, grid, iou, outline, picture, read, write_polygons, write_raster

from scarpline import ScarplineError
from scarpline.core.contract.card import Card
from scarpline.core.contract.redaction import redact
from scarpline.core.imagery.scaling import Scaling
from scarpline.core.imagery.scene import Imagery, Scene, SceneReader
from scarpline.core.inference.tiling import Window

SLIDE = (40, 30, 50, 30)
CARD = Card("any", "landslides", "scarp-net", pixel_size_m=(1, 4))


def scene():
    return picture(140, 170, SLIDE)


def finds_the_slide(inventory, least=0.97):
    return iou(outline(inventory), box(*SLIDE)) > least


def as_read(path, **imagery):
    opened = Scene.open(Imagery([str(path)], **imagery), CARD)
    return SceneReader(opened).read(Window(0, 0, opened.grid.width, opened.grid.height))


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("a.jp2", "JP2OpenJPEG", {"quality": 100, "reversible": True}),
        ("a.png", "PNG", {"worldfile": "YES"}),
        ("a.jpg", "JPEG", {"worldfile": "YES", "quality": 95}),
        ("山 é.tif", "COG", {}),
        ("a.img", "HFA", {}),
    ],
)
def test_formats(tmp_path, extract, name, driver, options):
    assert finds_the_slide(extract(write_raster(tmp_path / name, scene(), driver=driver, **options)), 0.95)


def test_a_world_file_alone_needs_a_crs(tmp_path, extract):
    cv2.imwrite(str(tmp_path / "a.png"), scene()[::-1].transpose(1, 2, 0))
    with pytest.raises(ScarplineError, match="not georeferenced"):
        extract(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text(f"2\r\n0\r\n0\r\n-2\r\n{WEST + 1}\r\n{NORTH - 1}\r\n")
    with pytest.raises(ScarplineError, match="no CRS.*--crs"):
        extract(tmp_path / "a.png")
    assert finds_the_slide(extract(tmp_path / "a.png", crs=UTM))


def test_a_palette_image(tmp_path, extract):
    path = write_raster(tmp_path / "a.tif", (scene()[0] > 100).astype(np.uint8), photometric="palette")
    with rasterio.open(path, "r+") as raster:
        raster.write_colormap(1, {0: (*FOREST, 255), 1: (*SOIL, 255)})
    assert finds_the_slide(extract(path))


def test_several_files_are_one_mosaic_even_across_zones(tmp_path, extract):
    left = write_raster(tmp_path / "left.tif", scene()[..., :60])
    right = write_raster(tmp_path / "right.tif", scene()[..., 60:], grid() @ Affine.translation(60, 0))
    assert len(read(extract([left, right]))) == 1
    assert finds_the_slide(tmp_path / "out.gpkg")
    with rasterio.open(right) as source, rasterio.vrt.WarpedVRT(source, crs="EPSG:32653") as moved:
        other = write_raster(tmp_path / "other.tif", moved.read(), moved.transform, moved.crs)
    assert finds_the_slide(extract([left, other], "zones"), 0.9)


@pytest.mark.parametrize(
    ("turn", "transform"),
    [
        (lambda image: image[:, ::-1], Affine(2, 0, WEST, 0, 2, NORTH - 280)),
        (lambda image: image[:, :, ::-1], Affine(-2, 0, WEST + 340, 0, -2, NORTH)),
        (lambda image: image.transpose(0, 2, 1), Affine(0, 2, WEST, -2, 0, NORTH)),
    ],
)
def test_south_up_and_turned_rasters_give_the_same_pixels(tmp_path, turn, transform):
    image = np.random.default_rng(0).integers(1, 255, (3, 140, 170), np.uint8)
    found = as_read(write_raster(tmp_path / "a.tif", turn(image), transform))
    assert np.array_equal(found.values.transpose(2, 0, 1), image)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(4e-5, 0, 10, 0, -2e-5, 60)),
        ("EPSG:4326", Affine(2e-5, 0, 10, 0, -2e-5, 60)),
        ("EPSG:4326", Affine(2e-5, 0, 179.9987, 0, -2e-5, -17)),
        ("EPSG:3857", Affine(4, 0, 1e6, 0, -4, 8.4e6)),
        ("EPSG:2227", Affine(6, 0, 6e6, 0, -6, 2e6)),
        ("EPSG:32760", Affine(2, 0, 819_300, 0, -2, 8_117_000)),
        ("EPSG:27572", Affine(2, 0, 600_000, 0, -2, 2_200_000)),
    ],
)
def test_areas_are_true_in_any_crs(tmp_path, extract, crs, transform):
    (slide,) = read(extract(write_raster(tmp_path / "a.tif", scene(), transform, crs)))
    corners = [transform @ corner for corner in ((40, 30), (90, 30), (90, 60), (40, 60))]
    true, _ = Geod(ellps="WGS84").polygon_area_perimeter(
        *rasterio.warp.transform(crs, "EPSG:4326", *zip(*corners, strict=True))
    )
    assert slide["area_m2"] == pytest.approx(abs(true), rel=0.03)
    assert iou(slide["shape"], shapely.Polygon(corners)) > 0.93


def test_an_area_of_interest_past_the_antimeridian(tmp_path, extract):
    image = write_raster(tmp_path / "a.tif", scene(), Affine(2e-5, 0, 179.9995, 0, -2e-5, -17), "EPSG:4326")
    area = write_polygons(tmp_path / "a.geojson", [shapely.box(-180, -17.1, -179.9, -16.9)], "EPSG:4326")
    assert len(read(extract(image, aoi=area))) == 1


def test_2_cm_drone_imagery(tmp_path, extract):
    image = write_raster(tmp_path / "a.tif", picture(2500, 2500, (500, 1000, 1000, 1000)), grid(0.02), tiled=True)
    assert outline(extract(image)).area == pytest.approx(400, rel=0.01)


@pytest.mark.parametrize(
    ("dtype", "hole", "nodata"),
    [
        ("uint8", 0, 0),
        ("uint8", 0, None),
        ("uint8", 255, None),
        ("uint16", 65535, 65535),
        ("uint16", 65535, None),
        ("uint16", 0, None),
        ("int16", -9999, -9999),
        ("float32", -9999, None),
        ("float32", np.nan, None),
        ("float32", -3.4e38, -3.4e38),
        ("float64", np.nan, np.nan),
    ],
)
def test_nodata_and_collars(tmp_path, dtype, hole, nodata):
    image = (np.random.default_rng(0).integers(20, 200, (3, 500, 600))).astype(dtype)
    rows, columns = np.indices(image.shape[1:])
    gone = (rows + columns < 420) | (columns > 590)
    image[:, gone] = hole
    path = write_raster(tmp_path / "a.tif", image, nodata=nodata)
    assert np.array_equal(as_read(path).valid, ~gone)
    inner = SceneReader(Scene.open(Imagery([str(path)]), CARD)).read(Window(150, 150, 128, 128))
    assert np.array_equal(inner.valid, ~gone[150:278, 150:278])


def test_snow_and_shadow_are_not_collars(tmp_path):
    rows, columns = np.indices((300, 300))
    fading = np.clip(330 - 1.2 * np.hypot(rows, columns), 0, 255).astype(np.uint8)
    fading[140:160, 140:160] = 255  # a white roof
    assert as_read(write_raster(tmp_path / "a.tif", np.stack([fading] * 3))).valid.all()


def test_a_zero_in_one_band_is_a_colour(tmp_path):
    image = scene()
    image[2] = 0
    assert as_read(write_raster(tmp_path / "a.tif", image, nodata=0)).valid.all()


@pytest.mark.parametrize("kind", ["alpha", "mask"])
def test_nothing_is_found_under_a_mask(tmp_path, extract, kind):
    shown = np.full((140, 170), 255, np.uint8)
    shown[:, 100:] = 0
    image = picture(140, 170, SLIDE, (100, 0, 70, 140))
    if kind == "alpha":
        path = write_raster(tmp_path / "a.tif", np.concatenate([image, shown[None]]), photometric="rgb", alpha="yes")
    else:
        with rasterio.open(path := write_raster(tmp_path / "a.tif", image), "r+") as raster:
            raster.write_mask(shown)
    assert finds_the_slide(extract(path))
    assert read(tmp_path / "out.gpkg", "surveyed")[0]["shape"].equals(box(0, 0, 100, 140))


def test_near_infrared_tagged_as_alpha_masks_nothing(tmp_path):
    infrared = np.random.default_rng(0).integers(0, 200, (1, 140, 170), np.uint8)
    with rasterio.open(path := write_raster(tmp_path / "a.tif", np.concatenate([scene(), infrared]))) as raster:
        assert raster.colorinterp[3] == ColorInterp.alpha
    assert as_read(path).valid.all()


def test_an_image_that_is_all_nodata(tmp_path, extract):
    with pytest.raises(ScarplineError, match="every pixel is nodata"):
        extract(write_raster(tmp_path / "a.tif", np.zeros((3, 50, 50), np.uint8), nodata=0))
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


@pytest.mark.parametrize(
    ("order", "descriptions", "imagery"),
    [
        ([2, 1, 0, 1], ["Blue", "Green", "Red", "Near infrared"], {}),
        ([1, 2, 1, 0, 1], ["coastal blue", "blue", "green", "red", "red edge"], {"shown": (5, 4, 3)}),
        ([2, 1, 0, 1], ["B02", "B03", "B04", "B08"], {}),
        (
            [1, 2, 1, 0, *[1] * 9],
            ["B1", "B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B9", "B10", "B11", "B12"],
            {},
        ),
        ([2, 1, 0, 1, 1], None, {"bands": (3, 2, 1)}),
        ([2, 1, 0, 1, 1], None, {"shown": (3, 2, 1)}),
        ([2, 1, 0], None, {"shown": (3, 2, 1)}),
        ([0, 1, 2, 1], None, {"shown": (4, 1, 2)}),
    ],
)
def test_bands_are_chosen_by_name_role_or_display(tmp_path, order, descriptions, imagery):
    path = write_raster(tmp_path / "a.tif", scene()[order], descriptions=descriptions)
    assert tuple(as_read(path, **imagery).values[40, 50]) == SOIL


@pytest.mark.parametrize("imagery", [{}, {"shown": (1, 2, 3)}])
def test_unnamed_bands_are_not_guessed(tmp_path, imagery):
    with pytest.raises(ScarplineError, match="5 bands.*--bands"):
        as_read(write_raster(tmp_path / "a.tif", scene()[[2, 1, 0, 1, 1]].astype(np.uint16)), **imagery)


@pytest.mark.parametrize(
    ("share", "colour"), [(0.3, (8000, 8100, 8300)), (0.6, (8000, 8100, 8300)), (0.7, (150, 260, 200))]
)
def test_cloud_and_sea_do_not_spoil_the_scaling_of_the_land(share, colour):
    random = np.random.default_rng(0)
    land = random.gamma(4, 100, (20_000, 1)) * (1.0, 1.2, 0.6) + (150, 250, 190)
    other = random.normal(colour, 8, (int(len(land) * share / (1 - share)), 3))
    assert Scaling.fit(np.concatenate([land, other])).gain == pytest.approx(Scaling.fit(land).gain, rel=0.7)


def test_scaling_ignores_bit_depth_offset_and_area_of_interest(tmp_path):
    image = np.random.default_rng(0).gamma(4, 15, (3, 400, 400)) * np.linspace(0.5, 1.5, 400) + 5
    kinds = {
        "a": (image * 8).astype("uint16"),
        "b": (image * 40 + 1000).astype("uint16"),
        "c": (image / 255).astype("float32"),
    }
    first, *others = (
        as_read(write_raster(tmp_path / f"{name}.tif", data)).values.astype(int) for name, data in kinds.items()
    )
    assert all(np.abs(other - first).max() <= 1 for other in others)
    assert 50 < np.median(first) < 125
    part = Scene.open(Imagery([str(tmp_path / "a.tif")]), CARD).within(box(300, 300, 100, 100))
    assert np.array_equal(SceneReader(part).read(Window(64, 64, 100, 100)).values, first[300:, 300:])


@settings(
    phases=[Phase.generate], max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    width=st.integers(40, 260),
    height=st.integers(40, 260),
    size=st.sampled_from([0.5, 1.0, 2.5, 6.0]),
    angle=st.sampled_from([0, 17, 90, 180, 305]),
    south_up=st.booleans(),
    dtype=st.sampled_from(["uint8", "uint16", "int32", "float32"]),
    masked=st.booleans(),
)
def test_any_size_transform_type_and_mask(tmp_path, extract, width, height, size, angle, south_up, dtype, masked):
    transform = grid(size) @ Affine.rotation(angle) @ Affine.scale(1, -1 if south_up else 1)
    image = picture(height, width, (8, 8, 24, 24)).astype(dtype)
    image[:, ::2, -3] = 5  # something dark, from which a stretch takes its black
    if masked:
        image[:, 20:, :36] = 1
    path = write_raster(tmp_path / "a.tif", image, transform, nodata=1 if masked else None)
    (slide,) = read(extract(path, overwrite=True, min_area=40 * size**2))
    bottom = 20 if masked else 32
    true = shapely.Polygon([transform @ corner for corner in ((8, 8), (32, 8), (32, bottom), (8, bottom))])
    assert slide["shape"].is_valid
    assert iou(slide["shape"], true) > 0.72
    assert (slide["flags"] == "edge") == masked


@pytest.mark.parametrize(("name", "driver"), [("a.tif", "GTiff"), ("a.jpg", "JPEG"), ("a.png", "PNG")])
def test_a_file_cut_short_is_named_and_leaves_nothing(tmp_path, extract, name, driver):
    path = write_raster(
        tmp_path / name, np.random.default_rng(0).integers(1, 255, (3, 400, 400), np.uint8), driver=driver
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ScarplineError, match=f"Cannot read .*{name}"):
        extract(path)
    assert all(left.name.startswith(name) for left in tmp_path.iterdir())


@pytest.fixture
def server(tmp_path):
    """Serves `tmp_path` with ranges, from another process: GDAL holds Python's lock while it waits."""
    from range_server import serve

    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(str(tmp_path), theirs), daemon=True)
    process.start()
    yield f"127.0.0.1:{ours.recv()}", process
    process.kill()


def test_a_cog_over_http_keeps_its_credentials_out_of_everything(tmp_path, extract, server):
    write_raster(tmp_path / "a.tif", scene(), driver="COG")
    remarks = []
    inventory = extract(
        f"http://ann:hunter2@{server[0]}/a.tif?sig=hunter2", progress=lambda report: remarks.append(report.stage)
    )
    assert finds_the_slide(inventory)
    with pytest.raises(ScarplineError) as refusal:
        extract(f"http://ann:hunter2@{server[0]}/missing.tif?sig=hunter2", "other")
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert "hunter2" not in f"{remarks} {refusal.value} {written}"


def test_a_server_that_drops(tmp_path, extract, server):
    write_raster(tmp_path / "b.tif", np.random.default_rng(0).integers(1, 255, (3, 3000, 3000), np.uint8), tiled=True)
    with pytest.raises(ScarplineError, match="Cannot read"):
        extract(f"http://{server[0]}/b.tif", progress=lambda report: (report.fraction or 0) > 0.02 and server[1].kill())
    assert [path.name for path in tmp_path.iterdir()] == ["b.tif"]


@pytest.mark.parametrize(
    "source",
    [
        "/vsicurl/https://ann:hunter2@host/a.tif",
        "https://ann:p@hunter2@host/a.tif",
        "/vsicurl?url=https://host/a.tif&header.Authorization=hunter2",
        "type=xyz&url=https://host/%7Bz%7D.png?key%3Dhunter2&zmax=18",
        "url=https%3A%2F%2Fhost%2Fwms%3Fkey%3Dhunter2",
        "crs=EPSG:4326&password=hunter2&url=https://host/wms&username=hunter2",
        "PG:dbname=gis user=ann password='a hunter2' table=dem",
        "http-header:X-Key=hunter2&type=xyz&url=https://host/1.png",
    ],
)
def test_redaction(source):
    assert "hunter2" not in redact(source)
    assert redact("/data/user=7/what?.tif") == "/data/user=7/what?.tif"
