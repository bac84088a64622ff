import pytest
from hypothesis import given
from hypothesis import strategies as st

from lact.graph.dates import parse_date
from lact.ingest.kinds import is_id_name
from lact.ingest.numbers import parse_number


@pytest.mark.parametrize(
    ("text", "year"),
    [
        ("1984", 1984),
        ("2001-02", 2001 + 31 / 365),
        ("1955-##-##", 1955),
        ("2000-12-31", 2000 + 365 / 366),
        ("2001-01-01T12:00:00Z", 2001 + 0.5 / 365),
        ("2001-01-01 12:00:00.000000+0100", 2001 + 0.5 / 365),
        ("2001-01-02-05:00", 2001 + 1 / 365),
        ("-0044-01-02", -44 + 1 / 366),
        ("1 BC", 0),
        ("2 January 44 B.C.", -43 + 1 / 365),
        ("AD 79", 79),
        ("Feb 1st, 2001 6:00 PM", 2001 + 31.75 / 365),
        ("01-Sept-2001", 2001 + 243 / 365),
        ("02.01.2001", 2001 + 1 / 365),
        *((text, None) for text in ("2001-13-01", "1900-02-29", "Room 1200", "2001-01-01T25:00", "1/2/03")),
    ],
)
def test_dates(text, year):
    assert parse_date(text) == pytest.approx((year, year), abs=1e-9)


@given(st.dates(), st.dates())
def test_dates_keep_their_order(one, other):
    first, second = (parse_date(each.isoformat())[0] for each in (one, other))
    assert (first < second) == (one < other) and int(first) == one.year


@given(st.integers(-(10**12), 10**12))
def test_numbers_in_each_convention(cents):
    english = f"{cents / 100:,.2f}"
    assert parse_number(english)[0] == parse_number(f"{cents / 100:.15e}")[0] == cents / 100
    for thousands in ". '\u00a0":
        assert parse_number(english.translate({ord(","): thousands, ord("."): ","})) == (None, cents / 100)


@given(st.text("0123456789.,-+e %()$/:TZ#", max_size=12))
def test_any_text_is_finite_or_no_value(text):
    assert all(
        value is None or abs(value) < float("inf") for value in (*parse_number(text), *parse_date(text))
    )


def test_id_columns_are_told_by_their_names():
    assert all(
        map(is_id_name, ["id", "customer_id", "CustomerID", "customerid", "Order No.", "zip", "tag_ids"])
    )
    assert not any(
        map(is_id_name, ["paid", "amount_paid", "valid", "grid", "bid", "top bid", "monkey", "casino"])
    )
