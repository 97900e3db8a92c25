"""Generated text, scores from elsewhere, and the table of predictions."""

import numpy as np
import pandas as pd
import pytest
from scoring import FOLDS, classes, exactly, holds, mark, refused, verdict_of
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from pytest_modelgate import metric

PROMPTS = [f"Double {number}" for number in range(300)]
ANSWERS = [[str(2 * number), f"It is {2 * number}"] for number in range(300)]
TOPICS = {"topic": ["small"] * 100 + ["large"] * 200}


def doubling(up_to):
    def generate(prompts):
        numbers = [int(prompt.split()[1]) for prompt in prompts]
        return [f" it is {2 * each}." if each < up_to else "No idea" for each in numbers]

    return generate


@pytest.mark.parametrize(
    ("reference", "answer", "exact", "overlap"),
    [
        ("Paris", " paris.\n", 1, 1),
        ("the red car", "a red car too", 0, 4 / 7),
        (["Rome", "Roma"], "Roma", 1, 1),
        ("5", "-5", 0, 0),
        ("3.14", "314", 0, 0),
        ("A", "the", 0, 0),
        ("yes", "yes yes yes", 0, 0.5),
        ("yes", "", 0, 0),
        (42, "42", 1, 1),
        ("東京", "東京です", 0, 2 / 3),
    ],
)
def test_text_metrics_by_hand(evaluate, reference, answer, exact, overlap):
    evaluation = evaluate.predictions([reference] * 2, [answer] * 2, task="text")
    assert (evaluation.score("exact_match"), evaluation.score("token_f1")) == exactly(
        (exact, overlap)
    )


def test_text_is_gated_by_topic_against_a_baseline_and_the_record(judge):
    def body(up_to):
        return lambda gate: gate.holdout(
            doubling(up_to),
            PROMPTS,
            ANSWERS,
            task="text",
            slices=TOPICS,
            groups=np.arange(300) // 2,
        )

    gates = (
        mark.min_exact_match(0.8, by="topic"),
        mark.no_worse_than(doubling(280), "token_f1", by="topic"),
        mark.no_regression,
    )
    judge(body(280), *gates, mark.beats_baseline, args=["--modelgate-update"]).assert_passed()
    outcome = judge(body(200), *gates).assert_missed(
        "exact_match for topic = large is 0.500", "worst rows: 200"
    )
    assert outcome.results == ["failed"] * 3


def test_the_record_does_not_make_the_model_generate_again(judge):
    calls = []

    def generate(prompts):
        calls.append(len(prompts))
        return doubling(250)(prompts)

    judge(
        lambda gate: gate.holdout(generate, PROMPTS, ANSWERS, task="text"),
        mark.no_regression,
        args=["--modelgate-update"],
    ).assert_passed()
    assert calls == [300]


def test_a_constant_answer_does_not_beat_the_dummy(evaluate):
    references = ["yes"] * 240 + ["no"] * 60
    evaluation = evaluate.holdout(lambda X: ["Yes"] * len(X), PROMPTS, references, task="text")
    assert not holds(evaluation, mark.beats_baseline)


def test_a_judge_gets_texts_and_prompts_and_needs_references_only_if_it_names_them(evaluate):
    @metric(better="higher", per_row=True)
    def mentions(y_true, y_pred, X):
        return X.startswith("Double") and y_true[0] in y_pred

    @metric(better="lower", per_row=True)
    def refuses(y_pred):
        return y_pred == "No idea"

    assert evaluate.holdout(doubling(150), PROMPTS, ANSWERS, task="text").score(mentions) == 0.5
    unlabelled = evaluate.holdout(doubling(240), PROMPTS, task="text")
    assert unlabelled.score(refuses) == exactly(0.2)
    with refused("needs the true labels"):
        unlabelled.score(mentions)


def test_a_train_function_may_learn_to_generate(evaluate):
    def train(X, y):
        assert y[0] in ANSWERS
        return doubling(150)

    evaluation = evaluate.cross_validate(train, PROMPTS, ANSWERS, task="text")
    assert evaluation.score("exact_match") == exactly(0.5)
    assert evaluation.predictions().y_true.tolist() == ANSWERS


def test_bad_text_gets_its_cause(evaluate):
    with refused("position 1 has none"):
        evaluate.predictions(["a", []], ["a", "b"], task="text")
    with refused("missing in 1 row"):
        evaluate.holdout(lambda X: ["a", None], ["p", "q"], ["a", "b"], task="text")
    with refused("task='text'"):
        evaluate.predictions(PROMPTS, PROMPTS)


RANDOM = np.random.default_rng(0)
MARKS = RANDOM.integers(1, 6, 300).astype(float)


def test_scores_are_gated_by_name_against_a_baseline_and_the_record(judge):
    def scores(gate, marks):
        table = pd.DataFrame({"judge": marks, "f1": 6 - marks})
        better = {"judge": "higher", "f1": "lower"}
        return gate.scores(table, better=better, slices=TOPICS, groups=np.arange(300) // 3)

    gates = (
        mark.min_score("judge", 2.7, by="topic"),
        mark.no_worse_than("old", "judge"),
        mark.no_regression("f1"),
    )
    old = {"old": lambda modelgate: scores(modelgate, MARKS)}
    outcome = judge(
        lambda gate: scores(gate, MARKS), *gates, args=["--modelgate-update"], **old
    ).assert_passed()
    (parts,) = [verdict["parts"] for verdict in outcome.verdicts if verdict["parts"]]
    assert [part["score"] for part in parts] == exactly([MARKS[100:].mean(), MARKS[:100].mean()])
    assert judge(lambda gate: scores(gate, MARKS - 0.5), *gates, **old).results == ["failed"] * 3


@pytest.mark.parametrize("name", ["f1_macro", "auc", "median_absolute_error", "my judge"])
def test_a_column_may_have_any_name(evaluate, name):
    evaluation = evaluate.scores({"other": -MARKS, name: MARKS}, better="higher")
    assert evaluation.score(name) == exactly(MARKS.mean())


def test_repeats_of_one_prompt_do_not_narrow_the_error(evaluate):
    def error(marks, groups=None):
        evaluation = evaluate.scores({"judge": marks}, better="higher", groups=groups)
        return verdict_of(evaluation, mark.min_score("judge", 1)).error

    assert error(MARKS[:100]) == pytest.approx(MARKS[:100].std(ddof=1) / 10)
    assert error(MARKS[:100].repeat(9), np.arange(900) // 9) == pytest.approx(error(MARKS[:100]))


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_the_search_finds_a_weak_slice_of_scores(evaluate, better):
    age = np.random.default_rng(1).integers(0, 100, 3000)
    values = np.tile(MARKS, 10) + (age > 80) * (-2 if better == "higher" else 2)
    evaluation = evaluate.scores({"judge": values}, better=better, slices={"age": age})
    verdict = verdict_of(evaluation, mark.max_slice_drop("judge", 1))
    assert (verdict.result, verdict.part[:5]) == ("failed", "age >")


@pytest.mark.parametrize(
    ("scores", "gate", "phrase"),
    [
        ({"judge": MARKS}, mark.min_score("jugde", 1), "Did you mean judge?"),
        ({"judge": MARKS}, mark.min_accuracy(0.5), "no column called 'accuracy'"),
        ({"judge": MARKS}, mark.max_score("judge", 4), "higher is better"),
        ({"judge": MARKS}, mark.beats_baseline, "no dummy"),
        ({"a": MARKS, "b": MARKS}, mark.beats_baseline, "Name the column"),
        ({"judge": [1, None]}, None, "missing in 1 row"),
        ({"judge": ["good", "bad"]}, None, "one number for each row"),
        ({"a": MARKS, "b": MARKS[1:]}, None, "the same rows"),
        ({"neg_log_loss": MARKS}, None, "Rename it"),
        ({"auc": MARKS, "roc_auc": MARKS}, None, "Rename it"),
        (MARKS, None, "needs a name"),
    ],
)
def test_bad_scores_get_their_cause(evaluate, scores, gate, phrase):
    with refused(phrase):
        holds(evaluate.scores(scores, better="higher"), gate)


def test_predictions_come_as_a_frame_in_the_order_of_the_data(evaluate):
    X, y = classes(3)
    y = pd.Series(np.array(list("abc"))[y], np.arange(150)[::-1])
    table = evaluate.cross_validate(LogisticRegression(), X, y, cv=FOLDS).predictions()
    assert list(table) == ["y_true", "y_pred", "fold", "score_a", "score_b", "score_c"]
    assert table.index.equals(y.index) and table.y_true.tolist() == y.tolist()
    chances = cross_val_predict(LogisticRegression(), X, y, cv=FOLDS, method="predict_proba")
    assert table.iloc[:, 3:].to_numpy() == pytest.approx(chances)
    assert table.y_pred.tolist() == ["abc"[at] for at in chances.argmax(1)]
    for fold, (_, test) in enumerate(FOLDS.split(X), 1):
        assert set(table.fold.iloc[test]) == {fold}
