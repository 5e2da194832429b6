import csv
import math

import cv2
import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from pyproj import Transformer
from scenes import (
    NORTH,
    UTM,
    WEST,
    box,
    edit,
    levels_with,
    picture,
    read,
    write_polygons,
    write_probability,
    write_raster,
)
from scipy import stats

import scarpline
from scarpline import ScarplineError
from scarpline.core.report.statistics import InverseGamma


def inventory(tmp_path, levels, **options):
    scarpline.polygonize(write_probability(tmp_path / "p.tif", levels), tmp_path / "out.gpkg", **options)
    return tmp_path / "out.gpkg"


def plane(path, slope, aspect, crs=UTM):
    """Falls by `slope` towards `aspect`, in a DEM of any CRS."""
    size = 5e-5 if crs == "EPSG:4326" else 5
    x, y = Transformer.from_crs(UTM, crs, always_xy=True).transform(WEST - 100, NORTH + 100)
    transform = Affine(size, 0, x, 0, -size, y)
    rows, columns = np.indices((200, 200)) + 0.5
    east, north = Transformer.from_crs(crs, UTM, always_xy=True).transform(*(transform @ (columns, rows)))
    along = (east - WEST) * math.sin(math.radians(aspect)) + (north - NORTH) * math.cos(math.radians(aspect))
    return write_raster(path, (1000 - along * math.tan(math.radians(slope))).astype(np.float32), transform, crs)


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857", "EPSG:32653"])
@pytest.mark.parametrize(("aspect", "length", "width"), [(180, 60, 160), (90, 160, 60)])
def test_terrain_on_a_plane(tmp_path, crs, aspect, length, width):
    (slide,) = read(
        inventory(tmp_path, levels_with(100, 120, (20, 20, 80, 30)), dem=plane(tmp_path / "dem.tif", 30, aspect, crs))
    )
    assert (slide["slope_deg"], slide["aspect_deg"]) == pytest.approx((30, aspect), abs=0.2)
    assert (slide["length_m"], slide["width_m"]) == pytest.approx((length, width), rel=0.03)
    assert slide["h_over_l"] == pytest.approx(math.tan(math.radians(30)), rel=0.12)
    assert slide["flags"] is None


def test_flat_ground_is_flagged_and_rejected_in_one_action(tmp_path):
    path = inventory(
        tmp_path, levels_with(100, 200, (10, 20, 30, 30), (110, 20, 20, 20), (140, 20, 15, 15), (182, 20, 10, 10))
    )
    heights = np.maximum(80 - np.arange(180.0), 0) * np.ones((100, 1))
    edit(path, "UPDATE landslides SET status = 'accepted' WHERE area_m2 BETWEEN 800 AND 1000")
    assert scarpline.run("terrain", inventory=path, dem=write_raster(tmp_path / "dem.tif", heights))["count"] == 3
    assert scarpline.run("reject", inventory=path)["count"] == 1
    found = [(slide["flags"], slide["status"]) for slide in read(path)]
    assert found == [(None, "unreviewed"), ("flat", "rejected"), ("flat", "accepted"), (None, "unreviewed")]
    assert scarpline.polygonize(tmp_path / "p.tif", path, update=True)["count"] == 2  # terrain values are no edit


def test_old_scars_and_bare_ground_are_flagged_at_every_threshold(tmp_path, extract):
    patches = (10, 10, 30, 30), (60, 10, 20, 20), (100, 10, 10, 10)
    earlier = picture(100, 150, patches[0])
    earlier[:, 5:25, 95:115] = 150  # grey rock, which the model does not find
    path = extract(
        write_raster(tmp_path / "a.tif", picture(100, 150, *patches)), before=write_raster(tmp_path / "b.tif", earlier)
    )
    assert [slide["flags"] for slide in read(path)] == ["before", None, "before"]
    scarpline.polygonize(tmp_path / "out.probability.tif", path, update=True, threshold=0.7)
    assert [slide["flags"] for slide in read(path)] == ["before", None, "before"]


def test_merged_slides_are_flagged_and_split(tmp_path):
    levels = levels_with(140, 200, (40, 38, 60, 5), (10, 100, 150, 12))
    for centre in ((35, 40), (95, 40)):
        cv2.circle(levels, centre, 22, 255, -1)
    path = inventory(tmp_path, levels)
    whole, long = read(path)
    assert (whole["flags"], long["flags"]) == ("merged", None)
    edit(path, "ALTER TABLE landslides ADD COLUMN valley TEXT DEFAULT 'Atsuma'")
    assert scarpline.run("split", inventory=path)["count"] == 2
    parts = [slide for slide in read(path) if slide["origin"] == "edited"]
    assert [part["area_m2"] for part in parts] == pytest.approx([whole["area_m2"] / 2] * 2, rel=0.03)
    assert len({whole["uid"], *(part["uid"] for part in parts)}) == 3
    assert {(part["flags"], part["valley"]) for part in parts} == {(None, "Atsuma")}
    assert scarpline.polygonize(tmp_path / "p.tif", path, update=True)["count"] == 1


@pytest.fixture
def reviewed(tmp_path):
    path = inventory(
        tmp_path, levels_with(100, 200, (10, 10, 30, 30), (50, 10, 20, 20), (80, 10, 10, 10), (150, 10, 8, 8))
    )
    uids = [slide["uid"] for slide in read(path)]
    scarpline.run("review", inventory=path, accept=uids[0], reject=uids[1], reviewer="李 Ann")
    scarpline.run(
        "mark", inventory=path, kind="cloud", area=write_polygons(tmp_path / "cloud.shp", [box(100, 0, 100, 100)])
    )
    return path


def test_opposite_verdicts_on_one_polygon_are_refused(reviewed):
    uid = read(reviewed)[0]["uid"]
    with pytest.raises(ScarplineError, match="both accepted and rejected"):
        scarpline.run("review", inventory=reviewed, accept=uid, reject=uid)
    assert read(reviewed)[0]["status"] == "accepted"


def test_the_report_leaves_out_rejected_polygons_and_hidden_ground(tmp_path, reviewed):
    edit(reviewed, "UPDATE surveyed SET event = '<script>alert(1)</script>'")
    result = scarpline.run("report", inventory=reviewed, output=tmp_path / "r.html")
    page = " ".join((tmp_path / "r.html").read_text(encoding="utf-8").split())
    assert (result["count"], result["area_m2"]) == pytest.approx((2, 4000), rel=0.01)
    assert "measures 0.0400 km²" in page
    assert "1 rejected polygon(s)" in page
    assert "About 8,400 m³" in page  # 0.146 x (3600^1.332 + 400^1.332), on a map scale of 0.9996
    assert "<script>" not in page
    assert page.count("src=") == page.count('src="data:') >= 2


def test_the_fit_recovers_malamuds_law():
    areas = stats.invgamma.rvs(1.4, -132, 1280, size=20_000, random_state=0)
    law = InverseGamma.fit(areas[areas > 200], 200)
    assert law.exponent == pytest.approx(-2.4, abs=0.06)
    assert law.rollover == pytest.approx(1280 / 2.4 - 132, rel=0.15)


@pytest.mark.parametrize("suffix", ["shp", "geojson", "kml"])
def test_export(tmp_path, reviewed, suffix):
    output = tmp_path / f"accepted.{suffix}"
    scarpline.run("export", inventory=reviewed, output=output)
    meta, _, (shape,), _ = pyogrio.raw.read(output)
    back = Transformer.from_crs(meta["crs"], UTM, always_xy=True).transform
    assert shapely.transform(shapely.from_wkb(shape), back, interleaved=False).area == pytest.approx(3600, rel=0.01)
    assert "李 Ann".encode() in output.with_suffix(".dbf" if suffix == "shp" else output.suffix).read_bytes()
    with pytest.raises(ScarplineError, match="exists"):
        scarpline.run("export", inventory=reviewed, output=output)


def test_text_in_a_csv_stays_text(tmp_path, reviewed):
    edit(reviewed, "UPDATE landslides SET notes = '=1+1', elev_min_m = -5")
    scarpline.run("export", inventory=reviewed, output=tmp_path / "a.csv")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["notes"], row["elev_min_m"], row["reviewer"]) == ("'=1+1", "-5", "李 Ann")
    assert float(row["longitude"]) == pytest.approx(141, abs=0.01)


def test_compare(tmp_path, reviewed):
    reference = write_polygons(tmp_path / "true.gpkg", [box(10, 10, 30, 20), box(10, 60, 10, 10), box(150, 60, 9, 9)])
    scores = scarpline.run("compare", inventory=reviewed, reference=reference)
    assert (scores["iou"], scores["precision"], scores["recall"]) == pytest.approx(
        (600 / 1100, 600 / 1000, 600 / 700), abs=0.02
    )
    assert (scores["object_precision"], scores["object_recall"]) == (0.5, 0.5)
