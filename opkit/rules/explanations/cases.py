"""Rules on what surrounds a launch: compiling, tiling, the case and its golden."""

from opkit.rules.registry import explain
from opkit.spec.findings import Severity

explain(
    "tiling-failed",
    "run",
    """The host refuses valid input, or gives a plan that cannot be launched.

    Every strategy declined, one raised an exception, or the plan has no cores. Empty tensors are
    the usual cause.

    ```diff
    # tiling.py
    -    return Plan(tiling, x.size // per_core)
    +    return Plan(tiling, cores)
    ```
    """,
)

explain(
    "tiling-data-overflow",
    "run",
    """The host writes a struct that is larger than the tiling buffer.

    The buffer holds the largest bound struct and 8 bytes more. `opkit check` reports the same
    fault as `tiling-struct-unbound`.

    ```diff
    # tiling.py
    -@struct
    -class WideTiling:
    -    first: Tiling
    -    second: Tiling
     def infer(x: Tensor, alpha: float) -> Shape:
    # tiling.py
    -    return Plan(WideTiling(tiling, tiling), cores)
    +    return Plan(tiling, cores)
    ```
    """,
)

explain(
    "key-unhandled",
    "run",
    """The host returns a key for which the dispatch table has no single variant.

    ```diff
    # op.toml
    -key = [{ axis = "width", values = [2], from = "size of x" }]
     [[signatures]]
    ```
    """,
)

explain(
    "mismatch",
    "run",
    """An output differs from the golden.

    Every element must agree. Integers, and all the outputs of an exact operator, agree bit for
    bit, and floats within a relative tolerance. Where terms cancel, give golden.py an
    `error_scale`.

    ```diff
    # kernel.py
    -        vec.adds(out, out, t.alpha, n)
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "invalid-case",
    "run",
    """A test case does not fit the operator, or input that should be refused is accepted.

    ```diff
    # test_my_op.py
    -    Case("odd_tail", x=(7, 33), beta=-1.5),
    +    Case("odd_tail", x=(7, 33), alpha=-1.5),
    ```
    """,
)

explain(
    "output-shape-assumed",
    "run",
    """An Ascend C operator has no shape inference, and nothing states its output's shape.

    A lone output then gets the shape of the first input of its dtype. If the kernel overruns that
    or leaves part of it unwritten, the case is `unsupported`. State the shape in a case table or
    with `--shape`, or register the inference.

    ```diff
    // op_host/my_op_infershape.cpp
    +IMPL_OP_INFERSHAPE(MyOp).InferShape(Ops::Base::InferShape4Elewise);
    ```
    """,
    Severity.NOTE,
)

explain(
    "compile-error",
    "run",
    """The C++ compiler rejects an Ascend C operator's own code.

    The finding is the compiler's first message. A header or a name of the vendor's toolkit that
    opkit does not model is no finding: it makes the case `unsupported`.

    ```diff
    // op_kernel/my_op.cpp
    -    AscendC::Add(out, a, b, tileLenght);
    +    AscendC::Add(out, a, b, tileLength);
    ```
    """,
)

explain(
    "crash",
    "run",
    """The operator's own code raises an exception or, if it is C++, dies of a signal.

    ```diff
    # kernel.py
    -        vec.muls(out, out, t.alpha, n // (n - n))
    +        vec.muls(out, out, t.alpha, n)
    ```
    """,
)

explain(
    "timeout",
    "run",
    """The operator's own code does not end.

    The limit is 10 seconds, and 20 more for each million elements; `--timeout` sets another. It is
    off under a debugger.

    ```diff
    # kernel.py
    -        while n > 0: pass
             source.free(a)
    ```
    """,
)
