"""Write the simulated data that the examples use, into `data/` beside this file."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

DATA = Path(__file__).parent / "data"
rng = np.random.default_rng(0)


def payments(rows=6000):
    fraud = rng.random(rows) < 0.03
    return pd.DataFrame(
        {
            "date": pd.date_range("2024-01-01", periods=rows, freq="37min"),
            "amount": rng.lognormal(3.5 + fraud, 1).round(2),
            "km_from_home": rng.lognormal(2 + 2 * fraud, 1.2).round(1),
            "channel": np.where(rng.random(rows) < 0.3 + 0.5 * fraud, "online", "shop"),
            "fraud": fraud.astype(int),
        }
    )


def cards(rows=8000):
    """A stolen card is charged far more than its owner spends, whatever that is."""
    card, fraud = rng.integers(150, size=rows), rng.random(rows) < 0.03
    usual = rng.lognormal(3, 1.2, 150)[card]
    return pd.DataFrame(
        {
            "time": pd.date_range("2024-01-01", periods=rows, freq="17min"),
            "card": [f"C{number:03d}" for number in card],
            "amount": (usual * rng.lognormal(1.3 * fraud, 0.3)).round(2),
            "fraud": fraud.astype(int),
        }
    )


def machines(rows=3000):
    kinds = np.array(["none", "wear", "imbalance", "overheating", "leak", "short"])
    kind = rng.choice(6, rows, p=[0.8, 0.08, 0.05, 0.03, 0.03, 0.01])
    machine = rng.integers(40, size=rows)
    readings = rng.normal(size=(rows, 5)) + rng.normal(0, 0.3, (40, 5))[machine]
    names = ["noise", "vibration", "temperature", "pressure_drop", "current"]
    frame = pd.DataFrame(readings + 3.5 * np.eye(6)[kind, 1:], columns=names).round(3)
    return frame.assign(machine=[f"M{number}" for number in machine], fault=kinds[kind])


def part(flaw):
    texture = rng.integers(110, 200, (8, 8), np.uint8)
    image = Image.fromarray(texture).resize((128, 128), Image.Resampling.BICUBIC).convert("RGB")
    x, y = rng.integers(20, 90, 2)
    if flaw == "scratch":
        ImageDraw.Draw(image).line([x, y, *rng.integers(0, 128, 2)], "white", 2)
    elif flaw == "rust":
        ImageDraw.Draw(image).ellipse([x, y, x + 20, y + 14], (150, 80, 40))
    return image


if __name__ == "__main__":
    for flaw, count in {"good": 120, "scratch": 18, "rust": 12}.items():
        (folder := DATA / "parts" / flaw).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            part(flaw).save(folder / f"{number}.jpg")
    payments().to_csv(DATA / "payments.csv", index=False)
    machines().to_csv(DATA / "machines.csv", index=False)
    cards().to_csv(DATA / "cards.csv", index=False)
