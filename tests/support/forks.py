"""Runs the command in a fork of a process that has already imported everything.

A short command spends most of its time importing. This file, as a script, is both sides. `serve`
imports, and then forks for one caller at a time. Otherwise it stands in for `foreseal`: it hands
over its words, folder, environment and standard streams, and ends as the fork did. Limits and
signals are not handed over, so a test of those needs the installed command.
"""

import marshal
import os
import socket
import sys

FOLDERS = "cli", "demo", "entrant", "intake", "judge", "ledger", "report", "scoring", "server"
LIBRARIES = "matplotlib.backends.backend_agg", "polars", "scipy.optimize", "scipy.special"
PR_SET_PTRACER, ANY = 0x59616D61, -1


def ask(address, words, environment, streams):
    """Has the server run a command in this folder, and gives its exit status."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], streams)
        server.sendall(marshal.dumps((words, os.getcwd(), dict(environment))))  # noqa: PTH109
        return marshal.load(server.makefile("rb"))


def call(address, *words):
    if (status := ask(address, words, os.environ, [0, 1, 2])) < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


def run(forked, words, environment):
    """The exit status and errors of a command whose output fits in a pipe. It needs no stand-in."""
    output, errors = os.pipe(), os.pipe()
    status = ask(str(forked.with_name("socket")), words, environment, [0, output[1], errors[1]])
    for end in (*output, errors[1]):
        os.close(end)
    with os.fdopen(errors[0]) as said:
        return status, said.read()


def keep_templates(folder):
    """Has sites share compiled templates: compiling takes longer than the rest of a small site."""
    from functools import partial

    from jinja2 import FileSystemBytecodeCache

    from foreseal.report.site import renderer

    cache = FileSystemBytecodeCache(folder)
    renderer._Environment = partial(renderer._Environment, bytecode_cache=cache)


def serve(descriptor, templates):
    import gc
    import pkgutil
    import select
    from importlib import import_module

    # In an editable install, the package's own folder does not show the others.
    for folder in FOLDERS:
        package = import_module(f"foreseal.{folder}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for name in LIBRARIES:
        import_module(name)
    keep_templates(templates)
    gc.freeze()
    # A write of bytecode would count among the calls that a tracer sees.
    sys.dont_write_bytecode = True
    listener = socket.socket(fileno=int(descriptor))
    # Standard input ends when the tests do, however they end.
    waiting = select.poll()
    for each in (listener, sys.stdin):
        waiting.register(each, select.POLLIN)
    while sys.stdin.fileno() not in dict(waiting.poll()):
        with listener.accept()[0] as caller:
            streams = socket.recv_fds(caller, 1, 3)[1]
            caller.sendall(marshal.dumps(fork(streams, *marshal.load(caller.makefile("rb")))))


def fork(streams, words, folder, environment):
    """Gives the fork's exit status. TRACER may hold a strace command, which is attached first."""
    import shlex
    import subprocess

    tracer = shlex.split(environment.get("TRACER", ""))
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        ours.close()
        if tracer:
            let_anyone_trace()
        theirs.send(b".")
        theirs.recv(1)
        become_command(streams, words, folder, environment)
    theirs.close()
    for stream in streams:
        os.close(stream)
    with ours:
        ours.recv(1)
        if tracer:
            strace = subprocess.Popen([*tracer, f"-p{child}"], cwd=folder, stderr=subprocess.PIPE)
            assert b"attached" in (said := strace.stderr.readline()), said
    status = os.waitpid(child, 0)[1]
    if tracer:
        strace.communicate()
    return os.waitstatus_to_exitcode(status)


def let_anyone_trace():
    """Many systems let only a process's ancestors trace it, unless it says otherwise."""
    import ctypes

    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(ANY), 0, 0, 0)


def become_command(streams, words, folder, environment):
    from foreseal.cli.main import main

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    # The server's own objects remember what kind of file they had.
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(number, mode, 1, closefd=False) for number, mode in enumerate("rww")
    )
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["foreseal", *words]
    try:
        main()
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    {"call": call, "serve": serve}[sys.argv[1]](*sys.argv[2:])
