"""What QGIS loads: the entry class, Processing, the runtime and its client. Never imports torch or rasterio."""
