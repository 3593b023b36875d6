"""The exceptions, one for each kind of error that libtl returns."""


class Error(Exception):
    """The base of the others. By itself: a file that cannot be read or loaded, or no host memory."""


class CompileError(Error):
    """The text is what the `tlc` command prints."""


class CompileWarning(UserWarning):
    """The kernel is right, but not what was meant, such as a product that left the tensor cores."""


class ArgumentError(Error, ValueError):
    """Refused before any launch. The text names the parameter."""


class GpuError(Error):
    """There is no GPU, or it cannot run this."""


class KernelError(Error):
    """The simulator found a fault in the kernel."""


def of_kind(kind: int) -> type[Error]:
    """`kind` is a TlErrorKind."""
    return (Error, CompileError, Error, ArgumentError, GpuError, GpuError, KernelError)[kind - 1]
