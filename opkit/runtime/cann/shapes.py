"""The shapes of a CANN operator's outputs: stated, inferred by its host code, or assumed."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from opkit.ascendc.host.calls import Host
from opkit.device.journal import Journal
from opkit.runtime.cann.requests import request_for
from opkit.runtime.protocol import Call, Shape, Slot, each, mapped
from opkit.spec.errors import InputError, UnsupportedError
from opkit.spec.findings import Finding, Severity
from opkit.spec.operator import OpSpec, Port, Presence
from opkit.spec.socs import MAX_RANK

_STATE_IT = "state the output's shape in a case table, with --shape or with with_shapes()"


class Inference:
    def __init__(self, spec: OpSpec, host: Host, has_outputs: bool) -> None:
        """Without `has_outputs`, the outputs of `spec` are the inputs that it changes."""
        self._spec, self._host, self._has_outputs = spec, host, has_outputs
        self._last: tuple[Call, Sequence[Slot[Shape]]] | None = None

    def shapes(self, call: Call) -> Sequence[Slot[Shape]]:
        """What the call states, and for the rest what the operator's own inference gives."""
        last = self._last  # tiling and the launch need the same shapes again
        if last is None or last[0] is not call:
            last = self._last = call, self._infer(call)
        return last[1]

    def _infer(self, call: Call) -> Sequence[Slot[Shape]]:
        ports = self._spec.outputs
        if all(port.name in call.outputs for port in ports):
            return [call.outputs[port.name] for port in ports]
        if self._host.infer_location is None or not self._has_outputs:
            return [self._uninferred(call, port) for port in ports]
        # A list of outputs is as long as the first list of inputs.
        count = next((len(slot) for slot in call.inputs.values() if isinstance(slot, list)), 1)
        blanks: list[Slot[Shape]] = [
            call.outputs.get(port.name, [()] * count if port.presence is Presence.DYNAMIC else ())
            for port in ports
        ]
        shapes = iter(self._host.infer(request_for(self._spec, call, blanks)))

        def settled(port: Port, blank: Slot[Shape]) -> Slot[Shape]:
            given = [next(shapes) for _ in each(blank)]
            if port.name in call.outputs:
                return blank
            if set(given) == {None} and port.name in call.inputs:
                return self._uninferred(call, port)
            if given == [None] and port.presence is Presence.OPTIONAL:
                return None
            if isinstance(blank, list) and None in given:
                label = f"{port.name}[{given.index(None)}]"
                raise UnsupportedError(f"shape inference gives {label} no shape; {_STATE_IT}")
            known = [self._known(port, shape or ()) for shape in given]
            return known if isinstance(blank, list) else known[0]

        return list(map(settled, ports, blanks))

    def _uninferred(self, call: Call, port: Port) -> Slot[Shape]:
        if port.name in call.outputs:
            return call.outputs[port.name]
        if port.name in call.inputs:  # it is updated in place
            return mapped(np.shape, call.inputs[port.name])
        if call.outputs and port.presence is Presence.OPTIONAL:
            return None
        if model := self._assumed_like(call):
            return mapped(np.shape, call.inputs[model])
        raise UnsupportedError(f"{self._spec.name} registers no shape inference; {_STATE_IT}")

    def _assumed_like(self, call: Call) -> str | None:
        """With no inference, a lone output is taken to be like the first input of its dtype."""
        output, *others = self._spec.outputs
        if self._host.infer_location or others or output.name in {*call.outputs, *call.inputs}:
            return None
        alike = (
            port.name
            for port in self._spec.inputs
            if (port.presence is Presence.DYNAMIC) == (output.presence is Presence.DYNAMIC)
            and call.inputs[port.name] is not None
            and call.dtype(port.name) is call.dtype(output.name)
        )
        return next(alike, None)

    def check_assumption(self, call: Call, journal: Journal) -> None:
        """Note a shape that was assumed. A kernel that misses or overruns it shows it wrong."""
        if not (model := self._assumed_like(call)):
            return
        (output,) = self._spec.outputs
        guess = f"{self._spec.name} registers no shape inference"
        guess += f", so {output.name} was given the shape of {model}"
        for finding in journal.findings:
            if finding.rule in ("gm-out-of-bounds", "output-unwritten"):
                if re.search(rf" of {output.name}\b", finding.message):
                    raise UnsupportedError(f"{guess}, but then {finding.message}; {_STATE_IT}")
        journal.adopt(
            Finding("output-shape-assumed", output.location, guess, (), _STATE_IT, Severity.NOTE)
        )

    def _known(self, port: Port, shape: Shape) -> Shape:
        if min(shape, default=0) < 0 or len(shape) > MAX_RANK:
            raise InputError(
                f"shape inference gives {port.name} the shape {shape}; if only the kernel can "
                f"tell it, {_STATE_IT}",
                self._host.infer_location,
            )
        return shape
