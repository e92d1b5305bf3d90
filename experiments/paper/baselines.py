"""Table 7's scikit-learn models, on Genome A's runs with their jobs' features side by side."""

import statistics
from collections.abc import Sequence

from epoch_cases import read_workflow
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC


def baseline_accuracies(seeds: Sequence[int]) -> dict[str, float]:
    _, features, causes = read_workflow("Genome A")
    rows, faulty = features.reshape(len(features), -1), causes > 0
    accuracies: dict[str, list[float]] = {}
    for seed in seeds:
        training, test = train_test_split(
            range(len(rows)), train_size=0.6, test_size=0.2, stratify=causes, random_state=seed
        )
        models = {
            "SVM": SVC(C=1),
            "MLP": MLPClassifier((128, 128, 128), random_state=seed),
            "random forest, depth 3": RandomForestClassifier(max_depth=3, random_state=seed),
        }
        for name, model in models.items():
            fitted = make_pipeline(MinMaxScaler(), model).fit(rows[training], faulty[training])
            accuracies.setdefault(name, []).append(fitted.score(rows[test], faulty[test]))
    return {name: statistics.mean(values) for name, values in accuracies.items()}
