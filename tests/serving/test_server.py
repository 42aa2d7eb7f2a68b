import asyncio
import base64
import contextlib
import gzip
import json
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
import tensorflow as tf
from aiohttp.test_utils import TestClient, TestServer
from document_samples import create_pdf
from support import DCN, ROOT, assert_same_answers

from dcn_keras import InputError
from dcn_keras.serving import server

MODEL = "/v1/models/dcn"
ROW = {"question": "Who built the mill?", "context": "Zoë 🎉 built the mill in Oslo."}
BODY = json.dumps({"instances": [ROW]}).encode()
GZIP_HEADERS = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def url(bundled_export):
    command = [*DCN, "serve", f"--model_base_path={bundled_export.parent}", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Serving at http://127.0.0.1:")
            yield line.split()[-1].rstrip("/")
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture
def serve_signature(monkeypatch):
    """Returns a function that creates an in-process client and server for a fake signature."""

    def create_client(signature):
        model = SimpleNamespace(signatures={"serving_default": signature})
        monkeypatch.setattr(server, "load_servable", lambda _: server.Servable(1, model, {}))
        return TestClient(TestServer(server.create_app(None)))

    return create_client


def echo_question(question, context):
    return {"answer": question}


def post(url, body, path=MODEL, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body)
    return requests.post(f"{url}{path}:predict", data=data, headers=headers, timeout=60)


async def get_post_status(client, body=BODY):
    return (await client.post(f"{MODEL}:predict", data=body)).status


def format_http_request(body, content_length):
    head = f"POST {MODEL}:predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {content_length}"
    return f"{head}\r\n\r\n".encode() + body


@contextlib.contextmanager
def send_without_reading(url, data, connection_count):
    with contextlib.ExitStack() as stack:
        for _ in range(connection_count):
            connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60)
            stack.enter_context(connection).sendall(data)
        yield


@pytest.mark.parametrize("path", [MODEL, f"{MODEL}/versions/1"])
def test_status_and_metadata_match_tf_serving(url, path):
    status = {"error_code": "OK", "error_message": ""}
    entry = {"version": "1", "state": "AVAILABLE", "status": status}
    assert requests.get(url + path).json() == {"model_version_status": [entry]}
    metadata = requests.get(f"{url}{path}/metadata").json()
    assert metadata["model_spec"] == {"name": "dcn", "signature_name": "", "version": "1"}
    signature = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["inputs"]["question"]["dtype"] == "DT_STRING"
    assert len(signature["outputs"]) == 6


def test_row_and_column_formats_match_python(url, bundled):
    expected = bundled.answer(ROW).span_fields() | {"status": "ok"}
    encoded = ROW | {"context": {"b64": base64.b64encode(ROW["context"].encode()).decode()}}
    invalid = ROW | {"context": {"b64": "/w=="}}
    *valid_rows, invalid_row = post(url, {"instances": [ROW, encoded, invalid]}).json()[
        "predictions"
    ]
    assert_same_answers(valid_rows, [expected] * 2)
    assert invalid_row["status"] == "context is not valid UTF-8"

    columns = {name: [text] for name, text in ROW.items()} | {"ignored": 1}
    outputs = post(url, {"inputs": columns}, f"{MODEL}/versions/1").json()["outputs"]
    assert_same_answers([{name: value for name, [value] in outputs.items()}], [expected])
    best = post(url, {"inputs": columns, "signature_name": "top_k"}).json()["outputs"]["answer"]
    texts = [answer.answer for answer in bundled.answer(ROW, top_k=5)]
    assert best == [texts + [""] * (5 - len(texts))]


def test_raw_invalid_utf8_fails_only_its_row(url):
    body = json.dumps({"instances": [ROW | {"context": "@"}, ROW]}).encode().replace(b"@", b"\xe9")
    statuses = [row["status"] for row in post(url, body).json()["predictions"]]
    assert statuses == ["context is not valid UTF-8", "ok"]


def test_empty_columns_give_empty_outputs(url):
    assert post(url, {"inputs": {"question": [], "context": []}}).json()["outputs"]["answer"] == []


@pytest.mark.parametrize(
    ("body", "path", "expected_status"),
    [
        (b"{", MODEL, 400),
        ({"instances": [ROW], "signature_name": "other"}, MODEL, 400),
        (BODY, f"{MODEL}/versions/x", 400),
        (BODY, "/v1/models/other", 404),
        (BODY, f"{MODEL}/versions/2", 404),
        (b" " * (server.MAX_BODY_BYTES + 1), MODEL, 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_request_gets_json_error(url, body, path, expected_status):
    response = post(url, body, path)
    assert (response.status_code, list(response.json())) == (expected_status, ["error"])


def test_gzip_body_is_decompressed_up_to_size_limit(url):
    assert post(url, gzip.compress(BODY), headers=GZIP_HEADERS).json() == post(url, BODY).json()
    oversized = gzip.compress(BODY + b" " * server.MAX_BODY_BYTES)
    assert post(url, oversized, headers=GZIP_HEADERS).status_code == 413


def test_invalid_gzip_body_gets_400(url):
    response = post(url, BODY, headers=GZIP_HEADERS)
    assert response.status_code == 400
    assert response.json() == {"error": "Cannot decode the body with Content-Encoding gzip."}


def test_concurrent_requests_get_their_own_answers(url, bundled, rows):
    def request_answers(index):
        body = {"instances": [{name: row[name] for name in ROW} for row in rows[index : index + 2]]}
        response = post(url, body | {"signature_name": "top_k" if index % 3 else ""})
        answers = [prediction["answer"] for prediction in response.json()["predictions"]]
        return [answer[0] if index % 3 else answer for answer in answers]

    with ThreadPoolExecutor(16) as pool:
        answers = [text for pair in pool.map(request_answers, range(0, 64, 2)) for text in pair]
    assert answers == [answer.answer for answer in bundled.answer(rows[:64])]


def test_stalled_uploads_do_not_block_other_requests(url):
    with send_without_reading(url, format_http_request(b"{", 100), 130):
        assert post(url, BODY).status_code == 200


def test_disconnected_clients_release_the_model(url):
    # Each abandoned request is minutes of work, and two of them occupy the oversized queue.
    body = json.dumps({"instances": [ROW | {"context": "a." * 1_000_000}]}).encode()
    with send_without_reading(url, format_http_request(body, len(body)), 4):
        assert post(url, BODY).status_code == 200
    padded_row = ROW | {"question": "Where is the mill?", "context": " " * 200_000 + ROW["context"]}
    assert post(url, {"instances": [padded_row]}).json()["predictions"][0]["answer"] == "Oslo"


def test_stalled_upload_gets_408(serve_signature, monkeypatch):
    monkeypatch.setattr(server, "UPLOAD_TIMEOUT_SECONDS", 0.05)

    async def read_status_line():
        async with serve_signature(echo_question) as client:
            reader, writer = await asyncio.open_connection(client.host, client.port)
            with contextlib.closing(writer):
                writer.write(format_http_request(b"{", 100))
                return await asyncio.wait_for(reader.readline(), 60)

    assert asyncio.run(read_status_line()) == b"HTTP/1.1 408 Request Timeout\r\n"


def test_full_upload_buffer_rejects_only_large_bodies(serve_signature, monkeypatch):
    monkeypatch.setattr(server, "MAX_UPLOAD_BUFFER_BYTES", 10)
    monkeypatch.setattr(server, "_SMALL_BODY_BYTES", len(BODY))

    async def get_statuses():
        async with serve_signature(echo_question) as client:
            return [await get_post_status(client, body) for body in (BODY + b" ", BODY)]

    assert asyncio.run(get_statuses()) == [503, 200]


def test_slow_prediction_gets_504(serve_signature, monkeypatch):
    monkeypatch.setattr(server, "PREDICT_TIMEOUT_SECONDS", 0.05)

    @tf.function(autograph=False)
    def count_slowly(question, context):
        return {"answer": tf.while_loop(lambda i: i < 20_000_000, lambda i: [i + 1], [0])[0][None]}

    async def get_status():
        async with serve_signature(count_slowly) as client:
            return await get_post_status(client)

    assert asyncio.run(get_status()) == 504


@pytest.mark.parametrize(
    ("error_type", "expected_status"),
    [(tf.errors.ResourceExhaustedError, 429), (tf.errors.InternalError, 500)],
)
def test_tensorflow_error_gets_tf_serving_status(serve_signature, error_type, expected_status):
    def raise_error(question, context):
        raise error_type(None, None, "Failed.")

    async def get_status():
        async with serve_signature(raise_error) as client:
            return await get_post_status(client)

    assert asyncio.run(get_status()) == expected_status


def test_full_queue_gets_503_and_recovers(serve_signature, monkeypatch):
    monkeypatch.setattr(server, "MAX_PENDING_REQUESTS", 1)
    started, released = threading.Event(), threading.Event()

    def wait_for_release(question, context):
        started.set()
        released.wait(60)
        return {"answer": question}

    async def get_statuses():
        async with serve_signature(wait_for_release) as client:
            pending = asyncio.create_task(get_post_status(client))
            await asyncio.to_thread(started.wait, 60)
            rejected_status = await get_post_status(client)
            released.set()
            return rejected_status, await pending, await get_post_status(client)

    assert asyncio.run(get_statuses()) == (503, 200, 200)


def test_create_listener_reports_port_in_use():
    with (
        server.create_listener("127.0.0.1", 0) as bound,
        pytest.raises(InputError, match="Cannot listen"),
    ):
        server.create_listener("127.0.0.1", bound.getsockname()[1])


@pytest.mark.parametrize("suffix", ["", "/"])
def test_example_client_prints_answer(url, suffix):
    command = [sys.executable, ROOT / "export/client.py", f"--url={url}{suffix}"]
    output = subprocess.check_output([*command, "Where is the mill?", ROW["context"]])
    assert json.loads(output)["answer"] == "Oslo"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def submit_form(page, question, context):
    page.fill("#context", context)
    page.fill("#question", question)
    page.click("#ask")


def test_page_highlights_answer_and_escapes_markup(url, page):
    context = "🎉🎉 <b>News</b> <img src=x onerror='document.title=1'>. The party starts at noon."
    requested_urls = set()
    page.on("request", lambda request: requested_urls.add(request.url))
    page.goto(url)
    submit_form(page, "When does the party start?", context)
    assert page.text_content("mark") == "noon"
    assert page.text_content("#passage") == context
    assert page.locator("#passage b, #passage img, #answers b, #answers img").count() == 0

    second = page.locator("#answers button").nth(1)
    second.click()
    assert page.text_content("mark") == second.locator(".answer").text_content() != "noon"
    assert second.locator(".score").text_content().endswith("%")

    submit_form(page, "When does the party start?", "  ")
    assert page.text_content(".error") == "The context is empty."
    assert requested_urls == {f"{url}/", f"{url}{MODEL}:predict"}


def test_page_reports_abstention(url, page):
    prediction = {"answer": ["", ""], "start": [0, 0], "end": [0, 0], "score": [0.97, 0]}
    prediction |= {"no_answer_score": 0.97, "status": "ok"}
    page.route("**/*:predict", lambda route: route.fulfill(json={"predictions": [prediction]}))
    page.goto(url)
    submit_form(page, "What is the phone number?", "Order 123 has shipped.")
    message = page.text_content("#message:has-text('%')")
    assert message == "No answer found. Chance that the text holds none: 97.0%"
    assert page.locator("#answers li, mark").count() == 0


def test_page_answers_from_dropped_files_and_escapes_their_names(url, page):
    name, sentence = "<img src=x>&.pdf", "The party starts at noon."
    pdf = create_pdf([(50, 700, "Lima is in Peru.")], [(50, 700, sentence)])
    page.goto(url)
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [[name, pdf.decode()], ["broken.docx", "text"]],
    )
    page.dispatch_event("#context", "drop", {"dataTransfer": transfer})
    submit_form(page, "When does the party start?", "Oslo is in Norway.")
    assert page.text_content("mark").endswith("noon")
    assert page.text_content("#passage") == sentence
    assert page.text_content("#source") == page.text_content(".source") == f"{name}, page 2"
    statuses = page.locator(".status").all_text_contents()
    assert statuses == ["Ready, 2 pages", "Skipped. Cannot read broken.docx: damaged."]
    assert page.locator("img").count() == 0

    page.click("#files button")
    submit_form(page, "When does the party start?", "")
    assert page.text_content("#message.error") == "None of the files can be read."

    content = "🎉 First.\n\n🎉 <b>The party starts at noon.</b>".encode()
    page.set_input_files("#picker", {"name": "a.txt", "mimeType": "text/plain", "buffer": content})
    page.click("#ask")
    assert page.text_content("mark") == page.text_content(".answer")
    assert page.text_content("#passage") == "🎉 <b>The party starts at noon.</b>"


def test_search_route_matches_python(url, bundled):
    texts = {"a": "Lima is in Peru.", "blank": " ", "b": ROW["context"]}
    documents = [{"source": source, "text": text} for source, text in texts.items()]
    body = {"question": ROW["question"], "documents": documents}
    served = requests.post(f"{url}/documents:search", json=body, timeout=60).json()["answers"]
    assert_same_answers(served[:1], [bundled.answer(ROW["question"], texts)])

    body["question"] = "What is the telephone number of the dentist?"
    [served] = requests.post(f"{url}/documents:search", json=body, timeout=60).json()["answers"]
    assert (served["answer"], served["source"]) == ("", None)


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("parse", None, "'name' must be"),
        (f"parse?name={ROOT}/README.md", None, "README.md: empty"),  # It is a name, not a path.
        ("search", [], "must have a string 'question'"),
        ("search", {"question": "Who?", "documents": []}, "1 to 1000 documents"),
        ("search", {"question": "Who?", "documents": ["README.md"]}, "must have strings"),
        ("search", {"question": "", "documents": [{"text": "a", "source": ""}]}, "is empty"),
    ],
    ids=range(6),
)
def test_document_routes_reject_invalid_requests(url, route, body, message):
    response = requests.post(f"{url}/documents:{route}", json=body, timeout=60)
    assert response.status_code == 400
    assert message in response.json()["error"]
