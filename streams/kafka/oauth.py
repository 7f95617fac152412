"""OAuth tokens for the workers' consumer. librdkafka's clients fetch their own, the same way."""

import aiohttp
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from flaneur.store.settings import Settings
from flaneur.streams.kafka.topics import TIMEOUT


class ClientCredentials(AbstractTokenProvider):  # type: ignore[misc]
    """The client credentials grant of RFC 6749, section 4.4. Each connection gets a new token."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def token(self) -> str:
        settings = self._settings
        assert settings.kafka_oauth_url and settings.kafka_username and settings.kafka_password
        login = aiohttp.BasicAuth(
            settings.kafka_username, settings.kafka_password.get_secret_value(), "utf-8"
        )
        form = {"grant_type": "client_credentials"}
        if settings.kafka_oauth_scope:
            form["scope"] = settings.kafka_oauth_scope
        try:
            async with aiohttp.request(
                "POST",
                settings.kafka_oauth_url,
                data=form,
                headers={"Authorization": login.encode()},
                allow_redirects=False,
                raise_for_status=True,
                timeout=aiohttp.ClientTimeout(TIMEOUT),
            ) as reply:
                return (await reply.json())["access_token"]
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError) as error:
            # As a failed connection, it is tried again.
            raise KafkaConnectionError(f"no OAuth token: {type(error).__name__}") from None

    def extensions(self) -> dict[str, str]:
        pairs = (self._settings.kafka_oauth_extensions or "").split(",")
        return dict(pair.split("=", 1) for pair in pairs if pair)
