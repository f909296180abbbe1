// The query box: it suggests operators and values, and points at a fault.
import { fresh, go, setting, withQuery } from "./address.js";
import { useAnswer } from "./api.js";
import { html } from "./html.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./libraries/preact.js";
import { term } from "./query.js";
import { number, valueLabel } from "./words.js";

const NAMES = { "#": "hashtag", $: "cashtag", "@": "mention", "from:": "author" };
const NOT_TEXT = /^(word|url|id|load|likes|retweets|followers|lat|lon|.*_id|.*_probability)$/;
const MOST = 8;

function useSettled(value, milliseconds) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled === value;
}

function useSuggestions(word, { operators = [], fields = [] }) {
  const [, lead, prefix] = word.match(/^([#$@]|\w+:)([^"/,*]*)$/) ?? [];
  const field = NAMES[lead] ?? lead?.slice(0, -1);
  const isWanted = useSettled(word, 80) && fields.includes(field) && !NOT_TEXT.test(field);
  const { rows = [] } = useAnswer(isWanted && ["top", { q: "", field, prefix, limit: MOST }], "value");
  const values = rows.map((row) => ({
    text: `${field === "domain" ? `domain:${row.value}` : term(field, row.value)} `,
    label: valueLabel(field, row.label),
    note: number(row.count),
  }));
  const named = operators.filter((name) => word && name.startsWith(word.toLowerCase()) && name !== word);
  return [...values, ...named.map((name) => ({ text: name.endsWith(":") ? name : `${name} `, label: name }))].slice(0, MOST);
}

export function QueryBox({ selection }) {
  const asked = setting("q") ?? "";
  const input = useRef(), known = useRef({});
  // `caret` is null while no suggestions are wanted.
  const [{ text, caret, active }, setState] = useState({ text: asked, caret: null, active: -1 });
  useLayoutEffect(() => setState({ text: asked, caret: null, active: -1 }), [location.search]);
  if (selection?.fields) known.current = selection;

  const word = caret === null ? "" : text.slice(0, caret).match(/[^\s(]*$/)[0].replace(/^-/, "");
  const suggestions = useSuggestions(word, known.current);
  const isPaused = useSettled(text, 700);
  const typed = useAnswer(isPaused && text !== asked && !suggestions.length && ["selection", { q: text }]);
  const fault = text === asked ? selection : typed.rows?.[0];

  const type = ({ target }) => setState({ text: target.value, caret: target.selectionStart, active: -1 });
  const close = () => setState((state) => ({ ...state, caret: null, active: -1 }));
  function accept(suggestion) {
    const before = text.slice(0, caret - word.length) + suggestion.text;
    input.current.value = before + text.slice(caret).replace(/^[^\s)]*\s*/, "");
    input.current.setSelectionRange(before.length, before.length);
    type({ target: input.current });
  }
  function press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], places = suggestions.length + 1;
    if (step && suggestions.length) setState({ text, caret, active: ((active + 1 + step + places) % places) - 1 });
    else if (event.key === "Enter" && suggestions[active]) accept(suggestions[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  }
  function submit(event) {
    event.preventDefault();
    close();
    const q = input.current.value.trim();
    go(setting("q") === undefined ? fresh({ q }) : withQuery(q));
  }

  return html`<form role="search" class="query" onSubmit=${submit}>
    <input ref=${input} value=${text} onInput=${type} onKeyDown=${press} onBlur=${close} role="combobox" aria-label="Query"
      aria-autocomplete="list" aria-controls="suggestions" aria-expanded=${suggestions.length > 0}
      aria-activedescendant=${suggestions[active] && `suggestion-${active}`} aria-invalid=${Boolean(fault?.error)}
      placeholder='words, "a phrase", #tag, from:name, -is:retweet' autocomplete="off" autocapitalize="off" spellcheck=${false} enterkeyhint="search" />
    <button class="primary">Search</button>
    <ul id="suggestions" role="listbox" aria-label="Suggestions" hidden=${!suggestions.length}>
      ${suggestions.map((suggestion, n) => html`<li id="suggestion-${n}" role="option" aria-selected=${n === active}
        onMouseDown=${(event) => (event.preventDefault(), accept(suggestion))}><bdi>${suggestion.label}</bdi> <span>${suggestion.note}</span></li>`)}
    </ul>
    ${fault?.error && html`<${Fault} text=${text} ...${fault} />`}
  </form>`;
}

function Fault({ text, error, position }) {
  const characters = [...text], rest = characters.slice(position).join(""), spot = rest.match(/^(\(|\S+)?/)[0];
  return html`<div class="error fault" role="alert">
    ${position !== null && html`<code>${characters.slice(0, position).join("")}<mark>${spot || " "}</mark>${rest.slice(spot.length)}</code>`}
    ${error}
  </div>`;
}
