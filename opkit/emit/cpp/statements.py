"""Python statements to C++, with their comments."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from opkit.emit.cpp import arithmetic, containers
from opkit.emit.cpp.containers import content, convert
from opkit.emit.cpp.expressions import UNPACKED
from opkit.emit.cpp.live_ranges import Body, LiveRange
from opkit.emit.cpp.names import identifiers
from opkit.emit.cpp.scope import Frame
from opkit.emit.cpp.text import Block, Declaration, Line, Node, comment_lines
from opkit.emit.cpp.values import INT, NONE, CType, Effect, Precedence, Value, Variable
from opkit.emit.cpp.variables import Variables, assignment
from opkit.portable.constants import VARIES
from opkit.portable.flow import leaves, stored_names


class Statements(Variables):
    def give_back(self, value: Value) -> None:
        raise NotImplementedError

    def statements(self, body: Body, start: int = 0) -> None:
        """Into the innermost block."""
        self.homes[id(body)] = frame = self.frames[-1]
        comments = self.shared.comments_in(self.module)
        for position, node in enumerate(body[start:], start):
            self.line, inner = node.lineno, getattr(node, "body", None)
            last = self._end_of_head(node) if inner else node.end_lineno
            is_first_on_its_line = not position or body[position - 1].end_lineno != node.lineno
            self.emit(*comments.before(node.lineno) if is_first_on_its_line else ())
            count, comment = len(frame.nodes), comments.within(node.lineno, last)
            took_the_rest = self._statement(node, body, position)
            if comment and is_first_on_its_line:
                added = frame.nodes[count:]
                owner = (
                    next((each for each in added if isinstance(each, Block)), None)
                    if inner
                    else None
                )
                if len(added) == 1 or owner:
                    (owner or added[0]).comment = comment
                else:
                    frame.nodes.insert(count, Line(comment=comment))
            if took_the_rest or leaves([node]):
                break

    def _end_of_head(self, node: ast.stmt) -> int | None:
        head = node.iter if isinstance(node, ast.For) else getattr(node, "test", node)
        return head.end_lineno

    def _statement(self, node: ast.stmt, body: Body, position: int) -> bool:
        """Returns whether it has dealt with the rest of its block too."""
        match node:
            case ast.Expr(ast.Constant(value=note)):
                is_docstring = self.function and node in getattr(self.function.node, "body", [])[:1]
                self.emit(
                    *comment_lines(note) if isinstance(note, str) and not is_docstring else ()
                )
            case ast.Expr(expression):
                value = self.value(expression)
                if value.code and not value.is_pure:
                    is_call = isinstance(expression, ast.Call)
                    self.emit(Line(f"{value};" if is_call else f"static_cast<void>({value});"))
            case ast.Assign(targets, expression):
                self._assignment(targets, expression)
            case ast.AnnAssign(target, annotation, expression):
                if isinstance(target, ast.Name):
                    self.declared[target.id] = self.shared.declared(self.module, annotation)
                if expression:
                    self._assignment([target], expression)
            case ast.AugAssign():
                self._update(node)
            case ast.If():
                return self._if(node, body, position)
            case ast.While():
                self._while(node)
            case ast.For():
                self._for(node)
            case ast.Return(expression):
                self.is_returning = True
                wanted = self.returns(self.function) if self.function else None
                self.give_back(self.value(expression, wanted) if expression else Value("", NONE))
                self.is_returning = False
            case ast.Break() | ast.Continue():
                self.emit(Line(f"{type(node).__name__.lower()};"))
        return False

    def _assignment(self, targets: Sequence[ast.expr], node: ast.expr) -> None:
        first = targets[0]
        if isinstance(first, ast.Tuple | ast.List) and len(targets) == 1:
            if isinstance(node, ast.Tuple) and self._are_independent(first.elts, node.elts):
                for target, item in zip(first.elts, node.elts, strict=True):
                    self._assignment([target], item)
                return
        wanted = self.declared.get(first.id) if isinstance(first, ast.Name) else None
        value = self.value(node, UNPACKED if isinstance(first, ast.Tuple | ast.List) else wanted)
        if len(targets) > 1:
            value = (value if value.is_static else self.in_variable(value))._replace(is_fresh=False)
        for target in targets:
            self._put(target, value)

    def _are_independent(self, targets: list[ast.expr], items: list[ast.expr]) -> bool:
        """Whether `a, b = c, d` is the same as one assignment after another."""
        for position, target in enumerate(targets):
            later = (n for item in items[position + 1 :] for n in ast.walk(item))
            read = {name.id for name in later if isinstance(name, ast.Name)}
            if not isinstance(target, ast.Name) or target.id in read:
                return False
        return len(targets) == len(items)

    def _put(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.assign(target, value)
        elif isinstance(target, ast.Subscript):
            value = self.in_variable(value) if value.effect is Effect.WRITES else value
            self._put_item(target, lambda _: value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target, content(self, value))

    def _unpack(self, target: ast.Tuple | ast.List, value: Value) -> None:
        targets = target.elts
        if value.items is not None and len(value.items) != len(targets):
            self.refuse(f"giving {len(value.items)} values to {len(targets)} names")
        if value.items is None and (variables := self._bindings(targets, value)):
            self.emit(Declaration(variables, f" = {value}", value.is_pure))
            return
        if value.items is None:
            items = containers.parts(self, self.in_variable(value, "parts"), len(targets))
        else:
            items = list(self._before_assigning(targets, value.items))
        for each, item in zip(targets, items, strict=False):
            self._put(each, item)

    def _before_assigning(self, targets: list[ast.expr], items: Sequence[Value]) -> Iterator[Value]:
        """Python works out every item before it assigns the first."""
        assigned: set[str] = set()
        has_writes = any(item.effect is Effect.WRITES for item in items)
        for target, item in zip(targets, items, strict=False):
            is_stale = not assigned.isdisjoint(identifiers(item.code))
            if item.code and (is_stale or (has_writes and not item.is_pure)):
                item = self.in_variable(item, f"next_{getattr(target, 'id', 'item')}")
            yield item
            for node in ast.walk(target):
                if variable := isinstance(node, ast.Name) and self._visible(node.id):
                    assigned.add(variable.name)

    def _bindings(self, targets: list[ast.expr], value: Value) -> list[Variable]:
        """The variables of `auto [a, b]`, if a tuple can be taken apart so."""
        names = [each for each in targets if isinstance(each, ast.Name)]
        if value.type.kind != "tuple" or len({each.id for each in names}) < len(targets):
            return []
        if not all(map(self.is_declared_here, names)):
            return []
        pairs = list(zip((self.ranges[each] for each in names), value.type.args, strict=True))
        if any(self.type_for(live, type_).kind != type_.kind for live, type_ in pairs):
            return []
        containers.share(self, value)
        variables = [self.declare(live, type_, self.frames[-1]) for live, type_ in pairs]
        for live, type_ in pairs:
            self.note_value(live, value._replace(type=type_))
        return variables

    def _put_item(self, target: ast.Subscript, new: Callable[[Value], Value]) -> None:
        if isinstance(target.slice, ast.Slice):
            self.refuse("assigning to a slice", "assign each item in a loop")
        owner, index = self.values([target.value, target.slice])
        index = index if index.is_pure else self.in_variable(index, "index")
        item = containers.item_at(self, owner, convert(self, index, INT))
        containers.share(self, value := new(item))
        value = convert(self, value, item.type)
        if not self.is_same(value.type, item.type):
            self.refuse("a list of tensors of several dtypes", "give each a name of its own")
        self.edit(owner._replace(is_fresh=False), replace(owner.type, args=(value.type,)))
        self.emit(Line(assignment(item.code, value)))

    def _update(self, node: ast.AugAssign) -> None:
        kind, target = type(node.op), node.target
        if isinstance(target, ast.Subscript):
            self._put_item(
                target,
                lambda item: self.binary(
                    kind, *self.in_order([lambda: item, partial(self.value, node.value)])
                ),
            )
            return
        assert isinstance(target, ast.Name)
        before, change = self.sides(target, node.op, node.value)
        if before.type.kind == "array" and (
            before.type.form != "Shape" or before.type.known.is_list
        ):
            what = "`+=` or `*=` on a list, which changes it for all its names,"
            self.refuse(what, f"write `{target.id} = {target.id} + ...`")
        self.assign(target, self.binary(kind, before, change))

    def _if(self, node: ast.If, body: Body, position: int) -> bool:
        """Returns whether it has dealt with the rest of its block too."""
        test, inner = self._tests(node)
        if test.is_decided and self.on_device:
            self.statements(taken := node.body if test.constant else node.orelse)
            return leaves(taken)
        is_static = test.is_static and self.on_device
        # What follows a `return` must not be compiled for the dtypes that take it.
        goes_on = [not leaves(node.body) or bool(inner), not leaves(node.orelse)]
        takes_rest = is_static and goes_on.count(True) == 1 and position + 1 < len(body)
        before, ends, frames = self.current, [], []
        for block, outcome, is_open in zip(
            (node.body, node.orelse), (True, False), goes_on, strict=True
        ):
            self.current = dict(before) if is_static else before
            with self.assuming(test, outcome), self.block(not is_static) as frame:
                if inner and outcome:
                    self._if(inner, [inner], 0)
                else:
                    self.statements(block)
                if takes_rest and is_open:
                    self.statements(body, position + 1)
            frames.append(frame)
            ends += [self.current] * is_open
        self.current = (
            self._merged(test, *ends) if is_static and len(ends) == 2 else (ends or [before])[0]
        )
        head = self.head(test)
        if frames[0].nodes or frames[1].nodes or not test.is_pure:
            self.emit(Block(head, frames[0].nodes), *self._otherwise(node, frames[1]))
        for live, type_ in list(self.current.items()):
            is_new = type_.kind == "dtype" and type_ is not before.get(live)
            if is_new and not takes_rest and self.homes[id(live.home)] is self.frames[-1]:
                self.assign_dtype(live, self.dtype(type_.element), is_single=True)
        return takes_rest

    def _tests(self, node: ast.If) -> tuple[Value, ast.If | None]:
        """`if constant and other:` becomes two, so that the compiler can drop the block."""
        if self.on_device and not node.orelse and isinstance(node.test, ast.BoolOp):
            first, *others = node.test.values
            with self.block():
                test, whole = self.condition(first), self.condition(node.test)
            is_and = isinstance(node.test.op, ast.And)
            if is_and and test.is_static and not (whole.is_static or test.is_decided):
                rest = (
                    ast.BoolOp(ast.And(), others, lineno=node.lineno) if others[1:] else others[0]
                )
                return test, ast.If(rest, node.body, [], lineno=node.lineno)
        return self.condition(node.test), None

    def _merged(self, test: Value, *ends: dict[LiveRange, CType]) -> dict[LiveRange, CType]:
        first, second = ends
        merged = second | first
        for live in first.keys() & second.keys():
            if first[live] is not second[live]:
                merged[live] = self.narrowed(
                    self.dtypes_by(test, first[live], second[live]), expand=True
                )
        return merged

    def _otherwise(self, node: ast.If, frame: Frame) -> list[Node]:
        blocks = [each for each in frame.nodes if isinstance(each, Block)]
        others = [each for each in frame.nodes if not isinstance(each, Block)]
        is_chain = all(
            each.code.startswith("else" if n else "if ") for n, each in enumerate(blocks)
        )
        if blocks and is_chain and not any(each.code for each in others):
            blocks[0].code = f"else {blocks[0].code}"
            blocks[0].body[:0] = others
            return [*blocks]
        if not frame.nodes:
            return []
        line = (node.body[-1].end_lineno or 0) + 1
        comment = self.shared.comments_in(self.module).after_else(line, node.orelse)
        return [Block("else", frame.nodes, comment)]

    def _while(self, node: ast.While) -> None:
        with self.block(is_loop=True) as frame:
            test = self.condition(node.test)
            if frame.nodes:
                self.emit(Block(f"if ({arithmetic.negated(test)})", [Line("break;")]))
                test = arithmetic.literal(self, True)
            self.statements(node.body)
        self.emit(Block(f"while ({test})", frame.nodes))

    def _for(self, node: ast.For) -> None:
        match node.iter:
            case ast.Call(ast.Name("range"), bounds) if not self.target(node.iter.func):
                self._range_loop(node, [convert(self, each, INT) for each in self.values(bounds)])
            case _:
                items = content(self, self.value(node.iter))
                if items.type.kind != "iterator":
                    items = containers.as_array(self, items)
                    if self._depends_on(items, node) or _is_part_of_a_result(node.iter, items):
                        containers.share(self, items)
                        items = self.in_variable(items, "items")
                self._items_loop(node, items)

    def _depends_on(self, value: Value, loop: ast.For) -> bool:
        """Whether the loop assigns a name that it is over."""
        read = {n.id for n in ast.walk(loop.iter) if isinstance(n, ast.Name)}
        return not read.isdisjoint(stored_names(loop)) and not value.is_static

    def _items_loop(self, node: ast.For, items: Value) -> None:
        item = Value("", items.type.args[0])
        with self.block(is_loop=True) as frame:
            self.homes[id(node.body)] = frame
            variables = []
            if isinstance(node.target, ast.Tuple):
                variables = self._bindings(node.target.elts, item)
            elif own := self._loop_variable(node.target, item):
                variables = [own]
            if not variables:
                variables = [self.variable(self.new_name("item"), item.type)]
                self._put(node.target, item._replace(code=variables[0].name))
            self.statements(node.body)
        is_steady = not (items.variable and frame in items.variable.edited_in)
        if item.type.kind in ("array", "struct", "Tensor") and is_steady:
            variables[0].spelled += "" if variables[0].is_changed else "&"
        head = Declaration(variables, f" : {items}").code.removesuffix(";")
        self.emit(Block(f"for ({head})", frame.nodes))

    def _loop_variable(self, target: ast.expr, item: Value) -> Variable | None:
        """If the loop's head can declare the target itself."""
        if not isinstance(target, ast.Name):
            return None
        live = self.ranges[target]
        if len(live.stores) > 1 or self.homes[id(live.home)] is not self.frames[-1]:
            return None
        variable = self.declare(live, item.type, self.frames[-1])
        self.note_value(live, item)
        return variable

    def _range_loop(self, node: ast.For, bounds: list[Value]) -> None:
        """Python works the bounds out once."""
        zero, one = arithmetic.literal(self, 0), arithmetic.literal(self, 1)
        start, stop, step = [zero, bounds[0], one] if len(bounds) == 1 else [*bounds, one][:3]
        step = arithmetic.non_zero(self, step)
        start = start if start.is_pure else self.in_variable(start, "first")
        stop, step = (
            self.in_variable(v, hint) if not v.is_pure or self._depends_on(v, node) else v
            for v, hint in ((stop, "stop"), (step, "step"))
        )
        is_down = step.constant is not VARIES and step.constant < 0
        least = start.least if step.is_count else None
        if is_down and stop.least is not None:
            least = stop.least + 1
        index = Value("", INT.at_least(least))
        with self.block(is_loop=True) as frame:
            self.homes[id(node.body)] = frame
            if counter := self._loop_variable(node.target, index):
                name, counter.is_counter = counter.name, True
            else:
                name = self.new_name("turn")
                self._put(node.target, index._replace(code=name))
            self.statements(node.body)
        limit = stop.at(Precedence.SHIFT)
        test = f"{name} {'>' if is_down else '<'} {limit}"
        if not (is_down or step.is_count):
            test = f"{step.at(Precedence.SHIFT)} > 0 ? {test} : {name} > {limit}"
        advance = {"1": f"++{name}", "-1": f"--{name}"}.get(step.code, f"{name} += {step}")
        self.emit(Block(f"for (int64_t {name} = {start}; {test}; {advance})", frame.nodes))


def _is_part_of_a_result(node: ast.expr, items: Value) -> bool:
    """A range-for would not keep the whole result alive."""
    has_call = any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    is_part = isinstance(node, ast.Attribute | ast.Subscript) or items.code.endswith(".value()")
    return has_call and is_part
