"""Serves requests for a compiler until the application goes."""

import gc
from contextlib import suppress

from workbench.members import modules_in
from workbench.protocol.link import Link
from workbench.worker.session import Session, handle


def main() -> None:
    # Importing a compiler makes many objects and little garbage.
    gc.set_threshold(20_000)
    modules_in("workbench.worker.services")
    link = Link()
    session = Session(link)
    # Warm up while the user is still choosing. A failure shows again at the first request.
    with suppress(Exception):
        session.warm_up()
    link.serve(lambda request: handle(request, session))


if __name__ == "__main__":
    main()
