"""Write tables as an xlsx workbook, and know it again while nobody has changed it."""

import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core import FileError
from ..core.storage import digest
from .source import PathLike

_EXCEL_ROWS = 1_048_575


def write_workbook(frames: dict[str, pd.DataFrame], file: Path, path: PathLike) -> None:
    """A worksheet for each frame, in `file`, which the user knows as `path`."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if (rows := max(map(len, frames.values()))) > _EXCEL_ROWS:
        raise FileError(
            f"Cannot write {path}: the table has {rows:,} rows and a worksheet holds "
            f"{_EXCEL_ROWS:,}. Select less, or export to .csv."
        )

    def cell(sheet: Any, value: Any) -> Any:
        if pd.isna(value) or value == "":
            return None
        if isinstance(value, int | float) and abs(value) != np.inf:
            return value
        text = WriteOnlyCell(sheet, re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", str(value)))
        text.data_type = "s"
        return text

    book = openpyxl.Workbook(write_only=True)
    try:
        for title, frame in frames.items():
            sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", " ", title)[:31])
            sheet.freeze_panes = "A2"
            sheet.append([cell(sheet, heading) for heading in frame.columns])
            for row in frame.itertuples(index=False):
                sheet.append([cell(sheet, value) for value in row])
        book.save(buffer := io.BytesIO())
    except Exception as error:
        # Worksheets pass through temporary files, and the XML library has errors of its own.
        for sheet in book.worksheets:
            with suppress(Exception):
                sheet.close()
        raise OSError(f"{error}. The disk, or that of the temporary files, may be full") from error
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = _seal(archive)
    file.write_bytes(buffer.getbuffer())


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A checksum of the content, which is stored as the archive's comment."""
    parts = (f"{member.filename} {member.CRC}" for member in archive.infolist())
    return f"specpr {digest(*parts)}".encode()


def is_edited(path: Path) -> bool:
    """Whether this is a workbook that is not just as `write_workbook` left it."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment != _seal(archive)
