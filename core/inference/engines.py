"""Chooses the engine for a model and a device, and keeps it warm."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from ..contract.card import read_card
from ..contract.errors import ScarplineError
from ..contract.places import PACKAGE, cache
from ..imagery.pixels import Array
from .devices import choose_device
from .engine import Engine
from .processor import has_bf16, has_vnni

_NOT_EXPORTABLE = b"-"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1)
def _code_id() -> str:
    sources = sorted(path for folder in ("networks", "models") for path in (PACKAGE / "core" / folder).rglob("*.py"))
    return " ".join(map(file_hash, sources))


def cached_bytes(key: str, make: Callable[[], bytes]) -> bytes:
    """Entries are named by everything that they depend on, checked when read, and appear by rename."""
    name = hashlib.sha256(f"{key} {_code_id()}".encode()).hexdigest()[:32]
    path = cache("engines") / name
    stored = path.read_bytes() if path.exists() else b""
    if stored[:32] == hashlib.sha256(stored[32:]).digest():
        return stored[32:]
    content = make()
    _store(path, hashlib.sha256(content).digest() + content)
    return content


def _store(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_bytes(content)
        draft.replace(path)


def stored_model(content: bytes) -> Path:
    """A file for a model that came over the network."""
    path = cache("engines") / f"{hashlib.sha256(content).hexdigest()}.safetensors"
    if not path.exists():
        _store(path, content)
    return path


def cpu_graph(path: Path, model_hash: str) -> bytes | None:
    def export() -> bytes:
        from ..models.file import load_model
        from ..models.onnx_graph import engine_graph

        model = load_model(path)
        return engine_graph(model) if model.network.exportable else _NOT_EXPORTABLE

    graph = cached_bytes(model_hash, export)
    return None if graph == _NOT_EXPORTABLE else graph


def half_precision(device: str) -> str:
    return {"cuda": "fp16", "mps": "fp32", "cpu": "bf16" if has_bf16() else "fp32"}[device]


def open_engine(path: Path, device: str = "auto", precision: str = "auto") -> Engine:
    """Auto takes half precision only if the card says that it held. `engine_for` also tests on a scene."""
    if precision == "int8":
        raise ScarplineError("int8 is fitted to a scene, so only extraction offers it.")
    device = choose_device(device)
    half = half_precision(device)
    quick = precision == "half" or (precision == "auto" and half in read_card(path).precisions)
    return _warm_engine(path, file_hash(path), device, half if quick else "fp32")


def quantised_engine(path: Path, samples: Sequence[Array]) -> Engine | None:
    from .openvino_engine import OpenVinoEngine

    graph = cpu_graph(path, file_hash(path)) if has_vnni() else None
    return OpenVinoEngine.quantised(read_card(path), graph, samples) if graph else None


@lru_cache(maxsize=2)
def _warm_engine(path: Path, model_hash: str, device: str, arithmetic: str) -> Engine:
    graph = cpu_graph(path, model_hash) if device == "cpu" else None
    if graph is None:
        from ..models.file import load_model
        from .torch_engine import TorchEngine

        return TorchEngine(load_model(path), device, arithmetic)
    from .openvino_engine import OpenVinoEngine

    return OpenVinoEngine.floating(read_card(path), graph, arithmetic)
