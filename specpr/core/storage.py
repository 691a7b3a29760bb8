"""Arrays as netCDF attributes: numbers flat, anything else as JSON."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..numerics.arrays import Array

PREFIX = "specpr_"
_MANY_LABELS = 400
_NOT_PLAIN = bytes(range(32)) + b"\\"  # numpy's padding, and what JSON escapes besides quotes


def encode(values: Array) -> Array | str:
    """`values` as an attribute. The shape is not kept."""
    if values.dtype.kind in "fiub":
        return np.asarray(values, float if values.dtype.kind == "f" else np.int64).reshape(-1)
    flat = values.reshape(-1)
    if flat.dtype.kind == "U" and len(flat) > _MANY_LABELS and (text := _plain_json(flat)):
        return text
    return json.dumps((flat if flat.dtype.kind in "UO" else flat.astype(str)).tolist(), default=str)


def _plain_json(labels: Array) -> str:
    """What `json.dumps` gives, without a string for each label; "" if any needs an escape."""
    codes = np.ascontiguousarray(labels).view(np.uint32).reshape(len(labels), -1)
    rows = np.empty((len(codes), codes.shape[1] + 4), np.uint8)
    rows[:, :-4], rows[:, -4:].view("S4")[:] = codes, b'", "'
    text = rows.tobytes().translate(None, _NOT_PLAIN)
    complete = len(text) == np.strings.str_len(labels).sum() + 4 * len(labels)
    if codes.max() > 126 or not complete or text.count(b'"') != 2 * len(labels):
        return ""
    return f'["{text[:-3].decode()}]'


def decode(attribute: Any) -> Array:
    """The flat array that `encode` stored. netCDF returns a single number as a scalar."""
    return np.atleast_1d(json.loads(attribute) if isinstance(attribute, str) else attribute)


def digest(*parts: Array | str) -> str:
    """A short name for some content."""
    hasher = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part.tobytes())
    return hasher.hexdigest()[:12]


def store_axes(axes: Mapping[str, Array], attrs: dict[str, Any]) -> dict[str, str]:
    """Put each axis in `attrs`, once however many steps share it, and return their keys."""
    keys = {}
    for dim, labels in axes.items():
        attribute = encode(labels)
        keys[dim] = f"{PREFIX}axis_{digest(attribute)}"
        attrs[keys[dim]] = attribute
    return keys


def to_json(content: object) -> str:
    """JSON, in which numpy scalars and arrays are plain numbers and lists."""
    return json.dumps(content, default=lambda value: np.asarray(value).tolist())


def foreign(attrs: Mapping[Any, Any]) -> dict[Any, Any]:
    """The attributes that are not specpr's own bookkeeping."""
    return {key: value for key, value in attrs.items() if not str(key).startswith(PREFIX)}
