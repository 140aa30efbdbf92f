"""A kernel that was written for `cupy.RawKernel` runs unchanged, and its arguments are checked."""

import cupy

import devspan

SOURCE = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""


def main() -> None:
    saxpy = devspan.kernel(SOURCE)
    x, y = cupy.ones(1000, "float32"), cupy.ones(1000, "float32")
    saxpy[4, 256](2.0, x, y, 1000)  # RawKernel would pass 2.0 as a double, and read it as 0
    assert (y == 3).all()

    try:
        saxpy(2.0, cupy.ones(1000), y, 1000)
    except TypeError as error:
        print(error)
    else:
        raise AssertionError("float64 was taken for float")
    assert (y == 3).all()


if __name__ == "__main__":
    main()
