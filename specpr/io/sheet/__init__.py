"""The sample sheet: which run is what, what the standards hold, and how each was prepared."""

from .rows import Sheet, is_sheet, read_sheet

__all__ = ["Sheet", "is_sheet", "read_sheet"]
