"""Models of Hugging Face: the plugin `transformers`, and the scorer of `tomnn score --hf`."""
