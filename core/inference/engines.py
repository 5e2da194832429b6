"""Chooses the engine for a model and a device, and keeps it warm."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from ... import __version__
from ..contract.card import read_card
from ..contract.places import cache
from .devices import choose_device
from .engine import Engine
from .processor import has_bf16

_NOT_EXPORTABLE = b"-"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_bytes(key: str, make: Callable[[], bytes]) -> bytes:
    """Entries are named by everything that they depend on, checked when read, and appear by rename."""
    name = hashlib.sha256(f"{key} {__version__} {version('torch')} {version('openvino')}".encode()).hexdigest()[:32]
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


def open_engine(path: Path, device: str = "auto", precision: str = "auto") -> Engine:
    return _warm_engine(path, file_hash(path), choose_device(device), precision)


@lru_cache(maxsize=2)
def _warm_engine(path: Path, model_hash: str, device: str, precision: str) -> Engine:
    half = {"cuda": "fp16", "mps": "fp32", "cpu": "bf16" if has_bf16() else "fp32"}[device]
    arithmetic = "fp32" if precision == "fp32" else half
    graph = cpu_graph(path, model_hash) if device == "cpu" else None
    if graph is None:
        from ..models.file import load_model
        from .torch_engine import TorchEngine

        return TorchEngine(load_model(path), device, arithmetic)
    from .openvino_engine import OpenVinoEngine

    return OpenVinoEngine(read_card(path), graph, arithmetic)
