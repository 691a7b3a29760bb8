import os
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public measurements, which are not ours to ship."""
    if not os.environ.get("SPECPR_TEST_DATA"):
        pytest.skip("SPECPR_TEST_DATA does not name the folder of public test data")
    return Path(os.environ["SPECPR_TEST_DATA"]).resolve()
