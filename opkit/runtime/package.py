"""An opkit package as an `Operator`."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from opkit.device.arithmetic import Array
from opkit.device.core import AiCore
from opkit.device.journal import located
from opkit.device.launch import MAX_BLOCKS, Launch
from opkit.device.memory import Region, Role
from opkit.dispatch import Entry, Table
from opkit.lang import Core, Decline, Global, Host, Output, Plan, Tensor
from opkit.portable import overflow
from opkit.readers.discovery import Source
from opkit.readers.package.files import missing, missing_file
from opkit.runtime.guard import Guard, default_limit
from opkit.runtime.importing import Namespace
from opkit.runtime.packing import Codec, is_struct
from opkit.runtime.protocol import Call, Shape, Slot, Tiling, labelled, mapped
from opkit.spec.dtypes import DType
from opkit.spec.errors import KernelError, UnsupportedError, fault
from opkit.spec.findings import Location, Related
from opkit.spec.keys import describe
from opkit.spec.layouts import Layout
from opkit.spec.operator import OpSpec, Port, Presence, Reference, type_keywords
from opkit.spec.socs import MAX_RANK, Soc
from opkit.spec.words import suggest

if TYPE_CHECKING:
    from opkit.compute.formula import Formula

T = TypeVar("T")


@lru_cache(maxsize=256)
def defined_at(function: Callable[..., Any]) -> Location:
    """The line of a function's `def`. Python records that of its first decorator."""
    code = function.__code__
    return Location(Path(code.co_filename), code.co_firstlineno + hasattr(function, "marker"))


@lru_cache(maxsize=256)
def _keywords(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]


def output_types(function: Callable[..., Any], call: Call) -> dict[str, Output | Layout]:
    """What a function asks for after its `*`: the types of outputs, and the layouts of inputs."""
    if not (asked := _keywords(function)):
        return {}
    types = call.signature.types
    tensors = type_keywords(call.inputs, types.keys() - call.inputs)
    return {
        name: Output(*types[name]) if tensors[name] == name else types[tensors[name]].layout
        for name in asked
        if name in tensors
    }


@lru_cache(maxsize=64)
def _host(soc: Soc, cores: int | None) -> Host:
    return Host(
        cores or soc.vector_cores,
        soc.host_ub_size,
        soc.gm_gap_limit,
        cores or soc.cube_cores,
        soc.host_l1_size,
        soc.l0_size,
        soc.l0_size,
        soc.l0c_size,
        soc.bias_size,
    )


class Package:
    """Imports the package. Raises KernelError if it is broken."""

    launches_empty = True
    _described: tuple[weakref.ref[Call], list[Slot[Tensor]]] | None = None

    def __init__(self, source: Source, time_limit: float | None = None) -> None:
        if source.kind != "package":
            raise UnsupportedError(f"opkit can check a {source.kind} operator, but cannot run it")
        reading = source.read(code=False)
        if reading.spec is None:
            raise KernelError(*reading.findings)
        self._load(reading.spec, source.path, time_limit)
        self.golden = self.module("golden.py")

    def _load(self, spec: OpSpec, folder: Path, time_limit: float | None) -> None:
        self.spec, self.folder = spec, folder
        self._time_limit = time_limit or default_limit()
        self._namespace = Namespace(self.folder)
        self._tiling, kernels = map(self.module, ("tiling.py", "kernel.py"))
        self._kernels = _marked(kernels, "kernel")
        with self.guard(Location(self.folder / "tiling.py"), self._time_limit):
            structs = vars(self._tiling).items()
            self._codecs = {name: Codec(cls) for name, cls in structs if is_struct(cls)}
        self.table = Table(self.spec, {name: codec.layout for name, codec in self._codecs.items()})
        self._infer = self.function(self._tiling, "infer")
        self.strategies = _marked(self._tiling, "strategy")
        if not self.strategies:
            raise KernelError(missing(self.folder / "tiling.py", "a function marked @strategy"))

    @property
    def capacity(self) -> int:
        return self.table.capacity

    @property
    def host_functions(self) -> list[tuple[str, Callable[..., Any]]]:
        """All of the operator's code that `infer` and `tile` call."""
        return [("infer", self._infer), *self.strategies.items()]

    def guard(
        self, fallback: Location, seconds: float, rule: str = "crash", may_refuse: bool = False
    ) -> Guard:
        return Guard(self.folder, fallback, seconds, rule, may_refuse)

    @cached_property
    def formula(self) -> Formula | None:
        from opkit.compute.formula import Formula

        return Formula(self.folder) if self.spec.schedule else None

    def module(self, file: str) -> ModuleType:
        if (schedule := self.spec.schedule) and file in schedule.files:
            tree = schedule.tree(file)
            if any(each.type == "int" for each in self.spec.attributes):  # its other ints are sizes
                overflow.add_checks(tree)
            code = compile(tree, schedule.location.file, "exec", dont_inherit=True)
            return self._namespace.add(file, code)
        if not (self.folder / file).is_file():
            raise KernelError(missing_file(self.folder, file))
        with self.guard(Location(self.folder / file), self._time_limit):
            return self._namespace.module(file)

    def function(self, module: ModuleType, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] | None = getattr(module, name, None)
        if function is None or not hasattr(function, "__code__"):
            raise KernelError(missing(Path(str(module.__file__)), f"a function named `{name}`"))
        return function

    def _host_arguments(self, call: Call) -> list[Any]:
        """infer and then each strategy get the same, so the last call's are kept."""
        if (last := self._described) is None or last[0]() is not call:
            tensors = [_described(call, port) for port in self.spec.inputs]
            last = self._described = weakref.ref(call), tensors
        tensors = [list(slot) if isinstance(slot, list) else slot for slot in last[1]]
        return [*tensors, *call.attributes.values()]

    def infer(self, call: Call) -> Sequence[Slot[Shape]]:
        outputs = self.spec.outputs
        with self.guard(defined_at(self._infer), call.time_limit, may_refuse=True):
            result = self._infer(*self._host_arguments(call), **output_types(self._infer, call))
            shapes = [result] if len(outputs) == 1 else result
            if not isinstance(shapes, list | tuple) or len(shapes) != len(outputs):
                raise TypeError(f"infer must return a shape for each of {len(outputs)} outputs")
            return [
                checked_shapes(port, shape) for port, shape in zip(outputs, shapes, strict=True)
            ]

    def validate(self, call: Call) -> None:
        if hasattr(self.golden, "validate"):
            validate = self.function(self.golden, "validate")
            with self.guard(defined_at(validate), call.time_limit, may_refuse=True):
                arguments = *call.inputs.values(), *call.attributes.values()
                validate(*arguments, **output_types(validate, call))

    def tile(self, call: Call) -> Tiling:
        host, arguments = _host(call.soc, call.cores), self._host_arguments(call)
        declined: list[tuple[str, str]] = []
        for name, strategy in self.strategies.items():
            with self.guard(defined_at(strategy), call.time_limit, "tiling-failed"):
                plan = strategy(host, *arguments, **output_types(strategy, call))
                if not isinstance(plan, Plan | Decline):
                    raise TypeError(f"{name} must return a Plan or a Decline, not {plan!r}")
            if isinstance(plan, Plan):
                return self._settle(call, plan, name, tuple(declined))
            declined.append((name, plan.reason))
        places = [Related(defined_at(self.strategies[n]), f"{n}: {why}") for n, why in declined]
        advice = "end with a strategy that takes everything, or refuse this input in infer"
        raise fault(
            "tiling-failed", places[-1].location, "every strategy declined", advice, *places
        )

    def _settle(
        self, call: Call, plan: Plan, strategy: str, declined: tuple[tuple[str, str], ...]
    ) -> Tiling:
        """Check a plan against the dispatch table, and pack its struct."""
        place, cores, workspace = located(plan._site), plan._cores, plan._workspace
        if type(cores) is not int or not 1 <= cores <= MAX_BLOCKS:
            message = f"the plan has {cores!r} cores, but needs from 1 to {MAX_BLOCKS:,}"
            raise fault("tiling-failed", place, message, "an empty tensor still launches one core")
        if type(workspace) is not int or workspace < 0:
            raise fault("tiling-failed", place, f"the plan has a workspace of {workspace!r} bytes")
        entry = self._entry(call, plan, place)
        assert entry.variant and entry.variant.struct
        bound = self._defined(entry.variant.struct, self._codecs, "tiling.py has no @struct")
        try:
            data = bound.pack(plan._tiling) if bound.holds(plan._tiling) else None
        except OverflowError as error:
            raise fault("narrow-integer", place, str(error), "widen the field") from None
        except TypeError as error:
            raise fault("tiling-failed", place, str(error)) from None
        if data is None:
            self._wrong_struct(type(plan._tiling), place, entry.key, entry.variant.struct)
        return Tiling(
            entry,
            data,
            bound.flatten(plan._tiling),
            cores,
            workspace,
            place,
            strategy,
            declined,
            bound.layout,
        )

    def _entry(self, call: Call, plan: Plan, place: Location) -> Entry:
        space = self.spec.keys
        if reason := space.why_not_chosen(plan._axes):
            raise fault("key-unhandled", place, reason, "make Key(...) and op.toml agree")
        given: dict[str, Any] = plan._axes | self.spec.fixed_axes(call.signature)
        for axis in space.axes:
            if axis.source and axis.source.property == "presence":
                given[axis.name] = call.inputs[axis.source.tensor] is not None
        axes = {axis.name: given[axis.name] for axis in space.axes}
        if (entry := self.table.look_up(axes)) is None:
            selected = Related(space.selections[0].location, "keys are selected here")
            raise fault(
                "key-unhandled", place, f"no selected key has {describe(axes)}", "", selected
            )
        if entry.variant is None:
            claims = (Related(variant.when.location, "this one does") for variant in entry.variants)
            message = f"{len(entry.variants) or 'no'} variants handle {entry}"
            raise fault("key-unhandled", place, message, "give it exactly one", *claims)
        return entry

    def _wrong_struct(self, written: type, place: Location, key: int, bound: Reference) -> NoReturn:
        name, capacity = written.__name__, self.table.capacity
        if not is_struct(written):
            raise fault("tiling-failed", place, f"the plan holds a {name}, which is not a @struct")
        with self.guard(place, self._time_limit):
            size = Codec(written).layout.size
        related = Related(
            bound.location,
            f"key {key} is bound to {bound.name} ({self.table.structs[bound.name].size} B)",
        )
        advice = f"bind {name} to this key in a variant of its own"
        if size > capacity:
            message = f"the host writes {name} ({size} B), but the tiling buffer holds {capacity} B"
            raise fault("tiling-data-overflow", place, message, advice, related)
        rule = (
            "tiling-struct-mismatch"
            if name in self.table.bound_structs
            else "tiling-struct-unbound"
        )
        message = f"the host writes {name}, but the kernel would read its bytes as {bound.name}"
        raise fault(rule, place, message, advice, related)

    @staticmethod
    def _defined(reference: Reference, known: dict[str, T], lack: str) -> T:
        if reference.name not in known:
            message = f"{lack} named {reference.name}"
            raise fault(
                "missing-definition", reference.location, message, suggest(reference.name, known)
            )
        return known[reference.name]

    def _kernel(self, tiling: Tiling) -> Callable[..., None]:
        variant = tiling.entry.variant
        assert variant and variant.struct
        kernel = self._defined(variant.kernel, self._kernels, "kernel.py has no @kernel")
        for declared in kernel.__annotations__.values():
            read = kernel.__globals__.get(declared) if isinstance(declared, str) else declared
            if is_struct(read) and read is not getattr(self._tiling, variant.struct.name):
                message = f"{variant.kernel.name} reads another struct than {variant.struct.name}"
                bound = Related(variant.struct.location, "bound here")
                raise fault("tiling-struct-mismatch", defined_at(kernel), message, "", bound)
        return kernel

    def entry_point(self, tiling: Tiling) -> Location:
        return defined_at(self._kernel(tiling))

    def launch(
        self, call: Call, tiling: Tiling, device: Launch, tensors: Sequence[Slot[Region]]
    ) -> bool:
        kernel, codec = self._kernel(tiling), self._codecs[str(tiling.entry.struct)]
        wanted = _keywords(kernel)
        axes = {name: value for name, value in tiling.entry.axes.items() if name in wanted}
        dtypes = [type_.dtype for type_ in call.signature.types.values()]
        workspace = device.tensor("the workspace", Role.WORKSPACE, tiling.workspace)

        def run(core: AiCore) -> None:
            def handles(slot: Slot[Region], dtype: DType) -> Slot[Global]:
                return mapped(lambda region: Global(core, region, 0, dtype, 0), slot)

            shared = Global(core, workspace, 0, DType.u8, 0)
            arguments = map(handles, tensors, dtypes)
            kernel(Core(device, core, shared), *arguments, codec.unpack(tiling.data), **axes)

        with self.guard(defined_at(kernel), call.time_limit):
            return device.run(run)


def _described(call: Call, port: Port) -> Slot[Tensor]:
    """An input as tiling sees it."""
    dtype, layout = call.signature.types[port.name]

    def tensor(label: str, array: Array) -> Tensor:
        values = tuple(array.ravel().tolist()) if port.value_dependent else None
        shape = array.shape
        return Tensor(shape, dtype, layout, call.stored_shape(label, shape), port.name, values)

    return labelled(tensor, port.name, call.inputs[port.name])


def _marked(module: ModuleType, marker: str) -> dict[str, Callable[..., Any]]:
    functions = ((name, value) for name, value in vars(module).items() if callable(value))
    return {name: value for name, value in functions if getattr(value, "marker", None) == marker}


def checked_shapes(port: Port, given: Any) -> Slot[Shape]:
    def shape(extents: Any) -> Shape:
        try:
            result = tuple(map(operator.index, extents))
        except TypeError:
            raise TypeError(
                f"infer gives {extents!r} for {port.name}, which is not a shape"
            ) from None
        if min(result, default=0) < 0 or len(result) > MAX_RANK:
            raise ValueError(f"infer gives {port.name} the impossible shape {result}")
        return result

    if port.presence is Presence.DYNAMIC:
        return [shape(extents) for extents in given]
    return None if given is None and port.presence is Presence.OPTIONAL else shape(given)
