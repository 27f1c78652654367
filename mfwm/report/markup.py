"""Figures, tables and equations as HTML. Their text can be users' own, so all of it is escaped here."""

import html
import re
from xml.etree import ElementTree

import pandas as pd
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from mfwm import tables
from mfwm.analysis.section import Figure
from mfwm.charts import style
from mfwm.rules import rule_labels

PAGE_WIDTH = 940  # pixels


def svg(figure: Figure) -> Markup:
    """Vega escapes the text in it. Ids are dropped, since they would repeat from chart to chart."""
    drawn = style.render(style.drawn(figure.draw, figure.width or PAGE_WIDTH), "svg").decode()
    return Markup(re.sub(r' id="[^"]*"', "", drawn))


def table(rows: pd.DataFrame) -> Markup:
    return Markup(tables.to_html(rule_labels.readable(rows)))


def equation(latex: str) -> Markup:
    """MathML, which browsers set without a script."""
    try:
        math = convert_to_element(latex.replace(r"\mathrel{+}=", r"\text{ += }"), display="block")
    except Exception:  # the library's errors share no other base, and a researcher's LaTeX may be anything
        return Markup("<pre>{}</pre>").format(escape(latex))
    for element in math.iter():
        element.text = html.unescape(element.text or "")  # the library writes symbols as entities
        for attribute in ("href", "style"):
            element.attrib.pop(attribute, None)
    return Markup(ElementTree.tostring(math, encoding="unicode", short_empty_elements=False))
