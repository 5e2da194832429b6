"""The networks. Each takes normalised (batch, band, row, column) and returns one logit per pixel."""
