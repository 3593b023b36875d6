"""Compiles .tl kernels and runs them on PyTorch, CuPy, JAX and NumPy arrays.

gemm = tlc.load(tlc.example("gemm.tl"), BM=128).gemm
c = gemm(a, b)
"""

from __future__ import annotations

import os

from . import _core
from ._drawing import Drawing, show
from ._errors import ArgumentError, CompileError, CompileWarning, Error, GpuError, KernelError
from ._kernel import Entry, Estimate, Kernel, Module, Parameter, Tuning, compile_module

__version__ = _core.VERSION
__all__ = [
    "ArgumentError",
    "CompileError",
    "CompileWarning",
    "Drawing",
    "Entry",
    "Error",
    "Estimate",
    "GpuError",
    "Kernel",
    "KernelError",
    "Module",
    "Parameter",
    "Tuning",
    "compile",
    "example",
    "load",
    "show",
]


def _compile(path: str, text: str | None, arch: str | None, defines: dict[str, object]) -> Module:
    texts = tuple(f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in defines.items())
    source = (os.fsencode(path), text, texts, arch)
    return compile_module(source, stacklevel=3)


def compile(source: str, /, *, arch: str | None = None, **defines: object) -> Module:
    """Compiles .tl text. Keywords override its constants; a string is .tl source, such as "bf16"."""
    return _compile("<source>", source, arch, defines)


def load(path: str | os.PathLike[str], /, *, arch: str | None = None, **defines: object) -> Module:
    """Compiles a .tl file as `compile` does, or loads a .ptx file that tlc wrote."""
    path = os.fspath(path)
    if not path.endswith(".ptx"):
        return _compile(path, None, arch, defines)
    if arch or defines:
        raise ArgumentError(f"constants and arch need a .tl file, not {path}")
    with open(path, encoding="utf-8", errors="replace") as file:
        return Module(file.read())


def example(name: str) -> str:
    """The path of one of the .tl files that come with the package, such as "gemm.tl"."""
    folder = os.path.join(os.path.dirname(__file__), "examples")
    path = os.path.join(folder, name.removesuffix(".tl") + ".tl")
    if not os.path.isfile(path):
        raise FileNotFoundError(f"no example is named {name}; there are: {', '.join(sorted(os.listdir(folder)))}")
    return path
