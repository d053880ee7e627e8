"""Read Weka's ARFF, and KEEL's dialect of it."""

import re

import pandas as pd

from rarefind.config.settings import ReadSettings
from rarefind.errors import InputError
from rarefind.readers.conventions import Conventions
from rarefind.readers.raw_table import RawTable
from rarefind.readers.size_limits import require_shape
from rarefind.readers.unpacking import DataFile

_RELATION = re.compile(rb"(?i)(\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation")
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""")
_ROLES = re.compile(r"(?i)@(input|output)s?\b\s*(.*)")


def is_arff(file: DataFile) -> bool:
    return file.suffix == ".arff" or bool(_RELATION.match(file.first_bytes.replace(b"\0", b"")))


def read_arff(file: DataFile, how: ReadSettings) -> RawTable:
    import arff

    lines = file.lines(how.encoding)
    declarations = [line for line in lines if line.startswith("@")]
    require_shape(file, len(lines) - len(declarations), len(declarations))
    try:
        content = arff.loads("\n".join(map(_as_weka_writes_it, lines)))
    except arff.ArffException as error:
        cause = error.message.replace("%d", str(error.line))  # Its own text fails on a `%`.
        raise InputError(f"{file} is not a readable ARFF or KEEL file: {cause}") from None
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds)).infer_objects()
    frame = frame.astype(
        {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
    )
    roles = filter(None, map(_ROLES.match, declarations))
    outputs = [role[2] for role in roles if role[1].lower() == "output" and role[2] in kinds]
    return RawTable(frame, Conventions("text"), target=next(iter(outputs), None))


def _as_weka_writes_it(line: str) -> str:
    """One line for each, so that messages name the right one."""
    if not line.startswith("@"):
        return line.replace("<null>", "?")
    if line.lower().startswith("@relation"):
        return "@relation table"
    if not (attribute := _ATTRIBUTE.match(line)):
        return "" if _ROLES.match(line) else line
    name, kind = attribute.groups()
    # The library would cut 2.5 to 2 in an `integer` column, and knows no ranges or dates.
    kind = re.sub(r"(?i)^(real|integer|numeric)\b.*", "numeric", kind)
    return f"@attribute {name} {re.sub(r'(?i)^date.*', 'string', kind)}"
