"""A fit that answers no request today, shown under its own description."""

from mfwm.analysis.section import Section, Table
from mfwm.engine.results import Earlier

TITLES = {
    "summary": "Group estimates",
    "spread": "Standard deviations",
    "correlations": "Correlations between effects",
    "stays": "Estimated stay probabilities",
    "participants": "Each participant's estimates",
}


def section(earlier: Earlier, participants: list[str] | None = None, number: int = 1) -> Section:
    """`participants` are those of the fitted data. `number` keeps the names of several fits' tables apart."""
    fit, tables = earlier.fit, []
    for name, title in TITLES.items():
        if name in fit.tables and (participants or name != "participants"):
            rows = fit.table(name).drop(columns=["contrast", "estimable"], errors="ignore")
            if participants and "participant" in rows:
                rows["participant"] = [participants[position] for position in rows["participant"]]
            if "visit" in rows and (rows["visit"] == "").all():
                rows = rows.drop(columns="visit")
            tables.append(Table(f"earlier-fit-{number}-{name}", title, rows, folded=name != "summary"))
    return Section(
        f"Earlier fit: {earlier.title}",
        findings=[earlier.reason],
        parts=tables,
        notes=[
            f"It was fitted by mfwm {fit.run['versions']['mfwm']} with seed {fit.model.seed}.",
            f"Its diagnostics {'passed' if fit.passed else 'FAILED'}: {fit.diagnostics}.",
        ],
        methods=fit.description,
        equations=fit.equations,
    )
