"""Any other host: exact replay of GET and HEAD."""

from replaymap.core.messages import Reply, Request
from replaymap.providers import secrets
from replaymap.providers.base import Provider, Verdict


class Web(Provider):
    name = "web"

    def url_for(self, target: str) -> str:
        return f"https:/{target}"

    def _key_path(self, host: str, path: str) -> str:
        return host + super()._key_path(host, path)

    def _is_content(self, name: str, value: str) -> bool:
        return secrets.is_content(name, value)

    def doubtful_values(self, request: Request) -> list[str]:
        """What the key leaves out as a credential, but which may say which page is meant."""
        return [value for name in ("key", "token") for value in request.repeated(name)]

    def judge(self, request: Request, reply: Reply) -> Verdict:
        verdict = super().judge(request, reply)
        # One site's refusal says nothing about the next site.
        return Verdict.SKIP if verdict is Verdict.STOP else verdict
