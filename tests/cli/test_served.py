"""`tomnn score --url` against a mock server, and replies that are written."""

import json
import re
import signal
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import (
    FILE_TASK,
    RUN,
    accuracy,
    errands,
    estimate,
    manifest,
    predictions,
    refusal,
    score,
    sets,
    start,
    tomnn,
    wait_until,
    write_records,
)

KEY = "sk-invented-0123456789"
WITH_KEY = {"OPENAI_API_KEY": KEY + "\n", "OPENAI_LOG": "debug"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (message,) = body["messages"]
        with mock.lock:
            mock.requests.append((self.path, self.headers["Authorization"], body))
            mock.asked[message["content"]] += 1
            mock.open += 1
            mock.most_open = max(mock.most_open, mock.open)
        status, reply = mock.reply(message["content"], mock.asked[message["content"]])
        usage = {"prompt_tokens": 10, "completion_tokens": 3}
        completion = {"choices": [{"message": {"content": reply}}], "usage": usage}
        content = json.dumps(completion if status == 200 else {"error": reply}).encode()
        with mock.lock:
            mock.open -= 1
        if status is None:
            return  # the connection drops
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if status == 429:
            self.send_header("Retry-After-Ms", "20")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lock, self.requests, self.asked = threading.Lock(), [], Counter()
        self.open = self.most_open = 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


@pytest.fixture
def mock():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def scoring(mock, folder, records, *more):
    file = write_records(folder / "a.jsonl", records)
    return ["score", file, "--url", mock.url, "--model=mine", "--out", folder / "out", *more]


def day_and_place(text):
    day, place = re.search(r"day ([\d ]+) it was in the (\w+)", text).groups()
    return int(day.replace(" ", "")), place


def test_requests_go_out_together_are_repeated_and_counted_and_the_key_stays_unseen(mock, tmp_path):
    together = threading.Barrier(4)

    def reply(text, attempt):
        day, place = day_and_place(text)
        if day < 4 and attempt == 1:
            together.wait(30)
        failures = {4: [429, 429, 429], 5: [500], 6: [503], 7: [None]}.get(day, [])
        if attempt <= len(failures):
            return failures[attempt - 1], "busy"
        vague = {8: "The tin, or the cup.", 9: None, 10: f"I was given {KEY}"}
        return 200, vague.get(day, f"It is in the **{place.title()}**.")

    mock.reply = reply
    more = ["--concurrency=4", "--max-tokens=9", '--request={"temperature": null, "seed": 1}']
    said = tomnn(*scoring(mock, tmp_path, errands(range(20)), *more), env=WITH_KEY)
    assert accuracy(tmp_path / "out", "a") == 17 / 20
    assert estimate(tmp_path / "out", "a", "unparsed")["value"] == 3 / 20
    assert "3 of 20 replies give no answer" in said.stderr
    rows = predictions(tmp_path / "out" / RUN, "a")
    assert [row["index"] for row in rows if row.get("unparsed")] == [8, 9, 10]
    assert (mock.most_open, len(mock.requests)) == (4, 26)
    for path, authorization, body in mock.requests:
        assert (path, authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
        assert body.pop("messages")[0]["content"].endswith("\ntin\ncup\njug")
        assert body == {"model": "mine", "max_tokens": 9, "seed": 1}
    about = json.loads((tmp_path / "out" / RUN / "provenance.json").read_text())["model"]
    assert (about["prompt_tokens"], about["completion_tokens"]) == (200, 60)
    assert "read 200 tokens, and wrote 60" in said.stderr
    assert KEY not in said.stdout + said.stderr
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_after_a_fault_or_an_interrupt_no_answered_question_is_asked_again(mock, tmp_path):
    command = scoring(mock, tmp_path, errands(range(40)), "--retries=1")
    cache = tmp_path / "out/answers.jsonl"
    answered, released = Counter(), threading.Event()

    def reply(text, _):
        day, place = day_and_place(text)
        if day == 2 and phase == "refused":
            return 401, f"Wrong key: {KEY}"
        if day == 2 and phase == "stuck":
            released.wait(60)
            return None, ""
        time.sleep(0.2 * (phase == "refused"))  # these are under way when the fault comes
        answered[day] += 1
        return 200, place

    mock.reply, phase = reply, "refused"
    said = tomnn(*command, env=WITH_KEY, code=2).stderr
    assert "401" in said and "check OPENAI_API_KEY" in said and KEY not in said
    assert 0 < len(answered) < 39

    phase = "stuck"
    process = start(*command, env=WITH_KEY)
    wait_until(lambda: cache.read_text().count('"id"') == 39, process)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    phase = "well"
    released.set()
    assert "read 400 tokens" in tomnn(*command).stderr
    assert answered == dict.fromkeys(range(40), 1)
    assert accuracy(tmp_path / "out", "a") == 1


SUMS = [{"context": "", "prompt": f"{n} + 1000?", "answer": n + 1000.0} for n in range(51, 55)]


def test_a_served_model_is_never_shown_the_files_answers(mock, tmp_path):
    replies = {"51": "51 + 1000 = 1,051.", "52": "Answer: $1052", "53": "1054", "54": "Who knows?"}
    mock.reply = lambda text, _: (200, replies[text[:2]])
    tomnn(*scoring(mock, tmp_path, SUMS))
    assert not any("105" in text for text in mock.asked)
    rows = predictions(tmp_path / "out" / RUN, "a")
    assert [row["prediction"] for row in rows] == ["1051.0", "1052.0", "1054", ""]
    assert estimate(tmp_path / "out", "a", "unparsed")["value"] == 1 / 4


def test_a_program_writes_numbers_in_any_spelling_and_may_give_no_answer(tmp_path):
    reply = '{"51": "1051", "52": 1052, "53": "1 1053", "54": None}'
    reply += '[q["prompt"][:2] + "".join(q["choices"])]'
    file = write_records(tmp_path / "a.jsonl", SUMS)
    score(file, tmp_path / "out", reply, "vocabulary.answers=sequence")
    rows = predictions(tmp_path / "out" / RUN, "a")
    assert [row["correct"] for row in rows] == [True, True, False, False]
    assert estimate(tmp_path / "out", "a", "unparsed")["value"] == 1 / 4
    assert 'answers = "sequence"' in (tmp_path / "out" / RUN / "resolved.toml").read_text()


def test_with_digits_a_model_writes_numbers_that_training_never_had(tmp_path):
    def copies(numbers, spelt):
        return [{"context": "", "prompt": f"{n} =", "answer": spelt(n)} for n in numbers]

    train = write_records(tmp_path / "a.jsonl", copies([n for n in range(100, 999) if n % 9], str))
    test = write_records(tmp_path / "b.jsonl", copies(range(108, 999, 9), float))
    more = sets(f"task.train={train}", f"task.test={test}", "vocabulary.digits=true")
    more += sets("model.width=32", "train.steps=400", "train.batch_size=32")
    more += sets("train.learning_rate=1e-2")
    command = ["run", manifest(tmp_path, FILE_TASK), "--out", tmp_path / "out", *more]
    assert 'add answers = "sequence"' in refusal(*command)
    tomnn(*command, *sets("vocabulary.answers=sequence"))
    assert accuracy(tmp_path / "out", "b") > 0.8


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model=m"], "name one model"),
        (["--url=http://127.0.0.1:1/v1"], "needs --model"),
        (["--url=127.0.0.1:1", "--model=m"], "must start with http"),
        ([f"--url=http://me:{KEY}@127.0.0.1:1", "--model=m"], "put the key into OPENAI_API_KEY"),
        (["--url=http://127.0.0.1:1", "--model=m", "--request=[]"], "takes a JSON object"),
        (["--command=a", "--concurrency=2"], "is for a model given with --url"),
    ],
)
def test_bad_flags_are_refused_before_any_request(tmp_path, words, message):
    said = refusal("score", manifest(tmp_path), "--out", tmp_path / "out", *words)
    assert message in said and KEY not in said
    assert not (tmp_path / "out").exists()
