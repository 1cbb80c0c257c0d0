import pytest

from workbench.fusion import RegisterOnce, Slot


def first(module):
    return module


def second(module):
    return module


def test_a_handle_clears_only_its_own_registration():
    slot = Slot()
    handles = [slot.register(a_pass) for a_pass in (first, second, first)]
    slot.clear(handles[0])
    slot.clear(handles[0])
    assert slot.passes() == [second, first]
    assert [handle in slot for handle in handles] == [False, True, True]


def test_a_handle_of_one_slot_means_nothing_in_another():
    one, other = Slot(), Slot()
    handle = one.register(first)
    other.register(second)
    other.clear(handle)
    assert other.passes() == [second]


def test_registering_once_ignores_the_second_time_until_it_is_cleared():
    slot = Slot()
    once = RegisterOnce(slot)
    assert not once.is_registered
    assert once.register(first) == once.register(second)
    assert once.is_registered and slot.passes() == [first]
    slot.clear_all()
    assert not once.is_registered
    once.register(second)
    assert slot.passes() == [second]
    once.clear()
    assert slot.passes() == []


@pytest.mark.parametrize("mistake", [Slot, "FuseOps"])
def test_a_class_or_a_name_is_no_pass(mistake):
    with pytest.raises(TypeError, match="takes a pass"):
        Slot().register(mistake)
