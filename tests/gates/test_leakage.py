import numpy as np
import pandas as pd
import polars as pl
from pytest import mark
from scipy import sparse
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

PUBLIC = {
    "pima.csv": ("class", []),
    "adult.csv.gz": ("income", []),
    "mammography.csv": ("class", []),
    "california_housing.csv.gz": ("median_house_value", []),
    "bike_hourly.csv.gz": ("cnt", ["casual", "registered"]),
}


def tree_on(X, y, **settings):
    is_regression = len(np.unique(y)) > 20
    model = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(max_depth=12)
    if isinstance(X, pd.DataFrame):
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        text = make_column_selector(dtype_exclude="number")
        model = make_pipeline(
            make_column_transformer((encoder, text), remainder="passthrough"), model
        )
    return lambda modelgate: modelgate.cross_validate(model, X, y, **{"cv": 3} | settings)


def oversampled(X, y):
    extra = np.random.default_rng(0).choice(np.flatnonzero(y == 1), (y == 0).sum() - (y == 1).sum())
    rows = np.r_[np.arange(len(y)), extra]
    return X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)


@mark.parametrize("name", PUBLIC)
def test_honest_public_data_passes(judge, data_folder, name):
    target, leaks = PUBLIC[name]
    table = pd.read_csv(data_folder / name)
    judge(
        tree_on(table.drop(columns=[target, *leaks]), table[target]), mark.no_leakage
    ).assert_passed()


@mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_easy_data_passes(judge, load):
    judge(tree_on(*load(return_X_y=True)), mark.no_leakage).assert_passed()


def test_two_columns_that_add_up_to_the_target_are_named(judge, data_folder):
    table = pd.read_csv(data_folder / "bike_hourly.csv.gz")
    outcome = judge(tree_on(table.drop(columns="cnt"), table.cnt), mark.no_leakage)
    outcome.assert_missed("casual and registered", "allow=")


DISGUISES = {
    "scaled with noise": lambda y, random: 3.7 * y - 12 + random.normal(0, 0.2, len(y)),
    "as text": lambda y, random: np.where(y == 1, "closed", "open"),
    "by being missing": lambda y, random: np.where(y == 1, random.random(len(y)), np.nan),
    "among codes": lambda y, random: 2 * random.integers(0, 4, len(y)) + y,
    "with slips": lambda y, random: y ^ (random.random(len(y)) < 0.005),
}


@mark.parametrize("disguise", DISGUISES)
def test_a_disguised_copy_of_the_classes_is_named_and_can_be_allowed(judge, pima, disguise):
    X, y = pima
    body = tree_on(X.assign(status=DISGUISES[disguise](y, np.random.default_rng(0))), y)
    judge(body, mark.no_leakage).assert_missed("given away by status")
    judge(body, mark.no_leakage(allow="status")).assert_passed()


@mark.parametrize(
    ("columns", "phrase"),
    [
        (lambda y, other: {"leak": np.log(y)}, "given away by leak"),
        (lambda y, other: {"start": 1e4 * other, "end": 1e4 * other + y}, "start and end"),
        (lambda y, other: {"area": other, "rate": y / other}, "product or ratio of area and rate"),
    ],
)
def test_a_disguised_copy_of_a_quantity_is_named(judge, columns, phrase):
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    other = np.random.default_rng(0).lognormal(size=len(y))
    judge(tree_on(X.assign(**columns(y, other)), y), mark.no_leakage).assert_missed(phrase)


def test_classes_that_are_a_rule_of_two_columns_are_named(judge):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)), columns=list("abcd"))
    judge(tree_on(X, X.b > X.d), mark.no_leakage).assert_missed("b and d")


@mark.parametrize("container", [np.asarray, sparse.csr_array, pl.DataFrame, np.ndarray.tolist])
def test_any_container_is_checked(judge, container):
    X, y = datasets.load_wine(return_X_y=True)
    judge(tree_on(container(X), y), mark.no_leakage).assert_passed()
    judge(tree_on(container(np.c_[X, y]), y), mark.no_leakage).assert_missed("13 (balanced")


def test_a_label_that_is_constant_in_each_group_is_no_leak_across_groups(judge):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(12), 30)
    X = np.c_[random.random(12)[patient], random.normal(size=360)]
    y = (patient % 2 == 0).astype(int)
    judge(tree_on(X, y), mark.no_leakage).assert_missed("column 0")
    judge(tree_on(X, y, groups=patient), mark.no_leakage).assert_passed()


@mark.parametrize("name", ["pima.csv", "mammography.csv"])
def test_oversampling_before_the_split_is_red(judge, data_folder, name):
    table = pd.read_csv(data_folder / name)
    X, y = oversampled(table.drop(columns="class"), table["class"])

    def body(modelgate):
        modelgate.cross_validate(RandomForestClassifier(10), X, y)

    judge(body, mark.no_leakage).assert_missed("inflates the score", "oversample inside", "(rows ")


def test_copies_kept_together_by_groups_pass(judge, pima):
    X, y = oversampled(*pima)
    groups = X.groupby(list(X)).ngroup()
    judge(tree_on(X, y, groups=groups), mark.no_leakage).assert_passed()


def test_copies_that_do_not_flatter_pass_and_are_shown(judge, data_folder):
    table = pd.read_csv(data_folder / "mammography.csv")
    body = tree_on(table.drop(columns="class"), table["class"])
    judge(body, mark.no_leakage).assert_passed("of the test rows have a duplicate in training")


def test_rows_of_text_are_checked_for_copies(judge):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(0, 5000, 5)) for _ in range(200)]
    labels = random.integers(0, 2, 200).tolist()
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    judge(lambda m: m.cross_validate(model, texts, labels), mark.no_leakage).assert_passed()
    judge(lambda m: m.cross_validate(model, texts * 3, labels * 3), mark.no_leakage).assert_missed()


def test_a_holdout_is_checked_against_its_training_rows(judge, pima):
    def split(X, y, overlap=False, with_train=True):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, random_state=0)
        train = (X, y) if overlap else (X_train, y_train)
        model = RandomForestClassifier(20, random_state=0).fit(*train)
        return lambda m: m.holdout(model, X_test, y_test, train=train if with_train else None)

    judge(split(*pima), mark.no_leakage).assert_passed()
    judge(split(*oversampled(*pima)), mark.no_leakage).assert_missed("duplicate in training")
    judge(split(*pima, overlap=True), mark.no_leakage).assert_refused("Every test row is also")
    judge(split(*pima, with_train=False), mark.no_leakage).assert_refused("train=(X_train")


def test_what_cannot_be_checked_is_not_green(judge):
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    judge(tree_on(X[::6], y[::6]), mark.no_leakage).assert_missed("under 40 distinct rows")
    judge(tree_on(X, y), mark.no_leakage(allow=["petal"])).assert_refused("no column called")
    judge(lambda m: m.predictions(y, y), mark.no_leakage).assert_refused("needs the model")


@mark.parametrize("keyword", ["groups", "time"])
def test_rows_that_are_mostly_of_one_group_or_date_are_still_probed(judge, keyword):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X = np.c_[X[:, :3], y]
    model = DecisionTreeClassifier().fit(X[:200], y[:200])

    def body(modelgate):
        alike = {keyword: np.zeros(369)}
        modelgate.holdout(model, X[200:], y[200:], train=(X[:200], y[:200]), **alike)

    judge(body, mark.no_leakage).assert_missed("given away by column 3")


def test_a_code_with_many_values_is_named(judge):
    random = np.random.default_rng(0)
    code = random.integers(0, 60, 2000)
    X = pd.DataFrame({"reason": [f"r{each}" for each in code], "other": random.random(2000)})
    judge(tree_on(X, code % 2), mark.no_leakage).assert_missed("given away by reason")


def test_a_disguised_copy_of_a_trend_is_named(judge):
    day = np.arange(600)
    y = day + np.random.default_rng(0).normal(0, 20, 600)
    X = pd.DataFrame({"day": day, "leak": np.exp(y / 60)})
    judge(tree_on(X, y, time=day), mark.no_leakage).assert_missed("given away by leak (")
    judge(tree_on(X[["day"]], y, time=day), mark.no_leakage).assert_passed()


def test_rows_that_repeat_by_chance_are_no_leak(judge):
    random = np.random.default_rng(0)
    X = random.integers(0, 3, (3000, 4))
    y = random.integers(0, 2, (3, 3, 3, 3))[*X.T] ^ (random.random(3000) < 0.1)
    judge(tree_on(X, y), mark.no_leakage).assert_passed("by chance")


@mark.parametrize("library", [pd, pl])
def test_copies_are_found_in_any_order_of_columns_and_any_kind_of_cell(judge, library):
    random = np.random.default_rng(0)
    cells = {"a": random.random(300), "tags": [[1, 2]] * 300, "raw": [b"\xff"] * 300}
    X, y = library.DataFrame(cells), random.integers(0, 2, 300)
    model = make_pipeline(make_column_transformer(("passthrough", ["a"])), DecisionTreeClassifier())

    def body(modelgate):
        train = X[:250], y[:250]
        modelgate.holdout(model.fit(*train), X[100:][["raw", "tags", "a"]], y[100:], train=train)

    judge(body, mark.no_leakage).assert_missed("75.0% of the test rows")


@mark.parametrize("form", ["array", "single precision", "both"])
def test_copies_are_found_in_another_container_or_precision(judge, form):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(400, 3)), columns=["size", "age", "cost"])
    y = random.integers(0, 2, 400)
    model = DecisionTreeClassifier().fit(X.to_numpy()[:350], y[:350])
    test = X.to_numpy(float if form == "array" else np.float32)
    train = X.to_numpy() if form == "single precision" else X
    pair = train[:350], y[:350]
    outcome = judge(lambda m: m.holdout(model, test[200:], y[200:], train=pair), mark.no_leakage)
    outcome.assert_missed("75.0% of the test rows have a duplicate")


def test_a_rare_class_that_two_weak_columns_give_away_is_named(judge):
    y, (start, other) = np.arange(3000) < 40, np.random.default_rng(0).normal(0, 100, (2, 3000))
    X = pd.DataFrame({"start": start, "end": start + 10 * y, "other": other})
    judge(tree_on(X, y), mark.no_leakage).assert_missed("start and end")
