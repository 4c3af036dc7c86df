"""The exported inference of dtypes, which no launch on the model calls."""

import os
import re
import subprocess

from opkit.emit.ascendc import support_text
from opkit.emit.ascendc.dtype_inference import infer_dtypes
from opkit.readers.discovery import library
from opkit.spec.dtypes import DType

CONTEXT = """
#include <algorithm>
#include <cstdio>
namespace ge { enum DataType { DTYPES }; enum graphStatus { GRAPH_SUCCESS }; }
namespace gert {
struct InferDataTypeContext {
    ge::DataType output, inputs[8];
    ge::DataType GetRequiredInputDataType(int index) { return inputs[index]; }
    ge::DataType GetOutputDataType(int) { return output; }
    void SetOutputDataType(int, ge::DataType dtype) { output = dtype; }
};
}
""".replace("DTYPES", ", ".join(f"DT_{each.vendor_name} = {each.code}" for each in DType))


def test_an_output_gets_the_dtype_asked_for_or_else_the_first_that_fits(tmp_path):
    helper = re.search(r"inline \S+ AskedOrFirst.*?\n}", support_text.read("host.h"), re.DOTALL)
    parts, calls, expected = [CONTEXT, helper[0]], [], []
    for name in ("matmul", "cast", "gather"):
        spec, first = library()[name].read(code=False).spec, {}
        parts.append(f"namespace {name} {{\n{infer_dtypes(spec)}\n}}")
        for signature in spec.signatures:
            *inputs, output = (type_.dtype for type_ in signature.types.values())
            fitting = first.setdefault(inputs[0], output)
            for asked, given in ((output, output), (DType.undefined, fitting)):
                listed = ", ".join(f"ge::DT_{each.vendor_name}" for each in (asked, *inputs))
                calls.append(f'c = {{{listed}}}; {name}::InferDtypes(&c); printf("%d ", c.output);')
                expected.append(given.code)
    main = f"int main() {{ gert::InferDataTypeContext c; {' '.join(calls)} }}"
    (tmp_path / "main.cpp").write_text("\n".join([*parts, main]))
    subprocess.run(
        [os.environ.get("CXX", "g++"), "-std=c++17", "main.cpp", "-o", "main"], check=True
    )
    printed = subprocess.run([tmp_path / "main"], capture_output=True, check=True).stdout
    assert list(map(int, printed.split())) == expected
