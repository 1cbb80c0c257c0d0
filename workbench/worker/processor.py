"""The name of this machine's processor, which goes with each timing."""

import platform
import re
from functools import cache
from pathlib import Path


@cache
def processor_name() -> str:
    """The processor's name. Linux on ARM gives only a part number."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    if found := re.search(r"^(?:model name|CPU part)\s*:\s*(.+)", text, re.MULTILINE):
        return found[1].strip()
    return platform.processor() or platform.machine()
