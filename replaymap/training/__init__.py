"""SFT and multi-turn GRPO on DeepSpeed.

A `recipe` is read from TOML, and `plan` loads and checks its data without torch. `trainer` runs
each stage's steps, logs their `metrics`, and writes `checkpoints`.

A step of `sft` is one update on `examples`. A step of `grpo` collects `rollouts`, turns their
rewards into `advantages`, and minimises `losses`. Both update the model through `learner`, which
wraps DeepSpeed, on one process or many (`ranks`).

Between GRPO's steps, the `monitor` evaluates held-out tasks and keeps episodes in `run_folders`.
With `record = true`, tools go live through `recording`.
"""
