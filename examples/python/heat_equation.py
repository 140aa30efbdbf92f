"""Heat spreads in one channel of a CuPy array. The kernel works on slices, with no copy."""

import math

import cupy

import devspan

SOURCE = """
using namespace devspan;

// `inside` is the next step's field, without its border.
template <class T>
__global__ void step(strided_view<const T, 2> u, strided_view<T, 2> inside, T rate) {
  for (auto [i, j] : indices(inside)) {
    const T centre = u(i + 1, j + 1);
    const T around = u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2);
    inside(i, j) = centre + rate * (around - 4 * centre);
  }
}"""


def main() -> None:
    step = devspan.kernel(SOURCE)
    cells, rate, steps = 256, 0.2, 1000
    wave = cupy.sin(cupy.linspace(0, math.pi, cells + 1))
    fields = cupy.zeros((cells + 1, cells + 1, 2))
    now, later = fields[..., 0], fields[..., 1]
    now[...] = cupy.outer(wave, wave)
    for _ in range(steps):
        step(now, later[1:-1, 1:-1], rate)
        now, later = later, now

    # A sine wave keeps its shape, and each step scales it by the same factor.
    decay = (1 - 8 * rate * math.sin(math.pi / (2 * cells)) ** 2) ** steps
    cupy.testing.assert_allclose(now, decay * cupy.outer(wave, wave), atol=1e-12)
    print(f"the peak fell to {float(now.max()):.6f}, and should be {decay:.6f}")


if __name__ == "__main__":
    main()
