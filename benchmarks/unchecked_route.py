"""The rival of `serve`: a Starlette route that commits one unchecked row for each request."""

import socket
import sqlite3

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

# The ledger's journal mode is SQLite's default. This keeps the default `synchronous` too, which
# syncs once less for each commit than the ledger's.
database = sqlite3.connect("unchecked.db", isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS entries (body BLOB)")


async def insert(request):
    database.execute("INSERT INTO entries VALUES (?)", [await request.body()])
    return Response(b"{}")


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
app = Starlette(routes=[Route("/v1/entries", insert, methods=["POST"])])
uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])
