"""The reference pages are made from the code, and the tutorial is run."""

import ast
import inspect
import re
import shlex
from pathlib import Path

import pytest

import opkit.lang
from opkit.ascendc.compiling.compiler import INCLUDE
from opkit.device.table import CASTS, INSTRUCTIONS
from opkit.rules.catalogue import RULES
from opkit.spec.dtypes import DType
from opkit.spec.socs import PROFILES, CoreKind, Space
from tests.conftest import ROOT
from tests.cpp_api import declared
from tests.editing import edit

MADE = "<!-- Made from the code by `make docs`. -->\n\n"
LANG = Path(opkit.lang.__file__).parent


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(str(c).replace("|", "\\|") for c in row) + " |\n" for row in lines
    )


@pytest.mark.snapshot
def test_the_rule_page(snapshot):
    rules = sorted(RULES.values(), key=lambda rule: rule.name)
    page = f"# Rules\n\n{MADE}`opkit explain RULE` prints an entry. "
    page += "Each example is a diff that mends the fault.\n\n"
    rows = ((f"[{r.name}](#{r.name})", r.severity.value, r.reported_by, r.summary) for r in rules)
    page += table(("Rule", "Severity", "Reported by", "Means"), rows)
    snapshot("docs/rules.md", page + "".join(f"\n## {r.name}\n\n{r.text}\n" for r in rules))


@pytest.mark.snapshot
def test_the_instruction_page(snapshot):
    def names(dtypes):
        return " ".join(dtype.name for dtype in DType if dtype in dtypes)

    socs = [(s, s.part, s.vector_cores, f"{s.ub_size:,}", f"{s.host_ub_size:,}") for s in PROFILES]
    spaces = [space for space in Space if space.owner is CoreKind.CUBE]
    cubes = [(s, s.cube_cores, *(f"{s.capacity(space):,}" for space in spaces)) for s in PROFILES]
    rows = [
        (
            f"`{r.name}`",
            r.spelling,
            r.pipe,
            r.operands,
            f"`{r.meaning}`",
            r.flow.value,
            names(r.dtypes[2201]),
            names(r.dtypes[3510] - r.dtypes[2201]),
        )
        for r in INSTRUCTIONS.values()
        if r.name != "cast"
    ]
    pairs = [(a, b) for a in DType for b in DType if (a, b) in CASTS[3510]]
    casts = [(*pair, *(" ".join(CASTS[arch].get(pair, ())) for arch in CASTS)) for pair in pairs]
    columns = ("Name", "Ascend C", "Pipe", "Operands", "Meaning", "Undefined bits go by")
    page = (
        f"# Instructions\n\n{MADE}## SoCs\n\n"
        + table(("SoC", "Part", "Vector cores", "UB, bytes", "UB for tiling"), socs)
        + "\n"
        + table(("SoC", "Cube cores", "L1, bytes", "L0A", "L0B", "L0C", "Bias table"), cubes)
        + "\n## Instructions\n\nA meaning is in NumPy's terms, and `d` is the old destination. A "
        "reduction's meaning combines\ntwo lanes. ascend910_93 is as ascend910b.\n\n"
        + table((*columns, "ascend910b", "ascend950 adds"), rows)
        + "\n## Casts\n\nThe roundings of `vec.cast`. `rint` takes ties to even and `round` away "
        "from zero. `none` is `rint`\nwhere the cast loses precision.\n\n"
        + table(("From", "To", "ascend910b", "ascend950"), casts)
    )
    snapshot("docs/instructions.md", page)


def entries(body, prefix=""):
    """A row for each public, documented definition."""
    for node, after in zip(body, [*body[1:], None], strict=True):
        match node, after:
            case ast.FunctionDef(name=name), _ if name[0] != "_" and ast.get_docstring(node):
                yield f"`{prefix}{name}{parameters(node)}`", ast.get_docstring(node)
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(text)) if name[0] != "_":
                yield f"`{prefix}{name}`", text
            case ast.ClassDef(name=name), _:
                inits = [n for n in node.body if getattr(n, "name", "") == "__init__"]
                taken = parameters(inits[0]) if name in ("Plan", "Key") else ""
                if name[0] != "_":
                    yield f"**`{name}{taken}`**", ast.get_docstring(node)
                yield from entries(node.body, "x." if name[0] == "_" else f"{name.lower()}.")


def parameters(function):
    if function.decorator_list and ast.unparse(function.decorator_list[0]) == "property":
        return ""
    arguments = function.args
    for argument in filter(None, [*arguments.args, arguments.kwarg]):
        argument.annotation = None
    return f"({re.sub(r'^self(, )?', '', ast.unparse(arguments))})"


@pytest.mark.snapshot
def test_the_api_page(snapshot):
    page = f"# The kernel and tiling API\n\n{MADE}Everything here is imported from `opkit.lang`, "
    page += "with `Pipe`, `DType` and the dtypes (`f16`, `i32` and so on).\n"
    sections = {
        "markers": "Markers",
        "host": "Tiling",
        "sizes": "Sizes",
        "core": "The core and its queues",
        "tensors": "Tensors",
        "dma": "Copies",
        "vec": "The vector unit",
        "cube": "The cube core",
        "axes": "Tiles along an axis",
        "offsets": "Tables of offsets",
        "layouts": "Layouts",
        "machine_words": "Words",
        "move_tiling": "Planning a move",
        "move_kernel": "Running a move",
        "floats": "Computing in f32",
        "lines": "Lines along an axis",
        "sums": "Sums over axes",
    }
    for module, title in sections.items():
        tree = ast.parse((LANG / f"{module}.py").read_bytes())
        rows = entries(
            tree.body, f"{module}." if module in ("dma", "vec", "cube", "lines", "sums") else ""
        )
        page += f"\n## {title}\n\n{ast.get_docstring(tree)}\n\n"
        page += table(("Name", "Does"), ((name, " ".join(text.split())) for name, text in rows))
        if module == "vec":
            forms = {}
            for name, call in vars(opkit.lang.vec).items():
                if name in INSTRUCTIONS and not inspect.isfunction(call):
                    taken = ", ".join(inspect.signature(call).parameters)
                    forms.setdefault(f"`({taken})`", []).append(f"`{name}`")
            page += (
                "\nThe others have their meanings and dtypes under\n"
                "[instructions](instructions.md). In `adds`, `muls`, `maxs`, `mins`, `axpy`,\n"
                "`leaky_relu` and the shifts, `b` is a scalar.\n\n"
            )
            page += table(("Takes", "Instructions"), ((k, ", ".join(v)) for k, v in forms.items()))
            fields = ", ".join(opkit.lang.Repeats._fields)
            page += f"\n`Repeats({fields})`\n\n{inspect.getdoc(opkit.lang.Repeats)}\n"
    snapshot("docs/api.md", page)


def test_the_tutorial_works_as_it_says(cli):
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    assert {kind for kind, _ in blocks} == {"sh", "diff", "python"}
    for kind, block in blocks:
        if kind == "python":
            exec(block, {})
        for name, hunk in re.findall(r"^# (.+)\n((?:[-+ ].*\n)+)", block * (kind == "diff"), re.M):
            old, new = (
                "".join(s[1:] for s in hunk.splitlines(True) if s[0] != side) for side in "+-"
            )
            edit(Path("ops", name), old, new)
        for line in block.splitlines() if kind == "sh" else ():
            command, _, rules = line.partition("# fails: ")
            done = cli(*shlex.split(command)[1:])
            assert done.code == bool(rules), done.out + done.err
            assert all(f"error[{rule}]" in done.out for rule in filter(None, rules.split(", ")))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = (page.parent / target if target else page).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.+)", linked, re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ]


@pytest.mark.snapshot
def test_the_table_of_ascend_c(snapshot):
    older, newer = declared("ascend910b"), declared("ascend950")
    rows = []
    for header, names in sorted(newer.items(), key=lambda item: (len(item[0].parts), item[0])):
        both = older.get(header, [])
        marked = [f"`{name}`" + "†" * (name not in both) for name in dict.fromkeys(both + names)]
        if marked:
            rows.append(
                (f"`{header.relative_to(INCLUDE / 'kernel').as_posix()}`", ", ".join(marked))
            )
    made = table(("opkit's header", "Names (†: on ascend950 only)"), rows)
    page = (ROOT / "docs/ascend-c-api.md").read_text(encoding="utf-8")
    before, rest = page.split("`make docs`. -->\n")
    after = rest[rest.index("<!-- End") :]
    snapshot("docs/ascend-c-api.md", f"{before}`make docs`. -->\n\n{made}\n{after}")


def test_the_architecture_page_names_every_package_and_its_folders():
    lines = (ROOT / "docs/architecture.md").read_text("utf-8").splitlines()
    rows = {re.search(r"`(\w+)`", line)[1]: line for line in lines if line.startswith("| `")}
    packages = {file.parent for file in ROOT.glob("opkit/*/__init__.py")}
    assert rows.keys() == {package.name for package in packages}
    for package in packages:
        named = set(re.findall(r"`(\w+)`", rows[package.name].split(" | ")[-1]))
        assert named - {"include"} == {file.parent.name for file in package.glob("*/__init__.py")}
