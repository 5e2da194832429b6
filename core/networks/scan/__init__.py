"""Mamba's selective scan: one definition, and faster paths that agree with it."""
