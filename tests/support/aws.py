"""Polly, Transcribe and S3 on loopback.

moto serves S3 and Polly's voices. The rest is here, since moto makes no audio or transcripts and
never throttles or fails: speech is Piper's, and transcripts are Whisper's.
"""

import json
import re
import threading
from collections import Counter
from xml.etree import ElementTree

import boto3
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response

from noisyfs.language import ENGLISH
from noisyfs.speech import audio
from noisyfs.speech.interfaces import Clip
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.whisper.engine import Whisper

ACCOUNT, BUCKET = "123456789012", "private-bucket-name"


def _error(code, message=""):
    body = json.dumps({"__type": code, "message": message})
    return Response(body, 400, {"x-amzn-ErrorType": code})


class FakeAws:
    def __init__(self):
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._lock = threading.Lock()
        self._piper = Piper(language=ENGLISH)
        self._whisper = Whisper(language=ENGLISH)
        self.requests = Counter()
        self.spoken = Counter()
        self.billed = Counter()
        self.jobs, self.ssml, self.locales = {}, [], []
        self.throttle_every = 0
        self.jobs_to_fail = 0
        self.holds_jobs = False

    def connect(self, url):
        self.s3 = boto3.client("s3", endpoint_url=url)
        self.s3.create_bucket(Bucket=BUCKET)
        for key in self.objects():
            self.s3.delete_object(Bucket=BUCKET, Key=key)

    def objects(self):
        return [item["Key"] for item in self.s3.list_objects_v2(Bucket=BUCKET).get("Contents", [])]

    def __call__(self, environ, start_response):
        request = Request(environ)
        target = request.headers.get("X-Amz-Target", "").removeprefix("Transcribe.")
        operation = "SynthesizeSpeech" if request.path == "/v1/speech" else target
        if not operation:
            return self._moto(environ, start_response)
        body = json.loads(request.data)
        with self._lock:
            self.requests[operation] += 1
            if self.throttle_every and self.requests[operation] % self.throttle_every == 0:
                self.requests["throttled"] += 1
                response = _error("LimitExceededException" if target else "ThrottlingException")
            else:
                response = getattr(self, operation)(body)
        return response(environ, start_response)

    def SynthesizeSpeech(self, body):
        if body["OutputFormat"] != "pcm" or body["SampleRate"] not in ("8000", "16000"):
            return _error("InvalidSampleRateException")
        text = body["Text"]
        if body["TextType"] == "ssml":
            self.ssml.append(text)
            text = "".join(ElementTree.fromstring(text).itertext())
        self.locales.append(body.get("LanguageCode"))
        self.spoken[body["Text"], body["VoiceId"]] += 1
        voice = self._piper.voices[body["VoiceId"] == "Joey"]
        samples = self._piper.speak(text, voice, 1.0) * (0.9 - len(body["VoiceId"]) / 100)
        return Response((samples * 32767).astype("<i2").tobytes(), content_type="audio/pcm")

    def StartTranscriptionJob(self, body):
        name = body["TranscriptionJobName"]
        if not re.fullmatch(r"[0-9a-zA-Z._-]{1,200}", name):
            return _error("BadRequestException", "bad job name")
        if name in self.jobs:
            return _error("ConflictException", "The requested job name already exists.")
        self.jobs[name] = body | {"TranscriptionJobStatus": "QUEUED"}
        return Response(json.dumps({"TranscriptionJob": self.jobs[name]}))

    def GetTranscriptionJob(self, body):
        job = self.jobs.get(body["TranscriptionJobName"])
        if job is None:
            return _error("BadRequestException", "The requested job couldn't be found.")
        if job["TranscriptionJobStatus"] == "QUEUED":
            job["TranscriptionJobStatus"] = "IN_PROGRESS"
        elif job["TranscriptionJobStatus"] == "IN_PROGRESS" and not self.holds_jobs:
            job |= self._finish(job)
        return Response(json.dumps({"TranscriptionJob": job}))

    def DeleteTranscriptionJob(self, body):
        job = self.jobs.get(body["TranscriptionJobName"])
        if job is None or job["TranscriptionJobStatus"] in ("QUEUED", "IN_PROGRESS"):
            return _error("BadRequestException", "The job is missing or still running.")
        del self.jobs[body["TranscriptionJobName"]]
        return Response("{}")

    def _finish(self, job):
        key = job["Media"]["MediaFileUri"].removeprefix(f"s3://{BUCKET}/")
        samples = audio.decode(self.s3.get_object(Bucket=BUCKET, Key=key)["Body"].read())
        if len(samples) < audio.SAMPLE_RATE / 2:
            return {"TranscriptionJobStatus": "FAILED", "FailureReason": "The audio is too short."}
        if self.jobs_to_fail:
            self.jobs_to_fail -= 1
            return {"TranscriptionJobStatus": "FAILED", "FailureReason": "Internal Failure."}
        self.billed[job["TranscriptionJobName"]] += 1
        text = self._whisper.recognise(Clip(samples)).strip()
        items = [
            {"type": "pronunciation", "start_time": "0.0", "end_time": "0.4"}
            | {"alternatives": [{"confidence": "0.99", "content": word}]}
            for word in text.split()
        ]
        results = {"transcripts": [{"transcript": text}], "items": items}
        document = {
            "jobName": job["TranscriptionJobName"],
            "accountId": ACCOUNT,
            "results": results,
        }
        self.s3.put_object(Bucket=BUCKET, Key=job["OutputKey"], Body=json.dumps(document))
        return {"TranscriptionJobStatus": "COMPLETED"}
