"""The benchmarks, served from loopback in their sources' own formats."""

import hashlib
import io
import json
import pickle
import tarfile
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler

import pytest

import lact
from lact.graph import sources
from lact.graph.betae import load_mapping
from tests.support import named_triples

SPLITS = {
    "train": [("/m/a", "/film/film/directed_by", "/m/b"), ("/m/c", "/film/film/genre", "/m/a")],
    "valid": [("/m/c", "/film/film/directed_by", "/m/b")],
    "test": [("/m/a", "/film/film/genre", "/m/c")],
}


def betae_folder(forward, backward):
    entities = ["/m/a", "/m/b", "/m/c"]
    relations = ["/film/film/directed_by", "/film/film/genre"]
    directions = [way.format(name) for name in relations for way in (forward, backward)]
    files = {
        "id2ent.pkl": pickle.dumps(dict(enumerate(entities))),
        "id2rel.pkl": pickle.dumps(dict(enumerate(directions))),
        "test-queries.pkl": pickle.dumps(defaultdict(set, {("e", ("r",)): {(0, (2,)), (2, (3,))}})),
    }
    for split, triples in SPLITS.items():
        rows = [(entities.index(h), 2 * relations.index(r), entities.index(t)) for h, r, t in triples]
        files[f"{split}.txt"] = "".join(f"{h}\t{r}\t{t}\n{t}\t{r + 1}\t{h}\n" for h, r, t in rows).encode()
    return files


def betae_archive():
    freebase, nell = betae_folder("+{}", "-{}"), betae_folder("{}", "{}_reverse")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for folder, files in {
            "FB15k-betae": freebase,
            "FB15k-237-betae": freebase,
            "NELL-betae": nell,
        }.items():
            for name, data in files.items():
                archive.writestr(f"{folder}/{name}", data)
        archive.writestr("FB15k-q2b/train.txt", "another benchmark")
    return content.getvalue()


def table(triples, ending="\n"):
    return "".join("\t".join(triple) + ending for triple in triples).encode()


def fb237_archive():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for split, triples in SPLITS.items():
            data = table(triples + [("/m/a", "/film/film/genre", "/m/unseen")] * (split == "test"), "\r\n")
            member = tarfile.TarInfo(f"{split}.txt")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def yago(*facts):
    def term(text):
        return text if text[0] == '"' else f"<http://yago-knowledge.org/resource/{text}>"

    return "".join(" ".join(map(term, fact.split())) + " .\n" for fact in facts).encode()


XSD = "^^<http://www.w3.org/2001/XMLSchema#{}>".format
FILES = {
    "betae": betae_archive(),
    "freebase_labels": '/m/a\tAmélie\n/m/b\t"Weird Al" Yankovic\n/m/c\tCrime\n'.encode(),
    "fb237_triples": fb237_archive(),
    "fb237_values_train": b"0,1,2\na,film.film.initial_release_date,2001.25\n",
    "fb237_values_valid": b"0,1,2\nb,people.person.height_meters,1.83\n",
    "fb237_values_test": b"0,1,2\nunseen,location.location.area,15763.18\n",
    "yago_triples": yago(
        "Plato influences Cato_(elder)", "Plato wasBornIn Athens,_GR", "Cato_(elder) likes Plato"
    ),
    "yago_valid": yago("Plato wasBornIn Athens,_GR"),
    "yago_test": yago("Cato_(elder) likes Plato"),
    "yago_values": yago(
        f'Plato wasBornOnDate "1946-06-14"{XSD("date")}',
        f'Plato diedOnDate "348-##-##"{XSD("date")}',
        f'Cato_(elder) diedOnDate "06##-##-##"{XSD("date")}',
        f'Athens,_GR hasLatitude "-37.5"{XSD("double")}',
    ),
    "yago_values_train": b"Plato wasBornOnDate 1946.0614\nCato_(elder) diedOnDate 600.0\n",
    "yago_values_valid": b"Plato diedOnDate 348.0\n",
    "yago_values_test": b"Athens,_GR hasLatitude -37.5\n",
    **{f"codex_{split}": table([(f"Q{n}", "P1", "Q9")]) for n, split in enumerate(SPLITS)},
    "codex_relation_labels": json.dumps({"P1": {"label": "studies", "description": ""}}).encode(),
    "codex_entity_labels": json.dumps({"Q0": {"label": "Euler"}, "Q9": {"label": ""}}).encode(),
}


@pytest.fixture
def mirror(serve, monkeypatch, tmp_path):
    """Point every source at loopback, under the same kind of checksum. Yields the files and the requests."""
    files, requests = dict(FILES), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(name := self.path[1:])
            self.send_response(200 if name in files else 404)
            self.end_headers()
            self.wfile.write(files.get(name, b""))

    address = serve(Handler)
    for name, source in sources.SOURCES.items():
        kind, data = source.checksum.split(":")[0], FILES[name]
        digest = hashlib.sha1(b"blob %d\0" % len(data) + data) if kind == "git" else hashlib.new(kind, data)
        monkeypatch.setitem(
            sources.SOURCES, name, sources.Source(f"{address}/{name}", f"{kind}:{digest.hexdigest()}")
        )
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / name)
    monkeypatch.delenv("LACT_DATA", raising=False)
    return files, requests


@pytest.mark.parametrize("name", ["fb15k", "fb15k-237", "nell995"])
def test_a_query_benchmark_comes_with_its_official_queries_and_downloads_once(mirror, name, tmp_path):
    graph = lact.load_graph(name)
    assert {split: named_triples(graph, split) for split in SPLITS} == SPLITS
    if name != "nell995":
        assert graph.entities.labels == ["Amélie", '"Weird Al" Yankovic', "Crime"]
        assert graph.relations.labels == ["film film directed by", "film film genre"]
    mirror[1].clear()
    assert lact.evaluate(name)["types"]["1p"]["queries"] == 2
    assert mirror[1] == []


def test_fb15k_237_has_its_values(mirror):
    graph = lact.load_graph("fb15k-237")
    assert [graph.values[split]["value"].tolist() for split in SPLITS] == [[2001.25], [1.83], [15763.18]]
    assert graph.outsiders == ["/m/unseen"]


def test_yago15k(mirror):
    graph = lact.load_graph("yago15k")
    assert named_triples(graph, "train") == [("Plato", "influences", "Cato_(elder)")]
    assert named_triples(graph, "valid") == [("Plato", "wasBornIn", "Athens,_GR")]
    assert [graph.values[split]["value"].tolist() for split in SPLITS] == [[1946 + 165 / 365], [348], [-37.5]]


def test_codex_s(mirror):
    graph = lact.load_graph("codex-s")
    assert (graph.entities.labels, graph.relations.labels) == (["Euler", "Q9", "Q1", "Q2"], ["studies"])


@pytest.mark.parametrize("source", ["codex_test", "codex_entity_labels"])
def test_a_changed_or_missing_file_is_refused_and_not_kept(mirror, source):
    files, _ = mirror
    files[source] += b" "
    with pytest.raises(lact.LactError, match="checksum"):
        lact.load_graph("codex-s")
    del files[source]
    with pytest.raises(lact.LactError, match="Could not download"):
        lact.load_graph("codex-s")
    files[source] = FILES[source]
    assert len(lact.load_graph("codex-s").entities) == 4


@pytest.mark.parametrize("directions", [("+{}", "-{}"), ("{}", "{}_reverse")])
def test_an_unpacked_betae_folder(tmp_path, directions):
    for name, data in betae_folder(*directions).items():
        (tmp_path / name).write_bytes(data)
    graph = lact.load_graph(tmp_path)
    assert {split: named_triples(graph, split) for split in SPLITS} == SPLITS
    assert lact.describe(graph)["official_queries"] == ["test"]


def test_a_pickle_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "id2ent.pkl").write_bytes(pickle.dumps({0: Touch()}))
    with pytest.raises(lact.LactError, match="only plain containers"):
        load_mapping(tmp_path / "id2ent.pkl")
    assert not (tmp_path / "touched").exists()
