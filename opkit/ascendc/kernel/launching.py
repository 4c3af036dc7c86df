"""An operator's C++ kernel: built on demand, and launched on the device model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from opkit.ascendc.compiling.compiler import compile_all, link
from opkit.ascendc.kernel.arguments import Operands, place_arguments
from opkit.ascendc.kernel.main_file import MAIN, main_files
from opkit.ascendc.kernel.toolkit import BRIDGE, BRIDGE_TOOLKIT, toolkit
from opkit.ascendc.kernel.worker import worker_for
from opkit.device.launch import Launch
from opkit.readers.model import Build
from opkit.spec.errors import OpkitError, UnsupportedError
from opkit.spec.findings import Location
from opkit.spec.operator import TensorType
from opkit.spec.socs import CoreKind, Soc

Types = Mapping[str, TensorType]


class Kernel:
    """A kernel's source, which is built for each set of dtypes and each key on demand.

    `structs` is C++ that defines the host's BEGIN_TILING_DATA_DEF structs, and `struct_names` has
    the one that is registered for each key, with the default under None.
    """

    def __init__(
        self,
        build: Build,
        soc: Soc,
        includes: Sequence[Path] = (),
        defines: Sequence[str] = (),
        structs: str = "",
        struct_names: Mapping[int | None, str] | None = None,
    ) -> None:
        if not (build.code and build.code.kernel_source):
            raise UnsupportedError(f"the kernel of {build.spec.name} for {soc} could not be read")
        self._spec, self._source, self._soc = build.spec, build.code.kernel_source, soc
        self._includes, self._defines = includes, defines
        self._structs, self._struct_names = structs, struct_names or {}
        self._built: dict[object, Path | OpkitError] = {}
        entries = (each for each in self._source.globals if each.name == self._source.entry.name)
        self.entry = next((each.location for each in entries), Location(self._source.path))

    def compile(self, types: Types, key: int, kind: CoreKind = CoreKind.VECTOR) -> Path:
        """Raises UnsupportedError for what opkit lacks, and KernelError for faulty source."""
        which = (*types.items(), key, kind)
        if which not in self._built:
            try:
                self._built[which] = self._compile(types, key, kind)
            except OpkitError as error:
                self._built[which] = error
                if not self._spec.keys.selected and f"to '{self._source.entry.name}(" in str(error):
                    self._built[which] = UnsupportedError(
                        f"{self.entry}: the entry is a template, and its keys could not be read; "
                        "`opkit check` says why"
                    )
        if isinstance(built := self._built[which], OpkitError):
            raise built
        return built

    def _compile(self, types: Types, key: int, kind: CoreKind) -> Path:
        struct = self._struct_names.get(key, self._struct_names.get(None))
        texts = main_files(self._spec, self._source, types, key, self._structs, struct)
        own = compile_all(
            toolkit(self._soc, kind),
            [Path(MAIN)],
            self.entry,
            [*self._includes, self._source.path.parent],
            self._defines,
            texts,
        )
        shared = compile_all(BRIDGE_TOOLKIT, BRIDGE, self.entry)
        return link([*own, *shared], self.entry)

    def launch(
        self, types: Types, key: int, device: Launch, operands: Operands, seconds: float
    ) -> bool:
        """Leaves `device` as a Python kernel would. Returns whether the kernel ran to its end."""
        library = self.compile(types, key, device.kind)
        gives_shapes = len(self._source.arguments) > len(operands.tensors) + 2
        with worker_for(device.soc, *operands.needs()) as worker:
            arguments = place_arguments(worker.arena, device, self._spec, operands, gives_shapes)
            return worker.launch(library, device, arguments, seconds)
