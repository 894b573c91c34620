// Search the passages and remedies that book/support/search.py wrote into BOOK.

const WORD = /[\p{L}\p{N}]+/gu;
const MAX_HITS = 30;

// Case, punctuation and common endings do not count: "Class-encoders" is "class encoder".
const stem = (word) => word.toLowerCase().replace(/(?<=...)(?<!s)s$/, "")
  .replace(/(?<=...)(ing|ed|e)$/, "").replace(/(?<=..)iz/, "is");
const stems = (text) => (text.match(WORD) ?? []).map(stem);
const places = (words, phrase) =>
  [...words.keys()].filter((start) => phrase.every((word, i) => words[start + i] === word));

// The whole phrase in a heading counts most, then the phrase in the text, then its words apart.
function score(passage, phrase) {
  const [title, text] = [stems(passage.title), stems(passage.text)];
  const all = [...title, ...text, ...stems(passage.page)];
  const isFound = (word) => all.some((own) => word.length > 3 ? own.startsWith(word) : own === word);
  if (!phrase.every(isFound)) return 0;
  const count = places(text, phrase).length;
  const inTitle = phrase.filter((word) => title.includes(word)).length / phrase.length;
  return 1 + inTitle + (places(title, phrase).length ? 8 : 0) + (count ? 4 - 2 / count : 0);
}

// A pasted error holds the user's own names too, so look for the table's phrases in the query.
// A semicolon separates alternatives, and an ellipsis stands for the user's own words.
function matchedWords(remedy, query) {
  return Math.max(...remedy.title.split(";").map((phrase) => {
    const parts = phrase.split("…").map(stems);
    return parts.every((part) => places(query, part).length) ? parts.flat().length : 0;
  }));
}

function ranked(items, measure) {
  return items.map((item) => [measure(item), item]).filter(([value]) => value)
    .sort(([first], [second]) => second - first).map(([, item]) => item);
}

function excerpt(text, phrase) {
  const [words, own] = [[...text.matchAll(WORD)], stems(text)];
  const at = places(own, phrase)[0] ?? own.findIndex((word) => phrase.includes(word));
  const [start, end] = [words[at - 12]?.index, words[Math.max(at, 12) + 20]?.index];
  return `${start ? "… " : ""}${text.slice(start, end)}${end ? "…" : ""}`;
}

function hit({ link, page, title }, text, className = "") {
  const anchor = element("a", "", title === page ? page : `${page} › ${title}`);
  anchor.href = link;
  return element("li", className, anchor, element("p", "context", text));
}

function search(query) {
  for (const input of document.querySelectorAll("input[name=q]")) input.value = query;
  const phrase = stems(query);
  if (!phrase.length) return;
  const remedies = ranked(BOOK.remedies, (remedy) => matchedWords(remedy, phrase)).slice(0, 1);
  const passages = ranked(BOOK.passages, (passage) => score(passage, phrase));
  const hits = [
    ...remedies.map((remedy) => hit(remedy, remedy.text, "remedy")),
    ...passages.slice(0, MAX_HITS).map((passage) => hit(passage, excerpt(passage.text, phrase))),
  ];
  document.querySelector("ul.search").append(...hits);
  document.getElementById("search-status").textContent =
    hits.length ? "The best match comes first." : "No section has all of these words. Try fewer.";
}

search(new URLSearchParams(location.search).get("q") ?? "");
