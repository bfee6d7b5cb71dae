"""Exercise 4 in the course's order: from the cost function to a trained network."""

import numpy as np

import thetalab as tl

# 1. The data: 5,000 digits of 20 × 20 pixels, and each label as a row of 0s with one 1.
digits = tl.load_dataset("digits")
X, Y = digits.X, np.eye(10)[digits.y]
layers = (400, 25, 10)

# 2. Random weights, unrolled into one vector. Zeros would keep the hidden units identical.
rng = np.random.default_rng(0)
initial = tl.unroll([rng.uniform(-0.12, 0.12, shape) for shape in [(25, 401), (10, 26)]])

# 3. The cost, without and with regularisation. Guessing 0.5 everywhere would cost 10 log 2.
for l2 in (0, 1):
    cost, gradient = tl.Objective(X, Y, layers, l2, dtype="float64")(initial)
    print(f"λ = {l2}: cost {cost:.4f}, and a gradient of {gradient.size:,} numbers")

# 4. Backpropagation against numerical differences, on a network small enough for that.
small = tl.Objective(rng.normal(size=(5, 3)), np.eye(3)[[0, 1, 2, 0, 1]], (3, 5, 3), 3, "float64")
check = tl.check_gradient(small, rng.uniform(-0.12, 0.12, 38))
print(f"Gradient check: relative difference {check.relative_difference:.1e}")

# 5. Fifty iterations of conjugate gradient.
result = tl.train(X, Y, layers, l2=1, max_iter=50, initial=initial)
print(f"Cost {result.cost:.4f} after {result.evaluations} evaluations")

# 6. Forward propagation by hand. The prediction is the largest output.
a = X
for theta in tl.roll(result.params, layers):
    a = tl.sigmoid(np.column_stack([np.ones(len(a)), a]) @ theta.T)
accuracy = np.mean(a.argmax(axis=1) == digits.y)
print(f"Training accuracy {accuracy:.1%}")
