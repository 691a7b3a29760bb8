"""Teaching tables and a simulated HPLC-DAD study."""

from .teaching import hair, pah, pah_targets, serum, thyroid

__all__ = ["hair", "pah", "pah_targets", "serum", "thyroid"]
