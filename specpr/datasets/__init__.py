"""Teaching tables and a simulated HPLC-DAD study."""

from .assay import simulate_assay
from .files import write_study
from .simulation import simulate_study, true_concentration
from .spectra import simulate_nir
from .teaching import hair, pah, pah_targets, serum, thyroid

__all__ = [
    "hair",
    "pah",
    "pah_targets",
    "serum",
    "simulate_assay",
    "simulate_nir",
    "simulate_study",
    "thyroid",
    "true_concentration",
    "write_study",
]
