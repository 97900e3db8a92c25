"""The gates that compare new rows with a reference."""

import numpy as np
import pandas as pd
import pytest
from scoring import gate_of, holds, mark, refused, result_of, verdict_of
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

COUNTRIES = ["France", "Peru", "Japan", "Kenya"]
FOUR = (mark.same_schema, mark.max_missing(0.1), mark.max_unseen(0.02), mark.max_drift(0.1))
FIVE = (*FOUR, mark.max_prediction_drift(0.1))


def people(seed, rows=1000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "hours": rng.normal(40, 5, rows),
            "country": rng.choice(COUNTRIES, rows, p=[0.4, 0.3, 0.2, 0.1]),
        }
    )


OLD, NEW = people(0), people(1)
EVERY_FIFTH = NEW.index % 5 == 0


def fitted(last, y):
    columns = make_column_transformer((OneHotEncoder(), ["country"]), remainder="passthrough")
    return make_pipeline(columns, last).fit(OLD, y)


@pytest.fixture(scope="module")
def classifier():
    return fitted(LogisticRegression(max_iter=500), np.where(OLD.hours > 40, "long", "short"))


@pytest.fixture
def said(evaluate):
    def said(marker, new, reference=OLD, **keywords):
        verdict = verdict_of(evaluate.data(new, reference=reference, **keywords), marker)
        return f"{verdict.result}: {verdict.message} {' | '.join(verdict.notes)}"

    return said


def test_rows_of_one_source_pass_all_five(judge, classifier):
    outcome = judge(lambda gate: gate.data(NEW, reference=OLD, model=classifier), *FIVE)
    assert outcome.assert_passed("against 1,000 reference rows").results == ["passed"] * 5


@pytest.mark.parametrize(
    ("marker", "change", "words"),
    [
        (FOUR[0], {"age": NEW.age.astype(str)}, "`age`: numbers turned to text"),
        (FOUR[0], {"country": "France"}, "`country` turned constant"),
        (FOUR[0], {"hours": None}, "`hours` turned empty"),
        (FOUR[0], {"extra": 1}, "only the new rows have `extra`"),
        (FOUR[1], {"hours": NEW.hours.mask(EVERY_FIFTH)}, "rose from 0% to 20% of rows"),
        (FOUR[1], {"country": NEW.country.mask(EVERY_FIFTH, " ")}, "rose from 0% to 20%"),
        (
            FOUR[2],
            {"country": NEW.country.str.upper()},
            "`country`: 100% of rows are unseen categories; they match known ones but for letter",
        ),
        (FOUR[2], {"country": NEW.country + " "}, "but for spaces"),
        (FOUR[2], {"age": NEW.age.mask(EVERY_FIFTH, -999)}, "20% of rows are below the"),
        (FOUR[2], {"age": NEW.age.mask(EVERY_FIFTH, 48.5)}, "20% of rows are in a gap"),
        (FOUR[3], {"hours": NEW.hours + 4}, "the median rose"),
        (FOUR[3], {"hours": (NEW.hours - 40) * 3 + 40}, "the spread widened"),
        (FOUR[3], {"hours": NEW.hours * 60}, "about 60 times larger"),
        (FOUR[3], {"hours": NEW.age, "age": NEW.hours}, "it seems swapped with `age`"),
        (FOUR[3], {"country": NEW.country.replace("France", "Peru")}, "one category"),
        (FIVE[4], {"hours": NEW.hours + 4}, "one class"),
    ],
)
def test_a_fault_is_red_and_put_in_words(judge, classifier, marker, change, words):
    new = NEW.assign(**change)
    judge(lambda gate: gate.data(new, reference=OLD, model=classifier), marker).assert_missed(words)


@pytest.mark.parametrize("marker", FOUR)
def test_a_column_that_is_lacking_is_not_green(said, marker):
    assert said(marker, NEW.drop(columns="age")).startswith("failed")
    assert said(marker(allow="age"), NEW.drop(columns="age")).startswith("passed")
    assert said(marker(over=["hours"]), NEW.drop(columns="age")).startswith("passed")


def test_fewer_missing_values_are_drift_but_no_rise(said):
    holed = OLD.assign(hours=OLD.hours.mask(EVERY_FIFTH))
    assert said(mark.max_missing(0.1), NEW, holed).startswith("passed")
    assert "missing values fell from 20% to 0%" in said(mark.max_drift(0.1), NEW, holed)


def test_values_are_quoted_only_on_request(judge, pytester):
    new = NEW.assign(
        country=NEW.country.replace("Peru", "Chile"), age=NEW.age.mask(EVERY_FIFTH, -9876)
    )
    reports = ("--modelgate-report=html:r.html", "--modelgate-report=md:r.md")
    for shown in (False, True):
        options = (*reports, "-o", f"modelgate_show_rows={shown}")
        outcome = judge(lambda gate: gate.data(new, reference=OLD), *FOUR, args=options)
        page = (pytester.path / "r.html").read_text("utf-8")
        everything = outcome.text + str(outcome.report) + page
        assert [word in everything for word in ("Chile", "Peru", "-9876")] == [shown] * 3
        assert "<h4>country</h4>" in page
        assert "could not be drawn" not in page


def test_names_stay_text_in_the_page(judge, pytester):
    old, new = (each.add_prefix("<i>").replace("Peru", "<u>") for each in (OLD, NEW))
    options = ("--modelgate-report=html:r.html", "-o", "modelgate_show_rows=true")
    judge(lambda gate: gate.data(new, reference=old), args=options).assert_outcomes(passed=1)
    page = (pytester.path / "r.html").read_text("utf-8")
    assert "<h4>&lt;i&gt;country</h4>" in page
    assert "&lt;u&gt;" in page
    assert "<u>" not in page


def test_with_no_gate_the_columns_that_moved_most_are_listed(judge, classifier):
    new = NEW.assign(hours=NEW.hours + 4)
    outcome = judge(lambda gate: gate.data(new, reference=OLD, model=classifier))
    names = [
        score["metric"] for score in outcome.assert_outcomes(passed=1).evaluations[0]["scores"]
    ]
    assert (names[0], names[-1]) == ("drift: hours", "drift: predict")


def test_a_holdout_is_compared_with_its_training_rows(judge, classifier):
    def body(rows, trained=True):
        train = (OLD, classifier.predict(OLD)) if trained else None
        return lambda gate: gate.holdout(classifier, rows, classifier.predict(rows), train=train)

    judge(body(NEW), *FIVE, mark.min_accuracy(0.9)).assert_passed()
    outcome = judge(body(NEW.assign(hours=NEW.hours + 2.5)), *FIVE)
    assert outcome.results == ["passed", "passed", "passed", "failed", "failed"]
    judge(body(NEW, trained=False), FOUR[3]).assert_refused("train=(X_train, y_train)")


def test_a_model_that_breaks_does_not_hide_why(judge, classifier):
    new = NEW.assign(country=NEW.country.str.upper())
    outcome = judge(lambda gate: gate.data(new, reference=OLD, model=classifier), *FIVE)
    outcome.assert_model_error("predict on the new rows raised", "but for letter case")


def test_predictions_that_are_all_nan_are_not_green(evaluate):
    class Broken:
        def predict(self, X):
            return np.full(len(X), np.nan)

    with refused("cannot be compared"):
        verdict_of(evaluate.data(NEW, reference=OLD, model=Broken()), FIVE[4])


def test_scores_are_compared_on_request(judge, classifier):
    surer = NEW.assign(hours=(NEW.hours - 40) * 10 + 40)

    def body(gate):
        gate.data(surer, reference=OLD, model=classifier)

    outcome = judge(body, FIVE[4], FIVE[4](over="predict_proba"))
    assert outcome.says("`predict_proba[short]`").results == ["passed", "failed"]


def test_later_edits_change_nothing(evaluate):
    model, old, new = fitted(Ridge(), OLD.hours), OLD.copy(), NEW.assign(hours=NEW.hours + 4)
    evaluation = evaluate.data(new, reference=old, model=model)
    new.loc[:, "hours"] = old.loc[:, "hours"] = 1.0
    model[-1].coef_[:] = 0
    assert [holds(evaluation, marker) for marker in FIVE[3:]] == [False, False]


def test_a_slice_is_compared_with_the_same_slice(said):
    def by_country(rows):
        return rows.assign(hours=rows.hours + 30 * (rows.country == "Peru"))

    marker = mark.max_drift(0.15, by="country")
    assert said(marker, by_country(NEW), by_country(OLD)).startswith("passed")
    broken = NEW.assign(hours=NEW.hours.mask(NEW.country == "Kenya", 0))
    assert said(mark.max_drift(0.15), broken).startswith("passed")
    assert "failed: the drift of `hours` for country = Kenya is 1.000" in said(marker, broken)
    assert "for country = Kenya turned constant" in said(mark.same_schema(by="country"), broken)


def test_a_slice_that_the_reference_lacks_is_compared_with_all_of_it(said):
    days = {"day": NEW.index // 100}
    broken = NEW.assign(hours=NEW.hours.mask(NEW.index < 80))
    assert said(mark.max_missing(0.1, by="day"), NEW, slices=days).startswith("passed")
    assert "for day = 0 is 0.800" in said(mark.max_missing(0.1, by="day"), broken, slices=days)


def test_chance_excuses_up_to_twice_the_limit(said):
    old = np.arange(100.0) + 0.5
    assert "chance alone gives" in said(mark.max_drift(0.1), old + 15, old)
    assert said(mark.max_drift(0.1), old + 15, old).startswith("passed")
    assert "too few to hold this limit" in said(mark.max_drift(0.1), old + 21, old)
    assert said(mark.max_drift(0.1), np.tile(old + 15, 20), np.tile(old, 20)).startswith("failed")


@pytest.mark.parametrize("keyword", ["groups", "time"])
def test_related_rows_widen_what_chance_excuses(said, keyword):
    level = np.repeat(np.arange(20) + 0.5, 100)
    old = pd.DataFrame({"unit": np.repeat(np.arange(20), 100), "level": level})
    new = old.assign(unit=old.unit + 20, level=level + 3)
    assert said(mark.max_drift(0.1, allow="unit"), new, old).startswith("failed")
    assert said(mark.max_drift(0.1), new, old, **{keyword: "unit"}).startswith("passed")
    far = new.assign(level=level + 5)
    assert said(mark.max_drift(0.1), far, old, **{keyword: "unit"}).startswith("failed")


def test_a_break_in_the_new_rows_does_not_excuse_itself(said):
    dates = pd.date_range("2024", periods=2000, freq="h")
    new = NEW.assign(hours=NEW.hours.where(NEW.index < 850, 99)).set_index(dates[1000:])
    assert said(mark.max_drift(0.1), new, OLD.set_index(dates[:1000])).startswith("failed")


def test_a_rare_value_that_is_absent_is_no_constant(said):
    rare, common = (pd.DataFrame({"flag": np.arange(1000) < count}) for count in (3, 30))
    new = pd.DataFrame({"flag": [False] * 1000})
    assert said(mark.same_schema, new, rare).startswith("passed")
    assert said(mark.same_schema, new, common).startswith("failed")


def always_new(start):
    count = pd.Series(range(start, start + 1000))
    when = pd.Timestamp("2024") + pd.to_timedelta(count, unit="h")
    return people(start).assign(
        row=count,
        order="A" + count.astype(str),
        when=when,
        day=when.dt.strftime("%Y-%m-%d"),
        created_at=count + 1_700_000_000.5,
        note="Call me on line " + (count + 10_000).astype(str),
    )


def test_columns_that_are_always_new_pass_and_are_named(evaluate, said):
    old, new = always_new(0), always_new(5000)
    assert all(holds(evaluate.data(new, reference=old), marker) for marker in FOUR)
    words = said(FOUR[3], new, old)
    assert "`row`, `order` (identifier): compared only on missing values" in words
    assert "`when`, `day`, `created_at` (timestamp)" in words
    assert "failed: no column is compared" in said(FOUR[2](over="note"), new, old)


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("note", lambda cells: cells.str[:12], "the length of its text changed"),
        ("note", lambda cells: cells.str.upper(), "the letter case of its text changed"),
        ("day", lambda cells: cells.str.replace("-", "/"), "the format of its text changed"),
        ("when", lambda cells: cells.mask(EVERY_FIFTH), "missing values rose"),
        ("row", lambda cells: cells.mask(EVERY_FIFTH, -1), "`row`"),
    ],
)
def test_columns_that_are_always_new_can_still_break(said, column, change, words):
    new = always_new(5000)
    found = said(FOUR[3], new.assign(**{column: change(new[column])}), always_new(0))
    assert found.startswith(f"failed: the drift of `{column}`")
    assert words in found


def test_distinct_measurements_are_not_taken_for_identifiers(said):
    prices = pd.DataFrame({"price": np.random.default_rng(0).choice(10**6, 1000, replace=False)})
    assert said(FOUR[3], prices * 100, prices).startswith("failed")


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (NEW[:0], "no rows in the new data"),
        (NEW[[]], "no columns in the new data"),
        (NEW.add_prefix("x"), "share no column"),
        (NEW[["age", "age"]], "More than one column of the new data is called 'age'"),
        (NEW.assign(age=[[1, 2]] * 1000), "age holds lists"),
        (NEW.assign(age=[(1, 2)] * 1000), "age holds lists"),
        (np.zeros((5, 2)), "no names to match them by"),
        (np.zeros((5, 3, 3)), "3 dimensions"),
    ],
)
def test_data_that_cannot_be_compared_is_refused(evaluate, new, words):
    with refused(words):
        result_of(evaluate.data(new, reference=OLD), FOUR[3])


def test_misuse_is_refused(evaluate):
    evaluation = evaluate.data(NEW, reference=OLD)
    for marker, words in [
        (mark.max_drift(10), "For 10%, write 0.1"),
        (mark.max_drift(1), "Any rows meet"),
        (mark.max_drift(0.1, over="huors"), "Did you mean hours?"),
        (mark.max_drift(0.1, allow=list(OLD)), "leave no column"),
        (mark.max_drift(0.1, over=[]), "leave no column"),
        (mark.max_prediction_drift(0.1), "needs a fitted model"),
        (mark.max_prediction_drift(0.1, over="age"), "model's outputs"),
        (mark.min_accuracy(0.9), "use modelgate.holdout"),
        (mark.no_leakage, "use modelgate.holdout"),
    ]:
        with refused(words):
            result_of(evaluation, marker)
    with refused("not fitted"):
        evaluate.data(NEW, reference=OLD, model=Ridge())
    with refused("Add by="):
        gate_of(mark.same_schema(min_rows=5))


def test_a_fixture_serves_tests_with_different_gates(run):
    source = """
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        X, y = load_iris(return_X_y=True)

        @pytest.fixture(scope="module")
        def rows(modelgate):
            return modelgate.data(X[1:100:2], reference=X[::2], model=GaussianNB().fit(X, y))

        @pytest.mark.same_schema
        def test_schema(rows): ...

        @pytest.mark.max_prediction_drift(0.1, over="predict_proba")
        def test_scores(rows): ...
    """
    assert run(source=source).results == ["passed", "failed"]


def test_the_second_year_of_bike_rentals_is_red_on_the_count(said, data_folder):
    table = pd.read_csv(data_folder / "bike_hourly.csv.gz")
    table = table.drop(columns=["casual", "registered"])
    found = said(FOUR[3](allow="yr"), table[table.yr == 1], table[table.yr == 0])
    assert found.startswith("failed: the drift of `cnt`")
    assert "`instant` (identifier)" in found
