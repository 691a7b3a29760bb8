"""Distances, similarities and clustering."""

__all__: list[str] = []
