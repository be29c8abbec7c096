"""Machines made of Linux namespaces, which reach nothing but each other."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
from services.needs import need, program
from services.waiting import wait_for

_SPACES = ["--net", "--mount", "--uts", "--pid"]


class Host:
    """Its own network, processes, name, /run and /etc/hosts. Closing it ends all that it ran."""

    def __init__(self, name, folder, addresses):
        unshare, self._nsenter, self._ip = map(program, ("unshare", "nsenter", "ip"))
        command = [unshare, *_SPACES, "--fork", "--kill-child", "--mount-proc"]
        allowed = subprocess.run([*command, "true"], capture_output=True).returncode == 0
        need(allowed, "root, to make namespaces")
        self.address, self._log, self._started = addresses[name], folder / f"{name}.log", []
        self.environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "HOME": str(folder),
        }
        # The namespaces last as long as this shell, which also ends if the test's process dies.
        self._keeper = subprocess.Popen(
            [*command, "bash", "-c", "echo ready; read"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._keeper.stdout.readline()
        (self._init,) = psutil.Process(self._keeper.pid).children()
        names = folder / f"{name}.hosts"
        known = {"localhost": "127.0.0.1", **addresses}
        names.write_text("".join(f"{at} {each}\n" for each, at in known.items()))
        self.check("mount", "--bind", names, "/etc/hosts")
        self.hide("/run")
        self.check("hostname", name)
        self.ip("link", "set", "lo", "up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._keeper.communicate()
        for process in self._started:
            process.wait()

    def ip(self, *words):
        enter = [self._nsenter, f"--target={self._init.pid}", "--net"]
        subprocess.run([*enter, self._ip, *words], check=True)

    def make_switch(self):
        self.ip("link", "add", "switch", "type", "bridge")
        self._bring_up("switch")

    def plug_into(self, other):
        port, pid = f"to{self._init.pid}", str(self._init.pid)
        other.ip("link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", pid)
        other.ip("link", "set", port, "master", "switch", "up")
        self._bring_up("eth0")

    def _bring_up(self, device):
        self.ip("address", "add", f"{self.address}/24", "dev", device)
        self.ip("link", "set", device, "up")

    def hide(self, folder):
        self.check("mount", "-t", "tmpfs", "empty", folder)

    def _inside(self, words):
        enter = [self._nsenter, f"--target={self._init.pid}", *_SPACES]
        return [*enter, "env", "-C", self.environment["HOME"], *map(str, words)]

    def run(self, *words, stdin="", **environment):
        return subprocess.run(
            self._inside(words),
            env={**self.environment, **environment},
            input=stdin,
            capture_output=True,
            text=True,
        )

    def check(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, f"{done.stdout}{done.stderr}\n{self.log()}"
        return done.stdout

    def until_it_works(self, *words):
        def works():
            assert all(process.poll() is None for process in self._started), self.log()
            return self.run(*words).returncode == 0

        wait_for(works, self.log)

    def start(self, *words, **environment):
        with self._log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            environment = {**self.environment, **environment}
            self._started.append(subprocess.Popen(self._inside(words), env=environment, **streams))

    def log(self):
        return self._log.read_text()[-5000:] if self._started else ""

    def processes(self):
        roots = [self._init, *(psutil.Process(each.pid) for each in self._started)]
        return [process for root in roots for process in root.children(recursive=True)]
