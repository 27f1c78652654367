"""The questions that an upload's files leave open."""

from collections.abc import Iterable

import streamlit as st

from mfwm.reading.questions import Question
from mfwm.ui import widgets
from mfwm.ui.upload import Upload

MOST_SHOWN = 5  # a question with more options shows one fewer than this, and the rest in a list
ELSE = 0  # options are counted from 1


def _answered(upload: Upload, question: Question, key: str) -> None:
    number = st.session_state[key]
    if number is not None:
        upload.answer(question, None if number == ELSE else number)


def _ask(upload: Upload, question: Question) -> None:
    options = dict(enumerate(question.options, 1))
    given = upload.answers.get(question.key)
    if upload.is_left_to_mapping(question):
        given = ELSE
    shown = [
        number for number in options if len(options) <= MOST_SHOWN or number < MOST_SHOWN or number == given
    ]
    rest = [number for number in options if number not in shown]
    texts = {number: widgets.literal(options[number].label) for number in shown}
    texts[ELSE] = "Something else: I will say it above the columns, or mend the files"
    key = f"question-{upload.key}-{question.key}"
    st.session_state[key], st.session_state[f"{key}-rest"] = given, None
    with st.container(border=True, gap="xsmall"):
        widgets.title(question.text)
        st.radio(
            "Your answer",
            list(texts),
            format_func=texts.__getitem__,
            captions=[widgets.literal(options[number].sample) for number in shown],
            key=key,
            on_change=_answered,
            args=(upload, question, key),
            label_visibility="collapsed",
        )
        if rest:
            st.selectbox(
                "Another answer",
                rest,
                format_func=lambda n: ": ".join(filter(None, [options[n].label, options[n].sample])),
                placeholder=f"Or one of {len(rest):,} other answers",
                key=f"{key}-rest",
                on_change=_answered,
                args=(upload, question, f"{key}-rest"),
                label_visibility="collapsed",
                width=620,
            )


def questions(upload: Upload, asked: Iterable[Question]) -> None:
    for question in {question.key: question for question in asked}.values():
        _ask(upload, question)
