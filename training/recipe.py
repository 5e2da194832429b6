"""A recipe: the TOML file that says what to train, on what, and how."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..core.contract.card import RGB, TILE_MULTIPLE
from ..core.contract.errors import ScarplineError
from ..core.contract.places import RESOURCES
from ..core.typed import from_table


@dataclass(frozen=True)
class Augmentation:
    """Values from 0 to 1 are chances, but for `colour`, which is a strength."""

    flips: bool = True
    rotation: float = 0.0  # degrees either way
    zoom: tuple[float, float] = (1.0, 1.0)
    colour: float = 0.0
    blur: float = 0.0
    mosaic: float = 0.0
    paste: float = 0.0
    nodata: float = 0.0
    lookalikes: float = 0.0
    swarms: float = 0.0
    stretch: float = 1.0  # the most that one axis is drawn out


@dataclass(frozen=True)
class Loss:
    """The weight of each term."""

    cross_entropy: float = 1.0
    balanced_cross_entropy: float = 0.0
    dice: float = 0.0
    batch_dice: float = 0.0
    consistency: float = 0.0
    distillation: float = 0.0
    anchor: float = 0.0  # on unlabelled ground, stay close to the model that training started from


@dataclass(frozen=True)
class Folder:
    """A folder below `--data`."""

    folder: str
    pixel_size: float | None = None
    share: float | None = None  # of the samples drawn; by default, as many as it has tiles
    zoom: tuple[float, float] | None = None  # instead of augmentation.zoom
    credit: str = ""
    terms: str = ""


@dataclass(frozen=True)
class Recipe:
    network: str = ""  # may be left out when training starts from a model
    settings: dict[str, Any] = field(default_factory=dict)
    pretrained: bool = False
    landform: Literal["landslides", "moraines"] = "landslides"
    bands: tuple[str, ...] = RGB
    normalisation: Literal["imagenet", "unit"] = "imagenet"
    pixel_size_m: tuple[float, float] | None = None  # by default, the range of the data
    tile_size: int = 512
    overlap: int = 64
    threshold: float = 0.5
    logit_offset: float = 0.0  # added once training has ended
    half_scale: float | None = None  # as in the card; by default, that of the starting model
    blend: float = 0.0  # the share of --blend's weights in the result
    region: str = ""
    notes: str = ""
    half_weights: bool = False

    crop: int = 256
    resize: bool = False  # stretch each tile to the crop, as the papers do, instead of keeping its scale
    by_area: bool = False  # draw a large tile more often than a small one
    hard_negatives: float = 0.0  # the share of empty tiles that is drawn by what the starting model flags in them
    batch_size: int = 8
    epochs: int = 100
    samples_per_epoch: int | None = None
    minutes: float | None = None  # a slow machine runs the whole schedule in this time, with fewer steps
    holdout: float = 0.1
    optimiser: Literal["adamw", "adam"] = "adamw"
    learning_rate: float = 1e-3
    encoder_rate: float = 1.0  # times the learning rate
    weight_decay: float = 0.01
    schedule: Literal["constant", "cosine", "plateau"] = "cosine"
    warmup: float = 0.0  # share of all steps
    patience: int | None = None  # epochs without a better score before stopping
    keep: Literal["best", "last"] = "best"
    monitor: Literal["iou", "class_mean_iou"] = "iou"
    average_weights: float = 0.0  # decay of the moving average; 0 for none
    freeze: tuple[str, ...] = ()  # parts of the network, such as "encoder.stem", that stay as they are
    freeze_norms: bool = False
    clip_gradients: float | None = None
    seed: int = 0

    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    data: tuple[Folder, ...] = ()
    validation: tuple[Folder, ...] = ()

    def __post_init__(self) -> None:
        zoom = self.augmentation.zoom
        rules = {
            f"crop must be a multiple of {TILE_MULTIPLE}, up to 4096": 0 < self.crop <= 4096
            and self.crop % TILE_MULTIPLE == 0,
            "batch_size must be 2 or more, for batch normalisation": self.batch_size >= 2,
            "epochs must be 1 or more": self.epochs >= 1,
            "learning_rate must be positive": self.learning_rate > 0,
            "weight_decay must not be negative": self.weight_decay >= 0,
            "holdout, warmup, hard_negatives and average_weights must be at least 0 and below 1": all(
                0 <= value < 1 for value in (self.holdout, self.warmup, self.hard_negatives, self.average_weights)
            ),
            "half_scale must be at least 0 and below 1": 0 <= (self.half_scale or 0) < 1,
            "augmentation.zoom must be positive, the smaller first": 0 < zoom[0] <= zoom[1],
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted((RESOURCES / "recipes").glob("*.toml"))}


def _read_table(name_or_file: str, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    bundled = bundled_recipes()
    path = bundled.get(name_or_file, seen[-1].parent / name_or_file if seen else Path(name_or_file))
    if not path.is_file():
        raise ScarplineError(
            f"There is no recipe or file named {name_or_file!r}. The recipes are: {', '.join(bundled)}."
        )
    if path.resolve() in seen:
        raise ValueError(f"{path} extends itself")
    table = tomllib.loads(path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " "))
    if "extends" in table:
        return _merged(_read_table(str(table.pop("extends")), (*seen, path.resolve())), table)
    return table


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    if changes.get("network", base.get("network")) != base.get("network"):
        base = {**base, "settings": {}}
    nested = {key for key in changes if isinstance(changes[key], dict) and isinstance(base.get(key), dict)}
    return {**base, **changes, **{key: _merged(base[key], changes[key]) for key in nested}}


def _parse_change(change: str) -> dict[str, Any]:
    key, _, value = change.partition("=")
    try:
        return tomllib.loads(change)
    except tomllib.TOMLDecodeError:  # the shell has eaten the quotes of a text value
        return tomllib.loads(f"{key} = '{value.strip()}'")


def load_recipe(name_or_file: str, changes: Sequence[str] = ()) -> Recipe:
    """`changes` are lines such as `epochs=5` or `settings.pki=false`."""
    try:
        table = _read_table(name_or_file)
        for change in changes:
            table = _merged(table, _parse_change(change))
        return from_table(Recipe, table)
    except UnicodeDecodeError as error:
        raise ScarplineError(f"The recipe {name_or_file} is not UTF-8 text. Save it as UTF-8.") from error
    except ValueError as error:
        raise ScarplineError(f"In the recipe {name_or_file}: {error}") from error
