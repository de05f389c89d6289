import pytest
import torch

from replaymap.training.learner import merged


@pytest.mark.parametrize("change", [1e-5, -1e-5, 0])
def test_a_lora_update_below_the_precision_of_bfloat16_is_kept_on_average(change):
    weight = torch.tensor([0.02, -0.02]).repeat(256, 256).bfloat16()
    delta = torch.full_like(weight, change)
    assert torch.equal(weight + delta, weight)
    kept = (merged(weight, delta).float() - weight).view(-1, 2).mean(0)
    assert kept.tolist() == pytest.approx([change, change], rel=0.05, abs=0)
    assert torch.equal(merged(weight, delta), merged(weight, delta))
