"""The page, in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import lact
from tests.support import MARKUP, family_tables, numeric_graph

pytestmark = pytest.mark.browser


@pytest.fixture
def page():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


def test_from_typing_to_a_proof_with_nothing_from_elsewhere(page, start, labelled_run):
    address, requested = start(labelled_run), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)
    query = page.locator("#query")
    for typed, offered in (("in", "in"), ('"sao', "São Tomé")):
        query.press_sequentially(typed)
        expect(page.get_by_role("option").first).to_contain_text(offered)
        page.wait_for_load_state("networkidle")
        query.press("Tab")
    query.press_sequentially(")")
    expect(query).to_have_value('in("São Tomé")')
    query.press("Enter")

    answers = page.locator("#answers button")
    expect(answers.first).to_have_text(f"{MARKUP}known1.00")
    expect(page.locator("#proof")).to_have_text(f"knownSão Tomé\u2014in\u2192{MARKUP}")
    expect(page.locator("#tree .node")).to_have_text(["1in", "São Tomé"])
    answers.nth(1).click()
    expect(page.locator("#proof .status")).to_contain_text("predicted 0.")
    assert page.title() == "lact" and not page.locator("img, b").count()
    assert all(url.startswith(address) for url in requested)
    page.reload()
    expect(answers.first).to_contain_text("known")


@pytest.mark.parametrize("width", [360, 1280])
def test_every_example_answers_and_fits_the_window(page, start, labelled_run, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(start(labelled_run))
    expect(page.locator("#examples button")).to_have_count(5)
    for example in page.locator("#examples button").all():
        example.click()
        expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
        expect(page.locator("#answers .status").first).to_contain_text("known")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_condition_shows_its_estimate(page, start, tmp_path):
    tables = family_tables()
    entity = next(entity for entity, attribute, _ in tables["numeric/test"] if attribute == "born")
    page.goto(start(lact.train_numeric(numeric_graph(tables | {"numeric/test": []}), tmp_path, rounds=20)))
    page.locator("#query").fill(f'"{entity}" and born > 1600')
    page.get_by_role("button", name="Ask").click()
    expect(page.locator("#proof")).to_contain_text(f"{entity} meetsborn > 1600 with about 1")
    expect(page.locator("#tree")).to_contain_text("born > 1600")


def test_a_token_is_asked_for_and_an_error_is_shown(page, start, graph):
    page.goto(start(graph, token="open-sesame"))
    page.locator("#token").fill("open-sesame")
    page.get_by_role("button", name="Unlock").click()
    expect(page.locator("#summary")).to_contain_text("70 entities")
    page.locator("#query").fill('r0("<b>e1</b>")')
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_contain_text('Unknown entity "<b>e1</b>"')
