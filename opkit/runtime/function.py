"""`opkit.load`: an operator as a function of NumPy arrays."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from opkit.readers.discovery import Source, find_one, library
from opkit.runtime.calls import candidates, choose_soc, make_call, name_arguments
from opkit.runtime.execution import Run, execute
from opkit.runtime.guard import require_timeout
from opkit.runtime.package import Package, checked_shapes
from opkit.runtime.protocol import Operator, Shape, Slot
from opkit.spec.errors import InputError, KernelError
from opkit.spec.findings import errors
from opkit.spec.operator import Signature
from opkit.spec.socs import Soc
from opkit.spec.words import suggest


@dataclass(frozen=True, repr=False)
class Function:
    operator: Operator
    soc: Soc
    signatures: list[Signature]
    timeout: float | None
    shapes: Mapping[str, Slot[Shape]] = field(default_factory=dict)

    def with_shapes(self, /, **outputs: Slot[Shape]) -> Function:
        """State the shapes of outputs, for Ascend C whose inference cannot tell them."""
        spec = self.operator.spec
        if outputs and isinstance(self.operator, Package):
            raise InputError(f"{spec.name} is a package, so it infers every shape itself")
        ports = {port.name: port for port in spec.outputs}
        for name in outputs.keys() - ports:
            raise InputError(f"{spec.name} has no output `{name}`; {suggest(name, ports)}")
        try:
            shapes = {name: checked_shapes(ports[name], given) for name, given in outputs.items()}
        except (TypeError, ValueError):
            raise InputError(f"{outputs} does not give each output a shape") from None
        return replace(self, shapes=shapes)

    def __repr__(self) -> str:
        spec = self.operator.spec
        return f"<opkit operator {spec.name}({', '.join(spec.parameters)}) on {self.soc}>"

    def run(self, /, *args: Any, **kwargs: Any) -> Run:
        """Launch, and give the outputs, the tiling and the findings. Only InputError is raised."""
        spec = self.operator.spec
        arguments = name_arguments(spec, args, kwargs)
        call = make_call(spec, self.soc, self.signatures, arguments, self.timeout)
        return execute(self.operator, replace(call, outputs=self.shapes))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Launch with every check on. Gives an array, or a tuple if there are several outputs."""
        run = self.run(*args, **kwargs)
        if errors(run.findings) or run.outputs is None:
            raise KernelError(*run.findings)
        for finding in run.findings:
            warnings.warn(str(finding), RuntimeWarning, stacklevel=2)
        outputs = tuple(run.outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs


def load(
    operator: str | os.PathLike[str],
    *,
    soc: str | None = None,
    signature: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Function:
    """Load an operator: a bare name is the library's, and anything else is a path.

    `signature` narrows the choice of signatures, as in `{"y": "f32"}`. `timeout` is in seconds.
    """
    if isinstance(operator, str) and operator.isidentifier():
        if operator not in (shipped := library()):
            advice = f'write "./{operator}" for the folder' if Path(operator).is_dir() else ""
            raise InputError(
                f"the library has no {operator}; {advice or suggest(operator, shipped)}"
            )
        source = shipped[operator]
    else:
        source = find_one(str(Path(operator).absolute()))
    return load_source(source, soc, signature or {}, timeout)


def load_source(
    source: Source, soc: str | None, signature: Mapping[str, str], timeout: float | None
) -> Function:
    require_timeout(timeout)
    operator = load_operator(source, soc, timeout)
    chip = choose_soc(operator.spec, soc)
    return Function(operator, chip, candidates(operator.spec, chip, signature), timeout)


def load_operator(source: Source, soc: str | None, timeout: float | None) -> Operator:
    """Ascend C is compiled for one SoC: the named one, or else its default."""
    if source.kind == "cann":
        from opkit.runtime.cann.operator import CannOperator

        return CannOperator(source, soc, timeout)
    return Package(source, timeout)
