"""Ranking metrics against torchmetrics, and retrieval with a real embedding model."""

import numpy as np
import pandas as pd
import pytest
from scoring import mark
from searches import ranking, searches

torch, theirs, transformers = (
    pytest.importorskip(name, reason=f"needs {name}: python3.15 dev.py test-deep-learning")
    for name in ("torch", "torchmetrics.functional.retrieval", "transformers")
)


@pytest.mark.parametrize("k", [1, 3, 20])
def test_the_other_metrics_equal_torchmetrics(evaluate, k):
    X, y, query = searches(seed=k)
    scores = np.exp(X["match"].to_numpy())  # torchmetrics ignores scores that are not positive.
    pairs = [(torch.tensor(scores[query == q]), torch.tensor(y[query == q] > 0)) for q in range(80)]

    def each(name, **options):
        return np.array([float(getattr(theirs, f"retrieval_{name}")(*p, **options)) for p in pairs])

    evaluation = ranking(evaluate, y, scores, query)
    for name in ("precision", "recall", "hit_rate", "mrr"):
        expected = each(name.replace("mrr", "reciprocal_rank"), top_k=k).mean()
        assert evaluation.score(name, k=k) == pytest.approx(expected, abs=1e-6)
    whole = each("average_precision").mean()
    assert evaluation.score("average_precision") == pytest.approx(whole, abs=1e-6)
    # torchmetrics divides by the hits in the top k, so there a miss costs nothing.
    found = each("precision", top_k=k) * k / np.minimum(np.bincount(query, y > 0), k)
    cut = (each("average_precision", top_k=k) * found).mean()
    assert evaluation.score("average_precision", k=k) == pytest.approx(cut, abs=1e-6)


@pytest.fixture(scope="module")
def vectors(data_folder):
    """Of the first and the second halves of text messages."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)
    messages = pd.read_csv(data_folder / "sms_spam.csv").drop(columns="label").iloc[:, 0]
    words = [each.split() for each in messages.unique() if 20 <= len(each.split()) <= 30][:200]

    def embedded(texts):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        with torch.no_grad():
            states = model(**batch).last_hidden_state
        return (states * batch["attention_mask"][..., None]).sum(1).numpy()

    return [embedded([" ".join(each[half]) for each in words]) for half in np.s_[:10, 10:]]


def test_retrieval_goes_red_when_its_vectors_are_cut_short(judge, vectors):
    def judged(size, *args):
        queries, documents = (each[:, :size] for each in vectors)
        similarity = queries @ documents.T / np.linalg.norm(documents, axis=1)
        ranked = np.argsort(-similarity)[:, :20]
        marks = mark.no_regression("ndcg", k=10), mark.beats_baseline
        return judge(lambda modelgate: modelgate.rankings(range(200), ranked), *marks, args=args)

    judged(384, "--modelgate-update").assert_passed()
    judged(384).assert_passed()
    judged(32).assert_missed("no_regression: ndcg(k=10)", "worst queries")
