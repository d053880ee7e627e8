"""Find rows that are not independent of others: repeated measurements, and interpolated rows.

Both searches look at a sample first, and go through the whole table only if that shows many.
"""

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.table import Table

_FEWEST_ROWS = 40
_PROBES, _PROBED_AMONG = 100, 10_000
_MOST_COLUMNS, _ROWS_AT_A_TIME = 200, 5000
_FINE = 20  # A column with more values than this can show a small difference.

_GAP = 4  # Every other row is this many times further from a row than its near twins.
_LEAST_GAP, _CHANCE_OF_A_GAP = 2, 0.02  # In many dimensions, a narrower gap is rare enough.
_WIDEST = 0.25  # In standard deviations per column.
_MOST_TWINS = 200
_DIMENSIONS_FOR_TWINS = 12
_LEAST_SHARE, _LEAST_SHARE_OF_MANY = 0.1, 0.3  # Of many, a few twins teach a model little.

_NEIGHBOURS_ON_A_LINE = 30
_DIMENSIONS_FOR_LINES = 32
_LEAST_SHARE_INTERPOLATED = 0.25


def near_twin_pairs(table: Table, distinct: Array) -> Array:
    """Two rows of row numbers: pairs among `distinct` that differ by no more than noise."""
    pairs = [np.empty((2, 0), int)]
    columns = _measurements(table, distinct, distinct_share=0.5)
    # With enough measurements, the rest may differ, as the number and date of a visit do.
    measured = len(columns) >= 3
    if not measured:  # Texts of nearly one length are not nearly the same.
        columns = np.flatnonzero([column.kind != "text" for column in table.columns])
        columns = columns[:_MOST_COLUMNS]
    sample = table.values[np.ix_(_spread(distinct, _PROBED_AMONG), columns)]
    is_fine = np.array([len(pd.unique(values)) > _FINE for values in sample.T], bool)
    if is_fine.sum() < 2 or len(distinct) < _FEWEST_ROWS:
        return pairs[0]
    points = _points(table, distinct, columns, _DIMENSIONS_FOR_TWINS, damped=True)
    least_gap = _LEAST_GAP if measured else _GAP  # Counts and codes cluster by nature.
    # Copies of a rare class alone are too few to show in a sample of all rows.
    for among in [np.arange(len(distinct)), *_by_class(table.labels[distinct])]:
        probes, twins, gap, reach = _probe_for_twins(points, among, least_gap)
        if not len(probes):
            continue
        first, second = (table.values[np.ix_(distinct[at], columns[is_fine])] for at in probes)
        # Noise moves most columns. Rows that share all but one are relatives, and not copies.
        if measured or np.median(np.mean(np.abs(first - second) > 0, axis=1)) > 0.5:
            pairs.append(distinct[among[_twin_pairs(points[among], twins, gap, reach)]])
    return np.hstack(pairs)


def interpolated_rows(table: Table, distinct: Array) -> Array:
    """Those of `distinct` that lie on the line between two rows of their class, as SMOTE's do."""
    columns = _measurements(table, distinct, distinct_share=0.15)
    if len(columns) < 2:  # Whole numbers were rounded again, which bends the lines.
        columns = _measurements(table, distinct, distinct_share=0.15, whole=True)
    classes = _by_class(table.labels[distinct])
    if len(columns) < 2 or len(classes) < 2:
        return distinct[:0]
    made, probed = [distinct[:0]], []
    for rows in classes:
        some = _spread(distinct[rows], 5 * _PROBED_AMONG)
        points = _points(table, some, columns, _DIMENSIONS_FOR_LINES)
        probed.append(_probe_for_lines(points[_neighbourhood(points, np.arange(len(some)))]))
    # Columns that are formulas of each other make lines too, but in every class.
    least = max(_LEAST_SHARE_INTERPOLATED, 10 * min(share for share, _ in probed))
    second_largest = sorted(map(len, classes))[-2]
    for rows, (share, varied) in zip(classes, probed, strict=True):
        if share >= least and varied and len(rows) < 1.5 * second_largest:
            points = _points(table, distinct[rows], columns, _DIMENSIONS_FOR_LINES)
            made.append(distinct[rows[_between_others(points)]])
    return np.concatenate(made)


def _measurements(
    table: Table, rows: Array, *, distinct_share: float, whole: bool = False
) -> Array:
    """The columns of fractions, and perhaps of `whole` numbers, that seldom repeat."""
    sample, found = _spread(rows, 1000), []
    for index, column in enumerate(table.columns):
        values = table.values[sample, index]
        values = values[~np.isnan(values)]
        is_measured = column.kind == "number" and (whole or (values % 1 > 0).any())
        if is_measured and len(pd.unique(values)) > distinct_share * len(sample):
            found.append(index)
        if len(found) == _MOST_COLUMNS:
            break
    return np.array(found, int)


def _points(
    table: Table, rows: Array, columns: Array, dimensions: int, *, damped: bool = False
) -> Array:
    """Rows in few dimensions, where distance is in standard deviations per column.

    If `damped`, extreme values neither set a column's scale nor count in full.
    """
    axes = np.eye(len(columns))
    if len(columns) > dimensions:
        random = np.random.default_rng(0).normal(size=(len(columns), dimensions))
        axes = np.linalg.qr(random)[0]
    points = np.empty((len(rows), axes.shape[1]))
    sample = pd.DataFrame(table.values[np.ix_(_spread(rows, 1000), columns)])
    centres, spreads = sample.median().to_numpy(), sample.std().to_numpy()
    if damped:
        robust = (sample.quantile(0.75) - sample.quantile(0.25)).to_numpy() / 1.35
        spreads = np.where(robust > 0.01 * spreads, np.minimum(robust, spreads), spreads)
    for some in (slice(at, at + _ROWS_AT_A_TIME) for at in range(0, len(rows), _ROWS_AT_A_TIME)):
        with np.errstate(all="ignore"):
            scaled = (table.values[np.ix_(rows[some], columns)] - centres) / spreads
        scaled[~np.isfinite(scaled)] = 0
        points[some] = (np.arcsinh(scaled) if damped else scaled) @ axes / np.sqrt(axes.shape[1])
    return points


def _by_class(labels: Array) -> list[Array]:
    large = np.flatnonzero(np.bincount(labels) >= _FEWEST_ROWS)
    return [np.flatnonzero(labels == label) for label in large]


def _spread(rows: Array, most: int) -> Array:
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def _neighbourhood(points: Array, rows: Array) -> Array:
    """Of very many rows, those around one. A random sample would part a row from its twins."""
    if len(rows) <= _PROBED_AMONG:
        return rows
    distances = np.linalg.norm(points[rows] - points[_spread(rows, 1)], axis=1)
    return rows[np.argpartition(distances, _PROBED_AMONG)[:_PROBED_AMONG]]


def _nearest(points: Array, rows: Array, count: int, reach: float = np.inf) -> tuple[Array, Array]:
    """Distances to each row's nearest other rows, and their places."""
    from scipy.spatial import KDTree

    # An exact search of very many rows takes minutes, and the closest are found without one.
    slack = 0.0 if len(points) <= _PROBED_AMONG else 2.0
    distances, places = KDTree(points).query(
        points[rows], count + 1, eps=slack, distance_upper_bound=reach
    )
    # Among equal points, the row itself need not come first.
    places = np.where(places == rows[:, None], places[:, :1], places)
    return np.minimum(distances[:, 1:], reach), places[:, 1:]


def _twin_counts(distances: Array, gap: float) -> Array:
    """How many of each row's neighbours come before a wide gap."""
    before_gap = (gap * distances[:, :-1] < distances[:, 1:]) & (distances[:, :-1] < _WIDEST)
    return (before_gap * np.arange(1, distances.shape[1])).max(axis=1)


def _probe_for_twins(
    points: Array, among: Array, least_gap: float
) -> tuple[Array, int, float, float]:
    """Some pairs, or none if by chance; how many twins a row has, its gap, and how far to look."""
    near = _neighbourhood(points, among)
    probes = _spread(np.arange(len(near)), _PROBES)
    distances, places = _nearest(points[near], probes, min(len(near) // 10, _MOST_TWINS) + 1)
    # Among independent rows in d dimensions, one in gap**d has such a gap after its nearest row.
    # Twice as many rows are 2**(1/d) times as far, which tells d.
    growth = np.median((distances[:, -1] + 1e-12) / (distances[:, distances.shape[1] // 2] + 1e-12))
    dimensions = 1 / max(np.log2(growth), 0.1)
    gap = float(np.clip(_CHANCE_OF_A_GAP ** (-1 / dimensions), least_gap, _GAP))
    counts, chance = _twin_counts(distances, gap), gap**-dimensions
    has_twins = counts > 0
    least = _LEAST_SHARE if len(among) <= 5 * _PROBED_AMONG else _LEAST_SHARE_OF_MANY
    if has_twins.sum() < max(5, (least + 3 * chance) * len(probes)):
        return np.empty((0, 0), int), 0, gap, 0.0
    radius = np.quantile(distances[has_twins, counts[has_twins] - 1], 0.9)
    pairs = near[np.stack([probes, places[:, 0]])[:, has_twins]]
    return pairs, int(np.quantile(counts[has_twins], 0.9)), gap, 1.5 * gap * radius + 1e-9


def _twin_pairs(points: Array, usual: int, gap: float, reach: float) -> Array:
    count = min(2 * usual + 4, len(points) - 1)
    distances, places = _nearest(points, np.arange(len(points)), count, reach)
    rows, ranks = np.nonzero(np.arange(count) < _twin_counts(distances, gap)[:, None])
    return np.stack([rows, places[rows, ranks]])


def _probe_for_lines(points: Array) -> tuple[float, bool]:
    """The share of rows that lie between two others, and whether those lines run many ways."""
    lines = _lines_through(points, _spread(np.arange(len(points)), _PROBES), _NEIGHBOURS_ON_A_LINE)
    found = lines[lines.any(axis=1)]
    varied = len(found) > 1 and np.mean(np.abs(found @ found.T) > 0.9999) < 0.2
    return len(found) / len(lines), bool(varied)


def _lines_through(points: Array, rows: Array, neighbours: int) -> Array:
    """For each row, the direction of a line on which it lies between two others, or zeros."""
    places = _nearest(points, rows, min(neighbours, len(points) - 1))[1]
    # The angle at which chance puts one pair of neighbours in a million on a line.
    angle = min(1e-6 ** (1 / (points.shape[1] - 1)), 0.1)
    lines = np.zeros((len(rows), points.shape[1]))
    for some in np.array_split(np.arange(len(rows)), len(rows) // 500 + 1):
        ways = points[places[some]] - points[rows[some], None]
        ways /= np.linalg.norm(ways, axis=2, keepdims=True) + 1e-300
        opposed = (ways @ ways.transpose(0, 2, 1)).min(axis=2) < -np.cos(angle)
        lines[some] = ways[np.arange(len(some)), opposed.argmax(axis=1)]
        lines[some] *= opposed.any(axis=1)[:, None]
    return lines


def _between_others(points: Array) -> Array:
    """Each round uncovers more, as the ends of a line come among a row's nearest neighbours."""
    left = np.arange(len(points))
    for neighbours in (_NEIGHBOURS_ON_A_LINE, 2 * _NEIGHBOURS_ON_A_LINE):
        while len(left) > 2:
            between = _lines_through(points[left], np.arange(len(left)), neighbours).any(axis=1)
            if not between.any():
                break
            left = left[~between]
    return np.setdiff1d(np.arange(len(points)), left)
