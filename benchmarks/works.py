"""The models and data that are timed, each as (model, X, y)."""

import os

import numpy as np
import public_data
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
lazy import lightgbm
lazy import xgboost
lazy from sklearn import compose, ensemble, linear_model, preprocessing
lazy from sklearn.feature_extraction.text import TfidfVectorizer

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def pima():
    model = make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
    return model, *public_data.pima()


def adult():
    X, y = public_data.adult()
    texts = list(X.select_dtypes(exclude="number"))
    encoder = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = compose.make_column_transformer((encoder, texts), remainder="passthrough")
    return make_pipeline(columns, ensemble.RandomForestClassifier(100, random_state=0)), X, y


def mnist():
    X, y = public_data.mnist_fives()
    return linear_model.SGDClassifier(random_state=42), X / 255, y


def mammography():
    return ensemble.GradientBoostingClassifier(random_state=0), *public_data.mammography()


def spam():
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2)), linear_model.LogisticRegression(C=100)
    )
    return model, *public_data.spam()


def _features(X):
    return X.assign(
        net_capital=np.arcsinh(X["capital_gain"] - X["capital_loss"]),
        years_at_work=X["age"] - X["education_num"] - 6,
        is_married=X["marital_status"].str.startswith("Married"),
    )


def _after_own_features(kind, **params):
    model, X, y = adult()
    # Whoever runs folds side by side must hold each booster to one thread.
    booster = kind(random_state=0, n_jobs=1 if os.environ.get("ONE_THREAD") else None, **params)
    return make_pipeline(preprocessing.FunctionTransformer(_features), model[0], booster), X, y


def adult_lightgbm():
    return _after_own_features(
        lightgbm.LGBMClassifier, n_estimators=300, learning_rate=0.05, verbose=-1
    )


def adult_xgboost():
    return _after_own_features(xgboost.XGBClassifier, n_estimators=300, learning_rate=0.05)


def adult_torch():
    import torch

    def train(X, y):
        mean, spread = X.mean(0), X.std(0)
        rows, labels = torch.tensor((X - mean) / spread), torch.tensor(y)
        layers = torch.nn.Linear(X.shape[1], 64), torch.nn.ReLU(), torch.nn.Linear(64, 2)
        net = torch.nn.Sequential(*layers)
        optimiser = torch.optim.Adam(net.parameters(), 0.01)
        for _ in range(5):
            for batch in torch.randperm(len(rows)).split(256):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(net(rows[batch]), labels[batch]).backward()
                optimiser.step()
        return lambda X: net(torch.tensor((X - mean) / spread)).softmax(1).detach()

    X, y = public_data.adult()
    return train, X.select_dtypes("number").to_numpy(np.float32), y.to_numpy()


_ALL = pima, adult, mnist, adult_lightgbm, adult_xgboost, adult_torch, mammography, spam
WORKS = {work.__name__: work for work in _ALL}


def chosen():
    return WORKS[os.environ["WORK"]]()
