"""A debuginfod server on the loopback interface, and a recording whose program only that server has."""
import http.server
import re
import shutil
import subprocess
import threading
from pathlib import Path

from tests.support import recordings


class Server(http.server.ThreadingHTTPServer):
    """Serves `files`, {path of the URL: content}. With `stalls`, it sends half of a file and then waits."""

    def __init__(self, files: dict[str, bytes], stalls: bool = False) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.stalls = files, stalls
        self.requests: list[str] = []
        self.is_closing = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.is_closing.set()
        self.shutdown()
        self.server_close()

    def environment(self, cache: Path) -> dict[str, str]:
        return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}",
                "DEBUGINFOD_CACHE_PATH": str(cache)}


class _Handler(http.server.BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        path = self.path.replace("%2F", "/")
        self.server.requests.append(path)
        content = self.server.files.get(path)
        if content is None:
            self.send_error(404)
            return

        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:len(content) // 2] if self.server.stalls else content)
        if self.server.stalls:
            self.server.is_closing.wait()

    def log_message(self, *arguments: object) -> None:
        pass


def record_and_withdraw(directory: Path) -> tuple[Path, Path, dict[str, bytes]]:
    """The trace, a copy of its program that ptview does not look for, and the files for a server."""
    source, program = directory / "served.c", directory / "served"
    source.write_text("volatile int zero;\n"
                      "static inline __attribute__((always_inline)) int inner(int x) "
                      "{ return x * zero; }\n"
                      "int main(void) { return inner(3); /* served source */ }\n")
    subprocess.run(["gcc", "-O1", "-g", "-static", "-Wl,--build-id=sha1", source, "-o", program], check=True)
    run, output = directory / "run", directory / "output"
    run.mkdir()
    output.mkdir()
    recordings.emulate(program, [], run)
    recordings.encode(run, output)

    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True, check=True).stdout
    prefix = "/buildid/" + re.findall(r"Build ID: (\w+)", notes)[0]
    kept = Path(shutil.move(program, run / "kept"))
    subprocess.run(["objcopy", "--only-keep-debug", kept, run / "debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", kept, run / "stripped"], check=True)
    files = {f"{prefix}/executable": (run / "stripped").read_bytes(),
             f"{prefix}/debuginfo": (run / "debug").read_bytes(),
             f"{prefix}/source{source}": source.read_bytes()}
    source.unlink()
    return output / "perf.data", kept, files
