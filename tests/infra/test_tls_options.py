"""What `up` refuses before it starts anything."""

import pytest
import trustme

from nightrun import trust
from nightrun.errors import NightrunError
from nightrun.runtime.certificate_files import authorities_in
from nightrun_infra.home.config import Options
from nightrun_infra.home.configure import configure


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tls_listen": "0.0.0.0"}, "beyond loopback only with TLS"),
        ({"tls_at": "127.0.0.1:1", "tls_key": __file__}, "Give --tls-cert too"),
        ({"tls_at": "127.0.0.1:1", "tls_cert": __file__}, "must be in PEM"),
        ({"tls_at": "127.0.0.1:1", "tls_cert": __file__ + ".gone"}, "No such file"),
    ],
)
def test_the_api_leaves_loopback_only_with_a_certificate_that_works(options, cause):
    with pytest.raises(NightrunError, match=cause):
        configure(None, Options(**options), print)


def test_only_the_certificates_of_an_authoritys_file_go_to_agents_however_it_was_saved(tmp_path):
    first, second = trustme.CA(), trustme.CA()
    parts = ("\ufeffRoot é\n".encode(), first.cert_pem.bytes(), first.private_key_pem.bytes(), second.cert_pem.bytes())
    (file := tmp_path / "ca").write_bytes(b"".join(parts).replace(b"\n", b"\r\n"))
    assert trust.as_pem(authorities_in(file)).encode() == first.cert_pem.bytes() + second.cert_pem.bytes()
