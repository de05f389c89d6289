# Thinking with Map's GRPO under verl, on four nodes of eight GPUs, as in the paper.
# docs/integrations/verl.md says how to export the tasks and start it.
hydra:
  searchpath: [pkg://verl.trainer.config]
defaults: [ppo_trainer, _self_]

algorithm:
  adv_estimator: grpo

data:
  train_batch_size: 64
  max_prompt_length: 8192
  max_response_length: 4096  # For all turns and tool results together, as in the released script.
  image_patch_size: 16

actor_rollout_ref:
  model:
    path: Qwen/Qwen3-VL-30B-A3B-Instruct
  actor:
    optim: {lr: 1.0e-6}
    ppo_mini_batch_size: 16
    use_kl_loss: true
    kl_loss_coef: 0.001
    # The rest of this section, and the engine's settings below, are ours.
    use_dynamic_bsz: true
    ppo_max_token_len_per_gpu: 15000
    fsdp_config: {param_offload: true, optimizer_offload: true}
  ref:
    fsdp_config: {param_offload: true}
  rollout:
    n: 16
    max_model_len: 15000
    val_kwargs: {n: 4, do_sample: true, temperature: 1.0, top_p: 0.95, top_k: 60}
    name: vllm
    tensor_model_parallel_size: 4
    gpu_memory_utilization: 0.6

trainer:
  total_epochs: 2
  nnodes: 4
  n_gpus_per_node: 8
  save_freq: 10
  test_freq: 10
  logger: [console, tensorboard]
  project_name: replaymap
  experiment_name: thinking-with-map
