"""The API's routes and its OpenAPI description. Each route parses, calls a service and answers."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response

from arena.application.fields import Name, SentVote
from arena.render.formats import Format
from arena.render.leaderboard import export
from arena.services import ApplicationService, Services
from arena.web.api.bodies import (
    BallotRules,
    ImportNote,
    NewResponses,
    PairRequest,
    PairVote,
    ResponsesAdded,
    Side,
    VoteList,
    VoteReceipt,
    VoterScreen,
)
from arena.web.api.guard import DESCRIPTION, ApiGuard
from arena.web.api.problems import MEDIA_TYPE, Problem, answer_with_problems
from arena.web.media import file_response
from arena.web.middleware.requests import API
from ratings.internal import Note

LARGEST_PAGE = 1_000
_LAST_ID = 2**31 - 1


class ApiRoutes:
    """A method's docstring describes its route."""

    def __init__(self, services: Services) -> None:
        self._service = ApplicationService(services)
        self._ballot = BallotRules.of(services.folder.config)

    async def record_vote(self, vote: SentVote, response: Response) -> VoteReceipt:
        """Store a vote, and answer once it is on disk. Another vote under its id gets a 409."""
        recorded = await self._service.record(vote)
        response.status_code = 201 if recorded.new else 200
        notes = [ImportNote(code=note.code, text=note.fact) for note in recorded.notes]
        return VoteReceipt(id=vote.id, battle_id=recorded.battle_id, notes=notes)

    async def list_votes(
        self,
        after: Annotated[int, Query(ge=0, le=_LAST_ID, description="The last page's cursor.")] = 0,
        limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = LARGEST_PAGE,
    ) -> VoteList:
        """The votes, oldest first. No row is repeated or missed while others arrive."""
        return VoteList(**(await self._service.votes(after, limit))._asdict())

    async def leaderboard(self) -> Response:
        """What `arena rank --format json` prints."""
        return Response(
            export(await self._service.board(), Format.JSON), media_type="application/json"
        )

    async def add_responses(self, sent: NewResponses, response: Response) -> ResponsesAdded:
        """Add responses to the pool, all or none. One that is there is not added again."""
        added = await self._service.add_responses(sent.responses)
        response.status_code = 201 if added.responses else 200
        notes = [ImportNote(code=n.code, text=n.fact) for n in added.lines if isinstance(n, Note)]
        return ResponsesAdded(added=added.responses, notes=notes)

    async def deal_pair(self, asked: PairRequest) -> VoterScreen:
        """The voter's open pair, or else a new one. Nothing in it names a model."""
        return VoterScreen.of(await self._service.deal(asked.voter, asked.consent), self._ballot)

    async def vote_on_pair(self, token: str, vote: PairVote, response: Response) -> VoterScreen:
        """Store the vote, and give the next pair. The pair's token makes a retry safe."""
        screen = await self._service.vote(vote.voter, token, vote)
        response.status_code = 201 if screen.recorded else 200
        return VoterScreen.of(screen, self._ballot)

    async def pair_media(self, token: str, side: Side, voter: Name, request: Request) -> Response:
        """An image or a sound of the voter's pair, without what could name its model."""
        return file_response(await self._service.file(voter, token, side), request)


def add_api(app: FastAPI, services: Services) -> None:
    """Call it after the pages' middleware is added, so that it runs before them."""
    error: dict[str, Any] = {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    api = FastAPI(
        title="Arena",
        version="1",
        openapi_url=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": error, "5XX": error},
        generate_unique_id_function=lambda route: route.name,
    )

    def store(path: str, route: Any) -> None:
        again = {"description": "It was there already", "model": route.__annotations__["return"]}
        api.post(
            API + path, status_code=201, response_description="Stored", responses={200: again}
        )(route)

    routes = ApiRoutes(services)
    file: dict[str, Any] = {"content": {"image/*": {}, "audio/*": {}}}
    store("/votes", routes.record_vote)
    api.get(f"{API}/votes")(routes.list_votes)
    api.get(f"{API}/leaderboard")(routes.leaderboard)
    store("/responses", routes.add_responses)
    api.post(f"{API}/pairs")(routes.deal_pair)
    store("/pairs/{token}/vote", routes.vote_on_pair)
    api.get(
        API + "/pairs/{token}/media/{side}",
        response_class=Response,
        responses={200: file, 206: file},
    )(routes.pair_media)
    answer_with_problems(api)
    _describe_token(api)
    app.add_middleware(ApiGuard, api=api, services=services)


def _describe_token(api: FastAPI) -> None:
    """FastAPI cannot know of the token, as the guard checks it before any route is chosen."""
    without = api.openapi

    def described() -> dict[str, Any]:
        schema = without()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}

    api.openapi = described  # type: ignore[method-assign]
