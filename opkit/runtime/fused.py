"""A formula that is built in memory, as an `Operator`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from types import CodeType, ModuleType

from opkit.compute import Tensor
from opkit.compute.formula import Applied
from opkit.readers.package.formula import scheduled
from opkit.readers.package.manifest import type_name
from opkit.runtime.package import Package
from opkit.spec.dtypes import DType
from opkit.spec.findings import Location
from opkit.spec.operator import OpSpec, Port, Signature, TensorType
from opkit.spec.socs import Soc


class Fused(Package):
    """One launch for a whole expression. Raises KernelError if it cannot be scheduled."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[Tensor],
        outputs: Mapping[str, tuple[Tensor, DType]],
        soc: Soc,
    ) -> None:
        folder = Path("<fused>")
        here = Location(folder / name)
        dtypes = {each.term.option: each.dtype for each in inputs}
        dtypes |= {output: dtype for output, (_, dtype) in outputs.items()}
        ports = tuple(Port(tensor, here) for tensor in dtypes)
        types = {tensor: TensorType(dtype) for tensor, dtype in dtypes.items()}
        spec = OpSpec(
            name=name,
            type=type_name(name),
            location=here,
            socs=(soc.name,),
            inputs=ports[: len(inputs)],
            outputs=ports[len(inputs) :],
            attributes=(),
            signatures=(Signature(types, (soc.name,), here),),
        )
        applied = Applied(tuple(tensor for tensor, _ in outputs.values()))
        self._load(scheduled(spec, here, lambda _: applied), folder, None)
        self.golden = ModuleType("golden")

    def module(self, file: str) -> ModuleType:
        """With the text's own line numbers, since there is no formula's file to point into."""
        schedule = self.spec.schedule
        assert schedule
        return self._namespace.add(file, _compiled(schedule.text(file), schedule.location.file))


@lru_cache(maxsize=256)
def _compiled(text: str, file: Path) -> CodeType:
    """Many formulas have the same tiling."""
    return compile(text, file, "exec", dont_inherit=True)
