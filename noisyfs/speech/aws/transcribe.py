"""The Amazon Transcribe recogniser, on batch jobs.

A job is named after its audio, written to a ledger before it starts, and deleted only once its
transcript is on disk. So a killed run pays for nothing twice, and the next one clears up after it.
"""

import hashlib
import json
import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.core.store import Store
from noisyfs.speech import audio
from noisyfs.speech.aws.client import Account, aws_errors, error_code
from noisyfs.speech.interfaces import Clip, ClipError, Recogniser

logger = logging.getLogger(__name__)

# The dearer of the two published tariffs, so that an estimate errs on the high side.
USD_PER_MINUTE, MINIMUM_BILLED_SECONDS = 0.024, 15
# The lower of the published quotas, in requests per second.
RATES = {"StartTranscriptionJob": 10.0, "GetTranscriptionJob": 20.0, "DeleteTranscriptionJob": 5.0}
POLL_SECONDS, _PATIENCE_SECONDS = 3.0, 1800
_MIN_SAMPLES = audio.SAMPLE_RATE * 6 // 10  # the service refuses clips under 500 ms


@dataclass(frozen=True)
class _TranscriptionJob:
    content: str  # a hash of the audio and the language
    bucket: str
    region: str

    @property
    def name(self) -> str:
        # With the bucket in it, a job found under this name has written where we will look.
        return f"noisyfs-{content_hash(self.content, self.bucket)[:48]}"

    def object(self, suffix: str) -> dict[str, str]:
        return {"Bucket": self.bucket, "Key": f"noisyfs/{self.name}{suffix}"}


class Transcribe(Recogniser):
    """Recognition by Amazon Transcribe, with one batch job for each clip."""

    thread_safe = True
    requests_in_flight = 50

    def __init__(
        self,
        bucket: str | None,
        language: str = "en-US",
        account: Account | None = None,
        usd_per_minute: float = USD_PER_MINUTE,
        minimum_billed_seconds: float = MINIMUM_BILLED_SECONDS,
    ) -> None:
        if usd_per_minute <= 0 or minimum_billed_seconds < 0:
            raise NoisyfsError("Transcribe's price must be above zero")
        self._bucket = (bucket or "").removeprefix("s3://").rstrip("/")
        self._language, self._account = language, account or Account()
        self._price, self._minimum_seconds = usd_per_minute, minimum_billed_seconds

    @property
    def settings(self) -> dict[str, Any]:
        return {"engine": "transcribe", "language": self._language}

    def cost_usd(self, seconds: float) -> float:
        return max(math.ceil(seconds), self._minimum_seconds, 1) * self._price / 60

    @cached_property
    def _ledger(self) -> Store:
        return Store("paid-open-jobs", durable=True)

    @cached_property
    def _transcripts(self) -> Store:
        return Store("paid-transcripts", durable=True)

    def _open_jobs(self) -> list[_TranscriptionJob]:
        jobs = [_TranscriptionJob(**json.loads(entry)) for _, entry in self._ledger.items()]
        return [job for job in jobs if job.bucket == self._bucket]

    def has_leftovers(self) -> bool:
        return bool(self._open_jobs())

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._bucket:
            raise NoisyfsError("Transcribe reads audio from S3: name your bucket with --s3-bucket")
        self._service = self._account.client("transcribe", self.requests_in_flight, RATES)
        self._s3 = self._account.client("s3", self.requests_in_flight)
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._check_access()
        try:
            yield
        finally:
            with ThreadPoolExecutor(self.requests_in_flight) as pool:
                list(pool.map(self._settle_leftover, self._open_jobs()))
            if left := len(self._open_jobs()):
                logger.info(
                    f"{left:,} Transcribe jobs are not yet cleaned up; the next run will do it."
                )

    def _check_access(self) -> None:
        """Check the bucket and the service first, so that no audio is paid for in vain."""
        region = self._service.meta.region_name
        try:
            with aws_errors():
                response = self._s3.head_bucket(Bucket=self._bucket)
        except NoisyfsError as error:
            raise NoisyfsError(f"cannot use the bucket {self._bucket}. {error}") from None
        if (found := response.get("BucketRegion", region)) != region:
            raise NoisyfsError(f"the bucket {self._bucket} is in {found}: use --aws-region {found}")
        with aws_errors():
            self._status(_TranscriptionJob("access check", self._bucket, region))

    def recognise(self, clip: Clip) -> str:
        samples = np.pad(clip.samples, (0, max(0, _MIN_SAMPLES - len(clip.samples))))
        wav = audio.encode(samples, "WAV")
        content = content_hash(hashlib.sha256(wav).hexdigest(), self._language)
        job = _TranscriptionJob(content, self._bucket, self._service.meta.region_name)
        with self._locks[content], aws_errors():  # two texts can give the same audio
            if content not in self._transcripts:
                status = self._status(job)
                self._ledger.put(job.name, json.dumps(asdict(job)).encode())
                if status and status["TranscriptionJobStatus"] == "FAILED":
                    self._service.delete_transcription_job(TranscriptionJobName=job.name)
                    status = None
                if status is None:
                    self._start(job, wav)
                failure = self._settle(job)
                if content not in self._transcripts:
                    raise ClipError(f"the Transcribe job failed: {failure}")
        return (self._transcripts.get(content) or b"").decode()

    def _start(self, job: _TranscriptionJob, wav: bytes) -> None:
        self._s3.put_object(**job.object(".wav"), Body=wav)
        # A conflict means that a retried request had already got through.
        with suppress(self._service.exceptions.ConflictException):
            self._service.start_transcription_job(
                TranscriptionJobName=job.name,
                LanguageCode=self._language,
                MediaFormat="wav",
                MediaSampleRateHertz=audio.SAMPLE_RATE,
                Media={"MediaFileUri": "s3://{Bucket}/{Key}".format(**job.object(".wav"))},
                OutputBucketName=job.bucket,
                OutputKey=job.object(".json")["Key"],
            )
        time.sleep(POLL_SECONDS)

    def _status(self, job: _TranscriptionJob) -> dict[str, Any] | None:
        try:
            response = self._service.get_transcription_job(TranscriptionJobName=job.name)
        except self._service.exceptions.ClientError as error:
            if error_code(error) in ("BadRequestException", "NotFoundException"):
                return None
            raise
        return response["TranscriptionJob"]

    def _settle(self, job: _TranscriptionJob) -> str:
        """Wait for the job, keep its transcript and delete its traces. Returns why it failed."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (status := self._status(job)) and (
            status["TranscriptionJobStatus"] in ("QUEUED", "IN_PROGRESS")
        ):
            if time.monotonic() > deadline:
                raise ClipError("the Transcribe job is still running")
            time.sleep(POLL_SECONDS)
        if job.content not in self._transcripts:
            with suppress(self._s3.exceptions.NoSuchKey):
                result = json.load(self._s3.get_object(**job.object(".json"))["Body"])["results"]
                text = " ".join(part["transcript"] for part in result["transcripts"])
                self._transcripts.put(job.content, text.encode())
        if status:
            with suppress(self._service.exceptions.BadRequestException):
                self._service.delete_transcription_job(TranscriptionJobName=job.name)
        for suffix in (".wav", ".json"):
            self._s3.delete_object(**job.object(suffix))
        self._ledger.delete(job.name)
        return (status or {}).get("FailureReason", "its result is gone")

    def _settle_leftover(self, job: _TranscriptionJob) -> None:
        if job.region == self._service.meta.region_name:
            with suppress(NoisyfsError), aws_errors():
                self._settle(job)
