"""The options that say where `serve` listens."""

from dataclasses import dataclass

from noisyfs.core.options import LanguageOptions, option


@dataclass(frozen=True)
class ServeOptions(LanguageOptions):
    """The addresses of the HTTP routes, and of the service for Home Assistant."""

    topic = "Where to listen"
    host: str = option("127.0.0.1", "Any other needs a token.")
    port: int = option(5005, "0 picks one.", ge=0, le=65_535)
    wyoming_port: int | None = option(
        None, "Also serve speech to text for Home Assistant, usually on 10300.", ge=0, le=65_535
    )
    wyoming_host: str | None = option(
        None, "Wyoming has no authentication, so --host does not move it.", shown="127.0.0.1"
    )
