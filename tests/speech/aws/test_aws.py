import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import noisyfs
from noisyfs.language import language_named
from noisyfs.speech.aws import transcribe
from tests.support.aws import ACCOUNT, BUCKET, FakeAws
from tests.support.builders import DEMO_TEST_ROWS, kill_when, marked, read_rows, write, write_rows
from tests.support.servers import serving
from tests.support.speech import Scripted

SIZE = "--dataset demo --episodes 1 --seeds 0 --k-support 1 --k-query 2"
BUILD = f"build-asr {SIZE} --tts polly --asr transcribe --s3-bucket {BUCKET}"


@pytest.fixture
def aws(monkeypatch, empty_cache):
    empty_cache()
    monkeypatch.setattr(transcribe, "POLL_SECONDS", 0.05)
    fake = FakeAws()
    with serving(fake) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        fake.connect(url)
        yield fake


def test_nothing_is_sent_without_consent(aws, cli):
    estimate = json.loads(cli(f"{BUILD} --dry-run --json").stdout)
    assert (estimate["to_speak"], estimate["cost_usd"]) == (8, pytest.approx(8 * 0.006, rel=0.05))
    assert "estimated $0.05" in cli(BUILD, code=1).stderr
    assert "over --max-cost" in cli(f"{BUILD} --yes --max-cost 0.01", code=1).stderr
    with pytest.raises(noisyfs.NoisyfsError, match="not agreed"):
        noisyfs.transcribe(DEMO_TEST_ROWS, noisyfs.Speech(tts="polly"))
    noisyfs.transcribe(DEMO_TEST_ROWS[:1])
    assert not aws.requests


def test_throttling_failures_and_a_kill_lose_nothing_and_bill_nothing_twice(aws, cli):
    aws.s3.put_object(Bucket=BUCKET, Key="noisyfs/theirs.wav", Body=b"x")
    aws.jobs["noisyfs-theirs"] = {"TranscriptionJobStatus": "COMPLETED"}
    aws.throttle_every, aws.holds_jobs = 7, True
    kill_when([*BUILD.split(), "--yes"], lambda: len(aws.jobs) == 1 + 8)
    aws.holds_jobs, aws.jobs_to_fail = False, 2

    message = cli(f"{BUILD} --yes", code=1).stderr
    assert "2 of 8 clips failed" in message
    assert message.count("Internal Failure") == 2
    assert noisyfs.verify().conditions == ["clean"]
    assert "0 clips to speak and 2 to recognise" in cli(f"{BUILD} --max-cost 0.02").stderr

    benchmark = noisyfs.verify()
    assert all(row["tokens"] for row in benchmark.rows("asr_hypotheses"))
    assert list(aws.spoken.values()) == list(aws.billed.values()) == [1] * 8
    assert aws.requests["throttled"] > 0
    assert (aws.objects(), list(aws.jobs)) == (["noisyfs/theirs.wav"], ["noisyfs-theirs"])
    stored = json.dumps([benchmark.manifest, benchmark.rows("asr_hypotheses")])
    stored += (benchmark.folder / "README.md").read_text()
    assert BUCKET not in stored
    assert ACCOUNT not in stored

    requests = aws.requests.copy()
    cli(BUILD)  # all is cached, so there is nothing to agree to
    assert aws.requests == requests
    aws.throttle_every = 0
    cli(f"{BUILD} --yes --voices Kendra --name kendra")
    assert list(aws.billed.values()) == [1] * 16


def test_jobs_of_an_abandoned_run_are_kept_and_cleared_by_the_next(aws, cli):
    noisyfs.write_corpus(DEMO_TEST_ROWS[:2], "a.yml")
    noisyfs.write_corpus(DEMO_TEST_ROWS[2:3], "b.yml")
    options = f"--asr transcribe --s3-bucket {BUCKET} --yes"
    aws.holds_jobs = True
    kill_when(f"transcribe a.yml {options}".split(), lambda: len(aws.jobs) == 2)
    aws.holds_jobs = False
    cli(f"transcribe b.yml {options}")
    assert (aws.objects(), aws.jobs) == ([], {})
    cli(f"transcribe a.yml {options}")
    assert list(aws.billed.values()) == [1] * 3


def test_a_short_clip_is_padded(aws, cli):
    soundfile.write("a.wav", np.zeros(800), 16_000)
    write("a.csv", "id,text,intent\n1,no,deny\n")
    write_rows("list.jsonl", [{"id": 1, "audio": "a.wav"}])
    assert read_rows(
        cli(
            f"transcribe a.csv --audio list.jsonl --asr transcribe --s3-bucket {BUCKET} --yes"
        ).stdout
    )
    assert len(aws.billed) == 1


def test_a_bilingual_voice_is_asked_for_its_second_language(aws):
    rows = [marked("नमस्ते", language=language_named("hi"))]
    speech = noisyfs.Speech(tts="polly", voices=["Aditi"], asr=Scripted({}), max_cost=1)
    noisyfs.transcribe(rows, speech)
    assert aws.locales == ["hi-IN"]
    with pytest.raises(noisyfs.NoisyfsError, match="Joanna speaks English"):
        noisyfs.transcribe(rows, replace(speech, voices=["Joanna"]))


def test_text_stays_text_in_ssml(aws):
    speech = noisyfs.Speech(tts="polly", rate=1.2, max_cost=1)
    (row,) = noisyfs.transcribe([marked('play [salt & vinegar](album) <break/> "now"')], speech)
    assert aws.ssml == [
        '<speak><prosody rate="120%">play salt &amp; vinegar break/ &quot;now&quot;'
        "</prosody></speak>"
    ]
    assert row["tags"].count("I-album") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--voices Nobody", "no voice Nobody"),
        ("--s3-bucket absent", "cannot use the bucket"),
        ("--aws-profile absent", "profile"),
    ],
)
def test_a_wrong_setting_stops_the_run_before_anything_is_paid_for(aws, cli, options, message):
    assert message in cli(f"{BUILD} --yes {options}", code=1).stderr
    assert not aws.spoken
