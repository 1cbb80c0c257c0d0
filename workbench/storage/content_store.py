"""Files that are named by the digest of their content, which is how jobs refer to their data."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from workbench.model.errors import UserError
from workbench.model.stored_module import Digest


def digest_of(content: bytes | bytearray) -> Digest:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> Digest:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ContentStore:
    """A folder of files named by digest. Several processes may read and add to it at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: Digest) -> Path:
        return self.folder / digest

    def get(self, digest: Digest) -> bytes:
        try:
            return self.path(digest).read_bytes()
        except OSError as error:
            raise UserError(f"Cannot read temporary data: {error.strerror}.") from None

    def put(self, content: bytes | bytearray) -> Digest:
        digest = digest_of(content)
        if not self.path(digest).exists():
            draft = self.draft()
            try:
                draft.write_bytes(content)
                draft.replace(self.path(digest))
            except OSError as error:
                draft.unlink(missing_ok=True)
                raise UserError(
                    f"Cannot write temporary data to {self.folder}: {error.strerror}."
                ) from None
        return digest

    def draft(self, suffix: str = "") -> Path:
        """A new name in the store, for a file that is about to be written."""
        return self.folder / f"draft-{secrets.token_hex(8)}{suffix}"

    def link(self, draft: Path) -> Digest:
        """Make a finished draft available by its digest too."""
        digest = digest_of_file(draft)
        with suppress(FileExistsError):
            self.path(digest).hardlink_to(draft)
        return digest
