"""The stay chart and the forest plot, checked on what they draw."""

import io
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from support import HOSTILE, agents

from mfwm.analysis.lags import Lags
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.stays.observed import observed
from mfwm.charts import intervals, stays, style
from mfwm.tasks.library.working_memory import LETTER_SUBSETS
from mfwm.trials.pairs import count_stays, pairs


def drawn(chart, kind):
    """The elements that Vega drew for one kind of mark."""
    root = ElementTree.fromstring(style.render(chart, "svg"))
    return [
        mark for group in root.iter() if f"mark-{kind} role-mark" in group.get("class", "") for mark in group
    ]


def words(chart):
    root = ElementTree.fromstring(style.render(chart, "svg"))
    return [text for element in root.iter() if (text := element.text)]


def chart_of(data):
    cells, people = observed(data, "all")
    return stays.stay_chart(cells.assign(panel=cells["condition"]), people.assign(panel=people["condition"]))


def test_the_bars_are_the_mean_of_participants_with_its_t_interval():
    data = agents(count=9)
    cell = observed(data, "all")[0].query("reward == 1 and transition == 'rare'").iloc[0]
    own = count_stays(pairs(data, "all"), ["participant"], data.task.cells("all"), observed=True).query(
        "reward == 1 and transition == 'rare'"
    )
    expected = stats.ttest_1samp(own["stays"] / own["pairs"], 0)
    assert cell["mean"] == pytest.approx((own["stays"] / own["pairs"]).mean())
    assert [cell["lower"], cell["upper"]] == pytest.approx(np.clip(expected.confidence_interval(), 0, 1))


def test_a_small_study_has_a_dot_for_everyone_and_exact_axis_labels():
    chart = chart_of(agents(count=10, trials=200))
    assert len(drawn(chart, "symbol")) == 40
    assert {"0.25", "0.75", "common", "rare", "Rewarded", "Unrewarded"} <= set(words(chart))


def test_a_large_study_is_drawn_whole_and_no_larger():
    cells = observed(agents(count=2), "all")[0].assign(panel="a")

    def marks(count):
        """The last tenth of the participants are unlike the rest."""
        stay = np.where(np.arange(count) < 0.9 * count, 0.2, 0.9)
        people = cells[["panel", "reward", "transition"]].merge(pd.DataFrame({"mean": stay}), how="cross")
        return stays.stay_chart(cells, people).data

    outline = marks(2000).query("mark == 'outline' and mean > 0.85")
    assert (outline["right"] - outline["left"]).max() > 0.015
    assert len(marks(2000)) == len(marks(200))


def test_agents_are_laid_over_the_bars():
    cells = observed(agents(), "all")[0].assign(panel="a")
    overlay = pd.concat([cells.assign(series=name) for name in ("Hybrid", "Latent state")])
    chart = stays.stay_chart(cells, overlay=overlay)
    assert len(drawn(chart, "symbol")) == 8 and len(drawn(chart, "rule")) == 12
    assert {"Hybrid", "Latent state"} <= set(words(chart))


def test_a_forest_labels_zero_keeps_names_exact_and_gives_no_number_for_the_inestimable():
    table = pd.DataFrame({"name": HOSTILE, "mean": [0.3, 0.6, 0.9, np.nan]})
    chart = intervals.forest(table.assign(lower=table["mean"] - 0.1, upper=table["mean"] + 0.1), "name", "x")
    assert {"0", "0.30 [0.20, 0.40]", "can't be estimated", *HOSTILE} <= set(words(chart))
    assert len(drawn(chart, "symbol")) == 3


@pytest.mark.parametrize("millimetres", [89, 183])
def test_a_figure_is_saved_at_a_journals_width_with_legible_text(millimetres):
    data = agents(conditions="abcd")
    chart = style.drawn(lambda: chart_of(data), int(millimetres * style.PIXELS_PER_MM))
    svg = ElementTree.fromstring(style.render(chart, "svg", millimetres=millimetres))
    assert svg.get("width") == f"{millimetres}.000mm"
    points_per_pixel = millimetres / 25.4 * 72 / float(svg.get("viewBox").split()[2])
    assert 6.5 < 13 * points_per_pixel < 8
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+)", style.render(chart, "pdf", millimetres=millimetres))
    assert float(box[1]) / 72 * 25.4 == pytest.approx(millimetres, abs=0.2)
    picture = Image.open(io.BytesIO(style.render(chart, "png", millimetres=millimetres)))
    assert picture.width / picture.info["dpi"][0] * 25.4 == pytest.approx(millimetres, abs=0.3)
    assert b"My title" in style.render(chart, "svg", "My title")


def test_finding_the_analyses_imports_no_chart_library():
    code = "from mfwm.analysis.registry import kinds; import sys; "
    code += "print('compare' in kinds(), 'altair' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "True False"


def test_a_subscript_leaves_the_font_of_an_exported_label_alone():
    def fonts(label):
        rows = pd.DataFrame({"name": [label], "mean": [0.5], "lower": [0.4], "upper": [0.6]})
        pdf = style.render(intervals.forest(rows, "name", "Value"), "pdf")
        return set(re.findall(rb"/BaseFont /\w+\+([\w-]+)", pdf))

    assert fonts("Learning rate α₁") == fonts("Learning rate α") != set()


def test_at_one_columns_width_no_word_is_broken_or_left_undefined():
    data = agents("working-memory", count=4, conditions=["simultaneous", "sequential"])
    for analysis, key in ((Compare(subsets=LETTER_SUBSETS), "rare (right)"), (Lags(), "Model-based")):
        figure = analysis.section(data, {}).parts[0]
        svg = style.render(style.drawn(figure.draw, int(89 * style.PIXELS_PER_MM)), "svg", "", 89).decode()
        lines = set(re.findall(r">([^<>]+)</(?:text|tspan)>", svg))
        assert {"simultaneous", key} <= lines and not lines & {"C", "R"}
