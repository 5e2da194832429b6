"""Imagery, networks, model files, inference and inventories. Never imports QGIS."""
