"""The two kinds of message, and those that every exchange shares."""

from typing import Any, Generic, TypeVar, get_args

from msgspec import Raw, Struct

from workbench.model.project import Limits

Reply = TypeVar("Reply")


class Request(Struct, Generic[Reply], frozen=True, tag=True):
    """A request to a worker. The type argument is what `Done` will carry."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]


class Event(Struct, frozen=True, tag=True, array_like=True):
    """A message from a worker to the application."""


class Cancel(Request[None], frozen=True):
    """A request to give up the present one at the next chance. It has no answer of its own."""


class Compute(Request[bytes], frozen=True):
    """A request that an analysis process call a function. Arguments and result are MessagePack."""

    module: str
    function: str
    given: dict[str, bytes]


class Done(Event, frozen=True):
    """The answer to a request that succeeded."""

    value: Raw


class Refused(Event, frozen=True):
    """The answer to a request that raised UserError, or an internal error that `detail` traces."""

    message: str
    line: int | None = None
    detail: str = ""


class Abandoned(Event, frozen=True):
    """The answer to a request that was cancelled."""


class RestartRequired(Event, frozen=True):
    """The answer to a request that needs a fresh process. Nothing of it has been done."""


class Importing(Event, frozen=True):
    """The event that the plugin with this stamp is being imported. None marks the end."""

    stamp: str | None


class CrashContext(Event, frozen=True):
    """The text to show the user if the worker dies before the next of these. "" clears it."""

    diagnosis: str


class Progress(Event, frozen=True):
    """An event that says how far a request has got."""

    text: str
    done: int = 0
    total: int = 0


class Preparing(Event, frozen=True):
    """The start of work under a project's limits, such as "Loading a.py". "" marks its end."""

    activity: str
    limits: Limits = Limits()


class LimitsStarted(Event, frozen=True):
    """The event that preparation is over, and that the request's limits apply from now on."""


class Logged(Event, frozen=True):
    """The text that the worker wrote to its standard streams. The application makes this event."""

    text: str
