"""Rules on a package's signatures: their SoCs, and the instructions that they compile to."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.device.pipes import PIPES
from opkit.device.table import INSTRUCTIONS, why_unsupported
from opkit.dispatch import Entry
from opkit.readers.model import InstructionUse
from opkit.rules.registry import Problem, Subject, rule
from opkit.rules.shared.signatures import repeated
from opkit.spec.findings import Severity
from opkit.spec.operator import Signature
from opkit.spec.socs import SOCS, Soc
from opkit.spec.words import listing


@rule(stage="check and run")
def soc_mismatch(op: Subject) -> Iterator[Problem]:
    """An operator names a SoC that is unknown, or for which it has no signature.

    The operator would silently be absent on that chip. In a CANN operator the OpDef, the config
    folders, CMake and ascendc_config.json must use the same names, from the repository's own list.
    A slip or an old name in the OpDef is an error, and the rest are warnings.

    ```diff
    # op.toml
    -socs = ["ascend910b", "ascend910_95"]
    +socs = ["ascend910b", "ascend950"]
    ```
    """
    for soc in op.spec.socs:
        if not any(soc in signature.socs for signature in op.spec.signatures):
            yield Problem(
                op.spec.location, f"no signature is for {soc}", "add one, or drop the SoC"
            )


@rule(Severity.WARNING)
def ambiguous_signature(op: Subject) -> Iterator[Problem]:
    """Two signatures take the same inputs and give different outputs.

    The inputs cannot choose between them, so the first always wins unless a caller names the
    output's type with `signature=`. Lists multiply out, which is the usual cause. Where callers are
    meant to choose, as for a cast, give the output `chosen = true`. CANN and MindSpore choose by
    the outputs too, so this is only for packages.

    ```diff
    # op.toml
    -x = ["f16", "f32"]
    -y = ["f16", "f32"]
    +x = ["f16", "f32"]
    +y = "same as x"
    ```
    """
    decided = [port.name for port in op.spec.outputs if not port.chosen]
    for signature, earlier in repeated(op, len(op.spec.inputs)):
        if op.spec.inputs and any(signature.types[n] != earlier.types[n] for n in decided):
            yield Problem(
                signature.location,
                f"({signature}) has the same inputs as ({earlier})",
                'tie the output to an input with "same as", or give it `chosen = true`',
                [(earlier.location, "this one wins")],
            )


@rule(stage="check and run", scope="build")
def unsupported_dtype(op: Subject) -> Iterator[Problem]:
    """The SoC lacks a dtype, or lacks an instruction for it.

    ascend910b has no bf16 arithmetic, for one: a kernel casts to f32 and back. `opkit check`
    reports a signature when every kernel that it can reach has such an instruction.
    docs/instructions.md has the dtypes of each. A CANN operator's SoCs often share one list of
    columns, of which tiling refuses those that do not apply, so there it is a note.

    ```diff
    # op.toml
    -x = ["f16", "bf16"]
    +x = ["f16", "f32"]
    ```
    """
    for signature in op.spec.signatures:
        for soc in filter(None, map(SOCS.get, signature.socs)):
            restrict = f"leave {soc} out of this signature with `socs`"
            if lacking := [t.dtype for t in signature.types.values() if t.dtype in soc.lacks]:
                message = f"{soc} has no {listing(dict.fromkeys(lacking), 'or')}"
                yield Problem(signature.location, message, restrict)
                continue
            faults = []
            for entry in op.table.entries_for(signature):
                if (fault := _first_unsupported(op, signature, entry, soc)) is None:
                    break
                faults.append(fault)
            else:
                for use, reason in faults:
                    related = [(signature.location, f"{use.dtype} comes from here")]
                    advice = f"cast to a dtype that it has, or {restrict}"
                    yield Problem(use.location, f"{soc} has {reason}", advice, related)


@rule(stage="check and run", scope="build")
def wrong_core(op: Subject) -> Iterator[Problem]:
    """A kernel uses a pipe or a memory that its kind of core lacks.

    A vector core has V and UB. A cube core has MTE1, M, FIX, L1, L0A, L0B, L0C and the bias table.
    A variant runs on vector cores unless op.toml gives it `core = "cube"`. `opkit check` finds
    the instructions, and a run also finds buffers, flags and barriers.

    ```diff
    # kernel.py
    -from opkit.lang import cube
     from .tiling import Tiling
    # kernel.py
    -        cube.mmad(out, a, a, 16, 16, 16)
    +        vec.mul(out, a, a, n)
    ```
    """
    # Following a kernel for each signature and key is slow, so first see whether any could fail.
    doubtful = {
        variant.kernel.name
        for variant in op.spec.variants
        for name in op.code.reachable(variant.kernel.name)
        if INSTRUCTIONS[name].pipe not in PIPES[variant.core]
    }
    for signature in op.spec.signatures if doubtful else ():
        for entry in op.table.entries_for(signature):
            for use in _uses(op, signature, entry) if entry.kernel in doubtful else ():
                if entry.variant and (pipe := INSTRUCTIONS[use.name].pipe) not in PIPES[entry.core]:
                    yield Problem(
                        use.location,
                        f"{use.name} runs on the pipe {pipe}, which a {entry.core} core lacks",
                        'set the variant\'s `core` to "vector" or "cube", whichever it needs',
                        [(entry.variant.kernel.location, f"it runs on {entry.core} cores")],
                    )
                    break


def _uses(op: Subject, signature: Signature, entry: Entry) -> Iterator[InstructionUse]:
    if op.code.instructions and entry.kernel and entry.kernel in op.code.kernels:
        yield from op.code.instructions(entry.kernel, signature, entry.axes)


def _first_unsupported(
    op: Subject, signature: Signature, entry: Entry, soc: Soc
) -> tuple[InstructionUse, str] | None:
    for use in _uses(op, signature, entry):
        if reason := why_unsupported(INSTRUCTIONS[use.name], soc.arch, use.dtype, use.target):
            return use, reason
    return None
