"""A kernel of your own: the census transform, and with it the shift between two views."""

import numpy as np

import pixfuse as pf

AROUND = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if (dx, dy) != (0, 0)]


@pf.fuse
def census(image: pf.Expr) -> pf.Expr:
    """A bit for each neighbour that is darker than the pixel. Exposure does not change it."""
    bits = [(pf.neighbour(image, dx, dy) < image) & (1 << bit) for bit, (dx, dy) in enumerate(AROUND)]
    return sum(bits[1:], bits[0])


def main() -> None:
    left = np.random.default_rng(0).integers(0, 120, (240, 320), np.uint8)
    right = np.roll(left, -7, axis=1) * 2 + 9

    before = pf.counters()
    codes = census(left)
    print("launches:", (pf.counters() - before).launches)

    others = census(right)
    agreeing = [int(pf.count_non_zero(pf.neighbour(codes, shift, 0) == others)) for shift in range(16)]
    print("shift:", int(np.argmax(agreeing)))


if __name__ == "__main__":
    main()
