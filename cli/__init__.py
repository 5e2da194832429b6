"""The `scarpline` command, and the worker that serves the same operations to QGIS."""
