"""The follow-up questions that stand under any fitted model."""

from typing import Any

import streamlit as st

from mfwm.analysis.follow_up.about_fit import AboutFit
from mfwm.analysis.follow_up.equivalence import Equivalence
from mfwm.analysis.follow_up.sampling import Sampling
from mfwm.analysis.follow_up.simple_effects import SimpleEffects, askable
from mfwm.analysis.section import Analysis, Fits
from mfwm.models import draws
from mfwm.models.posterior import Posterior, factors_named
from mfwm.models.quantity import Quantity
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.settings import digest_of
from mfwm.tables import to_csv
from mfwm.trials.dataset import DataSet
from mfwm.ui import address, downloads, sections, selection, widgets

QUESTIONS = {
    "simple-effects": "Simple effects and contrasts",
    "equivalence": "Evidence for no effect",
    "diagnostics": "Diagnostics and draws",
}


def _control(name: str, *depends_on: object) -> dict[str, Any]:
    """It starts again when what it depends on changes."""
    return address.control(f"follow-up-{name}-{digest_of(repr(depends_on))[:6]}")


def _pick(label: str, words: dict[str, str], start: str, *depends_on: object) -> str:
    """The first option is the default, which settings leave empty."""
    names = list(words)
    picked = st.selectbox(
        label,
        names,
        selection.position(names, start),
        words.__getitem__,
        width=480,
        **_control(label, *depends_on),
    )
    return "" if picked == names[0] != start else picked


def _bound(start: float | None, quantity: Quantity | None, placeholder: str) -> float | None:
    unit = quantity and quantity.effect_unit
    return (
        st.number_input(
            f"The smallest effect that matters{f' ({unit})' if unit else ''}",
            0.0,
            value=start,
            format="%g",
            placeholder=placeholder,
            help="Choose it from theory or from earlier studies, before you look at the result.",
            width=330,
            **_control("bound", placeholder, unit),
        )
        or None
    )


def _simple_effects(model: AnyModel, fit: Fit | None, data: DataSet) -> SimpleEffects | None:
    known = list(dict.fromkeys(factor.name for factor in model.factors(data)))
    if not known:
        widgets.notice("This model has no covariate or moderator, so there are no levels to look at.")
        return None
    start = address.start(SimpleEffects(model=model, within=(known[0],)))
    within = st.multiselect(
        "At each level of",
        known,
        [name for name in start.within if name in known] or known[:1],
        max_selections=3,
        select_all=False,
        help="Choose reward for the effects after wins and after losses. Several are crossed.",
        width=380,
        **_control("within", known),
    )
    if not within:
        return None
    term, quantity = start.term, None
    if fit and (
        terms := {
            each.name: each for each in askable(Posterior(fit, data), factors_named(model, data, within))
        }
    ):
        term = _pick("The effect", {name: each.label for name, each in terms.items()}, term, model, within)
        quantity = terms[term or next(iter(terms))].quantity
    return SimpleEffects(
        model=model, within=tuple(within), term=term, bound=_bound(start.bound, quantity, "Optional")
    )


def _equivalence(model: AnyModel, fit: Fit | None) -> Equivalence | None:
    start = address.start(Equivalence(model=model, bound=1))
    name, quantity = start.quantity, None
    if fit:
        name = _pick("Effects on", {key: each.label for key, each in fit.quantities.items()}, name, model)
        quantity = fit.quantities[name or next(iter(fit.quantities))]
    bound = _bound(start.bound if address.given(start.kind) else None, quantity, "Type a number")
    return Equivalence(model=model, bound=bound, quantity=name) if bound else None


def _draws(model: AnyModel, fit: Fit, data: DataSet) -> None:
    source = sections.source_of(Sampling(model=model), data)
    downloads.button(
        "The group's draws",
        lambda: to_csv(draws.group_draws(fit)),
        source.file_name("draws"),
        ".csv",
        help="With .chain and .iteration, for R's posterior package or for ArviZ.",
    )
    downloads.button(
        "With each participant's draws",
        lambda: to_csv(draws.participant_draws(fit, data)),
        source.file_name("participants-draws"),
        ".csv",
        help="Thinned, and under the participants' own ids.",
    )


def _model(models: list[AnyModel]) -> AnyModel:
    """A comparison has a fit for each subset."""
    if len(models) == 1:
        return models[0]
    words = [model.title for model in models]
    first = selection.position(words, address.given("follow-up-fit"))
    picked = st.selectbox("Fit", words, first, width=380, **_control("fit", words))
    address.put("follow-up-fit", picked)
    return models[words.index(picked)]


def show(analysis: Analysis, data: DataSet, fits: Fits) -> None:
    models, opened = analysis.main_models(data), address.given(address.FOLLOW_UP)
    if not models or not (opened or any(Request(data, model) in fits for model in models)):
        return
    # page.js goes there on a click, and at once if this view was opened for a follow-up question.
    look = 'role="button" tabindex="0" class="mfwm-download mfwm-jump tertiary" data-icon="arrow_downward"'
    widgets.toolbar().html(f"<a {look}>Follow-up</a>", width="content")
    view = address.view().key if opened else ""
    st.html(f'<h3 class="mfwm-follow-up" data-opened="{view}">Follow-up questions</h3>')
    kind = st.segmented_control(
        "Follow-up question",
        list(QUESTIONS),
        default=opened if opened in QUESTIONS else None,
        format_func=QUESTIONS.__getitem__,
        label_visibility="collapsed",
        **address.control(address.FOLLOW_UP),
    )
    address.put(address.FOLLOW_UP, kind or "")
    if not kind:
        return
    with widgets.errors_shown():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            model = _model(models)
            fit = fits.get(Request(data, model))
            asked: AboutFit | None = Sampling(model=model)
            if kind == "simple-effects":
                asked = _simple_effects(model, fit, data)
            elif kind == "equivalence":
                asked = _equivalence(model, fit)
            elif fit:
                _draws(model, fit, data)
        if asked:
            address.show(asked)
            sections.show(asked, data, button=None if fit else "Fit it")
