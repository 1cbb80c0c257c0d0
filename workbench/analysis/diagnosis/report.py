"""A diagnosis in words: a headline and the details."""

from workbench.model import wording
from workbench.model.catalogue import Catalogue
from workbench.model.diagnosis import NOT_INDEPENDENT, Diagnosis
from workbench.model.pipeline_text import format_pipeline
from workbench.model.run import Span
from workbench.model.wording import step_name

_MAX_NAMED = 3

FAULT_WORDS = {
    "error": "raises an error",
    "crash": "crashes the compiler",
    "timeout": "runs past the time limit",
    "out-of-memory": "runs out of memory",
    "ill-formed": "leaves ill-formed IR",
    "wrong-result": "changes the computed result",
}
_IMPORT_WORDS = {"wrong-result": "computes a wrong result", "crash": "crashes"}
_OTHERS = {
    "none": "No fault was found.",
    "inconclusive": "The diagnosis is inconclusive.",
    "bad-input": "The input itself is at fault.",
}


def headline(found: Diagnosis, numbered: bool = True) -> str:
    if found.kind in _OTHERS:
        return " ".join([_OTHERS[found.kind], *_left_unchecked(found), *found.caveats])
    if found.stage == "import":
        subject = f"the {found.node.op} node {found.node.name}" if found.node else "the model"
        return f"The import of {subject} {_IMPORT_WORDS.get(found.kind, FAULT_WORDS[found.kind])}."
    spans = [found.culprit] if found.culprit else found.suspects
    names = [step_name(found.run, span) if numbered else span.label for span in spans]
    subject = names[0] if found.culprit else f"One of {', '.join(names)}"
    if found.stage == "codegen":
        subject = "Code generation"
    elif found.stage == "lowering" and found.culprit:
        subject += ", which building runs after the steps,"
    return f"{subject} {FAULT_WORDS[found.kind]}."


def _left_unchecked(found: Diagnosis) -> list[str]:
    """Sentences that name the steps which a verdict of `none` does not cover."""
    if found.kind != "none":
        return []
    labels: dict[str, list[str]] = {}
    for span, reason in found.not_checked:
        labels.setdefault(brief(reason), []).append(span.label)
    sentences = []
    for words, names in labels.items():
        more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
        verb = "was" if len(names) == 1 else "were"
        sentences.append(f"{', '.join(names[:_MAX_NAMED])}{more} {verb} {words}.")
    return sentences


def unchecked(found: Diagnosis) -> dict[str, list[Span]]:
    """The passes that were not checked, by the reason."""
    by_reason: dict[str, list[Span]] = {}
    for span, reason in found.not_checked:
        by_reason.setdefault(reason, []).append(span)
    return by_reason


def brief(reason: str) -> str:
    return "not independently checked" if reason == NOT_INDEPENDENT else "not checked"


def minimal_text(found: Diagnosis, catalogue: Catalogue) -> str | None:
    return format_pipeline(found.minimal.pipeline, catalogue) if found.minimal else None


def reduction_title(found: Diagnosis) -> str | None:
    """The title of the reduced IR, or None unless the module was reduced or is short enough to
    show.
    """
    size = found.reduced
    if size is None or (size.after >= size.before and not found.reduced_text):
        return None
    return f"Reduced IR: {size.after:,} of {size.before:,} ops and statements"


def details(found: Diagnosis, catalogue: Catalogue) -> str:
    failure = found.run.failure
    is_failure = failure is not None and failure.message == found.message
    lines = [wording.failure_details(failure) if failure and is_failure else found.message]
    if found.place and found.stage == "import":
        lines.append(f"In the imported module, the node is at line {found.place.line} of main.")
    elif place := found.place:
        line = f", line {place.line} {'after' if place.after else 'before'} the pass"
        lines.append(f"The message points to {place.function}{line if place.line else ''}.")
    if text := minimal_text(found, catalogue):
        lines.append(f"Smallest pipeline with this fault: {text}")
    if found.dropped:
        count = wording.plural(len(found.dropped), "function")
        lines.append(f"It does not need {count}: {', '.join(found.dropped[:20])}")
    if rules := found.rules_to_leave_out:
        lines.append(f"It succeeds if you leave out these DLight rules: {', '.join(rules)}")
    if found.cures:
        lines.append(f"It succeeds if this runs just before it: {' or '.join(found.cures)}")
    return "\n\n".join([*lines, *found.notes])
