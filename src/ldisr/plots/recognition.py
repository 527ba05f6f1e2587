"""A figure of recognition rates."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ldisr.plots.figure import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_rates(rates: Mapping[str, Mapping[str, Sequence[float]]]) -> "Figure":
    """A panel for each classifier, with a line for each condition: its share named by subset."""
    figure = new_figure(3.4 * len(rates), 4)
    panels = figure.subplots(1, len(rates), sharey=True, squeeze=False)[0]
    for axes, (classifier, conditions) in zip(panels, rates.items(), strict=True):
        for condition, shares in conditions.items():
            subsets = range(1, len(shares) + 1)
            axes.plot(subsets, [100 * share for share in shares], "o-", label=condition)
            axes.set_xticks(subsets)
        axes.set(title=classifier, xlabel="subset, from frontal light to grazing", ylim=(0, 103))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("recognised, %")
    lines, labels = panels[0].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside upper center", ncols=len(lines), frameon=False)
    return figure
