"""Trains two models on three seeds, and draws their accuracy at each order."""

import matplotlib.pyplot as plt

import tomnn

sweep = [{"model.plugin": ["llama", "canon"]}, {"seed": range(3)}]
settings = {"sweep": sweep, "train.steps": 400, "evaluation.questions": 1024}
results = tomnn.run("quickstart.toml", set=settings, out="results/figure", jobs=2).results

scores = results.query("metric == 'accuracy' and slice == 'all' and split.str.startswith('test')")
by_order = scores.groupby(["split", "model.plugin"])["value"]
axes = by_order.mean().unstack().plot.bar(yerr=by_order.std().unstack(), rot=0)
axes.set_ylabel("accuracy (mean and standard deviation over seeds)")
plt.savefig("accuracy.png")
