"""The models that a user can choose: bundled, their own, and published ones that can be downloaded."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .card import Card, read_card
from .errors import ScarplineError
from .places import RESOURCES, user_models

SUFFIX = ".safetensors"
DEFAULT_MODELS = {"landslides": "scarp-net", "moraines": "mcd-net"}

MCD_NET = Card(
    name="mcd-net",
    landform="moraines",
    network="mcd-net",
    mean=(0.0, 0.0, 0.0),
    std=(1.0, 1.0, 1.0),
    fill=(128, 128, 128),
    pixel_size_m=(1.0, 4.0),
    region="Sichuan and Yunnan, China",
    training_data=(
        {
            "name": "MCD data set",
            "credit": "Cao, Tesema, Fu, Ren and Nasr, arXiv 2601.02091; doi:10.5281/zenodo.18074779",
            "terms": "Weights under the MIT licence",
        },
    ),
    notes=(
        "The authors' published weights. We have not verified this model. The paper's 62.3 mIoU is a mean "
        "over background and moraine, which implies a moraine IoU near 0.34."
    ),
)


@dataclass(frozen=True)
class Entry:
    card: Card
    path: Path

    @property
    def installed(self) -> bool:
        return self.path.is_file()


def list_models(landform: str | None = None) -> list[Entry]:
    """Defaults first. A user's model cannot take over the name of a bundled one."""
    entries: dict[str, Entry] = {}
    for folder in (RESOURCES / "models", user_models()):
        for path in sorted(folder.glob(f"*{SUFFIX}")):
            with suppress(ScarplineError):  # one damaged file must not hide the rest
                card = read_card(path)
                entries.setdefault(card.name, Entry(card, path))
    entries.setdefault(MCD_NET.name, Entry(MCD_NET, user_models() / f"{MCD_NET.name}{SUFFIX}"))
    chosen = [entry for entry in entries.values() if landform in (None, entry.card.landform)]
    return sorted(chosen, key=lambda entry: entry.card.name not in DEFAULT_MODELS.values())


def user_model_path(name: str) -> Path:
    """Where a new model of that name joins the list."""
    if not re.fullmatch(r"\w[\w .()+-]*", name):
        raise ScarplineError(f"{name!r} cannot be a model's name. Use letters, digits, spaces and hyphens.")
    if (RESOURCES / "models" / f"{name}{SUFFIX}").exists():
        raise ScarplineError(f"A bundled model is named {name!r}. Choose another name.")
    return user_models() / f"{name}{SUFFIX}"


def find_model(name_or_file: str | None, landform: str | None = None) -> Entry:
    """The installed model of that name, or the one in that file, or else the landform's default."""
    wanted = str(name_or_file or DEFAULT_MODELS[landform or "landslides"])
    named = {entry.card.name: entry for entry in list_models()}
    if wanted in named:
        entry = named[wanted]
    elif Path(wanted).exists():
        entry = Entry(read_card(Path(wanted)), Path(wanted))
    else:
        raise ScarplineError(f"There is no model or file named {wanted!r}. The models are: {', '.join(named)}.")
    if landform not in (None, entry.card.landform):
        raise ScarplineError(f"The model {wanted!r} finds {entry.card.landform}, not {landform}. Choose another.")
    if not entry.installed:
        raise ScarplineError(
            f"The model {wanted!r} is not installed. Run `scarpline models download {wanted}`, or in QGIS "
            '"Download model".'
        )
    return entry
