"""The benchmark keeps up with the package. Nothing here is timed."""

import pytest

from tests.benchmarks.__main__ import DOCS, HEADLINES, short_table, write
from tests.benchmarks.features import FEATURES, require_every_method


def test_every_method_has_a_benchmark():
    require_every_method()


@pytest.mark.filterwarnings("ignore:::sklearn")
@pytest.mark.parametrize("feature", [f for f in FEATURES if f.peer], ids=lambda f: f.name)
def test_both_sides_agree_on_the_small_input(feature):
    contest = feature.contest(0)
    assert contest.agree(contest.ours(), contest.peer())


def test_the_speed_page_has_the_headline_rows():
    text = (DOCS / "speed.md").read_text(encoding="utf-8")
    table = text.split("<!-- peers -->\n\n")[1].split("\n<!-- end -->")[0]
    listing = f"{table}| Another | 1 | peer | 1 | 2 | 2× |\n".replace(" |\n", " | more |\n")
    assert short_table(listing) == table
    assert len(table.splitlines()) == 2 + len(HEADLINES)


@pytest.mark.parametrize(("page", "name"), [("speed.md", "peers"), ("scale.md", "scale")])
def test_writing_replaces_only_its_table(page, name, tmp_path):
    text, copy = (DOCS / page).read_text(encoding="utf-8"), tmp_path / page
    copy.write_text(text, encoding="utf-8")
    write(copy, {name: "| old |\n"})
    write(copy, {name: "| new |\n"})
    start, end = copy.read_text(encoding="utf-8").split("\n| new |\n\n")
    assert start.endswith(f"<!-- {name} -->\n") and text.startswith(start)
    assert end.startswith("<!-- end -->") and text.endswith(end)
