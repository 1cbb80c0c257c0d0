"""Serves requests for a compiler until the application ends."""

import gc
import sys
from contextlib import suppress
from pathlib import Path

from workbench.protocol.link import ApplicationLink
from workbench.worker.session import WorkerSession, handle
from workbench.worker.stored_inputs import StoredInputs


def main() -> None:
    # Importing a compiler makes many objects and little garbage.
    gc.set_threshold(20_000)
    # Importing the services registers their handlers.
    import workbench.worker.services  # noqa: F401

    link = ApplicationLink()
    session = WorkerSession(link, StoredInputs(Path(sys.argv[1])) if sys.argv[1:] else None)
    # Warm up while the user is still choosing. A failure shows again at the first request.
    with suppress(Exception):
        session.warm_up()
    link.serve(lambda request: handle(request, session))


if __name__ == "__main__":
    main()
