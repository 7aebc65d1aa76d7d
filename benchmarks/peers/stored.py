"""A scikit-learn classifier that repeats stored opinions, so that only the fusing is timed."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Stored(ClassifierMixin, BaseEstimator):
    """Each row holds every member's probabilities, side by side."""

    def __init__(self, member=0):
        self.member = member

    def fit(self, rows, labels):
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, rows):
        count = len(self.classes_)
        return rows[:, self.member * count : (self.member + 1) * count]

    def predict(self, rows):
        return self.predict_proba(rows).argmax(axis=1)
