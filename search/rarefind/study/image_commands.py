"""The `features` and `fetch` commands: image features and any weights, outside any study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rarefind.config.space import load_space
from rarefind.config.text import existing
from rarefind.data import image_sources
from rarefind.errors import InputError
from rarefind.features.images.backbones import find_backbone
from rarefind.features.pretrained.weights import is_sentence_encoder
from rarefind.features.sentences.backbones import files_of, find_encoder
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
    found = [(find_encoder if is_sentence_encoder(n) else find_backbone)(n) for n in names]
    places = {}
    for backbone in found:
        if is_sentence_encoder(backbone.name):
            place = out / Path(backbone.name).name
            files = {place / file: content for file, content in files_of(backbone).items()}
        else:
            place = out / f"{backbone.name}.safetensors"
            files = {place: backbone.weights.tobytes()}
        for file, content in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as stream:
                stream.write(content)
        places[backbone.name] = str(place)
    return places
