"""Many curves drawn as an image lie where Matplotlib's own lines would."""

import numpy as np
import pytest
import scipy.ndimage
import xarray as xr
from matplotlib.figure import Figure


def spectra(dim):
    axis = np.geomspace(220, 400, 1500)
    values = 2 + np.outer(np.linspace(5, 10, 500), np.exp(-(((axis - 260) / 30) ** 2)))
    values[7, 1200] = 11  # a spike in one spectrum, narrower than a pixel
    return xr.DataArray(values, {dim: axis}, ("sample", dim))


def inked(ax, dpi):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    ax.set_axis_off()
    ax.figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].min(axis=2) < 245


@pytest.mark.parametrize(
    ("dim", "view", "dpi"),
    [
        ("wavelength", {}, 100),
        ("wavenumber", {}, 200),
        ("wavelength", {"xlim": (350, 420), "ylim": (14, 0)}, 100),
        ("wavelength", {"yscale": "log", "ylim": (1, 20)}, 100),
    ],
)
def test_the_image_covers_what_lines_cover(dim, view, dpi):
    x = spectra(dim)
    ours, theirs = (Figure((4, 3)).add_subplot() for _ in range(2))
    x.pr.plot.spectra(ax=ours).set(**view)
    assert ours.images and not ours.collections
    assert view or ours.get_ylim()[0] < x.min() < x.max() < ours.get_ylim()[1]
    theirs.plot(x[dim], x.values.T, color="black", linewidth=0.7)
    theirs.set(yscale=ours.get_yscale(), xlim=ours.get_xlim(), ylim=ours.get_ylim())
    image, lines = inked(ours, dpi), inked(theirs, dpi)
    for one, other in ((image, lines), (lines, image)):
        assert one.any()
        assert scipy.ndimage.distance_transform_edt(~other)[one].max() <= 3


def test_spectra_with_gaps_stay_lines():
    x = spectra("wavelength")
    x[3, 100] = np.nan
    ax = x.pr.plot.spectra(ax=Figure().add_subplot())
    assert ax.collections and not ax.images
