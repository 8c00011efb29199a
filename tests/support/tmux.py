"""A private tmux server, driven over one control connection, since a process for each command is slow."""
import subprocess


def _quoted(word):
    return "'" + str(word).replace("'", "'\"'\"'") + "'"


class Tmux:
    def __init__(self, socket, *session_options):
        """Starts a session. The server ends with the connection, so a test that is killed leaves none."""
        command = ["tmux", "-u", "-f", "/dev/null", "-S", socket, "-C", "new-session", "-f", "no-output"]
        self._client = subprocess.Popen([*command, *map(str, session_options)], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, encoding="utf-8", errors="replace")
        self._read_reply("new-session")
        self.run("set-option", "destroy-unattached", "on")

    def close(self):
        self._client.communicate("kill-server\n")

    def run(self, *words):
        """What one tmux command prints."""
        command = " ".join(map(_quoted, words))
        self._client.stdin.write(command + "\n")
        self._client.stdin.flush()
        return self._read_reply(command)

    def _read_reply(self, command):
        """A reply lies between `%begin TAG` and `%end TAG` or `%error TAG`. Other lines are notifications."""
        tag, lines = None, []
        for line in self._client.stdout:
            if tag is None:
                tag = line.removeprefix("%begin ") if line.startswith("%begin ") else None
            elif line == f"%end {tag}":
                return "".join(lines)
            elif line == f"%error {tag}":
                break
            else:
                lines.append(line)
        raise AssertionError(f"tmux failed at {command}: {''.join(lines)}")
