"""Small simulated files in the binary formats that specpr decodes, or checks, by itself.

They follow the published layouts, and share no code with the readers.
"""

import struct

import numpy as np

from tests.io.writers import CUBE, TRACE, WAVELENGTH, X, write

_END, _FREE, _TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
_SECTOR, _SMALL = 4096, 64


def _chained(content, size, store, table):
    """Put `content` in sectors of `size` at the end of `store`, and return the first."""
    first, count = len(table), -(-len(content) // size)
    store += content.ljust(count * size, b"\0")
    table += [*range(first + 1, first + count), _END] if count else []
    return first if count else _END


def compound_file(streams):
    """An OLE file of version 4. The members of a storage are linked as a list."""
    paths = sorted({(*p.split("/")[:n],) for p in streams for n in range(p.count("/") + 2)})
    body, table, small, small_table, entries = bytearray(), [], bytearray(), [], b""
    starts = {
        path: _chained(data, _SMALL, small, small_table)
        if len(data) < _SECTOR
        else _chained(data, _SECTOR, body, table)
        for path, data in streams.items()
    }
    root = _chained(bytes(small), _SECTOR, body, table)
    for path in paths:
        later = [n for n, other in enumerate(paths) if other > path]
        sibling = next((n for n in later if path and paths[n][:-1] == path[:-1]), _FREE)
        child = next((n for n in later if paths[n][:-1] == path), _FREE)
        key, name = "/".join(path), (path[-1] if path else "Root Entry").encode("utf-16-le")
        kind = 2 if key in streams else 1 if path else 5
        place = (starts.get(key, 0), len(streams.get(key, b""))) if path else (root, len(small))
        entries += struct.pack(
            "<64sHBB3I36xIQ", name, len(name) + 2, kind, 1, _FREE, sibling, child, *place
        )
    directory = _chained(entries, _SECTOR, body, table)
    listed = _table_bytes(small_table)
    small_at = _chained(listed, _SECTOR, body, table)
    own = list(range(len(table), len(table) + len(table) // 1000 + 1))
    body += _table_bytes(table + [_TABLE] * len(own)).ljust(len(own) * _SECTOR, b"\xff")
    header = struct.pack("<8s16x5H6x", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 4, 0xFFFE, 12, 6)
    counts = -(-len(entries) // _SECTOR), len(own), directory, 0, _SECTOR, small_at
    header += struct.pack("<9I", *counts, len(listed) // _SECTOR, _END, 0)
    return (header + _table_bytes(own)[: 4 * 109]).ljust(_SECTOR, b"\0") + body


def _table_bytes(table):
    return np.array(table + [_FREE] * (-len(table) % 1024), "<u4").tobytes()


def _packed(difference):
    further = next(n for n in range(8) if -(16 << 8 * n) <= difference < 16 << 8 * n)
    bits = 5 + 8 * further
    return (further << bits | difference % (1 << bits)).to_bytes(further + 1, "big")


def lcd_record(values, step=600):
    body = b""
    for start in range(0, len(values), 256):
        differences = np.diff(values[start : start + 256], prepend=0).astype(int).tolist()
        block = b"".join(map(_packed, differences))
        body += struct.pack(f"<H{len(block)}sH", len(block), block, len(block))
    return struct.pack("<2s2xIII8x", b"RC", step, len(values), 24 + len(body)) + body


def _lcd_status(factor):
    return struct.pack("<12xi3d24s", 0, factor, 1, 1000, b"mAU")


def lcd_bytes(counts, cube=None, maxima=None):
    """Channel 2 holds `counts` of 0.125 mAU at 230 nm, and channel 3 their double at 254 nm."""
    item = "<DII><DK>{}</DK><CN>{}</CN><ADN>{}</ADN><ATN>[{}]</ATN></DII>"
    items = item.format(2, 2, "", "LC Status Trace(Oven Temp.)")
    items += item.format(0, 2, "230nm", "LC Chromatogram(Detector A-Ch1)")
    items += item.format(0, 3, "254nm", "LC Chromatogram(Detector B-Ch1)")
    high, low = divmod((1643226572 + 11644473600) * 10**7, 2**32)  # 2022-01-26 19:49:32 UTC
    about = f"<smpl_name>@StoX@{b'mix'.hex()}</smpl_name><dwLowDateTime>{low - 2**32}"
    about += f"</dwLowDateTime><dwHighDateTime>{high}</dwHighDateTime>"
    streams = {
        "File Property": about.encode(),
        "LSS Raw Data/2D Data Item": f"\0\0<GUD>{items}</GUD>".encode(),
        "LSS Raw Data/Chromatogram Ch1": b"",
        "LSS Raw Data/Chromatogram Ch2": lcd_record(counts),
        "LSS Raw Data/Chromatogram Ch3": lcd_record(2 * counts),
        "LSS Raw Data/Chromatogram Status": bytes(64) + 2 * _lcd_status(125),
    }
    if cube is not None:
        wavelength = 100 * (WAVELENGTH[0] + 10 * np.arange(cube.shape[1]))
        parts = {
            "3D Raw Data": b"".join(map(lcd_record, cube)),
            "Max Plot": lcd_record(cube.max(axis=1) if maxima is None else maxima),
            "Max Plot Status": _lcd_status(1),
            "Wavelength Table": np.array([len(wavelength), *wavelength], "<i4").tobytes(),
        }
        streams |= {f"PDA 3D Raw Data/{name}": data for name, data in parts.items()}
    return compound_file(streams)


def lcd(folder):
    return write(folder / "mix.lcd", lcd_bytes(8 * TRACE[1:]))


def lcd_cube(folder):
    return write(folder / "mix.lcd", lcd_bytes(8 * TRACE[1:], 1000 * CUBE))


def gc_bytes(counts, version=181, step=600):
    """`counts` of 0.125 mAU above an intercept of 1."""
    start, scale_at, unit_at, name_at = {81: (1024, 636, 580, 24), 181: (6144, 4724, 4172, 858)}[
        version
    ]
    data, encoding = bytearray(start), "ascii" if version == 81 else "utf-16-le"
    for at, text in {unit_at: "mAU", name_at: "mix"}.items():
        data[at : at + 1 + len(text.encode(encoding))] = b"\3" + text.encode(encoding)
    data[:4] = b"\x0281\0" if version == 81 else b"\x03181"
    struct.pack_into(">i14xff", data, 264, start // 512 + 1, 0, step * (len(counts) - 1))
    struct.pack_into(">2d", data, scale_at, 1, 0.125)
    value = slope = 0
    for count in map(int, counts):
        if abs(change := count - value - slope) < 300:
            data, slope = data + struct.pack(">h", change), slope + change
        else:
            data += b"\x7f\xff" + count.to_bytes(6, "big", signed=True)
            slope = 0
        value = count
    return bytes(data)


def gc_81(folder):
    return write(folder / "mix.D/FID1A.ch", gc_bytes(8 * (TRACE - 1), 81))


def gc_181(folder):
    return write(folder / "mix.D/FID1A.ch", gc_bytes(8 * (TRACE - 1)))


def _opus_parameters(**values):
    block = b""
    for name, value in values.items():
        kind = {int: 0, float: 1, str: 2}[type(value)]
        data = struct.pack("<" + "id"[kind], value) if kind < 2 else value.encode().ljust(16, b"\0")
        block += struct.pack("<4s2h", name.encode(), kind, len(data) // 2) + data
    return block + b"END\0\0\0\0\0"


def opus_bytes(y, first=400.0, last=371.0):
    """A single beam, an earlier absorbance, and then the absorbance `y`."""
    blocks = [(10 << 4, _opus_parameters(SNM="mix"))]
    for kind, values in ((0x407, y + 1), (0x100F, y + 2), (0x100F, y)):
        stored = np.asarray(values / 2, "<f4")
        status = _opus_parameters(
            DPF=1, NPT=len(y), FXV=first, LXV=last, CSF=2.0, DXU="WN", DAT="02/01/2022",
            MXY=2 * float(stored.max()), MNY=2 * float(stored.min()), TIM="19:49:32.100",
        )  # fmt: skip
        blocks += [(kind | 16, status), (kind, stored.tobytes())]
    directory, at = struct.pack("<3i", 13 << 10, 120, 24), 504
    for kind, block in blocks:
        directory, at = directory + struct.pack("<3i", kind, len(block) // 4, at), at + len(block)
    header = struct.pack("<4sd3i", b"\n\n\xfe\xfe", 920622, 24, 40, len(blocks) + 1)
    return header + directory.ljust(480, b"\0") + b"".join(block for _, block in blocks)


def opus(folder):
    return write(folder / "mix.0", opus_bytes(TRACE))


def galactic_bytes(rows, form="<i4", listed=False, old=False):
    """Spectra from 400 nm downwards, in steps of 1."""
    count, points = rows.shape
    bits, last = 8 * np.dtype(form).itemsize, 401 - points
    flags = (bits == 16) + 4 * (count > 1) + 128 * listed
    exponents = [-128 if form == "<f4" else 9 + n % 2 for n in range(count)]
    if old:
        data = struct.pack("<BBh3f2B206x", flags, 0x4D, exponents[0], points, 400, last, 3, 2)
    else:
        fields = exponents[0], points, 400, last, count, 3, 2
        data = struct.pack("<BBxbI2dI2B482x", flags, 0x4B, *fields)
    data += np.arange(400, last - 1, -1, "<f4").tobytes() * listed
    for number, (row, exponent) in enumerate(zip(rows, exponents, strict=True)):
        stored = (row if form == "<f4" else row * 2.0 ** (bits - exponent)).astype(form)
        stored = stored.view("<i2").reshape(-1, 2)[:, ::-1] if old else stored
        data += struct.pack("<xbH28x", exponent, number) + stored.tobytes()
    return data


def galactic(folder):
    return write(folder / "mix.spc", galactic_bytes(TRACE[None]))


def galactic_old(folder):
    return write(folder / "mix.spc", galactic_bytes(TRACE[None], old=True))


def uvprobe_bytes(x, y, mode=b"Absorbance"):
    streams = {
        "DataSetHeaderInfo": b"\7RawData",
        "MethodStorage/PageTexts2": b"\x0fMeasuring Mode:" + bytes([len(mode)]) + mode + b"\4Slit",
        "DataSpectrumStorage/Data/Data Header.1": struct.pack("<2I", len(x), 2),
        "DataSpectrumStorage/Data/X Data.1": x.tobytes(),
        "DataSpectrumStorage/Data/Y Data.1": np.ascontiguousarray(y).tobytes(),
    }
    return compound_file({f"DataStorage1/DataSetGroup/DataSet1/{n}": s for n, s in streams.items()})


def uvprobe(folder):
    return write(folder / "mix.spc", uvprobe_bytes(X, TRACE))


def omnic_bytes(y, y_type=17):
    data = bytearray(struct.pack("<30s670s", b"Spectral Data File\r\n", b"mix"))
    struct.pack_into("<H8xHII6xHII", data, 294, 2, 2, 560, 140, 3, 700, 4 * len(y))
    struct.pack_into("<4x3I2f", data, 560, len(y), 1, y_type, 400, 371)
    return bytes(data) + y.astype("<f4").tobytes()


def omnic(folder):
    return write(folder / "mix.spa", omnic_bytes(TRACE))
