"""Compares a function with one from an older run file, which recorded less about it."""

from msgspec.structs import replace

from workbench.analysis.dialects import naming_of
from workbench.model.ir import Function

_OLD_DIGEST_LENGTH = 16


def alike(a: Function, b: Function) -> bool:
    """Whether the two are equal in all that was recorded of both."""
    if a.text != b.text:
        return False
    a, b = comparable(a, b)
    return a == b


def comparable(a: Function, b: Function) -> tuple[Function, Function]:
    """The two, with only what was recorded of both."""
    naming = naming_of(a.dialect)
    if bool(a.hashed_by) == bool(b.hashed_by) or a.dialect != b.dialect or naming is None:
        return a, b
    older = b if a.hashed_by else a
    unrecorded = unrecorded_references(older)

    def reduced(function: Function) -> Function:
        constants = tuple(
            replace(constant, digest=constant.digest[:_OLD_DIGEST_LENGTH], reference=reference)
            for reference, constant in sorted(naming.constants(function).items())
            if reference not in unrecorded
        )
        return Function(function.dialect, function.text, constants)

    return reduced(a), reduced(b)


def unrecorded_references(function: Function) -> set[str]:
    """The references in the text whose values are not known."""
    naming = naming_of(function.dialect)
    if naming is None:
        return set()
    return set(naming.constant.findall(function.text)) - naming.constants(function).keys()
