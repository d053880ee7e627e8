"""The decision curve: what acting on the model is worth, for each price of a false alarm."""

import numpy as np

from rarefind.decision.measures import Measures
from rarefind.monitoring.calibration import chance_of_rare, net_benefit
from rarefind.report.svg import Chart


def decision_curve(judged: Measures) -> Chart:
    """Up to the threshold above which the model flags next to nothing."""
    top = float(np.clip(1.1 * np.quantile(chance_of_rare(judged), 0.9995), 0.01, 0.99))
    # Flagging all stops paying at the rare share, which may be tiny.
    thresholds = np.union1d(np.linspace(0, top, 100), np.geomspace(1e-5, top, 200))
    by_model, by_all = net_benefit(judged, thresholds)
    rare_share = max(by_all[0], 1e-3 / len(judged.decisions))
    scale = 100 if rare_share >= 0.01 else 10_000
    lowest = -0.15 * rare_share
    chart = Chart("Decision curve", (0, top), (scale * lowest, scale * 1.05 * rare_share))
    chart.axes("Threshold probability", f"Net benefit per {scale:,} rows")
    shown = np.append(True, by_all[:-1] > lowest)  # And one point more, to reach the edge.
    chart.line([0, top], [0, 0], "chance").line(thresholds[shown], scale * by_all[shown], "second")
    return chart.line(thresholds, scale * by_model)
