"""Rules that a reader reports as it goes through the files."""

from opkit.rules.registry import explain
from opkit.spec.findings import Severity

explain(
    "syntax-error",
    "check and run",
    """A file cannot be parsed.

    Files are UTF-8, with or without a byte-order mark, and with any line endings.

    ```diff
    # op.toml
    -kernel = compute
    +kernel = "compute"
    ```
    """,
)

explain(
    "unreadable-file",
    "check and run",
    """A file cannot be opened, or is larger than the limit for its kind.

    The limit is 1 MiB for op.toml and for each of a package's Python files. Keep large test data
    in .npy files, and load them in the test file.
    """,
)

explain(
    "unknown-field",
    "check and run",
    """op.toml has a field, a tensor or a key axis that does not exist.

    It is an error because the value is lost: a misspelt `default` makes an attribute required.

    ```diff
    # op.toml
    -attrs = [{ name = "alpha", type = "float", defualt = 1.0 }]
    +attrs = [{ name = "alpha", type = "float", default = 1.0 }]
    ```
    """,
)

explain(
    "invalid-field",
    "check and run",
    """A field of op.toml or of a binary config is missing, or has a value that it cannot have.

    ```diff
    # op.toml
    -x = ["f16", "f23"]
    +x = ["f16", "f32"]
    ```
    """,
)

explain(
    "broken-code",
    "check",
    """Tiling or kernel code that cannot work: an unknown name, or a call that does not fit.

    `opkit test` would meet it as a `crash`, but only on a path that some case takes.

    ```diff
    # kernel.py
    -        vec.mul(out, a, a)
    +        vec.mul(out, a, a, n)
    ```
    """,
)

explain(
    "tiling-field-missing",
    "check",
    """Code reads a field that its tiling struct does not have.

    ```diff
    # kernel.py
    -        vec.muls(out, out, t.beta, n)
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "unschedulable",
    "check and run",
    """A formula in compute.py has something that the scheduler cannot write a kernel for.

    docs/compute.md says what can be used. For the rest, take the kernel over.

    ```diff
    # compute.py
    -    return x * x * alpha if x > 0 else x
    +    return x * x * alpha
    ```
    """,
)

explain(
    "non-portable",
    "check",
    """Tiling or kernel code uses Python that has no translation to C++.

    It still runs on the device model, but no NPU could run it, and the other rules cannot see
    inside it. docs/portable-subset.md says what can be used.

    ```diff
    # tiling.py
    -    per_core, cores = split(host, sum(n for n in [x.size]))
    +    per_core, cores = split(host, x.size)
    ```
    """,
    Severity.WARNING,
)

explain(
    "not-exportable",
    "export",
    """The package has something that the target of `opkit build` lacks.

    It may be a dtype, a layout or an attribute type, or code that cannot be carried over. The
    package still runs on the device model. docs/export.md says what each target has.

    ```diff
    # op.toml
    -x = ["f16", "c128"]
    +x = ["f16", "f32"]
    ```
    """,
)

explain(
    "left-to-write",
    "run",
    """A function's whole body is `raise NotImplementedError("...")`.

    `opkit new --from` writes such functions where it can take only the signature from its source.
    `opkit check` accepts them, so that the registration can be checked first. `opkit test` and the
    export to Ascend C list them all, and stop.
    """,
)
