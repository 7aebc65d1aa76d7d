"""A system's figures on a list of trials, as the store keeps them."""

from polyfuse.core.arrays import Bools, Floats
from polyfuse.core.findings import Row, with_interval
from polyfuse.core.uncertainty import Groups
from polyfuse.core.verification.detection import Costs, detect


def trial_figures(
    scores: Floats, is_target: Bools, speakers: Groups, costs: Costs, calibrated: bool = True
) -> Row:
    """Measure trials. The EER's interval comes from leaving out each claimed speaker."""
    found = detect(scores, is_target, costs, calibrated)
    eer = found.estimate(found.tally(scores[:, None], is_target[:, None]), speakers)
    return found.figures() | with_interval("eer", eer.percentages())
