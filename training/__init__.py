"""Data sets, the training loop and evaluation. Never imports QGIS."""
