"""What both processes share. Standard library only, and valid in the Python 3.9 of older QGIS builds."""
