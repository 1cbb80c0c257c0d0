"""Throttles a signal, for a view that is too expensive to refresh at the frame rate."""

from PySide6.QtCore import QObject, QTimer, SignalInstance


def paced(signal: SignalInstance, parent: QObject, interval_ms: int = 300) -> SignalInstance:
    """A signal that comes at most once an interval, and always after the last of `signal`."""
    timer = QTimer(parent, singleShot=True, interval=interval_ms)

    def wind() -> None:
        if not timer.isActive():
            timer.start()

    signal.connect(wind)
    return timer.timeout
