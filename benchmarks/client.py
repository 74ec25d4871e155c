"""This client is a user without a browser, for the load benchmarks.

It speaks Streamlit's WebSocket protocol and that of our component (ui/live/channel.py), so it can
upload a file, open a shared link and move sliders.
"""

import asyncio
import json
import time
import urllib.request
from collections.abc import Callable
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

TIMEOUT_SECONDS = 90
FILE_NAME = "mine.csv"
MULTIPART_BOUNDARY = "logreg-upload"
# The first key of a component's message, which tells its kind, is within this many characters.
MESSAGE_HEAD_LENGTH = 60

Scene = dict[str, Any]


class Client:
    """One session on a server. Use it in an `async with` statement, which opens the first page.

    Attributes:
        has_queued: Whether the server has made this session wait in the queue for large files.
        errors: The exceptions and error banners that the page has shown.
    """

    def __init__(self, url: str, query: str = "") -> None:
        self.url = url
        self.has_queued = False
        self.errors: list[str] = []
        self._query = query
        self._replies: asyncio.Queue[Any] = asyncio.Queue()  # scenes, saved work and upload URLs
        self._request_number = 0
        # The server's messages fill these in.
        self._streamlit_session_id = ""
        self._uploader_id = ""
        self._channel_id = ""
        self._visit_id = ""
        self._project_key = ""

    async def __aenter__(self) -> "Client":
        health = await asyncio.to_thread(urllib.request.urlopen, f"{self.url}/_stcore/health")
        cookies = [header.partition(";")[0] for header in health.headers.get_all("Set-Cookie")]
        xsrf_token = dict(cookie.split("=", 1) for cookie in cookies)["_streamlit_xsrf"]
        self._headers = {"Cookie": "; ".join(cookies), "X-Xsrftoken": xsrf_token}
        self._socket = await connect(
            self.url.replace("http", "ws") + "/_stcore/stream",
            subprotocols=["streamlit", xsrf_token],
            additional_headers=self._headers,
            origin=self.url,
            max_size=None,
            compression=None,
            proxy=None,
        )
        self._listener = asyncio.create_task(self._listen())
        message = BackMsg()
        message.rerun_script.query_string = self._query
        # With a query, the page may wait for a link's fragment, so only the saved work is awaited.
        awaited_key = "work" if self._query else "serial"
        await self._send_and_wait(message, lambda reply: awaited_key in reply)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._listener.cancel()
        await self._socket.close()

    async def upload(self, content: bytes) -> tuple[float, Scene]:
        """Upload a CSV file. Return the seconds until its first scene, and that scene."""
        start = time.perf_counter()
        old_key = self._project_key
        urls = await self._request_upload_urls()
        await self._put_file(urls.upload_url, content)
        message = BackMsg()
        widget = message.rerun_script.widget_states.widgets.add(id=self._uploader_id)
        widget.file_uploader_state_value.uploaded_file_info.add(
            name=FILE_NAME, size=len(content), file_id=urls.file_id, file_urls=urls
        )
        scene = await self._send_and_wait(
            message, lambda reply: reply.get("project_key", old_key) != old_key
        )
        return time.perf_counter() - start, scene

    async def move_sliders(self, **changes: float) -> tuple[float, Scene]:
        """Change settings. Return the seconds until the first scene for them, and that scene."""
        return await self._send_request({"changes": changes}, wait_for_full_scene=False)

    async def open_link(self, fragment: str) -> tuple[float, Scene]:
        """Open a shared link. Return the seconds until its full scene, and that scene.

        The client must have been created with the link's query.
        """
        event = {"id": 1, "kind": "link", "fragment": fragment}
        return await self._send_request({"events": [event]}, wait_for_full_scene=True)

    async def _request_upload_urls(self) -> Any:
        """Ask Streamlit where a file may be uploaded, and return its `FileURLs` message."""
        message = BackMsg()
        message.file_urls_request.request_id = "1"
        message.file_urls_request.session_id = self._streamlit_session_id
        message.file_urls_request.file_names.append(FILE_NAME)
        response = await self._send_and_wait(message, lambda reply: not isinstance(reply, dict))
        (urls,) = response.file_urls
        return urls

    async def _put_file(self, path: str, content: bytes) -> None:
        """Send a file's content to the server as a multipart form."""
        disposition = f'Content-Disposition: form-data; name="file"; filename="{FILE_NAME}"'
        head = f"--{MULTIPART_BOUNDARY}\r\n{disposition}\r\n\r\n"
        tail = f"\r\n--{MULTIPART_BOUNDARY}--\r\n"
        content_type = f"multipart/form-data; boundary={MULTIPART_BOUNDARY}"
        request = urllib.request.Request(
            self.url + path,
            data=head.encode() + content + tail.encode(),
            headers=self._headers | {"Content-Type": content_type},
            method="PUT",
        )
        await asyncio.to_thread(urllib.request.urlopen, request)

    async def _send_request(
        self, content: dict[str, Any], wait_for_full_scene: bool
    ) -> tuple[float, Scene]:
        """Send a request as our component does. Return the seconds until its scene, and the scene.

        A full scene is the last for a run, and is the only one that has frame keys.
        """
        self._request_number += 1
        start = time.perf_counter()
        request = content | {"number": self._request_number, "visit": self._visit_id}
        message = BackMsg()
        widgets = message.rerun_script.widget_states.widgets
        widgets.add(id=self._channel_id, json_value=json.dumps({"request": request}))

        def is_awaited(reply: Scene) -> bool:
            if reply.get("answered_request", 0) < self._request_number:
                return False
            return bool(reply["frame_keys"]) or not wait_for_full_scene

        scene = await self._send_and_wait(message, is_awaited)
        return time.perf_counter() - start, scene

    async def _send_and_wait(self, message: BackMsg, is_awaited: Callable[[Any], bool]) -> Any:
        """Send a message, and return the first reply that `is_awaited`. Others are dropped."""
        await self._socket.send(message.SerializeToString())
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while True:
                reply = await self._replies.get()
                if is_awaited(reply):
                    return reply

    async def _listen(self) -> None:
        """Handle the server's messages until the connection closes."""
        async for packet in self._socket:
            message = ForwardMsg.FromString(packet)
            if message.HasField("new_session"):
                self._streamlit_session_id = message.new_session.initialize.session_id
            elif message.HasField("file_urls_response"):
                self._replies.put_nowait(message.file_urls_response)
            else:
                self._handle_element(message.delta.new_element)

    def _handle_element(self, element: Any) -> None:
        """Take what the client needs from one element of the page."""
        component = element.bidi_component
        message_head = component.json[:MESSAGE_HEAD_LENGTH]
        if element.HasField("exception") or 'role="alert"' in element.html.body:
            self.errors.append(str(element))
        elif element.HasField("file_uploader"):
            self._uploader_id = element.file_uploader.id
        elif component.id.endswith("-channel"):
            self._channel_id = component.id
        elif not self._visit_id and "work" in message_head:
            saved = _channel_message(component)
            self._visit_id = saved["work"]["visit"]
            self._replies.put_nowait(saved)
        elif "in the queue" in element.progress.text:
            self.has_queued = True
        elif "serial" in message_head:
            scene = _channel_message(component)
            self._project_key = scene["project_key"]
            self._replies.put_nowait(scene)


def _channel_message(component: Any) -> Any:
    """Return the message that `live.Channel` has sent in a mount of our component."""
    return json.loads(json.loads(component.json)["json"])
