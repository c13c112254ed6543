import copy
import pickle
from pathlib import Path

import pytest
import torch
from torch import func, nn
from variants import noise, seeded

import dropjit.torch as djt

MODULES = {
    "Dropout": djt.dropout,
    "Dropout1d": djt.dropout1d,
    "Dropout2d": djt.dropout2d,
    "Dropout3d": djt.dropout3d,
    "AlphaDropout": djt.alpha_dropout,
    "FeatureAlphaDropout": djt.feature_alpha_dropout,
}


def network():
    return nn.Sequential(nn.Linear(8, 32), nn.Sequential(nn.Dropout(0.25)), nn.Linear(32, 4))


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("inplace", [False, True])
def test_module(name, inplace):
    x = noise(4, 4, 2) if name == "Dropout1d" else noise(4, 4, 2, 2)
    stock = getattr(nn, name)(0.3, inplace)
    made, patched = getattr(djt, name)(0.3, inplace), djt.patch(copy.deepcopy(stock))
    assert repr(made) == repr(stock) == repr(patched).replace(", patched by dropjit", "")
    assert repr(patched).endswith(", patched by dropjit)")
    for module in (made, patched):
        assert type(module) is getattr(djt, name)
        assert torch.equal(seeded(module, x.clone()), seeded(MODULES[name], x, 0.3, True))
        target = x.clone()
        assert (module(target) is target) == (stock(target) is target)
        assert torch.equal(module.eval()(x), x)
    with pytest.raises(ValueError, match="between 0 and 1"):
        getattr(djt, name)(1.5)


def test_patch_keeps_everything_else():
    class Custom(nn.Dropout):
        pass

    model = network().append(nn.Dropout()).append(Custom())
    model[3].eval()
    calls = []
    model[1][0].register_forward_hook(lambda *_: calls.append(None))
    state = copy.deepcopy(model.state_dict())
    modes = [module.training for module in model.modules()]

    assert djt.patch(djt.patch(model)) is model
    assert [type(m) for m in (model[1][0], model[3], model[4])] == [djt.Dropout] * 2 + [Custom]
    assert [module.training for module in model.modules()] == modes and model[1][0].p == 0.25
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    model(torch.ones(8))
    assert len(calls) == 1
    with pytest.raises(TypeError, match="expected a torch.nn.Module"):
        djt.patch([model])


def test_unpatch_leaves_no_trace():
    stock, x = network(), torch.ones(8)
    model = djt.patch(copy.deepcopy(stock))
    assert djt.unpatch(model) is model and type(model[1][0]) is nn.Dropout
    assert vars(model[1][0]) == vars(stock[1][0]) and b"dropjit" not in pickle.dumps(model)
    assert torch.equal(seeded(model, x), seeded(stock, x))
    with pytest.raises(TypeError, match="unpatch: expected a torch.nn.Module"):
        djt.unpatch(None)


def test_a_patched_model_can_be_pickled():
    model, x = djt.patch(network()), torch.ones(8)
    loaded = pickle.loads(pickle.dumps(model))
    assert repr(loaded) == repr(model) and torch.equal(seeded(loaded, x), seeded(model, x))


def test_a_model_that_version_0_1_patched_and_pickled_still_opens():
    model = pickle.loads(Path(__file__).with_name("patched-0.1.pickle").read_bytes())
    x = noise(8, 8).t()
    assert type(model[0]) is djt.Dropout and repr(model[0]) == "Dropout(p=0.25, inplace=False)"
    assert torch.equal(seeded(model, x), seeded(djt.dropout, x, 0.25))
    assert torch.equal(torch.fx.symbolic_trace(model).eval()(x), x)


@pytest.mark.parametrize(("mode", "masks"), [("same", 1), ("different", 3)])
def test_an_ensemble_from_stacked_state(mode, masks):
    models = [djt.patch(seeded(network, seed=seed)) for seed in range(3)]
    parameters, _ = func.stack_module_state(models)
    base = copy.deepcopy(models[0]).to("meta")

    def member(parameters):
        return func.functional_call(base, parameters, torch.ones(8))

    seeded(torch.vmap(member, randomness=mode), parameters).sum().backward()
    kept = parameters["0.bias"].grad != 0
    assert len(kept.unique(dim=0)) == masks
    for index, model in enumerate(models):
        model[2](model[0](torch.ones(8)) * kept[index] / 0.75).sum().backward()
        torch.testing.assert_close(parameters["2.weight"].grad[index], model[2].weight.grad)
