"""The two kinds of message, and those that every exchange shares."""

from typing import Any, Generic, TypeVar, get_args

from msgspec import Raw, Struct

from workbench.model.project import Limits

Reply = TypeVar("Reply")


class Request(Struct, Generic[Reply], frozen=True, tag=True):
    """Work for a worker. The type argument is what `Done` will carry."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]


class Event(Struct, frozen=True, tag=True, array_like=True):
    pass


class Cancel(Request[None], frozen=True):
    """Give up the present request at the next chance. It has no answer of its own."""


class Compute(Request[bytes], frozen=True):
    """For an analyst: call one of our functions. Arguments and result are MessagePack."""

    module: str
    function: str
    given: dict[str, bytes]


class Done(Event, frozen=True):
    value: Raw


class Refused(Event, frozen=True):
    """The request raised UserError, or a fault of our own that `detail` traces."""

    message: str
    line: int | None = None
    detail: str = ""


class Abandoned(Event, frozen=True):
    """The answer to a request that was cancelled."""


class Spent(Event, frozen=True):
    """The request needs a fresh process. Nothing of it has been done."""


class Importing(Event, frozen=True):
    """The worker starts to import the plugin with this stamp; with None, it has finished."""

    stamp: str | None


class Hazard(Event, frozen=True):
    """What to tell the user if the worker dies before the next of these. "" is no longer."""

    diagnosis: str


class Progress(Event, frozen=True):
    text: str
    done: int = 0
    total: int = 0


class Preparing(Event, frozen=True):
    """The start of work under a project's limits, such as "Loading a.py". "" marks its end."""

    activity: str
    limits: Limits = Limits()


class Armed(Event, frozen=True):
    """Preparation is over, and the request's limits apply from now on."""


class Logged(Event, frozen=True):
    """What the worker wrote to its standard streams. The application makes these itself."""

    text: str
