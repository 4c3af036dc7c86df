"""The terminal report of `opkit graph`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from opkit.graph.program import NEW_AXIS, Step
from opkit.graph.running.outcome import Outcome
from opkit.report.console import columns, joined, mark, plain, show_files, show_indented
from opkit.report.findings import show_finding
from opkit.report.launches.problems import evidence
from opkit.report.launches.terminal import closeness
from opkit.runtime.protocol import Tiling, port_of
from opkit.spec.findings import shown
from opkit.spec.words import counted, dimensions, listing
from opkit.testing.results import Status

_MOST_ROWS = 40
_OTHER_COLUMNS = 58
_FATE_STYLES = {"unsupported": "bold magenta", "not judged": "yellow"}


def show_graph(
    console: Console, outcome: Outcome, seed: int, files: Mapping[Path, str], verbose: bool
) -> None:
    plan, launches = outcome.plan, outcome.launches
    title = plain(shown(plan.model.path), "bold")
    details = counted(len(plan.model.nodes), "node"), plan.catalogue.soc.name, f"seed {seed}"
    console.print(joined([title, *details]), end="\n\n", soft_wrap=True)
    is_listed = bool(launches) and (verbose or len(launches or ()) <= _MOST_ROWS)
    if launches and is_listed:
        _show_launches(console, launches)
    if outcome.fates and (verbose or not is_listed):
        _show_coverage(console, outcome)
    _show_unsupported(console, outcome)
    if facts := _facts(outcome, is_listed):
        for label, value in facts:
            show_indented(console, plain(value), Text(f"  {label:<13}", "dim"))
        console.print()
    for finding, nodes in outcome.found:
        diverged = outcome.divergence if finding.rule == "mismatch" else None
        notes = [("nodes" if nodes[1:] else "node", listing(nodes, most=4))] if nodes else []
        detail = evidence(diverged.comparison, "reference") if diverged else None
        show_finding(console, finding, notes, detail)
    _show_summary(console, outcome)
    show_files(console, files)


def _show_launches(console: Console, launches: Mapping[Step, Tiling]) -> None:
    """A line for each node. A bracket joins those of one launch."""
    table = columns("nodes", "operator", "signature", ">key", "stored as")
    room = max(console.width - _OTHER_COLUMNS, 20)
    for step, tiling in launches.items():
        lines = [
            (_tail(name, room), "" if index else member.op)
            for member in step.members or [step]
            for index, name in enumerate(member.nodes or ["(inserted)"])
        ]
        bracket = ["┌ ", *["│ "] * (len(lines) - 2), "└ "] if lines[1:] else [""]
        order = ",".join("_" if axis == NEW_AXIS else str(axis) for axis in step.order or ())
        table.add_row(
            plain("\n".join(name for name, _ in lines)),
            plain("\n".join(b + op for b, (_, op) in zip(bracket, lines, strict=True)), "cyan"),
            plain(_signature(step)),
            Text(str(tiling.entry.key)),
            joined([dimensions(step.result.shape), Text(order and f"axes {order}", "yellow")], " "),
        )
    console.print(table)
    console.print()


def _tail(name: str, room: int) -> str:
    """The end of a long name says most. A Chinese character takes two columns."""
    return name if cell_len(name) <= room else f"…{chop_cells(name[::-1], room - 1)[0][::-1]}"


def _signature(step: Step) -> str:
    assert step.signature
    types = step.signature.types
    taken, given = (
        " ".join(dict.fromkeys(str(types[port_of(label)]) for label in labels))
        for labels in (step.inputs, step.outputs)
    )
    return taken if taken == given else f"{taken} → {given}"


def _show_coverage(console: Console, outcome: Outcome) -> None:
    """What each type of node became."""
    operators: dict[str, dict[str, None]] = {}
    for step in outcome.launches or ():
        for name in step.nodes:
            operators.setdefault(name, {})[step.op] = None
    types: dict[str, Counter[str]] = {}
    for node, fate in outcome.node_fates().items():
        types.setdefault(node.kind, Counter())[" + ".join(operators.get(node.name, [fate]))] += 1
    table = columns("type", ">nodes", "became")
    for kind, counts in sorted(types.items()):
        cells = (
            plain(f"{count:,} {what}" if len(counts) > 1 else what, _FATE_STYLES.get(what, ""))
            for what, count in counts.most_common()
        )
        table.add_row(plain(kind), f"{counts.total():,}", joined(cells, ", "))
    console.print(table)
    console.print()


def _show_unsupported(console: Console, outcome: Outcome) -> None:
    """Every node, with those that have one type and one reason together."""
    alike: dict[tuple[str, str], list[str]] = {}
    for node, reason in outcome.unsupported.items():
        alike.setdefault((node.kind, reason), []).append(node.name)
    for (kind, reason), names in alike.items():
        show_indented(console, joined([plain(kind, "bold"), reason], ": "), Text("? ", "magenta"))
        show_indented(console, plain(", ".join(names), "dim"), "    ")
    if alike:
        console.print()


def _facts(outcome: Outcome, is_listed: bool) -> list[tuple[str, str]]:
    plan, facts = outcome.plan, []
    if (launches := outcome.launches) is not None:
        fates = Counter(outcome.node_fates().values())
        facts.append(("nodes", ", ".join(f"{n:,} {fate}" for fate, n in fates.most_common())))
        fused = [step for step in launches if step.parts]
        words = f"{len(launches):,}"
        if fused:
            words += (
                f", with {sum(len(s.parts) for s in fused):,} operators fused in {len(fused):,}"
            )
        facts.append(("launches", words + "; -v lists them" * bool(launches and not is_listed)))
        before, after = plan.conversions_before, plan.program.conversions
        facts.append(("conversions", f"{before:,} before layout inference, {after:,} after"))
    if outcome.outputs is not None and plan.feeds.drawn:
        facts.append(("drawn", listing(plan.feeds.drawn)))
    if own := outcome.own:
        facts.append(("yours", listing(f"{name} ({shown(s.path)})" for name, s in own.items())))
    facts += (("unread", f"{shown(file)}: {why}") for file, why in plan.catalogue.unread)
    return facts + [("note", note) for note in outcome.notes()]


def _show_summary(console: Console, outcome: Outcome) -> None:
    for each in sorted(outcome.comparisons, key=lambda each: each.agrees)[:_MOST_ROWS]:
        parts = counted(each.total, "element"), closeness([each])
        console.print(Text("  ") + mark(not each.agrees) + joined([each.output, *parts]))
    if outcome.comparisons:
        console.print()
    failed, (verdict, detail) = outcome.status is not Status.PASSED, _verdict(outcome)
    console.print(mark(failed) + joined([plain(verdict, "bold"), detail]))


def _verdict(outcome: Outcome) -> tuple[str, str]:
    if outcome.unsupported:
        nodes = counted(len(outcome.fates), "node")
        return f"{len(outcome.unsupported):,} of {nodes} unsupported", "nothing was run"
    if total := len(outcome.comparisons):
        wrong = sum(not each.agrees for each in outcome.comparisons)
        if not wrong and outcome.divergence:
            return f"{outcome.divergence.node} differs from the reference", "on the CPU model"
        where = "on the CPU model" if outcome.ran else "nothing was launched"
        which = "the output" if total == 1 else f"{wrong or total:,} of {total:,} outputs"
        one, many = ("differs from", "differ from") if wrong else ("matches", "match")
        return f"{which} {one if 1 in (wrong, total) else many} the reference", where
    if outcome.status is Status.PASSED:
        return "every node is covered", "nothing was run"
    return "failed" if outcome.status is Status.FAILED else "ran", "nothing was compared"
