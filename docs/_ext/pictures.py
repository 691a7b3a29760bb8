"""Run the examples that plot, and put each figure below the example that drew it."""

import contextlib
import doctest
import io
import re
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import specpr

BLOCK = re.compile(r"^```pycon\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
FOLDER = "_build/pictures"


@contextlib.contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def draw(app, text, names, stem):
    """Run the examples in `text`, and return the files of the figures that they leave open."""
    for example in doctest.DocTestParser().get_examples(text):
        if example.exc_msg is None:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(compile(example.source, stem, "exec"), names)
    files = []
    for number in plt.get_fignums():
        files.append(f"/{FOLDER}/{stem}-{number}.png")
        path = Path(f"{app.srcdir}{files[-1]}")
        path.parent.mkdir(parents=True, exist_ok=True)
        plt.figure(number).savefig(path, dpi=100)
    plt.close("all")
    return files


def illustrate_page(app, page, source):
    """A page's blocks share their names, so all are run up to the last one that plots."""
    plotting = [block.start() for block in BLOCK.finditer(source[0]) if ".plot" in block[1]]
    names = {}

    def with_figures(block):
        if block.start() > plotting[-1]:
            return block[0]
        files = draw(app, block[1], names, f"{page}-{block.start()}")
        return block[0] + "".join(f"\n![What the example above draws]({f})\n" for f in files)

    if plotting:
        with empty_folder():
            source[0] = BLOCK.sub(with_figures, source[0])


def illustrate_docstring(app, what, name, function, options, lines):
    text = "\n".join(lines)
    if re.search(r">>> .*\.plot\b", text):
        with empty_folder():
            files = draw(app, text, {"np": np, "xr": xr, "specpr": specpr}, name)
        for file in files:
            lines += ["", f".. image:: {file}", "   :alt: What the example above draws", ""]


def setup(app):
    plt.switch_backend("agg")
    app.connect("source-read", illustrate_page)
    app.connect("autodoc-process-docstring", illustrate_docstring)
