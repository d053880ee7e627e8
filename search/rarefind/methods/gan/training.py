"""Train one GAN for each of several sets of rows, all in one loop."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from rarefind import devices
from rarefind.methods.gan.generator import CHECKPOINTS, Generator, Lesson, Trained
from rarefind.methods.gan.networks import Stack
from rarefind.torch_threads import one_thread

if TYPE_CHECKING:
    from rarefind.methods.gan.oversampler import GAN

_POINTS_ON_A_CURVE = 20
_STEPS_PER_DRAW = 50  # Batches and noise are drawn for many steps at once.
_PENALTY = 0.1  # The usual 10 is for images; on a table it blurs separate modes together.
_CRITIC_STEPS = 3


def train(lessons: Sequence[Lesson], settings: GAN, seed: int) -> list[Trained]:
    device = settings.device or devices.for_torch()
    marks = np.unique(np.linspace(0, settings.steps, _POINTS_ON_A_CURVE + 1).astype(int))
    curves: list[dict[str, list[float]]] = [{} for _ in lessons]
    kept: list[dict[str, Generator]] = [{} for _ in lessons]
    with torch.no_grad(), one_thread():
        game = _Game(lessons, settings, torch.Generator(device).manual_seed(seed))
        for start, stop in itertools.pairwise(marks if len(marks) > 1 else [0, 0]):
            losses = game.play(int(stop - start))
            for index, lesson in enumerate(lessons):
                generator = Generator(game.generator.arrays(index), settings.latent_size)
                point = {name: values[index] for name, values in losses.items()}
                point["distance"] = generator.distance_from(lesson)
                for name, value in point.items():
                    curves[index].setdefault(name, []).append(value)
                for checkpoint, curve in CHECKPOINTS.items():
                    if curve is None or not point[curve] > min(curves[index][curve]):
                        kept[index][checkpoint] = generator
    return [Trained(*parts, marks[1:].tolist()) for parts in zip(kept, curves, strict=True)]


class _Game:
    """Lessons differ in rows, columns and classes, so all are padded to the largest."""

    def __init__(self, lessons: Sequence[Lesson], settings: GAN, random: torch.Generator) -> None:
        self._settings, self._random = settings, random
        self._pace = max(0.005, min(10 / max(settings.steps, 1), 1))
        self._is_wasserstein = settings.loss == "wgan_gp"
        self._width = max(lesson.low.shape[1] for lesson in lessons)
        conditions = max(lesson.conditions for lesson in lessons)
        # Per row: where its cells start, its class as one-hot columns, and its cells' spans.
        shape = (len(lessons), max(len(lesson.low) for lesson in lessons), self._width + conditions)
        low, span = np.zeros((2, *shape), np.float32)
        chances = np.zeros(shape[:2], np.float32)
        counted = np.zeros((len(lessons), 1, shape[2]), np.float32)
        for index, lesson in enumerate(lessons):
            rows, width = lesson.low.shape
            low[index, :rows, :width], span[index, :rows, :width] = lesson.low, lesson.span
            if conditions:
                low[index, np.arange(rows), self._width + lesson.labels] = 1
            chances[index, :rows] = 1 / np.bincount(lesson.labels)[lesson.labels]
            counted[index, 0, :width] = 1
        self._low, self._span, self._chances, self._counted = (
            torch.from_numpy(part).to(random.device) for part in (low, span, chances, counted)
        )
        self._own_columns = self._counted[..., : self._width].contiguous()
        hidden = [settings.width] * settings.depth
        self.generator, self.critic = (
            Stack(len(lessons), sizes, rate=rate, momentum=0.5, random=random)
            for sizes, rate in (
                (
                    [settings.latent_size + conditions, *hidden, self._width],
                    settings.generator_rate,
                ),
                ([self._width + conditions, *hidden, 1], settings.discriminator_rate),
            )
        )
        batch = settings.batch_size
        self._is_real = (torch.arange(2 * batch, device=random.device) < batch).float()[
            None, :, None
        ]
        self._critic_gradient = ((1 - 2 * self._is_real) / batch).repeat(len(lessons), 1, 1)

    def play(self, steps: int) -> dict[str, list[float]]:
        """Train, and give each network's mean losses over these steps."""
        turns = _CRITIC_STEPS if self._is_wasserstein else 1
        sums = torch.zeros(2, len(self._low), device=self._random.device)
        for done in range(0, steps, _STEPS_PER_DRAW):
            judged, fooled = [], []
            for turn, (rows, noise) in enumerate(
                self._batches(turns * min(_STEPS_PER_DRAW, steps - done))
            ):
                layers = self.generator.forward(noise)
                made = layers[-1].tanh_().mul_(self._own_columns)
                rows[:, len(made[0]) :, : self._width] = made
                judged.append(self._teach_critic(rows))
                if (turn + 1) % turns == 0:
                    fooled.append(self._teach_generator(layers, rows[:, len(made[0]) :]))
            sums += self._losses(torch.stack(judged), torch.stack(fooled)) * len(fooled)
        critic, generator = (sums / max(steps, 1)).tolist()
        return {"discriminator_loss": critic, "generator_loss": generator}

    def _batches(self, count: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Real rows twice over, the second half to be overwritten with made ones; and noise."""
        batch, random = self._settings.batch_size, self._random
        picks = torch.multinomial(self._chances, count * batch, replacement=True, generator=random)
        picks = picks.view(-1, count, batch).transpose(0, 1)
        networks = torch.arange(len(self._low), device=random.device)[:, None]
        real = self._low[networks, picks]
        real.addcmul_(
            self._span[networks, picks], torch.empty_like(real).uniform_(generator=random)
        )
        noise = torch.randn(
            (*picks.shape, self._settings.latent_size), generator=random, device=random.device
        )
        return zip(
            torch.cat([real, real], 2), torch.cat([noise, real[..., self._width :]], 3), strict=True
        )

    def _teach_critic(self, rows: Tensor) -> Tensor:
        critic, batch = self.critic, self._settings.batch_size
        layers = critic.forward(rows)
        gradient = (
            self._critic_gradient
            if self._is_wasserstein
            else layers[-1].sigmoid().sub_(self._is_real).div_(batch)
        )
        critic.set_gradients(layers, critic.backward(layers, gradient))
        if self._is_wasserstein:
            share = torch.empty_like(rows[:, :batch, :1]).uniform_(generator=self._random)
            critic.add_gradient_penalty(
                rows[:, :batch].lerp(rows[:, batch:], share), self._counted, _PENALTY
            )
        critic.optimiser.step()
        return layers[-1]

    def _teach_generator(self, made: list[Tensor], rows: Tensor) -> Tensor:
        critic, batch = self.critic, self._settings.batch_size
        layers = critic.forward(rows)
        gradient = (
            self._critic_gradient[:, :batch]
            if self._is_wasserstein
            else layers[-1].sigmoid().sub_(1).div_(batch)
        )
        gradient = critic.at_input(critic.backward(layers, gradient))[..., : self._width]
        gradient = torch.ops.aten.tanh_backward.default(gradient, made[-1]).mul_(self._own_columns)
        self.generator.set_gradients(made, self.generator.backward(made, gradient))
        self.generator.optimiser.step()
        self.generator.update_average(self._pace)
        return layers[-1]

    def _losses(self, judged: Tensor, fooled: Tensor) -> Tensor:
        losses = [judged * (1 - 2 * self._is_real), -fooled]
        if not self._is_wasserstein:
            losses = [torch.nn.functional.softplus(loss) for loss in losses]
        return torch.stack([2 * losses[0].mean((0, 2, 3)), losses[1].mean((0, 2, 3))])
