"""The inventory report."""
