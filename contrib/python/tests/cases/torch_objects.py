"""What a Loop's saves and loads do to optimizers, RNNs and other objects, in one process."""

from unittest.mock import patch

import autoresume
import torch
from autoresume._objects import Objects
from autoresume.torch import Loop
from harness import assert_exact, attempt, in_attempts, numbers
from torch import nn
from toys import DEVICE, Average, Wide, loss_of, make_net, updates


def case_an_optimizer_keeps_the_tensors_that_a_captured_graph_would_use():
    def tensors(optimizer):
        holders = [*optimizer.param_groups, *optimizer.state.values()]
        return [one for holder in holders for one in holder.values() if torch.is_tensor(one)]

    def train(log):
        model = make_net()
        groups = [{"params": model[n].parameters()} for n in (0, 3)]
        optimizer = torch.optim.Adam(groups, torch.tensor(0.05), foreach=False)
        loss_of(model, torch.randn(4)).backward()
        optimizer.step()
        before = tensors(optimizer)
        loop = Loop(model=model, optimizer=optimizer)
        assert list(map(id, tensors(optimizer))) == list(map(id, before))
        for _ in updates(loop, optimizer, lambda: loss_of(model, torch.randn(4))):
            optimizer.param_groups[0]["lr"].mul_(0.9)
            log.append([one.tolist() for one in before])
        return numbers(model)

    assert_exact(train)


def case_a_tensor_that_stood_in_two_places_does_not_make_them_equal():
    def train(log):
        model = make_net()
        groups = [{"params": model[n].parameters()} for n in (0, 3)]
        optimizer = torch.optim.SGD(groups, torch.tensor(0.05), foreach=False)
        first = optimizer.state[model[0].bias]
        first["slow"] = model[0].bias.data
        loop = Loop(model=model, optimizer=optimizer)
        for _ in updates(loop, optimizer, lambda: loss_of(model, torch.randn(4))):
            first, group = optimizer.state[model[0].bias], optimizer.param_groups[1]
            first["slow"], group["lr"] = first["slow"] / 2, group["lr"] / 2
            log.append(first["slow"].tolist())
        return numbers(model)

    assert_exact(train)


def case_an_optimizers_state_is_not_rounded_to_the_type_of_the_weights():
    def train(log):
        optimizer = Wide((model := make_net()).parameters())
        loop = Loop(model=model, optimizer=optimizer)
        log.extend(updates(loop, optimizer, lambda: loss_of(model, torch.randn(4))))
        return numbers(model)

    assert_exact(train)


def case_an_optimizers_state_follows_weights_that_have_changed_their_type():
    for kind in (torch.float64, torch.float32):
        model = make_net().to(kind)
        optimizer = torch.optim.Adam(model.parameters())
        with attempt("run"):
            loop = Loop(model=model, optimizer=optimizer)
            model(torch.ones(1, 1, dtype=kind, device=DEVICE)).sum().backward()
            optimizer.step()
            loop.step_done()
            loop.save()
    assert optimizer.state[model[0].bias]["step"] == 2
    assert optimizer.state[model[0].bias]["exp_avg"].dtype == torch.float32


def rnn_trainer(before_step):
    def train(log):
        model = nn.LSTM(4, 4, 2, dropout=0.5).to(DEVICE)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        loop = Loop(model=model, optimizer=optimizer)

        def loss():
            before_step(loop)
            return model(torch.randn(3, 2, 4, device=DEVICE))[0].sum()

        log.extend(updates(loop, optimizer, loss))
        return numbers(model)

    return train


def case_a_save_does_not_change_the_dropout_of_an_rnn():
    saving = in_attempts("saving", rnn_trainer(Loop.save), None)
    assert saving == in_attempts("not saving", rnn_trainer(id), None)


def case_an_rnn_resumes_exactly_with_the_manuals_line():
    generators = torch.cuda if DEVICE == "cuda" else torch
    assert_exact(rnn_trainer(lambda _: generators.set_rng_state(generators.get_rng_state())))


def case_other_objects_go_back_to_the_kind_of_device_that_they_came_from():
    """The name of a device in the file stands in for a GPU."""

    def note_device(storage, location):
        asked.append(location)
        return storage

    asked = []
    with attempt("run"):
        with patch("torch.serialization.location_tag", return_value="cuda:3"):
            Loop(model=make_net().cpu(), average=Average("cpu")).save()
        own = (average := Average()).weights
        Loop(model=make_net().cpu(), average=average)
        assert average.weights is not own
        with (
            patch("torch.cuda.is_initialized", return_value=True),
            patch("torch.cuda.current_device", return_value=1),
            patch("torch.serialization.default_restore_location", note_device),
        ):
            Objects({"model": make_net().cpu(), "average": average}).load(
                autoresume.attach().latest.path, 0, speak=False
            )
    assert set(asked) == {"cpu", "cuda:1"}
    assert asked.count("cuda:1") == 1
