"""Hypothesis strategies for arguments, pipelines and projects."""

from hypothesis import strategies as st

from workbench.model import expressions
from workbench.model.catalogue import Catalogue, CatalogueEntry, Parameter
from workbench.model.pipeline import Call, SequentialStep, renewed
from workbench.model.project import Context, Input, Limits, Project

CATALOGUE = Catalogue(
    passes=(
        CatalogueEntry("relax.transform.Fold", "Fold"),
        CatalogueEntry("relax.transform.Simplify", "Simplify", opt_level=1),
        CatalogueEntry("tirx.transform.Simplify", "tirx.Simplify"),
        CatalogueEntry(
            "relax.transform.Fuse",
            "Fuse",
            parameters=(Parameter("level", "int", default="-1"), Parameter("extra")),
        ),
        CatalogueEntry("relax.transform.Tune", "Tune", parameters=(Parameter("work_dir", "path"),)),
        CatalogueEntry("dlight.Apply", "Apply", parameters=(Parameter("rules", variadic=True),)),
        CatalogueEntry(
            "tirx.transform.Bind", "Bind", parameters=(Parameter("target", required=True),)
        ),
        CatalogueEntry("tirx.transform.Filter", "Filter", unavailable="it takes a function."),
    ),
    instruments=(
        CatalogueEntry("instrument.SkipAfter", "SkipAfter", parameters=(Parameter("count"),)),
    ),
    values=("target", "gpu.Matmul"),
)
"""A small catalogue, for tests of the model that need no compiler."""

scalars = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.text(max_size=8)
literals = st.recursive(
    scalars | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(scalars, inner, max_size=3)
    ),
    max_leaves=6,
)
arguments = literals.map(lambda value: expressions.canonical(repr(value)))
names = st.text(max_size=6)
name_lists = st.lists(names, max_size=2).map(tuple)
mostly_on = st.sampled_from([True, True, True, False])


def _calls(entry_id, **optional):
    return st.builds(
        Call, st.just(entry_id), st.fixed_dictionaries({}, optional=optional), mostly_on
    )


calls = st.one_of(
    _calls("relax.transform.Fold"),
    _calls("tirx.transform.Simplify"),
    _calls("relax.transform.Fuse", level=st.integers(-9, 9).map(str), extra=arguments),
    _calls("dlight.Apply", rules=st.sampled_from(["[gpu.Matmul()]", "[gpu.Matmul(n=1), target]"])),
)


def trees(leaves, names=names, required=name_lists):
    """Pipelines of these steps, in Sequentials that nest."""

    def holding(inner):
        steps = st.lists(inner, max_size=4).map(tuple)
        return st.builds(SequentialStep, names, st.integers(0, 3), required, mostly_on, steps)

    steps = st.recursive(leaves, holding, max_leaves=8)
    return st.lists(steps, min_size=1, max_size=4).map(tuple).map(renewed)


pipelines = trees(calls)


def projects(folder):
    files = st.sampled_from(["m.py", "modèles/a b.onnx", "../m.json"])
    sizes = st.lists(st.integers(0, 99), max_size=3).map(tuple)
    paths = files.map(lambda name: str((folder / name).resolve()))
    return st.builds(
        Project,
        st.none() | st.builds(Input, paths, st.dictionaries(names, sizes, max_size=2)),
        pipelines,
        st.builds(
            Context,
            names,
            st.integers(0, 4),
            name_lists,
            name_lists,
            st.dictionaries(names, scalars, max_size=2),
        ),
        st.lists(_calls("instrument.SkipAfter", count=arguments), max_size=2).map(tuple),
        st.builds(Limits, st.none() | st.floats(0.1, 99), st.none() | st.integers(1, 9999)),
    )
