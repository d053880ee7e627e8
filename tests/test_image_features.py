"""Features against timm's own pipeline, and what the cache and the weights promise."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image, ImageOps
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rarefind
from pictures import BACKBONE, photo_folder, picture, save_weights
from rarefind import devices
from rarefind.cli.main import main
from rarefind.features.images.backbones import find_backbone
from rarefind.features.images.network import ImageNetwork
from rarefind.features.images.views import ImageView
from rarefind.features.pretrained import network

VIEW = ImageView(BACKBONE, 32, False)


@pytest.fixture
def extractor(weights):
    return rarefind.TimmFeatures(BACKBONE, size=64, weights=weights)


def encoded(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def cosines(first, second):
    return torch.cosine_similarity(torch.as_tensor(first), torch.as_tensor(second)).numpy()


@pytest.mark.slow
@pytest.mark.parametrize("name", [BACKBONE, "test_vit.r160_in1k", "test_efficientnet.r160_in1k"])
def test_features_are_those_of_timm(name):
    model = timm.create_model(name, checkpoint_path=(file := save_weights("own", name))).eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config({}, model=model))
    sizes = [(200, 160), (160, 333), (50, 40)] * 3
    images = [picture(seed, (0.9, 0.6, 0.3), size) for seed, size in enumerate(sizes)]
    with torch.no_grad():
        places = model.forward_features(torch.stack([transform(image) for image in images]))
    highest = places[:, 1:].amax(1) if places.ndim == 3 else places.amax((2, 3))
    expected = torch.hstack([model.forward_head(places, pre_logits=True), highest]).detach().numpy()
    found = rarefind.TimmFeatures(name, size=160, pooling="head+max", weights=file).transform(
        images
    )
    assert cosines(found, expected).min() > 0.999
    # Any two images give similar features, so each must also be nearest to its own.
    assert np.linalg.norm(found[:, None] - expected, axis=2).argmin(axis=1).tolist() == [*range(9)]


def test_flip_averaging_ignores_mirroring(extractor):
    images = [image := picture(0, size=(70, 70)), ImageOps.mirror(image)]
    plain = extractor.set_params(size=65).transform(images)
    averaged = extractor.set_params(flip=True).transform(images)
    assert np.abs(np.diff(averaged, axis=0)).max() < np.abs(np.diff(plain, axis=0)).max() / 5


def test_it_is_a_step_in_a_pipeline_and_takes_any_form_of_image(extractor):
    paths = sorted(photo_folder().glob("*/*"))
    labels = [path.parent.name for path in paths]
    pipeline = clone(make_pipeline(extractor, LogisticRegression(C=1000, max_iter=500)))
    assert pipeline.fit(paths[::2], labels[::2]).score(paths[1::2], labels[1::2]) > 0.9
    expected = extractor.transform(paths[:3])
    for form in (Path.read_bytes, Image.open, lambda path: np.asarray(Image.open(path)), str):
        assert np.allclose(extractor.transform([*map(form, paths[:3])]), expected, atol=0.02)
    frame = extractor.set_output(transform="pandas").transform(pd.DataFrame({"file": paths[:3]}))
    assert np.allclose(frame, expected)


def test_adding_ten_images_extracts_ten(weights, capsys):
    def extracted(**changes):
        settings = {"backbone": BACKBONE, "size": 64, "weights": weights} | changes
        return rarefind.features("photos", **settings).attrs["extracted"]

    photo_folder(sizes=(20, 10))
    assert extracted() == 30
    photo_folder(sizes=(5, 5), first=100)
    Path("photos/rust/20.jpg").rename("photos/healthy/moved.jpg")
    assert (extracted(), extracted(pooling="max"), extracted(size=48)) == (10, 0, 40)
    assert extracted(weights=save_weights("other", seed=1)) == 40
    for file in Path("cache").rglob("*-64-*/*.npz"):
        file.write_bytes(file.read_bytes()[:-40])
    assert extracted() == 40
    flags = f"--backbone {BACKBONE} --size 64 --weights {weights}"
    assert main(f"features photos --out out/f.parquet {flags}".split()) == 0
    assert "0 were not cached" in capsys.readouterr().out
    table = pd.read_parquet("out/f.parquet")
    assert table["class"].value_counts().to_dict() == {"healthy": 26, "rust": 14}
    alone = rarefind.TimmFeatures(BACKBONE, size=64, weights=weights, cache=False)
    assert np.allclose(table.iloc[:, 2:], alone.transform(table["path"]), atol=0.02)


def test_running_out_of_memory_halves_the_batch(extractor, monkeypatch):
    images = [picture(seed) for seed in range(20)]
    expected = extractor.set_params(cache=False, size=40).transform(images)
    run, tried = ImageNetwork._run, []
    errors = [torch.OutOfMemoryError("no room"), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")]
    errors.append(RuntimeError("CUDA error: out of memory"))

    def cramped(network, batch):
        tried.append(len(batch))
        if len(batch) > 3:
            raise errors[len(tried) % len(errors)]
        return run(network, batch)

    monkeypatch.setattr(ImageNetwork, "_run", cramped)
    assert np.allclose(extractor.transform(images), expected, atol=0.02)
    assert tried[:4] == [20, 10, 5, 2]


def test_weights_that_are_missing_or_incomplete_are_refused(weights):
    def refused(message, backbone=BACKBONE, **settings):
        with pytest.raises(rarefind.InputError, match=message):
            rarefind.TimmFeatures(backbone, **settings).transform([picture(0)])

    tensors = safetensors.torch.load_file(weights / f"{BACKBONE}.safetensors")
    torch.save({"state_dict": {f"module.{k}": t for k, t in tensors.items()}}, "whole.pth")
    found = [
        rarefind.TimmFeatures(BACKBONE, size=64, weights=place).transform([picture(0)])
        for place in ("whole.pth", weights)
    ]
    assert np.allclose(*found)
    del tensors["conv1.0.weight"]
    safetensors.torch.save_file(tensors, "part.safetensors")
    Path("text.pth").write_text("no")
    refused("do not fit", weights="part.safetensors")
    refused("not a file of weights", weights="text.pth")
    refused("no weights for", weights="nowhere")
    refused("Cannot get the weights", "test_nfnet.r160_in1k")
    refused("Did you mean 'resnet18", "resnet18.a1_in1")


def test_fetched_weights_work_with_no_hub(weights, monkeypatch):
    import huggingface_hub

    file = shutil.copy(weights / f"{BACKBONE}.safetensors", "downloaded.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
        patch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: file)
        assert main(["fetch", BACKBONE, "--out", "ahead"]) == 0
    assert Path(f"ahead/{BACKBONE}.safetensors").read_bytes() == Path(file).read_bytes()
    assert rarefind.TimmFeatures(BACKBONE, weights="ahead").transform(picture(0)).shape == (1, 96)


def test_a_network_that_overflows_in_reduced_precision_goes_on_in_float32(weights, monkeypatch):
    tensors = safetensors.torch.load_file(weights / f"{BACKBONE}.safetensors")
    tensors["conv1.0.weight"] *= 1e6  # Past the largest float16.
    safetensors.torch.save_file(tensors, "huge.safetensors")
    backbone, images = find_backbone(BACKBONE, "huge.safetensors"), [encoded(picture(0))]

    def features(dtype):
        monkeypatch.setattr(network, "_fast_dtype", lambda _: dtype)
        return ImageNetwork(backbone, 32, may_use_gpu=False)(images, VIEW, threads=1)

    assert np.array_equal(features(torch.float16)["head"], features(None)["head"])


def test_a_gpu_that_is_counted_but_fails_leaves_the_work_to_the_cpu(weights, monkeypatch):
    if not devices.torch_problem():
        pytest.skip("the GPU works")
    monkeypatch.setattr(devices, "torch_problem", lambda: None)
    monkeypatch.setattr(network, "_fast_dtype", lambda _: None)
    net = ImageNetwork(find_backbone(BACKBONE, weights), 32, may_use_gpu=True)
    devices.take_use()
    assert net([encoded(picture(0))], VIEW, threads=1)["head"].shape == (1, 96)
    use = devices.take_use()
    assert (net.device, use.on_gpu, list(use.problems)) == ("cpu", set(), ["torch"])


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("GatedRepoError", "accept its terms"),
        ("RepositoryNotFoundError", "does not exist"),
        ("EntryNotFoundError", "has no file other.safetensors"),
        ("LocalEntryNotFoundError", "Where there is internet"),
    ],
)
def test_each_refusal_of_the_hub_gets_its_own_advice(monkeypatch, kind, advice):
    import huggingface_hub

    def refuse(repository, file, revision):
        assert (repository, file, revision) == ("team/net", "other.safetensors", "v2")
        error = getattr(huggingface_hub.errors, kind)
        raise error.__new__(error)

    config = timm.models.PretrainedCfg(hf_hub_id="team/net@v2", hf_hub_filename="other.safetensors")
    monkeypatch.setattr(timm.models, "get_pretrained_cfg", lambda _: config)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(rarefind.InputError, match=advice):
        find_backbone("net")
