from tests.support.pages import error_at, send, text, visitor


def test_a_file_is_applied_only_once_its_difference_has_been_shown(api):
    page = visitor(api).get("/setup")
    assert "It would change nothing" in text(send(page))

    page = send(page, {"file": "users:\r\n- name: ada\r\n  role: boss"})
    assert "line 3" in error_at(page, "file")
    page = send(page, {"file": "users:\r\n- name: ada"})
    page = send(page, {"file": "users:\r\n- name: grace"})
    assert "+ user grace" in text(page, "#difference") and len(api.items("/users")) == 1

    assert "Applied" in text(send(page))
    assert "- name: grace\n" in visitor(api).get("/setup/tpuyard.yaml").body.decode()
