"""Many small perceptrons as one stack, with gradients written out by hand.

A GAN for a table is so small that torch spends its time on bookkeeping and not on arithmetic.
Stacking folds shares that cost, and without autograd there is a third as much of it.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from rarefind.arrays import Array
from rarefind.methods.gan.generator import LEAK


class Stack:
    """Tensors are networks by rows by units. All weights are views of one flat parameter."""

    def __init__(
        self,
        count: int,
        sizes: Sequence[int],
        *,
        rate: float,
        momentum: float,
        random: torch.Generator,
    ) -> None:
        shapes = [
            (count, rows, out) for size, out in itertools.pairwise(sizes) for rows in (size, 1)
        ]
        lengths = [count * rows * out for _, rows, out in shapes]
        flat = torch.empty(sum(lengths), device=random.device)
        flat.grad = torch.zeros_like(flat)
        self._flat, self._average = flat, torch.zeros_like(flat)
        values, gradients, self._averages = (
            [part.view(shape) for part, shape in zip(whole.split(lengths), shapes, strict=True)]
            for whole in (flat, flat.grad, self._average)
        )
        self.weights, self.biases = values[::2], values[1::2]
        self.weight_gradients, self.bias_gradients = gradients[::2], gradients[1::2]
        self._transposed = [weight.mT for weight in self.weights]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            for part in (weight, bias):  # As torch.nn.Linear starts.
                part.uniform_(-(weight.shape[1] ** -0.5), weight.shape[1] ** -0.5, generator=random)
        self._average.copy_(flat)
        self.optimiser = torch.optim.Adam([flat], rate, betas=(momentum, 0.99), fused=True)

    def forward(self, rows: Tensor) -> list[Tensor]:
        """The input of each layer, and last the output."""
        layers = [rows]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if len(layers) > 1:
                torch.nn.functional.leaky_relu_(layers[-1], LEAK)
            layers.append(torch.baddbmm(bias, layers[-1], weight))
        return layers

    def backward(self, layers: list[Tensor], gradient: Tensor) -> list[Tensor]:
        """The gradient at each layer's output, from that at the last."""
        gradients = [gradient]
        for index in range(len(self.weights) - 1, 0, -1):
            gradients.insert(
                0, _gated(torch.bmm(gradients[0], self._transposed[index]), layers[index])
            )
        return gradients

    def at_input(self, gradients: list[Tensor]) -> Tensor:
        return torch.bmm(gradients[0], self._transposed[0])

    def set_gradients(self, layers: list[Tensor], gradients: list[Tensor]) -> None:
        for index, gradient in enumerate(gradients):
            torch.bmm(layers[index].mT, gradient, out=self.weight_gradients[index])
            torch.sum(gradient, 1, keepdim=True, out=self.bias_gradients[index])

    def add_gradient_penalty(self, rows: Tensor, counted: Tensor, strength: float) -> None:
        """Add the gradient of `strength` times the mean of (|slope| - 1) squared, at these rows.

        The network is linear between its kinks, so the slope is a product of weights and gates.
        """
        layers = self.forward(rows)
        gradients = self.backward(layers, torch.ones_like(layers[-1]))
        slope = self.at_input(gradients).mul_(counted)
        length = slope.norm(dim=2, keepdim=True).add_(1e-12)
        push = slope.mul_((length - 1).div_(length).mul_(2 * strength / rows.shape[1]))
        for index, gradient in enumerate(gradients):
            self.weight_gradients[index].baddbmm_(push.mT, gradient)
            if index + 1 < len(gradients):
                push = _gated(torch.bmm(push, self.weights[index]), layers[index + 1])

    def update_average(self, pace: float) -> None:
        """A GAN's weights circle a good point, and their moving average lies nearer to it."""
        self._average.lerp_(self._flat, pace)

    def arrays(self, network: int) -> list[Array]:
        """One network's averaged weights and biases in turn, for use without torch."""
        return [part[network].cpu().numpy().copy() for part in self._averages]


def _gated(gradient: Tensor, activation: Tensor) -> Tensor:
    return torch.ops.aten.leaky_relu_backward.default(gradient, activation, LEAK, True)
