description: The default space, GAN oversampling and more preparation (needs the `deep` extra)
extends: default

prepare:
  scale: [power, standard, robust, minmax]
  impute: [median, mean]
  outliers: [0, 0.02]

# Trials that differ only in `ratio`, `checkpoint`, scaling or learner share one trained GAN.
resamplers:
  gan:
    loss: [wgan_gp, bce]
    ratio: [0.02, 0.1, 0.2, 0.5, 1.0]
    checkpoint: [closest, last, least_loss]
    latent_size: [16, 32]
    width: [64, 128]
    depth: [2, 3]
    generator_rate: [0.001, 0.003]
    discriminator_rate: [0.001, 0.003]
    batch_size: [32, 64]
    steps: [500, 1500]
