"""A certificate authority for one clone. It signs one certificate, and then its key is dropped."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# For an engine whose clock differs, and a clone that is slow to come up.
LEEWAY = timedelta(days=1)
LONGEST_LIFE = timedelta(days=390)


def make_certificates(clone_id: str, hosts: Sequence[str], seconds: float) -> tuple[str, str]:
    """The authority's certificate, which is good for only those hosts, and a key with its certificate for them."""
    authority_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer, now = _name(f"envclone CA {clone_id}"), datetime.now(UTC)
    names = [x509.DNSName(host) for host in hosts]

    def signed(subject: x509.Name, its_key: ec.EllipticCurvePrivateKey, *more: tuple[x509.ExtensionType, bool]) -> str:
        is_authority = its_key is authority_key
        builder = x509.CertificateBuilder(
            issuer,
            subject,
            its_key.public_key(),
            x509.random_serial_number(),
            now - LEEWAY,
            now + timedelta(seconds=min(seconds, LONGEST_LIFE.total_seconds())) + LEEWAY,
        )
        for extension, is_critical in (
            (x509.BasicConstraints(ca=is_authority, path_length=0 if is_authority else None), True),
            (_usage(is_authority=is_authority), True),
            (x509.SubjectKeyIdentifier.from_public_key(its_key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), False),
            *more,
        ):
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()

    every_address = [x509.IPAddress(ip_network(network)) for network in ("0.0.0.0/0", "::/0")]
    authority = signed(issuer, authority_key, (x509.NameConstraints(names, every_address), True))
    for_servers = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    leaf = signed(_name("envclone gateway"), key, (x509.SubjectAlternativeName(names), False), (for_servers, False))
    formats = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return authority, key.private_bytes(*formats).decode() + leaf


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _usage(*, is_authority: bool) -> x509.KeyUsage:
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "crl_sign")
    flags = dict.fromkeys((*unused, "encipher_only", "decipher_only"), False)
    return x509.KeyUsage(digital_signature=not is_authority, key_cert_sign=is_authority, **flags)
