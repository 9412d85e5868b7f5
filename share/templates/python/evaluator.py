"""An evaluator for tomnn. To try it:

tomnn check my_plugin.py:Sureness
tomnn run quickstart.toml --set 'evaluators=["accuracy", "my_plugin.py:Sureness"]'
"""

import tomnn


class Sureness(tomnn.Evaluator):
    """How often the model is sure and wrong, and how it does without the context."""

    def __init__(self, threshold: float = 0.9) -> None:  # the arguments are its options
        self.threshold = threshold

    def observe(self, observation: tomnn.Observation) -> dict[str, float]:
        """Each name becomes a mean for each split, with its interval."""
        sure = max(observation.prediction.probabilities) >= self.threshold
        return {"sure_and_wrong": sure and not observation.correct}

    def finish(self, evaluation: tomnn.Evaluation) -> list[tomnn.Metric]:
        """Optional: asks the model questions of its own."""
        metrics = []
        for split in evaluation.splits:
            asked = [example.questions[0] for example in evaluation.examples(split, 256)]
            asked = [question for question in asked if question.prompt]
            replies = evaluation.predict([tomnn.Example("", [question]) for question in asked])
            right = [one.choice == q.answer for one, q in zip(replies, asked, strict=True)]
            if right:
                share = sum(right) / len(right)
                metrics.append(tomnn.Metric(split, "without_context", share, len(right)))
        return metrics
