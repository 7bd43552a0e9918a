"""The papers' kinds of figure. These only draw: every number comes from a gputally table."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import squarify
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

# Okabe and Ito's, which stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#f0e442"]

plt.rcParams.update(
    {
        "axes.prop_cycle": f"cycler(color={COLOURS})",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "font.size": 9,
        "legend.fontsize": 8,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    }
)


class Paper:
    """A folder of PDF figures."""

    def __init__(self, folder: str, *, simulated: bool) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.simulated = simulated

    def panels(self, *titles: str, polar: str = "") -> list[Axes]:
        """Starts a figure with a panel for each title, of which one may be round."""
        rows = 2 if len(titles) == 4 else 1
        columns = len(titles) // rows
        self._figure: Figure = plt.figure(figsize=(4.2 * columns, 2.9 * rows), layout="constrained")
        for place, title in enumerate(titles, start=1):
            self._figure.add_subplot(rows, columns, place, polar=title == polar).set_title(title)
        return self._figure.axes

    def save(self, name: str) -> None:
        for axes in self._figure.axes:
            if not axes.has_data():
                axes.set(xscale="linear", yscale="linear")
                axes.set_axis_off()
                note = "Not in these files"
                axes.text(0.5, 0.5, note, ha="center", color="grey", transform=axes.transAxes)
            elif axes.get_legend_handles_labels()[0] and axes.get_legend() is None:
                axes.legend()
        if self.simulated:
            self._figure.suptitle("Simulated data", x=0.99, ha="right", size=8, color="firebrick")
        self._figure.savefig(self.folder / f"{name}.pdf")


def cdf(axes: Axes, table: Any, share: str, label: str = "", **style: Any) -> None:
    """One curve of a table whose `up_to` column has the points. An absent one is left out."""
    if table is None or share not in table.columns:
        return
    points = next(name for name in table.columns if name.startswith("up_to"))
    known = table[table[share].notna()]
    if len(known) == 0:
        return
    axes.plot(known[points], known[share], label=label, **style)
    share_axis(axes, "CDF")


def share_axis(axes: Axes, label: str) -> None:
    axes.set(ylabel=label, ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)


def treemap(axes: Axes, shares: Mapping[str, float], colours: Mapping[str, str]) -> None:
    """Tiles too small for a name are named in the legend."""
    tiles = sorted(((share, name) for name, share in shares.items() if share > 0), reverse=True)
    if not tiles:
        return
    sizes = squarify.normalize_sizes([share for share, _ in tiles], 1.5, 1)
    for (share, name), tile in zip(tiles, squarify.squarify(sizes, 0, 0, 1.5, 1), strict=True):
        x, y, width, height = (tile[key] for key in ("x", "y", "dx", "dy"))
        fits = width > 0.3 and height > 0.18
        label = "" if fits else f"{name} {share:.1%}"
        axes.bar(x, height, width, y, align="edge", color=colours[name], ec="white", label=label)
        if fits:
            text = f"{name}\n{share:.1%}"
            axes.text(x + width / 2, y + height / 2, text, ha="center", va="center", color="white")
    axes.set_axis_off()
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="center left", bbox_to_anchor=(0.96, 0.5), handlelength=1)


def boxes(axes: Axes, labels: Sequence[str], five_numbers: Any, colours: Sequence[str]) -> None:
    """Each row of `five_numbers` runs from the low whisker to the high one."""
    keys = ["whislo", "q1", "med", "q3", "whishi"]
    stats = [
        dict(zip(keys, row, strict=True), label=label)
        for label, row in zip(labels, five_numbers.to_numpy(), strict=True)
    ]
    if not stats:
        return
    drawn = axes.bxp(stats, showfliers=False, patch_artist=True, medianprops={"color": "black"})
    for box, colour in zip(drawn["boxes"], colours, strict=True):
        box.set_facecolor(colour)


def stacked_shares(axes: Axes, shares: Any, colours: Mapping[str, str]) -> None:
    """A bar for each row of a data frame, with a part for each column."""
    if shares.empty:
        return
    shares.plot.bar(ax=axes, stacked=True, rot=0, width=0.6, xlabel="", color=colours)
    for bars in axes.containers:
        labels = [f"{bar.get_height():.1%}" if bar.get_height() > 0.06 else "" for bar in bars]
        axes.bar_label(bars, labels, label_type="center", color="white", size=8)  # type: ignore[arg-type]
    share_axis(axes, "")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1, reverse=True)


def ring(axes: Axes, shares: Mapping[str, float]) -> None:
    """The figures stand in the legend, since thin slices have no room for them."""
    known = {name: share for name, share in shares.items() if not math.isnan(share)}
    if sum(known.values()) == 0:
        return
    edges = {"width": 0.45, "edgecolor": "white"}
    slices = axes.pie(list(known.values()), startangle=90, counterclock=False, wedgeprops=edges)[0]
    labels = [f"{name}: {share:.1%}" for name, share in known.items()]
    axes.legend(slices, labels, loc="center right", handlelength=1, borderpad=0)
    axes.set_xlim(-1.1, 2.8)


def radar(axes: Axes, shares: Mapping[str, float], **style: Any) -> None:
    """A spoke for each share, on a polar panel."""
    names, values = zip(*shares.items(), strict=True)
    angles = [math.tau * spoke / len(names) for spoke in range(len(names))]
    axes.fill(angles, values, alpha=0.3, **style)
    axes.plot([*angles, 0], [*values, values[0]], marker=".", **style)
    axes.set_xticks(angles, names)
    axes.set(theta_zero_location="N", rlabel_position=180, ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(axis="x", pad=12)
    axes.tick_params(axis="y", labelsize=7)


def matrix(axes: Axes, shares: Any) -> None:
    """A square data frame, as shaded cells with their figures."""
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=2 * shares.max(axis=None), aspect="auto")
    axes.set_xticks(range(len(shares)), shares.columns, rotation=30, ha="right")
    axes.set_yticks(range(len(shares)), shares.index)
    for y, row in enumerate(shares.to_numpy()):
        for x, share in enumerate(row):
            axes.text(x, y, f"{share:.1%}", ha="center", va="center", size=8)
