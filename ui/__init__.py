"""The dock. It runs the Processing algorithms by id, so there is no second pipeline."""
