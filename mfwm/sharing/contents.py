"""What a report and a study file will hold, told to their owner. This names what stays behind, too."""

from mfwm import labels
from mfwm.errors import listed
from mfwm.sharing.shared import Shared
from mfwm.store.datasets import Entry
from mfwm.trials.moderators import own_names


def contents(shared: Shared, entry: Entry) -> list[str]:
    stored = shared.own.stored
    if shared.anonymous:
        names = f"as {stored.participants[0]} and so on, in an order that has nothing to do with their ids"
    else:
        names = f"under their own ids ({listed(stored.participants, 3)})"
    times = ", with any response times," if stored.trials[["rt1", "rt2"]].notna().any(axis=None) else ""
    fits = len(shared.fits) + len(shared.further_fits)
    people = labels.count(len(stored.participants), "participant")
    sentences = [
        f"Both are titled “{shared.about.name}”, and show {people} {names}.",
        f"The study file has their {len(stored.trials):,} trials{times} and {labels.count(fits, 'fit')}.",
    ]
    if len(stored.conditions) > 1:
        sentences.append(f"The conditions keep their names: {labels.joined(stored.conditions)}.")
    if covariates := list(stored.covariates.columns):
        sentences.append(f"Each participant's {labels.joined(covariates)} will be included.")
    if moderators := own_names(stored):
        sentences.append(f"Each trial's {labels.joined(moderators)} will be included.")
    for other in shared.others.values():
        known = labels.joined(other.stored.covariates.columns)
        sentences.append(
            f"A comparison shows another data set, as “{other.about.name}”. So the study file has the "
            f"trials of its {labels.count(len(other.stored.participants), 'participant')} too"
            f"{f', with their {known}' if known else ''}."
        )
        if not shared.anonymous:
            sentences.append("They are under their own ids, and include anyone who was excluded by hand.")
        if len(other.stored.conditions) > 1:
            sentences.append(f"Its conditions keep their names: {labels.joined(other.stored.conditions)}.")
    if any(result.own_name for result in shared.results):
        sentences.append("The names that you gave to results are shown as you typed them.")
    by_hand = entry.about.exclusions.by_hand
    if not shared.anonymous:
        if by_hand:
            sentences.append(
                f"The study file includes the trials of those excluded by hand ({listed(by_hand)})."
            )
        if (entry.folder / "originals.zip").exists():
            sentences.append(
                "The study file includes the original files, with all of their names and columns."
            )
        return sentences
    if by_hand:
        sentences.append(f"Those excluded by hand ({listed(by_hand)}) are in neither file.")
    if unused := [name for name in entry.covariates if name not in covariates]:
        sentences.append(f"Covariates that no kept result uses are in neither file: {labels.joined(unused)}.")
    visits = labels.joined(list(stored.trials["visit"].cat.categories))
    if visits:
        sentences.append(f"The visits are called {visits}.")
    sentences.append("Neither holds the original files, their names or your own layout.")
    return sentences
