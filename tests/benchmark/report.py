"""Prints measurements as the rows of Markdown tables."""

from statistics import median, quantiles
from time import perf_counter


def timed(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def milliseconds(samples):
    """The median, and the 95th percentile."""
    figures = (median(samples) * 1000, quantiles(samples, n=20, method="inclusive")[-1] * 1000)
    return "{} ({}) ms".format(*(f"{each:.{int(each < 100)}f}" for each in figures))


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def table(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def compare(measure, ours, other, theirs, most):
    """`ours` has the samples for each format."""
    ratios = [median(samples) / median(theirs) for samples in ours]
    verdict = "met" if max(ratios) <= most else "**missed**"
    shown = ", ".join(f"{ratio:.2g}" for ratio in ratios)
    row(
        measure,
        *map(milliseconds, ours),
        f"{other}: {milliseconds(theirs)}",
        f"{shown} (≤ {most:.2g}: {verdict})",
    )
