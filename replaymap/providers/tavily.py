"""Tavily's web search."""

import re
import uuid
from typing import Annotated, Any

import msgspec

from replaymap.core.messages import Reply, Request, split_url
from replaymap.core.queries import Answer, Query, WebSearch
from replaymap.core.records import Page
from replaymap.core.terms import Terms
from replaymap.providers.base import Provider, Verdict

_MAX_RESULTS = 20
_EXCERPT_LENGTH = 1500
_PLAN_LIMITS = (432, 433)
_ABOUT_THE_ACCOUNT = re.compile(rb"api.?key|unauthorized|credit|usage limit|payment|quota", re.I)


class _Arguments(msgspec.Struct, frozen=True):
    query: str
    max_results: Annotated[int, msgspec.Meta(ge=0)] = 5
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    include_raw_content: bool | str = False
    time_range: str = ""
    start_date: str = ""
    end_date: str = ""


class Tavily(Provider):
    name = "tavily"
    terms = Terms(
        "each site's owner, through Tavily (tavily.com)",
        "Tavily terms of service",
        restricted=True,
        note="You may use results in your own application, but they are other people's work.",
    )
    hosts = ("api.tavily.com",)
    rate = 100 / 60
    key_variable = "TAVILY_API_KEY"
    key_param = "api_key"
    key_header = "authorization"

    def judge(self, request: Request, reply: Reply) -> Verdict:
        if reply.status in _PLAN_LIMITS:
            return Verdict.STOP
        if reply.status not in (200, 400, 404, 422):
            return super().judge(request, reply)
        if (content := reply.json_object()) is None:
            return Verdict.RETRY
        if "detail" not in content and "error" not in content:
            return Verdict.ANSWER
        # A 422 quotes the request, which may name `api_key` although the key is fine.
        is_ours = reply.status != 422 and _ABOUT_THE_ACCOUNT.search(reply.body)
        return Verdict.STOP if is_ours else Verdict.SKIP

    def read_query(self, request: Request) -> Query | None:
        if self.endpoint(request) != "/search" or request.method != "POST":
            return None
        given = request.arguments(_Arguments)
        return WebSearch(
            given.query,
            limit=min(given.max_results, _MAX_RESULTS),
            domains=tuple(map(_domain, given.include_domains)),
            excluded_domains=tuple(map(_domain, given.exclude_domains)),
        )

    def write_request(self, query: Query) -> Request:
        if not isinstance(query, WebSearch) or query.offset:
            return super().write_request(query)
        lists = {"include_domains": query.domains, "exclude_domains": query.excluded_domains}
        fields = {"query": query.text, "max_results": query.limit}
        fields |= {name: domains for name, domains in lists.items() if domains}
        return Request.post(self.url_for("/search"), fields)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        if reply.status != 200 or self.endpoint(request) not in ("/search", "/extract"):
            return None
        return Answer(pages=tuple(map(self._read_page, reply.json()["results"])))

    def _read_page(self, result: dict[str, Any]) -> Page:
        title, date = result.get("title") or "", result.get("published_date") or ""
        text = result.get("raw_content") or result.get("content") or ""
        return Page.parse(self.name, result["url"], title, text, date)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        from replaymap.text.excerpts import excerpt

        given = request.arguments(_Arguments)
        if given.time_range or given.start_date or given.end_date:
            return None  # A filter by date, which most pages can't be checked against.
        results = [
            {
                "url": page.url,
                "title": page.title,
                "content": excerpt(page.text, given.query, _EXCERPT_LENGTH),
                # Only the order is known.
                "score": round(0.9 * 0.95**position, 6),
                "raw_content": page.text if given.include_raw_content else None,
                **({"published_date": page.date} if page.date else {}),
            }
            for position, page in enumerate(answer.pages)
        ]
        content: dict[str, object] = {
            "query": given.query,
            "follow_up_questions": None,
            "answer": None,
            "images": [],
            "results": results,
            "response_time": 0.0,
            "request_id": str(uuid.uuid5(uuid.NAMESPACE_URL, self.key(request))),
        }
        return Reply.of_json(content)

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return Reply.of_json({"detail": {"error": reason}}, 400)


def _domain(text: str) -> str:
    return split_url(text if "://" in text else f"https://{text}")[0].removeprefix("*.")
