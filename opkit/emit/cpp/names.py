"""Python's names as C++ identifiers. One that C++, a header or the export uses gets a `_`."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from functools import lru_cache
from itertools import count

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long main mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
    restrict return short signed sizeof static static_assert static_cast struct switch template
    this thread_local throw true try typedef typeid typename typeof union unsigned using virtual
    void volatile wchar_t while xor xor_eq
"""
_OTHERS = """
    AscendC aicore complex32 complex64 ge gert half optiling ops platform_ascendc std
    alloca assert errno likely linux offsetof stderr stdin stdout unix unlikely
    ASSERT BUFSIZ E2BIG EDOM EINVAL EIO EOF EOK ERANGE INFINITY LocalMem MAXFLOAT MAX_LENGTH NAN
    NSIG NULL SNAN STAGE_NUM UB_ADDR UNUSED USE_WORKSPACE WEOF
"""
_RESERVED = frozenset(f"{_KEYWORDS} {_OTHERS}".split())
# The C library's and the vendor's macros and typedefs come in families.
_FAMILIES = re.compile(
    r"(?:ASCENDC?|ASC|C_DT|C_FORMAT|CLOCK|CLONE|CPU|DT|DTYPE|EXIT|FD|FLT|DBL|FORMAT|FP|FP8|FP32|GE"
    r"|GET|GM|GRAPH|HUGE|IMPL|K_MAX|LC|MATH|MOD|OP|ORIG|PIPE|PTHREAD|QBUF|QUE|REGISTER|SEEK|SIG|SYS"
    r"|TPL|si|sa)_\w*[^_]"
    r"|(?:U?INT\w*|U?L?LONG|[SUW]?CHAR|U?SHRT|S?SIZE|PTRDIFF|RAND|PATH|NAME|LINE|TMP)_(?:MIN|MAX)"
    r"|(?:BIG|LITTLE)_ENDIAN|BYTE_ORDER|CHAR_BIT|TILING_KEY_(?:IS|VAR)|B\d+_(?:BLOCK|REPEAT)_SIZE"
    r"|M_(?:E|LN\d+|LOG\d+E|\d?_?(?:PI|SQRT)\w*[^_]|PI)|SIG[A-Z]{2,4}|E(?:NO|BAD)[A-Z]+"
    r"|(?:u?int|b?float|hifloat|fp)\d\w*_t|size_t|pipe_t|event_t"
)


@lru_cache(maxsize=4096)
def legal(name: str) -> str:
    """A name that no keyword or macro has."""
    name = re.sub(r"[^\x00-\x7f]", lambda match: f"u{ord(match[0]):x}", name)
    name = re.sub(r"__+", "_", name).lstrip("_") or "unused"
    name = f"n{name}" if name[0].isdigit() else name
    return f"{name}_" if name in _RESERVED or _FAMILIES.fullmatch(name) else name


def unique(name: str, *taken: Container[str]) -> str:
    """A legal name that is not taken: this one, or failing that one with a number."""
    name = legal(name)
    candidates = (f"{name.rstrip('_')}{number}" if number > 1 else name for number in count(1))
    return next(each for each in candidates if not any(each in names for names in taken))


def all_unique(names: Iterable[str], *taken: Container[str]) -> dict[str, str]:
    """Names that can stay as they are do, and the others make way for them."""
    chosen: dict[str, str] = {}
    for name in sorted(dict.fromkeys(names), key=lambda name: legal(name) != name):
        chosen[name] = unique(name, chosen.values(), *taken)
    return chosen


def pascal(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def shouted(text: str) -> str:
    """Any text, in the letters of a macro's name."""
    return re.sub(r"[^A-Z0-9]+", "_", text.upper())


def identifiers(code: str) -> set[str]:
    """Those outside comments and strings."""
    return set(re.findall(r'//.*|"(?:\\.|[^"\\\n])*"|\b([A-Za-z_]\w*)', code)) - {""}
