"""The model of `tomnn score --url`, at the far end of the line protocol.

It writes each reply as soon as it has it, with the question's place in its batch.
"""

import argparse
import asyncio
import json
import os
import sys
from collections.abc import Iterator

os.environ.pop("OPENAI_LOG", None)  # its logs show the headers of a request
try:
    import openai
except ModuleNotFoundError:
    sys.exit(
        f"--url needs the openai package, and {sys.executable} has none. Run "
        "\"pip install 'tomnn[served]'\", or name another Python with TOMNN_PYTHON."
    )

KEY = os.environ.get("OPENAI_API_KEY", "").strip()
ADVICE = {
    400: "--request can change or leave out a field that it does not take",
    401: "check OPENAI_API_KEY",
    403: "check OPENAI_API_KEY",
    404: "check --model, and that --url ends as the server wants, mostly in /v1",
    429: "lower --concurrency, or raise --retries",
}


class ServerFault(Exception):
    pass


def without_key(text: str) -> str:
    """A server may repeat the key. A word too short to be a secret may be part of an answer."""
    return text.replace(KEY, "[the key]") if len(KEY) >= 8 else text


class Server:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.url, self.concurrency = arguments.url, arguments.concurrency
        self.client = openai.AsyncOpenAI(
            base_url=arguments.url,
            api_key=KEY or "none",
            max_retries=arguments.retries,
            timeout=arguments.timeout or None,
        )
        self.model, self.fields = arguments.model, json.loads(arguments.request)

    async def ask(self, text: str) -> dict[str, object]:
        try:
            completion = await self.client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": text}],
                extra_body=self.fields,
            )
            reply = completion.choices[0].message.content or ""
            usage = completion.usage
            counts = {
                name: getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens")
            }
            return {"reply": without_key(reply), **counts}
        except openai.APIStatusError as error:
            advice = ADVICE.get(error.status_code, "try again later, or raise --retries")
            said = without_key(error.response.text)
            raise ServerFault(
                f"answers {error.status_code}: {said:.400}\nTo go on, {advice}"
            ) from None
        except openai.APITimeoutError:
            raise ServerFault("does not answer in time; raise --timeout") from None
        except openai.APIConnectionError:
            raise ServerFault("cannot be reached; check --url, and that the server runs") from None
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            raise ServerFault("sends something that is no chat completion; check --url") from None

    async def answer(self, batch: list[dict[str, str]]) -> None:
        """After a fault, it still waits for the requests that are under way."""
        waiting = enumerate(batch)
        faults: list[ServerFault] = []

        async def work() -> None:
            for place, question in waiting:
                if faults:
                    return
                try:
                    reply = await self.ask(question["text"])
                except ServerFault as fault:
                    faults.append(fault)
                    return
                print(json.dumps({"id": question["id"], "place": place} | reply), flush=True)

        await asyncio.gather(*(work() for _ in range(self.concurrency)))
        if faults:
            sys.exit(f"{self.url} {faults[0]}")


def batches() -> Iterator[list[dict[str, str]]]:
    batch = []
    for line in sys.stdin.buffer:
        if line.strip():
            batch.append(json.loads(line))
        else:
            yield batch
            batch = []


async def serve(arguments: argparse.Namespace) -> None:
    server = Server(arguments)
    async with server.client:
        print(json.dumps({"about": {"openai": openai.__version__}}), flush=True)
        for batch in batches():
            await server.answer(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "model", "request"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("concurrency", "retries", "timeout"):
        parser.add_argument(f"--{name}", required=True, type=int)
    if not (KEY.isascii() and KEY.isprintable()):
        sys.exit("OPENAI_API_KEY has a character that no key has; set it to the key alone")
    asyncio.run(serve(parser.parse_args()))


if __name__ == "__main__":
    main()
