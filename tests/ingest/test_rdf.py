import pytest
from pyoxigraph import RdfFormat, parse, serialize

from lact import LactError

EX = "http://example.org/"
TURTLE = f"""
@prefix : <{EX}> . @prefix other: <http://example.com/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix foaf: <http://xmlns.com/foaf/0.1/> .
:ann :knows :bob, other:bob, :cy ; :age 34 ; :status "active"@en ; foaf:name "Ann" ; :vip true .
:cy rdfs:label "Cyrille"@fr, "Cyril"@en-GB ; :born "-0044"^^xsd:gYear ;
  :age "old"^^xsd:integer, "INF"^^xsd:double .
:knows rdfs:label "is a friend of" .
"""


def test_literals_become_values_labels_and_texts(load):
    imported = load({"data.ttl": "\ufeff" + TURTLE})
    assert imported.values == {(EX + "ann", EX + "age"): 34, (EX + "cy", EX + "born"): -44}
    assert imported.ask('^status("active") and ^vip("true") and ^"is a friend of"("Cyril")') == {EX + "ann"}
    assert imported.graph.notes.dates == [EX + "born"]
    for remark in ("left out 2 values of", "1 language tags", '"Cyril", not "Cyrille"'):
        assert remark in imported.remarks
    assert load({"data.ttl": TURTLE}, language="fr").ask('"Cyrille"') == {EX + "cy"}


def test_a_local_name_must_be_unique(load):
    imported = load({"data.ttl": TURTLE})
    assert imported.ask('"cy"') == imported.ask("SELECT ?x { ?x rdfs:label 'Cyril' }") == {EX + "cy"}
    with pytest.raises(LactError, match=f'"http://example.com/bob", "{EX}bob"'):
        imported.ask('"bob"')
    assert imported.ask("SELECT ?x { ?x :knows other:bob }") == {EX + "ann"}


def test_a_text_does_not_hide_the_entity_that_it_names(load):
    imported = load({"data.ttl": TURTLE})
    assert len(imported.ask('knows("Ann")')) == 3
    assert imported.ask('^name("Ann")') == imported.ask('SELECT ?x { ?x foaf:name "Ann" }') == {EX + "ann"}


@pytest.mark.parametrize(("name", "syntax"), [("a.nt", RdfFormat.N_TRIPLES), ("a.rdf", RdfFormat.RDF_XML)])
def test_every_syntax_gives_one_graph(load, name, syntax):
    content = serialize(list(parse(TURTLE, RdfFormat.TURTLE))[::-1], format=syntax)
    assert load({name: content}).graph.fingerprint == load({"a.ttl": TURTLE}).graph.fingerprint


def test_blank_nodes_belong_to_their_file(load):
    files = {
        "a.ttl": "<a> <home> _:x . _:x <town> <Oslo> .",
        "b.ttl": "</m/b> <home> _:x, [ <town> <Rome> ] .",
    }
    imported = load(files)
    assert imported.ask('town(home("a"))') == {"Oslo"} and imported.ask('town(home("/m/b"))') == {"Rome"}
    assert load(files).graph.fingerprint == load(files, into=imported).graph.fingerprint


def test_nested_xml_entities_are_refused(load):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(7))
    root = '<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Description><value>&e7;</value></Description></RDF>'
    with pytest.raises(LactError, match="entit"):
        load({"a.rdf": f'<!DOCTYPE RDF [<!ENTITY e0 "ha">{entities}]>{root}'})
