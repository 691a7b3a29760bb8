"""Feature selection, classification, regression and validation."""

__all__: list[str] = []
