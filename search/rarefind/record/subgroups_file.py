"""The subgroups that a study's report shows: for each column, that of every judged row."""

import numpy as np

from rarefind.files import read_json, write_json
from rarefind.monitoring.bands import Subgroups
from rarefind.record.folder import StudyFolder


def save_subgroups(folder: StudyFolder, by: dict[str, Subgroups]) -> None:
    written = [[column, own.names, own.codes.tolist()] for column, own in by.items()]
    write_json(folder.subgroups_file, written)


def load_subgroups(folder: StudyFolder) -> dict[str, Subgroups]:
    written = read_json(folder.subgroups_file, [])
    return {column: Subgroups(names, np.array(codes)) for column, names, codes in written}
