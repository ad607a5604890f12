"""Six public classification data sets, from the copies that scikit-learn and River bundle.

- ``wine``: the chemistry of wines from three cultivars, by M. Forina and others.
- ``cancer``: Breast Cancer Wisconsin (Diagnostic), by W. H. Wolberg, W. N. Street and
  O. L. Mangasarian.
- ``digits``: Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak.
- ``bananas``: artificial clusters in the shape of bananas, https://www.openml.org/d/1460.
- ``phishing``: Website Phishing, by N. Abdelhamid.
- ``segments``: Statlog (Image Segmentation), by the Vision Group of the University of
  Massachusetts.

All but ``bananas`` come from the UCI Machine Learning Repository, https://archive.ics.uci.edu.
"""

import functools

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

IN_SKLEARN = {"wine": load_wine, "cancer": load_breast_cancer, "digits": load_digits}
IN_RIVER = {"bananas": "Bananas", "phishing": "Phishing", "segments": "ImageSegments"}


@functools.cache
def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features, with a row per example, and the classes, numbered from 0."""
    if name in IN_SKLEARN:
        return IN_SKLEARN[name](return_X_y=True)
    from river import datasets

    examples, labels = zip(*getattr(datasets, IN_RIVER[name])(), strict=True)
    features = np.array([list(example.values()) for example in examples], dtype=float)
    return features, np.unique(labels, return_inverse=True)[1]


def shuffled_rows(n_rows: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``count`` row numbers, going through all rows in a new order each time."""
    passes = [rng.permutation(n_rows) for _ in range(count // n_rows + 1)]
    return np.concatenate(passes)[:count]
