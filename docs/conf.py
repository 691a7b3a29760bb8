"""Settings of the manual's site. The README has the command that builds it."""

import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path[:0] = [str(DOCS / "_ext"), str(DOCS.parent)]

import specpr  # noqa: E402

project = "specpr"
release = specpr.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "pictures", "reference"]
exclude_patterns = ["_build"]

default_role = "literal"
myst_heading_anchors = 3
smartquotes_action = "D"  # Dashes only: quoted options must stay fit to copy.
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_rtype = False
toc_object_entries = False

html_theme = "furo"
html_title = f"specpr {release}"
html_show_copyright = False
html_copy_source = False
