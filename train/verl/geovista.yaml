# GeoVista's GRPO under verl. It starts from the cold start of ../geovista.toml.
# docs/integrations/verl.md says how to export the tasks and start it.
hydra:
  searchpath: [pkg://verl.trainer.config]
defaults: [ppo_trainer, _self_]

algorithm:
  adv_estimator: grpo

data:
  train_batch_size: 64
  max_prompt_length: 16384
  max_response_length: 16384

actor_rollout_ref:
  model:
    path: runs/geovista/sft/model
  actor:
    optim: {lr: 1.0e-6}
    ppo_mini_batch_size: 32
    use_kl_loss: false
    # The rest of this section, the engine's settings and the number of GPUs are ours.
    use_dynamic_bsz: true
    ppo_max_token_len_per_gpu: 32768
    fsdp_config: {param_offload: true, optimizer_offload: true}
  rollout:
    n: 8
    max_model_len: 32768
    val_kwargs: {do_sample: true, temperature: 0.7}
    name: vllm
    tensor_model_parallel_size: 1
    gpu_memory_utilization: 0.6

trainer:
  total_epochs: 1
  nnodes: 1
  n_gpus_per_node: 8
  save_freq: 10
  test_freq: 10
  logger: [console, tensorboard]
  project_name: replaymap
  experiment_name: geovista
