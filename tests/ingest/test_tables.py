import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import date

import pandas
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lact
from lact import LactError

ROWS = [("007", "knows", "NA"), ("NA", "knows", "Smith, Zoë"), ("7", "likes", "007"), ("7", "knows", "1.0")]
BODY = '007,knows,NA\nNA,knows,"Smith, Zoë"\n7,likes,007\n7,knows,1.0\n'
CLEAN = "head,relation,tail\n" + BODY
TABBED = "".join("\t".join(row) + "\n" for row in ROWS)
FRAME = pandas.DataFrame(ROWS, columns=["subject", "predicate", "object"])

SAVED = {
    "no header": BODY,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "semicolons": "Source;Type;Target\n" + TABBED.replace("\t", ";"),
    "other order": "OBJECT|Subject|predicate\n" + "".join(f"{t}|{h}|{r}\n" for h, r, t in ROWS),
    "spaces": "head , relation, tail \n" + "".join(f' {h} ,  "{r}" , "{t}"  \n' for h, r, t in ROWS),
    "blank rows": "\n" + CLEAN.replace("\n7,", "\n\n  \n,,\n7,"),
    "title": "Who knows whom,,\nExported 1 May, by Ann\n\n" + CLEAN,
    "title without header": "Who knows whom\n" + BODY,
    "Excel's hint": "sep=,\n" + CLEAN,
    "empty column": CLEAN.replace("\n", ",\n"),
    "joined": CLEAN + CLEAN,
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
    "pandas index": FRAME.to_csv(),
    "middle column": "from,verb,to\n" + BODY,
    "tabs": {"data.tsv": TABBED.replace("Smith, Zoë", '"Smith, Zoë"')},
    "gzip": {"data.CSV.GZ": gzip.compress(CLEAN.encode())},
    "bzip2": {"data.tsv.bz2": bz2.compress(TABBED.encode())},
    "xz": {"data.jsonl.xz": lzma.compress(FRAME.to_json(orient="records", lines=True).encode())},
    "parquet": {"data.parquet": FRAME.to_parquet()},
    "two files": {"a.csv": BODY[:13], "b.txt": TABBED[13:]},
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_same_graph(load, saved):
    imported = load(saved)
    assert imported.triples == set(ROWS)
    assert imported.graph.fingerprint == load(CLEAN).graph.fingerprint


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("subject"),
        FRAME.astype("category"),
        pandas.DataFrame(ROWS),
        polars.from_pandas(FRAME),
    ],
)
def test_frames_give_it_too(load, frame, tmp_path):
    lact.import_graph(frame, tmp_path)
    assert lact.load_graph(tmp_path).fingerprint == load(CLEAN).graph.fingerprint


names = st.text('ab,;"\n\t |=0é', min_size=1, max_size=6).filter(lambda text: text == text.strip())


@settings(max_examples=60)
@given(st.lists(st.tuples(names, names, names), min_size=1, max_size=8), st.sampled_from(",;|"))
def test_any_names_survive_a_csv_writer(load, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("head", "relation", "tail"), *rows])
    assert load(text.getvalue()).triples == set(rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "a,b\n", r"data.csv:6: this row has 2 fields"),
        ("a,b\n" + BODY, r"data.csv:1: this row has 2 fields"),
        (CLEAN + "a,b,Smith, J\n", r"data.csv:6: .* Put quotes"),
        (CLEAN + 'a,b,"c\nd,e,f\n', r"data.csv:6: a quote is not closed"),
        (CLEAN + 'a,b,"c\nd,e,"f\n', r"data.csv:6: a quote is not closed"),
        (CLEAN + "\na,,c\n", r'data.csv:7: the column "relation" is empty'),
        (CLEAN + "a,b,\n", r'data.csv:6: the column "tail" is empty'),
        ("person,verb,thing\n" + BODY, r"data.csv:1: .* looks like a header"),
        ("order_id,customer,status\no1,Ann,open\n", r"--key COLUMN"),
        ("source,target,weight\na,b,0.5\n", r"cannot tell what the columns"),
        (
            "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n",
            r"data.csv:1: .*git lfs pull",
        ),
        ({"data.csv.gz": "version https://git-lfs.github.com/spec/v1\n"}, "Git LFS pointer"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
        ("head,relation,tail\n", "no rows"),
        ("a b c\n", "--delimiter"),
        ("a" * (1 << 22), "a line may have"),
        ({"data.csv.gz": gzip.compress(CLEAN.encode())[:-9]}, "cut short"),
        ({"data.csv.zst": b"(\xb5/\xfdnonsense"}, "damaged"),
        ({"data.parquet": FRAME.to_parquet()[:-9]}, "not a whole Parquet file"),
        ({"data.jsonl": '{"head": "a"}\n[1]\n'}, "data.jsonl:2: expected one JSON object"),
        ({"data.jsonl": '{"a":' * 99_999}, "data.jsonl:1: expected one JSON object"),
        ({"data.xlsx": "PK"}, "Save it as CSV"),
        ({"data.ttl": "<a> <b> <c> .\n<a> <b> .\n"}, "data.ttl:2: this is not valid turtle"),
    ],
    ids=lambda each: str(each)[-30:],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_place(load, content, message):
    with pytest.raises(LactError, match=message):
        load(content)


def test_options_name_unusual_columns(load):
    table = "thing,when,person,verb\n" + "".join(f'"{t}",today,{h},{r}\n' for h, r, t in ROWS)
    imported = load(table, head="Person", relation="verb", tail="1")
    assert imported.triples == set(ROWS) and 'do not use ["when"]' in imported.remarks
    assert load("person,verb,thing\n" + BODY, header=True).triples == set(ROWS)
    assert ("person", "verb", "thing") in load("person,verb,thing\n" + BODY, header=False).triples
    assert load({"follows.csv": "source,target,weight\na,b,1\n"}, ignore="weight").triples == {
        ("a", "follows", "b")
    }
    with pytest.raises(LactError, match='--ignore "wieght" names no column'):
        load(CLEAN, ignore="wieght")


ORDERS = """order_id,customer_id,status,total,placed,zip
o1,c1,active,1234.5,2024-01-01,02139
o2,c1,closed,-20,2023-07,
"""


def test_a_table_becomes_edges_and_values_by_its_key(load):
    imported = load({"orders.csv": ORDERS, "people.csv": "id,name,city\nc1,Ann,Oslo\n"}, key="order_id")
    assert imported.triples == {
        *((order, "customer_id", "c1") for order in ("o1", "o2")),
        *[
            ("o1", "status", "active"),
            ("o2", "status", "closed"),
            ("o1", "zip", "02139"),
            ("c1", "city", "Oslo"),
        ],
    }
    totals, dates = {("o1", "total"): 1234.5, ("o2", "total"): -20}, {("o1", "placed"): 2024}
    assert imported.values == totals | dates | {("o2", "placed"): 2023 + 181 / 365}
    assert imported.ask('^status("active") and ^customer_id("Ann")') == {"o1"}
    assert imported.graph.notes.dates == ["placed"]


@pytest.mark.parametrize(
    "saved",
    [
        ORDERS.replace(",", ";").replace("1234.5", "1.234,5").replace("2024-01-01", "01.01.2024"),
        ORDERS.replace("1234.5", '"$1,234.50"').replace("-20", "($20)").replace("2023-07", "July 2023"),
        "Orders,,,,,\n,,,Money,,\n" + ORDERS + "Total,,,1214.5,,\n",
    ],
)
def test_numbers_and_dates_as_people_write_them(load, saved):
    assert load(saved, key="Order ID").graph.fingerprint == load(ORDERS, key="order_id").graph.fingerprint


@pytest.mark.parametrize(
    ("cells", "message", "options", "values"),
    [
        (
            ("1.234", "5"),
            r'data.csv:2: "1.234" in "x" can be read two ways.*--decimal',
            {"decimal": "comma"},
            [1234, 5],
        ),
        (("01/02/2000", "2000"), "--dates dmy or mdy", {"dates": "mdy"}, [2000 + 1 / 366, 2000]),
        (("1.5", "2,5"), r'data.csv:3: "2,5" in "x" is not written like "1.5"', {"links": "x"}, []),
        (
            ("1", "2", "about 3"),
            r'data.csv:4: "about 3" in "x" is not a number.*--links',
            {"ignore": "x"},
            [],
        ),
        (("2001-02-28", "2001-02-29"), r'data.csv:3: "2001-02-29" in "x" is not a date', {"links": "x"}, []),
        (("2001-02-28", "45000"), "is not a date", {"links": "x"}, []),
        (("$1", "€2"), "mixes", {"links": "x"}, []),
    ],
)
def test_an_unclear_value_is_refused_with_its_cure(load, cells, message, options, values):
    table = "id;kind;x\n" + "".join(f"e{n};thing;{cell}\n" for n, cell in enumerate(cells))
    with pytest.raises(LactError, match=message):
        load(table)
    assert [value for _, value in sorted(load(table, **options).values.items())] == values


def test_row_numbers_of_different_kinds_stay_apart_also_after_an_update(load):
    files = {
        "orders.csv": "id,customer_id,qty\n1,2.0,1\n2,1.0,3\n",
        "customers.csv": "id,name,referrer\n1,Ann,\n2,Bob,1\n",
    }
    imported = load(files)
    orders = {("order:1", "customer_id", "customer:2"), ("order:2", "customer_id", "customer:1")}
    assert imported.triples == orders | {("customer:2", "referrer", "customer:1")}
    assert imported.ask('^customer_id("Ann")') == {"order:2"}
    with pytest.raises(LactError, match='"customer:1", "order:1"'):
        imported.ask('"1"')
    updated = load({"new.csv": "ID,Customer ID,qty\n3,1,007\n"}, into=imported)
    assert (
        updated.ask('^customer_id("Ann")') == {"order:2", "order:3"} and updated.values["order:3", "qty"] == 7
    )


def test_numbers_keep_their_spelling_until_they_collide(load):
    imported = load("order_id,customer_id\n101,1\n", key="order_id")
    assert imported.triples == {("101", "customer_id", "1")}
    assert load("order_id,customer_id\n102,101\n103,1\n", into=imported).triples == {
        ("101", "customer_id", "1"),
        ("102", "customer_id", "customer:101"),
        ("103", "customer_id", "1"),
    }


def test_numbers_that_may_be_another_tables_keys_need_their_kind(load):
    files = {"sales.csv": "sale_id,buyer_id\n1,2\n", "users.csv": "user_id,town\n1,Oslo\n2,Rome\n"}
    with pytest.raises(LactError, match="--kind buyer_id=user"):
        load(files, key=["sale_id", "user_id"])
    imported = load(files, key=["sale_id", "user_id"], kind="buyer_id=users")
    assert imported.ask('town(buyer_id("sale:1"))') == {"Rome"}


def test_a_number_is_not_taken_for_a_key_by_its_name_alone(load):
    files = {
        "scores.csv": "id,score,friends,player,customer_id\n1,2,1,7,c1\n2,1,2,8,c1\n",
        "players.csv": "id,score\n7,90\n8,1\n",
        "customers.csv": "customer_id,town\nc1,Oslo\n",
    }
    imported = load(files, key="customer_id")
    assert set(imported.graph.attributes.ids) == {"score", "friends"}
    assert imported.ask('player(^customer_id(^town("Oslo"))) and score > 5') == {"7"}


def test_lists_objects_and_types_of_records(load, tmp_path):
    rows = [
        {
            "id": "a",
            "tags": ["x", "y"],
            "home": {"town": "Oslo"},
            "age": 3.0,
            "vip": True,
            "born": "2000-01-01",
        },
        {"id": "b", "tags": [], "home": {"town": None}, "age": None, "vip": False, "born": None},
    ]
    imported = load({"data.jsonl": "".join(json.dumps(row) + "\n\n" for row in rows)})
    tags = {("a", "tags", "x"), ("a", "tags", "y"), ("a", "home.town", "Oslo")}
    assert imported.triples == tags | {("a", "vip", "true"), ("b", "vip", "false")}
    assert imported.values == {("a", "age"): 3, ("a", "born"): 2000}
    rows[0]["born"] = date(2000, 1, 1)
    for frame in (pandas.DataFrame(rows), polars.DataFrame(rows)):
        lact.import_graph(frame, tmp_path)
        assert lact.load_graph(tmp_path).fingerprint == imported.graph.fingerprint


def test_labels_and_values_from_files_of_their_own(load):
    imported = load(
        CLEAN + "7,age,34\n",
        numbers="age",
        labels={"labels.tsv": "007\tBond\n007\tJames\nknows\tis acquainted with\nnobody\tNobody\n"},
        values={
            "long.csv": "NA,born,44 BC\nNA,height,1\nNA,height,9\nNA,height,2\n7,height,n/a\n7,mood,calm\n",
            "wide.csv": "entity,height,weight\n007,1.8,\nloner,1.5,60\n",
        },
    )
    heights = {("NA", "height"): 2, ("007", "height"): 1.8, ("loner", "height"): 1.5}
    assert imported.values == heights | {("NA", "born"): -43, ("7", "age"): 34, ("loner", "weight"): 60}
    assert imported.triples == {*ROWS, ("7", "mood", "calm")}
    assert imported.ask('"is acquainted with"("Bond")') == {"NA"}
    for remark in ("left out 2 values that conflict", '"Bond", not "James"', '["nobody"]', '"n/a" at'):
        assert remark in imported.remarks
    named = load(
        {"a.csv": CLEAN, "b.csv": "value,entity,attribute\n5,7,size\n", "c.csv": "id,label\n7,Seven\n"}
    )
    assert named.values == {("7", "size"): 5} and named.ask('"Seven"') == {"7"}


def test_a_table_of_triples_may_hold_labels_and_start_with_a_lone_fact(load):
    imported = load("Ann,born_in,Paris\n" + BODY + "7,rdfs:label,Seven\n")
    assert imported.triples == {("Ann", "born_in", "Paris"), *ROWS} and imported.ask('"Seven"') == {"7"}


def test_a_failed_import_leaves_the_graph_as_it_was(load, command, tmp_path):
    imported = load(CLEAN)
    (tmp_path / "bad.csv").write_text(CLEAN + "a,b\n")
    for arguments in (
        ["import", tmp_path / "bad.csv", "-o", imported.folder],
        ["update", imported.folder, tmp_path / "bad.csv"],
    ):
        status, output, log = command("lact", *arguments)
        assert (status, output) == (1, "") and "bad.csv:6" in log
        assert lact.load_graph(imported.folder).fingerprint == imported.graph.fingerprint
    assert command("lact", "import", tmp_path / "bad.csv", "-o", tmp_path / "new")[0] == 1
    assert not (tmp_path / "new").exists()


def test_terminal_escapes_in_names_stay_text(command, tmp_path):
    (tmp_path / "a.csv").write_text('id,name,\x1b[2Jto\na,"\x1b]0;x\x07[bold]\u202e",b\x9b\na,"z\x1b",b\n')
    graph = tmp_path / "graph"
    for arguments in (
        ["import", tmp_path / "a.csv", "-o", graph],
        ["info", graph],
        ["ask", graph, "*", "--explain"],
    ):
        status, output, _ = command("lact", *arguments)
        assert status == 0 and output.replace("\n", "").isprintable() and "[bold]" in output
