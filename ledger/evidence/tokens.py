"""RFC 3161 timestamp tokens. Import this module only once there is a token to make or read."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Self

import rfc3161_client as rfc3161
from cryptography import x509
from cryptography.hazmat import asn1
from msgspec import Struct

from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.times import EARLIEST, LATEST, from_datetime, stamp
from foreseal.schemas.results.verification import Timestamp

Roots = Sequence[x509.Certificate]

_NIST_HASHES = "2.16.840.1.101.3.4.2"
_HASHES = {f"{_NIST_HASHES}.{n}": f"sha{bits}" for n, bits in enumerate((256, 384, 512), 1)}


def read_roots(path: PathArg | None) -> Roots:
    """The certificates that the user trusts. They never come from a snapshot."""
    if not path:
        return ()
    try:
        if b"-----BEGIN" in (data := Path(path).read_bytes()):
            return x509.load_pem_x509_certificates(data)
        return [x509.load_der_x509_certificate(data)]
    except ValueError:
        cause = f"{path} is not the authority's certificate, in PEM or DER form."
        raise Refused(cause, code="bad-file") from None


def request_for(message: bytes) -> rfc3161.TimeStampRequest:
    """A request that an authority date a message's SHA-256."""
    builder = rfc3161.TimestampRequestBuilder().data(message)
    return builder.hash_algorithm(rfc3161.HashAlgorithm.SHA256).build()


class Token(Struct, frozen=True):
    """A response that is about the message that it was opened with. Who made it is not known."""

    response: rfc3161.TimeStampResponse
    message: bytes
    time: str
    # The issuer and serial number of the certificate that is said to have signed.
    signer: tuple[x509.Name, int]
    authority: str

    @classmethod
    def open(cls, data: bytes, message: bytes) -> Self:
        """Parses a response, which must be for this message."""
        with _reading():
            response = rfc3161.decode_timestamp_response(_in_der_order(data))
            if response.status != rfc3161.PKIStatus.GRANTED:
                reason = " ".join(response.status_string)[:200] or f"status {response.status}"
                raise Invalid(f"the authority granted no token ({reason})")
            imprint, signed = response.tst_info.message_imprint, response.signed_data
            algorithm = _HASHES.get(imprint.hash_algorithm.dotted_string)
            if not algorithm or hashlib.new(algorithm, message).digest() != imprint.message:
                raise Invalid("the token is for some other text than this checkpoint")
            instant = from_datetime(response.tst_info.gen_time)
            if not EARLIEST <= instant <= LATEST:
                raise Invalid("the token's time is not in the years 1900 to 2999")
            (info,) = signed.signer_infos
            signer = info.issuer, info.serial_number
            own = _among(signer, list(map(x509.load_der_x509_certificate, signed.certificates)))
            # With two, the signature could be checked with one and its purpose with the other.
            if len(own) > 1:
                raise Invalid("the token holds two certificates for its signer")
            name = own[0].subject if own else info.issuer
            return cls(response, message, stamp(instant), signer, name.rfc4514_string()[:200])

    def read(self, roots: Roots) -> Timestamp:
        """The time and authority, checked if the signature chains to one of the roots."""
        return Timestamp(self.time, self.authority, bool(roots) and self._chains_to(roots))

    def _chains_to(self, roots: Roots) -> bool:
        leaf = next(iter(_among(self.signer, roots)), None)
        verifier = rfc3161.VerifierBuilder(tsa_certificate=leaf, roots=list(roots)).build()
        try:
            with _reading():
                return verifier.verify_message(self.response, self.message)
        except Invalid:
            return False


@asn1.sequence
class _SignedData:
    version: int
    digests: asn1.TLV
    content: asn1.TLV
    # A set, read as a list, which may be in any order.
    certificates: Annotated[list[asn1.TLV] | None, asn1.Implicit(0)]
    revocations: Annotated[list[asn1.TLV] | None, asn1.Implicit(1)]
    signers: asn1.TLV


@asn1.sequence
class _Content:
    kind: x509.ObjectIdentifier
    signed: Annotated[_SignedData, asn1.Explicit(0)]


@asn1.sequence
class _Response:
    status: asn1.TLV
    token: _Content | None


def _in_der_order(data: bytes) -> bytes:
    """Sorts a response's certificates, as DER demands and many authorities omit. None is signed."""
    response = asn1.decode_der(_Response, data)
    if response.token and response.token.signed.certificates:
        response.token.signed.certificates.sort(key=asn1.encode_der)
    return asn1.encode_der(response)


def _among(signer: tuple[x509.Name, int], certificates: Roots) -> Roots:
    return [found for found in certificates if (found.issuer, found.serial_number) == signer]


@contextmanager
def _reading() -> Iterator[None]:
    """The libraries parse lazily, and raise errors of many kinds on bytes that are not theirs."""
    try:
        yield
    except Invalid:
        raise
    except Exception as error:
        raise Invalid(f"it is not an RFC 3161 response ({str(error)[:100]})") from None
