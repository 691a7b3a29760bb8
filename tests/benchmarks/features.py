"""Every public method, with those of chromatography, files and figures."""

import io

import pandas as pd
import xarray as xr
from matplotlib import pyplot

import specpr
from specpr.core import METHODS
from tests.benchmarks import features_preprocess, features_supervised, features_unsupervised
from tests.benchmarks.feature import Feature, close
from tests.benchmarks.harness import scratch
from tests.benchmarks.inputs import CLUSTERS, SPECTRA, STUDY, TABLE, library


def analyzed(x):
    return x.pr.analyze(), x


def identified(x):
    found = x.pr.background()
    return found, found.pr.identify()


def drawn(result):
    """A figure costs most when it is rendered."""
    pyplot.switch_backend("agg")
    result.pr.plot()
    pyplot.savefig(io.BytesIO(), format="png")
    pyplot.close()


def saved(x):
    x.pr.save(scratch() / "saved.nc")
    return (scratch() / "saved.nc",)


def same_files(read, suffix):
    return lambda *_: close(*(read(scratch() / f"{side}.{suffix}") for side in ("ours", "theirs")))


FEATURES = [
    *features_preprocess.FEATURES,
    *features_unsupervised.FEATURES,
    *features_supervised.FEATURES,
    Feature("peaks", STUDY, lambda x: x.pr.peaks()),
    Feature("purity", STUDY, lambda x: x.pr.purity()),
    Feature("resolve", CLUSTERS, lambda x: x.pr.resolve()),
    Feature(
        "resolve, with targets",
        CLUSTERS,
        lambda x, known: x.pr.resolve(known),
        given=lambda x: (x, library(x)),
    ),
    Feature("background", STUDY, lambda x: x.pr.background()),
    Feature("identify", STUDY, lambda found, _: found.pr.identify(), given=identified),
    Feature("quantify", STUDY, specpr.quantify, given=identified),
    Feature(
        "save_method",
        STUDY,
        lambda study, _: study.pr.save_method(scratch() / "method.toml", overwrite=True),
        given=analyzed,
    ),
    Feature("analyze", STUDY, lambda x: x.pr.analyze()),
    Feature("predict, a study", STUDY, lambda study, x: study.pr.predict(x), given=analyzed),
    Feature("calibrate", STUDY, lambda study, _: study.area.pr.calibrate(), given=analyzed),
    Feature(
        "save",
        STUDY,
        lambda x: x.pr.save(scratch() / "ours.nc"),
        "xarray",
        lambda x: x.to_netcdf(scratch() / "theirs.nc"),
        same_files(xr.load_dataarray, "nc"),
        why="It waits until the disk has the file, so that a crash cannot lose it",
    ),
    Feature(
        "load",
        STUDY,
        specpr.load,
        "xarray",
        xr.load_dataarray,
        given=saved,
        why="It calls xarray, and checks the format",
    ),
    Feature(
        "export",
        TABLE,
        lambda x: x.pr.export(scratch() / "ours.csv", overwrite=True),
        "pandas",
        lambda x: x.to_dataframe().to_csv(scratch() / "theirs.csv"),
        same_files(lambda path: pd.read_csv(path).filter(like="absorbance"), "csv"),
        lambda x: (x.rename("absorbance"),),
        "It calls pandas, guards text against spreadsheets, and waits for the disk",
    ),
    Feature(
        "report", STUDY, lambda study, _: study.pr.report(scratch() / "r.html"), given=analyzed
    ),
    Feature(
        "summary", SPECTRA, lambda model: repr(model.pr.summary()), given=lambda x: (x.pr.pca(3),)
    ),
    Feature("plot, spectra", SPECTRA, drawn),
    Feature("plot, runs", STUDY, drawn),
    Feature("plot, PCA", SPECTRA, drawn, given=lambda x: (x.pr.pca(3),)),
    Feature("plot, a tree", TABLE, drawn, given=lambda x: (x.pr.hca(),)),
    Feature("plot, a study", STUDY, drawn, given=lambda x: (x.pr.analyze(),)),
]


def require_every_method():
    timed = {feature.name.replace("(", ",").split(",")[0] for feature in FEATURES}
    if missing := set(METHODS) - timed:
        raise LookupError(f"These methods have no benchmark: {sorted(missing)}")
