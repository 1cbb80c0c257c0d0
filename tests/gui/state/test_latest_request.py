"""Only the latest request counts."""

from concurrent.futures import Future

import pytest

from workbench.gui.state.latest_request import LatestRequest
from workbench.gui.state.waiting import BackgroundWork
from workbench.model.errors import UserError


@pytest.fixture
def heard():
    return []


@pytest.fixture
def background(qapp, heard):
    return BackgroundWork(None, lambda error: heard.append(str(error)))


def test_a_new_request_cancels_the_last_and_silences_it(background, heard, qtbot):
    request, futures = LatestRequest(background), [Future() for _ in range(3)]
    for number, future in enumerate(futures):
        request.wait(future, heard.append, cancel=lambda n=number: heard.append(f"cancel {n}"))
    futures[2].set_result("last")
    futures[1].set_exception(UserError("late"))
    futures[0].set_result("first")
    qtbot.waitUntil(lambda: not background.pending)
    request.drop()
    assert heard == ["cancel 0", "cancel 1", "last"] and not request.busy


def test_only_the_last_successor_starts_and_only_after_the_pending_one(background, heard, qtbot):
    request, future = LatestRequest(background), Future()
    request.after_pending(lambda: request.wait(future, heard.append))
    request.after_pending(lambda: heard.append("second"))
    request.after_pending(lambda: heard.append("third"))
    assert request.busy and not heard
    future.set_result("first")
    qtbot.waitUntil(lambda: not background.pending)
    assert heard == ["third"]


def test_an_error_of_the_handler_is_reported(background, heard, qtbot):
    def refuse(result):
        raise UserError(f"not {result}")

    future = Future()
    LatestRequest(background).wait(future, refuse)
    future.set_result("this")
    qtbot.waitUntil(lambda: heard == ["not this"])
