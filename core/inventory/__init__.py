"""From a probability raster to an inventory, and what is done with one."""
