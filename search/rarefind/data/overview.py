"""A table in a few numbers, as a study's documents hold it."""

from typing import NotRequired, TypedDict


class Overview(TypedDict):
    rows: int
    features: int
    classes: dict[str, int]
    images: NotRequired[int]
