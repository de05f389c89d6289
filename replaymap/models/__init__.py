"""Chat models, served or local, for evaluation and training.

`chat` has the types that every model shares, and needs no torch. `openai` is the client for served
models. A local model is opened by `folders`; `tokens` and `vision` turn a conversation into token
ids; and a `Sampler` generates replies, with vLLM or with transformers.

With transformers, a batch is merged into one prefix tree (`tree`), so that shared prompts are
computed once. `network` runs the model on that tree, for sampling and for training alike.
"""
