"""Principal components, factor analysis and curve resolution."""

__all__: list[str] = []
