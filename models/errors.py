"""What exceptions share."""

from typing import Any


class PicklableError(Exception):
    """The base of an exception with a constructor of its own.

    Python unpickles an exception by calling its class with the message. Where that call fails, as
    it does with other parameters, a `multiprocessing` pool hangs.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.args), vars(self)


def _restore(kind: type[Exception], args: tuple[Any, ...]) -> Exception:
    error = kind.__new__(kind)
    error.args = args
    return error
