"""The installation's own certificate authority, by which an agent on another host knows Kafka and the gateway."""

import ipaddress
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID

from nightrun import trust
from nightrun.runtime.postgres.database import Connection, Pool

_LIFETIME = timedelta(days=30 * 365)
_SLOW_CLOCKS = timedelta(days=1)
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


@dataclass(frozen=True)
class Authority:
    key: str = field(repr=False)
    certificate: str

    @classmethod
    def new(cls) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), _name(f"Nightrun {secrets.token_hex(4)}")
        certificate = (
            _draft(name, name, key, datetime.now(UTC) + _LIFETIME)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_SIGNS_CERTIFICATES, critical=True)
            .sign(key, hashes.SHA256())
        )
        return cls(_pem(key), certificate.public_bytes(Encoding.PEM).decode())

    @classmethod
    async def stored(cls, database: Connection | Pool) -> Self:
        """The current one, which is made when it is first needed."""
        query = "SELECT key, certificate FROM nightrun.authority WHERE stage = 'current'"
        while (row := await database.fetchrow(query)) is None:
            await cls.new().store(database, "current")
        return cls(**row)

    async def store(self, database: Connection | Pool, stage: str) -> None:
        """Unless there is one at that stage already."""
        query = "INSERT INTO nightrun.authority (key, certificate, stage) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
        await database.execute(query, self.key, self.certificate, stage)

    @property
    def name(self) -> str:
        return self._parsed.subject.rfc4514_string().removeprefix("CN=")

    @property
    def expires(self) -> datetime:
        return self._parsed.not_valid_after_utc

    @property
    def on_one_line(self) -> str:
        """As NIGHTRUN_KAFKA_CA takes it."""
        return trust.on_one_line(self.certificate)

    def issue(self, server: str, host: str, lifetime: timedelta = _LIFETIME) -> str:
        """A server's key and certificate, in PEM."""
        key, own = ec.generate_private_key(ec.SECP256R1()), load_pem_private_key(self.key.encode(), None)
        assert isinstance(own, ec.EllipticCurvePrivateKey)
        certificate = (
            _draft(_name(server), self._parsed.subject, key, min(datetime.now(UTC) + lifetime, self.expires))
            .add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(own.public_key()), critical=False)
            .sign(own, hashes.SHA256())
        )
        return _pem(key) + certificate.public_bytes(Encoding.PEM).decode()

    @property
    def _parsed(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.certificate.encode())


async def trusted(database: Connection) -> list[str]:
    """Each on one line. During a rotation there are two, in an order that the switch does not change."""
    await Authority.stored(database)
    rows = await database.fetch("SELECT certificate FROM nightrun.authority WHERE stage <> 'retired'")
    return sorted(trust.on_one_line(row["certificate"]) for row in rows)


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, end: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) - _SLOW_CLOCKS)
        .not_valid_after(end)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _pem(key: ec.EllipticCurvePrivateKey) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
