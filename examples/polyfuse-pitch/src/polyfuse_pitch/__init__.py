"""Registers the package's parts."""

from polyfuse.core import Spec, hookimpl


@hookimpl
def polyfuse_extractors() -> list[Spec]:
    return [Spec("pitch", "Log pitch and periodicity", "polyfuse_pitch.pitch:Pitch")]


@hookimpl
def polyfuse_classifiers() -> list[Spec]:
    return [Spec("histogram", "A histogram a dimension", "polyfuse_pitch.histogram:Histogram")]


@hookimpl
def polyfuse_combiners() -> list[Spec]:
    target = "polyfuse_pitch.entropy:InverseEntropy"
    return [Spec("inverse-entropy", "Surer members count for more", target)]
