"""Which of a PyMC model's free variables are hyperparameters, read from its graph."""

from collections.abc import Iterable, Iterator
from typing import Any

import pymc as pm
import pytensor.scalar as ps
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Shape, Shape_i

_UNBOUNDED = (None, "zerosum", "ordered")  # Transforms of variables that are no scale or share.


def transform_name(model: pm.Model, variable: Any) -> str | None:
    transform = model.rvs_to_transforms[variable]
    return transform and getattr(transform, "name", type(transform).__name__)


def upstream(model: pm.Model, expressions: Iterable[Any]) -> Iterator[Any]:
    """What the values of `expressions` are made of, as far back as the model's own random variables."""
    stops, seen, waiting = set(model.basic_RVs), set(), list(expressions)
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            yield each
            if each not in stops and each.owner and not isinstance(each.owner.op, Shape | Shape_i):
                waiting += each.owner.inputs


def sources(model: pm.Model, expressions: Iterable[Any]) -> set[Any]:
    return set(upstream(model, expressions)) & set(model.free_RVs)


def parents(model: pm.Model, variable: Any) -> set[Any]:
    return sources(model, variable.owner.inputs)


def find_hyperparameters(model: pm.Model, sizes: dict[str, int]) -> list[Any]:
    """Scales and other bounded parameters, whatever a latent variable's prior depends on, and non-centred locations.

    Arrays that have a hierarchical prior, or are multiplied by a scale, are latent at any level.
    """
    above = {each: parents(model, each) for each in model.free_RVs}
    imputed = [each for each in above if f"{each.name.removesuffix('_unobserved')}_observed" in model.named_vars]
    governing = set().union(*(own for each, own in above.items() if each not in imputed))
    bounded = {each for each in above if transform_name(model, each) not in _UNBOUNDED}
    single = {each for each in above if sizes[each.name] == 1}
    nodes = [each.owner for each in ancestors([*model.basic_RVs, *model.potentials]) if each.owner]

    found = {each for each in bounded if not above[each] or each in single or each in governing} - {*imputed}
    for node in nodes:  # A scale that is written as its log.
        if _is(node, ps.Exp | ps.Softplus) and len(inside := sources(model, node.inputs)) == 1:
            found |= inside & single
    products = []
    for node in nodes:
        if _is(node, ps.Mul | ps.TrueDiv) or isinstance(getattr(node.op, "core_op", node.op), Dot):
            factors = [sources(model, [factor]) for factor in node.inputs]
            if any(own and own <= found for own in factors) and (scaled := set().union(*factors) - found):
                products.append((node.outputs[0], scaled))
    standardised = set().union(*(scaled for _, scaled in products)) - single
    found |= {each for each in governing - standardised if each in single or not above[each]}
    for node in nodes:  # The mu of mu + tau * z.
        if _is(node, ps.Add) and (terms := _terms(node.outputs[0])) & {product for product, _ in products}:
            found |= terms & single
    return [each for each in model.free_RVs if each in found]


def _is(node: Any, kinds: Any) -> bool:
    return isinstance(getattr(node.op, "scalar_op", None), kinds)


def _terms(total: Any) -> set[Any]:
    if total.owner and (_is(total.owner, ps.Add) or isinstance(total.owner.op, DimShuffle)):
        return set().union(*map(_terms, total.owner.inputs))
    return {total}


def centred_under(model: pm.Model, hyperparameters: list[Any]) -> dict[str, list[str]]:
    """For each scale, the latent variables whose priors it enters directly. That is what makes a funnel."""
    latent = [each for each in model.free_RVs if each not in hyperparameters]
    found = {scale.name: [each.name for each in latent if scale in parents(model, each)] for scale in hyperparameters}
    scales = [name for name in found if transform_name(model, model[name]) not in _UNBOUNDED]
    return {name: found[name] for name in scales or found if found[name]}
