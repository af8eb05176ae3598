import ssl

import pytest

from norconex_py.model.verdict import State
from tests.support.fetching import Proxy, certificate, get
from tests.support.site import Page

LOGIN = "<credentials><username>ann</username><password>tulip</password></credentials>"


@pytest.fixture
def pem(tmp_path):
    return tmp_path / "site.pem"


@pytest.fixture
def trust(pem):
    return f"<trustedCertificates>{pem}</trustedCertificates>"


def test_certificates_are_checked(serve, fetcher, pem, trust):
    site = serve({"/": "x"}, tls=certificate(pem, "127.0.0.1"))
    refused = get(fetcher("", site), site.url())
    assert (refused.state, refused.error_types[0]) == (State.ERROR, "javax.net.ssl.SSLHandshakeException")
    assert "trustedCertificates" in refused.reason
    for options in (trust, "<trustAllSSLCertificates>true</trustAllSSLCertificates>"):
        assert get(fetcher(options, site), site.url()).state is State.NEW


@pytest.mark.parametrize(("disabled", "heard"), [("false", "localhost"), ("true", None)])
def test_the_name_is_checked_with_or_without_sni(serve, fetcher, pem, trust, disabled, heard):
    context, names = certificate(pem, "localhost"), []
    context.sni_callback = lambda sock, name, _: names.append(name)
    site = serve({"/": "x"}, tls=context)
    chain = fetcher(f"{trust}<disableSNI>{disabled}</disableSNI>", site)
    assert get(chain, f"https://localhost:{site.server_port}/").state is State.NEW
    assert get(chain, site.url()).state is State.ERROR
    assert names[0] == heard


def test_protocols_and_client_certificates(serve, fetcher, pem, trust):
    context = certificate(pem, "127.0.0.1")
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(pem)
    site = serve({"/": lambda hit: hit.handler.connection.version()}, tls=context)
    options = f"{trust}<sslProtocols>SSLv3, TLSv1.2</sslProtocols>"
    assert get(fetcher(options, site), site.url()).state is State.ERROR
    options += f"<clientCertificate>{pem}</clientCertificate>"
    assert get(fetcher(options, site), site.url()).body.read() == b"TLSv1.2"


def test_hsts(serve, fetcher, pem, trust):
    policy = {"Strict-Transport-Security": "max-age=60; includeSubDomains"}
    site = serve({"/": Page(headers=policy)}, tls=certificate(pem, "localhost"))
    host = f"localhost:{site.server_port}"
    chain, careless = fetcher(trust, site), fetcher(f"{trust}<disableHSTS>true</disableHSTS>", site)
    for each in (chain, careless):
        get(each, f"https://{host}/")
    assert get(chain, f"http://{host}/a?b").redirect == f"https://{host}/a?b"
    assert get(chain, f"http://sub.{host}/").redirect == f"https://sub.{host}/"
    assert get(careless, f"http://{host}/").state is State.ERROR


@pytest.mark.parametrize("secure_site", [False, True])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_proxies(serve, fetcher, pem, trust, secure_site, scheme):
    context = certificate(pem, "127.0.0.1")
    site = serve({"/": "through"}, tls=context if secure_site else None)
    with Proxy(site, "Basic YW5uOnR1bGlw", context if scheme == "https" else None) as proxy:
        where = f"{proxy.xml}<scheme>{scheme}</scheme>"
        page = get(fetcher(f"{trust}<proxySettings>{where}{LOGIN}</proxySettings>", site), site.url())
        refused = get(fetcher(f"{trust}<proxySettings>{where}</proxySettings>", site), site.url())
    assert page.body.read() == b"through"
    assert proxy.seen[0][0] == ("CONNECT" if secure_site else "GET")
    assert [hit.headers["Proxy-Authorization"] for hit in site.hits] == [None]
    assert "407" in f"{refused.status} {refused.reason}"


def test_the_environment_names_no_proxy_and_no_login(serve, fetcher, monkeypatch, tmp_path):
    site = serve({"/": "x"})
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password tulip")
    with Proxy(site) as proxy:
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_address[1]}")
        get(fetcher("", site), site.url())
    assert (proxy.seen, site.hits[0].headers["Authorization"]) == ([], None)
