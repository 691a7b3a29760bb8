import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def _no_open_figures():
    plt.switch_backend("agg")  # or the first figure would choose one, which is a setting
    yield
    plt.close("all")
