"""Adds rows of bfloat16 into a table by index, as an embedding's gradient does."""

import torch

import devspan

SOURCE = """
using namespace devspan;

template <class T, class Index>
__global__ void scatter_add(strided_view<const T, 2> rows, strided_view<const Index, 1> where,
                            strided_view<T, 2> table) {
  for (auto [i, j] : indices(rows)) atomic_add(table(where[i], j), rows(i, j));
}"""


def main() -> None:
    # By default there would be a thread for each element of the table.
    scatter_add = devspan.kernel(SOURCE)[lambda rows: (rows.size + 255) // 256, 256]
    # These sums are small integers, which bfloat16 adds exactly in any order.
    rows = torch.randint(-1, 2, (4096, 65), device="cuda").bfloat16()
    where = torch.randint(100, (4096,), device="cuda")
    table = rows.new_zeros(100, 65)
    scatter_add(rows, where, table)
    assert torch.equal(table, torch.zeros_like(table).index_add(0, where, rows))
    print("it matches index_add")


if __name__ == "__main__":
    main()
