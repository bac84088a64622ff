"""Real token counts of test prompts: grouped against one (h, r, t) for each fact, and against the limit."""

import cyclopts

import lact
from lact.corpus.prompter import Prompter
from lact.corpus.settings import SMALL_MODEL, PromptSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.pipeline.queries import sample_cases
from lact.report.tables import print_table


def main(graph: str = "fb15k-237", per_type: int = 100, model: str = SMALL_MODEL) -> None:
    loaded, codec = lact.load_graph(graph), Codec(model)
    queries = [case.query for case in sample_cases(loaded, "test", per_type, seed=0)]

    def prompter(settings: PromptSettings) -> Prompter:
        return Prompter(loaded.vocabulary, loaded.edges("train"), settings, Templates.load(settings), codec)

    rows = []
    for limit in (4096, 1024, 384):
        ours = prompter(PromptSettings(max_tokens=limit))
        papers = prompter(PromptSettings(max_tokens=limit, over_limit="drop", fact_format="triples"))
        grouped = plain = lost = 0
        for query in queries:
            prompt = ours.prompt(query)
            tokens = len(codec.encode_prompt(prompt.text)) if prompt else limit
            if prompt is None or tokens + prompt.completion_tokens > limit:
                lost += 1
                continue
            same_facts = ours.wording.triple_facts(prompt.facts)
            grouped += tokens
            plain += len(
                codec.encode_prompt(ours.templates.render_prompt(same_facts, ours.wording.question(query)))
            )
        dropped = sum(papers.prompt(query) is None for query in queries)
        means = [f"{total / (len(queries) - lost):.0f}" for total in (grouped, plain)]
        rows.append([str(limit), *means, f"{grouped / plain:.2f}", str(lost), str(dropped)])
    print(f"{len(queries)} test queries")
    print_table(["limit", "grouped", "(h, r, t)", "ratio", "lost", "lost by the paper's rule"], rows)


if __name__ == "__main__":
    cyclopts.run(main)
