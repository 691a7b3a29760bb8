"""Spectra from several files, or several from one file, on one axis."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import FileError
from . import batch
from .formats import known_formats
from .grid import Span, common_labels, on_labels
from .signal import Signal
from .tables.columns import repeated


def stack_spectra(
    folder: Path, members: Sequence[batch.Member], wavelength: Span | None, skip_bad: bool
) -> Signal:
    """`(sample, wavelength)` from the files of a folder, each named after its file."""
    members = batch.without_strays([_as_spectra(member) for member in members])
    if not members:
        raise FileError(f"There are no spectra or runs in {folder}. {known_formats()}.")
    good = batch.good_members(batch.refuse_unlike(members, wavelength), skip_bad)
    first = good[0][1]
    dim = first.dims[-1]
    labels = common_labels([signal.coords[dim].values for _, signal in good], wavelength)
    names, origins, rows = [], [], []
    for name, (member, signal) in zip(batch.sample_names([m for m, _ in good]), good, strict=True):
        values = np.atleast_2d(on_labels(signal.values, signal.coords[dim].values, labels))
        own = signal.coords[signal.dims[0]].values if len(values) > 1 else [""]
        names += [(name, str(label)) for label in own]
        origins += [(member, signal)] * len(values)
        rows.append(values)
    twice = repeated(label or name for name, label in names)
    full = [
        f"{name}/{label}" if label and label in twice else label or name for name, label in names
    ]
    coords = batch.provenance("sample", full, origins)
    coords[dim] = first.coords[dim]._replace(values=labels)
    about = {name: s.metadata for name, (_, s) in zip(full, origins, strict=True) if s.metadata}
    stacked = replace(first, values=np.vstack(rows), dims=("sample", dim), coords=coords)
    return stacked.about("", "", about)


def _as_spectra(member: batch.Member) -> batch.Member:
    signal = member.signal
    if signal is None:
        return member
    if signal.caveat:
        return member.refused("its spectra differ in range or unit. Read them one by one")
    if "time" in signal.dims or signal.coords[signal.dims[-1]].values.dtype.kind != "f":
        return member.refused(f"it holds {' by '.join(signal.dims)}, not a spectrum")
    return member
