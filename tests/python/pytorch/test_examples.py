import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from processes import EXAMPLES, run_python

import dropjit as dj


def test_two_ranks_with_one_cache(tmp_path):
    def run_rank(rank):
        return run_python(
            Path(__file__).with_name("two_ranks.py"),
            rank,
            tmp_path / "rendezvous",
            GLOO_SOCKET_IFNAME="lo",
            OMP_NUM_THREADS="1",
            DROPJIT_CACHE_DIR=str(tmp_path / "cache"),
        )[0]

    with ThreadPoolExecutor(2) as pool:
        printed, _ = pool.map(run_rank, range(2))
    assert [line for line in printed.splitlines() if not line.startswith("[Gloo]")] == [
        "data-parallel ranks have independent masks",
        "replicas have the same mask",
        "shards reassemble bit for bit",
        "so does a DTensor",
    ]
    assert list((tmp_path / "cache").rglob("*.dropjit"))


def test_a_fused_transformer_layer(capsys):
    runpy.run_path(str(EXAMPLES / "transformer_layer.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("the result and all gradients match PyTorch\n")


def test_a_pretrained_model(monkeypatch, capsys):
    pytest.importorskip("transformers")
    monkeypatch.setattr(sys, "argv", ["example", "--samples=12", "--rounds=1"])
    launches = dj.stats()["launches"]
    with torch.enable_grad():  # The example disables gradients. This restores them afterwards.
        runpy.run_path(str(EXAMPLES / "monte_carlo_distilbert.py"), run_name="__main__")

    lines = capsys.readouterr().out.splitlines()
    (good, _), (bad, _), (_, unsure) = (map(float, line.split()[-3::2]) for line in lines[1:4])
    assert good > 0.99 and bad < 0.01 and unsure > 0
    assert "ms before" in lines[-2] and lines[-1] == "the eval output is unchanged"
    # Two passes, each through the embeddings, six layers and the classifier.
    report = [(words[0], words[1], words[-1]) for words in map(str.split, lines[6:-3])]
    assert report == [
        ("dropout", "16", "dropjit"),
        ("scaled_dot_product_attention", "12", "dropjit"),
    ]
    # Each attention takes three kernels: one stores its scalars, one the samples' keys, and one
    # attends.
    assert dj.stats()["launches"] - launches == 16 + 3 * 12
