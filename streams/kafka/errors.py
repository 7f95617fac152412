"""What stops the workers' consumer, each as one line that says what to change."""

from aiokafka import errors

from flaneur.store.errors import DeploymentError, UnavailableError
from flaneur.store.settings import Settings


def explained(error: BaseException, settings: Settings) -> BaseException:
    """Any error that is not aiokafka's comes back as it is."""
    where = f"Kafka at {settings.kafka}"
    match error:
        case errors.InvalidSessionTimeoutError():
            return DeploymentError(
                f"{where} refused a session_timeout of {settings.session_timeout:g} s; choose one "
                "between its group.min.session.timeout.ms, usually 6 s, and its maximum"
            )
        case errors.GroupAuthorizationFailedError() | errors.TopicAuthorizationFailedError():
            return DeploymentError(f"{where} has no ACL that lets us read: {error}")
        case errors.KafkaError():
            return UnavailableError(f"{where}: {error}")
    return error
