"""Which of the ranked accounts predicts each participant best."""

from typing import Literal

import pandas as pd

from mfwm import charts, labels
from mfwm.analysis.learning.accounts import Accounts, quoted
from mfwm.analysis.section import Figure, Fits, Section, Table
from mfwm.errors import InputError
from mfwm.models.learning import loo
from mfwm.rules import rule_labels
from mfwm.trials.dataset import DataSet

METHOD = (
    "A participant's best account has the highest sum of PSIS-LOO predictive densities over their trials. It "
    "is too close to call if any other account comes within two standard errors of that difference."
)
CAUTION = (
    "Each account was fitted to everyone, so a participant is judged with parameters that are drawn towards "
    "the group's. Being predicted best doesn't show that someone uses that strategy."
)


def best_of_each(each: pd.DataFrame) -> pd.DataFrame:
    """participant, model, runner_up, lead, se_lead and too_close, from `loo.compare_by_participant`."""
    ranked = each.sort_values("elpd", ascending=False, kind="stable")
    place = ranked.groupby("participant").cumcount()
    best, second = (ranked[place == k].set_index("participant") for k in (0, 1))
    rivals = ranked[place > 0]
    is_close = ~(-rivals["difference"] > 2 * rivals["se_difference"])
    columns = {
        "model": best["model"],
        "runner_up": second["model"],
        "lead": -second["difference"],
        "se_lead": second["se_difference"],
        "too_close": is_close.groupby(rivals["participant"]).any(),
    }
    return pd.DataFrame(columns).loc[each["participant"].unique()].reset_index()


class BestAccounts(Accounts):
    topic = "Each participant's best account"
    kind: Literal["best-accounts"] = "best-accounts"  # type: ignore[assignment]

    def check(self, data: DataSet) -> None:
        if len(self.names) < 2:
            raise InputError("A best account needs two or more to choose from.")

    def section(self, data: DataSet, fits: Fits) -> Section:
        sound = {name: fit.tables["pointwise"] for name, fit in self.fitted(data, fits).items() if fit.passed}
        absent = [name for name in self.names if name not in sound]
        notes = [f"Left out, for having no fit that has passed: {quoted(absent)}."] if absent else []
        if len(sound) < 2:
            return Section(self.label(), notes=notes)
        each = loo.compare_by_participant(sound, data.participants)
        people = best_of_each(each)
        counts = pd.crosstab(people["model"], people["too_close"]).reindex(
            list(sound), columns=[False, True], fill_value=0
        )
        counts = counts.set_axis(["clearly_best", "best_but_too_close"], axis=1).reset_index()
        won = [
            f"{quoted([self.short(name)])} for {clearly + close:,} ({clearly:,} clearly)"
            for name, clearly, close in counts.itertuples(index=False)
        ]
        findings = [
            f"The best account is {labels.joined(won)}.",
            f"For {people['too_close'].sum():,} of {labels.count(len(people), 'participant')}, it is too "
            f"close to call.",
        ]
        words = {name: rule_labels.model(self.short(name)) for name in sound}
        drawn = people.assign(account=people["model"].map(words))
        figure = Figure(
            "best-accounts",
            "How many participants each account predicts best",
            lambda: charts.learning.best_accounts_chart(drawn, list(words.values())),
            "Each point is a participant, in the row of their best account, at its lead over their next "
            "best. "
            "Hollow points are too close to call.",
            people,
        )
        parts: list[Figure | Table] = [
            figure,
            Table("best-account-counts", "The counts", counts),
            Table("accounts-by-participant", "Every account for every participant", each, folded=True),
        ]
        return Section(self.label(), findings, parts, notes, [METHOD], printed=people, cautions=[CAUTION])
