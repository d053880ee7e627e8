"""Line and dot charts as inline SVG. All text passes through `Markup.format`, which escapes it."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from markupsafe import Markup

from rarefind.arrays import Array

Span = tuple[float, float]


class Chart:
    """Colours and strokes come from the page's style sheet, by class name."""

    def __init__(
        self,
        title: str,
        x: Span = (0, 1),
        y: Span = (0, 1),
        *,
        size: tuple[int, int] = (440, 300),
        log_x: bool = False,
    ) -> None:
        self._title, self._size, self._log_x = title, size, log_x
        self._x, self._y = _not_empty(x), _not_empty(y)
        self._small = size[0] < 250
        self._left, self._bottom = (24, 18) if self._small else (56, 42)
        self._parts: list[Markup] = []

    def axes(self, x_label: str = "", y_label: str = "") -> Self:
        width, height = self._size
        for tick in self._ticks(self._y, log=False):
            at = self._at_y(tick)
            self._add('<path class="grid" d="M{} {:.1f}H{}"/>', self._left, at, width - 10)
            self._add(
                '<text x="{}" y="{:.1f}" text-anchor="end">{:g}</text>',
                self._left - 5,
                at + 4,
                tick,
            )
        for tick in self._ticks(self._x, log=self._log_x):
            at = self._at_x(tick)
            self._add('<path class="grid" d="M{:.1f} 8V{}"/>', at, height - self._bottom)
            self._add(
                '<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>',
                at,
                height - self._bottom + 15,
                tick,
            )
        self._add(
            '<text class="axis" x="{}" y="{}">{}</text>',
            (width + self._left) / 2,
            height - 6,
            x_label,
        )
        self._add(
            '<text class="axis" transform="translate(12 {}) rotate(-90)">{}</text>',
            (height - self._bottom) / 2,
            y_label,
        )
        return self

    def line(
        self, xs: Sequence[float] | Array, ys: Sequence[float] | Array, style: str = "first"
    ) -> Self:
        points = (f"{x:.1f},{y:.1f}" for x, y in zip(self._at_x(xs), self._at_y(ys), strict=True))
        self._add('<polyline class="{}" points="{}"/>', style, " ".join(dict.fromkeys(points)))
        return self

    def dot(self, x: float, y: float, tip: str, style: str = "chosen") -> Self:
        self._add(
            '<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}</title></circle>',
            *(style, self._at_x(x), self._at_y(y), 4.5 if style == "chosen" else 3, tip),
        )
        return self

    def __html__(self) -> Markup:
        return Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>').format(
            *self._size, self._title, Markup().join(self._parts)
        )

    def _add(self, template: str, *values: object) -> None:
        self._parts.append(Markup(template).format(*values))

    def _at_x(self, x: Sequence[float] | Array | float) -> Array:
        scale = np.log if self._log_x else np.asarray
        return np.interp(
            scale(np.clip(x, *self._x)), scale(self._x), (self._left, self._size[0] - 10)
        )

    def _at_y(self, y: Sequence[float] | Array | float) -> Array:
        return np.asarray(np.interp(y, self._y, (self._size[1] - self._bottom, 8)))

    def _ticks(self, span: Span, *, log: bool) -> list[float]:
        low, high = span
        if self._small:
            return [low, high]
        if log:
            return [
                10.0**power
                for power in range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
            ]
        unit = 10 ** math.floor(math.log10((high - low) / 6))
        step = next(unit * times for times in (1, 2, 5, 10) if (high - low) / (unit * times) <= 6)
        return [
            round(i * step, 12)
            for i in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        ]


def padded(values: Sequence[float] | Array) -> Span:
    low, high = float(np.min(values)), float(np.max(values))
    return low - (high - low) * 0.06, high + (high - low) * 0.06


def _not_empty(span: Span) -> Span:
    return span if span[1] - span[0] > 1e-9 else (span[0] - 0.05, span[0] + 0.05)
