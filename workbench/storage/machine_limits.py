"""The measured limits of each CPU and number of threads, which take a second or two to find."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.model.errors import UserError
from workbench.model.performance import MachineLimits
from workbench.storage import files, places

VERSION = 1


def load(cpu: str, threads: int) -> MachineLimits | None:
    try:
        return msgspec.json.decode(_file(cpu, threads).read_bytes(), type=MachineLimits)
    except (OSError, msgspec.DecodeError):
        return None


def save(cpu: str, threads: int, limits: MachineLimits) -> None:
    with suppress(UserError, OSError), files.replacing(_file(cpu, threads)) as draft:
        draft.write_bytes(msgspec.json.encode(limits))


def _file(cpu: str, threads: int) -> Path:
    digest = hashlib.sha256(cpu.encode()).hexdigest()[:16]
    return places.cache() / f"limits-{VERSION}-{digest}-{threads}.json"
