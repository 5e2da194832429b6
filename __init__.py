"""Scarpline: landslide and moraine inventories from optical imagery.

This folder is both the QGIS plugin and the Python package, so nothing is imported until it is asked for.
"""

from __future__ import annotations

from typing import Any

__version__ = "0.2.0"


def classFactory(iface: Any) -> Any:  # noqa: N802 (QGIS's name)
    from .plugin.entry import ScarplinePlugin

    return ScarplinePlugin(iface)


def run(operation: str, progress: Any = None, **options: Any) -> dict[str, Any]:
    """Do what `scarpline OPERATION` does, with its options as keywords, and return what `--json` prints.

    `progress` is called with each `Progress` report. Mistakes raise `scarpline.ScarplineError`.
    """
    from .cli.operations import perform

    return perform(operation, options, progress or (lambda _: None))


def extract(landform: str, images: Any, output: Any, **options: Any) -> dict[str, Any]:
    """Find "landslides" or "moraines" in an image, or a list of images, and write a GeoPackage."""
    return run("extract", landform=landform, images=images, output=output, **options)


def polygonize(probability: Any, output: Any, **options: Any) -> dict[str, Any]:
    """Make a GeoPackage from a probability raster, without running the network."""
    return run("polygonize", probability=probability, output=output, **options)


def __getattr__(name: str) -> Any:
    if name == "ScarplineError":
        from .core.contract.errors import ScarplineError

        return ScarplineError
    raise AttributeError(name)
