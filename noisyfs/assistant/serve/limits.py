"""What one client may take of the server. docs/serving.md states these."""

MOST_TEXT_BYTES, MOST_AUDIO_BYTES, MOST_AUDIO_SECONDS = 2**16, 2**24, 60
MOST_ALTERNATIVES = 50  # as for --n-best
MOST_KEYWORDS = 10_000
MOST_UPLOADING_BYTES = 2**28  # of all clients together
MOST_WAITING_REQUESTS = 128  # in each lane
MOST_WAITING_CONNECTIONS = 512  # half of the files that a process on Linux may usually open
IDLE_SECONDS, UPLOAD_SECONDS = 10, 30

# Past any of these a request is long, and waits its turn apart from the spoken commands.
LONG_TEXT_CHARACTERS, LONG_REQUEST_CHARACTERS, LONG_AUDIO_SECONDS = 300, 4_000, 12


class BusyError(Exception):
    """The server has as much in hand as it may. The same request will do later."""
