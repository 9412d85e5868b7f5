"""A task for tomnn. To try it:

tomnn check my_plugin.py:Majority
tomnn run quickstart.toml --set task.plugin=my_plugin.py:Majority
"""

from random import Random

import tomnn


class Majority(tomnn.Task):
    """Which of two letters is the commoner?"""

    def __init__(self, length: int = 25) -> None:  # the arguments are options of [task]
        self.length = length

    def splits(self) -> dict[str, int]:
        """Any name but "train" and "validation" is a test."""
        return {"train": 20_000, "validation": 1_000, "test": 1_000}

    def example(self, split: str, random: Random) -> tomnn.Example:
        """Draw only from `random`, which is seeded by the run, the split and the index."""
        letters = random.choices("ab", k=self.length)
        answer = max("ab", key=letters.count)
        question = tomnn.Question(
            "most ?",
            answer,
            choices=["a", "b"],
            tags={"count": letters.count(answer)},  # each tag is a slice of the results
            baselines={"last_letter": letters[-1]},  # a shortcut that the model must beat
        )
        return tomnn.Example(" ".join(letters), [question])
