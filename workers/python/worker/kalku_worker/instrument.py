"""Compiles a file with a probe at each site, for the baseline. reach.py is what the probes call."""

import ast
import marshal
from dataclasses import dataclass, field

from . import loop_guard, reach, units
from .protocol import Site
from .sites import Declaration, FileSites, Function, Trigger, first_line, identity

_ORDERINGS: dict[type[ast.cmpop], str] = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}


@dataclass
class Infection:
    """The keys of the sites whose probes tell whether the wekufe would have given another result.

    A chained comparison is not among them: its wekufe can change which of its operands are evaluated.
    """

    # Those that give another result only with equal sides.
    when_equal: set[int] = field(default_factory=set)
    # Those that give another result whenever they run.
    always: set[int] = field(default_factory=set)


def instrument(
    found: FileSites, sites: list[Site], entries: units.Keys, path: str, infection: Infection
) -> reach.Probed:
    """Adds the file's keys to infection. The syntax tree is rewritten in place."""
    probes = _Probes()
    for site in sites:
        for trigger in found.triggers[identity(site)]:
            match site["spell"], trigger:
                case "compare", ast.Compare(_, [operator]) as ordering if type(operator) in _ORDERINGS:
                    probes.orderings[ordering] = site["key"]
                    infection.when_equal.add(site["key"])
                case ("compare", ast.Compare(_, [_])) | ("negate", _):
                    infection.always.add(site["key"])
            probes.keys.setdefault(trigger, []).append(site["key"])
    probes.visit(found.source.tree)
    units.add_probes(found.source.tree, entries)
    loop_guard.add_probes(found.source.tree)
    code = compile(found.source.tree, path, "exec", dont_inherit=True)
    defaults = {first_line(node): keys for node, keys in probes.keys.items() if isinstance(node, Function)}
    keys = [site["key"] for site in sites] + [key for same_name in entries.values() for key in same_name]
    return reach.Probed(marshal.dumps(code), keys, defaults)


class _Probes(ast.NodeTransformer):
    def __init__(self) -> None:
        self.keys: dict[Trigger, list[int]] = {}
        self.orderings: dict[ast.Compare, int] = {}

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        probed = self.generic_visit(node)
        if isinstance(node, ast.match_case) and node in self.keys:
            node.guard = self._after_probes(node, node.guard or ast.copy_location(ast.Constant(True), node.pattern))
        elif isinstance(node, Function) and node in self.keys:
            probes = self._after_probes(node, ast.copy_location(ast.Constant(None), node))
            node.body.insert(ast.get_docstring(node) is not None, ast.copy_location(ast.Expr(probes), node))
        elif isinstance(node, ast.expr) and node in self.keys:
            probed = self._after_probes(node, self._watched(node))
        if isinstance(node, ast.stmt) and Declaration(node) in self.keys:
            probes = self._after_probes(Declaration(node), ast.copy_location(ast.Constant(None), node))
            return [ast.copy_location(ast.Expr(probes), node), probed]
        return probed

    def _watched(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Compare) or node not in self.orderings:
            return node
        operands = _call(reach.WATCH, (self.orderings[node],), [node.left, *node.comparators], at=node)
        relation = ast.Attribute(ast.Name(reach.OPERATORS, ast.Load()), _ORDERINGS[type(node.ops[0])], ast.Load())
        comparison = ast.Call(relation, [ast.Starred(operands, ast.Load())], [])
        return ast.fix_missing_locations(ast.copy_location(comparison, node))

    def _after_probes(self, trigger: Trigger, value: ast.expr) -> ast.expr:
        # A probe returns None, so `probe or value` is the value, and its truth is not asked an extra time.
        probes = [_call(reach.MARK, (key, reach.REACHED), [], at=value) for key in self.keys[trigger]]
        return ast.copy_location(ast.BoolOp(ast.Or(), [*probes, value]), value)


def _call(name: str, constants: tuple[int, ...], operands: list[ast.expr], at: ast.expr) -> ast.expr:
    function = ast.copy_location(ast.Name(name, ast.Load()), at)
    arguments = [ast.copy_location(ast.Constant(constant), at) for constant in constants]
    return ast.copy_location(ast.Call(function, [*arguments, *operands], []), at)
