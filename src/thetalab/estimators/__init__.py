"""scikit-learn classifiers: thin wrappers of the training that the pipeline runs."""

from thetalab.estimators.classifiers import NeuralNetClassifier, OneVsAllClassifier

__all__ = ["NeuralNetClassifier", "OneVsAllClassifier"]
