"""What the shell can complete."""

from contextlib import suppress


def complete_operators(incomplete: str) -> list[str]:
    """The names of the operators here, and of the library's."""
    from opkit.readers.discovery import find, library
    from opkit.spec.errors import InputError

    names = set(library())
    with suppress(InputError):
        names |= {source.read_name() for source in find([])}
    return sorted(name for name in names if name.startswith(incomplete))


def complete_dtypes(incomplete: str) -> list[str]:
    from opkit.spec.dtypes import DType

    return [dtype.name for dtype in DType if dtype.numpy_name and dtype.name.startswith(incomplete)]


def complete_socs(incomplete: str) -> list[str]:
    from opkit.spec.socs import PROFILES

    return [soc.name for soc in PROFILES if soc.name.startswith(incomplete)]
