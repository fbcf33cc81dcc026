"""Two agents that answer from articles.md. They differ only in the search tool that they call."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fairsweep import Answer, Request, ToolCall

STOP_WORDS = {
    "a", "an", "and", "are", "can", "do", "does", "for", "how", "i", "if", "in", "is", "it", "my",
    "of", "on", "the", "to", "we", "what", "when", "where", "with", "you", "your",
}  # fmt: skip

# BM25's usual constants.
SATURATION = 1.2
LENGTH_PENALTY = 0.75


@dataclass
class Article:
    title: str
    sentences: list[str]


def read_articles() -> dict[str, Article]:
    text = Path(__file__).with_name("articles.md").read_text(encoding="utf-8")
    articles = {}
    for section in text.split("\n## ")[1:]:
        heading, *sentences = section.strip().splitlines()
        article_id, title = heading.split(": ", 1)
        articles[article_id] = Article(title, sentences)
    return articles


def words(text: str) -> list[str]:
    """The words that carry meaning, with their commonest endings cut off."""
    found = re.findall(r"[a-z0-9]+", text.lower())
    return [re.sub(r"(ing|ed|es|e|s)$", "", word) for word in found if word not in STOP_WORDS]


def shared_words(query: str, text: str) -> int:
    return len(set(words(query)) & set(words(text)))


ARTICLES = read_articles()
INDEX = {
    article_id: Counter(words(" ".join([article.title, *article.sentences])))
    for article_id, article in ARTICLES.items()
}
MEAN_LENGTH = sum(counts.total() for counts in INDEX.values()) / len(INDEX)


def search_titles(query: str) -> list[str]:
    """Articles by the number of words that their title shares with the query."""
    return best_three({key: shared_words(query, each.title) for key, each in ARTICLES.items()})


def search_text(query: str) -> list[str]:
    """Articles by the BM25 score of their whole text."""
    return best_three({key: bm25(query, counts) for key, counts in INDEX.items()})


def bm25(query: str, counts: Counter[str]) -> float:
    length = 1 - LENGTH_PENALTY + LENGTH_PENALTY * counts.total() / MEAN_LENGTH
    score = 0.0
    for word in words(query):
        holders = sum(word in other for other in INDEX.values())
        rarity = math.log(1 + (len(INDEX) - holders + 0.5) / (holders + 0.5))
        score += rarity * counts[word] * (SATURATION + 1) / (counts[word] + SATURATION * length)
    return score


def best_three(scores: dict[str, float]) -> list[str]:
    matches = [key for key, score in scores.items() if score > 0]
    return sorted(matches, key=lambda key: -scores[key])[:3]


def answer_with(search: Callable[[str], list[str]], question: str) -> Answer:
    """Search, open the best article, and quote its sentence that is nearest to the question."""
    found = search(question)
    calls = [ToolCall(name=search.__name__, arguments={"query": question}, result=found)]
    if not found:
        return Answer(output="I could not find an article about that.", tool_calls=calls)
    sentences = ARTICLES[found[0]].sentences
    calls.append(ToolCall(name="open_article", arguments={"id": found[0]}, result=sentences))
    quote = max(sentences, key=lambda sentence: shared_words(question, sentence))
    return Answer(output=quote, tool_calls=calls, context=sentences)


def by_title(request: Request) -> Answer:
    return answer_with(search_titles, request.input)


def by_text(request: Request) -> Answer:
    return answer_with(search_text, request.input)
