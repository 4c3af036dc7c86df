"""Which assignments and reads of a name are one variable, and the block that must declare it.

Python has one scope for a whole function, and lets a name stand for one thing after another.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import lru_cache

from opkit.portable.flow import stored_names
from opkit.portable.modules import nodes_in

Body = list[ast.stmt]
_Path = tuple[tuple[Body, bool], ...]
"""The blocks that lead to a place, each with whether it is a loop's."""
_Store = ast.Name | ast.arg
_Reaching = dict[str, frozenset[_Store | None]]
"""The assignments whose value a name may hold. None stands for no value."""


@dataclass(eq=False)
class LiveRange:
    """Assignments that share a read, and all their reads."""

    name: str
    home: Body
    stores: list[_Store] = field(default_factory=list)


@lru_cache(maxsize=512)
def find_live_ranges(function: ast.FunctionDef) -> dict[ast.AST, LiveRange]:
    """The live range of each parameter, and of each mention of a local name."""
    return _Finder(function).ranges()


def _either(*states: _Reaching | None) -> _Reaching | None:
    live = [state for state in states if state is not None]
    if not live:
        return None
    return {name: frozenset().union(*(state[name] for state in live)) for name in live[0]}


class _Finder:
    def __init__(self, function: ast.FunctionDef) -> None:
        self._paths: dict[_Store, _Path] = {}
        self._parents: dict[_Store, _Store] = {}
        self._unsure: set[_Store] = set()
        self._exits: list[dict[type, list[_Reaching]]] = []
        self._path: _Path = ((function.body, False),)
        state: _Reaching = dict.fromkeys(stored_names(function), frozenset({None}))
        for node in ast.walk(function.args):
            if isinstance(node, ast.arg):
                self._paths[node], state[node.arg] = self._path, frozenset({node})
        self._statements(function.body, state)

    def ranges(self) -> dict[ast.AST, LiveRange]:
        groups: dict[_Store, list[_Store]] = {}
        for node in self._paths:
            groups.setdefault(self._root(node), []).append(node)
        found: dict[ast.AST, LiveRange] = {}
        for nodes in groups.values():
            shared = []
            for steps in zip(*map(self._paths.__getitem__, nodes), strict=False):
                block, is_loop = steps[0]
                # A read that no assignment is sure to precede may want an earlier turn's value.
                if is_loop and not self._unsure.isdisjoint(nodes):
                    break
                if any(other is not block for other, _ in steps):
                    break
                shared.append(block)
            stores = [n for n in nodes if isinstance(n, ast.arg) or isinstance(n.ctx, ast.Store)]
            name = nodes[0].arg if isinstance(nodes[0], ast.arg) else nodes[0].id
            found |= dict.fromkeys(nodes, LiveRange(name, shared[-1], stores))
        return found

    def _root(self, node: _Store) -> _Store:
        while node in self._parents:
            node = self._parents[node]
        return node

    def _join(self, name: ast.Name, state: _Reaching) -> None:
        self._paths[name] = self._path
        for store in state[name.id]:
            if store is None:
                self._unsure.add(name)
            elif (ours := self._root(name)) is not (theirs := self._root(store)):
                self._parents[ours] = theirs

    def _visit(self, node: ast.AST, state: _Reaching) -> _Reaching:
        """A simple statement or an expression: its reads, and then its assignments."""
        names = [n for n in nodes_in(node) if isinstance(n, ast.Name) and n.id in state]
        stores = [name for name in names if isinstance(name.ctx, ast.Store)]
        for name in names:
            if name not in stores or isinstance(node, ast.AugAssign):
                self._join(name, state)
        self._paths |= dict.fromkeys(stores, self._path)
        return state | {name.id: frozenset({name}) for name in stores}

    def _assign(self, targets: list[ast.expr], state: _Reaching) -> _Reaching:
        """From left to right: in `i, items[i] = 2, 5`, the index is 2."""
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                state = self._assign(target.elts, state)
            else:
                state = self._visit(target, state)
        return state

    def _block(self, body: Body, state: _Reaching, loop: ast.stmt | None) -> _Reaching | None:
        outer, self._path = self._path, (*self._path, (body, loop is not None))
        if isinstance(loop, ast.For):
            state = self._visit(loop.target, state)
        end = self._statements(body, state)
        self._path = outer
        return end

    def _statements(self, body: Body, state: _Reaching | None) -> _Reaching | None:
        for node in body:
            if state is None:
                break
            match node:
                case ast.If(test, first, second):
                    self._visit(test, state)
                    ends = self._block(first, state, None), self._block(second, state, None)
                    state = _either(*ends)
                case ast.For() | ast.While():
                    state = self._loop(node, state)
                case ast.Break() | ast.Continue():
                    self._exits[-1][type(node)].append(state)
                    state = None
                case ast.AnnAssign(value=None):
                    pass
                case ast.Assign(targets, value):
                    state = self._assign(targets, self._visit(value, state))
                case _:
                    after = self._visit(node, state)
                    state = None if isinstance(node, ast.Return) else after
        return state

    def _loop(self, node: ast.For | ast.While, state: _Reaching) -> _Reaching | None:
        if isinstance(node, ast.For):
            self._visit(node.iter, state)
        while True:
            if isinstance(node, ast.While):
                self._visit(node.test, state)
            self._exits.append({ast.Break: [], ast.Continue: []})
            end, exits = self._block(node.body, state, node), self._exits.pop()
            if (again := _either(state, end, *exits[ast.Continue])) == state:
                return _either(state, *exits[ast.Break])
            state = again or state
