"""Worlds of cells to walk through."""
