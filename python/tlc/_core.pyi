from collections.abc import Mapping
from typing import Any, TypeAlias

from typing_extensions import Self

_Source: TypeAlias = tuple[bytes, str | None, tuple[str, ...], str | None]  # path, text, defines, arch
_Loaded: TypeAlias = tuple[object, int, tuple[str, ...]]  # the code, its kernel count, its PTX for each kind of GPU

VERSION: str

def compile(source: _Source, /) -> tuple[_Loaded, tuple[str, ...]]: ...  # with the warnings
def load(ptx: str, /) -> _Loaded: ...
def draw(
    source: _Source | None,
    expressions: tuple[str, ...],
    banks: bool,
    type: str | None,
    memory: str | None,
    format: int,
    /,
) -> str: ...

class Launcher:
    def __new__(cls, code: object, index: int, frameworks: Mapping[type, Any], /) -> Self: ...
    def __call__(self, /, *arguments: Any, **named: Any) -> Any: ...
    def time(self, /, *arguments: Any, **named: Any) -> float: ...
    def _signature(self) -> tuple[str, tuple[tuple[str, str, str, str, str], ...]]: ...
    def _outputs(self, /, *arguments: Any, **named: Any) -> Any: ...  # allocates them, and launches nothing
    def _tune(
        self, source: _Source, arguments: tuple[Any, ...], named: dict[str, Any], again: bool, listener: object, /
    ) -> tuple[tuple[str, ...], float]: ...
