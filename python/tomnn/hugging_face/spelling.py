"""The tokens that a Hugging Face model reads and writes for a prompt and its choices."""

import os
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Tokens = tuple[int, ...]


class Spelt(NamedTuple):
    source: Tokens  # for an encoder, if the model has one
    prompt: Tokens  # what its decoder goes on from
    endings: list[Tokens]  # one for each choice


def marks_before(marked: list[int], plain: list[int]) -> Tokens:
    """What a tokeniser puts before a text: any marks, or none."""
    starts = (at for at in range(len(marked)) if marked[at : at + len(plain)] == plain)
    return tuple(marked[: next(starts, 0)])


class Speller:
    def __init__(
        self,
        tokenizer: "PreTrainedTokenizerBase",
        chat: bool,
        decoder_start: int | None,
        end: Tokens,
    ) -> None:
        """`decoder_start` is None for a model without an encoder. `end` follows each choice."""
        self.tokenizer, self.chat, self.end = tokenizer, chat, end
        self.has_encoder = decoder_start is not None
        # A tokeniser's start marks belong to the prompt, and its end marks do not.
        marked = tokenizer(**{"text_target" if self.has_encoder else "text": "a"})["input_ids"]
        self.start = marks_before(marked, list(self.encode("a")))
        if decoder_start is not None and self.start[:1] != (decoder_start,):
            self.start = (decoder_start, *self.start)
        self.reply_start = ""  # between the chat template and a choice

    def encode(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def as_chat(self, text: str) -> str:
        """Up to the answer itself. A template that opens a thinking block gets it closed."""
        chat: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": text}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        if chat.rstrip().endswith("<think>"):
            return chat.rstrip() + "\n\n</think>\n\n"
        return chat + self.reply_start

    def spell_prompt(self, text: str) -> tuple[Tokens, Tokens]:
        """The source and the prompt of a question without choices."""
        if self.has_encoder:
            return self.spell(text, [])[:2]
        if self.chat:
            return (), self.encode(self.as_chat(text))
        return (), self.start + self.encode(text.rstrip(" "))

    def spell(self, text: str, choices: list[str]) -> Spelt:
        if self.chat:
            text = self.as_chat(text)
        if self.has_encoder:
            source = tuple(self.tokenizer.encode(text, add_special_tokens=not self.chat))
            return Spelt(source, self.start, [self.encode(choice) + self.end for choice in choices])
        gap = "" if self.chat or text[-1:].isspace() else " "
        wholes = [self.encode(text + gap + choice) for choice in choices]
        # Each whole text is spelt as the model would meet it. A token that spans the boundary, as
        # one of a space and a word does, goes with the choice.
        alone = self.encode(text.rstrip(" "))
        shared = len(os.path.commonprefix([alone, *wholes]))
        prompt = (() if self.chat else self.start) + alone[:shared]
        if not prompt:  # the first token spans the boundary, and needs something to follow
            return Spelt((), alone, [self.encode(gap + choice) + self.end for choice in choices])
        return Spelt((), prompt, [whole[shared:] + self.end for whole in wholes])
