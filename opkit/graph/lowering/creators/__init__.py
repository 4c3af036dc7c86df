"""The registry from a type of ONNX node to operators."""

from opkit.graph.lowering.creators import arithmetic, functions, movement, products, rows
from opkit.graph.lowering.creators.declared import declared_creator
from opkit.graph.lowering.creators.registry import CREATORS, Lowering

__all__ = ["CREATORS", "Lowering", "declared_creator"]
_DECLARING = arithmetic, functions, movement, products, rows
