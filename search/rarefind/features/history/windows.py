"""Windows that suit the pace of the data, from seconds to months."""

import math

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import seconds_in
from rarefind.data.clock import Clock
from rarefind.data.event_log import NO_CODE
from rarefind.errors import InputError
from rarefind.features.history.timeline import grouped

MOST_ROWS = 2_000_000  # In the longest window, since a model must carry them.
_LADDER = "0.01s 0.1s 1s 10s 1m 5m 15m 1h 6h 1d 7d 30d 90d 365d 1095d"
_LONGEST_SHARE = 0.7  # Of the data's span.
_SHORTEST_IN_WAITS, _LONGEST_IN_WAITS = 8, 100


def window_choices(clock: Clock, times: Array, entities: Array) -> list[str]:
    """The likeliest set of windows, and then a shorter and a longer one, such as `1d 7d 30d`."""
    span = max(int(np.ptp(times)), 1)
    waits = [own for ids in entities if len(own := _waits(times, ids))] or [np.array([span])]
    quick, usual = np.min([np.quantile(own, [0.1, 0.5]) for own in waits], axis=0)
    longest = span * min(_LONGEST_SHARE, MOST_ROWS / len(times))
    ladder = _ladder(clock, span)
    lengths = np.array([clock.length(rung, "A window") for rung in ladder])
    top = max(int(lengths.searchsorted(longest, "right")) - 1, 0)
    bottom = min(int(lengths.searchsorted(min(own.min() for own in waits))), top)

    def nearest(ticks: float) -> int:
        return int(np.abs(np.log(lengths / ticks)).argmin())

    def three(low: int, high: int) -> str:
        high = min(max(high, bottom + 2), top)
        low = max(min(low, high - 2), bottom)
        return " ".join(ladder[at] for at in sorted({low, (low + high + 1) // 2, high}))

    high = min(nearest(usual * _LONGEST_IN_WAITS), top)
    low = min(nearest(quick * _SHORTEST_IN_WAITS), high - 2)
    choices: dict[str, str] = {}
    for choice in (three(low, high), three(low - 2, high - 1), three(low + 1, high + 2)):
        choices.setdefault(choice.partition(" ")[2], choice)  # Another shortest is too like it.
    return list(choices.values())


def spans_in(choice: object) -> list[str]:
    """The windows of a choice, which a space gives as text or as a list."""
    words = choice if isinstance(choice, list) else str(choice).replace(",", " ").split()
    spans = list(map(str, words))
    if not spans or not all(map(_is_length, spans)):
        raise InputError(
            f"history.windows needs lengths of time such as `1h 1d 7d`, not {choice!r}."
        )
    return spans


def window_lengths(clock: Clock, choice: object) -> list[int]:
    return sorted({max(clock.length(span, "history.windows"), 1) for span in spans_in(choice)})


def _is_length(text: str) -> bool:
    try:
        return 0 < (seconds_in(text) or float(text)) < math.inf
    except ValueError:
        return False


def _waits(times: Array, ids: Array) -> Array:
    """From each instant of an entity to its next."""
    by_time = times.argsort()
    order, starts = grouped(ids[by_time])
    waits = np.diff(times[by_time[order]], prepend=0)
    return waits[~starts & (waits > 0) & (ids[by_time[order]] != NO_CODE)]


def _ladder(clock: Clock, span: int) -> list[str]:
    if clock.second:
        return _LADDER.split()
    finest = round(math.log10(clock.tick))
    powers = range(finest, finest + math.ceil(math.log10(span)) + 1)
    return [np.format_float_positional(float(f"{n}e{p}"), trim="-") for p in powers for n in (1, 3)]
