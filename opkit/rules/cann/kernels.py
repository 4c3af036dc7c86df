"""Rules on a C++ kernel: its entry, its tests of the key, its fetches and its barriers."""

from __future__ import annotations

from collections.abc import Iterator

from opkit.rules.registry import Problem, Subject, also, explain, rule
from opkit.rules.shared.plans import some_keys
from opkit.spec.findings import Severity
from opkit.spec.words import counted

_CONDITION_FAULTS = {
    "repeated": ("this condition tests key {} twice", "test the key that was meant"),
    "shadowed": (
        "this branch is never taken, as an earlier one takes key {}",
        "test the key that was meant",
    ),
    "undefined": (
        "this test of the key uses {}, which is not defined",
        "define it, or correct the name: the key itself is TILING_KEY_VAR",
    ),
    "not a macro": (
        "TILING_KEY_IS is given {}, which is not a macro, so the build does not see this key",
        "use a number, or a #define",
    ),
}


@also("kernel-entry-mismatch", scope="code")
def entry_mismatch(op: Subject) -> Iterator[Problem]:
    """Arguments go by position, so their names are not compared."""
    if not ((source := op.code.kernel_source) and source.globals):
        return
    name, expected = source.entry.name, source.arguments
    entries = [function for function in source.globals if function.name == name]
    entry = (entries or source.globals)[0]
    if not entries:
        yield Problem(
            entry.location,
            f"the entry is named {entry.name}, but the build calls {name}",
            "rename it, or set opInterface.value in the OpDef",
            [(source.entry.location, "the name follows from this")],
        )
    if all(len(each.parameters) != len(expected) for each in entries or source.globals):
        yield Problem(
            entry.location,
            f"{entry.name} takes {counted(len(entry.parameters), 'argument')}, "
            f"but is called with {len(expected)} ({', '.join(expected)})",
            "take one for each input and output, then the workspace and the tiling data",
            [(op.spec.location, "the tensors are registered here")],
        )
    axes = op.spec.keys.axes
    if source.template_parameters is not None and source.template_parameters < len(axes):
        yield Problem(
            entry.location,
            f"{entry.name} has {counted(source.template_parameters, 'template parameter')}, "
            f"but its key has {counted(len(axes), 'field')}",
            "give it one for each field, in their order",
            [(axes[0].location, "the key is declared here")],
        )


@rule(scope="code")
def tiling_key_condition(op: Subject) -> Iterator[Problem]:
    """A condition in a kernel repeats a key, or tests the key with a name that is not defined.

    A repeated key usually stands where another was meant, and is a warning. In an `#if`, an
    undefined name counts as 0, so the key does not choose its branch. The build finds keys in
    preprocessed text, so it cannot see a C++ constant in TILING_KEY_IS.

    ```diff
    # op_kernel/soft_cap.cpp
    -    if (TILING_KEY_IS(1) || TILING_KEY_IS(1)) {
    +    if (TILING_KEY_IS(1)) {
    ```
    """
    source = op.code.kernel_source
    for location, kind, subject in source.condition_faults if source else ():
        message, advice = _CONDITION_FAULTS[kind]
        severity = Severity.WARNING if kind in ("repeated", "shadowed") else Severity.ERROR
        yield Problem(location, message.format(subject), advice, severity=severity)


explain(
    "tiling-key-invalid",
    "check",
    """A declaration or a selection of template keys is one that the vendor's build refuses.

    A field has more values than its bits can count, the fields need more than 64 bits, or a
    selection names a field or a value that is not declared. A host that packs more or fewer values
    than the key has fields gets a warning.

    ```diff
    # op_kernel/soft_cap.cpp
    -ASCENDC_TPL_ARGS_DECL(SoftCap, ASCENDC_TPL_UINT_DECL(MODE, 1, ASCENDC_TPL_UI_LIST, 1, 2, 3));
     template <bool WithBias>
    ```
    """,
)


@rule(Severity.WARNING, scope="code")
def tiling_data_not_read(op: Subject) -> Iterator[Problem]:
    """Under REGISTER_NONE_TILING, the branch of a key fetches no tiling struct.

    The build then learns each key's tiling size from the struct that its branch fetches, so this
    key has none. A branch for empty tensors needs one too.

    ```diff
    # op_kernel/soft_cap.cpp
    -    REGISTER_NONE_TILING;
    +    REGISTER_TILING_DEFAULT(SoftCapTilingData);
    +    GET_TILING_DATA(data, tiling);
         if (TILING_KEY_IS(1)) {
    ```
    """
    source = op.code.kernel_source
    if source and source.unregistered:
        for location, keys in source.without_read.items():
            entries = [op.table.entries[key] for key in sorted(keys)]
            yield Problem(
                location,
                f"the branch for {some_keys(entries)} fetches no tiling struct",
                "call GET_TILING_DATA_WITH_STRUCT in it",
                [(source.unregistered, "no struct is registered here")],
            )


@rule(Severity.WARNING, scope="code")
def syncall_without_schedule_mode(op: Subject) -> Iterator[Problem]:
    """A kernel waits for all its cores, but the host does not ask for them all at once.

    Without SetScheduleMode(1), cores start as they come free. Beside another stream, those that
    have started may then wait for ones that never get a turn.

    ```diff
    # op_kernel/soft_cap.cpp
    -    AscendC::SyncAll();
         if (TILING_KEY_IS(1)) {
    ```
    """
    kernel, host = op.code.kernel_source, op.code.host_source
    if kernel and kernel.barriers and host.launches and not host.sets_schedule_mode:
        yield Problem(
            kernel.barriers[0],
            "the kernel calls SyncAll, but its tiling never sets the schedule mode",
            "call context->SetScheduleMode(1) there",
            [(host.launches[0], "tiling sets the number of cores here")],
        )
