"""The jobs that `launch` writes are run as written, on a real Ray."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from ruamel.yaml import YAML

import rarefind
from clusters import (
    assert_one_run_per_trial,
    files_holding,
    marked,
    private_slurm,
    python,
    running,
    stand_in,
)
from helpers import (
    answers,
    cli,
    finished_trials,
    free_port,
    imbalanced,
    marked_processes,
    optuna_trials,
    wait_until,
)
from rarefind import InputError, offline
from rarefind.cli.main import main
from rarefind_launchers.attempt import _covered
from rarefind_launchers.launching import launch

ODD = 'it\'s a "$(touch pwned)" `touch pwned` \u00e9\nEOF\n#SBATCH --x'

LEARNER = """
import os, time
from sklearn.linear_model import LogisticRegression
from helper import GATE

class Mine(LogisticRegression):
    def fit(self, X, y):
        while self.C > 2 and os.path.exists(GATE):
            time.sleep(0.02)
        return super().fit(X, y)
"""

# The second node never comes. Ray joins no head on loopback; test_two_nodes.py joins one.
SRUN = 'echo "$@" >>"$TEST_MARK/srun"'


@pytest.fixture(autouse=True)
def _own_modules(monkeypatch):
    """Checking a study imports its plug-ins, and each test has its own."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in ("learner", "helper"):
        sys.modules.pop(name, None)


def project(folder="project", **settings):
    """A study of four trials with its own code. While there is a file `wait`, only two finish."""
    Path(folder, "spaces").mkdir(parents=True)
    Path("tables").mkdir(exist_ok=True)
    imbalanced().rename(columns={"label": ODD}).to_parquet("tables/rows.parquet")
    study = {"data": "../tables/rows.parquet", "target": ODD, "space": "spaces/top.yaml"}
    files = {
        "study.yaml": json.dumps(study | {"folds": 2} | settings),
        "spaces/top.yaml": "extends: base.yaml\n",
        "spaces/base.yaml": "grid: true\nlearners:\n  learner:Mine: {C: [1, 2, 3, 4]}\n",
        "learner.py": LEARNER,
        "helper.py": f"GATE = {str(Path('wait').absolute())!r}\n",
    }
    for name, text in files.items():
        Path(folder, name).write_text(text)
    return Path(folder, "study.yaml")


@pytest.fixture
def command(capfd):
    """`rarefind launch` in this process, which has loaded the libraries that checking needs."""

    def run(*arguments, env, status=0):
        with offline.environment(env):
            assert main(["launch", *map(str, arguments), "--json"]) == status
        out, err = capfd.readouterr()
        return err if status else json.loads(out)

    return run


def directives(job):
    lines = Path(job["job_file"]).read_text().splitlines()
    pairs = (line.split(" ", 1)[1].partition("=") for line in lines if line.startswith("#SBATCH"))
    return {name: value for name, _, value in pairs}


def documents(job):
    return list(YAML(typ="safe").load_all(Path(job["job_file"]).read_text()))


@pytest.mark.slow
def test_a_slurm_job_saves_when_warned_and_a_requeue_resumes_with_the_time_left(command, tmp_path):
    study = project(ODD, time="1h")
    stand_in("sbatch", 'echo "$@" >submitted; echo "Submitted batch job 41"')
    stand_in("scontrol", 'echo "$@" >>"$TEST_MARK/scontrol"')
    env = marked(PATH=stand_in("srun", SRUN), SLURM_JOB_ID="41", **offline.RAY_ON_LOOPBACK)
    flags = ("--nodes", 2, "--cpus", 1, "--study", f"runs/{ODD}", "--submit")
    job = command("slurm", study, *flags, env=env)
    assert (job["job_id"], Path("submitted").read_text().strip()) == ("41", job["job_file"])
    assert job["study"] == str(tmp_path / "runs" / ODD)

    Path("wait").touch()
    with Path("log").open("w") as log:
        options = {"stdout": log, "stderr": log, "cwd": "/"}
        with running("bash", job["job_file"], env=env, **options) as script:
            wait_until(lambda: finished_trials(job["study"]) == 2 or script.poll())
            token = next(
                token for p in marked_processes() if (token := p.environ().get("RAY_AUTH_TOKEN"))
            )
            assert not [p for p in marked_processes() if token in " ".join(p.cmdline())]
            script.send_signal(signal.SIGUSR1)
            assert script.wait(60) == 143
        assert Path("scontrol").read_text() == "requeue 41\n"
        assert "--nodes=1 --ntasks=1 --cpus-per-task=1" in Path("srun").read_text()
        assert marked_processes() == []
        stopped = rarefind.status(job["study"]).summary
        assert assert_one_run_per_trial(stopped).info.status == "KILLED"
        saved = optuna_trials(job["study"])

        Path("wait").unlink()
        env |= {"SLURM_RESTART_COUNT": "1", "SLURM_JOB_NUM_NODES": "1"}
        with running("bash", job["job_file"], env=env, **options) as script:
            assert script.wait(120) == 0

    summary = rarefind.status(job["study"]).summary
    assert (summary["state"], summary["trials"]["complete"]) == ("finished", 4)
    assert optuna_trials(job["study"])[:2] == saved
    assert assert_one_run_per_trial(summary).info.run_id == stopped["mlflow"]["run_id"]
    assert summary["mlflow"]["tracking_uri"].startswith(f"sqlite:///{job['study']}/")
    spent = _covered((t.user_attrs["started"], t.user_attrs["ended"]) for t in saved)
    budget = json.loads(Path(job["study"], "study.json").read_text())["budget"]
    assert budget["time"] == pytest.approx(3600 - spent)
    assert Path("scontrol").read_text() == "requeue 41\n"
    assert (files_holding(token), marked_processes(), list(tmp_path.rglob("pwned"))) == ([], [], [])


@pytest.mark.skipif(
    not os.environ.get("RAREFIND_TEST_SLURM"),
    reason="set RAREFIND_TEST_SLURM=1, as root, where slurm-wlm and munge are installed",
)
def test_on_a_real_slurm_jobs_share_nodes_and_survive_preemption_and_the_time_limit():
    def slurm(*command):
        return subprocess.check_output(command, env=env, text=True).strip()

    def states():
        return [rarefind.status(job["study"]).state for job in jobs]

    def raylets():
        return [process for process in marked_processes() if process.name() == "raylet"]

    def log(job):
        return Path(f"study-{job['job_id']}.log").read_text()

    if any(card.isup for name, card in psutil.net_if_stats().items() if name != "lo"):
        pytest.skip("a job of two nodes listens on every interface, so it needs `unshare --net`")
    study = project(time="1h")
    Path("wait").touch()
    with private_slurm() as variables:
        env = marked(**variables)
        flags = ("--nodes", 2, "--cpus", 1, "--memory", "2G", "--submit", "--json")
        jobs = [cli("launch", "slurm", study, "--study", n, *flags, env=env) for n in "ab"]
        wait_until(lambda: [finished_trials(name) for name in "ab"] == [2, 2])
        assert slurm("squeue", "-h", "-o", "%T %N").splitlines() == ["RUNNING n[1-2]"] * 2
        wait_until(lambda: len(raylets()) == 4)
        saved = [optuna_trials(name) for name in "ab"]

        urgent = ("-p", "urgent", "-N", "2", "-c", "2", "--ntasks-per-node=1", "--wait")
        slurm("sbatch", *urgent, "--wrap", "true")
        assert (states(), raylets()) == (["stopped"] * 2, [])
        for name in "ab":
            assert assert_one_run_per_trial(rarefind.status(name).summary).info.status == "KILLED"

        # Within two minutes of its limit, a job is warned and requeues itself.
        wait_until(lambda: all(log(job).count("Earlier attempts") == 1 for job in jobs), 180)
        slurm("scontrol", "update", f"JobId={jobs[0]['job_id']}", "TimeLimit=2")
        wait_until(lambda: "Restarts=2" in slurm("scontrol", "show", "job", jobs[0]["job_id"]))
        slurm("scontrol", "update", f"JobId={jobs[0]['job_id']}", "TimeLimit=60")
        Path("wait").unlink()
        wait_until(lambda: not slurm("squeue", "-h"), 180)
        assert (
            slurm("squeue", "-h", "-t", "all", "-p", "usual", "-o", "%T").split()
            == ["COMPLETED"] * 2
        )

    assert [log(job).count("Earlier attempts") for job in jobs] == [2, 1]
    assert states() == ["finished"] * 2
    for name, before in zip("ab", saved, strict=True):
        assert (optuna_trials(name)[:2], finished_trials(name)) == (before, 4)
        assert_one_run_per_trial(rarefind.status(name).summary)
    assert marked_processes() == []


def test_time_spent_counts_parallel_trials_once_and_no_pause():
    assert _covered([(100, 110), (0, 5), (1, 2), (4, 7)]) == 17


def test_a_cancelled_slurm_job_passes_the_signal_on_and_is_not_requeued():
    """Only the script is under test here, so its Python is a stand-in too."""
    stand_in("scontrol", "touch requeued")
    path = stand_in(
        "python",
        """case $* in
        *ray.node*) echo 127.0.0.1:1; exec cat >/dev/null ;;
        *attempt*) trap 'touch saved; exit 143' TERM; touch started; while sleep 0.05; do :; done
        esac""",
    )
    job = launch("slurm", project(), python="python")
    with running("bash", job["job_file"], env=marked(PATH=path)) as script:
        wait_until(Path("started").exists)
        script.terminate()
        assert script.wait(30) == 143
    assert (Path("saved").exists(), Path("requeued").exists()) == (True, False)
    assert marked_processes() == []


def test_slurm_flags_become_directives():
    study = project(time="30m")
    assert directives(launch("slurm", study))["--time"] == "0:40:00"
    resources = {"nodes": 3, "cpus": 16, "gpus": 2, "memory": "1.5G", "time_limit": "1d2h"}
    found = directives(launch("slurm", study, name=ODD, partition="a,b", account="x", **resources))
    name = "it-s-a-touch-pwned-touch-pwned-eof-sbatc"
    assert found == {
        "--job-name": name,
        "--nodes": "3",
        "--ntasks-per-node": "1",
        "--cpus-per-task": "16",
        "--gres": "gpu:2",
        "--mem": "1536M",
        "--partition": "a,b",
        "--account": "x",
        "--time": "26:00:00",
        "--signal": "B:USR1@120",
        "--requeue": "",
        "--no-kill": "",
        "--output": f"{name}-%j.log",
        "--open-mode": "append",
    }


@pytest.fixture(scope="module")
def cluster():
    """A Ray head with its job server, and a home of its own."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        shared = offline.RAY_ON_LOOPBACK | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | offline.private_ray_home(Path(home)) | shared | {"PATH": path}
        gcs, dashboard = free_port(), free_port()
        command = python("-m", "ray.scripts.scripts", "start", "--head", "--block", "--num-cpus=1")
        command += [f"--port={gcs}", f"--dashboard-port={dashboard}", "--no-monitor"]
        command += [f"--dashboard-agent-listen-port={free_port()}", "--min-worker-port=0"]
        command += ["--max-worker-port=0", "--object-store-memory=100000000"]
        with running(*command, env=env, stdout=subprocess.DEVNULL):
            wait_until(Path(home, "ray/ray_current_cluster").exists)
            url = f"http://127.0.0.1:{dashboard}"
            wait_until(lambda: answers(f"{url}/api/gcs_healthz"))
            yield SimpleNamespace(url=url, gcs=f"127.0.0.1:{gcs}", home=Path(home), env=shared)


@pytest.mark.slow
def test_a_ray_job_gets_its_code_and_data_and_nothing_private(cluster, command):
    study = project(ODD, tracking_uri="none")
    Path(ODD, "extra").mkdir()
    private = [".env", "mlflow.db", "extra/.env", "extra/prod.env", "extra/a.sqlite3", "other.py"]
    for name in private:
        Path(ODD, name).write_text("s3cret")
    Path(ODD, "extra/words.txt").write_text("needed")
    Path(".gitignore").write_text("*.parquet\n")
    flags = ("--address", cluster.url, "--include", f"{ODD}/extra", "--study", "runs/a b")

    job = command("ray-job", study, *flags, "--submit", env=cluster.env)

    assert job["study"].endswith(f":{cluster.home}/runs/a b")
    summary = rarefind.status(cluster.home / "runs/a b").summary
    assert (summary["state"], summary["trials"]["complete"]) == ("finished", 4)
    settings = json.loads(Path(summary["study"], "study.json").read_text())["settings"]
    upload = Path(settings["data"]).resolve().parents[1]
    assert upload.is_relative_to(cluster.home)
    sent = {str(f.relative_to(upload)) for f in upload.rglob("*.*") if f.suffix != ".pyc"}
    own = ("study.yaml", "spaces/top.yaml", "spaces/base.yaml", "learner.py", "helper.py")
    assert sent == {"tables/rows.parquet", *(f"{ODD}/{f}" for f in (*own, "extra/words.txt"))}
    token = cluster.env["RAY_AUTH_TOKEN"]
    assert files_holding(token) == files_holding(token, summary["study"]) == []
    assert not [*Path().rglob("pwned"), *cluster.home.rglob("pwned")]


@pytest.mark.slow
def test_a_ray_job_names_why_the_cluster_did_not_take_it(cluster, command):
    flags = ("--address", cluster.url, "--submit")
    said = command("ray-job", project(), *flags, env={"RAY_AUTH_TOKEN": "wrong"}, status=2)
    assert "did not take the job" in said
    assert "token" in said


@pytest.mark.slow
def test_the_entrypoint_of_a_kuberay_batch_runs_from_its_volume(cluster, tmp_path):
    project(ODD)
    batch = {"data": ["../tables/*.parquet"], "target": ODD, "space": "spaces/top.yaml"}
    Path(ODD, "all.yaml").write_text(json.dumps(batch | {"folds": 2, "seeds": [0, 1]}))
    volume = tmp_path / "the volume"
    job = launch("kuberay", f"{ODD}/all.yaml", mount=volume, cpus=1, tracking_uri="none")
    assert f"Copy {tmp_path}/tables/rows.parquet to {volume}/tables/rows.parquet" in job["notes"][1]
    volume.mkdir()
    Path("tables").rename(volume / "tables")
    Path(ODD).rename("out of reach")
    Path("mounted").mkdir()
    for key, text in documents(job)[0]["data"].items():
        Path("mounted", key).write_text(text)

    env = marked(PATH=stand_in("python", f'exec {sys.executable} "$@"'), RAY_ADDRESS=cluster.gcs)
    subprocess.run(["bash", tmp_path / "mounted/run.sh"], env=env | cluster.env, check=True)

    assert job["study"] == str(volume / "rarefind-runs/all")
    studies = [rarefind.status(folder) for folder in Path(job["study"]).glob("rows--*")]
    assert [study.trials["complete"] for study in studies] == [4, 4]
    assert (volume / ODD / "learner.py").read_text() == LEARNER
    assert not list(tmp_path.rglob("pwned"))


def test_a_rayjob_has_both_groups_a_volume_and_secrets_by_name(monkeypatch):
    monkeypatch.setenv("PATH", stand_in("kubectl", 'echo "$@" >submitted'))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://me:s3cret@mlflow.example")
    names = {"namespace": "123", "volume_claim": "on", "secret": "mlflow", "pull_secret": "pull"}
    sizes = {"nodes": 2, "max_nodes": 5, "cpus": 8, "gpus": 2, "memory": "8G", "time_limit": "2h"}
    job = launch("kuberay", project(), image="team/rarefind:1", submit=True, **names, **sizes)

    assert Path("submitted").read_text() == f"create -f {job['job_file']}\n"
    assert files_holding("s3cret") == []
    config, ray_job = documents(job)
    assert config["metadata"] == ray_job["metadata"]
    assert (ray_job["kind"], ray_job["metadata"]["namespace"]) == ("RayJob", "123")
    assert "--workers=48" in config["data"]["run.sh"]
    spec = ray_job["spec"]
    assert (spec["backoffLimit"], spec["activeDeadlineSeconds"]) == (0, 7200)
    assert job["follow"].startswith("kubectl wait --for=create")
    retried = launch("kuberay", project("other"), retries=3, out="retried.yaml")
    assert documents(retried)[1]["spec"]["backoffLimit"] == 3
    ray = spec["rayClusterSpec"]
    assert (ray["authOptions"], ray["enableInTreeAutoscaling"]) == ({"mode": "token"}, True)
    cpu, gpu = ray["workerGroupSpecs"]
    assert [(g["minReplicas"], g["replicas"], g["maxReplicas"]) for g in (cpu, gpu)] == [
        (2, 2, 5),
        (1, 1, 1),
    ]
    templates = [group["template"] for group in (ray["headGroupSpec"], cpu, gpu)]
    pods = [template["spec"] for template in (*templates, spec["submitterPodTemplate"])]
    head, on_cpu, on_gpu, _ = containers = [pod["containers"][0] for pod in pods]
    assert on_cpu["resources"]["limits"] == {"cpu": "8", "memory": "8192Mi"}
    assert on_gpu["resources"]["limits"]["nvidia.com/gpu"] == "2"
    for pod, container in zip(pods, containers, strict=True):
        variables = {each["name"]: each["value"] for each in container["env"]}
        assert offline.NO_TELEMETRY.items() <= variables.items()
        assert (container["image"], pod["imagePullSecrets"]) == (
            "team/rarefind:1",
            [{"name": "pull"}],
        )
    assert head["envFrom"] == [{"secretRef": {"name": "mlflow"}}]
    volumes = {volume.pop("name"): volume for volume in pods[0]["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in head["volumeMounts"]}
    assert mounted["/work"] == {"persistentVolumeClaim": {"claimName": "on"}}
    assert job["study"].startswith("/work/rarefind-runs/rows-")
    home = next(each["value"] for each in head["env"] if each["name"] == "HOME")
    own_files = {"configMap": {"name": config["metadata"]["name"]}}
    assert mounted[f"{home}/ray_bootstrap_config.yaml"] == own_files
    assert mounted[str(Path(spec["entrypoint"].split()[1]).parent)] == own_files


@pytest.mark.parametrize(
    ("kind", "settings", "options", "message"),
    [
        ("slrum", {}, {}, "Did you mean 'slurm'"),
        ("slurm", {"target": "nope"}, {}, "Unknown target"),
        ("slurm", {"trails": 5}, {}, "Did you mean 'trials'"),
        ("slurm", {"data": "gone.csv"}, {}, "There is no file"),
        ("ray-job", {"data": ["gone.csv"]}, {}, "There is no file"),
        ("slurm", {}, {"image": "x"}, "does not apply to a slurm job"),
        ("slurm", {}, {"nodes": 0}, "`nodes` cannot be 0"),
        ("slurm", {}, {"memory": "16"}, "a size such as"),
        ("slurm", {}, {"partition": "a\n#SBATCH --x"}, "not a name that Slurm accepts"),
        ("slurm", {"seeds": [0], "time": "2h"}, {"time_limit": "1h"}, "start over"),
        ("slurm", {}, {"tracking_uri": "sqlite:///all.db"}, "cannot share the SQLite store"),
        ("kuberay", {"tracking_uri": "http://me:s3cret@host"}, {}, "cannot carry the password"),
        ("kuberay", {}, {"namespace": "My Team"}, "use small letters"),
        ("kuberay", {}, {"study": "/tmp/study"}, "not on the volume"),
        ("kuberay", {}, {"nodes": 0}, "no workers"),
        ("ray-job", {}, {"address": "http://me:s3cret@host:8265"}, "dashboard's address"),
        ("ray-job", {"workers": 0}, {}, "a job needs some"),
        ("ray-job", {}, {"include": ".env"}, "never sent"),
    ],
)
def test_a_bad_job_is_refused_before_anything_is_written(kind, settings, options, message):
    study = project(**settings)
    Path(".env").touch()
    with pytest.raises(InputError, match=message) as refusal:
        launch(kind, study, **options)
    assert "s3cret" not in str(refusal.value)
    assert {entry.name for entry in Path().iterdir()} == {"project", "tables", ".env"}


def test_data_that_only_the_cluster_has_is_named_and_left_there():
    job = launch("ray-job", project(data="/lustre/rows.parquet", study="runs/a"))
    assert job["study"] == "~/runs/a"
    assert [note.split()[0] for note in job["notes"]] == ["/lustre/rows.parquet"] * 2
    assert "rows.parquet" not in Path(job["job_file"]).read_text()


def test_a_job_file_is_written_again_unless_it_was_edited():
    study = project()
    launch("slurm", study)
    file = Path((job := launch("slurm", study, nodes=2))["job_file"])
    assert directives(job)["--nodes"] == "2"
    file.write_text(edited := file.read_text().replace("--nodes=2", "--nodes=9"))
    with pytest.raises(InputError, match="was edited"):
        launch("slurm", study)
    assert file.read_text() == edited
