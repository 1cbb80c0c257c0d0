"""One kernel's part of a library's assembly."""

import re

_FUNCTION = re.compile(r'^\t\.type\t"?([\w.$]+)"?,[@%]function$', re.MULTILINE)
_END = re.compile(r"^\.Lfunc_end\d+:", re.MULTILINE)
_SYMBOL = re.compile(r"[\w.]+")
_DIRECTIVE = re.compile(r"^(?:\t\.(?:cfi_|loc\b|file\b|type\b|p2align).*|\.Ltmp\d+:)\n", re.M)


class AssemblyListing:
    """The functions of an ELF target's assembly, without debugging directives."""

    def __init__(self, text: str) -> None:
        _, *parts = _FUNCTION.split(text)
        self._functions = {
            name: _DIRECTIVE.sub("", _END.split(body, 1)[0]).strip("\n")
            for name, body in zip(parts[::2], parts[1::2], strict=True)
        }

    def of_kernel(self, name: str) -> str:
        """Its loops, with the functions that run its parallel ones. Empty if it is not there."""
        symbols = (f".L{name}_compute_", f"{name}_compute_", f"__tvm_ffi_{name}", name)
        wanted = [symbol for symbol in symbols if symbol in self._functions][:1]
        for symbol in wanted:
            mentioned = dict.fromkeys(_SYMBOL.findall(self._functions[symbol]))
            wanted += [s for s in mentioned if s in self._functions and s not in wanted]
        return "\n\n".join(self._functions[symbol] for symbol in wanted)
