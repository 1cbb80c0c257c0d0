"""Whether an input script registers something with the compiler, which its module may need."""

import re
from collections.abc import Iterable
from pathlib import Path

from workbench.model.project import Input

_REGISTRATION = re.compile(
    rb"register_(?!buffer|parameter|module|\w*hook)\w+|TensorIntrin\.register|\.set_attr\("
)
"""Such as `register_global_func` and `register_legalize`, but not the methods of torch's Module."""

_CODE = (".py", ".ipynb")


def registers_with_compiler(source: Input, reads: Iterable[str]) -> bool:
    """Judged from the text of the script, and of the user's files that it imports."""
    if source.text is not None and _REGISTRATION.search(source.text.encode(errors="replace")):
        return True
    scripts = (Path(name) for name in (source.file or "", *reads) if name.lower().endswith(_CODE))
    return any(path.is_file() and _REGISTRATION.search(path.read_bytes()) for path in scripts)
