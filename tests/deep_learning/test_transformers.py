"""Real pretrained models, which the first run downloads."""

import numpy as np
import pandas as pd
import pytest
from scoring import exactly, holds, mark, refused, verdict_of

transformers = pytest.importorskip(
    "transformers", reason="needs transformers: python3.15 dev.py test-deep-learning"
)

WORDS = {"wonderful": 1, "fine": 1, "not bad": 1, "dull": 0, "too long": 0, "so-so": 0}
THINGS = ["film", "meal", "room", "flight", "book"]
TEXTS = [f"The {thing} was {word}." for word in WORDS for thing in THINGS]
Y = np.repeat(list(WORDS.values()), len(THINGS))


@pytest.fixture(scope="module")
def sentiment():
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    return transformers.pipeline("text-classification", name)


def with_name(texts):
    return [f"Maria said: {text}" for text in texts]


def with_praise(texts):
    return [f"{text} I loved it." for text in texts]


def test_a_pipeline_is_gated_on_accuracy_invariance_and_direction(evaluate, sentiment):
    def positive(texts):
        answers = sentiment(texts)
        return np.array(
            [a["score"] if a["label"] == "POSITIVE" else 1 - a["score"] for a in answers]
        )

    evaluation, before = evaluate.holdout(sentiment, TEXTS, Y), positive(TEXTS)
    accuracy = verdict_of(evaluation, mark.min_accuracy(0.7))
    same = verdict_of(evaluation, mark.min_invariance(0.8, under=with_name))
    rises = verdict_of(evaluation, mark.min_monotonicity(0.7, under=with_praise))
    assert {accuracy.result, same.result, rises.result} == {"passed"}
    assert accuracy.score == exactly(np.mean((before > 0.5) == Y))
    assert same.score == exactly(np.mean((before > 0.5) == (positive(with_name(TEXTS)) > 0.5)))
    assert rises.score == exactly(np.mean(positive(with_praise(TEXTS)) >= before - 2e-6))
    assert not holds(evaluation, mark.min_monotonicity(0.7, under=with_praise, direction="down"))
    weights = sum(each.nbytes for each in sentiment.model.parameters())
    assert verdict_of(evaluation, mark.max_model_size(300)).score == exactly(weights / 1e6)


def test_labels_go_by_name_or_number_and_others_are_refused(evaluate, sentiment):
    texts = pd.DataFrame({"review": [TEXTS[0], TEXTS[15]]})
    for y in [1, 0], ["POSITIVE", "NEGATIVE"], ["positive", "negative"], [True, False]:
        assert evaluate.holdout(sentiment, texts, y).score("accuracy") == 1
    assert evaluate.holdout(sentiment, texts).predictions().y_pred.tolist() == [
        "POSITIVE",
        "NEGATIVE",
    ]
    for y in ["good", "bad"], [2, 1]:
        with refused("the model's classes are 'NEGATIVE', 'POSITIVE'"):
            evaluate.holdout(sentiment, texts, y)


FACTS = [(name, colour) for name in ("Ann", "Omar") for colour in ("red", "blue", "green")]
QUESTIONS = pd.DataFrame(
    [
        (f"{name} has a {colour} car. {question}", answers, topic)
        for name, colour in FACTS
        for question, answers, topic in [
            ("What colour is the car?", [colour, f"a {colour} car"], "colours"),
            ("Who has a car?", [name], "names"),
        ]
    ],
    columns=["question", "answers", "topic"],
)


def test_two_prompts_are_compared_by_topic(evaluate):
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")

    def prompted(template):
        def generate(questions):
            inputs = tokenizer(
                list(map(template.format, questions)), padding=True, return_tensors="pt"
            )
            return tokenizer.batch_decode(
                model.generate(**inputs, max_new_tokens=8), skip_special_tokens=True
            )

        return generate

    def by_hand(generate):
        rows = zip(generate(QUESTIONS.question), QUESTIONS.answers, strict=True)
        right = [said.lower().rstrip(".") in map(str.lower, answers) for said, answers in rows]
        return pd.Series(right).groupby(QUESTIONS.topic).mean().tolist()

    good, bad = prompted("Answer the question: {}"), prompted("Translate to German: {}")
    for new, old, result in (bad, good, "failed"), (good, bad, "passed"):
        evaluation = evaluate.holdout(
            new, QUESTIONS.question, QUESTIONS.answers, task="text", slices=QUESTIONS[["topic"]]
        )
        verdict = verdict_of(
            evaluation, mark.no_worse_than(old, "exact_match", by="topic", min_rows=5)
        )
        assert verdict.result == result, verdict.message
        assert [part.score for part in verdict.parts] == exactly(by_hand(new))


def test_a_pipeline_that_generates_text_gives_only_what_it_adds(evaluate):
    generate = transformers.pipeline(
        "text-generation", "distilbert/distilgpt2", max_new_tokens=1, do_sample=False
    )
    evaluation = evaluate.holdout(
        generate, ["The United States of", "One, two,"], ["America", "x"], task="text"
    )
    assert evaluation.score("exact_match") == 0.5
