"""Render a page from the templates. Everything that is not `Markup` is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rarefind.report import evaluation_sentences, experiments, sentences


def render(template: str, **values: Any) -> bytes:
    return (
        _pages()
        .get_template(template)
        .render(say=sentences, tell=evaluation_sentences, experiments=experiments, **values)
        .encode()
    )


@cache
def _pages() -> Environment:
    pages = Environment(
        loader=PackageLoader("rarefind.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": sentences.number, "capitalised": sentences.capitalised}
    return pages
