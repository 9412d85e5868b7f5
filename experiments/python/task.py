from itertools import accumulate
from random import Random

import tomnn


class Parity(tomnn.Task):
    """After each bit: is the number of ones so far even or odd?"""

    def splits(self) -> dict[str, int]:
        return {"train": 20_000, "validation": 500, "test": 500, "longer": 500}

    def example(self, split: str, random: Random) -> tomnn.PerPosition:
        bits = random.choices([0, 1], k=64 if split == "longer" else 32)
        targets = [("even", "odd")[ones % 2] for ones in accumulate(bits)]
        return tomnn.Example.per_position([str(bit) for bit in bits], targets)
