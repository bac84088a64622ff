"""The routes."""

import asyncio
import json
import queue
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from lact.answer.explain import Asked
from lact.errors import BackendError, LactError
from lact.graph.load import GraphSource
from lact.pipeline.oracle import Oracle
from lact.server.batcher import Batcher
from lact.server.gate import Gate
from lact.server.schema import MAX_WAITING, Answers, Name, Problem, Question
from lact.server.served import Served

TIMEOUT = 60

_PROBLEMS = {
    400: "The query is wrong, unsupported or past a limit",
    413: "The body is too large",
    422: "The request is malformed",
    502: "The model failed",
    503: "Too many requests are waiting",
    504: "No answer came in time",
}


def _reply(content: Any, status: int = 200) -> Response:
    """In ASCII, since a name may hold half a surrogate pair."""
    return Response(json.dumps(content), status, media_type="application/json")


def make_app(graph: GraphSource, *, token: str | None = None, **options: Any) -> FastAPI:
    """`options` are those of `AnswerSettings`. Its `timeout` also bounds a whole request."""
    options = {"timeout": TIMEOUT} | options
    served, batcher = Served(graph, options), Batcher()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        batcher.close()

    app = FastAPI(
        title="lact",
        summary="Known and predicted answers to logical queries over a knowledge graph.",
        version=version("lact"),
        # FastAPI's own pages load their scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.add_middleware(Gate, token=token)
    secured = [Depends(HTTPBearer(auto_error=False))] if token else []

    @app.exception_handler(LactError)
    def refuse(_: Request, error: LactError) -> Response:
        return _reply({"detail": str(error)}, 502 if isinstance(error, BackendError) else 400)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, each['loc']))[:80]}: {each['msg']}" for each in error.errors()[:5])
        return _reply({"detail": "; ".join(problems)}, 422)

    def read(question: Question) -> tuple[Oracle, Asked]:
        oracle = served.current().oracle
        return oracle, oracle.read(**question.model_dump())

    @app.post(
        "/api/ask",
        response_model=Answers,
        responses={status: {"model": Problem, "description": why} for status, why in _PROBLEMS.items()},
        dependencies=secured,
    )
    async def ask(question: Question) -> Response:
        """Known answers, then predicted ones."""
        try:
            pending = batcher.submit(*await run_in_threadpool(read, question))
            return _reply(await asyncio.wait_for(asyncio.wrap_future(pending), options["timeout"]))
        except queue.Full:
            raise HTTPException(
                503, f"{MAX_WAITING} requests are waiting. Try again.", {"Retry-After": "1"}
            ) from None
        except TimeoutError:
            detail = f"No answer came within {options['timeout']:g} seconds: the model is stalled or busy."
            raise HTTPException(504, detail) from None

    @app.get("/api/names", response_model=list[Name], dependencies=secured)
    def names(
        text: Annotated[str, Query(max_length=200)] = "",
        kind: Literal["entity", "relation", "attribute"] | None = None,
        top: Annotated[int, Query(ge=1, le=100)] = 10,
    ) -> Response:
        """The names that complete `text`, ignoring case and accents."""
        return _reply(served.current().complete(text, kind, top))

    @app.get("/api/info", response_model=dict[str, Any], dependencies=secured)
    def info() -> Response:
        """What `lact info --json` prints, and the models that answer."""
        return _reply(served.current().info)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    app.mount("/", StaticFiles(packages=[("lact.server", "page")], html=True))
    return app
