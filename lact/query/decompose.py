"""Binary tree decomposition (LACT section 4.2), union merging (Appendix B) and difficulty (Table S1)."""

from collections import Counter
from typing import Literal, NamedTuple

from lact.query.tree import (
    ANYTHING,
    And,
    Compare,
    Entity,
    Not,
    Or,
    Project,
    Query,
    combine,
    map_children,
    signature,
)

Operation = Literal["project", "and", "and not", "or", "not", "anything", "compare"]

DIFFICULTIES = {1: "easy", 2: "medium", 3: "hard"}


class Step(NamedTuple):
    """An operand is an entity, or the position (from 0) of the earlier step whose result it is."""

    operation: Operation
    operands: tuple[Entity | int, ...]
    relation: int = -1
    condition: Compare | None = None


def merge_unions(query: Query) -> Query:
    """Apply (A and B) or (A and C) = A and (B or C) throughout (Eq. 7)."""
    query = map_children(query, merge_unions)
    if not isinstance(query, Or):
        return query
    if ANYTHING in query.branches:
        return ANYTHING
    return _factor([_conjuncts(branch) for branch in query.branches])


def _conjuncts(query: Query) -> dict[str, Query]:
    return {signature(part): part for part in (query.branches if isinstance(query, And) else [query])}


def _factor(branches: list[dict[str, Query]]) -> Query:
    """The union of conjunctions, with the most widely shared conjuncts taken out first."""
    merged: list[Query] = []
    while branches:
        ((key, count),) = Counter(key for branch in branches for key in branch).most_common(1)
        if count == 1:
            break
        sharing = [branch for branch in branches if key in branch]
        branches = [branch for branch in branches if key not in branch]
        common = {k: part for k, part in sharing[0].items() if all(k in branch for branch in sharing)}
        rests = [{k: part for k, part in branch.items() if k not in common} for branch in sharing]
        # A branch with nothing left absorbs the others: A or (A and B) = A.
        merged.append(combine(And, [*common.values(), *([_factor(rests)] if all(rests) else [])]))
    return combine(Or, merged + [combine(And, branch.values()) for branch in branches])


def decompose(query: Query) -> list[Step]:
    """The steps of the binary tree, level by level from the leaves. The last gives the answers."""
    steps: list[Step] = []
    levels: list[int] = []

    def add(
        operation: Operation, *operands: Entity | int, relation: int = -1, condition: Compare | None = None
    ) -> int:
        steps.append(Step(operation, operands, relation, condition))
        levels.append(
            1 + max([0 if isinstance(each, Entity) else levels[each] for each in operands], default=0)
        )
        return len(steps) - 1

    def visit(node: Query) -> Entity | int:
        if isinstance(node, Entity):
            return node
        if isinstance(node, Project):
            return add("project", visit(node.source), relation=node.relation)
        if isinstance(node, Compare):
            return add("compare", condition=node)
        if isinstance(node, Not):
            return add("not", visit(node.branch))
        if not node.branches:
            return add("anything")
        # A negated branch folds into its intersection, which must start from a positive one.
        folds = [isinstance(node, And) and isinstance(branch, Not) for branch in node.branches]
        if all(folds):
            folds[0] = False
        operands = [
            (fold, visit(branch.branch if fold and isinstance(branch, Not) else branch))
            for fold, branch in zip(folds, node.branches, strict=True)
        ]
        (_, result), *others = sorted(operands, key=lambda operand: operand[0])
        for fold, operand in others:
            result = add("or" if isinstance(node, Or) else "and not" if fold else "and", result, operand)
        return result

    visit(merge_unions(query))
    position = {old: new for new, old in enumerate(sorted(range(len(steps)), key=levels.__getitem__))}
    return [
        step._replace(operands=tuple([x if isinstance(x, Entity) else position[x] for x in step.operands]))
        for step in map(steps.__getitem__, position)
    ]


def difficulty(steps: list[Step]) -> int:
    """1 (easy) for up to two steps, 2 (medium) for three, 3 (hard) for more."""
    return min(max(len(steps) - 1, 1), 3)
