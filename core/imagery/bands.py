"""Which bands of a file play the roles that a model asks for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from rasterio.enums import ColorInterp

from ..contract.card import RGB
from ..contract.errors import ScarplineError

_SENTINEL_2 = {"red": "4", "green": "3", "blue": "2"}  # Landsat 8 and 9 number them alike


def choose_bands(
    dataset: Any, name: str, roles: Sequence[str], override: Sequence[int] | None, shown: Sequence[int] | None = None
) -> tuple[int, ...]:
    """Band numbers from 1, in the order of `roles`."""
    if override:
        if len(override) != len(roles) or not all(1 <= band <= dataset.count for band in override):
            raise ScarplineError(
                f"--bands needs {len(roles)} numbers from 1 to {dataset.count} for {name} ({', '.join(roles)}), "
                f"not {','.join(map(str, override))}."
            )
        return tuple(override)
    # Names come first: writers tag the first three bands as RGB whatever they hold.
    named, tagged = (
        tuple(labels.index(role) + 1 for role in roles) if all(labels.count(role) == 1 for role in roles) else None
        for labels in (_described(dataset), _tagged(dataset))
    )
    # QGIS shows bands 1, 2, 3 unasked, which says nothing. Near infrared in a tagged file is false colour.
    chosen = shown and tuple(shown) != (1, 2, 3) and tuple(roles) == RGB and len(set(shown)) == 3
    if shown and chosen and not named and (not tagged or set(shown) == set(tagged) or dataset.count > 4):
        return tuple(shown)
    if found := named or tagged:
        return found
    colours = [band for band, role in enumerate(dataset.colorinterp, 1) if role != ColorInterp.alpha]
    if len(colours) == len(roles):
        return tuple(colours)
    if len(colours) < len(roles):
        raise ScarplineError(
            f"{name} has {len(colours)} band(s), and the model needs {len(roles)}: {', '.join(roles)}. "
            "Use a colour image."
        )
    example = "3,2,1" if tuple(roles) == RGB else ",".join(str(band + 1) for band in range(len(roles)))
    raise ScarplineError(
        f"{name} has {dataset.count} bands and does not say which are {', '.join(roles)}. "
        f"Name them with --bands (such as {example}), or display the layer in natural colour in QGIS."
    )


def _tagged(dataset: Any) -> list[str]:
    return [role.name for role in dataset.colorinterp]


def _described(dataset: Any) -> list[str]:
    words = [re.findall(r"[a-z]+|\d+", (text or "").lower()) for text in dataset.descriptions]
    numbers = [found[-1].lstrip("0") if found[-2:-1] == ["b"] else "" for found in words]
    # B1 to Bn in order may be mere positions, and B1 to B4 with B5 and B7 is Landsat 7.
    by_number = "1" not in numbers or "a" in (found[-1] for found in words if found) or {"8", "11"} <= set(numbers)
    labels = []
    for found, number in zip(words, numbers, strict=True):
        other_light = {"edge", "near", "infra", "coastal", "deep"} & set(found) or found[-1:] == ["i"]
        named = [role for role in RGB if role in found or found == [role[0]]] if not other_light else []
        numbered = [role for role in RGB if by_number and number == _SENTINEL_2[role]]
        labels.append((named or numbered or [" ".join(found)])[0])
    return labels
