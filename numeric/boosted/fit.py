"""Fitting every attribute's model on the training values."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from lact.graph.graph import Graph
from numeric.boosted.folds import make_folds
from numeric.boosted.model import AttributeModel, BoostedModel, companion_values
from numeric.boosted.opinions import Opinions
from numeric.boosted.regression import Lines, Regression, fit_lines, fit_regression
from numeric.boosted.scales import Scales
from numeric.boosted.scope import Scope, fit_scope
from numeric.boosted.summary import Summariser
from numeric.boosted.traits import traits_of
from numeric.boosted.weigher import distribution, fit_weigher
from numeric.facts import Facts, Floats, Values, by_attribute, column_of, gather_facts, trained_attributes
from numeric.intervals import Errors
from numeric.settings import NumericSettings

log = logging.getLogger(f"lact.{__name__}")

# So many values are learned from: of one attribute, and of all. Every value is still a source.
_MOST_ROWS, _MOST_IN_ALL = 10_000, 200_000
_SCOPE_ROWS, _COMPANIONS = 8000, 6


class Crossed(NamedTuple):
    """One attribute's training values, each predicted without it."""

    values: Floats
    centres: Floats
    widths: Floats


class _Prepared(NamedTuple):
    rows: Values
    target: Floats
    lines: Lines
    opinions: Opinions
    columns: Floats


def fit_boosted(graph: Graph, settings: NumericSettings) -> tuple[BoostedModel, list[Crossed]]:
    """Its shares and errors are left for `numeric.calibration` to set."""
    count, train, seed = trained_attributes(graph), graph.values["train"], settings.seed
    facts = gather_facts(graph, edges=settings.edges, values="train")
    scales = Scales.fit(by_attribute(train, count))
    summariser = Summariser(facts, scales.scaled(facts.attribute, facts.value), settings)
    most = min(_MOST_ROWS, max(_MOST_IN_ALL // count, 100))

    def prepare(attribute: int) -> _Prepared:
        rows = np.random.default_rng([seed, attribute]).permutation(train[train["attribute"] == attribute])[
            :most
        ]
        summary, target = summariser.summarise_all(rows["entity"]), scales.scaled(attribute, rows["value"])
        lines, opinions = fit_lines(
            summary, attribute, target, make_folds(len(rows)), settings.same_attribute
        )
        return _Prepared(rows, target, lines, opinions, lines.columns(summary))

    def regress(attribute: int) -> tuple[Regression, Floats, Floats]:
        rows, target, lines, opinions, columns = prepared[attribute]
        weighed = distribution(opinions.estimate, weigher.weigh(opinions, attribute))
        held, rounds = (
            traits_of(facts.edges, rows["entity"]),
            settings.rounds * (settings.method != "chainsformer"),
        )
        return fit_regression(lines, weighed, columns, held, target, make_folds(len(rows)), rounds, seed)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        log.info("Measuring how well each chain estimates each of %d attributes.", count)
        prepared = list(pool.map(prepare, range(count)))
        asked = np.concatenate([each.rows["attribute"] for each in prepared])
        targets = np.concatenate([each.target for each in prepared])
        weigher = fit_weigher(
            Opinions.joined([each.opinions for each in prepared]), asked, targets, count, seed
        )
        log.info("Fitting trees.")
        regressions, centres, widths = map(list, zip(*pool.map(regress, range(count)), strict=True))
        log.info("Finding where each attribute applies.")
        scopes = list(
            pool.map(lambda attribute: _scope(facts, scales, regressions, attribute, seed), range(count))
        )
    models = [
        AttributeModel(*parts, Errors.of(np.zeros(1), False), np.array([1.0, 0]))
        for parts in zip(regressions, scopes, strict=True)
    ]
    crossed = [
        Crossed(each.rows["value"], *rest) for each, *rest in zip(prepared, centres, widths, strict=True)
    ]
    return BoostedModel(scales, weigher, models, np.array([len(graph.relations)])), crossed


def _scope(facts: Facts, scales: Scales, regressions: list[Regression], attribute: int, seed: int) -> Scope:
    random = np.random.default_rng([seed, attribute])
    everyone = random.permutation(np.union1d(facts.edges.group_source, facts.entity))
    has = ~np.isnan(column_of(facts, attribute, everyone))
    # A rare attribute keeps all its holders.
    entities = random.permutation(np.append(everyone[has][: _SCOPE_ROWS // 2], everyone[~has][:_SCOPE_ROWS]))
    beside = np.bincount(facts.attribute[np.isin(facts.entity, everyone[has])], minlength=len(regressions))
    beside[attribute] = 0
    companions = np.argsort(-beside, kind="stable")[: min(_COMPANIONS, np.count_nonzero(beside))].astype(
        np.int32
    )
    held = traits_of(facts.edges, entities)
    values = companion_values(facts, scales, regressions, companions, entities, held)
    return fit_scope(held, ~np.isnan(column_of(facts, attribute, entities)), companions, values, seed)
