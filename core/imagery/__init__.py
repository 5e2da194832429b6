"""Reading any raster as 8-bit pixels on a grid of square ground pixels."""
