"""`lact`. A command's module loads only when it is called."""

from lact.cli.shell import launch, new_app

_COMMANDS = {
    "demo": "Fine-tune a small model on the built-in geo graph, score it and ask it a question.",
    "import": "Make a graph from tables or RDF.",
    "update": "Add facts to a graph or a run, without retraining.",
    "info": "List what a graph holds, with queries to try.",
    "queries": "Sample benchmark queries with their answers.",
    "corpus": "Write prompts and completions.",
    "fit": "Fit the link model, which predicts missing edges.",
    "train": "Fine-tune a language model on a graph.",
    "ask": "Answer one query.",
    "answer": "Answer a file of queries.",
    "export": "Write the links that the link model predicts, for review.",
    "serve": "Answer queries over HTTP, with a page to explore them.",
    "numeric": "Train, score and ask a model of the graph's numeric values.",
    "report": "Write a run's scores, training and sample answers as one HTML page.",
    "study": "Run the papers' experiments, and test their claims.",
}
_SHARED = {"import": "import_:import_", "update": "import_:update"}


def main(arguments: list[str] | None = None) -> None:
    app = new_app("lact", "Answer logical queries over incomplete knowledge graphs. To score, use lact-eval.")
    for position, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(
            f"lact.cli.{_SHARED.get(name, f'{name}:{name}')}", name=name, help=summary, sort_key=position
        )
    launch(app, arguments)


if __name__ == "__main__":
    main()
