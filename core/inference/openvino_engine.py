"""Runs a model in OpenVINO, the fastest engine that we measured on x86 processors."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ..contract.card import Card
from ..imagery.pixels import Array
from ..threads import map_ahead
from .processor import cores

# OpenVINO's converter reports usage when it is imported. We use neither.
for _module in ("openvino.tools.ovc", "openvino_telemetry"):
    sys.modules.setdefault(_module, None)  # type: ignore[arg-type]

import openvino  # noqa: E402

_MOST_STREAMS = 4  # each holds a tile's activations


class OpenVinoEngine:
    def __init__(self, card: Card, graph: bytes, precision: str) -> None:
        """`precision` is "fp32", "bf16", or "int8" for a quantised graph."""
        self.card, self.description = card, f"CPU (OpenVINO, {precision})"
        # Whole tiles side by side keep cores busier than one tile shared between them.
        self._streams = min(cores(), _MOST_STREAMS)
        settings = {
            "NUM_STREAMS": self._streams,
            "INFERENCE_NUM_THREADS": cores(),
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
        }
        core = openvino.Core()
        self._compiled = core.compile_model(core.read_model(graph), "CPU", settings)
        self._pool, self._local = ThreadPoolExecutor(self._streams), threading.local()

    def _levels(self, tile: Array) -> Array:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        request = self._local.request
        request.start_async([tile[None]], share_inputs=True)  # unlike `infer`, this takes any free stream
        request.wait()
        levels: Array = request.get_output_tensor().data[0, 0].copy()
        return levels

    def run(self, tiles: Iterable[Array]) -> Iterator[Array]:
        return map_ahead(self._levels, tiles, self._pool, 2 * self._streams)
