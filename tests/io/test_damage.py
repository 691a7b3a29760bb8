"""Binary files that are cut, zero-filled or corrupt."""

import contextlib
import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import chardet
import numpy as np
import pytest

import specpr
from tests.io import binary_writers as b
from tests.io import writers as w

WRITERS = [
    *(b.lcd, b.lcd_cube, b.gc_81, b.gc_181, b.opus, b.galactic, b.galactic_old, b.uvprobe),
    *(b.omnic, w.agilent_ch, w.agilent_uv, w.openlab_uv, w.openlab_ch, w.andi),
]
NOISY = (8 * np.resize(w.TRACE, 990) + np.random.default_rng(0).normal(0, 9, 990)).round()
LONG = {
    "lcd": lambda _: b.lcd_bytes(NOISY),
    "81": lambda _: b.gc_bytes(NOISY, 81),
    "181": lambda _: b.gc_bytes(NOISY),
    "opus": lambda _: b.opus_bytes(NOISY),
    "galactic": lambda _: b.galactic_bytes(NOISY[None] / 8),
    "several galactic": lambda _: b.galactic_bytes(NOISY.reshape(3, -1) / 8),
    "old galactic": lambda _: b.galactic_bytes(NOISY.reshape(3, -1) / 8, old=True),
    "uvprobe": lambda _: b.uvprobe_bytes(np.arange(990.0), NOISY),
    "omnic": lambda _: b.omnic_bytes(NOISY),
    "179": lambda folder: w.openlab_ch(folder).read_bytes(),
    "andi": lambda folder: w.andi(folder, values=NOISY).read_bytes(),
}
EXTREMES = [b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\xff" * 4, b"\0\0\0\x0e", b"\xfc\xff"]


def spoilt(data, share):
    kept = len(data) - int(share * len(data))
    return data[:kept], data[:kept].ljust(len(data), b"\0")


@pytest.mark.parametrize("name", LONG)
@pytest.mark.parametrize("share", [0.25, 0.39, 0.8])
def test_a_cut_or_zero_filled_file_is_refused_by_name(name, share, tmp_path):
    data = LONG[name](tmp_path)
    assert specpr.read(w.write(tmp_path / "whole", data)).size
    for damaged in spoilt(data, share):
        path = w.write(tmp_path / "damaged", damaged)
        with pytest.raises(specpr.FileError, match=r"Cannot read .*damaged: "):
            specpr.read(path)


def test_a_channel_with_zeroed_segments_is_not_stretched(tmp_path):
    with pytest.raises(specpr.FileError, match=r"a\.ch.*zero bytes"):
        specpr.read(w.write(tmp_path / "a.ch", w.ch_bytes()[:-30] + bytes(30)))


def test_a_zeroed_table_of_sectors_does_not_join_streams(tmp_path):
    data = bytearray(b.lcd_bytes(NOISY))
    start = 4096 * (1 + int.from_bytes(data[60:64], "little"))
    data[start : start + 4096] = bytes(4096)
    with pytest.raises(specpr.FileError, match="zero bytes"):
        specpr.read(w.write(tmp_path / "a.lcd", bytes(data)))


def test_a_signal_that_rests_at_zero_may_end_so(tmp_path):
    values = np.pad(w.TRACE, 50)
    assert specpr.read(w.write(tmp_path / "a.spa", b.omnic_bytes(values))).size == 130


@pytest.mark.parametrize(
    "folder",
    [
        *("agilent_chemstation", "andi_cdf", "bruker_opus", "galactic_spc", "omnic_spa"),
        *("shimadzu_lcd", "shimadzu_uvprobe"),
    ],
)
def test_real_files_that_lose_their_end_are_refused(folder, shared, tmp_path):
    paths = [p for p in (shared / "formats" / folder).rglob("*.*") if p.is_file()]
    paths = [path for path in paths if path.suffix not in (".CSV", ".XML")]
    assert paths
    for path in paths:
        for damaged in spoilt(path.read_bytes(), 0.39):
            print(path)
            with pytest.raises(specpr.FileError, match=path.name):
                specpr.read(w.write(tmp_path / path.name, damaged))


def corruptions(data, rng, count):
    """Cuts, changed bytes, and extreme counts, mostly where the file holds something."""
    used = np.flatnonzero(~np.isin(np.frombuffer(data, np.uint8), (0, 255)))
    for _ in range(count):
        changed = bytearray(data)
        for at in rng.choice(used, rng.integers(1, 4)):
            new = EXTREMES[rng.integers(len(EXTREMES))] if rng.random() < 0.6 else rng.bytes(1)
            changed[at - at % 2 : at - at % 2 + len(new)] = new
        yield bytes(changed[: rng.choice(used)] if rng.random() < 0.15 else changed)


def corrupt_every_format(count):
    """Each read gives finite data or our error, and allocates little."""
    warnings.simplefilter("ignore")
    chardet.detect(b"\xb5g and \xe9")  # its tables are no part of any one read
    for seed, writer in enumerate(WRITERS):
        with tempfile.TemporaryDirectory() as folder:
            specpr.read(path := writer(Path(folder)))
            for data in corruptions(path.read_bytes(), np.random.default_rng(seed), count):
                path.write_bytes(data)
                tracemalloc.start()
                try:
                    assert not np.isinf(specpr.read(path)).any()
                except specpr.FileError as error:
                    assert path.name in str(error) and "MemoryError" not in str(error)
                assert tracemalloc.get_traced_memory()[1] < 20e6, writer.__name__
                tracemalloc.stop()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_corrupt_files_stay_within_caps_on_memory_and_time():
    subprocess.run([sys.executable, "-m", "tests.io.test_damage", "60"], cwd=w.ROOT, check=True)


if __name__ == "__main__":
    import resource

    import psutil

    resource.setrlimit(resource.RLIMIT_CPU, (2 * int(sys.argv[1]),) * 2)
    with contextlib.suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**31,) * 2)
    corrupt_every_format(int(sys.argv[1]))
