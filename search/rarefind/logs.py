"""Each study's log. Any module writes to it through `logger`."""

import faulthandler
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Literal, TextIO

logger = logging.getLogger("rarefind")
logger.setLevel(logging.INFO)
logger.addHandler(logging.NullHandler())
logger.propagate = False  # A notebook's root handler would otherwise show every worker's output.

MOST_BYTES = 2**20  # Of the log, and of the one older part that is kept beside it.
LONGEST_ENTRY = 20_000

_own_log: ContextVar[Path | None] = ContextVar("own_log", default=None)
_is_showing: ContextVar[bool] = ContextVar("is_showing", default=False)


@contextmanager
def kept_in(file: Path) -> Iterator[None]:
    """Log to a file while the block runs, ending with the traceback of whatever stops it.

    The studies of a batch have a thread each, and get that thread's entries. Those of a thread
    with no study, such as the one that reads the MLflow follower, go to every open log.
    """
    with ExitStack() as stack:
        stack.callback(_own_log.reset, _own_log.set(file))
        handler = _StudyFile(file, maxBytes=MOST_BYTES, backupCount=1, encoding="utf-8", delay=True)
        handler.addFilter(lambda _: _own_log.get() in (None, file))
        stack.enter_context(_attached(handler))
        try:
            yield
        except Exception, KeyboardInterrupt:
            logger.exception("The call stopped early.")
            raise


@contextmanager
def shown() -> Iterator[None]:
    """Show the log on standard error."""
    with _attached(_Terminal()):
        yield


@contextmanager
def diverted(
    name: Literal["stdout", "stderr"], source: str, applies: Callable[[], bool], *, echo: bool
) -> Iterator[None]:
    """Send to the log what Python code prints in the threads for which `applies()` holds."""
    stream = getattr(sys, name)
    setattr(sys, name, diversion := _Diversion(stream, source, applies, echo))
    try:
        yield
    finally:
        diversion.end()
        if getattr(sys, name) is diversion:  # The progress view swaps the streams too.
            setattr(sys, name, stream)


@contextmanager
def as_a_worker() -> Iterator[None]:
    """Log what this thread prints, and its stack if the process crashes.

    The text is still printed too, since it may be a debugger's prompt.
    """
    thread, file = threading.current_thread(), _own_log.get()

    def is_this_thread() -> bool:
        return threading.current_thread() is thread

    with ExitStack() as stack:
        for name in ("stdout", "stderr"):
            stack.enter_context(diverted(name, "The worker printed", is_this_thread, echo=True))
        if file and not faulthandler.is_enabled():
            with suppress(OSError):
                faulthandler.enable(stack.enter_context(file.open("a")))
                stack.callback(faulthandler.disable)
        yield


@contextmanager
def _attached(handler: logging.Handler) -> Iterator[None]:
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record).encode(errors="backslashreplace").decode()
        if len(text) <= LONGEST_ENTRY:
            return text
        return f"{text[: LONGEST_ENTRY // 2]}\n[...]\n{text[-LONGEST_ENTRY // 2 :]}"


class _StudyFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, the study's own next write gives the one message."""


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        token = _is_showing.set(True)
        with suppress(OSError):
            print(self.format(record), file=sys.stderr, flush=True)
        _is_showing.reset(token)


class _Diversion:
    """Stands in for a text stream. Once ended, it only passes text on, for whoever kept it."""

    def __init__(
        self, stream: TextIO, source: str, applies: Callable[[], bool], echo: bool
    ) -> None:
        self._stream, self._source, self._applies, self._echo = stream, source, applies, echo
        self._unfinished_line = ""

    def write(self, text: str) -> int:
        if _is_showing.get() or not self._applies():
            return self._stream.write(text)
        lines, _, rest = (self._unfinished_line + text).rpartition("\n")
        self._unfinished_line = rest[-LONGEST_ENTRY:]
        self._log(lines)
        return self._stream.write(text) if self._echo else len(text)

    def end(self) -> None:
        self._applies = lambda: False
        self._log(self._unfinished_line)

    def _log(self, text: str) -> None:
        if text.strip():
            logger.info("%s: %s", self._source, text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)
