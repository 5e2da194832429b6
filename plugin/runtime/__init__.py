"""The private Python environment that runs the networks. Only `network.py` imports QGIS."""
