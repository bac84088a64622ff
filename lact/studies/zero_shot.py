"""An untuned language model that is given ChainsFormer's chains, without the names of entities."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lact.answer.backend import Request
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.answer.speaker import Speaker
from lact.corpus.wording import Wording
from lact.errors import LactError
from lact.pipeline.configure import configure, within_context
from lact.store.run import key_of
from lact.studies.chains import error_table, lower_error
from lact.studies.claims import Findings, Scores
from lact.studies.numeric_lab import NumericLab
from numeric.facts import Floats, Values, by_attribute
from numeric.retrieval import NO_HOP

_NUMBER = re.compile(r"-?\d+(?:,\d{3}\b)*(?:\.\d+)?(?:[eE][+-]?\d{1,2}\b)?")
_REPLY_TOKENS = 12


def zero_shot(lab: NumericLab) -> Findings:
    settings = configure(AnswerSettings, lab.preset.zero_shot)
    if not settings.model:
        raise LactError("zero_shot needs a model. With a server, it gives the tokenizer.")
    model = Model.find(settings.model)
    prompting = model.prompting.model_copy(
        update={"max_tokens": settings.max_tokens or model.prompting.max_tokens}
    )
    speaker = Speaker(replace(model, prompting=within_context(prompting, model.base)), settings)
    chosen = np.random.default_rng(0).permutation(len(lab.queries))[: lab.preset.zero_shot_values]
    queries = lab.queries[chosen]
    requests, copied = zip(*_requests(lab, speaker, queries), strict=True)
    replies = _replies(lab, speaker, list(requests))

    known = by_attribute(lab.graph.values["train"], len(lab.graph.attributes))
    medians, low, high = np.array([np.quantile(known[each], [0.5, 0, 1]) for each in queries["attribute"]]).T
    numbers = np.array(
        [float(match[0].replace(",", "")) if (match := _NUMBER.search(text)) else np.nan for text in replies]
    )

    def misses(guesses: Floats) -> Scores:
        return lab.misses(np.where(np.isnan(guesses), medians, guesses.clip(low, high)), queries)[None]

    errors = {
        "ChainsFormer": lab.errors()[:, chosen],
        settings.model: misses(numbers),
        "copying the prompt's first value": misses(np.array(copied)),
        "the median": misses(medians),
    }
    return Findings(
        f"A zero-shot language model on {lab.name} (ChainsFormer Table VIII)",
        [lower_error("ChainsFormer beats a language model", errors["ChainsFormer"], errors[settings.model])],
        [
            error_table(lab, errors, ["ChatGPT-3.5-turbo", "ChatGPT-4.0-turbo"]),
            f"On {len(queries)} test values. Replies are held to the training range. The median stands in "
            f"for a reply without a number, of which there are {np.isnan(numbers).sum()}.",
        ],
    )


def _requests(lab: NumericLab, speaker: Speaker, queries: Values) -> Iterator[tuple[Request, float]]:
    """The weightiest chains that fit, and the value of the first. Attributes are worded as relations are."""
    predictor, codec, names = lab.predictor(), speaker.codec, lab.graph.vocabulary
    relations = Wording(names, codec.reserved).relations
    attributes = Wording(names._replace(relations=names.attributes), codec.reserved).relations[::2]
    facts, room = predictor.facts, speaker.model.prompting.max_tokens - codec.overhead - _REPLY_TOKENS
    for query in queries[:, None]:
        batch, asked = predictor.predict(query), attributes[query["attribute"][0]]
        lines, shown = [], np.argsort(-batch.weights, kind="stable")[: lab.preset.zero_shot_chains]
        for chain in shown:
            path = [relations[hop] for hop in batch.chains.relations[chain, ::-1] if hop != NO_HOP]
            source = batch.chains.source[chain]
            known = " of ".join([attributes[facts.attribute[source]], *path, "X"])
            lines.append(f"{known}: {facts.value[source]:.6g}\n")
        question, lead = f"Estimate the {asked} of X as one number.\n", f"{asked} of X:"
        while lines and codec.count("".join([*lines, question, lead])) > room:
            lines.pop()
        first = facts.value[batch.chains.source[shown[0]]] if lines else np.nan
        yield Request("".join([*lines, question]), _REPLY_TOKENS, lead), first


def _replies(lab: NumericLab, speaker: Speaker, requests: list[Request]) -> list[str]:
    inputs = speaker.settings.model_dump() | {"requests": key_of({"all": requests})}
    stage = f"zero-shot-{key_of(inputs)}"
    if not lab.run.has(stage, inputs):
        size = speaker.backend.chunk_size
        chunks = (requests[start : start + size] for start in range(0, len(requests), size))
        replies = [each.text for chunk in chunks for each in speaker.backend.generate(chunk, None)]
        with lab.run.writing(stage, inputs) as folder:
            (folder / "replies.json").write_text(json.dumps(replies))
    return list(json.loads((lab.run.path(stage) / "replies.json").read_bytes()))
