"""A visitor without a browser: it speaks Streamlit's protocol, uploads a file and moves sliders."""

import asyncio
import json
import time
import urllib.request
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

PATIENCE_SECONDS = 90
BOUNDARY = "logreg-upload"


class Client:
    def __init__(self, url: str, query: str = "") -> None:
        self.url, self._query = url, query
        self.has_queued = False
        self.errors: list[str] = []
        self._widgets: dict[str, str] = {}
        self._news: asyncio.Queue[Any] = asyncio.Queue()
        self._requests, self._visit, self._subject = 0, "", ""

    async def __aenter__(self) -> "Client":
        reply = await asyncio.to_thread(urllib.request.urlopen, f"{self.url}/_stcore/health")
        cookies = [each.partition(";")[0] for each in reply.headers.get_all("Set-Cookie")]
        self._token = dict(each.split("=", 1) for each in cookies)["_streamlit_xsrf"]
        self._headers = {"Cookie": "; ".join(cookies), "X-Xsrftoken": self._token}
        self._socket = await connect(
            self.url.replace("http", "ws") + "/_stcore/stream",
            subprotocols=["streamlit", self._token],
            additional_headers=self._headers,
            origin=self.url,
            max_size=None,
            compression=None,
            proxy=None,
        )
        self._listener = asyncio.create_task(self._listen())
        message = BackMsg()
        message.rerun_script.query_string = self._query
        await self._ask(message, lambda news: "work" in news if self._query else "serial" in news)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.cancel()
        await self._socket.close()

    async def upload(self, data: bytes) -> tuple[float, dict[str, Any]]:
        """The seconds until the first picture of the file, and that scene."""
        start, before = time.perf_counter(), self._subject
        message = BackMsg()
        message.file_urls_request.request_id = "1"
        message.file_urls_request.session_id = self._session
        message.file_urls_request.file_names.append("mine.csv")
        (urls,) = (await self._ask(message, lambda news: not isinstance(news, dict))).file_urls
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="mine.csv"'
        body = f"{head}\r\n\r\n".encode() + data + f"\r\n--{BOUNDARY}--\r\n".encode()
        headers = self._headers | {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
        put = urllib.request.Request(self.url + urls.upload_url, body, headers, method="PUT")
        await asyncio.to_thread(urllib.request.urlopen, put)

        message = BackMsg()
        widget = message.rerun_script.widget_states.widgets.add(id=self._widgets["uploader"])
        widget.file_uploader_state_value.uploaded_file_info.add(
            name="mine.csv", size=len(data), file_id=urls.file_id, file_urls=urls
        )
        scene = await self._ask(message, lambda news: news.get("subject", before) != before)
        return time.perf_counter() - start, scene

    async def move(self, **changes: float) -> tuple[float, dict[str, Any]]:
        """The seconds until the scene that answers these slider values, and that scene."""
        return await self._request(bool, changes=changes)

    async def open(self, fragment: str) -> tuple[float, dict[str, Any]]:
        """The same for a link's fragment and its finished run, on a visit that has its query."""
        act = {"id": 1, "kind": "link", "fragment": fragment}
        return await self._request(lambda scene: scene["keys"], acts=[act])

    async def _request(self, is_enough: Any, **parts: Any) -> tuple[float, dict[str, Any]]:
        self._requests += 1
        start, message = time.perf_counter(), BackMsg()
        value = {"request": parts | {"number": self._requests, "visit": self._visit}}
        widgets = message.rerun_script.widget_states.widgets
        widgets.add(id=self._widgets["link"], json_value=json.dumps(value))
        scene = await self._ask(
            message, lambda news: news.get("answers", 0) >= self._requests and is_enough(news)
        )
        return time.perf_counter() - start, scene

    async def _ask(self, message: BackMsg, is_answer: Any) -> Any:
        await self._socket.send(message.SerializeToString())
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not is_answer(news := await self._news.get()):
                pass
        return news

    async def _listen(self) -> None:
        async for data in self._socket:
            message = ForwardMsg.FromString(data)
            element = message.delta.new_element
            if message.HasField("new_session"):
                self._session = message.new_session.initialize.session_id
            elif message.HasField("file_urls_response"):
                self._news.put_nowait(message.file_urls_response)
            elif element.HasField("exception") or 'role="alert"' in element.html.body:
                self.errors.append(str(element))
            elif element.HasField("file_uploader"):
                self._widgets["uploader"] = element.file_uploader.id
            elif element.bidi_component.id.endswith("-link"):
                self._widgets["link"] = element.bidi_component.id
            elif not self._visit and "work" in element.bidi_component.json[:60]:
                self._news.put_nowait(kept := _sent(element))
                self._visit = kept["work"]["visit"]
            elif "in the queue" in element.progress.text:
                self.has_queued = True
            elif "serial" in element.bidi_component.json[:60]:
                scene = _sent(element)
                self._subject = scene["subject"]
                self._news.put_nowait(scene)


def _sent(element: Any) -> Any:
    """What `live.Channel` sent in it."""
    return json.loads(json.loads(element.bidi_component.json)["json"])
