import numpy as np
import pandas as pd
import pytest
from pytest import mark
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

ROWS = 4000


def people(errors, seed=0):
    """A body whose predictions are wrong with the chance that `errors` gives each row."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "region": random.integers(0, 10, ROWS),
            "age": random.integers(18, 80, ROWS),
            "hours": random.uniform(10, 70, ROWS).round(1),
            "plan": random.choice(["free", "paid", None], ROWS),
        }
    )
    truth = random.random(ROWS) < 0.4
    predicted = truth ^ (random.random(ROWS) < errors(table))

    def body(modelgate):
        modelgate.predictions(truth, predicted, slices=table)

    body.table = table.assign(truth=truth, right=truth == predicted)
    return body


def scores(verdict):
    return {part["name"]: part["score"] for part in verdict["parts"]}


@pytest.fixture(scope="module")
def adult(data_folder):
    table = pd.read_csv(data_folder / "adult.csv.gz")
    X, y = table.drop(columns=["income", "sex", "race"]), table["income"]
    text = make_column_selector(dtype_exclude="number")
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    model = make_pipeline(
        make_column_transformer((encoder, text), remainder="passthrough"),
        DecisionTreeClassifier(max_depth=6, random_state=0),
    )
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    table["selected"] = cross_val_predict(model, X, y, cv=folds) == ">50K"

    def body(modelgate):
        modelgate.cross_validate(model, X, y, cv=3, pos_label=">50K", slices=table[["sex", "race"]])

    return table, body


@mark.parametrize("column", ["sex", "race"])
def test_slices_of_adult_equal_a_group_by_and_the_worst_is_named(judge, adult, column):
    table, body = adult
    recall = table[table.income == ">50K"].groupby(column).selected.mean()
    rate = table.groupby(column).selected.mean()
    gap = rate.max() - rate.min()
    outcome = judge(
        body,
        mark.min_recall(recall.min() + 0.001, by=column),
        mark.min_recall(recall.min(), by=column),
        mark.max_gap("selection_rate", gap - 0.001, by=column),
        mark.max_gap("selection_rate", gap + 0.001, by=column),
    ).assert_missed(f"recall for {column} = {recall.idxmin()} is")
    assert outcome.results == ["failed", "passed", "failed", "passed"]
    for verdict, expected in zip(outcome.verdicts[::2], (recall, rate), strict=True):
        assert scores(verdict) == pytest.approx(expected.add_prefix(f"{column} = ").to_dict())
        assert verdict["part"] == f"{column} = {expected.idxmin()}"
    assert outcome.verdicts[2]["score"] == pytest.approx(gap)


def test_a_missing_value_is_a_slice(judge):
    body = people(lambda table: np.where(table.plan.isna(), 0.4, 0.05))
    outcome = judge(body, mark.min_accuracy(0.8, by="plan")).assert_missed("plan is missing")
    expected = body.table.right[body.table.plan.isna()].mean()
    assert outcome.verdict["score"] == pytest.approx(expected)


def test_several_columns_give_their_combinations(judge):
    body = people(lambda table: 0.1)
    verdict = judge(body, mark.min_accuracy(0.5, by=["plan", "region"])).assert_passed().verdict
    expected = body.table.groupby(["plan", "region"]).right.mean()
    assert len(verdict["parts"]) == 30
    assert scores(verdict)["plan = paid, region = 3"] == pytest.approx(expected["paid", 3])


def test_slices_come_from_the_columns_of_X_too(judge):
    X = np.random.default_rng(0).integers(0, 2, (400, 2))
    y = np.where(X[:, 0] == 0, X[:, 1], np.arange(400) % 2)

    def body(modelgate):
        modelgate.cross_validate(DecisionTreeClassifier(), X, y)

    verdict = judge(body, mark.min_accuracy(0.9, by=0)).assert_missed("column 0 = 1").verdict
    assert scores(verdict)["column 0 = 0"] == 1


@mark.parametrize(
    ("marker", "phrase"),
    [
        (mark.min_accuracy(0.5, by="hours"), "pandas.qcut"),
        (mark.min_accuracy(0.5, by="regoin"), "Did you mean region?"),
        (mark.max_gap("recall", 0.1), "by"),
        (mark.max_gap("recall", 10, by="plan"), "write 0.1"),
        (mark.max_slice_drop("accuracy", 0.1, over=["agee"]), "Did you mean age?"),
        (mark.max_slice_drop("false_negatives", 5), "Use its rate"),
    ],
)
def test_misuse_is_refused_with_advice(judge, marker, phrase):
    judge(people(lambda table: 0.1), marker).assert_refused(phrase)


def test_a_gap_that_chance_explains_is_not_red_and_a_real_one_is(judge):
    even = judge(people(lambda table: 0.2), mark.max_gap("recall", 0.07, by="region"))
    assert even.assert_passed("chance alone").verdict["score"] > 0.07
    uneven = people(lambda table: np.where(table.region == 7, 0.5, 0.2))
    outcome = judge(uneven, mark.max_gap("recall", 0.02, by="region")).assert_missed()
    assert outcome.verdict["part"] == "region = 7"


def test_the_record_has_an_entry_for_each_slice(judge):
    marker = mark.no_regression("accuracy", by="plan")
    before = people(lambda table: 0.1)
    judge(before, marker, args=["--modelgate-update"]).assert_passed("3 added")
    judge(before, marker).assert_passed()
    # The whole is no worse than it was.
    after = people(lambda table: np.where(table.plan == "paid", 0.2, 0.04))
    judge(after, marker).assert_missed("accuracy for plan = paid")


def test_each_slice_is_held_against_its_own_strongest_dummy(judge):
    site = np.repeat(["a", "b"], 500)
    truth = np.random.default_rng(0).random(1000) < np.where(site == "a", 0.9, 0.1)

    def body(modelgate):
        modelgate.predictions(truth, site == "a", slices={"site": site})

    judge(body, mark.beats_baseline("accuracy")).assert_passed()
    judge(body, mark.beats_baseline("accuracy", by="site")).assert_missed()


def test_one_threshold_serves_all_slices(judge):
    random = np.random.default_rng(0)
    truth, site = random.random(2000) < 0.5, random.choice(["a", "b"], 2000)
    score = truth * np.where(site == "a", 3, 1) + random.normal(size=2000)

    def body(modelgate):
        modelgate.predictions(truth, y_score=score, slices={"site": site})

    verdict = judge(body, mark.min_recall(0.8, at_precision=0.9, by="site")).assert_missed().verdict
    in_b = site == "b"
    expected = recall_score(truth[in_b], score[in_b] >= verdict["threshold"])
    assert scores(verdict)["site = b"] == pytest.approx(expected)


@mark.parametrize("metric", ["accuracy", "recall", "f1", "balanced_accuracy", "error_rate"])
@mark.parametrize(
    ("name", "where"),
    [
        ("region = 7", lambda table: table.region == 7),
        ("plan is missing", lambda table: table.plan.isna()),
        ("plan = paid", lambda table: table.plan == "paid"),
    ],
)
def test_the_search_names_a_weak_slice_with_its_size(judge, metric, name, where):
    body = people(lambda table: np.where(where(table), 0.5, 0.05))
    outcome = judge(body, mark.max_slice_drop(metric, 0.1)).assert_missed(name)
    sizes = {part["name"]: part["rows"] for part in outcome.verdict["parts"]}
    assert sizes[name] == where(body.table).sum()


def test_the_search_joins_two_conditions_and_its_words_pick_the_same_rows(judge):
    body = people(lambda table: np.where((table.age < 33) & (table.hours > 55), 0.6, 0.05))
    worst = judge(body, mark.max_slice_drop("accuracy", 0.2)).assert_missed().verdict["parts"][0]
    assert "age <" in worst["name"]
    assert "hours >=" in worst["name"]
    rows = body.table.query(worst["name"])
    assert (worst["rows"], worst["score"]) == (len(rows), pytest.approx(rows.right.mean()))


def test_the_search_passes_even_errors_small_drops_and_columns_left_out(judge):
    judge(people(lambda table: 0.2), mark.max_slice_drop("accuracy", 0.01)).assert_passed()
    weak = people(lambda table: np.where(table.region == 7, 0.3, 0.05))
    judge(weak, mark.max_slice_drop("accuracy", 0.4)).assert_passed()
    judge(weak, mark.max_slice_drop("accuracy", 0.1, over=["age", "plan"])).assert_passed()


@mark.parametrize("metric", ["mae", "rmse", "r2", "roc_auc", "log_loss"])
def test_the_search_works_on_errors_and_scores(judge, metric):
    random = np.random.default_rng(0)
    shop = random.choice(list("abcdefgh"), ROWS)
    signal = random.normal(size=ROWS)
    guess = signal + random.normal(size=ROWS) * np.where(shop == "c", 3, 0.3)

    def body(modelgate):
        slices = {"shop": shop, "other": random.random(ROWS)}
        if metric in ("roc_auc", "log_loss"):
            modelgate.predictions(signal > 0, y_score=1 / (1 + np.exp(-3 * guess)), slices=slices)
        else:
            modelgate.predictions(signal, guess, slices=slices)

    judge(body, mark.max_slice_drop(metric, 0.1)).assert_missed("shop = c")


def test_too_few_rows_to_search_is_red(judge):
    truth = np.arange(50) % 2

    def body(modelgate):
        modelgate.predictions(truth, truth, slices={"row": np.arange(50)})

    judge(body, mark.max_slice_drop("accuracy", 0.1)).assert_missed("no slice has 30 rows")


def test_one_wild_prediction_does_not_excuse_its_slice(judge):
    random = np.random.default_rng(0)
    truth = random.normal(size=1000)
    guess = truth + random.normal(0, 0.1, 1000) + 1e9 * (np.arange(1000) == 7)

    def body(modelgate):
        modelgate.predictions(truth, guess, slices={"odd": np.arange(1000) % 2})

    judge(body, mark.max_gap("rmse", 1, by="odd")).assert_missed("odd = 1")


@mark.parametrize("keyword", ["groups", "time"])
def test_the_search_confirms_a_slice_that_is_one_group_or_one_stretch_of_time(judge, keyword):
    site, truth = np.arange(2000) // 100, np.arange(2000) % 2

    def body(modelgate):
        modelgate.predictions(truth, truth ^ (site == 19), slices={"site": site}, **{keyword: site})

    judge(body, mark.max_slice_drop("accuracy", 0.1)).assert_missed("site = 19")


@mark.parametrize(
    "form",
    [lambda d: d, lambda d: d.date, lambda d: d.to_period("D")],
    ids=["stamps", "dates", "periods"],
)
def test_the_search_finds_a_range_of_dates_beside_columns_of_lists(judge, form):
    truth = np.arange(2000) % 2
    table = pd.DataFrame({"day": form(pd.date_range("2020", periods=2000)), "tags": [["a"]] * 2000})

    def body(modelgate):
        modelgate.predictions(truth, truth ^ (np.arange(2000) >= 1699), slices=table)

    judge(body, mark.max_slice_drop("accuracy", 0.1)).assert_missed("day >= 2024-08-26")
    judge(body, mark.min_accuracy(0.5, by="tags")).assert_passed("tags = ['a']")


@mark.parametrize("seed", range(4))
def test_one_wild_prediction_does_not_hide_a_weak_slice(judge, seed):
    random = np.random.default_rng(seed)
    truth, shop = random.normal(size=2000), np.arange(2000) % 10
    guess = truth + random.normal(size=2000) * np.where(shop == 3, 10, 1)
    guess[10 * seed + 3] = 1e4

    def body(modelgate):
        modelgate.predictions(truth, guess, slices={"shop": shop})

    judge(body, mark.max_slice_drop("rmse", 0.5)).assert_missed("shop = 3")


@mark.parametrize("errors", [0.05, 0.35])
@mark.parametrize("sites", [1, 2, 3])
def test_few_groups_in_a_slice_do_not_excuse_a_wide_gap(judge, sites, errors):
    site = np.repeat(np.arange(6 * sites), 500)
    random, country = np.random.default_rng(0), site // sites
    truth = random.random(len(site)) < 0.5
    guess = truth ^ (random.random(len(site)) < np.where(country == 0, errors, 0.05))

    def body(modelgate):
        modelgate.predictions(truth, guess, slices={"country": country}, groups=site)

    outcome = judge(body, mark.max_gap("accuracy", 0.2 if errors > 0.3 else 0.02, by="country"))
    assert outcome.results == ["passed" if errors == 0.05 else "failed"]


@mark.parametrize("flagged", [0, 9])
def test_a_slice_is_judged_however_few_rows_the_model_flags_in_it(judge, flagged):
    region, truth = np.arange(3000) // 1000, np.arange(3000) % 2
    guess = np.where(region == 0, 0, truth)
    guess[: 2 * flagged : 2] = 1

    def body(modelgate):
        modelgate.predictions(truth, guess, slices={"region": region})

    gates = mark.min_precision(0.9, by="region"), mark.max_gap("precision", 0.05, by="region")
    assert judge(body, *gates).assert_missed("region = 0").results == ["failed", "failed"]
