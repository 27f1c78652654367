"""What a column's name suggests. Names only settle what the values leave open."""

import re
from functools import lru_cache

from mfwm.reading.cells import fold


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FIRST, SECOND = _set("1 first 1st one"), _set("2 second 2nd two final end")
CHOSEN = _set(
    "choice choices chosen chose choose selected select selection picked pick action actions act ch decision"
)
KEY = _set("resp response responses key keys keypress press pressed button")
SIDE = _set("side sides pos position location loc left right lft rgt order swap swapped flip flipped")
STIMULUS = _set("stim stimulus rocket spaceship ship option alien")
STATE = _set("state states planet destination world room")
TRANSITION = _set("transition transitions trans tran transit common rare uncommon frequent")
REWARD = _set(
    "reward rewards rewarded rew rwd rwrd rw win wins won money points pts payoff coin coins gold treasure"
)
OUTCOME = _set("outcome outcomes feedback fb result gain payout")
TIME = _set("rt rts reactiontime responsetime latency")
CLOCK = _set("onset onsets ons offset duration time timestamp started stopped elapsed start stop ms sl")
NO_TIME = _set("iti isi jitter q qmf qmb v value values pe rpe rating confidence pupil")
PROBABILITY = _set("prob probs probability probabilities drift drifts p ps pr walk")
DERIVED = _set(
    "prev previous last lag lagged next past cum cumulative total sum mean stay repeat switch correct "
    "corr acc accuracy accurate best better optimal expected predicted unchosen score"
)
PERSON = _set(
    "participant participants subject subjects subj sub sbj ppt pp pt pid sid worker prolific mturk turk "
    "sona vp ss patient user rat mouse animal person"
)
NUMBERING = _set("id ids idx no nr n num numb number code name count counter private public x this")
FORCED = re.compile(r"(?<!un)(?<!no[tn][ _-])forc")
VISIT = _set("session sess ses visit day wave timepoint measurement sitting occasion")
BLOCK = _set("block blocks blk run round")
SCREEN = _set("stage step level phase part screen event type zone display procedure sender tag task routine")
MISSED = _set(
    "missed miss missing slow timeout timedout timed late aborted abort invalid incomplete omission noresp"
)
VALID = _set("valid responded completed complete answered")
ABOUT_A_RESPONSE = FIRST | SECOND | KEY | CHOSEN | _set("is was too no out trial stage step level s flag rt")
STATUS = _set("status trial result outcome feedback")
DOUBTFUL = _set(
    "exclude excluded exclusion outlier bad error include included good keep ok usable skip reject"
)
PRACTICE = re.compile(
    r"practi[cs]e|pract?\b|tutorial|training|\btrain\b|\bdemo\b|instruct(ion)?s?\b|warm ?up|example|übung"
)
NO_RESPONSE = re.compile(
    r"time[ _-]?d?[ _-]?out|miss|slow|late\b|no[ _-]?(resp|choice|answer)|abort|incomplete|omi|^\[\]$"
)
WINS = re.compile(
    r"^(1|true|yes|y|t)$|(?<!un)(?<!no)(?<!no[ _-])(?<!non)(?<!not )(win|won|reward|coin|gold|treasure|gain)"
)
LOSSES = re.compile(
    r"^(0|-[0-9.]+|false|no|n|f)$|los[set]|nothing|empty|zero|"
    r"(un|no[ _-]?|non[ _-]?|not )(win|reward|coin|gold|treasure)"
)
# Names that are often written as one word.
COMPOUND = re.compile(
    r"^(prev|last|is|sub|subj|subject|participant|worker|rat|mouse|animal|trial|n|session|block|stim|key|choice|reward|init)"
    r"(win|reward|rew|choice|trans|common|rare|state|stim|id|name|no|nr|num|number|trial|chosen|selected|rt|prob|type)$"
)


@lru_cache(maxsize=1 << 14)
def words_of(name: str) -> frozenset[str]:
    """stage1Choice, Stage_1_choice and "stage 1 choice" all give stage, 1 and choice."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    spaced = re.sub(
        r"(two|2)[ _-]?(step|stage)(?=[ _.-]?[a-z])(?![ _.-]?(choice|rt|resp|state))", " ", spaced
    )
    spaced = re.sub(r"(reaction|response)[ _.-]*time", "rt", spaced).replace("time point", "timepoint")
    found: list[str] = []
    for word in re.findall(r"1st|2nd|[^\W\d_]+|\d+", spaced):
        compound = COMPOUND.match(word)
        found += compound.groups() if compound else [word]
    return frozenset(found)


def says_practice(text: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", text).lower()
    return bool(PRACTICE.search(spaced)) and not re.search(
        r"\b(no|not|non|post|after)[ -]*(prac|train)", spaced
    )


def says_no_response(value: str) -> bool:
    return bool(NO_RESPONSE.search(fold(value)))


def _chosen(words: frozenset[str], own: frozenset[str], other: frozenset[str]) -> int:
    if words & (other | TIME | CLOCK | PROBABILITY | TRANSITION | REWARD | VALID | MISSED):
        return 0
    if words & CHOSEN or words - own in ({"c"}, {"a"}):
        return 1 if words & (KEY | SIDE) else 3 if words & own else 2
    return int(bool(words & KEY or (words & STIMULUS and not words & SIDE)))


def _state(words: frozenset[str]) -> int:
    if words & (CHOSEN | KEY | TIME | CLOCK | PROBABILITY | SIDE | FIRST | {"init", "initial", "ids"}):
        return 0
    if words & STATE or (words & SECOND and words - SECOND <= {"s", "stage", "st", "step", "level"}):
        return 3 if words & SECOND else 2
    return 0


def _only(words: frozenset[str], wanted: frozenset[str]) -> bool:
    return bool(words & wanted) and words <= wanted | NUMBERING


def _trial(words: frozenset[str]) -> int:
    if _only(words, _set("trial trials trl tr")) or words == {"t"}:
        return 3
    if words & {"index", "event", "row"}:  # these count screens or rows
        return 0
    return 2 if words & {"trial", "trials"} or {"this", "n"} <= words else 0


def _participant(words: frozenset[str]) -> int:
    if _only(words - {"info", "data", "exp", "params"}, PERSON):
        return 3
    return 2 if words in ({"id"}, {"run", "id"}, {"record", "id"}, {"unique", "id"}, {"uniqueid"}) else 0


def suggests(words: frozenset[str], meaning: str) -> int:
    """0 to 3: how strongly a name's words say that the column has this meaning."""
    if meaning == "best_state":
        return 3 if words & {"best", "better"} and words & STATE else 0
    if words & DERIVED:
        return 0
    about_time = bool(words & (TIME | CLOCK | PROBABILITY))
    match meaning:
        case "choice":
            return _chosen(words, FIRST, SECOND)
        case "second_choice":
            return _chosen(words, SECOND, FIRST) if words & SECOND else 0
        case "final_state":
            return _state(words)
        case "initial_state":
            is_first = words & {"init", "initial", "start", "starting"} or words & FIRST
            return (
                3
                if is_first and words - FIRST - {"init", "initial", "start", "starting"} in ({"state"}, {"s"})
                else 0
            )
        case "common":
            is_of_blocks = words & (BLOCK | {"reversal", "reversals", "mapping"})
            return 3 if words & TRANSITION and not about_time and not is_of_blocks else 0
        case "reward":
            if about_time or words & (BLOCK | {"no", "not", "x"}):
                return 0
            return 3 if words & REWARD or words == {"r"} else 2 if words & OUTCOME else 0
        case "rt1" | "rt2":
            own, other = (FIRST, SECOND) if meaning == "rt1" else (SECOND, FIRST)
            if not words & TIME or words & (other | REWARD | OUTCOME | {"log", "z"}):
                return 0
            is_plain = words <= TIME | KEY | CHOSEN | {"ms", "s", "sec"}  # unlike a second task's probe_rt
            return 3 if words & own else int(meaning == "rt1" and is_plain)
        case "trial":
            return _trial(words)
        case "participant":
            return _participant(words)
        case "visit":
            return 3 if _only(words, VISIT) else 0
        case "run":
            return 3 if _only(words - {"scan", "scanner", "fmri"}, _set("run")) else 0
        case "condition":
            return 3 if _only(words, _set("condition cond")) else 0
    return 0
