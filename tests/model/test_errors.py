import pytest

from workbench.model.errors import missing_package


@pytest.mark.parametrize(("name", "hint"), [("tvm", "pip install apache-tvm"), ("acme", None)])
def test_only_a_known_distribution_is_offered_for_installing(name, hint):
    message = str(missing_package(ModuleNotFoundError(name=name)))
    assert f"no package {name}." in message
    assert message.endswith(hint) if hint else "pip" not in message
