"""The meanings that a column can have, in the Upload page's words."""

MEANINGS = {
    "participant": "Participant",
    "choice": "First choice",
    "final_state": "Final state",
    "second_choice": "Second choice",
    "reward": "Reward",
    "common": "Transition",
    "trial": "Trial number",
    "rt1": "First RT",
    "rt2": "Second RT",
    "condition": "Condition",
    "visit": "Visit",
    "run": "Run",
    "initial_state": "Initial state",
    "key": "Key or side",
    "missed": "Missed trials",
    "forced": "Forced first choice",
    "second_forced": "Forced second choice",
    "mapping": "Way the transitions run",
    "best_state": "Better final state",
    "simulated": "Simulated data",
}
# What else a layout can do with a column.
OTHER_USES = {
    "moderators": "Moderator",
    "reward_probabilities": "Reward probability",
    "drop": "Rows to leave out",
    "keep": "Rows to keep",
    "stages": "Row within a trial",
}
USES = MEANINGS | OTHER_USES
OF_NAMES = (
    "participant",
    "condition",
    "visit",
    "run",
    "mapping",
    "moderators",
)  # a file's name can say these
FLAGS = {  # what yes and no stand for
    "common": ("Common", "Rare"),
    "reward": ("Rewarded", "Unrewarded"),
    "missed": ("Missed", "Not missed"),
    "forced": ("Forced", "Free"),
    "second_forced": ("Forced", "Free"),
}
TWO_LABELS = ("choice", "final_state", "second_choice", "key", "mapping")
TIMES = ("rt1", "rt2")
HINTS = {
    "choice": "The stimulus that was chosen, not the key that was pressed.",
    "drop": "* is any value but an empty one.",
    "keep": "* is any value but an empty one.",
    "final_state": "Values with the same label are one state.",
    "key": "The key or side of the first choice.",
    "mapping": "For transitions that reverse: its two values are the two ways.",
    "moderators": "Something that changes from trial to trial, such as the stake.",
    "reward_probabilities": "Or what each option would have paid, if rewards are amounts.",
    "run": "A stretch of one visit. No pair of trials crosses into a new run.",
}
