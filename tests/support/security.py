"""Servers that require TLS and a password."""

import subprocess

from flaneur.local.kafka import LocalKafka
from flaneur.local.ports import HOST, free_port
from flaneur.local.redis import LocalRedis
from tests.support.tools import program

PASSWORD = "correct-horse"


def certificate(directory, name):
    """A new self-signed certificate for loopback, and its key."""
    cert, key = directory / f"{name}.pem", directory / f"{name}.key"
    request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}".split()
    subprocess.run(
        [
            program("openssl"),
            *request,
            "-addext",
            f"subjectAltName=IP:{HOST}",
            "-out",
            cert,
            "-keyout",
            key,
        ],
        check=True,
        capture_output=True,
    )
    return cert, key


def secure_kafka(directory, cert, key):
    keystore = directory / "keystore.pem"
    keystore.write_text(key.read_text() + cert.read_text())
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    config = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": cert,
        "listener.name.client.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": f'{module} required user_app="{PASSWORD}";',
    }
    return LocalKafka(directory / "kafka", config=config, protocol="SASL_SSL")


def secure_redis(directory, cert, key):
    port = free_port()
    config = {
        "port": 0,
        "tls-port": port,
        "tls-cert-file": cert,
        "tls-key-file": key,
        "tls-ca-cert-file": cert,
        "requirepass": PASSWORD,
    }
    return LocalRedis(directory / "redis", port, config)
