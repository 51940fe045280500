"""Removes noise from a black and white image by belief propagation. With a path, it saves the picture as a PNG."""

import sys
import warnings

import numpy as np

import jtree

SIZE, FLIP_PROBABILITY = 256, 0.15

rows, columns = np.mgrid[:SIZE, :SIZE] / SIZE - 0.5
radius, angle = np.hypot(rows, columns), np.arctan2(rows, columns)
clean = (radius < 0.33 + 0.12 * np.cos(5 * angle)) & (radius > 0.1)
noisy = clean ^ (np.random.default_rng(0).random(clean.shape) < FLIP_PROBABILITY)

# One variable for each pixel. Neighbours prefer the same colour, and the noisy image is likelihood evidence.
names = [[f"{row},{column}" for column in range(SIZE)] for row in range(SIZE)]
agreement = np.array([[4.0, 1.0], [1.0, 4.0]])
lines = [*names, *zip(*names, strict=True)]
factors = [jtree.Factor(line[index : index + 2], agreement) for line in lines for index in range(SIZE - 1)]
network = jtree.MarkovNetwork({name: 2 for line in names for name in line}, factors)
weights = np.where(noisy.reshape(-1, 1) == [False, True], 1 - FLIP_PROBABILITY, FLIP_PROBABILITY)

# On a graph with loops nothing certifies belief propagation, so it warns. Here the picture is the check.
with warnings.catch_warnings(action="ignore", category=jtree.ApproximationWarning):
    engine = network.compile_approximate("belief-propagation")
    posterior = engine.query(likelihood=dict(zip(network.variables, weights, strict=True)))
restored = posterior.flat[1::2].reshape(SIZE, SIZE)
print(f"Wrong pixels: {(noisy != clean).mean():.1%} before, {((restored > 0.5) != clean).mean():.1%} after.")

if len(sys.argv) > 1:
    from PIL import Image

    picture = np.hstack([noisy, np.ones((SIZE, 8)), restored])
    Image.fromarray((255 * picture).astype(np.uint8)).save(sys.argv[1])
