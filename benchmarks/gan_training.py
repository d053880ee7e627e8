"""Train a GAN for five folds: rarefind's stack against a plain torch loop.

Both use the same layers, batch size, steps, loss and optimiser, on the same device and threads.
rarefind's time also covers its checkpoints and their distances.
"""

import itertools

import numpy as np
import torch
from torch import nn

from common import finish, options, timed
from rarefind import GANOverSampler
from rarefind.methods.resamplers.rows import Rows

FOLDS, ROWS, COLUMNS = 5, 70, 21  # About the rare rows in a training fold of kc2.


def network(sizes):
    layers = [
        part for a, b in itertools.pairwise(sizes) for part in (nn.Linear(a, b), nn.LeakyReLU(0.2))
    ]
    return nn.Sequential(*layers[:-1])


def plain_loop(rows, gan):
    hidden, batch, device = [gan.width] * gan.depth, gan.batch_size, gan.device
    generator = network([gan.latent_size, *hidden, COLUMNS]).append(nn.Tanh()).to(device)
    critic = network([COLUMNS, *hidden, 1]).to(device)
    make, judge = (
        torch.optim.Adam(net.parameters(), 1e-3, betas=(0.5, 0.99)) for net in (generator, critic)
    )
    rows, loss = torch.tensor(rows, dtype=torch.float32, device=device), nn.BCEWithLogitsLoss()
    ones, zeros = torch.ones(batch, 1, device=device), torch.zeros(batch, 1, device=device)
    for _ in range(gan.steps):
        real = rows[torch.randint(len(rows), (batch,), device=device)]
        made = generator(torch.randn(batch, gan.latent_size, device=device))
        judge.zero_grad()
        (loss(critic(real), ones) + loss(critic(made.detach()), zeros)).backward()
        judge.step()
        make.zero_grad()
        loss(critic(made), ones).backward()
        make.step()
    return made.sum().item()


if __name__ == "__main__":
    args = options(__doc__, steps=1000, device="cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(1)
    rng, labels = np.random.default_rng(0), (np.arange(4 * ROWS) < ROWS) * 1
    folds = [Rows.given(rng.uniform(-1, 1, (4 * ROWS, COLUMNS)), labels) for _ in range(FOLDS)]
    gan = GANOverSampler(loss="bce", steps=5, device=args.device, random_state=0)
    gan.train(folds), plain_loop(folds[0].X[:ROWS], gan)  # Warm-up.
    gan.set_params(steps=args.steps)
    ours, _ = timed(gan.train, folds)
    plain, _ = timed(lambda: [plain_loop(fold.X[:ROWS], gan) for fold in folds])
    finish(args, speedup=plain / ours, rarefind_s=ours, plain_s=plain, device=args.device)
