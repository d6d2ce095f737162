"""Reports in headless Chromium."""

import base64
import re

import pytest

from envclone.report.html.page import render_page
from tests.support.browser import chromium
from tests.support.stories import STORIES
from tests.support.tools import require_tool

pytestmark = pytest.mark.soak

OVERFLOWING = """(() => {
  document.querySelectorAll('details').forEach(each => each.open = true);
  const outside = (inner, outer) => inner.width && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
  const box = each => each.getBoundingClientRect();
  return [
    ...[...document.querySelectorAll('main *:not(.scrolls *)')].filter(each => outside(box(each), box(document.body))),
    ...[...document.querySelectorAll('.node text, .label text')]
      .filter(each => outside(box(each), box(each.parentNode.querySelector('rect')))),
    ...[...document.querySelectorAll('html, li, td, dd, pre, h1')]
      .filter(each => each.scrollWidth > each.clientWidth + 1),
  ].map(each => each.outerHTML.slice(0, 120));
})()"""
BACKGROUND = "getComputedStyle(document.body).backgroundColor"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(require_tool("chromium"), tmp_path_factory.mktemp("profile")) as running:
        yield running


def written(folder, page):
    (path := folder / "report.html").write_text(page, encoding="utf-8")
    return path


def assert_sound(browser, path):
    for width in (1280, 720, 340):
        browser.open(path, width)
        assert browser.evaluate(OVERFLOWING) == [], width
        assert browser.evaluate("window.ran") is None
        requests = {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")}
        assert requests - {"data:,"} == {path.as_uri()}
        assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []


@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
def test_a_page_fetches_nothing_runs_nothing_and_fits(browser, tmp_path, story):
    assert_sound(browser, written(tmp_path, render_page("shop", [story, STORIES["plain"]])))


def test_the_shops_report(browser, project):
    project.run("init", "--example")
    project.run("trial", "experiments/known-bugs/double-charge.yaml", code=1)
    project.run("report")
    assert_sound(browser, project.root / "envclone-report.html")
    assert "lose-reply" in browser.evaluate("document.querySelector('.label.broken').textContent")
    assert browser.evaluate("document.querySelector('.plot .curve').getBoundingClientRect().width") > 100


def test_escaping_and_the_content_security_policy_each_suffice(browser, tmp_path):
    page = render_page("shop", [STORIES["hostile"]])
    unguarded = re.sub("<meta http-equiv[^>]*>", "", page)
    assert_sound(browser, written(tmp_path, unguarded))
    for text, ran in ((page, None), (unguarded, 1)):
        browser.open(written(tmp_path, text.replace("<main>", "<main><script>window.ran=1</script>")))
        assert browser.evaluate("window.ran") == ran


def test_it_follows_the_readers_scheme_and_prints_light(browser, tmp_path):
    path = written(tmp_path, render_page("shop", [STORIES["sixty"]]))
    colours = []
    for scheme, media in (("light", "screen"), ("dark", "screen"), ("dark", "print")):
        browser.open(path, 720, scheme, media)
        colours.append(browser.evaluate(BACKGROUND))
    assert colours == ["rgb(255, 255, 255)", "rgb(18, 21, 27)", "rgb(255, 255, 255)"]
    assert browser.evaluate(OVERFLOWING) == []
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")
