"""The `features` and `fetch` commands: image features and weights, outside any study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rarefind.config.space import load_space
from rarefind.config.text import existing
from rarefind.data import image_sources
from rarefind.errors import InputError
from rarefind.features.images.backbones import find_backbone
from rarefind.files import replacing
from rarefind.report.progress import StatusLine


def feature_table(folder: Any, *, show_progress: bool, **settings: Any) -> pd.DataFrame:
    from rarefind.features.images.timm_features import TimmFeatures

    if not image_sources.is_image_folder(existing(folder)):
        raise InputError(f"{folder} is not a folder with images in it.")
    frame = image_sources.folder_frame(folder)
    with StatusLine(visible=show_progress) as status:
        found = TimmFeatures(**settings).extracted(list(frame[image_sources.PATH]), status.update)
        if found.problems:
            note = image_sources.unreadable_note(found.problems, "left out")
            if not len(found.readable):
                raise InputError(note)
            status.say(f"Note: {note}", "yellow")
    features = pd.DataFrame(*found.features.values()).add_prefix("feature_")
    table = pd.concat([frame.iloc[found.readable].reset_index(drop=True), features], axis=1)
    table.attrs = {"extracted": found.computed, "unreadable": found.problems}
    return table


def fetch_weights(names: Sequence[str], out: Path) -> dict[str, str]:
    names = names or load_space("images").features["image"].parameters["backbone"].choices
    files = {}
    for backbone in [find_backbone(name) for name in names]:
        out.mkdir(parents=True, exist_ok=True)
        with replacing(file := out / f"{backbone.name}.safetensors") as stream:
            stream.write(backbone.weights.data)
        files[backbone.name] = str(file)
    return files
