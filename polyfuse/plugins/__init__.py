"""The built-in parts, offered through the same hooks as anyone else's."""

from polyfuse.core import Spec, hookimpl

_EXTRACTORS = [
    ("lpc", "Linear predictor coefficients", "lpc:Lpc"),
    ("lpc-cepstrum", "Cepstrum of the linear predictor's spectrum", "lpc:LpcCepstrum"),
    ("cepstrum", "Real cepstrum", "cepstrum:Cepstrum"),
    ("mel-cepstrum", "Mel-frequency cepstral coefficients", "filterbank:MelCepstrum"),
    ("linear-cepstrum", "Cepstrum of evenly spaced bands", "filterbank:LinearCepstrum"),
    ("embedding", "The output of an ONNX speaker encoder", "embedding:Embedding"),
]
_CLASSIFIERS = [
    ("distance", "Mahalanobis distance between long-term means", "distance:Distance"),
    ("vq", "Distortion against each class's codebook", "vq:VectorQuantiser"),
    ("mlp", "A perceptron with one hidden layer, averaged over frames", "mlp:Perceptron"),
    ("gmm", "A diagonal Gaussian mixture for each class", "gmm:GaussianMixtures"),
    ("gmm-ubm", "Each class adapted from one background mixture", "gmm_ubm:AdaptedMixtures"),
    ("cosine", "The angle to each class's mean direction", "cosine:Cosine"),
    ("svm-bagging", "An SVM for each cluster of a class's frames", "svm_ensembles:Bagging"),
    ("svm-boosting", "An SVM for the frames that earlier ones miss", "svm_ensembles:Boosting"),
    ("svm", "A support vector machine with an RBF kernel, for rows", "svm:Svm"),
    ("logistic-regression", "Multinomial logistic regression", "linear:LogisticRegression"),
    ("lda", "Linear discriminant analysis with shrinkage", "linear:LinearDiscriminant"),
    ("knn", "A vote of the nearest training rows", "knn:NearestNeighbours"),
    ("scores", "Another model's probabilities, logits or labels", "scores:Scores"),
]
_COMBINERS = [
    ("mean", "The mean of the members' probabilities", "mean:Mean"),
    ("gated-pool", "A linear pool whose weights depend on every feature", "gated_pool:GatedPool"),
    ("switch", "A network picks the one member to believe", "switch:Switch"),
    ("bayes", "Beliefs from each member's confusion matrix", "bayes:Bayes"),
    ("dempster-shafer", "Evidence from each member's error rates", "dempster:DempsterShafer"),
    ("vote", "A majority of the members", "vote:Vote"),
    ("logistic", "One learnt weight for each member's raw scores", "logistic:Logistic"),
    ("product", "The geometric mean of the probabilities", "fixed_rules:Product"),
    ("median", "The median of the probabilities", "fixed_rules:Median"),
    ("min", "Each class's lowest probability", "fixed_rules:Minimum"),
    ("max", "Each class's highest probability", "fixed_rules:Maximum"),
    ("borda", "The sum of each class's ranks", "borda:Borda"),
    ("weighted-vote", "Votes weighted by each member's accuracy", "weighted_vote:WeightedVote"),
    ("least-squares", "A linear pool with minimum-error weights", "least_squares:LeastSquares"),
    ("decision-templates", "Likeness to each class's mean opinions", "templates:DecisionTemplates"),
    ("stacking", "Logistic regression on all the probabilities", "stacking:Stacking"),
    ("local-accuracy", "The member that does best on like samples", "dynamic:LocalAccuracy"),
    ("knora", "Members weighted by the like samples they get right", "dynamic:Knora"),
]
_RECIPES = [
    ("default", "Adapted mixtures on cepstra that fail differently; needs no download"),
    ("neural", "A pretrained speaker encoder; needs the extra `neural`"),
    ("tables", "An SVM on each table, stacked: the default for tables"),
    ("chen1997", "Chen, Wang and Chi (1997), with the paper's own settings"),
    ("lei2006", "Lei, Yang and Wu (2006): ensembles of SVMs"),
]


@hookimpl
def polyfuse_extractors() -> list[Spec]:
    return _specs("features", _EXTRACTORS)


@hookimpl
def polyfuse_classifiers() -> list[Spec]:
    return _specs("classifiers", _CLASSIFIERS)


@hookimpl
def polyfuse_combiners() -> list[Spec]:
    return _specs("combiners", _COMBINERS)


@hookimpl
def polyfuse_recipes() -> list[Spec]:
    return [Spec(name, summary, f"{__name__}.recipes:{name}.toml") for name, summary in _RECIPES]


def _specs(folder: str, rows: list[tuple[str, str, str]]) -> list[Spec]:
    return [Spec(name, summary, f"{__name__}.{folder}.{place}") for name, summary, place in rows]
