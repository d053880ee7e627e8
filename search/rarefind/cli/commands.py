"""The table of commands: for each, its arguments, what it runs, and how its answer is printed."""

from rarefind import api
from rarefind.cli import actions, printing
from rarefind.cli.command import Argument, Command, flags_of
from rarefind.config.settings import (
    GROUPS,
    CallSettings,
    DataSettings,
    GoalSettings,
    PredictSettings,
    ReadSettings,
)
from rarefind_launchers import options as launch_options

_DATA = Argument(
    "data",
    "a table, a folder of images, example:digits, openml:NAME or a study's YAML file",
    metavar="DATA",
)
_STUDY = Argument("study", "the study folder", metavar="DIR")
_JSON = Argument("--json", "print one JSON object", action="store_true")
_TRUST = Argument(
    "--trust", "load a model with plug-ins, which runs their code", action="store_true"
)
_BY = Argument(
    "--by", "score each subgroup of a column; repeatable", metavar="COL", action="append"
)
_TRACKING_URI = Argument("--tracking-uri", "another MLflow store", metavar="URI")

_TABLE = [
    Command(
        "run",
        "search resampler, model and decision rule",
        example="fraud.csv --target Class --time 60s",
        arguments=[_DATA, _JSON, *flags_of(GROUPS)],
        run=api.search,
        show=printing.summary,
        timed=True,
        resumable=True,
    ),
    Command(
        "resume",
        "finish or extend a study",
        example="DIR --trials 200",
        arguments=[_STUDY, _JSON, *flags_of([CallSettings])],
        run=api.resume,
        show=printing.summary,
        timed=True,
        resumable=True,
    ),
    Command(
        "status",
        "show a study, running or finished",
        example="DIR --json",
        arguments=[_STUDY, _JSON],
        run=api.status,
        show=printing.status,
    ),
    Command(
        "predict",
        "apply a study's model to a table or to images",
        example="DIR new.csv --out predictions.csv",
        arguments=[
            _STUDY,
            Argument("data", "a table, an image or a folder of them", metavar="DATA"),
            Argument("--out", "CSV or Parquet (default: print)", metavar="FILE"),
            Argument("--copy", "add an input column; repeatable", metavar="COL", action="append"),
            Argument("--reasons", "name up to N columns behind each alert", metavar="N", type=int),
            _TRUST,
            *flags_of([PredictSettings]),
        ],
        run=actions.predict,
        show=None,
    ),
    Command(
        "evaluate",
        "judge a study's model on later or outside data",
        example="DIR march.csv --by region --against OTHER",
        arguments=[
            _STUDY,
            Argument("data", "a table or a folder of images, with labels or not", metavar="DATA"),
            _BY,
            Argument("--against", "another study, to compare on the same rows", metavar="DIR"),
            Argument("--target", "the column of labels (default: as in training)", metavar="COL"),
            Argument(
                "--history", "the rows since training; repeatable", metavar="FILE", action="append"
            ),
            Argument("--skip-trained", "leave out rows that were trained on", action="store_true"),
            Argument("--out", "a folder for the page (default: in the study)", metavar="DIR"),
            _TRACKING_URI,
            _TRUST,
            _JSON,
            *flags_of([ReadSettings]),
        ],
        run=api.evaluate,
        show=printing.evaluation,
    ),
    Command(
        "decide",
        "change a study's operating point, with no refit",
        example="DIR --min-recall 0.9",
        arguments=[
            _STUDY,
            _JSON,
            Argument("--restore", "bring back rule N", metavar="N", type=int),
            *flags_of([GoalSettings]),
        ],
        run=api.decide,
        show=printing.summary,
    ),
    Command(
        "batch",
        "run data sets by variants by seeds on one pool of workers",
        example="paper-3 --data DIR",
        arguments=[
            Argument("source", "a YAML file, or paper-1 to paper-5", metavar="BATCH"),
            _JSON,
            Argument("--data", "where its tables are (default: beside it)", metavar="DIR"),
            Argument("--out", "the folder for its studies", metavar="DIR"),
            Argument("--only", "just this data set or variant", metavar="NAME", action="append"),
            *flags_of([CallSettings]),
        ],
        run=api.batch,
        show=printing.batch,
        check=actions.require_no_failed_study,
        resumable=True,
    ),
    Command(
        "compare",
        "rank methods over data sets",
        example="rarefind-runs/paper-3 --metric f1",
        arguments=[
            Argument(
                "studies",
                "studies, folders of them, or a table of scores",
                metavar="DIR",
                nargs="+",
            ),
            _JSON,
            Argument("--metric", "default: the studies' own", metavar="NAME"),
            Argument(
                "--by", "compare trials, such as by resampler", metavar="KEY", action="append"
            ),
            Argument("--out", "where to write comparison.html and .csv", metavar="DIR"),
            _TRACKING_URI,
        ],
        run=lambda studies, **options: api.compare(*studies, **options),
        show=printing.comparison,
    ),
    Command(
        "inspect",
        "show how a table is read",
        example="fraud.csv --target Class",
        arguments=[_DATA, _JSON, *flags_of([DataSettings])],
        run=api.inspect,
        show=printing.inspection,
    ),
    Command(
        "features",
        "write the features of images as Parquet",
        example="photos --out photos.parquet",
        arguments=[
            Argument("folder", "images, in any folders below it", metavar="FOLDER"),
            Argument("--out", "Parquet, or .csv", metavar="FILE", required=True),
            Argument("--backbone", "default efficientnet_b3.ra2_in1k", metavar="NAME"),
            Argument("--size", "default 224", metavar="PX", type=int),
            Argument(
                "--pooling",
                "head (default), avg, max, mid, or the likes of head+mid",
                metavar="HOW",
            ),
            Argument("--flip", "average with the mirror image", action="store_true"),
            Argument("--weights", "a file or folder (default: the hub)", metavar="PATH"),
            _JSON,
        ],
        run=actions.write_features,
        show=printing.features,
    ),
    Command(
        "fetch",
        "download backbones, for machines with no internet",
        example="--out weights",
        arguments=[
            Argument("backbones", "default: the `images` space's", metavar="NAME", nargs="*"),
            Argument("--out", "a folder to give to --weights", metavar="DIR", required=True),
        ],
        run=lambda backbones, out: api.fetch(*backbones, out=out),
        show=lambda files: print(*files.values(), sep="\n"),
    ),
    Command(
        "report",
        "write a study's report.html again",
        example="DIR",
        arguments=[
            _STUDY,
            _BY,
            Argument(
                "--data", "where to read --by columns (default: the study's file)", metavar="FILE"
            ),
        ],
        run=api.write_report,
        show=print,
    ),
    Command(
        "spaces",
        "list the shipped search spaces, or print one",
        example="default",
        arguments=[Argument("name", "the space to print", metavar="NAME|FILE", nargs="?")],
        run=actions.describe_spaces,
        show=lambda text: print(text, end=""),
    ),
    Command(
        "sync",
        "write to MLflow whatever it lacks of a study",
        example="DIR",
        arguments=[_STUDY, _JSON, _TRACKING_URI],
        run=api.sync,
        show=printing.synced,
    ),
    Command(
        "launch",
        "write a cluster job for a study or a batch",
        example="slurm fraud.yaml --nodes 4 --submit",
        arguments=[
            Argument("kind", ", ".join(launch_options.KINDS), metavar="KIND"),
            Argument("source", "a study's or a batch's YAML file", metavar="FILE"),
            Argument("--submit", "also submit the job", action="store_true"),
            _JSON,
            *flags_of(launch_options.GROUPS),
        ],
        run=api.launch,
        show=printing.job,
    ),
    Command(
        "ui",
        "open the MLflow UI",
        example="DIR",
        arguments=[
            Argument("study", "a study, or a folder of them", metavar="DIR", nargs="?"),
            Argument("--port", "default 5000", type=int, default=5000),
            _TRACKING_URI,
        ],
        run=actions.open_ui,
        show=None,
    ),
]

COMMANDS = {command.name: command for command in _TABLE}
