"""Drawings of layouts, which show themselves in a notebook and print as text elsewhere."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._core import _Source

TEXT, SVG, TIKZ, HTML = 0, 2, 3, 4  # as in TlDrawingFormat


class Drawing:
    def __init__(
        self, source: _Source | None, expressions: tuple[str, ...], banks: bool, type: str | None, memory: str | None
    ) -> None:
        self._request = (source, expressions, banks, type, memory)
        self._text = _core.draw(*self._request, TEXT)  # so that a mistake is raised where it was made

    def __repr__(self) -> str:
        return self._text

    def svg(self) -> str:
        return _core.draw(*self._request, SVG)

    def tikz(self) -> str:
        return _core.draw(*self._request, TIKZ)

    def html(self) -> str:
        return _core.draw(*self._request, HTML)

    _repr_svg_ = svg


def show(*expressions: str, banks: bool = False, type: str | None = None, memory: str | None = None) -> Drawing:
    """Draws layouts, swizzles, atoms and tiled operations, given as .tl source, as `tlc show` does."""
    return Drawing(None, expressions, banks, type, memory)
