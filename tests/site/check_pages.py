"""Checks of the built pages in a real browser, at a phone's width. `make pages` runs them."""

import os
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

import pytest
from playwright.sync_api import sync_playwright

HTML = Path(os.environ.get("BOOK_HTML") or Path(__file__).parents[2] / "_build" / "html")
PAGES = sorted(str(p.relative_to(HTML)) for p in HTML.glob("*/*.html") if p.parent.name[0] != "_")
PHONE = {"width": 360, "height": 740}

FAULTS = """() => {
  const all = (query) => [...document.querySelectorAll(`.bd-article ${query}`)];
  const wide = (box) => box.scrollWidth > box.clientWidth + 2;
  const brief = (node) => node.textContent.trim().slice(0, 60);
  const found = {
    "page wider than the screen": wide(document.documentElement) ? ["page"] : [],
    "cut formula": all("mjx-container").filter((math) => {
      const box = (math.querySelector("mjx-math") ?? math).getBoundingClientRect();
      const scrolls = math.closest(".table-box");
      return box.width && !scrolls && (box.right > innerWidth || box.left < 0 || (math.getAttribute("display") && (wide(math) || wide(math.parentNode))));
    }).map(brief),
    "formula with an error": all("mjx-merror").map(brief),
    "picture without a description": all("img").filter((img) => img.alt.length < 15 || /\\.png/.test(img.alt)).map((img) => img.src),
    "picture that does not load": all("img").filter((img) => !img.naturalWidth).map((img) => img.src),
    "scrolling without a cue": all("table").map((table) => table.parentNode).filter((box) => wide(box) && !box.previousElementSibling?.matches(".scroll-cue:not([hidden])")).map(brief),
  };
  return Object.fromEntries(Object.entries(found).filter(([, items]) => items.length));
}"""  # noqa: E501

SWIPE = Path(__file__).with_name("swipe.js").read_text("utf-8")
SETTLE = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 50)))"
#: How far the target of the address lies below the top bar, unless the page ends too soon.
BELOW_BAR = """() => {
  const top = document.querySelector(":target").getBoundingClientRect().top;
  const gap = top - document.querySelector(".bd-header-article").getBoundingClientRect().bottom;
  return scrollY + innerHeight > document.documentElement.scrollHeight - 2 ? Math.min(gap, 0) : gap;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    """Serve the pages on this machine, and yield a function that opens one."""
    assert PAGES, "run `make book` first"
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=HTML))
    Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/"
    with sync_playwright() as playwright:
        # Without Chromium on the path, this is the one that `playwright install` has fetched.
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(viewport=PHONE, reduced_motion="reduce")
        context.route(lambda url: not url.startswith(address), lambda route: route.abort())

        def visit(path):
            for page in context.pages:
                page.close()
            page, errors = context.new_page(), []
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.goto(address + path)
            page.evaluate("async () => { await window.MathJax?.startup?.promise }")
            page.evaluate(SETTLE)
            return page, errors

        yield visit
    server.shutdown()


@pytest.mark.parametrize("path", PAGES)
def test_a_page_is_whole_on_a_phone(site, path):
    page, errors = site(path)
    page.locator("details:has(table)").evaluate_all("all => all.forEach(one => one.open = true)")
    page.evaluate(SETTLE)
    assert page.evaluate(FAULTS) == {}
    assert page.evaluate(SWIPE, (HTML / path).read_text("utf-8")) == []
    assert errors == []
    prose = page.locator(".bd-article :is(p, td, li)").all_inner_texts()
    assert not re.findall(
        r".{0,30}(?:\{cite|\{term|(?<![\d.])-0\.0+\b|\bnan\b).{0,20}", " ".join(prose)
    )
    for link in page.locator(".page-links a[download]").all():
        assert (HTML / path).parent.joinpath(link.get_attribute("href")).is_file()


def test_the_contents_drawer_closes_on_the_chosen_section(site):
    page, _ = site("notebooks/comparators.html")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open] a", has_text="ConSE").click()
    page.evaluate(SETTLE)
    assert page.locator("dialog[open]").count() == 0
    assert 0 <= page.evaluate(BELOW_BAR) < 100


def test_the_reference_keeps_names_that_share_a_description(site):
    page, _ = site("book/api.html")
    fields = page.locator(".field-list").all_text_contents()
    assert not re.findall(r"(?m)^\w+ \([\w, ]+,\)", " ".join(fields))
    assert "zsl, per_image" in page.locator(".field-list strong").all_text_contents()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Table 3", "sadle_tables"),
        ("table ii", "speed|aoac_tables"),
        ("class encoder", "sadle_model|glossary"),
        ("t-SNE", "aoac_figures|sadle_"),
        ("harmonic mean", "glossary"),
        ("ConSE", "comparators"),
        ("ESZSL", "comparators"),
        ("random walks", "comparators"),
        ("load_dataset", "api"),
        ("externally-managed-environment", "installing|guide"),
    ],
)
def test_a_search_leads_to_the_section_that_explains_the_words(site, query, expected):
    page, errors = site(f"search.html?q={quote(query)}")
    link = page.locator("ul.search li a").first.get_attribute("href")
    assert re.search(f"({expected}).*#", link)
    assert errors == []
    page, _ = site(link)
    assert 0 <= page.evaluate(BELOW_BAR) < 200


def test_a_pasted_error_finds_its_remedy(site):
    message = "zsl: error: birds.zsl is damaged: its checksum does not match"
    page, _ = site(f"search.html?q={quote(message)}")
    assert "Copy the file again" in page.locator(".remedy").inner_text()
    assert not re.search("No section|not match any", page.inner_text(".bd-search-container"))


def test_a_query_stays_text_and_may_find_nothing(site):
    page, errors = site(f"search.html?q={quote('<img src=x> qzqz')}")
    assert "No section" in page.locator("#search-status").inner_text()
    assert errors == []


def test_a_term_links_once_to_its_entry_in_the_glossary(site):
    page, _ = site("notebooks/sadle_ablations.html")
    links = [link.get_attribute("href") for link in page.locator("a.term").all()]
    assert "../book/glossary.html#term-ablation" in links
    assert len(set(links)) == len(links)
    page, _ = site("book/glossary.html")
    assert all(page.locator(f"dt#{link.partition('#')[2]}").count() for link in links)


def test_the_table_of_verdicts_needs_no_swipe_on_a_phone(site):
    page, _ = site("notebooks/verdicts.html")
    box = page.locator(".table-box:has(.verdict)").first
    assert box.evaluate("box => box.scrollWidth - box.clientWidth") <= 2
