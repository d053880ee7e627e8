"""What a comparison calls its studies, its data sets and its methods."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rarefind.record.documents import Manifest
from rarefind.record.folder import StudyFolder
from rarefind.record.same_rows import are_same_rows, row_marks


def study_names(folders: Sequence[StudyFolder]) -> list[str]:
    """Each folder's name, with as many of its parents as it takes to tell them apart."""
    names = []
    for folder in folders:
        depth, parts = 1, folder.path.parts
        while sum(other.path.parts[-depth:] == parts[-depth:] for other in folders) > 1:
            depth += 1
        names.append("/".join(parts[-depth:]))
    return names


def data_names(manifests: Sequence[Manifest]) -> list[str]:
    """Different rows under one name are told apart by a digest of their labels."""
    marks = [row_marks(manifest) for manifest in manifests]
    is_loose = not any(manifest["settings"]["variant"] for manifest in manifests)
    if is_loose and all(are_same_rows(marks[0], own) for own in marks):
        return [", ".join(dict.fromkeys(m["name"] for m in manifests))] * len(manifests)
    kinds = defaultdict(set)
    for manifest, own in zip(manifests, marks, strict=True):
        kinds[manifest["name"]].add(own[0])
    return [
        manifest["name"] + (f" {own[0][:6]}" if len(kinds[manifest["name"]]) > 1 else "")
        for manifest, own in zip(manifests, marks, strict=True)
    ]


def method_names(manifests: Sequence[Manifest], studies: list[str], data: list[str]) -> list[str]:
    """A study's `variant` or its name, unless it belongs with others by its settings.

    It does so over several data sets, and where several ways of searching ran with the same seeds.
    """
    variants = [manifest["settings"]["variant"] for manifest in manifests]
    settings = _differing_settings(manifests, data)
    methods = [variant or own for variant, own in zip(variants, settings, strict=True)]
    seeds = [manifest["settings"]["seed"] for manifest in manifests]
    cells = list(zip(data, methods, seeds, strict=True))
    is_a_grid = len(set(cells)) == len(set(methods)) * len(set(seeds))
    by_settings = len(set(data)) > 1 or (is_a_grid and min(len({*methods}), len({*seeds})) > 1)
    repeats = Counter(cells)  # Two studies in one cell differ in more than their seed.
    return [
        method if (variant or by_settings) and repeats[cell] == 1 else study
        for method, variant, study, cell in zip(methods, variants, studies, cells, strict=True)
    ]


def _differing_settings(manifests: Sequence[Manifest], data: list[str]) -> list[str]:
    """Those that differ between studies of one data set, apart from the seed."""
    described = [
        manifest["identity"]
        | {key: manifest["budget"].get(key) for key in ("trials", "time", "ensemble")}
        | {"space": manifest["space_name"], "seed": None}
        for manifest in manifests
    ]
    reference = dict(zip(data, described, strict=True))
    differing = dict.fromkeys(
        key
        for name, own in zip(data, described, strict=True)
        for key in own | reference[name]
        if (own.get(key) or None) != (reference[name].get(key) or None)
    )
    return [
        ", ".join(f"{key}={own.get(key) or 'none'}" for key in sorted(differing or ["space"]))
        for own in described
    ]
