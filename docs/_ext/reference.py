"""Write the reference from what specpr exports, and link the names in the manual to it."""

import inspect
import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes

import specpr
from specpr.core import METHODS

# Each task names its functions in the order of their use. One that no task names goes to the task
# that PACKAGES gives for its package.
TASKS = {
    "Read and write": "read read_runs signals describe save load export",
    "Quantify a study": "analyze background identify quantify calibrate save_method",
    "Measure peaks": "peaks purity resolve",
    "Correct and align": "subtract_blank baseline subtract_reference align warps",
    "Scale and normalise": "center autoscale pareto_scale range_scale weight normalize snv msc "
    "emsc divide_by_band",
    "Filter and transform": "smooth derivative bin regrid to_absorbance log10 sqrt binarize "
    "combine fourier hadamard walsh",
    "Find factors": "pca component_rules reconstruct contributions factor_analysis rotate",
    "Resolve mixtures": "ttfa efa simplisma ittfa mcr parafac parafac2",
    "Compare and group": "distance similarity covariance correlation library_search hca "
    "spanning_tree cut kmeans silhouette",
    "Select features": "feature_scores select weight_by",
    "Classify and regress": "lda stepwise_lda knn simca plsda llm mlp pls",
    "Validate and apply": "split cross_validate permutation_test search evaluate predict transfer "
    "steps as_transformer as_estimator",
    "Summarise and report": "summary report",
}
PACKAGES = {
    "io": "Read and write",
    "chromatography": "Quantify a study",
    "preprocess": "Filter and transform",
    "factor": "Find factors",
    "cluster": "Compare and group",
    "supervised": "Classify and regress",
    "core": "Validate and apply",
    "report": "Summarise and report",
}
# These also name variables or arguments, so they become links only when written as a call.
AMBIGUOUS = re.compile(
    "background|baseline|center|correlation|distance|normalize|purity|silhouette|weight"
)


def public():
    """Each task's functions and classes, by their full names."""
    exported = {name: getattr(specpr, name) for name in sorted({*specpr.__all__, *METHODS})}
    functions = {name: item for name, item in exported.items() if inspect.isfunction(item)}
    tasks = {task: names.split() for task, names in TASKS.items()}
    for name in sorted(set(functions).difference(*tasks.values())):
        tasks[PACKAGES[functions[name].__module__.split(".")[1]]].append(name)
    found = {task: {f"specpr.{n}": functions[n] for n in names} for task, names in tasks.items()}
    for task, module in (("Plot", specpr.plot), ("Example data", specpr.datasets)):
        found[task] = {f"{module.__name__}.{n}": getattr(module, n) for n in module.__all__}
    found["Errors and types"] = {
        f"specpr.{name}": item for name, item in exported.items() if inspect.isclass(item)
    }
    return found


def as_called(name):
    """The name as a user writes it: through the accessor, if that has it."""
    short = name.removeprefix("specpr.")
    if short in METHODS or short.startswith("plot."):
        return f".pr.{short}".replace("plot.plot", "plot")
    return name


def write_if_changed(path, text):
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


def task_page(task):
    return re.sub(r"\W+", "-", task.lower())


def table(items):
    rows = ["| Call | Purpose |", "| --- | --- |"]
    for name, item in items.items():
        purpose = inspect.getdoc(item).splitlines()[0].replace("|", r"\|")
        rows.append(f"| [`{as_called(name)}`](/api/{name}.rst) | {purpose} |")
    return "\n".join(rows)


def hidden_contents(pages):
    return "\n".join(["```{toctree}", ":hidden:", "", *pages, "```", ""])


def write_pages(app):
    """A page for each task and each function. Pages of functions that are gone are removed."""
    pages = {}
    for task, items in public().items():
        pages[f"{task_page(task)}.md"] = f"# {task}\n\n{table(items)}\n\n{hidden_contents(items)}"
        for name, item in items.items():
            title, kind = as_called(name), "class" if inspect.isclass(item) else "function"
            pages[f"{name}.rst"] = f"{title}\n{'=' * len(title)}\n\n.. auto{kind}:: {name}\n"
    folder = Path(app.srcdir, "api")
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.name not in pages:
            path.unlink()
    for name, text in pages.items():
        write_if_changed(folder / name, text)


def fill_overview(app, page, source):
    if page == "reference":
        tasks = public()
        source[0] += "".join(f"\n## {task}\n\n{table(items)}\n" for task, items in tasks.items())
        source[0] += "\n" + hidden_contents(f"api/{task_page(task)}" for task in tasks)


def link_names(app, tree):
    """Make `pca`, `x.pr.pca(2)` and `plot.scree()` links, wherever they stand in the text."""
    for node in list(tree.findall(nodes.literal)):
        call = re.fullmatch(r"(?:specpr\.|\w*\.pr\.)?([\w.]+)(\(.*\))?", node.astext())
        if not call or AMBIGUOUS.fullmatch(call[0]):
            continue
        page = f"api/specpr.{call[1]}"
        linked = isinstance(node.parent, nodes.reference | addnodes.pending_xref | nodes.title)
        if page in app.env.found_docs and page != app.env.docname and not linked:
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=page[4:])
            link += node.deepcopy()
            node.replace_self(link)


def setup(app):
    app.connect("builder-inited", write_pages)
    app.connect("source-read", fill_overview)
    app.connect("doctree-read", link_names)
