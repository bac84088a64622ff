import pytest

import lact
from tests.support import named_triples


class Imported:
    def __init__(self, folder, report):
        self.folder, self.report, self.graph = folder, report, lact.load_graph(folder)
        self.triples = {triple for split in self.graph.triples for triple in named_triples(self.graph, split)}
        entities, attributes = self.graph.entities.ids, self.graph.attributes.ids
        self.values = {(entities[e], attributes[a]): v for e, a, v in self.graph.all_values().tolist()}
        self.remarks = " | ".join(" ".join(map(str, remark.values())) for remark in report["remarks"])

    def ask(self, query):
        return {answer["id"] for answer in lact.ask(self.folder, query)["answers"]}


@pytest.fixture
def load(tmp_path_factory):
    """Import files given as {name: content}, or one CSV file's content."""

    def run(files, into=None, **options):
        folder = tmp_path_factory.mktemp("files")

        def written(contents):
            for name, content in contents.items():
                (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
            return [folder / name for name in contents]

        paths = written(files if isinstance(files, dict) else {"data.csv": files})
        options |= {name: written(options[name]) for name in ("labels", "values") if name in options}
        if into:
            return Imported(into.folder, lact.update_graph(into.folder, paths, **options))
        return Imported(folder / "graph", lact.import_graph(paths, folder / "graph", **options))

    return run
