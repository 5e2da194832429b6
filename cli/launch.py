"""Starts the worker from the plugin's own folder, whatever that is named, so both sides are always one version."""

import sys
from importlib import import_module, util
from pathlib import Path

# Outside the guard below, because the processes of a data loader import this file again.
_spec = util.spec_from_file_location("scarpline", Path(__file__).resolve().parents[1] / "__init__.py")
if _spec and _spec.loader:
    sys.modules["scarpline"] = util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["scarpline"])

if __name__ == "__main__":
    import_module("scarpline.cli.worker").main()
