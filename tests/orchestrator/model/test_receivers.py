from ipaddress import ip_network

from orchestrator.model.receivers import objection, objection_to_url

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1"),
    *("224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%eth0", "fd20:ce::254", "fec0::1", "ff0e::1"),
    *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a9fe:a9fe", "2002:7f00:1::"),
]
PUBLIC = ["8.8.8.8", "2001:4860:4860::8888", "::ffff:8.8.8.8", "64:ff9b::808:808"]


def test_only_public_addresses_pass():
    assert [address for address in NOT_PUBLIC + PUBLIC if not objection(address, "https", [])] == PUBLIC


def test_plain_http_needs_an_allowed_network():
    allowed = [ip_network("10.8.0.0/24"), ip_network("fd00::/8")]
    assert "https" in objection("8.8.8.8", "http", allowed)
    assert objection("10.8.1.1", "http", allowed)
    assert not any(
        objection(address, "http", allowed) for address in ("10.8.0.9", "::ffff:10.8.0.9", "fd00::1")
    )


def test_a_url_is_judged_as_far_as_it_can_be_without_a_look_up():
    never = ["https://10.1.2.3/", "https://a:b@[::1]:8443/", "https://localhost/", "http://chat.example/"]
    assert all(objection_to_url(url, []) for url in never)
    assert not any(objection_to_url(url, []) for url in ("https://chat.example/", "https://8.8.8.8/"))
    allowed = [ip_network("127.0.0.1/32")]
    assert not any(objection_to_url(url, allowed) for url in ("http://localhost/", "http://chat.example/"))
