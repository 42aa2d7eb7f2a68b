"""A local server with TF Serving's REST routes, for trying an export without Docker."""

import asyncio
import contextlib
import dataclasses
import socket
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import tensorflow as tf
from aiohttp import web
from aiohttp.typedefs import Handler

from dcn_keras.errors import InputError
from dcn_keras.serving import rest
from dcn_keras.serving.batcher import Batcher
from dcn_keras.serving.document_search import parse_search_request, search_with_batcher
from dcn_keras.serving.parser_process import parse_in_subprocess
from dcn_keras.serving.servable import Servable, load_servable

MODEL_NAME = "dcn"
MAX_BODY_BYTES = 16 * 2**20
MAX_PENDING_REQUESTS = 128
MAX_CONCURRENT_PARSERS = 2
UPLOAD_TIMEOUT_SECONDS = 30
PREDICT_TIMEOUT_SECONDS = 300
# Unfinished uploads are limited by memory, not by count, and a small body is exempt. Stalled
# uploads therefore cannot make the server refuse a typical request.
MAX_UPLOAD_BUFFER_BYTES = 512 * 2**20
_SMALL_BODY_BYTES = 2**20

_MODEL_ROUTES = "/v1/models/{name:[^/:]+}", r"/v1/models/{name:[^/:]+}/versions/{version:\d{1,18}}"
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:"
)
# As in TF Serving. Any other TensorFlow error is a 500.
_HTTP_STATUS_BY_ERROR_CODE = {tf.errors.INVALID_ARGUMENT: 400, tf.errors.RESOURCE_EXHAUSTED: 429}


def create_app(base_path: Path) -> web.Application:
    """Returns an application that serves the highest version under `base_path`."""
    service = _ModelService(load_servable(base_path))
    app = web.Application(middlewares=[_format_errors])
    app.router.add_get("/", _get_page)
    app.router.add_post("/documents:parse", service.parse_upload)
    app.router.add_post("/documents:search", service.search_documents)
    for route in _MODEL_ROUTES:
        app.router.add_get(route, service.get_status)
        app.router.add_get(f"{route}/metadata", service.get_metadata)
        app.router.add_post(f"{route}:predict", service.predict)
    return app


def create_listener(host: str, port: int) -> socket.socket:
    """Binds the port. Call it before `create_app`, to report a port in use without a delay."""
    try:
        return socket.create_server((host, port), family=socket.getaddrinfo(host, port)[0][0])
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}.") from None


def run_app(app: web.Application, listener: socket.socket) -> None:
    """Serves `app` until SIGINT or SIGTERM. A client that disconnects cancels its request."""
    host, port = listener.getsockname()[:2]
    print(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}/", file=sys.stderr)
    web.run_app(
        app,
        sock=listener,
        print=None,
        access_log=None,
        shutdown_timeout=2,
        handler_cancellation=True,
    )


class _ModelService:
    """The request handlers for one servable."""

    def __init__(self, servable: Servable) -> None:
        self._servable = servable
        self._batcher = Batcher(servable.model.signatures)
        self._pending_count = 0
        self._upload_buffer_bytes = 0
        self._parser_semaphore = asyncio.Semaphore(MAX_CONCURRENT_PARSERS)

    async def get_status(self, request: web.Request) -> web.Response:
        self._validate_model_spec(request)
        status = {"error_code": "OK", "error_message": ""}
        entry = {"version": str(self._servable.version), "state": "AVAILABLE", "status": status}
        return web.json_response({"model_version_status": [entry]})

    async def get_metadata(self, request: web.Request) -> web.Response:
        self._validate_model_spec(request)
        spec = {"name": MODEL_NAME, "signature_name": "", "version": str(self._servable.version)}
        metadata = {"signature_def": {"signature_def": self._servable.signature_defs}}
        return web.json_response({"model_spec": spec, "metadata": metadata})

    async def predict(self, request: web.Request) -> web.Response:
        self._validate_model_spec(request)
        parsed = rest.parse_request(await self._read_body(request))
        self._validate_signature(parsed.signature_name)
        async with self._track_pending_request():
            outputs = await self._batcher.predict(parsed)
        return web.json_response(text=rest.format_response(outputs, parsed.is_row_format))

    async def parse_upload(self, request: web.Request) -> web.Response:
        if not (source := request.query.get("name")):
            raise InputError("The query parameter 'name' must be the file's name.")
        content = await self._read_body(request)
        async with self._track_pending_request(), self._parser_semaphore:
            document = await parse_in_subprocess(content, source)
        return web.json_response(dataclasses.asdict(document))

    async def search_documents(self, request: web.Request) -> web.Response:
        question, documents = parse_search_request(await self._read_body(request))
        self._validate_signature("top_k")
        async with self._track_pending_request():
            answers = await search_with_batcher(self._batcher, question, documents)
        return web.json_response({"answers": [answer.to_dict() for answer in answers]})

    @contextlib.asynccontextmanager
    async def _track_pending_request(self) -> AsyncIterator[None]:
        """Applies the limits on the number of pending requests and on the time of each."""
        if self._pending_count >= MAX_PENDING_REQUESTS:
            text = f"The queue is full: {self._pending_count} requests are pending. Retry later."
            raise web.HTTPServiceUnavailable(text=text)
        self._pending_count += 1
        try:
            async with asyncio.timeout(PREDICT_TIMEOUT_SECONDS):
                yield
        except TimeoutError:
            text = f"The request exceeded the timeout of {PREDICT_TIMEOUT_SECONDS} seconds."
            raise web.HTTPGatewayTimeout(text=text) from None
        finally:
            self._pending_count -= 1

    async def _read_body(self, request: web.Request) -> bytes:
        """Returns the decompressed body, within the limits on its size and upload time."""
        _validate_body_size(request.content_length or 0)
        body = bytearray()
        try:
            async with asyncio.timeout(UPLOAD_TIMEOUT_SECONDS):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._upload_buffer_bytes += len(chunk)
                    _validate_body_size(len(body))
                    is_buffer_full = self._upload_buffer_bytes > MAX_UPLOAD_BUFFER_BYTES
                    if is_buffer_full and len(body) > _SMALL_BODY_BYTES:
                        text = "Too many large uploads are in progress. Retry later."
                        raise web.HTTPServiceUnavailable(text=text)
        except TimeoutError:
            text = f"The upload exceeded the timeout of {UPLOAD_TIMEOUT_SECONDS} seconds."
            raise web.HTTPRequestTimeout(text=text) from None
        except web.RequestPayloadError:
            request.content.feed_eof()  # Otherwise aiohttp reads on, and logs the same error.
            encoding = request.headers.get("Content-Encoding", "identity")
            raise InputError(f"Cannot decode the body with Content-Encoding {encoding}.") from None
        finally:
            self._upload_buffer_bytes -= len(body)
        return bytes(body)

    def _validate_signature(self, name: str) -> None:
        if name not in self._servable.model.signatures:
            raise InputError(f"Serving signature name {name!r} not found.")

    def _validate_model_spec(self, request: web.Request) -> None:
        version = self._servable.version
        requested_version = int(request.match_info.get("version", version))
        if (request.match_info["name"], requested_version) != (MODEL_NAME, version):
            text = f"Servable not found. This server has version {version} of {MODEL_NAME}."
            raise web.HTTPNotFound(text=text)


def _validate_body_size(byte_count: int) -> None:
    if byte_count > MAX_BODY_BYTES:
        text = f"The body exceeds the limit of {MAX_BODY_BYTES:,} bytes."
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, byte_count, text=text)


async def _get_page(request: web.Request) -> web.Response:
    page = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    headers = {"Content-Security-Policy": _CONTENT_SECURITY_POLICY}
    return web.Response(text=page, content_type="text/html", headers=headers)


@web.middleware
async def _format_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Converts an exception to TF Serving's `{"error": ...}` response."""
    try:
        if request.match_info.http_exception and request.path.startswith("/v1/"):
            raise InputError(f"Malformed request: {request.method} {request.path}")
        return await handler(request)
    except InputError as error:
        status, text = 400, str(error)
    except web.HTTPException as error:
        status, text = error.status, error.text or error.reason
    except tf.errors.OpError as error:
        status, text = _HTTP_STATUS_BY_ERROR_CODE.get(error.error_code, 500), error.message
    response = web.json_response({"error": text}, status=status)
    if request.content.exception() or not request.content.is_eof():
        response.force_close()  # The rest of the body must not be parsed as the next request.
    return response
