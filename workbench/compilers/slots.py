"""The two fusion slots as steps of a pipeline."""

from collections.abc import Callable, Iterator
from typing import Any

from workbench import fusion
from workbench.compilers import pass_infos
from workbench.model.catalogue import CatalogueEntry, label_of
from workbench.model.pipeline import Call, Steps

PRE_FUSION = "fusion.PreFusion"
POST_FUSION = "fusion.PostFusion"
SLOTS = {PRE_FUSION: fusion.pre_fusion, POST_FUSION: fusion.post_fusion}
VARIABLES = {PRE_FUSION: "pre_fusion", POST_FUSION: "post_fusion"}

_DOC = """A slot: runs the passes that plugins have registered in workbench.fusion.{}.

They run as a Sequential, so opt_level and the disabled list apply to each."""

Contents = dict[str, dict[int, object]]


def entries(sequential_for: Callable[[str], Any]) -> Iterator[CatalogueEntry]:
    """`sequential_for` gives, for a slot's id, the registered passes that are one compiler's."""
    for slot_id, variable in VARIABLES.items():
        made = sequential_for(slot_id)
        names = tuple(str(held.info.name) for held in made.passes)
        doc, label = _DOC.format(variable), label_of(slot_id)
        entry = CatalogueEntry(slot_id, label, group="Slots", doc=doc, is_slot=True, holds=names)
        yield pass_infos.completed(entry, made, type(made))


def around(steps: Steps, first: str, last: str) -> Steps:
    """The steps with a slot before the pass `first` and one after `last`, if they have both."""
    ids = [step.id for step in steps]
    if first not in ids or last not in ids:
        return steps
    start, end = ids.index(first), ids.index(last) + 1
    return (*steps[:start], Call(PRE_FUSION), *steps[start:end], Call(POST_FUSION), *steps[end:])


def contents() -> Contents:
    return {slot_id: dict(slot._passes) for slot_id, slot in SLOTS.items()}


def restore(earlier: Contents) -> None:
    """Put back what the slots held, under the same handles."""
    for slot_id, slot in SLOTS.items():
        slot._passes = dict(earlier[slot_id])
