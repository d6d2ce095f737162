import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations

import pytest

from envclone.ledger.details import Timeline
from envclone.report.html.chart import Chart, Curve
from envclone.report.html.course import course_of, show_moment
from envclone.report.html.graph import graph_of
from envclone.report.html.page import render_page
from envclone.report.html.plots import plots_of
from envclone.report.html.scales import fitting_scale, linear_scale, time_scale
from envclone.trials.details.topology import traffic_of
from envclone.trials.result import Observed
from tests.support.past import plan_of
from tests.support.stories import DETAILS, STORIES, curve, of_graph


class Page(HTMLParser):
    def __init__(self, *stories):
        super().__init__()
        self.tags, self.text, self.source = [], "", render_page("shop", stories)
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def everything():
    return Page(*STORIES.values())


def test_no_text_becomes_markup_and_nothing_is_fetched(everything):
    assert not {tag for tag, _ in everything.tags} & {"script", "img", "iframe", "object", "form", "base"}
    attributes = [pair for _, each in everything.tags for pair in each.items()]
    assert not [name for name, _ in attributes if name.startswith("on") or name in ("src", "style")]
    assert {value[:6] for name, value in attributes if name == "href"} == {"#trial", "data:,"}
    assert "<script>window.ran=1</script>" in everything.text
    assert r"{{7*7}}\u202e\u001b[31m\u0000\ud800" in everything.text
    assert not re.search("[\u202e\x1b\x00\ud800]|url\\(|@import", everything.source)
    assert "default-src 'none'" in everything.source


SAYINGS = {
    "plain": ("fired 2 times · delay 300ms", "limit: p95 < 100ms", "✕ latency", "2 replicas", "limit: throughput"),
    "hostile": ("Stand-ins", "✕ faulted", "Findings", "Notes", "Contract violations", "this trial", "undeclared"),
    "observed": (
        "the control had 0.02",
        "the lowest of 100%, 75%, 25%",
        "longer than the observed span, 10s",
        "envclone does not measure people",
        "a lower bound",
        "not measurable: nothing drifted",
        "limit: output_stability_curve",
    ),
    "no details": ("says nothing of the hypothesis", "not judged", "this trial has no details"),
    "failed details": ("gathering them failed (OSError)",),
    "no faults": ("this experiment has no faults",),
    "never fired": ("never fired", "✕ kill"),
    "sixty": ("nearest to the faults", "The whole graph", "quieter edges"),
}


@pytest.mark.parametrize(("name", "phrases"), SAYINGS.items(), ids=SAYINGS)
def test_what_the_page_says(everything, name, phrases):
    article = everything.source.split("<article")[1 + list(STORIES).index(name)]
    text = re.sub("<[^>]*>", "", article).replace("&lt;", "<")
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_band_and_the_limit_are_where_their_values_are():
    latency = course_of(DETAILS).charts[0]
    assert [[latency.x.percent(time) for time in band] for band in latency.bands] == [[25, 75]]
    assert (latency.y.high, latency.labelled_limits()) == (0.4, [(75, "p95 < 100ms")])
    assert latency.path(latency.curves[1]) == "M0.0 75.0L12.50 75.0L37.50 25.0H50.0M75.0 75.0L87.50 75.0H100.0"


def test_the_points_of_a_curve_are_where_their_values_are():
    story = STORIES["observed"]
    calibration, stability, degradation, trust = plots_of(story.result, story.details.limits)
    assert calibration.path(calibration.lines[1]) == "M80.0 60.0L100.0 40.0"
    assert stability.path(stability.lines[0]) == "M16.67 0.0L50.0 25.0L83.33 75.0"
    assert stability.frame.labelled_limits() == [(20, "output_stability_curve > 80%")]
    assert list(degradation.frame.x.ticks) == [10, 20, 30, 40, 50, 60]
    assert trust.path(trust.lines[0]) == "M16.67 50.0L50.0 55.0L83.33 50.0"


def test_steps_are_labelled_with_the_faults_setting():
    points = [replace(point, label=f"{point.label} ({point.x / 4:.4g})") for point in curve(1, 0.75, 0.25)]
    result = replace(STORIES["plain"].result, observed={"output_stability_curve": Observed(curve=tuple(points))})
    (plot,) = plots_of(result, ())
    assert [plot.frame.show_x(tick) for tick in plot.frame.x.ticks] == ["0.25", "0.5", "0.75"]


def test_curves_that_no_trial_could_have_made_still_give_a_page():
    odd = curve(float("nan"), 9, 0.5, -1, 1, xs=(1, 2, float("inf"), -9e8, 9e8))
    about = dict.fromkeys(STORIES["observed"].result.observed, Observed(curve=odd))
    assert "Trust" in Page(replace(STORIES["observed"], result=replace(STORIES["plain"].result, observed=about))).text


def test_limits_that_are_close_share_a_label():
    limits = [("low", 1), ("p95", 8), ("p99", 8.1)]
    chart = Chart("", time_scale(0, 1), linear_scale(9), str, str, [0, 1], [Curve("", [1])], limits)
    assert [label for _, label in chart.labelled_limits()] == ["p99, p95", "", "low"]


def test_the_most_extreme_details_that_an_import_admits_still_give_a_page():
    series = {"requests": (1e15, -1e15), "failed": (-1e15, 1e15), "p95": (1e15, 5e-324)}
    for start, width in ((1e15, 1e-6), (-1e15, 1e15), (0, 1e-6)):
        details = replace(DETAILS, timeline=Timeline(start, width, series), phases=(), faults=())
        assert "Latency" in Page(replace(STORIES["plain"], details=details)).text


def test_scales():
    assert fitting_scale([0.01, 5]).ticks == [0.01, 0.1, 1, 10]
    assert not fitting_scale([0, 0.2, 0.3]).is_logarithmic
    assert linear_scale(1, ceiling=1).high == 1
    assert list(map(show_moment, time_scale(-2, 200).ticks)) == ["0s", "30s", "1m", "1m30s", "2m", "2m30s", "3m"]
    assert show_moment(-0.0004) == "0s"


@pytest.mark.parametrize("name", ["plain", "cycles", "sixty", "chain", "star"])
def test_every_edge_is_drawn_and_no_two_boxes_overlap(name):
    story = STORIES[name]
    graph = graph_of(story.details, story.result.faults)
    assert len((graph.whole or graph.wide).edges) == sum(row.caller != row.callee for row in story.details.traffic)
    for picture in filter(None, (graph.wide, graph.narrow, graph.whole)):
        assert [edge.mark.text for edge in picture.edges if edge.mark.looks == "broken"] == ["✕ latency"]
        boxes = [*picture.nodes, *picture.edges]
        assert all(box.width / 2 <= box.x <= picture.width - box.width / 2 for box in boxes)
        for a, b in combinations(boxes, 2):
            assert abs(a.x - b.x) >= (a.width + b.width) / 2 or abs(a.y - b.y) >= (a.height + b.height) / 2


def test_a_graph_too_dense_to_draw_keeps_its_faulted_edge_and_counts_the_rest():
    story = of_graph([(f"s{a}", f"s{b}") for a, b in combinations(range(30), 2)])
    graph = graph_of(story.details, story.result.faults)
    assert (len(graph.whole.edges), graph.left_out) == (300, 135)
    assert any(edge.mark.looks == "broken" for edge in graph.whole.edges)


def test_a_fault_on_a_services_calls_to_itself_marks_the_service():
    story = of_graph([("a", "a")])
    (node,) = graph_of(story.details, story.result.faults).wide.nodes
    assert node.mark.note == "✕ latency"


def test_a_subscription_is_not_shown_as_idle(project):
    queue = {"aws": "sqs:queue", "subscribe": "web.events"}
    project.service("web", provides={"api": {"protocol": "http"}, "events": {"aws": "sns:topic"}, "work": queue})
    project.experiment(workload={"target": "web.api", "count": 1})
    traffic = tuple(traffic_of(plan_of(project.root).constellation, [], {}, {}, {}))
    page = Page(replace(STORIES["plain"], details=replace(DETAILS, traffic=traffic)))
    assert "web.events -> web.work, a subscription, which is not counted" in page.text
    assert page.text.count("a subscription: not counted") == 1
