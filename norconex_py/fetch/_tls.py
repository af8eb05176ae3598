"""TLS contexts from a fetcher's options."""

import os
import ssl
import warnings
from typing import Any

import certifi

from norconex_py.fetch.options import TLS_VERSIONS, ConnectionOptions
from norconex_py.model.diagnostics import UserError


class _NamelessContext(ssl.SSLContext):
    def wrap_socket(self, *args: Any, **options: Any) -> ssl.SSLSocket:
        options["server_hostname"] = None
        return super().wrap_socket(*args, **options)


def tls_context(options: ConnectionOptions) -> ssl.SSLContext:
    context = (_NamelessContext if options.disable_sni else ssl.SSLContext)(ssl.PROTOCOL_TLS_CLIENT)
    # Where the context does not match the host's name, urllib3 does.
    context.check_hostname = not (options.disable_sni or options.trust_all_ssl_certificates)
    versions = [ssl.TLSVersion[name] for each in options.ssl_protocols if (name := TLS_VERSIONS.get(each.lower()))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        if versions:
            context.minimum_version, context.maximum_version = min(versions), max(versions)
        elif options.trust_all_ssl_certificates:
            context.minimum_version = ssl.TLSVersion.TLSv1
    if options.trust_all_ssl_certificates or context.maximum_version in (ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1):
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    if options.trust_all_ssl_certificates:
        context.verify_mode = ssl.CERT_NONE
        context.options |= getattr(ssl, "OP_LEGACY_SERVER_CONNECT", 0x4)
    else:
        context.load_default_certs()
        for path in (certifi.where(), os.environ.get("REQUESTS_CA_BUNDLE"), options.trusted_certificates):
            if path:
                _load(context.load_verify_locations, path)
    if options.client_certificate:
        # With no password given, OpenSSL would ask for one on the terminal.
        _load(context.load_cert_chain, options.client_certificate, password="")
    return context


def _load(load: Any, path: object, **options: str) -> None:
    try:
        load(path, **options)
    except OSError as error:
        raise UserError(f"Cannot use {path} ({error.strerror}). It must be in PEM form, and not encrypted.") from None
