"""Everything that can be asked of Scarpline, with each default and each line of help."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import Any

from .card import LANDFORMS
from .errors import ScarplineError
from .fields import CHECKED, FLAGS, FLAT, HIDDEN
from .options import Request, band_numbers, count, location, not_negative, option, positive, probability

DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "fp32", "half", "int8")


def _iso_date(value: Any) -> str:
    try:
        return date.fromisoformat(str(value).strip()).isoformat()
    except ValueError:
        raise ValueError("a date such as 2018-09-06") from None


def _file(help: str, metavar: str = "FILE", **details: Any) -> Any:
    return option("" if details.get("required") else None, help, location, metavar=metavar, **details)


def _argument(help: str, metavar: str, **details: Any) -> Any:
    return _file(help, metavar, positional=True, required=True, **details)


def _output(metavar: str) -> Any:
    return _file("The file to write.", metavar, required=True)


def _switch(help: str) -> Any:
    return option(False, help, bool)


def _model(help: str = "A model's name or file. By default, the bundled one that suits the pixel size.") -> Any:
    return _file(help, "NAME|FILE")


def _threshold() -> Any:
    return option(
        None, "The probability from which a pixel counts. By default, the model's own.", probability, metavar="T"
    )


def _dem() -> Any:
    return _file("An elevation model in metres, in any CRS. Fills the terrain fields and flags flat ground.")


@dataclass(frozen=True)
class _Writes(Request):
    overwrite: bool = _switch("Replace the output if it exists.")


@dataclass(frozen=True)
class _RunsNetwork(Request):
    device: str = option("auto", "Where the network runs. Auto takes CUDA, then MPS, then the CPU.", choices=DEVICES)
    bands: tuple[int, ...] | None = option(
        None, "The image's red, green and blue bands, from 1.", band_numbers, metavar="R,G,B"
    )


@dataclass(frozen=True)
class _Predicts(_RunsNetwork):
    model: str | None = _model()
    precision: str = option(
        "auto", "Auto takes the fastest arithmetic that leaves the map as good.", choices=PRECISIONS
    )
    flips: bool = _switch("Average over four flips: steadier outlines, in four times the time.")


@dataclass(frozen=True)
class Outlining(Request):
    """The settings of the half that turns a probability raster into polygons."""

    output: str = _output("OUT.gpkg")
    threshold: float | None = _threshold()
    min_area: float = option(100.0, "Drop polygons, and fill holes, smaller than this.", not_negative, metavar="M2")
    dem: str | None = _dem()
    update: bool = _switch("Add to an existing inventory. Replaces only untouched polygons in this run's footprint.")
    overwrite: bool = _switch("Replace the landform's layer, edits included. Other layers stay.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.update and self.overwrite:
            raise ScarplineError("Choose --update or --overwrite, not both.")
        if not self.output.lower().endswith(".gpkg"):
            raise ScarplineError(
                f"An inventory is a GeoPackage, so {self.output} must end in .gpkg. Export makes other formats."
            )


@dataclass(frozen=True)
class Extract(_Predicts, Outlining):
    """Find landslides or moraines in an image and write them as polygons."""

    landform: str = option("", "What to find.", choices=LANDFORMS, positional=True, required=True)
    images: tuple[str, ...] = _argument("One image, or several that form a mosaic.", "IMAGE", many=True)
    aoi: str | None = _file("Polygons of interest, in any CRS. Write FILE|LAYER to choose a layer.")
    before: str | None = _file("An image from before the event. Flags old scars and bare ground.", "IMAGE")
    resolution: float | None = option(
        None,
        "Run at this pixel size, instead of the nearest that the model was trained on.",
        positive,
        metavar="METRES",
    )
    probability: str | None = _file(
        "Where to keep the probability raster. By default, beside the inventory.", "OUT.tif"
    )
    crs: str | None = option(None, "The image's CRS, if the file's own is missing or wrong.", metavar="CRS")
    nodata: float | None = option(
        None, "A pixel value that means no data, if the file does not say so.", float, metavar="VALUE"
    )
    date: str | None = option(None, "The day the image was taken.", _iso_date, metavar="YYYY-MM-DD")
    event: str | None = option(None, "The storm or earthquake, for the record.", metavar="TEXT")
    overlay: str | None = _file("Also draw the polygons over the image.", "OUT.png")
    scheduler: str | None = option(None, "Spread the work over this Dask cluster.", metavar="ADDRESS")
    aoi_wkt: str | None = option(None, "Polygons of interest, in the image's CRS.", hidden=True)
    shown_bands: tuple[int, ...] | None = option(None, "The bands that QGIS displays.", band_numbers, hidden=True)
    image_name: str | None = option(None, "The layer that QGIS drew the image from.", hidden=True)
    before_bands: tuple[int, ...] | None = option(
        None, "The earlier image's bands, if they differ.", band_numbers, metavar="R,G,B"
    )


@dataclass(frozen=True)
class Polygonize(Outlining):
    """Make polygons from a probability raster, without running the network."""

    probability: str = _argument("A probability raster that extraction wrote.", "PROBABILITY.tif")


@dataclass(frozen=True)
class OnInventory(Request):
    inventory: str = _argument("An inventory.", "INVENTORY.gpkg")
    landform: str | None = option(None, "The layer to use, if the inventory has both.", choices=LANDFORMS)


@dataclass(frozen=True)
class AddTerrain(OnInventory):
    """Fill an inventory's terrain fields from an elevation model, and flag polygons on flat ground."""

    dem: str = _file("An elevation model in metres, in any CRS.", required=True)
    only_missing: bool = _switch("Only for polygons that have no terrain values yet.")


@dataclass(frozen=True)
class RejectFlagged(OnInventory):
    """Reject the unreviewed polygons that carry a flag."""

    flag: str = option(FLAT, "The flag.", choices=FLAGS)


@dataclass(frozen=True)
class Review(OnInventory):
    """Accept or reject polygons by their uid."""

    accept: tuple[str, ...] = option((), "The polygons to accept.", metavar="UID", many=True)
    reject: tuple[str, ...] = option((), "The polygons to reject.", metavar="UID", many=True)
    reviewer: str | None = option(None, "Who decided.", metavar="NAME")


@dataclass(frozen=True)
class MarkArea(OnInventory):
    """Mark ground as completely checked, or as hidden by cloud, shadow or snow."""

    kind: str = option(CHECKED, "What to mark it as.", choices=(CHECKED, *HIDDEN))
    area: str | None = _file("The ground, as polygons in any CRS.")
    area_wkt: str | None = option(None, "The ground, in the inventory's CRS.", hidden=True)
    reviewer: str | None = option(None, "Who decided.", metavar="NAME")


@dataclass(frozen=True)
class SplitMerged(OnInventory):
    """Split the unreviewed polygons that are flagged as merged, at their necks."""


@dataclass(frozen=True)
class Report(OnInventory, _Writes):
    """Write an inventory's map, statistics and provenance as one HTML page."""

    output: str = _output("REPORT.html")


@dataclass(frozen=True)
class Export(OnInventory, _Writes):
    """Write the accepted polygons as a Shapefile, GeoJSON, KML or CSV."""

    output: str = _output("OUT.shp|geojson|kml|csv")


@dataclass(frozen=True)
class Compare(OnInventory):
    """Score an inventory against a reference inventory, on the ground that was surveyed."""

    reference: str = _file("The reference polygons, in any CRS.", required=True)


@dataclass(frozen=True)
class FineTune(OnInventory, _RunsNetwork, _Writes):
    """Train a model further on an inventory's reviewed polygons, and add it to the model list."""

    name: str | None = option(None, "The new model's name. By default, made from the inventory's.", metavar="NAME")
    model: str | None = _model("The model to start from. By default, that of the last run.")
    image: tuple[str, ...] = option(
        (), "The image, if it has moved since the run.", location, metavar="IMAGE", many=True
    )
    output: str | None = _file("Write the model here instead of into the model list.", "MODEL.safetensors")
    changes: tuple[str, ...] = option((), "Changes to the recipe, such as epochs=5.", metavar="KEY=VALUE", many=True)


@dataclass(frozen=True)
class Training(_RunsNetwork, _Writes):
    recipe: str = _file("A recipe's name or file.", "NAME|FILE", required=True)
    data: tuple[str, ...] = _file("Folders of images and masks, or rasters.", "PATH", required=True, many=True)
    labels: tuple[str, ...] = option(
        (), "Polygons for the rasters: one file, or one for each.", location, metavar="FILE", many=True
    )
    mapped_area: str | None = _file("Where the polygons are complete. By default, everywhere.")
    validation: tuple[str, ...] = option(
        (), "Folders to validate on. By default, a part of the data.", location, metavar="PATH", many=True
    )
    pixel_size: float | None = option(
        None, "The pixel size of tiles without georeferencing.", positive, metavar="METRES"
    )
    from_: str | None = _model("A model to fine-tune, instead of a new network.")
    blend: str | None = _model("A model of the same descent to average the result with, for recipes with a blend.")
    teacher: str | None = _model("A model to distil, for recipes with a distillation loss.")
    changes: tuple[str, ...] = option((), "Changes to the recipe, such as epochs=5.", metavar="KEY=VALUE", many=True)


@dataclass(frozen=True)
class Train(Training):
    """Train a model. The same command resumes a run that was interrupted."""

    output: str = _output("MODEL.safetensors")


@dataclass(frozen=True)
class Study(Training):
    """Train variants of a recipe with several seeds, and compare their scores."""

    output: str = _file("The folder for the models and the table.", "FOLDER", required=True)
    test: tuple[str, ...] = _file("Folders to score on, such as another region.", "PATH", required=True, many=True)
    variant: tuple[str, ...] = option(
        (),
        "Changes that make a variant, joined by semicolons. Each is tested against the plain recipe.",
        metavar="KEY=VALUE",
        many=True,
    )
    seeds: int = option(3, "Runs of each variant.", count, metavar="N")


@dataclass(frozen=True)
class Evaluate(_Predicts, _Writes):
    """Score a model on a folder of images and masks."""

    dataset: str = _argument("A folder of images and masks.", "DATASET")
    pixel_size: float | None = option(
        None, "The pixel size of tiles without georeferencing.", positive, metavar="METRES"
    )
    resize: int | None = option(
        None, "Stretch each tile to a square of this size, as the papers do.", count, metavar="PIXELS"
    )
    threshold: float | None = _threshold()
    worst: str | None = _file("Draw the tiles with the most errors.", "SHEET.png")


@dataclass(frozen=True)
class GradCam(_Writes):
    """Draw where a network looks when it finds a landform in a tile."""

    image: str = _argument("A tile of at most 1,024 pixels a side.", "IMAGE")
    output: str = _output("OUT.png")
    model: str | None = _model()
    branch: tuple[str, ...] = option(
        (), "Branches or module names. By default, every branch.", metavar="NAME", many=True
    )
    bands: tuple[int, ...] | None = option(
        None, "The image's red, green and blue bands, from 1.", band_numbers, metavar="R,G,B"
    )
    pixel_size: float | None = option(
        None, "The pixel size of a tile without georeferencing.", positive, metavar="METRES"
    )


@dataclass(frozen=True)
class ListModels(Request):
    """List the models."""


@dataclass(frozen=True)
class DownloadModel(Request):
    """Download a published model, verify it and add it to the model list."""

    name: str = option("", "The model's name.", metavar="NAME", positional=True, required=True)
    mirror: str | None = option(None, "Another address for the same file.", metavar="URL")


@dataclass(frozen=True)
class ImportModel(_Writes):
    """Convert an MCD-Net checkpoint to a model file, or add a model file to the model list."""

    checkpoint: str = _argument("An MCD-Net .pth checkpoint, or a Scarpline .safetensors file.", "CHECKPOINT")
    output: str | None = _file("Write the model here instead of into the model list.", "MODEL.safetensors")


@dataclass(frozen=True)
class ExportModel(_Writes):
    """Write a model as ONNX, with the metadata that Deepness reads."""

    model: str = _argument("A model's name or file.", "NAME|FILE")
    output: str = _output("MODEL.onnx")


@dataclass(frozen=True)
class TimeModel(_Predicts):
    """Load a model, and report the device that it runs on and its speed there."""


@dataclass(frozen=True)
class Doctor(Request):
    """Test the runtime, and report versions, devices and why a GPU is unused."""


@dataclass(frozen=True)
class Sample(_Writes):
    """Draw a small synthetic scene to try Scarpline on."""

    output: str = _output("SCENE.tif")


# By the words that follow `scarpline` on the command line.
REQUESTS: dict[str, type[Request]] = {
    "extract": Extract,
    "polygonize": Polygonize,
    "terrain": AddTerrain,
    "reject": RejectFlagged,
    "review": Review,
    "mark": MarkArea,
    "split": SplitMerged,
    "report": Report,
    "export": Export,
    "compare": Compare,
    "finetune": FineTune,
    "train": Train,
    "evaluate": Evaluate,
    "study": Study,
    "gradcam": GradCam,
    "models list": ListModels,
    "models download": DownloadModel,
    "models import": ImportModel,
    "models export": ExportModel,
    "models time": TimeModel,
    "doctor": Doctor,
    "sample": Sample,
}
