"""The tiling key as template arguments, and the header that declares and selects them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from opkit.dispatch import Table
from opkit.emit.cpp import names, text
from opkit.emit.rendering import refuse
from opkit.spec.dtypes import DType
from opkit.spec.keys import Axes, Axis, AxisValue, selections_of
from opkit.spec.layouts import Layout
from opkit.spec.operator import OpSpec, Port, Presence, Signature, Variant

_MACROS = {"uint": "UINT", "bool": "BOOL", "dtype": "DATATYPE", "layout": "FORMAT"}


class Keys:
    def __init__(self, spec: OpSpec, reserved: Collection[str]) -> None:
        self.spec = spec
        only = Axis("variant", "uint", (0,), 1, spec.location)
        self.axes = spec.keys.axes or (only,)
        """An operator with one key still has a template key, so that it binds its struct."""
        self.names = names.all_unique((axis.name for axis in self.axes), reserved)
        self.macros: dict[str, str] = {}
        """The macro for each word that an axis takes. Its value is its position in this dict."""
        for axis in self.axes:
            words = [value for value in axis.values if isinstance(value, str)]
            if 0 < len(words) < len(axis.values):
                refuse(
                    axis.location, f"the axis `{axis.name}` mixes names and numbers", "keep to one"
                )
            for word in words:
                name = names.shouted(f"TPL_{axis.name}_{word}")
                while name in self.macros.values() and word not in self.macros:
                    name += "X"
                self.macros.setdefault(word, name)
        self.variants: list[tuple[Variant, list[Axes]]] = []
        """Those that have keys, each with its keys."""
        entries = Table(spec, {}).entries.values()
        for variant in spec.variants:
            if keys := [e.axes or {only.name: 0} for e in entries if e.variant is variant]:
                self.variants.append((variant, keys))

    def signatures(self, keys: list[Axes]) -> list[Signature]:
        """The signatures that can be launched with any of these keys."""
        fixed = ((each, self.spec.fixed_axes(each).items()) for each in self.spec.signatures)
        return [each for each, axes in fixed if any(axes <= key.items() for key in keys)]

    def deciding_port(self, axis: Axis) -> Port | None:
        """A tensor that every call has, and whose type gives an axis its value."""
        if (source := axis.source) is None:
            return None

        def values(tensor: str) -> list[AxisValue]:
            return [source.value_for(each.types[tensor]) for each in self.spec.signatures]

        ports = sorted(self.spec.ports, key=lambda port: port.name != source.tensor)
        required = (port for port in ports if port.presence is Presence.REQUIRED)
        return next((p for p in required if values(p.name) == values(source.tensor)), None)

    def spelled(self, value: AxisValue) -> str:
        """In the key's declaration."""
        if isinstance(value, DType):
            return f"C_DT_{value.vendor_name}"
        if isinstance(value, Layout):
            return f"C_FORMAT_{value}"
        return self.macros[value] if isinstance(value, str) else str(int(value))

    def definitions(self, bindings: Mapping[int, tuple[str, str]]) -> str:
        """`bindings` has the struct and the kernel type of each variant, by its position."""
        defines = [f"#define {name} {number}" for number, name in enumerate(self.macros.values())]
        declared = [self.spec.type, *map(self._declaration, self.axes)]
        selections = [
            _call("ASCENDC_TPL_ARGS_SEL", list(self._selection(box.values, *bindings[position])), 2)
            for position, (variant, keys) in enumerate(self.variants)
            for box in selections_of(keys, variant.when.location)
        ]
        return text.paragraphs(
            "\n".join(defines),
            f"{_call('ASCENDC_TPL_ARGS_DECL', declared, 1)};",
            f"{_call('ASCENDC_TPL_SEL', selections, 1)};",
        )

    def _declaration(self, axis: Axis) -> str:
        listed = list(map(self.spelled, (False, True) if axis.kind == "bool" else axis.values))
        if axis.kind == "uint":
            listed[:0] = str(axis.bits), "ASCENDC_TPL_UI_LIST"
        elif axis.kind != "bool" and (deciding_port := self.deciding_port(axis)):
            for side, ports in (("INPUT", self.spec.inputs), ("OUTPUT", self.spec.outputs)):
                places = (n for n, port in enumerate(ports) if port is deciding_port)
                listed += (f"ASCENDC_TPL_{side}({place})" for place in places)
        return (
            f"ASCENDC_TPL_{_MACROS[axis.kind]}_DECL({', '.join([self.names[axis.name], *listed])})"
        )

    def _selection(
        self, values: Mapping[str, tuple[AxisValue, ...]], struct: str, kernel_type: str
    ) -> Iterator[str]:
        yield f"ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_{kernel_type})"
        for axis in self.axes:
            listed = [self.names[axis.name], *["ASCENDC_TPL_UI_LIST"] * (axis.kind == "uint")]
            listed += (self.spelled(each) for each in axis.values if each in values[axis.name])
            yield f"ASCENDC_TPL_{_MACROS[axis.kind]}_SEL({', '.join(listed)})"
        yield f"ASCENDC_TPL_TILING_STRUCT_SEL({struct})"


def _call(macro: str, arguments: list[str], depth: int) -> str:
    """With an argument on each line."""
    indent = text.INDENT * depth
    lines = (
        indent + each if "\n" in each else "\n".join(text.layout([text.Line(each)], indent))
        for each in arguments
    )
    return f"{macro}(\n" + ",\n".join(lines) + ")"
