import socket

import pytest

from workbench.compilers.tvm import rpc_sessions
from workbench.model.errors import UserError
from workbench.model.traces.measurement import RpcAddress


@pytest.mark.parametrize("kind", ["server", "tracker"])
def test_a_port_that_never_answers_is_given_up(kind, monkeypatch):
    monkeypatch.setattr(rpc_sessions, "CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        remote = RpcAddress(kind, *silent.getsockname())
        with pytest.raises(UserError, match=rf"RPC {kind} at .* no answer in 0\.5 s"):
            rpc_sessions.connect(remote, lambda text: None)
